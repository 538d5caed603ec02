package plan

import (
	"cmp"
	"fmt"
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

// planReplicas grows every queue to its size, and moves it off the leavers.
func (p *planner) planReplicas() {
	leavers := p.leavers.Without(p.skipped...)
	final := p.members.Without(leavers...)
	hosts := p.working().Without(leavers...).Without(p.goal.Maintenance...)
	if g := p.coordinator(); len(g.online) > 0 && len(hosts.Without(g.members...))+len(g.members.Without(p.members...)) > 0 {
		p.add(ResizeCoordinator{g.online[0], hosts})
	}

	growth := *cmp.Or(p.journal.Growth, &Growth{})
	if p.goal.Grow {
		growth.MinReplicas = max(growth.MinReplicas, p.goal.MinReplicas)
	}
	zones, leading, load := p.zones(), p.leaders(), map[Name]int{}
	for _, g := range p.replicated() {
		for _, name := range g.members {
			load[name]++
		}
	}
	var short []string
	missing := map[broker.QueueID]int{}
	p.planMoves(p.decideMoves(func(g group) progress {
		if len(g.members.Where(p.isGone)) > 0 {
			return p.dropGoneReplica(g)
		}
		free := hosts.Without(g.members...)
		going := g.members.Where(leavers.Has).With(growth.shed(g, free)...)
		staying := g.members.Without(going...)
		size := min(max(least(*g.queue, growth.MinReplicas), growth.Had[g.queue.ID]), len(final))
		stalled := len(going) == 0 && !p.working().IsMajorityOf(g.members)
		if len(staying) < size && (stalled || len(free) == 0) {
			short, missing[g.queue.ID] = append(short, fmt.Sprintf("%s has %d of %d", g.label, len(staying), size)), size
		}
		// The new machine of a handover gets the replica that has no other place.
		if had := growth.Had[g.queue.ID]; had > size && p.remainingTurn() != nil {
			missing[g.queue.ID] = had
		}
		if stalled {
			return progress{}
		}
		if lagging := g.members.Where(p.working().Has).Without(g.serving...); len(lagging) > 0 {
			return g.wait(len(lagging.Without(g.online...)) > 0, "waits for its replica on "+lagging.String())
		}
		// One comes and then one goes, the leader last. Old and new versions that
		// are evenly matched could not elect another.
		var next Name
		if len(going) > 0 {
			next = slices.MinFunc(going, func(a, b Name) int {
				return cmp.Or(zones.beside(b, g.members)-zones.beside(a, g.members), last(a == g.leader)-last(b == g.leader))
			})
		}
		if len(staying) < size && len(free) > 0 && len(g.members) <= size {
			host := growth.Shifts[g.queue.ID].To
			if !free.Has(host) {
				host = hostFor(g.members.Without(next), free, zones, load)
			}
			load[host]++
			return g.move(host, true)
		}
		if len(going) == 0 {
			return progress{}
		}
		if !g.serving.IsMajorityOf(g.members.Without(next)) {
			return g.wait(true, "would have no majority without "+string(next))
		}
		removal := g.move(next, false)
		if heirs := g.serving.Where(staying.Has); next == g.leader && len(heirs) > 0 {
			removal.moves[0].Heir = slices.MinFunc(heirs, leading.compare)
			leading.add(next, -1)
			leading.add(removal.moves[0].Heir, 1)
		}
		return removal
	}))
	if p.unfinished = nil; len(missing) > 0 {
		p.unfinished = &Growth{Had: missing}
	}
	// Until then, the members that could take them may be about to join.
	if len(short) > 0 && len(p.Steps) == 0 {
		p.warn(Found(UnderReplicated, "", "These wait for %s:%sThe first apply after that adds their replicas.",
			final.Without(hosts...), Bullets(short)))
	}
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
