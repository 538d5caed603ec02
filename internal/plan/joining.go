package plan

import (
	"path"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkOutsiders judges the sides that must be erased, and returns those that may be.
func (p *planner) checkOutsiders(outside Names) []side {
	// A leaver that is a stranger with another cookie is as good as dead.
	inTheWay := p.strangers.Where(func(name Name) bool {
		return p.leavers.Has(name) && p.world[name].LiveCookie == p.anchor().LiveCookie
	})
	var erasable, undiscovered []side
	for _, its := range p.sides {
		if len(its.nodes.Where(outside.With(inTheWay...).Has)) == 0 {
			continue
		}
		if p.goal.Discovery && len(its.nodes.Where(p.strangers.With(p.goal.Consent...).Has)) == 0 {
			undiscovered = append(undiscovered, its)
		} else if p.judge(its, p.cluster) {
			erasable = append(erasable, its)
		}
	}
	if len(undiscovered) > 0 {
		finding := p.split(append([]side{p.cluster}, undiscovered...), "Peer discovery runs only at a node's first boot, so they will "+
			"not find each other now. Fix its settings and list the stray nodes in allow_data_loss_on, which has them discover "+
			"again, or apply once with formation = \"manual\".")
		for _, its := range undiscovered {
			finding.Node = its.nodes.Where(outside.With(inTheWay...).Has)[0]
			p.block(finding)
			p.held = p.held.With(its.nodes...)
		}
	}
	for _, name := range outside {
		p.checkCompatible(name)
		p.pointOutOldData(name)
	}
	return erasable
}

// judge reports whether a side may be erased (rule 1), and blocks it if not.
func (p *planner) judge(its, survivor side) bool {
	ours := p.goal.Nodes.With(p.leavers...).With(p.goal.Leaving...)
	if foreign := its.nodes.Without(ours...); len(foreign) > 0 {
		for _, name := range its.nodes.Where(ours.Has) {
			p.block(Found(OtherCluster, name, "%s is a member of a running cluster with %s, which this resource does not list. Joining "+
				"would take its replicas and its vote from that cluster. Remove it there first.", name, foreign))
		}
		return false
	}
	allowed := true
	for _, name := range its.nodes.Without(p.goal.Consent...) {
		contents := p.stock.contents(name, its, survivor)
		if len(contents) == 0 {
			continue
		}
		allowed = false
		if len(its.nodes) > 1 && its.anchor != survivor.anchor {
			finding := p.split([]side{survivor, its}, "The first side survives. To merge them, move the messages off the other, or list "+
				its.nodes.String()+" in allow_data_loss_on, which keeps a copy of their data directories.")
			finding.Node = name
			p.block(finding)
			break
		}
		p.block(Found(NotBlank, name, "%s holds:%sJoining erases all of it. Move the messages elsewhere and delete the rest, or give "+
			"consent (allow_data_loss_on, or allow_data_loss on a membership), which moves its data directory aside.", name, Bullets(contents)))
	}
	if !allowed {
		p.held = p.held.With(its.nodes...)
	}
	return allowed
}

func (p *planner) erasure(its side) broker.Erasure {
	return broker.Erasure{
		Nodes:     its.nodes,
		Consented: its.nodes.Where(p.goal.Consent.Has),
		Judged:    p.stock.shared(its).Definitions,
	}
}

func (p *planner) paths(joiners Names) Paths {
	return Paths{Joiners: joiners, Members: p.up, SkipStreams: p.goal.SkipStreamPorts}
}

func (p *planner) planErasures(sides []side, joiners Names) {
	step := Erase{}
	for _, its := range sides {
		if !slices.ContainsFunc(its.nodes, func(name Name) bool { return p.held.Has(name) || p.resting(name) }) {
			step.Sides = append(step.Sides, p.erasure(its))
		}
	}
	if len(step.Sides) > 0 {
		step.Paths = p.paths(joiners)
		p.step(step)
	}
}

func (p *planner) planJoins(joiners Names) {
	joiners = joiners.Where(p.world.erased).Without(p.cluster.members...)
	if len(joiners) == 0 {
		return
	}
	// A cookie resource that could not tell which side survives has only staged its cookie.
	if staged := p.stagedEverywhere(); !staged.IsZero() {
		p.setCookie(SetCookie{Nodes: p.cluster.members, Cookie: staged})
		return
	}
	cookie := p.anchor().LiveCookie
	if lacking := joiners.Where(func(name Name) bool { return !p.world.hasCookie(name, cookie) }); len(lacking) > 0 {
		p.setCookie(SetCookie{Nodes: lacking, Cookie: cookie})
	}
	if p.goal.Discovery {
		p.start(joiners)
		return
	}
	for _, name := range joiners {
		p.step(Join{Node: name, Through: p.cluster.anchor, RAM: p.goal.RAM[name], Paths: p.paths(joiners)})
	}
}

func (p *planner) stagedEverywhere() broker.Cookie {
	var staged broker.Cookie
	for _, name := range p.cluster.members {
		host := p.world[name].Host
		if host == nil || !p.up.Has(name) || host.CookieFile.Staged.IsZero() || !staged.IsZero() && host.CookieFile.Staged != staged {
			return broker.Cookie{}
		}
		staged = host.CookieFile.Staged
	}
	return staged
}

func (p *planner) pointOutOldData(name Name) {
	if p.world[name].Host == nil {
		return
	}
	for _, dir := range p.world[name].Host.OtherData {
		if old := Name(path.Base(dir)); !p.goal.Nodes.Has(old) && p.world.Phase(old) != broker.Running {
			p.warn(Found(OldData, name, "The machine of %s has the data directory of %s, at %s. A node that changes its name starts "+
				"blank. The directory is left as it is; to get its messages back, start a node under the old name.", name, old, dir))
		}
	}
}
