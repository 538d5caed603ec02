package converge_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

func TestAHealthyClusterNeedsNoInventoryAndOneLook(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines, nodes := sim.New(broker.Khepri), sim.Named("a", "b", "c")
		machines.Happen("cluster a b c", "quorum orders a b c", "unreadable a b c")
		machines.Inject("rabbit@a", "Observe", 2, sim.Fail)
		fleet := machines.Client().Fleet(nodes)
		fleet.Recent = &converge.Recent{}
		for range 2 {
			if outcome := fleet.Preview(t.Context(), plan.Goal{Mode: plan.Refresh, Nodes: nodes, ClusterID: "id1"}); outcome.Cluster == nil || len(outcome.Warnings) > 0 {
				t.Errorf("got %+v", outcome)
			}
		}
	})
}

func TestReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := sim.New(broker.Khepri)
		machines.Happen("cluster a b c", "quorum orders a b c", "alone d", "gone c")
		fleet := machines.Client().Fleet(sim.Named("a", "b", "c", "d"))
		report, err := fleet.Report(t.Context())
		if err != nil || len(report.Problems) != 2 || !report.Queues[0].IsUnderReplicated(3, 3) || !slices.Equal(report.Queues[0].Online, sim.Named("a", "b")) {
			t.Errorf("got %+v, %v", report, err)
		}
		machines.Happen("unreadable b")
		if _, err := fleet.Report(t.Context()); err == nil || !strings.Contains(err.Error(), "rabbit@b") {
			t.Errorf("queues that cannot be read give %v", err)
		}
	})
}

func TestReadingTheCookie(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := sim.New(broker.Khepri)
		machines.Happen("cluster a b", "alone c", "alone d", "gone d")
		for hosts, want := range map[string]string{"a b c": "cookie of id1", "a c": "", "d": ""} {
			cookie, err := machines.Client().Fleet(sim.Named(strings.Fields(hosts)...)).Cookie(t.Context(), nil)
			if (err != nil) != (want == "") || err == nil && cookie.Reveal() != want {
				t.Errorf("%s give %q, %v", hosts, cookie.Reveal(), err)
			}
		}
	})
}

func TestDissolvingKeepsTheNodeWhoseQueueCannotMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines, nodes := sim.New(broker.Khepri), sim.Named("a", "b", "c")
		machines.Happen("cluster a b c", "quorum orders a b c", "foreign odd b", "classic local c")
		goal := machines.Client().Fleet(nodes).Dissolving(t.Context(), plan.Goal{Nodes: nodes, ClusterID: "id1", Seed: "rabbit@c", MinReplicas: 3})
		goal.Mode = plan.Apply
		outcome := apply(t.Context(), machines, goal, quiet)
		if len(outcome.Refusals) > 0 || !slices.Equal(outcome.Cluster.Members, sim.Named("b")) || len(machines.Unpermitted(nil, false)) > 0 {
			t.Errorf("got %+v, and %q", outcome, machines.Unpermitted(nil, false))
		}
	})
}

func TestABlankMemberIsForgottenBeforeItBoots(t *testing.T) {
	for _, others := range []string{"started a b", "down a b"} {
		synctest.Test(t, func(t *testing.T) {
			machines, nodes := sim.New(broker.Khepri), sim.Named("a", "b", "c")
			machines.Happen("cluster a b c", "quorum orders a b c", "wiped c", others)
			goal := plan.Goal{Mode: plan.Apply, Nodes: nodes, ClusterID: "id1", MinReplicas: 3, Scope: plan.ScopeOf(nodes)}
			outcome := apply(t.Context(), machines, goal, quiet)
			if lost := machines.Unpermitted(nil, false); len(outcome.Refusals) > 0 || len(lost) > 0 || !slices.Equal(outcome.Cluster.Members, nodes) {
				t.Errorf("after %q, got %+v, and lost %q", others, outcome.Refusals, lost)
			}
		})
	}
}

// lagging has not heard of a queue yet, or has deleted it since its peers were read.
type lagging struct{ converge.Node }

func (n lagging) Inventory(ctx context.Context, scope broker.InventoryScope) (*broker.Inventory, error) {
	held, err := n.Node.Inventory(ctx, scope)
	clear(held.Replicas)
	return held, err
}

func TestAQueueThatComesOrGoesHoldsUpNoRetirement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines, leaver := sim.New(broker.Khepri), sim.Named("c")
		machines.Happen("cluster a b c", "classic brief c")
		fleet := machines.Client().Fleet(sim.Named("a", "b", "c"))
		fleet.Nodes[leaver[0]] = lagging{fleet.Nodes[leaver[0]]}
		goal := plan.Goal{Mode: plan.Preview, Nodes: sim.Named("a", "b"), Leaving: leaver, Evacuating: leaver, ClusterID: "id1", Scope: plan.ScopeOf(leaver)}
		if outcome := fleet.Preview(t.Context(), goal); len(outcome.Refusals) > 0 {
			t.Errorf("the retirement is refused: %+v", outcome.Refusals)
		}
		goal.Evacuating = nil
		if outcome := fleet.Preview(t.Context(), goal); len(outcome.Refusals) == 0 || outcome.Refusals[0].Title != plan.SoleHome {
			t.Errorf("a removal that moves nothing gives %+v", outcome.Refusals)
		}
	})
}
