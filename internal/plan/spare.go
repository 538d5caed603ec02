package plan

import (
	"fmt"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// dependents lists the groups that need a node, given which others can serve.
// A group of one or two can never spare a replica, so it only has to be whole.
func (p *planner) dependents(name Name, available func(group) Names) []string {
	var items []string
	for _, g := range p.groups() {
		others := available(g).Without(name).Where(g.members.Has)
		// Draining has already stopped the node's replicas of quorum queues.
		if g.queue != nil && g.queue.Kind == broker.Quorum && p.drained(name) {
			continue
		}
		if g.members.Has(name) && len(others) < len(g.members)-1 && !others.IsMajorityOf(g.members) {
			items = append(items, fmt.Sprintf("%s, with %d of %d replicas left; it lacks %s",
				g.label, len(others), len(g.members), g.members.Without(name).Without(others...)))
		}
	}
	return items
}

// checkSpareable refuses to take a node away when no wait could make that safe.
func (p *planner) checkSpareable(name Name, alsoAway Names) bool {
	returning := p.goal.Nodes.Where(func(other Name) bool {
		return !p.resting(other) && !p.held.Has(other) && (p.world.Phase(other) != broker.Unreachable || p.goal.Replacing.Has(other))
	})
	expected := p.working().With(returning...).Without(alsoAway...)
	if items := p.dependents(name, func(group) Names { return expected }); len(items) > 0 {
		p.block(Found(CannotSpare, name, "Without %s, these would have no majority:%sBring the other nodes back first.", name, Bullets(items)))
		return false
	}
	var pausing []string
	for _, g := range p.groups() {
		if g.members.Has(name) && len(g.members) <= 2 && (g.queue != nil || p.anchor().Store == broker.Khepri) {
			pausing = append(pausing, g.label)
		}
	}
	if len(pausing) > 0 {
		p.warn(Found(Unavailable, name, "These have fewer than three replicas, so they keep their data but do not serve while %s is "+
			"away:%s", name, Bullets(pausing)))
	}
	return true
}

// awaitSpareable waits until a node can go, and reports whether it can now.
func (p *planner) awaitSpareable(name Name, restarts bool) bool {
	items := p.dependents(name, func(g group) Names { return g.serving })
	var limit time.Duration
	for _, queue := range sortedQueues(p.catalog()) {
		if queue.Kind != broker.Classic || queue.Nodes[0] != name || queue.Exclusive || p.goal.Consent.Has(name) ||
			slices.ContainsFunc(queue.SyncedMirrors, p.working().Has) {
			continue
		}
		switch held := p.stock.of(name).Replicas[queue.ID]; {
		case len(queue.Mirrors) > 0:
			items, limit = append(items, queue.String()+", with no synchronised mirror; run `rabbitmqctl sync_queue`"), Patience
		case !restarts || !held.MayBeVolatile():
		case held.Messages == nil:
			items, limit = append(items, withMessages(queue, held)+"; to restart all the same, list the node in allow_data_loss_on"), Patience
		default:
			items, limit = append(items, fmt.Sprintf("%s, with %s that a restart drops; consume them, or list the node in "+
				"allow_data_loss_on", queue, count(held.Volatile, "transient message"))), Patience
		}
	}
	if len(items) > 0 {
		p.wait(limit, Found(CannotSpare, name, "These still depend on %s:%s", name, Bullets(items)))
	}
	return len(items) == 0
}
