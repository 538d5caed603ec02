package acceptance

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// varying matches what differs from one run to the next: a cluster's ID, a node, a size, or any other number.
var varying = regexp.MustCompile(`rabbitmq-cluster-id-[\w-]+|rabbit@\w+|[\d.]+ (bytes|[KMG]iB)|\d+`)

func readGuide(name string) string {
	return string(must(os.ReadFile("../../docs/guides/" + name + ".md")))
}

// printsAsShown requires each line of the guide's code block that has the phrase.
func (s *story) printsAsShown(output lab.Output, guide, phrase string) {
	s.Helper()
	printed, found := varying.ReplaceAllString(output.Text, "N"), false
	for _, block := range regexp.MustCompile("(?s)```\\w*\n(.*?)```").FindAllStringSubmatch(readGuide(guide), -1) {
		if !strings.Contains(block[1], phrase) {
			continue
		}
		found = true
		for line := range strings.Lines(block[1]) {
			if !strings.Contains(printed, varying.ReplaceAllString(lab.Flatten(line), "N")) {
				s.Errorf("%s shows %q, which is not in:\n%s", guide, line, output.Raw)
			}
		}
	}
	if !found {
		s.Errorf("%s shows no output with %q", guide, phrase)
	}
}

// reader is a story in examples/ssh, on which several guides build.
type reader struct {
	*story
	// settings are the lines of terraform.tfvars beside the machines.
	settings []string
}

func (r *reader) list(nodes []*lab.Node, retired *lab.Node) {
	variables := fmt.Sprintf("%s\nssh_key_file = %q\nmachines = {\n", strings.Join(r.settings, "\n"), r.KeyFile)
	for _, node := range nodes {
		variables += fmt.Sprintf("%s = { address = %q, port = %d, retire = %t }\n", node.Host, node.SSH().Host, node.SSH().Port, node == retired)
	}
	r.writeFile("terraform.tfvars", variables+"}\n")
	r.declared = without(nodes, retired)
}

// follow applies a saved plan. The guide has to show each of its operations, and each text that the plan prints.
func (r *reader) follow(guide, resource string, texts ...string) {
	r.Helper()
	plan := r.expect(r.Plan(), 2, texts...)
	for _, operation := range r.Operations(resource) {
		texts = append(texts, strconv.Quote(operation))
	}
	page := lab.Flatten(readGuide(guide))
	if missing := slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(page, text) }); len(missing) > 0 {
		r.Errorf("%s lacks %q. The plan is:\n%s", guide, missing, plan.Raw)
	}
	r.expect(r.Run("apply", lab.PlanFile), 0)
	r.settled()
}

func (r *reader) change(setting string) {
	r.settings = append(r.settings, setting)
	r.list(r.declared, nil)
}

func TestTheGuidesOnMachinesThatExist(t *testing.T) {
	needs(t, "WIDE")
	r := &reader{story: newStory(t)}
	nodes := r.start(lab.Spec{Layout: lab.Package, Version: khepri}, "mq1", "mq2", "mq3", "mq4")
	r.copyExamples("ssh/*.tf")
	r.list(nodes[:3], nil)
	r.follow("getting-started", theCluster)
	nodes[0].Declare("orders", lab.Quorum, nil)
	nodes[0].Declare("invoices", lab.Classic, nil)
	nodes[0].Publish("invoices", 120)

	r.scene("add, retire and remove")
	r.list(nodes, nil)
	r.follow("scaling", theCluster)
	r.list(nodes[1:], nil)
	r.refused(queuesLost)
	r.list(nodes, nodes[0])
	r.follow("scaling", theCluster, `classic queue "invoices" in vhost "/", with 120 messages`)
	r.list(nodes[1:], nil)
	r.follow("scaling", theCluster)

	r.scene("a rotation, and a restart through the init script")
	cookie, before := cookieOf(nodes[1]), incarnation(nodes[1])
	r.change(`cookie_generation = "2"`)
	r.follow("cookie-rotation", theCookie)
	r.change(`installed_version = "2"`)
	r.follow("restarts-and-upgrades", theCluster)
	if cookieOf(nodes[1]) == cookie || incarnation(nodes[1]) == before {
		t.Error("the cookie is the same, or the node did not restart")
	}
	equal(t, "the messages of the classic queue", nodes[1].Count("invoices"), 120)
	r.Apply("-var=enable_feature_flags=true")
	r.Apply()
	r.settled()

	r.scene("two of three machines are lost")
	r.deleteQueues(nodes[1], "invoices")
	nodes[1].Publish("orders", 10)
	r.eventually("the survivor has the messages", func() bool { return messagesInReplica(nodes[3], "orders") == "10" })
	nodes[1].Remove()
	nodes[2].Remove()
	r.declared = nodes[3:]
	r.change(`recover_from = "rabbit@mq4"`)
	r.follow("scaling", theCluster, "Recovery may lose data")
	equal(t, "the messages of the quorum queue", nodes[3].Count("orders"), 10)
}
