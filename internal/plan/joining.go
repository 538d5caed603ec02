package plan

import (
	"path"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkOutsiders judges the sides that a join would erase.
func (p *planner) checkOutsiders() {
	// A replaced leaver with another cookie is as good as dead.
	inTheWay := p.outsiders.With(p.replaced.Where(func(name Name) bool {
		return p.leavers.Has(name) && p.world[name].LiveCookie == p.view.LiveCookie
	})...)
	var undiscovered []side
	for _, its := range where(p.sides, func(its side) bool { return len(its.nodes.Where(inTheWay.Has)) > 0 }) {
		if p.goal.Discovery && len(its.nodes.Where(p.replaced.With(p.goal.Consent...).Has)) == 0 {
			undiscovered = append(undiscovered, its)
		} else {
			p.checkErasure(its, p.side)
			p.erasable = append(p.erasable, its)
		}
	}
	for _, its := range undiscovered {
		p.refuse(p.split(its.nodes.Where(inTheWay.Has)[0], append([]side{p.side}, undiscovered...), "Peer discovery runs only at a node's "+
			"first boot, so they will not find each other now. Fix its settings and list the stray nodes in allow_data_loss_on, which has "+
			"them discover again, or apply once with formation = \"manual\"."))
		p.skipped = p.skipped.With(its.nodes...)
	}
	for _, name := range p.outsiders.Without(p.emptied...) {
		p.checkCompatible(name)
		p.warnOfOldData(name)
	}
}

// ours are the nodes that this resource lists, or takes out.
func (p *planner) ours() Names { return p.goal.Nodes.With(p.leavers...).With(p.goal.Leaving...) }

// checkErasure skips a side unless each of its nodes is blank or has consent. With
// the side itself as the survivor, its definitions are left for a later look.
// A side with none of our nodes is not judged, so the caller must not erase it.
func (p *planner) checkErasure(its, survivor side) {
	ours := p.ours()
	if foreign := its.nodes.Without(ours...); len(foreign) > 0 {
		for _, name := range its.nodes.Where(ours.Has) {
			p.refuse(Found(OtherCluster, name, "%s is a member of a running cluster with %s, which this resource does not list. Joining "+
				"would take its replicas and its vote from that cluster. Remove it there first.", name, foreign))
		}
		return
	}
	withData := p.world.withData(its, survivor)
	lacking := withData.Without(p.goal.Consent...)
	if len(lacking) > 0 {
		p.skipped = p.skipped.With(its.nodes...)
	}
	if len(lacking) > 0 && len(its.nodes) > 1 && its.anchor != survivor.anchor {
		p.refuse(p.split(lacking[0], []side{survivor, its}, "The first side survives. To merge them, apply a rabbitmq_migration from the other, or "+
			"list "+its.nodes.String()+" in allow_data_loss_on, which keeps a copy of their data directories."))
		return
	}
	for _, name := range withData {
		if contents := Bullets(p.world.contents(name, its, survivor)); lacking.Has(name) {
			p.refuse(Found(NotBlank, name, "%s holds:%sJoining erases all of it. Move its clients, and apply a rabbitmq_migration from "+
				"it into the cluster: it then joins with no consent. Or give consent (%s), which moves its data directory aside.", name, contents, consentSettings))
		} else {
			p.warn(Found(GivesUpData, name, "Joining erases what %s holds:%sIts data directory is moved aside, on its machine.", name, contents))
		}
	}
}

// erasure uses consent only where it is needed. A node that gets data after all
// fails the last look, and the next plan says what it holds.
func (p *planner) erasure(its, survivor side) broker.Erasure {
	return broker.Erasure{Nodes: its.nodes, Consented: p.world.withData(its, survivor), Judged: p.world.inventory(its.anchor).Definitions, Survivor: survivor.id}
}

func (p *planner) paths(joiners Names) Paths {
	return Paths{Joiners: joiners, Members: p.up, SkipStreams: p.goal.SkipStreamPorts}
}

func (p *planner) planErasures(joiners Names) {
	step := Erase{Paths: p.paths(joiners)}
	for _, its := range p.erasable {
		if !slices.ContainsFunc(its.nodes, func(name Name) bool { return p.skipped.Has(name) || p.inMaintenance(name) }) {
			step.Sides = append(step.Sides, p.erasure(its, p.side))
		}
	}
	if len(step.Sides) > 0 {
		p.add(step)
	}
}

func (p *planner) planJoins(joiners Names) {
	if joiners = joiners.Where(p.world.erased).Without(p.members...); len(joiners) == 0 {
		return
	}
	// A cookie resource that could not tell which side survives has only staged its cookie.
	if staged, everywhere := p.stagedCookie(); everywhere {
		p.planCookie(SetCookie{Nodes: p.members, Cookie: staged}, p.goal.Maintenance)
		return
	}
	if lacking := joiners.Where(func(name Name) bool { return !p.world.hasCookie(name, p.view.LiveCookie) }); len(lacking) > 0 {
		p.planCookie(SetCookie{Nodes: lacking, Cookie: p.view.LiveCookie}, p.goal.Maintenance)
	}
	if p.goal.Discovery {
		p.start(joiners)
		return
	}
	for _, name := range joiners {
		p.add(Join{Node: name, Through: p.anchor, RAM: p.goal.RAM[name], Paths: p.paths(joiners)})
	}
}

func (c *cluster) stagedCookie() (staged broker.Cookie, everywhere bool) {
	if c.view.Host != nil {
		staged = c.view.Host.CookieFile.Staged
	}
	return staged, !staged.IsZero() && !slices.ContainsFunc(c.members, func(name Name) bool {
		host := c.seen[name].Host
		return host == nil || !c.up.Has(name) || host.CookieFile.Staged != staged
	})
}

func (p *planner) warnOfOldData(name Name) {
	if p.world[name].Host == nil {
		return
	}
	for _, dir := range p.world[name].Host.OtherData {
		if old := Name(path.Base(dir)); !p.goal.Nodes.Has(old) && p.world.Phase(old) != broker.Running {
			p.warn(Found(OldData, name, "The machine of %s has the data directory of %s, at %s. A node that changes its name starts "+
				"blank. The directory is left as it is; to get its messages back, give it to a rabbitmq_migration as from_directory.", name, old, dir))
		}
	}
}
