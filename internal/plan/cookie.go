package plan

import (
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// CookieGoal is one cookie on all of some nodes.
type CookieGoal struct {
	Nodes Names
	// Former nodes are left as they are, but may still have the recorded cookie.
	Former Names
	// Value is the cookie that the nodes must get. It is zero when they keep
	// theirs, or get Fresh.
	Value broker.Cookie
	// Rotate asks for a cookie other than the recorded one.
	Rotate bool
	// Fresh is a new random cookie, used if one is called for.
	Fresh broker.Cookie
	// Recorded recognises the cookie in state. It is nil before the first apply.
	Recorded func(broker.Cookie) bool

	// These mean what they do in Goal. Replacing are the nodes that get a new machine.
	Mode                          Mode
	Scope, Maintenance, Replacing Names
}

type cookiePlanner struct {
	draft
	goal CookieGoal
	// sides are those with a node of the goal.
	sides []side
}

// PlanCookie decides how to put one cookie on the nodes. It runs before the
// cluster's guards, so it leaves to the join any node that might be refused there.
func PlanCookie(world World, goal CookieGoal) Outcome {
	sides := world.sides(nil)
	p := &cookiePlanner{draft: newDraft(world, goal.Mode, Scope{Nodes: goal.Scope}), goal: goal}
	p.sides = where(sides, func(s side) bool { return len(s.nodes.Where(goal.Nodes.With(goal.Former...).Has)) > 0 })
	return p.complete(world.request(sides, Goal{}), p.plan)
}

func (p *cookiePlanner) plan() {
	p.checkReach(p.goal.Nodes.Without(p.goal.Replacing...), p.goal.Maintenance)
	if job, busy := p.world.Job(); busy {
		p.wait(UntilTimeout, job)
		return
	}
	ready := p.goal.Nodes.Where(func(name Name) bool { return p.world[name].Host != nil && !p.world.settling(name) })
	for _, name := range p.goal.Nodes.Without(ready...).Without(p.skipped...) {
		p.await(name)
	}
	if p.hasNextStep() {
		return
	}
	p.Cookie = p.chooseCookie()
	lacking := ready.Where(func(name Name) bool { return !p.world.hasCookie(name, p.Cookie) })
	if p.Cookie.IsZero() || len(lacking) == 0 {
		return
	}

	step := SetCookie{Cookie: p.Cookie}
	leftToJoin, decided := p.leftToJoin()
	for _, name := range lacking.Where(leftToJoin.Has) {
		p.warn(Found(CookieLeftToJoin, name, "%s has data that the cluster lacks, or a member's name without being that member, so "+
			"its cookie is left as it is. It gets the cookie when it joins.", name))
		if !decided && p.world[name].Host.CookieFile.Staged != p.Cookie && p.goal.Scope.Has(name) {
			step.StageOnly = append(step.StageOnly, name)
		}
	}
	for _, name := range lacking.Without(leftToJoin...) {
		if finding, blocked := p.world.cookieObstacle(name, p.Cookie); blocked {
			p.refuse(finding)
		}
		p.checkWholeCluster(name)
	}
	if step.Nodes = p.schedule(DoRepairCookie, lacking.Without(leftToJoin...)...); len(step.Nodes)+len(step.StageOnly) > 0 {
		p.planCookie(step, p.goal.Maintenance)
	}
}

// planCookie plans step, and the way back for the members that cookies kept apart.
func (d *draft) planCookie(step SetCookie, maintenance Names) {
	for _, name := range broker.NamesOf(d.world) {
		switch node := d.world[name]; {
		case node.Host == nil || node.Phase == broker.Stopped:
		// Mnesia never looks again for peers that refused it at boot, and connecting
		// it by hand leaves it with stale tables.
		case node.Phase == broker.Booting && node.Store == broker.Mnesia:
			if d.world.letsIn(step, name) && node.Host.Controllable && !node.Host.StopDeletes && !maintenance.Has(name) {
				step.Reboot = append(step.Reboot, d.schedule(DoStart, name)...)
			}
		case slices.Contains(slices.Collect(maps.Values(node.Peers)), broker.Disconnected):
			step.Reconnect = append(step.Reconnect, name)
		}
	}
	d.add(step)
}

// letsIn reports whether step ends a peer's refusal of the node's cookie.
func (w World) letsIn(step SetCookie, name Name) bool {
	getsIt := func(member Name) bool { return step.Nodes.Has(member) || w[member].LiveCookie == step.Cookie }
	return getsIt(name) && slices.ContainsFunc(w[name].Members, func(peer Name) bool {
		refuses := w[name].Peers[peer] == broker.Disconnected && w.Phase(peer).Answers() && w[peer].LiveCookie != w[name].LiveCookie
		return refuses && getsIt(peer)
	})
}

// settling reports whether a node will soon show what it holds. One that looks
// for peers at boot may need the cookie to find them.
func (w World) settling(name Name) bool {
	node := w[name]
	seeksPeers := len(node.Members) > 1 || node.Discovery.Dynamic || len(node.Discovery.Nodes) > 0
	return w.In(broker.Starting, broker.Stopping)(name) || node.Phase == broker.Booting && !seeksPeers
}

func (p *cookiePlanner) await(name Name) {
	finding, troubled := p.world.Trouble(name)
	if !troubled && p.world.settling(name) {
		p.awaitNode(UntilTimeout, Found(WaitsForPeers, name, "%s is %s.", name, p.world.Phase(name)))
		return
	}
	if troubled && p.goal.Rotate && !p.mode.runs() && !p.goal.Replacing.Has(name) {
		p.refuse(Found(CookieBlocked, name, "A rotation has to reach every node, or the one left out could not rejoin. %s", finding.Detail))
	}
	p.awaitMachine(name)
}

// hasCookie reports whether a node has cookie now and after a restart.
func (w World) hasCookie(name Name, cookie broker.Cookie) bool {
	node := w[name]
	if node.Host == nil {
		return false
	}
	file := node.Host.CookieFile
	return file.Cookie == cookie && (file.Private || file.Mounted) && file.Staged.IsZero() && (!node.Phase.Answers() || node.LiveCookie == cookie) &&
		(node.CookieOverride == nil || node.CookieOverride.Cookie == cookie)
}

// cookieObstacle says what would undo or prevent giving a node cookie.
func (w World) cookieObstacle(name Name, cookie broker.Cookie) (Finding, bool) {
	switch node := w[name]; {
	case node.CookieOverride != nil && node.CookieOverride.Cookie != cookie:
		return Found(CookieBlocked, name, "%s takes its cookie from %s, which wins over the file and would undo the change at its next "+
			"restart. Put the cookie in the file, remove that setting and restart the node, or set the wanted cookie there.",
			name, node.CookieOverride.Source), true
	case node.Host != nil && node.Host.CookieFile.Mounted && node.Host.CookieFile.Cookie != cookie:
		return Found(CookieBlocked, name, "The cookie file of %s, %s, is mounted from outside. Change it at its source.",
			name, node.Host.CookieFile.Path), true
	}
	return Finding{}, false
}

// checkWholeCluster refuses to take a member's cookie away from members that
// this run cannot give the new one.
func (p *cookiePlanner) checkWholeCluster(name Name) {
	node, cookie, goal := p.world[name], p.Cookie, p.goal
	others := node.Members.Without(name)
	hasIt := func(member Name) bool {
		own := p.world.CookiesOf(member)
		return len(own) > 0 && own[0] == cookie
	}
	if hasIt(name) || !goal.Rotate && goal.Recorded != nil && slices.ContainsFunc(others, hasIt) {
		return
	}
	for _, member := range others {
		var finding Finding
		switch {
		case hasIt(member):
			continue
		case !goal.Nodes.Has(member):
			finding = Found(CookieBlocked, member, "%s is a member of the cluster and is not in nodes, so it would be left with the old "+
				"cookie. List it, or remove it from the cluster first.", member)
		case p.world[member].Problem != nil && !goal.Scope.Has(member):
			finding = Found(CookieBlocked, member, "%s is a member and cannot be reached, so it would be left with the old cookie.", member)
		default:
			continue
		}
		if !p.halted {
			p.refuseAll(finding)
		}
	}
}
