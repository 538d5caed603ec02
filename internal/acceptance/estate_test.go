package acceptance

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// estate is a story in which Terraform owns the machines too, and really destroys them.
type estate struct {
	*story
	spec    lab.Spec
	a, b, c *lab.Node
	// applied is the configuration of the last apply that succeeded.
	applied blueprint
}

// blueprint is a configuration of machines and of their cluster.
type blueprint struct {
	nodes []*lab.Node
	// images numbers the image of each machine. Another image replaces it.
	images           map[*lab.Node]int
	drained, retired []*lab.Node
	// attributes are the cluster's, and provider is a provider block.
	attributes []string
	provider   string

	withoutInstanceIDs, unknownKeys, createBeforeDestroy bool
}

func (b blueprint) withNewImage(node *lab.Node) blueprint {
	b.images = maps.Clone(b.images)
	b.images[node]++
	return b
}

func (b blueprint) withDrained(nodes ...*lab.Node) blueprint { b.drained = nodes; return b }

func (b blueprint) withRetired(nodes ...*lab.Node) blueprint { b.retired = nodes; return b }

func (b blueprint) withNodes(nodes ...*lab.Node) blueprint { b.nodes = nodes; return b }

func (b blueprint) with(attributes ...string) blueprint { b.attributes = attributes; return b }

// newEstate forms a cluster of three, with a quorum queue and a stream.
func newEstate(t testing.TB, spec lab.Spec) *estate {
	t.Helper()
	s := newStory(t)
	nodes := s.start(spec, "a", "b", "c")
	e := &estate{story: s, spec: spec, a: nodes[0], b: nodes[1], c: nodes[2]}
	e.adopt(blueprint{nodes: nodes, images: map[*lab.Node]int{}})
	e.a.Declare("orders", lab.Quorum, nil)
	e.a.Declare("events", lab.Stream, nil)
	return e
}

// Only the lab can make a machine, so a missing one is ordered through a file.
const machinesHCL = `
resource "terraform_data" "machine" {
  for_each         = %s
  input            = merge(each.value, { name = each.key })
  triggers_replace = each.value.image

  provisioner "local-exec" {
    environment = { BOX = self.input.container }
    command     = "docker container inspect $BOX >/dev/null 2>&1 || touch $BOX.order; while [ -e $BOX.order ]; do sleep 0.1; done"
  }
  provisioner "local-exec" {
    when        = destroy
    environment = { BOX = self.input.container }
    command     = "docker rm --force --volumes $BOX && docker volume rm $BOX"
  }
  lifecycle {
    create_before_destroy = %t
  }
}
`

// draft writes a configuration. As in a cloud, a new machine's address and ID are unknown until it exists.
func (e *estate) draft(b blueprint) {
	e.Helper()
	var machines, nodes string
	for _, node := range b.nodes {
		machine, address := fmt.Sprintf("terraform_data.machine[%q]", node.Name), node.Container
		if e.spec.Layout != lab.Official {
			address = node.SSH().Host
		}
		machines += fmt.Sprintf("    %q = { container = %q, address = %q, image = %d }\n", node.Name, node.Container, address, b.images[node])

		key, extra := strconv.Quote(node.Name), []string{}
		if b.unknownKeys {
			key = "(" + machine + ".output.name)"
		}
		if !b.withoutInstanceIDs {
			extra = append(extra, "instance_id = "+machine+".id")
		}
		if slices.Contains(b.drained, node) {
			extra = append(extra, "maintenance = true")
		}
		if slices.Contains(b.retired, node) {
			extra = append(extra, "retire = true")
		}
		nodes += fmt.Sprintf("    %s = %s\n", key, strings.Replace(node.HCL(extra...), strconv.Quote(address), machine+".output.address", 1))
	}
	e.declared = b.nodes
	e.Write(fmt.Sprintf(machinesHCL, "{\n"+machines+"  }", b.createBeforeDestroy) + fmt.Sprintf(`
resource "rabbitmq_cluster" "main" {
  nodes = {
%s  }
  timeouts = { create = "100s", update = "100s" }
  %s
}
%s
`, nodes, strings.Join(b.attributes, "\n  "), b.provider))
}

// adopt applies a configuration that needs no new machine.
func (e *estate) adopt(b blueprint) {
	e.Helper()
	e.draft(b)
	e.expect(e.TryApply(), 0)
	e.applied = b
}

func (e *estate) exists(node *lab.Node) bool {
	return slices.Contains(strings.Fields(e.Docker("container", "ls", "--all", "--format", "{{.Names}}")), node.Container)
}

// deliver waits until an apply has destroyed a machine and ordered the next,
// and makes that one. The apply goes on once prepare has returned.
func (e *estate) deliver(apply *lab.Process, node *lab.Node, prepare func()) {
	e.Helper()
	order := filepath.Join(e.Dir, node.Container+".order")
	e.awaitDuring(apply, "it ordered a machine for "+node.Name, func() bool { _, err := os.Stat(order); return err == nil })
	equal(e, "whether the old machine exists", e.exists(node), false)
	node.Replace(e.spec)
	prepare()
	if err := os.Remove(order); err != nil {
		e.Fatal(err)
	}
}

func (s *story) awaitDuring(apply *lab.Process, what string, check func() bool) {
	s.Helper()
	s.eventually(what, func() bool {
		ended := apply.Exited()
		if check() {
			return true
		}
		if ended {
			s.Fatalf("the apply ended before %s:\n%s", what, apply.Wait().Raw)
		}
		return false
	})
}

// refusal requires that a plan is refused. One that passes is applied, to show what that costs.
func (e *estate) refusal(b blueprint, texts ...string) lab.Output {
	e.Helper()
	e.draft(b)
	plan := e.Plan()
	if plan.ExitCode != 2 {
		return e.expect(plan, 1, texts...)
	}
	apply := e.Workspace.Start("apply", lab.PlanFile)
	e.eventually("the apply has destroyed a machine", func() bool { return apply.Exited() || strings.Contains(apply.Printed(), "Destruction complete") })
	apply.Kill()
	destroyed := slices.DeleteFunc(slices.Clone(e.applied.nodes), e.exists)
	e.Fatalf("the plan passed, and its apply destroyed the machines of %v:\n%s", namesOf(destroyed), plan.Raw)
	return plan
}

func (s *story) omits(output lab.Output, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if strings.Contains(output.Text, text) {
			s.Errorf("the output has %q:\n%s", text, output.Raw)
		}
	}
}

// episodes returns a way to run subtests on one estate. A subtest that fails
// may have wrecked it, so the next one gets another.
func episodes(t *testing.T, spec lab.Spec) func(name string, test func(*estate)) {
	if os.Getenv("TF_ACC") != "1" {
		t.Skip("needs real nodes: set TF_ACC=1")
	}
	var shared *estate
	return func(name string, test func(*estate)) {
		passed := t.Run(name, func(episode *testing.T) {
			if shared == nil {
				shared = newEstate(t, spec)
			}
			shared.TB = episode
			defer func() { shared.TB = t }()
			test(shared)
		})
		if !passed && shared != nil {
			shared.a.Remove()
			shared.b.Remove()
			shared.c.Remove()
			shared = nil
		}
	}
}
