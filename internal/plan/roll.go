package plan

import "slices"

// roll returns the rolling restart that the goal asks for, and whether it has begun.
func (p *planner) roll() (roll Roll, begun bool) {
	if recorded := p.journal.Roll; recorded != nil && recorded.Token == p.goal.RestartToken {
		return *recorded, true
	}
	roll = Roll{Token: p.goal.RestartToken, Before: map[Name]string{}}
	for _, name := range p.up.Without(p.goal.SeenDown...).Without(p.upgradedAhead()...) {
		roll.Before[name] = p.world[name].Incarnation
	}
	return roll, false
}

// upgradedAhead are the members that already run the version that others have yet
// to restart for, as when the install of a package restarted them.
func (c *cluster) upgradedAhead() Names {
	return c.up.Where(func(name Name) bool {
		node := c.seen[name]
		return node.HasCurrentConfig && node.installed() == node.running() && slices.ContainsFunc(c.up, func(other Name) bool {
			return c.seen[other].installed() == node.running() && c.seen[other].Version != node.Version
		})
	})
}

func (p *planner) toRestart() Names {
	roll, _ := p.roll()
	return p.goal.Nodes.Where(p.up.Has).Where(func(name Name) bool {
		return p.goal.RestartToken != "" && roll.Before[name] == p.world[name].Incarnation && !p.inMaintenance(name)
	})
}

func (p *planner) checkRoll() {
	if p.goal.RestartToken == "" {
		return
	}
	for _, name := range p.goal.Nodes.Where(p.inMaintenance) {
		p.warn(Found(InMaintenance, name, "%s is drained, so it is not restarted.", name))
	}
	for _, name := range p.toRestart() {
		p.checkCanSpare(name, nil)
		p.checkPauses(name)
		p.warnOfAilments(name)
		p.checkControl(name)
		p.checkRestartCookie(name)
		p.checkInstalled(name)
		p.warnOfRestartLosses(name)
	}
}

// checkInstalled refuses a restart into another version that would not boot.
func (p *planner) checkInstalled(name Name) {
	node := p.world[name]
	next := node.installed()
	if next.RabbitMQ == "" || next == node.running() {
		return
	}
	if reasons := fatal(p.upgradeProblems(name, next)); len(reasons) > 0 {
		p.refuse(Found(WouldNotBoot, name, "%s runs RabbitMQ %s, and a restart would start %s:%sIt was left running.", name, node.Version,
			next.RabbitMQ, Bullets(reasons)))
	}
}

// checkRestartCookie refuses a restart from which the node could not rejoin.
// At plan time, a cookie resource may be about to repair it.
func (p *planner) checkRestartCookie(name Name) {
	node := p.world[name]
	if node.Host == nil || !p.mode.runs() {
		return
	}
	next, usable := node.Host.CookieFile.Cookie, node.Host.CookieFile.Private
	if node.CookieOverride != nil {
		next, usable = node.CookieOverride.Cookie, true
	}
	if next != node.LiveCookie || !usable {
		p.refuse(Found(CannotSpare, name, "%s would not come back: %s does not hold the cookie that it runs with, or is not private to "+
			"the service's user. Repair it first, as rabbitmq_erlang_cookie does.", name, node.Host.CookieFile.Path))
	}
}

// planRoll restarts the declared members one at a time.
func (p *planner) planRoll() {
	roll, begun := p.roll()
	if other := p.journal.Roll; other != nil && !begun && len(p.goal.Nodes) > 0 &&
		p.up.Has(other.Current) && p.drained(other.Current) && !p.goal.Maintenance.Has(other.Current) {
		p.add(Revive{other.Current})
	}
	if p.goal.RestartToken == "" {
		return
	}
	pending, current := p.toRestart().Without(p.skipped...), roll.Current
	behind := where(p.groups(), func(g group) bool {
		return g.members.Has(current) && !g.serving.Has(current) && p.working().IsMajorityOf(g.members)
	})
	switch {
	case !begun:
		p.add(Record{p.anchor, p.journal.with(roll)})
	// Draining hands the node's work to others, so a lone node has nothing to drain.
	case pending.Has(current) && !p.drained(current) && len(p.members) > 1:
		p.planOnceSpared(current, true, Drain{Node: current, Briefly: true})
	case pending.Has(current):
		p.planOnceSpared(current, true, Restart{current})
	case p.up.Has(current) && p.drained(current) && !p.goal.Maintenance.Has(current):
		p.add(Revive{current})
	case len(behind) > 0 && !p.goal.Maintenance.Has(current):
		p.wait(UntilTimeout, Found(ReplicasBehind, current, "%s has restarted, and these have not caught up there:%s", current, describeGroups(behind)))
	case len(pending) > 0:
		roll.Current = pending[0]
		p.planOnceSpared(roll.Current, true, Record{p.anchor, p.journal.with(roll)})
	default:
		p.add(p.rebalancing())
	}
}
