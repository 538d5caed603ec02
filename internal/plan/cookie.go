package plan

import (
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

	// These mean what they do in Goal.
	Maintenance Names
	Replacing   Names
	Scope       Names
	Mode        Mode
}

// PlanCookie decides how to put one cookie on the nodes. It runs before the
// cluster's guards, so it leaves to the join any node that might be refused there.
func PlanCookie(world World, goal CookieGoal) Outcome {
	p := &planner{world: world, stock: stock{world: world}, sides: world.sides(nil), goal: Goal{
		Nodes: goal.Nodes, Maintenance: goal.Maintenance, Replacing: goal.Replacing,
		Scope: goal.Scope, Mode: goal.Mode,
	}}
	p.planCookie(goal)
	if p.stock.wanted {
		return Outcome{NeedsInventory: true}
	}
	return p.conclude()
}

func (p *planner) planCookie(goal CookieGoal) {
	p.checkMachines()
	if job, busy := p.world.job(); busy {
		p.wait(0, job)
		return
	}
	for _, name := range goal.Nodes.Without(p.held...) {
		if p.world[name].Host == nil || p.world.settling(name) {
			p.awaitMachine(name, goal.Rotate)
		}
	}
	if goal.Mode.runs() && len(p.out.Steps) > 0 {
		return
	}
	sides := slices.DeleteFunc(slices.Clone(p.sides), func(s side) bool { return len(s.nodes.Where(goal.Nodes.With(goal.Former...).Has)) == 0 })
	slices.SortStableFunc(sides, func(a, b side) int { return len(b.members) - len(a.members) })
	cookie := p.chooseCookie(goal, sides)
	p.out.Cookie = cookie
	lacking := goal.Nodes.Where(func(name Name) bool {
		return p.world[name].Host != nil && !p.world.settling(name) && !p.world.hasCookie(name, cookie)
	})
	if cookie.IsZero() || len(lacking) == 0 {
		return
	}

	step := SetCookie{Cookie: cookie}
	spared, decided := p.sparedByCookie(goal, sides)
	for _, name := range lacking {
		if spared.Has(name) {
			p.warn(Found(CookieLeftToJoin, name, "%s has data that the cluster lacks, or a member's name without being that member, so "+
				"its cookie is left as it is. It gets the cookie when it joins.", name))
			if !decided && p.world[name].Host.CookieFile.Staged != cookie && goal.Scope.Has(name) {
				step.StageOnly = append(step.StageOnly, name)
			}
			continue
		}
		if finding, blocked := p.world.cookieObstacle(name, cookie); blocked {
			p.block(finding)
		}
		p.checkWholeCluster(name, cookie, goal)
		if p.task(TaskSetCookie, name) {
			step.Nodes = append(step.Nodes, name)
		}
	}
	if len(step.Nodes)+len(step.StageOnly) > 0 {
		p.setCookie(step)
	}
}

// settling reports whether a node will soon show what it holds. One that looks
// for peers at boot may need the cookie to find them.
func (w World) settling(name Name) bool {
	node := w[name]
	seeksPeers := len(node.Members) > 1 || node.Discovery.Dynamic || len(node.Discovery.Nodes) > 0
	return w.In(broker.Starting, broker.Stopping)(name) || node.Phase == broker.Booting && !seeksPeers
}

func (p *planner) awaitMachine(name Name, rotating bool) {
	finding, _ := p.world.Trouble(name)
	switch {
	case finding.Title == "" && p.world.settling(name):
		finding = Found(WaitsForPeers, name, "%s is %s.", name, p.world.Phase(name))
	case finding.Title == "":
		finding = Found(Unreachable, name, "%s is not known yet.", name)
	case rotating && !p.goal.Mode.runs() && !p.goal.Replacing.Has(name):
		p.block(Found(CookieBlocked, name, "A rotation has to reach every node, or the one left out could not rejoin. %s", finding.Detail))
	}
	p.stepIfInScope(name, Wait{finding, p.world.patienceWith(name)})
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
func (p *planner) checkWholeCluster(name Name, cookie broker.Cookie, goal CookieGoal) {
	node := p.world[name]
	others := Names(node.Members).Without(name)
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
		if !p.blocked {
			p.blockAll(finding)
		}
	}
}
