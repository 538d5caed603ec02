package plan

func (p *planner) planMaintenance() bool {
	for _, name := range p.goal.Reviving.Where(p.up.Has).Where(p.drained) {
		p.step(Revive{name})
	}
	for _, name := range p.goal.Maintenance.Where(p.working().Has).Where(p.goal.Nodes.Has) {
		p.checkSpareable(name, p.goal.Maintenance)
		if p.task(TaskDrain, name) && p.awaitSpareable(name, false) {
			p.step(Drain{Node: name})
		}
	}
	return true
}

// resting reports whether the node is in maintenance, by configuration or by hand.
func (p *planner) resting(name Name) bool {
	byHand := p.drained(name) && !p.goal.Reviving.Has(name) && !p.journal.restarting(name)
	return p.goal.Maintenance.Has(name) || byHand
}

func (p *planner) drained(name Name) bool { return Names(p.anchor().Drained).Has(name) }
