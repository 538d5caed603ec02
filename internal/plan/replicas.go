package plan

import (
	"cmp"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// least is the number of replicas that a queue is grown to.
func least(queue broker.Queue, minReplicas int) int {
	return min(minReplicas, cmp.Or(max(queue.Asked, 0), minReplicas))
}

// recordGrowth notes the replica counts before a change can lower them, and the
// members that it takes out.
func (p *planner) recordGrowth(departing Names) {
	growth := *cmp.Or(p.journal.Growth, &Growth{})
	begins := !growth.isUnderWay() && len(p.replicated())+len(p.coordinator().members)+len(departing) > 0
	if !begins && len(departing.Without(growth.Nodes...)) == 0 {
		return
	}
	growth.Nodes = growth.Nodes.With(departing...)
	if begins {
		had := map[broker.QueueID]int{}
		for _, g := range p.replicated() {
			if size := max(len(g.members.Without(growth.shed(g, nil)...)), growth.Had[g.queue.ID]); size > least(*g.queue, p.goal.MinReplicas) {
				had[g.queue.ID] = size
			}
		}
		growth.MinReplicas, growth.Had = p.goal.MinReplicas, had
	}
	p.journal.Growth = &growth
	p.add(Record{p.anchor, p.journal})
}

// progress is what some queues need next: at most one move each, or a wait.
type progress struct {
	moves []broker.Move
	// waits say what queues wait for.
	waits []string
	// stuck means that only a node's return can end one of the waits.
	stuck bool
}

func (p progress) settled() bool { return len(p.moves)+len(p.waits) == 0 }

func (g group) move(node Name, add bool) progress {
	return progress{moves: []broker.Move{{Queue: g.queue.ID, Node: node, Add: add}}}
}

func (g group) wait(stuck bool, reason string) progress {
	return progress{waits: []string{g.label + " " + reason}, stuck: stuck}
}

func (c *cluster) decideMoves(decide func(group) progress) (all progress) {
	for _, g := range c.replicated() {
		one := decide(g)
		all = progress{append(all.moves, one.moves...), append(all.waits, one.waits...), all.stuck || one.stuck}
	}
	return all
}

func (p *planner) planMoves(next progress) {
	patience := UntilTimeout
	if next.stuck {
		patience = Patience
	}
	switch {
	case len(next.moves) > 0:
		if p.journal.Growth == nil {
			p.recordGrowth(nil)
		}
		p.add(MoveReplicas{p.oldest(), next.moves})
	case len(next.waits) > 0:
		p.add(Wait{Finding: Found(ReplicasBehind, "", "Nothing more is changed until these have settled:%s", Bullets(next.waits)), Patience: patience})
	}
}

// oldest is the member to add replicas through. One that a newer version adds
// starts out at that version, and gives no vote to the older replicas.
func (p *planner) oldest() Name {
	oldest := p.anchor
	for _, name := range p.up {
		if olderThan(p.world[name].Version, p.world[oldest].Version) {
			oldest = name
		}
	}
	return oldest
}

// dropGoneReplica costs no majority, since the replica does not vote any more.
func (p *planner) dropGoneReplica(g group) progress {
	gone := g.members.Where(p.isGone)
	switch {
	case len(gone) == 0 || len(gone) == len(g.members):
		return progress{}
	case g.leader != "" && g.online.IsMajorityOf(g.members):
		return g.move(gone[0], false)
	case !g.members.Without(gone...).IsMajorityOf(g.members):
		return progress{}
	}
	return g.wait(true, "has no leader")
}

// planCoordinatorRepair is for a blank machine that Khepri took back by itself:
// the stream coordinator still lists it, and no longer runs there.
func (p *planner) planCoordinatorRepair() {
	hosts := p.up.Where(func(name Name) bool { return p.world[name].CoordinatorMembers != nil })
	if len(hosts) == 0 || p.mode == Action || !hosts.IsMajorityOf(p.world[hosts[0]].CoordinatorMembers) {
		return
	}
	lost := p.world[hosts[0]].CoordinatorMembers.Where(p.working().Has).Where(p.goal.Nodes.Has).Where(func(name Name) bool {
		return !p.world[name].RunsCoordinator
	})
	if lost = p.schedule(DoRepairCoordinator, lost...); len(lost) > 0 {
		p.add(ResizeCoordinator{hosts[0], lost})
	}
}

// promptBeforeWaiting is for a wait that might never end. A node that crashes just after it
// got a replica starts an empty one, and the leader of an idle queue does not notice.
func (p *planner) promptBeforeWaiting() {
	if _, waits := p.Steps[0].(Wait); !waits || p.view.Inventory == nil {
		return
	}
	for _, name := range p.working().Without(p.goal.Prompted...) {
		leaders := map[broker.QueueID]Name{}
		for _, g := range p.replicated() {
			if g.leader != "" && g.members.Has(name) && p.world.inventory(name).Replicas[g.queue.ID].KnowsNoLeader {
				leaders[g.queue.ID] = g.leader
			}
		}
		if len(leaders) > 0 {
			p.Steps = slices.Insert(p.Steps, 0, Step(PromptLeaders{name, leaders}))
		}
	}
}
