package plan

import "slices"

// verify holds the steps against the safety rules, apart from the guards that
// should have kept them. It turns a mistake in the planner into a refusal.
func (p *planner) verify() {
	for _, step := range p.Steps {
		if rule := p.brokenBy(step); rule != "" && !p.halted && len(p.Refusals) == 0 {
			p.refuseAll(Found(UnsafeStep, "", "The step %q would %s, so nothing was run. This is a fault in the provider: please report it.",
				step.Describe(), rule))
		}
	}
}

// brokenBy returns the rule that a step would break, or nothing.
func (p *planner) brokenBy(step Step) string {
	var erased, consented, stopped, started Names
	switch s := step.(type) {
	case Erase:
		for _, erasure := range s.Sides {
			erased, consented = erased.With(erasure.Nodes...), consented.With(erasure.Consented...)
			for _, name := range erasure.Nodes.Without(erasure.Consented...) {
				if its, running := sideOf(p.sides, name); !running || len(p.world.contents(name, its, its)) > 0 {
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
		if !s.Consent && p.mode.runs() && len(p.livesAloneOn(s.Leaver, p.lostLeavers(), p.leavers)) > 0 {
			return "erase data without consent"
		}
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
	case len(started.Where(p.goal.Maintenance.Has)) > 0:
		return "start a node that is in maintenance"
	case slices.ContainsFunc(stopped, func(name Name) bool { return p.world[name].Host == nil || p.world[name].Host.StopDeletes }):
		return "stop a node that cannot be started again"
	}
	return ""
}
