package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// verify holds the steps against the safety rules, apart from the guards that
// should have kept them. It turns a mistake in the planner into a refusal.
func (p *planner) verify() {
	for i, step := range p.Steps {
		if rule := p.brokenBy(step, i == 0); rule != "" && !p.halted && len(p.Refusals) == 0 {
			p.refuseAll(Found(UnsafeStep, "", "The step %q would %s, so nothing was run. This is a fault in the provider: please report it.",
				step.Describe(), rule))
		}
	}
}

// brokenBy returns the rule that a step would break, or nothing.
func (p *planner) brokenBy(step Step, isFirst bool) string {
	var erased, consented, stopped, started Names
	switch s := step.(type) {
	case Erase:
		for _, erasure := range s.Sides {
			erased, consented = erased.With(erasure.Nodes...), consented.With(erasure.Consented...)
			for _, name := range erasure.Nodes.Without(erasure.Consented...) {
				its, running := sideOf(p.sides, name)
				// Definitions are left to the guard, which knows the surviving side's.
				if !running || len(p.world.contents(name, its, side{id: erasure.Survivor, anchor: its.anchor})) > 0 {
					return "erase data without consent"
				}
			}
		}
		if p.cluster != nil && len(erased.Where(p.nodes.Has)) > 0 {
			return "erase the side that survives"
		}
	case Wipe:
		erased, consented, stopped = Names{s.Node}, Names{s.Node}, Names{s.Node}
	case Forget:
		if erased = (Names{s.Leaver}); s.Consent {
			consented = erased
		}
		if !p.leavers.Has(s.Leaver) && !p.outsiders.Has(s.Leaver) {
			return "remove a member that stays"
		}
		lost := p.livesAloneOn(s.Leaver, p.lostLeavers(), p.leavers)
		if len(s.Heirs) > 0 {
			lost = p.stranded(s.Leaver)
		}
		// Only the first step runs, and a node that joins before this one may be the heir.
		if !s.Consent && p.mode.runs() && len(lost) > 0 && (isFirst || !p.goal.Evacuating.Has(s.Leaver)) {
			return "erase data without consent"
		}
	case MoveQueues:
		if slices.ContainsFunc(s.Transfers, func(t broker.Transfer) bool { return p.leavers.Has(t.To) || !p.working().Has(t.To) }) {
			return "move a queue to a node that does not stay"
		}
	case Stop:
		stopped = Names{s.Node}
	case Recover:
		if p.goal.RecoverFrom == "" {
			return "force a recovery that nobody asked for"
		}
	case Restart:
		stopped, started = Names{s.Node}, Names{s.Node}
	case SetCookie:
		stopped, started = s.Reboot, s.Reboot
	case Start:
		started = s.Nodes
	}
	switch {
	case len(consented.Without(p.goal.Consent...)) > 0:
		return "erase data without consent"
	case p.mode.runs() && len(erased.Without(p.scope.Erasable...)) > 0:
		return "erase a node that the plan did not show"
	case slices.ContainsFunc(started, func(name Name) bool { return len(p.world.endangeredByBoot(name)) > 0 }):
		return "boot a blank node under a member's name"
	case len(started.Where(p.goal.Maintenance.Has)) > 0:
		return "start a node that is in maintenance"
	case slices.ContainsFunc(stopped, func(name Name) bool { return p.world[name].Host == nil || p.world[name].Host.StopDeletes }):
		return "stop a node that cannot be started again"
	}
	return ""
}
