package plan

import "terraform-provider-rabbitmq/internal/broker"

// planStarts gets every declared node to run, so that it can be judged.
func (p *planner) planStarts() bool {
	if !p.hasQuorum() && p.planMetadataRecovery() {
		return false
	}
	cookie := p.anchor().LiveCookie
	var needCookie, off, coming Names
	for _, name := range p.goal.Nodes.Without(p.up...) {
		node, listed := p.world[name], p.cluster.members.Has(name)
		remembers := len(p.cluster.nodes.Without(name).Where(Names(node.Members).Has)) > 0
		switch {
		case p.resting(name):
			if !listed {
				p.warn(Found(InMaintenance, name, "%s is not a member, and is not joined while maintenance is true.", name))
			}
		case p.held.Has(name), p.world.erased(name), node.Phase == broker.Running && !p.cluster.nodes.Has(name):
		case !listed && remembers:
			p.planForgotten(name)
		case !listed && p.goal.Consent.Has(name) && node.HasData && p.world.startable(name):
			p.giveUp(name)
		case p.lacksCookie(name, remembers):
			if p.task(TaskStart, name) && p.canTakeCookie(name) {
				needCookie = append(needCookie, name)
			}
		case p.world.startable(name):
			off = append(off, name)
		default:
			coming = append(coming, name)
		}
	}
	if len(needCookie) > 0 {
		p.setCookie(SetCookie{Nodes: needCookie, Cookie: cookie})
	}
	p.start(off)
	// A member that waits for a majority must not keep a leaver from supplying it.
	if !p.hasQuorum() {
		p.start(p.leavers.Where(p.cluster.members.Has).Without(p.strangers...).Where(p.world.startable))
	}
	for _, name := range coming {
		p.await(name)
	}
	return true
}

// start starts nodes, in one step with any others.
func (p *planner) start(names Names) {
	names = names.Where(func(name Name) bool { return p.task(TaskStart, name) })
	if len(names) == 0 {
		return
	}
	for i, step := range p.out.Steps {
		if earlier, ok := step.(Start); ok {
			p.out.Steps[i] = Start{earlier.Nodes.With(names...)}
			return
		}
	}
	p.step(Start{names})
}

// lacksCookie reports whether only the cookie keeps a node from its cluster.
func (p *planner) lacksCookie(name Name, remembers bool) bool {
	node, cookie := p.world[name], p.anchor().LiveCookie
	switch {
	case node.Host == nil:
		return false
	case node.Phase.Answers():
		return remembers && node.LiveCookie != cookie
	case node.Phase != broker.Down || node.CookieOverride != nil:
		return false
	}
	file := node.Host.CookieFile
	return (remembers || p.goal.Discovery && !node.HasData) && (file.Cookie != cookie || !file.Private)
}

func (p *planner) planForgotten(name Name) {
	if p.goal.Consent.Has(name) {
		p.giveUp(name)
		return
	}
	p.block(Found(Forgotten, name, "%s thinks it's clustered with %s, but they disagree: it was forgotten while it kept its data. "+
		"On Mnesia its boot fails with inconsistent_cluster, and on Khepri it waits for a leader for ever. Its data cannot be read "+
		"in this state. To move it aside and rejoin, list the node in allow_data_loss_on.", name, Names(p.world[name].Members).Without(name)))
	p.task(TaskRejoin, name)
}

// giveUp erases a node that does not run, and has consent.
func (p *planner) giveUp(name Name) {
	switch node := p.world[name]; {
	case !p.task(TaskRejoin, name):
	case node.Phase == broker.Stopped:
		p.step(Erase{Sides: []broker.Erasure{{Nodes: Names{name}, Consented: Names{name}}}})
	case !p.world.In(broker.Down, broker.Booting)(name):
		p.await(name)
	case p.canControl(name):
		p.step(Wipe{name})
	}
}
