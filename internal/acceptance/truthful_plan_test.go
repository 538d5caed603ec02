package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestPlansTellTheTruth(t *testing.T) {
	needs(t, "WIDE")
	run := episodes(t, lab.Spec{})
	// forgetCluster starts a new state for the cluster, and returns its ID.
	forgetCluster := func(e *estate) string {
		id := e.cluster().ID
		e.expect(e.Run("state", "rm", theCluster), 0)
		return id
	}

	run("an import adopts", func(e *estate) {
		e.expect(e.Run("import", theCluster, forgetCluster(e)), 0)
		e.expect(e.Plan(), 2)
		operations := e.Operations(theCluster)
		equal(e, "the number of operations", len(operations), 3)
		for i, line := range operations {
			if !strings.HasPrefix(line, "adopt "+e.declared[i].Name) || strings.Contains(line, "join") {
				e.Fatalf("operations are %q, want each node adopted", operations)
			}
		}
		e.converge()
	})

	run("an import of a mistyped ID shows the real one", func(e *estate) {
		id := forgetCluster(e)
		e.expect(e.Run("import", theCluster, id[:len(id)-3]+"-typo"), 0)
		e.omits(e.expect(errorsOf(e.Plan()), 1, "No node has the cluster's ID", id), "anew")
		forgetCluster(e)
		e.adopt(e.applied)
	})

	run("a node that another state removed joins", func(e *estate) {
		other := e.Lab.Workspace()
		other.Write(e.clusterHCL([]*lab.Node{e.a, e.b}, `unlisted_nodes = "forget"`))
		e.expect(other.TryApply(), 0)
		e.converge("join rabbit@c")
	})

	run("a node that was replaced while drained rejoins", func(e *estate) {
		e.adopt(e.applied.withDrained(e.c))
		e.c.Replace(e.spec)
		e.c.AwaitBoot()
		e.applied = e.applied.withDrained()
		e.draft(e.applied)
		e.expect(e.Plan(), 2)
		if operations := e.Operations(theCluster); lineWith(operations, "rejoin rabbit@c") == "" {
			e.Fatalf("operations are %q, and lack the rejoin", operations)
		}
		e.converge()
		e.expectReplicas(3, "orders", "events")
	})
}

func TestCreateWithUnknownMaintenance(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	nodes := s.start(lab.Spec{}, "a", "b", "c")
	s.extra["c"] = []string{"maintenance = terraform_data.drained.output"}
	s.declared = nodes
	s.Write(s.clusterHCL(nodes) + `resource "terraform_data" "drained" { input = true }`)
	s.expect(s.TryApply(), 0)
	s.quiet()
}

func TestValuesThatCannotWorkAreRejected(t *testing.T) {
	s := newStory(t)
	for _, bad := range []struct{ name, node, cluster, want string }{
		{name: "a negative timeout", cluster: `timeouts = { create = "-1s" }`, want: "-1s"},
		{name: "a timeout of zero", cluster: `timeouts = { update = "0s" }`, want: "0s"},
		{name: "the root as the data directory", node: `data_dir = "/"`, want: "data_dir"},
		{name: "consent for no node", cluster: `allow_data_loss_on = ["rabbit@typo"]`, want: "Node is not in nodes"},
	} {
		s.part(t, bad.name, func(s *story) {
			s.Write(fmt.Sprintf("resource \"rabbitmq_cluster\" \"main\" {\n  nodes = { \"rabbit@a\" = { docker = { container = \"absent\" }, %s } }\n  %s\n}", bad.node, bad.cluster))
			s.expect(errorsOf(s.Plan()), 1, bad.want)
		})
	}
}
