package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// fleet is a story in examples/machines, where Terraform makes and destroys each machine.
type fleet struct {
	*story
	spec      lab.Spec
	variables fleetVariables
	// known has every node that the story has had, for clients to try.
	known     []*lab.Node
	images    int
	publisher *lab.Publisher
	followers []*lab.Follower
}

type fleetVariables struct {
	Image      string              `json:"image"`
	Network    string              `json:"network"`
	Hosts      []string            `json:"hosts"`
	Volumes    map[string]string   `json:"volumes"`
	RunOptions map[string][]string `json:"run_options"`
	Consent    []string            `json:"allow_data_loss_on"`
}

// newFleet copies the example, and applies nothing yet.
func newFleet(t testing.TB, spec lab.Spec, hosts ...string) *fleet {
	t.Helper()
	f := &fleet{story: newStory(t), spec: spec}
	f.variables = fleetVariables{Network: f.Network(), Volumes: map[string]string{}, RunOptions: map[string][]string{}, Consent: []string{}}
	if err := os.CopyFS(f.Dir, os.DirFS("../../examples/machines")); err != nil {
		t.Fatal(err)
	}
	f.rename(f.reserve(hosts...))
	f.newImage()
	return f
}

func (f *fleet) reserve(hosts ...string) []*lab.Node {
	nodes := f.Reserve(f.spec, hosts...)
	for _, node := range nodes {
		f.variables.RunOptions[node.Host] = node.RunOptions()
	}
	f.known = append(f.known, nodes...)
	return nodes
}

func (f *fleet) rename(nodes []*lab.Node) {
	f.declared, f.variables.Hosts = nodes, nil
	for _, node := range nodes {
		f.variables.Hosts = append(f.variables.Hosts, node.Host)
	}
	f.save()
}

func (f *fleet) newImage() {
	f.images++
	f.variables.Image = f.Image(f.spec, strconv.Itoa(f.images))
	f.save()
}

func (f *fleet) save() {
	text := string(must(json.Marshal(f.variables)))
	f.writeFile("terraform.tfvars.json", text)
	f.writeFile("terragrunt/machines.json", text)
}

func (f *fleet) read(name string) string {
	return string(must(os.ReadFile(filepath.Join(f.Dir, name))))
}

// patch changes the copy of a file of the example.
func (f *fleet) patch(name, old, replacement string) {
	f.Helper()
	text := f.read(name)
	if !strings.Contains(text, old) {
		f.Fatalf("%s lacks %q", name, old)
	}
	f.writeFile(name, strings.ReplaceAll(text, old, replacement))
}

// withTimeouts gives every membership one timeout, which also bounds the wait for a turn.
func (f *fleet) withTimeouts(limit string) {
	f.patch("node/main.tf", "  peers ", "  timeouts = { create = \""+limit+"\", delete = \""+limit+"\" }\n  peers ")
}

// withForEach calls the module once, for all hosts.
func (f *fleet) withForEach() {
	head, calls, _ := strings.Cut(f.read("main.tf"), `module "mq1" {`)
	call, _, _ := strings.Cut(calls, `module "mq2"`)
	f.writeFile("main.tf", head+"module \"mq\" {\n  for_each = toset(var.hosts)"+strings.ReplaceAll(call, "var.hosts[0]", "each.key")+
		"resource \"rabbitmq_cluster\" \"main\" {\n  nodes = merge([for machine in module.mq : machine.nodes]...)\n}\n")
}

// startClients has publishers and consumers work on a classic queue on each node, a
// quorum queue and a stream. One more classic queue only fills.
func (f *fleet) startClients() {
	f.Helper()
	kinds := map[string]lab.Kind{"orders": lab.Quorum, "events": lab.Stream}
	f.declared[0].Declare("orders", lab.Quorum, singleConsumer)
	f.declared[0].Declare("events", lab.Stream, nil)
	f.declared[0].Declare("archive", lab.Classic, nil)
	queues := []string{"orders", "events", "archive"}
	for _, node := range f.declared {
		node.Declare("on-"+node.Host, lab.Classic, singleConsumer)
		queues, kinds["on-"+node.Host] = append(queues, "on-"+node.Host), lab.Classic
	}
	f.publisher, f.followers = f.StartPublisher(f.known, queues...), nil
	for queue, kind := range kinds {
		f.followers = append(f.followers, f.publisher.Follow(f.known, queue, kind))
	}
}

// verifyClients requires that no confirmed message was lost, and none came out of order.
func (f *fleet) verifyClients() {
	f.Helper()
	report := f.publisher.Stop()
	f.Logf("%d messages were confirmed, and the longest pause was %s", report.Confirmed, report.LongestPause)
	for _, follower := range append(f.followers, f.publisher.Follow(f.declared, "archive", lab.Classic)) {
		follower.Verify()
	}
}

func machineIDs(nodes []*lab.Node) []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.MachineID()
	}
	return ids
}

// surviving counts the machines that are still there.
func (f *fleet) surviving(ids []string) int {
	return len(slices.DeleteFunc(machineIDs(f.known), func(id string) bool { return id == "" || !slices.Contains(ids, id) }))
}

// roll applies a saved plan, which has to replace every machine. It returns what the plan printed.
func (f *fleet) roll(texts ...string) lab.Output {
	f.Helper()
	before := machineIDs(f.known)
	plan := f.expect(f.Plan(), 2, texts...)
	applied := f.expect(f.Run("apply", lab.PlanFile), 0)
	f.Logf("the apply took %s", applied.Took)
	f.omits(applied, "cannot be reached", "host key")
	equal(f, "the number of old machines", f.surviving(before), 0)
	f.settled()
	return plan
}
