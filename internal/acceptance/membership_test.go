package acceptance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/provider"
)

// runSteps runs the provider in this process, under terraform-plugin-testing.
func runSteps(t *testing.T, steps ...resource.TestStep) {
	t.Helper()
	t.Setenv("TF_ACC_TERRAFORM_PATH", lab.Terraform(t))
	t.Setenv("TF_CLI_CONFIG_FILE", "/dev/null")
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"rabbitmq": func() (tfprotov6.ProviderServer, error) {
				return providerserver.NewProtocol6WithError(provider.New("test")())()
			},
		},
		Steps: steps,
	})
}

// wrapped matches text wherever the CLI broke its lines.
func wrapped(text string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(text), " ", `\s+`))
}

func TestMemberships(t *testing.T) {
	s := newStory(t)
	t.Setenv("DOCKER_HOST", s.DockerHost())
	nodes := s.start(lab.Spec{}, "a", "b", "c", "d")
	a, d := nodes[0], nodes[3]
	a.Declare("orders", lab.Quorum, nil)
	a.Declare("events", lab.Stream, nil)
	d.Declare("precious", lab.Quorum, nil)
	d.Publish("precious", 2)
	traffic := s.traffic(a)
	config := func(extra []*lab.Node, attributes string) string {
		return s.clusterHCL(nodes[:1]) + fmt.Sprintf(`
resource "rabbitmq_node_membership" "extra" {
  for_each   = %s
  name       = each.key
  node       = each.value
  peers      = rabbitmq_cluster.main.nodes
  cluster_id = rabbitmq_cluster.main.id
  %s
}`, s.nodesHCL(extra), attributes)
	}
	// terraform-plugin-testing cannot read for_each instances from state, so the real CLI runs those.
	s.Write(config(nodes[1:], ""))
	s.refused("Joining would erase data", `"precious" in vhost "/", with 2 messages`)
	s.Write(config(nodes[1:], `allow_data_loss = each.key == "rabbit@d"`))
	s.declared = nodes
	s.Apply()
	s.settled()
	s.expectReplicas(3, "orders", "events")

	s.scene("all leave at once")
	s.Write(s.clusterHCL(nodes[:1]))
	s.declared = nodes[:1]
	s.Apply()
	s.settled()

	s.scene("one membership is created, repaired, and outlives its predecessor")
	single := func(generation string) string {
		return fmt.Sprintf(`
resource "terraform_data" "machine" { input = %q }
resource "rabbitmq_node_membership" "one" {
  name  = %q
  node  = %s
  peers = %s
  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [terraform_data.machine]
  }
}`, generation, d.Name, d.HCL(), s.nodesHCL(nodes[:1]))
	}
	const one = "rabbitmq_node_membership.one"
	joined := []statecheck.StateCheck{
		statecheck.ExpectKnownValue(one, tfjsonpath.New("running"), knownvalue.Bool(true)),
		statecheck.ExpectKnownValue(one, tfjsonpath.New("members"), knownvalue.ListSizeExact(2)),
		statecheck.ExpectKnownValue(one, tfjsonpath.New("cluster_id"), knownvalue.StringExact(s.cluster().ID)),
	}
	plans := func(line string) resource.ConfigPlanChecks {
		return resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{
			plancheck.ExpectKnownValue(one, tfjsonpath.New("operations"), knownvalue.ListExact([]knownvalue.Check{knownvalue.StringRegexp(regexp.MustCompile("^" + line + "($|: )"))})),
		}}
	}
	runSteps(t,
		resource.TestStep{Config: single("1"), ConfigPlanChecks: plans("join rabbit@d"), ConfigStateChecks: joined},
		resource.TestStep{PreConfig: func() { d.Eval("rabbit:stop()") }, Config: single("1"), ConfigPlanChecks: plans("start rabbit@d"), ConfigStateChecks: joined},
		resource.TestStep{Config: single("2"), ConfigStateChecks: joined},
	)
	equal(t, "the members after the destroy", strings.Join(membersOf(a), " "), a.Name)
	traffic.Verify(a)
}

func TestBadInput(t *testing.T) {
	const here, there = `{ docker = { container = "mq1" } }`, `{ docker = { container = "mq2" } }`
	cluster := func(nodes, attributes string) string {
		return fmt.Sprintf("resource \"rabbitmq_cluster\" \"main\" {\n  nodes = { %s }\n  %s\n}", nodes, attributes)
	}
	cookie := func(value string) string {
		return fmt.Sprintf("resource \"rabbitmq_erlang_cookie\" \"main\" {\n  nodes = { \"rabbit@a\" = %s }\n  value_wo = %q\n}", here, value)
	}
	var steps []resource.TestStep
	for _, bad := range []struct{ config, want string }{
		{cluster(`mq1 = `+here, ""), `"mq1" has no @: give the full name, such as "rabbit@mq1"`},
		{cluster(`"rabbit@a;id" = `+here, ""), "is not prefix@host"},
		{cluster(`"-n@a" = `+here, ""), "is not prefix@host"},
		{cluster(`"rabbit@a\n" = `+here, ""), "starts or ends with white space"},
		{cluster(``, ""), "There are 0 nodes"},
		{cluster(`for i in range(65) : "rabbit@n${i}" => { docker = { container = "n${i}" } }`, ""), "There are 65 nodes, and there must be from 1 to 64"},
		{cluster(`"rabbit@a" = {}`, ""), "no way to be reached"},
		{cluster(`"rabbit@a" = null`, ""), "no way to be reached"},
		{cluster(`"rabbit@a" = { docker = { container = "a" }, exec = { command = [] } }`, ""), "has docker and exec"},
		{cluster(`"rabbit@a" = { ssh = { host = "ops@a:22" } }`, ""), "without a user, a port or white space"},
		{cluster(`"rabbit@a" = { exec = { command = [] }, env = { RABBITMQ_ERLANG_COOKIE = "x" } }`, ""), "cannot hold the cookie"},
		{cluster(`"rabbit@a" = `+here+`, "rabbit@b" = `+here, ""), "Machine is listed twice"},
		{cluster(`"rabbit@a" = `+here+`, "rabbit@b.example" = `+there, ""), "Short and long node names are mixed"},
		{cluster(`"rabbit@a" = `+here, `seed_node = "rabbit@A"`), "which is not a key of nodes"},
		{cookie("\n"), "The cookie is empty"},
		{cookie("two\nlines"), "has a line break before its end"},
		{cookie("käse"), "not printable ASCII"},
		{cookie(strings.Repeat("x", 256)), "has 256 characters"},
	} {
		steps = append(steps, resource.TestStep{Config: bad.config, PlanOnly: true, ExpectError: wrapped(bad.want)})
	}
	runSteps(t, steps...)
}
