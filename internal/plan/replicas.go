package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// least is the number of replicas that a queue is grown to.
func least(queue broker.Queue, minReplicas int) int {
	return min(minReplicas, cmp.Or(max(queue.Asked, 0), minReplicas))
}

// recordGrowth notes the replica counts before a change can lower them.
func (p *planner) recordGrowth() {
	earlier := cmp.Or(p.journal.Growth, &Growth{})
	if earlier.MinReplicas > 0 || len(p.replicated())+len(p.coordinator().members) == 0 {
		return
	}
	p.journal.Growth = &Growth{MinReplicas: p.goal.MinReplicas, Had: map[broker.QueueID]int{}}
	for _, g := range p.replicated() {
		if size := max(len(g.members), earlier.Had[g.queue.ID]); size > least(*g.queue, p.goal.MinReplicas) {
			p.journal.Growth.Had[g.queue.ID] = size
		}
	}
	p.step(Record{p.cluster.anchor, p.journal})
}

// verdict is what one queue needs next. The zero value is nothing.
type verdict struct {
	move *broker.Move
	// behind says what the queue waits for.
	behind string
	// stuck means that only a node's return can end the wait.
	stuck bool
}

// planMoves makes one move for each queue that can take one, or else waits for
// those that cannot yet. It reports whether any queue is unsettled.
func (p *planner) planMoves(decide func(group) verdict) bool {
	var moves []broker.Move
	var behind []string
	var limit time.Duration
	for _, g := range p.replicated() {
		switch v := decide(g); {
		case v.move != nil:
			moves = append(moves, *v.move)
		case v.behind != "":
			behind = append(behind, g.label+" "+v.behind)
			if v.stuck {
				limit = Patience
			}
		}
	}
	switch {
	case len(moves) > 0:
		if p.journal.Growth == nil {
			p.recordGrowth()
		}
		p.step(MoveReplicas{p.oldest(), moves})
	case len(behind) > 0:
		p.step(Wait{Found(ReplicasBehind, "", "Nothing more is changed until these have settled:%s", Bullets(behind)), limit})
	}
	return len(moves)+len(behind) > 0
}

// oldest is the member to add replicas through. One that a newer version adds
// starts out at that version, and gives no vote to the older replicas.
func (p *planner) oldest() Name {
	oldest := p.cluster.anchor
	for _, name := range p.up {
		if olderThan(p.world[name].Version, p.world[oldest].Version) {
			oldest = name
		}
	}
	return oldest
}

// dropGoneReplica costs no majority, since the replica does not vote any more.
func (p *planner) dropGoneReplica(g group) verdict {
	gone := g.members.Where(p.gone)
	switch {
	case len(gone) == 0 || len(gone) == len(g.members):
		return verdict{}
	case g.leader != "" && g.online.IsMajorityOf(g.members):
		return verdict{move: &broker.Move{Queue: g.queue.ID, Node: gone[0]}}
	case !g.members.Without(gone...).IsMajorityOf(g.members):
		return verdict{}
	}
	return verdict{behind: "has no leader", stuck: true}
}

// planReplicas grows every queue to its size, and moves it off the leavers.
func (p *planner) planReplicas() {
	leavers := p.leavers.Without(p.held...)
	final := p.cluster.members.Without(leavers...)
	hosts := p.working().Without(leavers...).Without(p.goal.Maintenance...)
	p.planCoordinator(hosts)

	growth := *cmp.Or(p.journal.Growth, &Growth{})
	if p.goal.Grow {
		growth.MinReplicas = max(growth.MinReplicas, p.goal.MinReplicas)
	}
	load := map[Name]int{}
	for _, g := range p.replicated() {
		for _, name := range g.members {
			load[name]++
		}
	}
	var short []string
	owed := map[broker.QueueID]int{}
	p.planMoves(func(g group) verdict {
		if len(g.members.Where(p.gone)) > 0 {
			return p.dropGoneReplica(g)
		}
		staying, going := g.members.Without(leavers...), g.members.Where(leavers.Has)
		size := min(max(least(*g.queue, growth.MinReplicas), growth.Had[g.queue.ID]), len(final))
		free := hosts.Without(g.members...)
		stalled := len(going) == 0 && !p.working().IsMajorityOf(g.members)
		if len(staying) < size && (stalled || len(free) == 0) {
			short, owed[g.queue.ID] = append(short, fmt.Sprintf("%s has %d of %d", g.label, len(staying), size)), size
		}
		if stalled {
			return verdict{}
		}
		if lagging := g.members.Where(p.working().Has).Without(g.serving...); len(lagging) > 0 {
			return verdict{behind: fmt.Sprintf("waits for its replica on %s", lagging), stuck: len(lagging.Without(g.online...)) > 0}
		}
		// One comes and then one goes, the leader last. Old and new versions that
		// are evenly matched could not elect another.
		if len(staying) < size && len(free) > 0 && len(g.members) <= size {
			host := slices.MinFunc(free, func(a, b Name) int { return load[a] - load[b] })
			load[host]++
			return verdict{move: &broker.Move{Queue: g.queue.ID, Node: host, Add: true}}
		}
		if len(going) == 0 {
			return verdict{}
		}
		next := append(going.Without(g.leader), g.leader)[0]
		if !g.serving.IsMajorityOf(g.members.Without(next)) {
			return verdict{behind: fmt.Sprintf("would have no majority without %s", next), stuck: true}
		}
		return verdict{move: &broker.Move{Queue: g.queue.ID, Node: next}}
	})
	if p.remainder = nil; len(owed) > 0 {
		p.remainder = &Growth{Had: owed}
	}
	// Until then, the members that could take them may be about to join.
	if len(owed) > 0 && len(p.out.Steps) == 0 {
		p.warn(Found(UnderReplicated, "", "These wait for %s:%sThe first apply after that adds their replicas.",
			final.Without(hosts...), Bullets(short)))
	}
}
