package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// inMaintenance reports whether a node is drained, by configuration or by hand.
// The cluster's mark does not pass to a new machine under the same name.
func (p *planner) inMaintenance(name Name) bool {
	byHand := p.drained(name) && !p.goal.Reviving.Has(name) && !p.journal.restarting(name) && !p.replaced.Has(name)
	return p.goal.Maintenance.Has(name) || byHand
}

func (p *planner) toDrain() Names {
	return p.goal.Maintenance.Where(p.working().Has).Where(p.goal.Nodes.Has)
}

func (p *planner) checkMaintenance() {
	for _, name := range p.toDrain() {
		p.checkCanSpare(name, p.goal.Maintenance)
	}
}

func (p *planner) planMaintenance() {
	for _, name := range p.goal.Reviving.Where(p.up.Has).Where(p.drained) {
		if !p.journal.restarting(name) {
			p.add(Revive{name})
		}
	}
	for _, name := range p.schedule(DoDrain, p.toDrain()...) {
		p.planOnceSpared(name, false, Drain{Node: name})
	}
}

// dependents lists the groups that need a node, given which others can serve and
// which members will have left by then.
// A group of one or two can never spare a replica, so it only has to be whole.
func (c *cluster) dependents(name Name, left Names, available func(group) Names) []string {
	var items []string
	for _, g := range c.groups() {
		g.members = g.members.Without(left...)
		others := available(g).Without(name).Where(g.members.Has)
		// Draining has already stopped the node's replicas of quorum queues.
		stopped := g.queue != nil && g.queue.Kind == broker.Quorum && c.drained(name)
		if g.members.Has(name) && !stopped && len(others) < len(g.members)-1 && !others.IsMajorityOf(g.members) {
			items = append(items, fmt.Sprintf("%s, with %d of %d replicas left; it lacks %s",
				g.label, len(others), len(g.members), g.members.Without(name).Without(others...)))
		}
	}
	return items
}

// checkCanSpare refuses to take a node away when no wait could make that safe.
func (p *planner) checkCanSpare(name Name, alsoAway Names) {
	returning := p.goal.Nodes.Without(p.skipped...).Where(func(other Name) bool {
		return !p.inMaintenance(other) && (p.world.Phase(other) != broker.Unreachable || p.goal.replacing().Has(other))
	})
	expected := p.working().With(returning...).Without(alsoAway...)
	if items := p.dependents(name, p.leavers.Without(p.skipped...), func(group) Names { return expected }); len(items) > 0 {
		p.refuse(Found(CannotSpare, name, "Without %s, these would have no majority:%sBring the other nodes back first.", name, Bullets(items)))
	} else if pausing := where(p.groups(), func(g group) bool {
		return g.members.Has(name) && len(g.members) <= 2 && (g.queue != nil || p.view.Store == broker.Khepri)
	}); len(pausing) > 0 {
		p.warn(Found(Unavailable, name, "These have fewer than three replicas, so they keep their data but do not serve while %s is "+
			"away:%s", name, describeGroups(pausing)))
	}
}

// planOnceSpared plans a step that takes a node away, or the wait until it can go.
func (p *planner) planOnceSpared(name Name, restarts bool, step Step) {
	items, patience := p.dependents(name, nil, func(g group) Names { return g.serving }), UntilTimeout
	if unsafe := p.unsafeWithout(name, restarts); len(unsafe) > 0 && !p.goal.Consent.Has(name) {
		items, patience = append(items, unsafe...), Patience
	}
	if len(items) > 0 {
		p.wait(patience, Found(CannotSpare, name, "These still depend on %s:%s", name, Bullets(items)))
	} else {
		p.add(step)
	}
}

// unsafeWithout lists the messages that a node's drain or restart puts at risk.
func (c *cluster) unsafeWithout(name Name, restarts bool) []string {
	const wayOut = "; consume them, or list the node in allow_data_loss_on"
	var items []string
	held := c.seen.inventory(name)
	for _, queue := range c.seen.queuesOf(c.side) {
		switch replica := held.Replicas[queue.ID]; {
		case queue.Kind != broker.Classic || !queue.Nodes.Has(name) || queue.Exclusive || slices.ContainsFunc(queue.SyncedMirrors, c.working().Has):
		case len(queue.Mirrors) > 0:
			items = append(items, queue.String()+", with no synchronised mirror; run `rabbitmqctl sync_queue`")
		case !restarts || !replica.MayBeVolatile():
		case replica.Messages == nil:
			items = append(items, withMessages(queue, replica)+"; the node's log may say why it does not answer")
		default:
			items = append(items, fmt.Sprintf("%s, with %s that a restart drops%s", queue, Count(replica.Volatile, "transient message"), wayOut))
		}
	}
	for _, local := range where(held.Local, func(local broker.LocalData) bool { return restarts && local.Volatile }) {
		items = append(items, local.Label+", which a restart drops"+wayOut)
	}
	return items
}

// warnOfRestartLosses says what consent lets a restart drop.
func (p *planner) warnOfRestartLosses(name Name) {
	if items := p.unsafeWithout(name, true); len(items) > 0 && p.goal.Consent.Has(name) {
		p.warn(Found(GivesUpData, name, "%s restarts without waiting for these, and no copy is kept:%s", name, Bullets(items)))
	}
}
