package plan

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// resizing decides the next move of each quorum queue and stream. Its counts
// follow those moves, so that the queues of one step spread out.
type resizing struct {
	*planner
	growth Growth
	zones  Zones
	// going are the leavers that this run removes, final the members without them, and hosts those that can take a replica now.
	going, final, hosts Names
	load                map[Name]int
	leading             tally

	// short describes the queues that cannot reach their size yet, and missing has the sizes that the journal keeps for later.
	short   []string
	missing map[broker.QueueID]int
}

// planReplicas grows every queue to its size, and moves it off the leavers.
func (p *planner) planReplicas() {
	r := p.newResizing()
	if g := p.coordinator(); len(g.online) > 0 && len(r.hosts.Without(g.members...))+len(g.members.Without(p.members...)) > 0 {
		p.add(ResizeCoordinator{g.online[0], r.hosts})
	}
	p.planMoves(p.decideMoves(r.next))
	if p.unfinished = nil; len(r.missing) > 0 {
		p.unfinished = &Growth{Had: r.missing}
	}
	// Until then, the members that could take them may be about to join.
	if len(r.short) > 0 && len(p.Steps) == 0 {
		p.warn(Found(UnderReplicated, "", "These wait for %s:%sThe first apply after that adds their replicas.",
			r.final.Without(r.hosts...), Bullets(r.short)))
	}
}

func (p *planner) newResizing() *resizing {
	going := p.leavers.Without(p.skipped...)
	r := &resizing{
		planner: p, growth: *cmp.Or(p.journal.Growth, &Growth{}), zones: p.zones(),
		going: going, final: p.members.Without(going...), hosts: p.working().Without(going...).Without(p.goal.Maintenance...),
		load: map[Name]int{}, leading: p.leaders(), missing: map[broker.QueueID]int{},
	}
	if p.goal.Grow {
		r.growth.MinReplicas = max(r.growth.MinReplicas, p.goal.MinReplicas)
	}
	for _, g := range p.replicated() {
		for _, name := range g.members {
			r.load[name]++
		}
	}
	return r
}

// next has one replica come and then one go, the leader last. Old and new
// versions that are evenly matched could not elect another.
func (r *resizing) next(g group) progress {
	if len(g.members.Where(r.isGone)) > 0 {
		return r.dropGoneReplica(g)
	}
	free := r.hosts.Without(g.members...)
	going := g.members.Where(r.going.Has).With(r.growth.shed(g, free)...)
	staying := g.members.Without(going...)
	size := min(max(least(*g.queue, r.growth.MinReplicas), r.growth.Had[g.queue.ID]), len(r.final))
	stalled := len(going) == 0 && !r.working().IsMajorityOf(g.members)
	if len(staying) < size && (stalled || len(free) == 0) {
		r.short, r.missing[g.queue.ID] = append(r.short, fmt.Sprintf("%s has %d of %d", g.label, len(staying), size)), size
	}
	// The new machine of a handover gets the replica that has no other place.
	if had := r.growth.Had[g.queue.ID]; had > size && r.remainingTurn() != nil {
		r.missing[g.queue.ID] = had
	}

	switch lagging := g.members.Where(r.working().Has).Without(g.serving...); {
	case stalled:
	case len(lagging) > 0:
		return g.wait(len(lagging.Without(g.online...)) > 0, "waits for its replica on "+lagging.String())
	case len(staying) < size && len(free) > 0 && len(g.members) <= size:
		return r.grow(g, r.firstToGo(g, going), free)
	case len(going) > 0:
		return r.shrink(g, r.firstToGo(g, going), staying)
	}
	return progress{}
}

// firstToGo prefers a crowded zone, and then a follower. It is empty if none goes.
func (r *resizing) firstToGo(g group, going Names) Name {
	if len(going) == 0 {
		return ""
	}
	return slices.MinFunc(going, func(a, b Name) int {
		return cmp.Or(r.zones.beside(b, g.members)-r.zones.beside(a, g.members), last(a == g.leader)-last(b == g.leader))
	})
}

func (r *resizing) grow(g group, replaced Name, free Names) progress {
	host := r.growth.Shifts[g.queue.ID].To
	if !free.Has(host) {
		host = hostFor(g.members.Without(replaced), free, r.zones, r.load)
	}
	r.load[host]++
	return g.move(host, true)
}

func (r *resizing) shrink(g group, name Name, staying Names) progress {
	if !g.serving.IsMajorityOf(g.members.Without(name)) {
		return g.wait(true, "would have no majority without "+string(name))
	}
	removal := g.move(name, false)
	if heirs := g.serving.Where(staying.Has); name == g.leader && len(heirs) > 0 {
		removal.moves[0].Heir = slices.MinFunc(heirs, r.leading.compare)
		r.leading.add(name, -1)
		r.leading.add(removal.moves[0].Heir, 1)
	}
	return removal
}
