package plan

import "terraform-provider-rabbitmq/internal/broker"

// checkSurvivor refuses a recover_from whose node cannot say what would be lost.
func (p *planner) checkSurvivor() {
	name := p.goal.RecoverFrom
	otherID := p.world[name].ClusterID != "" && p.world[name].ClusterID != p.goal.ClusterID
	switch {
	case name == "" || p.goal.ClusterID == "":
	case otherID || p.cluster != nil && !p.hasDataOn(name):
		p.refuseAll(notASurvivor(p.goal))
	case p.mode == Preview && !p.world.In(broker.Booting, broker.Running)(name) && (p.cluster == nil || !p.hasQuorum()):
		p.refuseAll(Found(CannotRecover, name, "Only the survivor can say what a recovery would lose. %s Start it, and plan again while "+
			"it waits for its peers.", p.world.describe(name)))
	}
}

func (c *cluster) hasDataOn(name Name) bool { return c.members.Has(name) && !c.replaced.Has(name) }

func notASurvivor(goal Goal) Finding {
	return Found(CannotRecover, goal.RecoverFrom, "recover_from names %s, which is not a member of the cluster %s, or has lost its data. "+
		"Name a member that still has it.", goal.RecoverFrom, goal.ClusterID)
}

// survivors is the cluster that is left after a recovery. Mnesia's other
// survivors copy from the named one. Khepri's would be left out.
func (w World) survivors(survivor Name) *cluster {
	its := side{id: w[survivor].ClusterID, nodes: Names{survivor}, anchor: survivor, members: w[survivor].Members}
	if w[survivor].Store == broker.Mnesia {
		its.nodes = its.members.Without(w.awaited(survivor)...).With(survivor)
	}
	c := w.cluster(its)
	c.up = its.nodes
	return c
}

// givenUpByRecovery returns the members that the metadata store has to be forced
// to go on without. There are none if it can go on by itself.
func (p *planner) givenUpByRecovery() Names {
	name := p.goal.RecoverFrom
	survivor := p.world[name]
	enough := survivor.Members.Without(p.world.awaited(name)...).IsMajorityOf(survivor.Members)
	if survivor.Store == broker.Mnesia {
		enough = survivor.Phase == broker.Running
	}
	if enough || p.halted || !p.world.In(broker.Booting, broker.Running)(name) || p.cluster != nil && p.members.Has(name) && p.hasQuorum() {
		return nil
	}
	return survivor.Members.Without(p.world.survivors(name).nodes...)
}

// planStoreRecovery has the phases of planCluster, for a cluster that takes no change.
func (p *planner) planStoreRecovery(givenUp Names) {
	survivor, c := p.goal.RecoverFrom, p.world.survivors(p.goal.RecoverFrom)
	var off, unproven, blank, wiped Names
	for _, name := range givenUp {
		node := p.world[name]
		leaves := p.goal.Leaving.Has(name) || !p.goal.Nodes.Has(name) && p.goal.Unlisted != KeepUnlisted
		switch its, running := sideOf(p.sides, name); {
		case p.world.erased(name), node.Phase == broker.Down && !node.HasData && p.goal.Consent.Has(name), c.emptied.Has(name):
		case running && !its.members.Has(survivor):
			if len(its.members) == 1 {
				blank = append(blank, name)
			}
		case p.goal.Consent.Has(name) && node.Host != nil:
			wiped = append(wiped, name)
		case p.world.startable(name) && !p.goal.Maintenance.Has(name):
			off = append(off, name)
		case !leaves || !p.world.In(broker.Unreachable, broker.Down)(name):
			unproven = append(unproven, name)
		}
	}
	p.start(off)
	if len(unproven) > 0 && len(p.Steps) == 0 {
		p.wait(Patience, Found(NoMajority, "", "recover_from gives up every member but %s, and %s may still have data. Take those that "+
			"are gone out of nodes, and list those that can be reached in allow_data_loss_on.", survivor, unproven))
	}
	if p.hasNextStep() {
		return
	}

	lost := givenUp.Without(off...).Without(unproven...)
	p.checkRecoveryLosses(c, lost)
	p.schedule(DoRejoin, blank.With(wiped...)...)
	for _, name := range wiped {
		p.checkControl(name)
	}
	var erase Erase
	for _, name := range blank {
		its, _ := sideOf(p.sides, name)
		// The survivor would take a node that has its cookie for the old member, so that one is erased first.
		switch {
		case p.world[name].LiveCookie != c.view.LiveCookie:
			p.checkErasure(its, its)
		case p.ours().Has(name):
			p.checkErasure(its, c.side)
			erase.Sides = append(erase.Sides, p.erasure(its, c.side))
		default:
			p.refuseAll(Found(CannotRecover, name, "%s runs without %s, which still takes it for a member, and this resource does not "+
				"list it. Add it to nodes, so that its data can be checked, or stop it.", name, survivor))
		}
	}
	if skipped := lost.Where(p.skipped.Has); len(skipped) > 0 && len(p.Refusals) == 0 {
		p.refuseAll(Found(CannotRecover, survivor, "The recovery cannot go on while %s is left as it is. The warnings say why.", skipped))
	}

	for _, name := range wiped {
		p.add(Wipe{name})
	}
	if len(erase.Sides) > 0 {
		p.add(erase)
	}
	p.add(Recover{survivor, broker.Recovery{Metadata: true}})
}

// checkRecoveryLosses names all that a recovery of the store leads to, before it.
func (p *planner) checkRecoveryLosses(c *cluster, lost Names) {
	for _, name := range lost {
		items := c.livesAloneOn(name, lost, nil)
		if !p.goal.Consent.Has(name) && len(items) > 0 {
			p.refuseAll(c.soleHome(name, items))
		} else if _, checked := p.goal.Machines[name]; !checked && p.goal.Consent.Has(name) {
			p.Warnings = append(p.Warnings, c.givenUpWith(name, items, true)...)
		}
	}
	if len(lost) > 0 {
		p.checkForcing(c, append([]group{{label: "the metadata store"}}, c.minorities(lost.Has)...), lost)
	}
}

// minorities returns the groups that keep some replicas without the gone nodes, but no majority.
func (c *cluster) minorities(gone func(Name) bool) []group {
	return where(c.groups()[1:], func(g group) bool {
		left := g.members.Without(g.members.Where(gone)...)
		return len(left) > 0 && !left.IsMajorityOf(g.members)
	})
}

func describeGroups(groups []group) string {
	var items []string
	for _, g := range groups {
		items = append(items, g.label)
	}
	return Bullets(items)
}

// checkForcing names the groups that are forced to go on, and refuses if one cannot be.
func (p *planner) checkForcing(c *cluster, groups []group, gone Names) {
	can := p.world.inventory(c.anchor)
	if stuck := where(groups, func(g group) bool {
		if g.queue != nil && g.queue.Kind == broker.Quorum {
			return !can.CanForceQueues
		}
		return len(g.members) > 0 && !can.CanForceCoordinator
	}); len(stuck) > 0 {
		p.refuseAll(Found(CannotRecover, p.goal.RecoverFrom, "RabbitMQ %s cannot force these to go on from a minority:%sBring a node back "+
			"with its data, or delete those queues. A Mnesia node that waits at boot starts after `rabbitmqctl force_boot`.",
			c.view.Version, describeGroups(stuck)))
		return
	}
	p.warn(Found(ForcedRecovery, p.goal.RecoverFrom, "These go on without %s, and lose for good the definitions and confirmed messages that "+
		"had not reached a survivor:%sThose nodes must never come back with their data.", gone, describeGroups(groups)))
}

func (p *planner) goneFrom(groups []group) (gone Names) {
	for _, g := range groups {
		gone = gone.With(g.members.Where(p.isGone)...)
	}
	return gone
}

// checkMinorities deals with the groups that lose their majority with the gone nodes.
func (p *planner) checkMinorities() {
	groups := p.minorities(p.isGone)
	gone := p.goneFrom(groups)
	switch {
	case len(groups) == 0 || p.halted:
	case p.goal.RecoverFrom != "":
		p.checkForcing(p.cluster, groups, gone)
	default:
		// Replicas on nodes that left before this change are no reason to refuse it.
		for _, name := range gone.Where(p.goal.Nodes.With(p.leavers...).Has) {
			p.refuse(Found(NoMajority, name, "Without %s, these have lost their majority:%sBring a node back with its data, or delete "+
				"those queues. To go on from the replicas that remain, which may lack confirmed messages, set recover_from to a "+
				"survivor.", gone, describeGroups(groups)))
		}
	}
}

func (p *planner) planGroupRecovery() {
	if p.goal.RecoverFrom == "" {
		return
	}
	groups := p.minorities(p.isGone)
	recoveries := map[Name]broker.Recovery{}
	for _, g := range groups {
		from := p.goal.RecoverFrom
		// A stream's replicas do not run while it has no writer, and any node can ask for one.
		if stream := g.queue != nil && g.queue.Kind == broker.Stream; !stream && !g.online.Has(from) {
			if len(g.online) == 0 {
				continue
			}
			from = g.online[0]
		}
		recovery := recoveries[from]
		if g.queue == nil {
			recovery.Coordinator = true
		} else {
			recovery.Queues = append(recovery.Queues, g.queue.ID)
		}
		recoveries[from] = recovery
	}
	gone := p.goneFrom(groups)
	for _, from := range broker.NamesOf(recoveries) {
		recovery := recoveries[from]
		recovery.Gone = gone
		p.recordGrowth(nil)
		p.add(Recover{from, recovery})
	}
}
