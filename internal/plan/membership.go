package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// isOutside reports whether a node runs outside the cluster, or is ready to join it.
func (p *planner) isOutside(name Name) bool {
	return !p.nodes.Has(name) && (p.world.Phase(name) == broker.Running || p.world.erased(name))
}

func (p *planner) changesMembership() bool {
	if p.mode == Action {
		return p.goal.Balance && p.journal.Growth != nil && !p.journal.Growth.isUnderWay()
	}
	return len(p.outsiders) > 0 || p.journal.Growth != nil || p.goal.Grow ||
		len(p.leavers.Where(p.members.With(p.scope.Nodes...).Has)) > 0
}

// checkMembership holds the guards of joins and removals.
func (p *planner) checkMembership() {
	p.checkWipes()
	p.outsiders = p.goal.Nodes.Where(func(name Name) bool {
		return (p.isOutside(name) || p.emptied.Has(name) && !p.skipped.Has(name)) && !p.inMaintenance(name)
	})
	for _, name := range p.outsiders {
		switch {
		case p.mode == Action:
			p.refuse(Found(OtherCluster, name, "%s is not a member of the cluster of %s. Apply the cluster's own change first.", name, p.anchor))
		case p.members.Has(name):
			p.schedule(DoRejoin, name)
		default:
			p.schedule(DoJoin, name)
		}
	}
	if !p.changesMembership() {
		return
	}
	listed := p.leavers.Where(func(name Name) bool { return p.members.Has(name) || p.isListed(name) })
	p.schedule(DoRetire, listed.Where(p.goal.Evacuating.Has)...)
	p.schedule(DoForget, listed.Without(p.goal.Evacuating...)...)
	p.checkUnlisted()
	p.waking = p.leaversToWake()
	p.checkOutsiders()
	p.checkDepartures()
	p.checkMinorities()
	p.checkEvacuations()
}

// planMembership orders the work. Dead members go first, since they hold up
// changes to replicas; then nodes join, and queues and replicas move; and only then do
// running members leave, one at a time.
func (p *planner) planMembership() {
	if !p.changesMembership() {
		return
	}
	p.planWaking()
	joiners := p.outsiders.Without(p.skipped...)
	departing := p.leavers.With(joiners...).Without(p.skipped...).Where(p.isListed)
	if len(joiners)+len(departing) > 0 {
		p.recordGrowth(departing)
	}
	p.planGroupRecovery()
	p.planErasures(joiners)
	p.planDeparture(departing.Where(p.isGone))
	p.planJoins(joiners)
	p.planEvacuations()
	if p.journal.Growth != nil || p.goal.Grow {
		p.planReplicas()
	}
	if len(joiners) == 0 {
		p.planDeparture(departing.Where(p.up.Has))
	}
}

// isGone reports whether a node's replicas will never run again.
func (p *planner) isGone(name Name) bool {
	return !p.members.Has(name) || !p.skipped.Has(name) && (p.replaced.With(p.emptied...).Has(name) && p.outsiders.Has(name) || p.lostLeavers().Has(name))
}

// lostLeavers are those that leave without handing anything over.
func (p *planner) lostLeavers() Names { return p.leavers.Without(p.working()...).Without(p.waking...) }

// isListed reports whether the cluster or any of its queues lists a node. One
// that joined under such a name would be taken for the old replica.
func (p *planner) isListed(name Name) bool {
	return len(p.livesAloneOn(name, p.lostLeavers(), p.leavers)) > 0 || slices.ContainsFunc(p.groups(), func(g group) bool { return g.members.Has(name) })
}
