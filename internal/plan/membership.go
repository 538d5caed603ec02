package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// planMembership checks every guard, and then orders the work: dead members go
// first, since they hold up changes to replicas; then nodes join and replicas
// move; and only then do running members leave, one at a time.
func (p *planner) planMembership() bool {
	outside := p.goal.Nodes.Without(p.cluster.nodes...).Where(func(name Name) bool {
		return !p.resting(name) && (p.world.Phase(name) == broker.Running || p.world.erased(name))
	})
	if p.goal.Mode == Action {
		for _, name := range outside {
			p.block(Found(OtherCluster, name, "%s is not a member of the cluster of %s. Apply the cluster's own change first.", name, p.cluster.anchor))
		}
		return true
	}
	if len(outside) == 0 && len(p.goal.Replacing) == 0 && p.journal.Growth == nil && !p.goal.Grow &&
		len(p.leavers.Where(p.cluster.members.Has)) == 0 && len(p.leavers.Where(p.goal.Scope.Has)) == 0 {
		return true
	}

	p.checkKeptMajority(p.cluster.members, p.replicated())
	if !p.wakeLeavers() {
		return false
	}
	erasures := p.checkOutsiders(outside)
	p.checkDepartures(p.leavers.With(outside...).With(p.goal.Replacing...))
	for _, name := range outside {
		verb := TaskJoin
		if p.cluster.members.Has(name) {
			verb = TaskRejoin
		}
		p.task(verb, name)
	}
	for _, name := range p.leavers.Where(p.cluster.members.Has) {
		p.task(TaskForget, name)
	}
	if !p.planGroupRecovery(p.gone) {
		return true
	}

	joiners := outside.Without(p.held...)
	departing := p.leavers.With(joiners...).Without(p.held...).Where(p.stillCounts)
	if len(joiners)+len(departing) > 0 {
		p.recordGrowth()
	}
	p.planErasures(erasures, joiners)
	p.planDepartures(departing.Where(p.gone))
	p.planJoins(joiners)
	if p.journal.Growth != nil || p.goal.Grow {
		p.planReplicas()
	}
	p.planDepartures(departing.Where(p.up.Has))
	return true
}

// gone reports whether a node's replicas will never run again.
func (p *planner) gone(name Name) bool {
	if !p.cluster.members.Has(name) {
		return true
	}
	return !p.held.Has(name) && (p.strangers.Has(name) && p.goal.Nodes.Has(name) && !p.resting(name) ||
		p.leavers.Has(name) && !p.working().Has(name))
}

// stillCounts reports whether the cluster or any of its queues lists a node. One
// that joined under a ghost's name would be taken for that replica.
func (p *planner) stillCounts(name Name) bool {
	return len(p.livesAloneOn(name)) > 0 || slices.ContainsFunc(p.groups(), func(g group) bool { return g.members.Has(name) })
}
