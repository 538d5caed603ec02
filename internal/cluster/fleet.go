package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/rabbitmq"
)

const (
	// observeLimit keeps a plan under 10 s when a node is frozen.
	observeLimit = 7 * time.Second
	// slowLimit holds until some member has answered. While DNS times out on a
	// lost peer's name, a VM takes that long to accept a connection.
	slowLimit = 30 * time.Second
)

// Fleet is the nodes that one resource can reach.
type Fleet struct {
	Nodes map[Name]*rabbitmq.Node
	// Recent may be nil.
	Recent *Recent
}

// survey is one look at a fleet, with the way to each node that answered.
type survey struct {
	world  World
	access map[Name]*rabbitmq.Node
}

// each calls work for all names at once, and returns the results by name.
func each[Result any](names Names, work func(Name) Result) map[Name]Result {
	results := make([]Result, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { results[i] = work(name) })
	}
	group.Wait()
	byName := make(map[Name]Result, len(names))
	for i, name := range names {
		byName[name] = results[i]
	}
	return byName
}

func observe(ctx context.Context, node *rabbitmq.Node, hints ...rabbitmq.Cookie) rabbitmq.Observation {
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	return node.Observe(ctx, hints...)
}

// observeAll stops waiting once a member has answered, which can speak for the slow ones.
func (f Fleet) observeAll(ctx context.Context) map[Name]rabbitmq.Observation {
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	deadline := time.Now().Add(observeLimit)
	return each(NamesOf(f.Nodes), func(name Name) rabbitmq.Observation {
		seen := f.Recent.observe(ctx, f.Nodes[name])
		if seen.Phase == rabbitmq.Running && len(seen.Members) > 1 {
			time.AfterFunc(time.Until(deadline), cancel)
		}
		return seen
	})
}

// survey observes all nodes at once, and then, through their peers, the members
// whose machines it cannot reach.
func (f Fleet) survey(ctx context.Context, hints ...rabbitmq.Cookie) survey {
	s := survey{world: World{}, access: map[Name]*rabbitmq.Node{}}
	for name, seen := range f.observeAll(ctx) {
		s.world[name], s.access[name] = Node{Observation: seen}, f.Nodes[name]
	}

	for _, name := range NamesOf(s.world) {
		hints = append(hints, s.world.cookiesOf(name)...)
	}
	lockedOut := NamesOf(s.world).Where(s.world.in(rabbitmq.LockedOut))
	for name, seen := range each(lockedOut, func(name Name) rabbitmq.Observation { return observe(ctx, f.Nodes[name], hints...) }) {
		if seen.Phase.Answers() {
			s.world[name] = Node{Observation: seen}
		}
	}

	relays := map[Name]*rabbitmq.Node{}
	for _, name := range NamesOf(s.world) {
		for peer, phase := range s.world[name].Peers {
			if phase.Answers() && relays[peer] == nil && s.world.in(rabbitmq.Unreachable, rabbitmq.LockedOut)(peer) {
				relays[peer] = f.Nodes[name].Peer(peer)
			}
		}
	}
	for name, seen := range each(NamesOf(relays), func(name Name) rabbitmq.Observation { return observe(ctx, relays[name]) }) {
		if seen.Phase.Answers() {
			seen.Problem, seen.AnswersAs = s.world[name].Problem, s.world[name].AnswersAs
			s.world[name], s.access[name] = Node{Observation: seen}, relays[name]
		}
	}
	return s
}

// takeInventory adds the inventory of every running node. What a cluster's
// members share is read from its anchor alone.
func (s survey) takeInventory(ctx context.Context, avoid Names) error {
	sides := s.world.sides(avoid)
	type taken struct {
		inventory *rabbitmq.Inventory
		err       error
	}
	running := NamesOf(s.world).Where(s.world.in(rabbitmq.Running))
	results := each(running, func(name Name) taken {
		anchor := slices.ContainsFunc(sides, func(its side) bool { return its.anchor == name })
		inventory, err := s.access[name].Inventory(ctx, rabbitmq.InventoryScope{Catalog: anchor, Definitions: anchor && len(sides) > 1})
		return taken{inventory, err}
	})
	for _, name := range running {
		if err := results[name].err; err != nil {
			return fmt.Errorf("the queues of %s cannot be read: %w", name, err)
		}
		s.world[name] = Node{s.world[name].Observation, results[name].inventory}
	}
	return nil
}

// decide plans, with inventories if the plan asks for them.
func (s survey) decide(ctx context.Context, avoid Names, plan func(World) Outcome) Outcome {
	outcome := plan(s.world)
	if !outcome.NeedsInventory {
		return outcome
	}
	if err := s.takeInventory(ctx, avoid); err != nil {
		finding := found(Unreachable, "", "No change runs while %v.", err)
		return Outcome{Steps: []Step{Wait{finding, patience}}, Warnings: []Finding{finding}}
	}
	return plan(s.world)
}

// preview is a plan that changes nothing. What another run is half-way through
// is no ground for a refusal, nor drift.
func (f Fleet) preview(ctx context.Context, avoid Names, plan func(World) Outcome, hints ...rabbitmq.Cookie) Outcome {
	s := f.survey(ctx, hints...)
	outcome := s.decide(ctx, avoid, plan)
	if finding, locked := s.world.lockedByOther(""); locked && len(outcome.Refusals)+len(outcome.Tasks) > 0 {
		outcome.Warnings = slices.Concat(outcome.Warnings, outcome.Refusals, []Finding{finding})
		outcome.Refusals = nil
	}
	return outcome
}

// Preview says what Converge would do now, and changes nothing.
func (f Fleet) Preview(ctx context.Context, goal Goal) Outcome {
	return f.preview(ctx, goal.avoided(), func(world World) Outcome { return Plan(world, goal) })
}

// PreviewCookie says what ConvergeCookie would do now, and changes nothing.
func (f Fleet) PreviewCookie(ctx context.Context, goal CookieGoal) Outcome {
	return f.preview(ctx, nil, func(world World) Outcome { return PlanCookie(world, goal) }, goal.Value)
}

// Report describes the cluster as it is now.
func (f Fleet) Report(ctx context.Context) (Report, error) {
	f.Recent = nil
	s := f.survey(ctx)
	if err := s.takeInventory(ctx, nil); err != nil {
		return Report{}, err
	}
	return s.world.report(), nil
}

// Cookie returns the recorded cookie or, if recorded is nil, the one that most
// of the nodes run with.
func (f Fleet) Cookie(ctx context.Context, recorded func(rabbitmq.Cookie) bool) (rabbitmq.Cookie, error) {
	f.Recent = nil
	world := f.survey(ctx).world
	var cookies []rabbitmq.Cookie
	var problems []string
	for _, name := range NamesOf(f.Nodes) {
		if own := world.cookiesOf(name); len(own) > 0 {
			cookies = append(cookies, own[0])
		} else if finding, _ := world.trouble(name); finding.Title != "" {
			problems = append(problems, finding.Detail)
		} else {
			problems = append(problems, fmt.Sprintf("%s has no cookie.", name))
		}
	}
	if len(cookies) == 0 {
		return rabbitmq.Cookie{}, fmt.Errorf("no node gave its cookie:%s", bullets(problems))
	}
	if recorded != nil {
		if i := slices.IndexFunc(cookies, recorded); i >= 0 {
			return cookies[i], nil
		}
		return rabbitmq.Cookie{}, errors.New("no node has the cookie of that fingerprint: apply the cookie resource alone first, with -target")
	}
	cookie := commonest(cookies)
	if others := slices.DeleteFunc(slices.Clone(cookies), func(c rabbitmq.Cookie) bool { return c == cookie }); 2*len(others) >= len(cookies) {
		return cookie, fmt.Errorf("the cookies of %s differ, and none has a majority", NamesOf(f.Nodes))
	}
	return cookie, nil
}
