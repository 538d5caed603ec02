package plan

// planRoll restarts the declared members one at a time.
func (p *planner) planRoll() bool {
	roll := p.journal.Roll
	resuming := roll != nil && roll.Token == p.goal.RestartToken
	if roll != nil && !resuming && len(p.goal.Nodes) > 0 && p.up.Has(roll.Current) && p.drained(roll.Current) && !p.goal.Maintenance.Has(roll.Current) {
		p.step(Revive{roll.Current})
	}
	if p.goal.RestartToken == "" {
		return true
	}
	if !resuming {
		roll = &Roll{Token: p.goal.RestartToken, Before: map[Name]string{}}
		for _, name := range p.up {
			roll.Before[name] = p.world[name].Incarnation
		}
	}
	pending := p.goal.Nodes.Where(func(name Name) bool { return p.up.Has(name) && roll.Before[name] == p.world[name].Incarnation })
	for _, name := range p.goal.Nodes.Where(p.resting) {
		p.warn(Found(InMaintenance, name, "%s is drained, so it is not restarted.", name))
		pending = pending.Without(name)
	}
	for _, name := range pending {
		if p.checkSpareable(name, nil) && p.canControl(name) {
			p.checkRestartCookie(name)
		}
	}

	switch {
	case !resuming:
		p.step(Record{p.cluster.anchor, Journal{Growth: p.journal.Growth, Roll: roll}})
	case pending.Has(roll.Current):
		p.planRestart(roll.Current, *roll)
	case !p.awaitCatchUp(roll.Current):
	case len(pending) > 0:
		p.planRestart(pending[0], *roll)
	default:
		p.step(Rebalance{p.cluster.anchor})
	}
	return true
}

// checkRestartCookie refuses a restart from which the node could not rejoin.
// At plan time, a cookie resource may be about to repair it.
func (p *planner) checkRestartCookie(name Name) {
	node := p.world[name]
	next, usable := node.Host.CookieFile.Cookie, node.Host.CookieFile.Private
	if node.CookieOverride != nil {
		next, usable = node.CookieOverride.Cookie, true
	}
	if p.goal.Mode.runs() && (next != node.LiveCookie || !usable) {
		p.block(Found(CannotSpare, name, "%s would not come back: %s does not hold the cookie that it runs with, or is not private to "+
			"the service's user. Repair it first, as rabbitmq_erlang_cookie does.", name, node.Host.CookieFile.Path))
	}
}

func (p *planner) planRestart(name Name, roll Roll) {
	switch {
	case !p.awaitSpareable(name, true):
	case roll.Current != name:
		roll.Current = name
		p.step(Record{p.cluster.anchor, Journal{Growth: p.journal.Growth, Roll: &roll}})
	// Draining hands the node's work to others, so a lone node has nothing to drain.
	case !p.drained(name) && len(p.cluster.members) > 1:
		p.step(Drain{Node: name, Briefly: true})
	default:
		p.step(Restart{name})
	}
}

// awaitCatchUp waits for the replicas of a restarted node, and reports whether all serve.
func (p *planner) awaitCatchUp(name Name) bool {
	var behind []string
	for _, g := range p.groups() {
		if g.members.Has(name) && !g.serving.Has(name) && p.working().IsMajorityOf(g.members) {
			behind = append(behind, g.label)
		}
	}
	switch {
	case p.up.Has(name) && p.drained(name):
		p.step(Revive{name})
	case len(behind) > 0:
		p.wait(0, Found(ReplicasBehind, name, "%s has restarted, and these have not caught up there:%s", name, Bullets(behind)))
	default:
		return true
	}
	return false
}
