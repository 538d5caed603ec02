package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// shiftsAtOnce bounds how many replicas are copied at a time.
const shiftsAtOnce = 32

// Turnover is how many replicas a node gains and loses.
type Turnover struct {
	Added   int `json:"added,omitempty"`
	Removed int `json:"removed,omitempty"`
}

// DescribeTurnover returns a line for each node.
func DescribeTurnover(byNode map[Name]Turnover) (lines []string) {
	for _, name := range broker.NamesOf(byNode) {
		lines = append(lines, fmt.Sprintf("%s: add %d, remove %d", name, byNode[name].Added, byNode[name].Removed))
	}
	return lines
}

// growsByItself reports whether RabbitMQ's membership reconciliation is about to add a
// replica. It stops at an odd number, unless two nodes are free.
func growsByItself(g group, members Names) bool {
	free := len(members.Without(g.members...))
	return len(g.members) < g.queue.Target && (free > 1 || free == 1 && len(g.members)%2 == 0)
}

// balanceObstacle says why no replica should be moved for balance alone.
func (p *planner) balanceObstacle() string {
	switch away := p.members.Without(p.working()...).With(p.goal.Maintenance.Where(p.members.Has)...); {
	case len(away) > 0:
		return "every member is in service, which " + away.String() + " is not"
	case p.turn() != nil || p.mode == Action && p.journal.Growth != nil && p.journal.Growth.isUnderWay():
		return "the change of membership that has begun is finished"
	// Old and new replicas that are evenly matched elect no leader.
	case slices.ContainsFunc(p.members, func(name Name) bool { return series(p.world[name].Version) != series(p.view.Version) }):
		return "all members run the same series of RabbitMQ"
	}
	return ""
}

// planBalance records the next few shifts, which planReplicas then carries out.
func (p *planner) planBalance() {
	if !p.goal.Balance {
		return
	}
	if obstacle := p.balanceObstacle(); obstacle != "" {
		p.goal.Rebalance = false
		p.object(Found(BalanceWaits, "", "No replica is moved for balance until %s.", obstacle), p.mode == Action)
		return
	}
	groups := p.replicated()
	sets := make([]ReplicaSet, len(groups))
	for i, g := range groups {
		stalled := len(g.members.Without(p.members...)) > 0
		sets[i] = ReplicaSet{Nodes: g.members, Size: least(*g.queue, p.goal.MinReplicas), Fixed: stalled || growsByItself(g, p.members)}
	}
	shifts := Place(p.members, p.zones(), sets)
	p.Cluster.Turnover = map[Name]Turnover{}
	for _, shift := range shifts {
		p.Cluster.Turnover[shift.To] = p.Cluster.Turnover[shift.To].plus(Turnover{Added: 1})
		if shift.From != "" {
			p.Cluster.Turnover[shift.From] = p.Cluster.Turnover[shift.From].plus(Turnover{Removed: 1})
		}
	}
	if len(shifts) > 0 && p.mode == Preview && len(p.Steps) == 0 {
		p.warn(Found(BalanceWaits, "", "As the queues are now, the apply moves these replicas:%s", Bullets(DescribeTurnover(p.Cluster.Turnover))))
	}
	if len(shifts) == 0 || !p.mode.runs() {
		return
	}
	if alarmed := p.members.Where(func(name Name) bool { return len(p.world[name].Alarms) > 0 }); len(alarmed) > 0 {
		p.yield(UntilTimeout, Found(BalanceWaits, "", "No replica is moved for balance until the alarm on %s has ended.", alarmed))
		return
	}
	batch := Growth{Had: map[broker.QueueID]int{}, Shifts: map[broker.QueueID]Shifting{}}
	for _, shift := range shifts[:min(len(shifts), shiftsAtOnce)] {
		g := groups[shift.Set]
		if _, again := batch.Shifts[g.queue.ID]; again {
			break
		}
		batch.Shifts[g.queue.ID], batch.Had[g.queue.ID] = Shifting{shift.From, shift.To}, len(g.members.Without(shift.From))+1
	}
	p.journal.Growth = &batch
	p.add(Record{p.anchor, p.journal})
}

func (t Turnover) plus(more Turnover) Turnover {
	return Turnover{t.Added + more.Added, t.Removed + more.Removed}
}

// leaders counts the quorum queues and streams that each node leads.
func (p *planner) leaders() tally {
	leading := newTally(p.zones())
	for _, g := range p.replicated() {
		leading.add(g.leader, 1)
	}
	return leading
}

// rebalancing is RabbitMQ's own command, unless that would not know of the zones.
func (p *planner) rebalancing() Step {
	if len(p.zones()) == 0 && !p.goal.Balance {
		return Rebalance{p.anchor}
	}
	groups, leading := slices.Clone(p.replicated()), p.leaders()
	// A queue has one replica in a zone, so no single move between level zones can level
	// the nodes of one. The nodes therefore come first, and the zones have the last word.
	spreadLeaders(groups, leading, func(a, b Name) int { return leading.byNode[a] - leading.byNode[b] })
	spreadLeaders(groups, leading, leading.compare)
	step := MoveLeaders{Through: p.anchor}
	for i, g := range p.replicated() {
		if groups[i].leader != g.leader {
			step.Transfers = append(step.Transfers, broker.Transfer{Queue: g.queue.ID, To: groups[i].leader})
		}
	}
	return step
}

// spreadLeaders changes the groups' leaders until none has a better replica to go to.
func spreadLeaders(groups []group, leading tally, compare func(a, b Name) int) {
	for changed := true; changed; {
		changed = false
		for i, g := range groups {
			if !g.serving.Has(g.leader) {
				continue
			}
			leading.add(g.leader, -1)
			groups[i].leader = slices.MinFunc(append(Names{g.leader}, g.serving...), compare)
			leading.add(groups[i].leader, 1)
			changed = changed || groups[i].leader != g.leader
		}
	}
}
