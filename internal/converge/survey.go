package converge

import (
	"context"
	"maps"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

const (
	// observeLimit keeps a plan under 10 s when a node's VM is frozen.
	observeLimit = 7 * time.Second
	// slowLimit holds until some member has answered. While DNS times out on a
	// lost peer's name, a VM takes that long to accept a connection.
	slowLimit = 30 * time.Second
)

// survey is one look at a fleet, with the way to each node that answered.
type survey struct {
	world  plan.World
	access map[Name]Node
}

func observe(ctx context.Context, node Node, hints ...broker.Cookie) broker.Observation {
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	return node.Observe(ctx, hints...)
}

// observeAll stops waiting once a member has answered, which can speak for the slow ones.
func (f Fleet) observeAll(ctx context.Context) map[Name]broker.Observation {
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	deadline := time.Now().Add(observeLimit)
	silent, reportSilent := map[Name]chan struct{}{}, map[Name]func(){}
	for name := range f.Nodes {
		silent[name] = make(chan struct{})
		reportSilent[name] = sync.OnceFunc(func() { close(silent[name]) })
	}
	return each(broker.NamesOf(f.Nodes), func(name Name) broker.Observation {
		seen := f.Recent.observe(ctx, f.Nodes[name], silent[name])
		if seen.Phase == broker.Running && len(seen.Members) > 1 {
			time.AfterFunc(time.Until(deadline), cancel)
			for peer, report := range reportSilent {
				if seen.Peers[peer] == broker.Silent {
					report()
				}
			}
		}
		return seen
	})
}

// survey observes all nodes at once, and then, through their peers, the members
// whose machines it cannot reach.
func (f Fleet) survey(ctx context.Context, hints ...broker.Cookie) survey {
	s := survey{world: plan.World{}, access: map[Name]Node{}}
	for name, seen := range f.observeAll(ctx) {
		s.world[name], s.access[name] = plan.Node{Observation: seen}, f.Nodes[name]
	}
	for _, name := range broker.NamesOf(s.world).Where(func(name Name) bool { return f.Renew != nil && s.world.Phase(name) == broker.Unreachable }) {
		if renewed := f.Renew(name, s.world); renewed != nil {
			f.Nodes[name] = renewed
			s.world[name], s.access[name] = plan.Node{Observation: observe(ctx, renewed)}, renewed
		}
	}

	for _, name := range broker.NamesOf(s.world) {
		hints = append(hints, s.world.CookiesOf(name)...)
	}
	lockedOut := broker.NamesOf(s.world).Where(s.world.In(broker.LockedOut))
	for name, seen := range each(lockedOut, func(name Name) broker.Observation { return observe(ctx, f.Nodes[name], hints...) }) {
		if seen.Phase.Answers() {
			s.world[name] = plan.Node{Observation: seen}
		}
	}

	relays := map[Name]Node{}
	for _, name := range broker.NamesOf(s.world) {
		for peer, phase := range s.world[name].Peers {
			if phase.Answers() && relays[peer] == nil && s.world.In(broker.Unreachable, broker.LockedOut)(peer) {
				relays[peer] = f.Nodes[name].Peer(peer)
			}
		}
	}
	for name, seen := range each(broker.NamesOf(relays), func(name Name) broker.Observation { return observe(ctx, relays[name]) }) {
		if seen.Phase.Answers() {
			seen.Problem, seen.AnswersAs = s.world[name].Problem, s.world[name].AnswersAs
			s.world[name], s.access[name] = plan.Node{Observation: seen}, relays[name]
		}
	}
	return s
}

// takeInventories adds to each node its inventory, or why it has none.
func (s survey) takeInventories(ctx context.Context, request plan.Request) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	maps.Copy(s.world, each(broker.NamesOf(request), func(name Name) plan.Node {
		inventory, err := s.access[name].Inventory(ctx, request[name])
		if err != nil {
			return plan.Node{Observation: s.world[name].Observation, InventoryProblem: err}
		}
		return plan.Node{Observation: s.world[name].Observation, Inventory: inventory}
	}))
}

// decide plans, with inventories if the plan asks for them.
func (s survey) decide(ctx context.Context, decide planner) plan.Outcome {
	return s.complete(ctx, decide, decide(s.world))
}

// complete makes a plan again if it needs inventories. They are for this plan
// alone, since another goal may have other anchors.
func (s survey) complete(ctx context.Context, decide planner, outcome plan.Outcome) plan.Outcome {
	if outcome.Needs == nil {
		return outcome
	}
	s.world = maps.Clone(s.world)
	s.takeInventories(ctx, outcome.Needs)
	if outcome = decide(s.world); outcome.Needs != nil {
		outcome.Refusals = []plan.Finding{plan.Found(plan.UnsafeStep, "", "The plan needs the queues of a node that it did not ask for, so "+
			"nothing was run. This is a fault in the provider: please report it.")}
	}
	return outcome
}
