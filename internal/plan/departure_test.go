package plan_test

import (
	"errors"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

func TestALeaverThatOnlyItsPeersSeeIsWaitedFor(t *testing.T) {
	all, leaver := sim.Named("a", "b", "c", "d"), broker.NodeName("rabbit@d")
	goal := plan.Goal{Mode: plan.Apply, Scope: plan.ScopeOf(all), Nodes: all.Without(leaver), Leaving: broker.Names{leaver}, ClusterID: "id1", MinReplicas: 3}
	for _, own := range []broker.Phase{broker.Unreachable, broker.LockedOut} {
		for _, byPeers := range []broker.Phase{broker.Running, broker.Booting} {
			t.Run(string(own)+" and seen "+string(byPeers), func(t *testing.T) {
				machines := sim.New(broker.Khepri)
				machines.Happen("cluster a b c d", "quorum orders b c d")
				nodes, world := machines.Client().Fleet(all).Nodes, plan.World{}
				for _, name := range goal.Nodes {
					seen := nodes[name].Observe(t.Context())
					seen.Peers[leaver] = byPeers
					world[name] = plan.Node{Observation: seen}
				}
				world[leaver] = plan.Node{Observation: broker.Observation{Phase: own, Host: &broker.Host{}, Problem: errors.New("no answer")}}
				for name, depth := range plan.Plan(world, goal).Needs {
					inventory, err := nodes[name].Inventory(t.Context(), depth)
					world[name] = plan.Node{Observation: world[name].Observation, Inventory: inventory, InventoryProblem: err}
				}

				outcome := plan.Plan(world, goal)
				if len(outcome.Steps) == 0 {
					t.Fatalf("refused at once: %v", outcome.Refusals)
				}
				if wait, _ := outcome.Steps[0].(plan.Wait); wait.Title != plan.Unreachable {
					t.Errorf("the first step is %v, want a wait for the leaver", outcome.Steps[0])
				}
			})
		}
	}
}
