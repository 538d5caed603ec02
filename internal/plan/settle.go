package plan

import (
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkPartitions stops changes while running members cannot see each other.
func (p *planner) checkPartitions() {
	// A wrong cookie is dealt with; a silent peer would stall any step.
	excused := func(name Name) bool { return !p.up.Has(name) && p.world[name].LiveCookie != p.view.LiveCookie }
	var blind []string
	urgent := false
	for _, viewer := range p.nodes {
		unseen := p.unseenBy(viewer)
		if len(unseen) > 0 {
			blind = append(blind, fmt.Sprintf("%s cannot see %s", viewer, unseen))
		}
		for _, peer := range unseen {
			urgent = urgent || p.up.Has(viewer) && p.world[viewer].Peers[peer] == broker.Silent || !excused(viewer) && !excused(peer)
		}
	}
	finding := Found(Partitioned, "", "Some members are frozen or cut off:%sNo change runs until they are back, or have stopped. If "+
		"the network is whole again and Mnesia still reports a partition, restart the nodes of the smaller side.", Bullets(blind))
	switch {
	case urgent && p.strict:
		p.wait(Patience, finding)
	case urgent:
		p.refuseAll(finding)
	case len(blind) > 0:
		p.warn(finding)
	}
}

// planStarts gets every declared node to run, so that it can be judged.
func (p *planner) planStarts() {
	var needCookie, off, coming Names
	for _, name := range p.goal.Nodes.Without(p.up...).Without(p.skipped...) {
		switch listed := p.members.Has(name); {
		case p.inMaintenance(name):
			if !listed {
				p.warn(Found(InMaintenance, name, "%s is not a member, and is not joined while maintenance is true.", name))
			}
			if verb := p.repairOf(name); verb.Erases() {
				p.hold(verb, name)
			}
		case p.isOutside(name), p.needsWipe(name), p.emptied.Has(name):
		case p.lacksCookie(name):
			p.checkCookie(name)
			needCookie = append(needCookie, p.schedule(p.repairOf(name), name)...)
		case p.world.startable(name):
			off = append(off, name)
		default:
			coming = append(coming, name)
		}
	}
	if len(needCookie) > 0 {
		p.planCookie(SetCookie{Nodes: needCookie, Cookie: p.view.LiveCookie}, p.goal.Maintenance)
	}
	// A member that waits for a majority must not keep a leaver from supplying it.
	if !p.hasQuorum() {
		off = off.With(p.leavers.Where(p.members.Has).Without(p.replaced...).Where(func(name Name) bool {
			return p.world.startable(name) && !p.world.isOffAndBlank(name)
		})...)
	}
	p.start(off)
	for _, name := range coming {
		p.await(name)
	}
}

// repairOf says what it takes to make a declared node a running member.
func (p *planner) repairOf(name Name) Verb {
	blank := p.world.In(broker.Down, broker.Stopped)(name) && !p.world[name].HasData
	switch {
	case !p.goal.Nodes.Has(name) || p.goal.ClusterID == "":
	case p.cluster != nil && !p.members.Has(name):
		return DoJoin
	case blank || p.cluster != nil && p.replaced.Has(name):
		return DoRejoin
	}
	return DoStart
}

func (p *planner) start(names Names) {
	var starting Names
	for _, name := range names {
		p.checkBlankBoot(name)
		starting = append(starting, p.schedule(p.repairOf(name), name)...)
	}
	if p.mayHideACluster() {
		starting = starting.Without(starting.Where(p.world.isOffAndBlank)...)
	}
	if len(starting) > 0 {
		p.add(Start{starting})
	}
}

// remembers reports whether a node's own data lists a running member.
func (p *planner) remembers(name Name) bool {
	return len(p.nodes.Without(name).Where(p.world[name].Members.Has)) > 0
}

// lacksCookie reports whether only the cookie keeps a node from its cluster.
func (p *planner) lacksCookie(name Name) bool {
	node, cookie := p.world[name], p.view.LiveCookie
	switch {
	case node.Host == nil:
		return false
	case node.Phase.Answers():
		return p.remembers(name) && node.LiveCookie != cookie
	case node.Phase != broker.Down || node.CookieOverride != nil:
		return false
	}
	file := node.Host.CookieFile
	return (p.remembers(name) || p.bootsBlankAmongPeers(name)) && (file.Cookie != cookie || !file.Private)
}

// await waits for a node that is on its way, if the change is about it.
func (p *planner) await(name Name) {
	var finding Finding
	patience := Patience
	switch node := p.world[name]; p.world.Phase(name) {
	case broker.Unreachable:
		p.awaitMachine(name)
		return
	case broker.Paused:
		finding = Found(Partitioned, name, "%s has paused itself because of a partition, and resumes when that ends.", name)
	case broker.Down:
		if node.Host.Controllable {
			return
		}
		finding = Found(CannotControl, name, "%s does not run, and its machine has neither systemd nor RabbitMQ's init "+
			"script. Start it, or set its start_command and stop_command.", name)
	case broker.Starting, broker.Stopping, broker.Booting:
		if awaited := p.world.awaited(name); len(awaited) > 0 && p.cluster == nil {
			finding = Found(WaitsForPeers, name, "%s is booting, and waits for %s%s. It keeps its data. Bring them back. If they are "+
				"gone for good, take them out of nodes and set recover_from.", name, awaited, bootWaits[node.Store])
		} else {
			finding, patience = Found(WaitsForPeers, name, "%s is %s.", name, node.Phase), UntilTimeout
		}
	default:
		return
	}
	if !p.skipped.Has(name) {
		p.warn(finding)
		p.awaitNode(patience, finding)
	}
}

var bootWaits = map[broker.Store]string{
	broker.Khepri: " (Khepri needs a majority to elect a leader)",
	broker.Mnesia: " (timeout_waiting_for_tables: Mnesia needs the node that stopped last)",
}

// hasQuorum reports whether the cluster can take a change. Mnesia needs no
// votes, only the certainty that no other side is taking changes too.
func (p *planner) hasQuorum() bool {
	missing := p.members.Without(p.up...).Without(p.replaced...)
	if p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" {
		missing = missing.Without(p.leavers...)
	}
	return p.up.IsMajorityOf(p.members) || p.view.Store == broker.Mnesia && len(missing) == 0
}

// checkQuorum refuses unless the majority is there, or may come with the settling.
func (p *planner) checkQuorum() {
	if p.hasQuorum() || len(p.Steps) > 0 || p.halted {
		return
	}
	p.refuseAll(Found(NoMajority, "", "%d of %s run (%s), and a change needs %d. Bring back some of %s. If they are gone for good, "+
		"take them out of nodes, and set recover_from to a survivor.",
		len(p.up), Count(len(p.members), "member"), p.up, len(p.members)/2+1, p.members.Without(p.up...)))
	p.hold(DoRejoin, p.goal.Nodes.Without(p.up...)...)
}
