package plan

import "terraform-provider-rabbitmq/internal/broker"

// planMetadataRecovery forces the store to go on from the survivor that the
// user named. It reports whether it has settled what happens next.
func (p *planner) planMetadataRecovery() bool {
	name := p.goal.RecoverFrom
	survivor := p.world[name]
	if name == "" || !p.world.In(broker.Booting, broker.Running)(name) || len(survivor.Members) < 2 {
		return false
	}
	if survivor.ClusterID != "" && p.goal.ClusterID != "" && survivor.ClusterID != p.goal.ClusterID {
		p.blockAll(Found(ClusterNotFound, name, "recover_from names %s, which does not hold the cluster %s.", name, p.goal.ClusterID))
		return true
	}
	others := Names(survivor.Members).Without(name)
	present := others.Without(p.awaited(name)...)
	// Mnesia's other survivors copy from this one. Khepri's would be left out.
	enough := present.With(name).IsMajorityOf(survivor.Members)
	if survivor.Store == broker.Mnesia {
		enough, others = len(present) == len(others) || survivor.Phase == broker.Running, others.Without(present...)
	}
	if enough || !p.clearTheWay(others) {
		return !enough && (len(p.out.Steps) > 0 || p.blocked)
	}
	p.warn(Found(ForcedRecovery, name, "The cluster goes on from %s alone, without %s. Lost for good: definitions and confirmed "+
		"messages that had not reached %[1]s, and every queue with no replica on a survivor. The others must never come back with "+
		"their data.", name, others))
	p.step(Recover{name, broker.Recovery{Metadata: true}})
	return true
}

// clearTheWay reports whether every one of the members is known to be gone (rule 5).
func (p *planner) clearTheWay(members Names) bool {
	var off, unproven Names
	for _, name := range members {
		node := p.world[name]
		its, running := sideOf(p.sides, name)
		switch {
		case p.world.erased(name), node.Phase == broker.Down && !node.HasData && p.goal.Consent.Has(name):
		case running && !its.members.Has(p.goal.RecoverFrom):
			// Khepri would pull a blank node back in as a voter.
			if len(its.members) == 1 && p.judge(its, its) && p.task(TaskRejoin, name) && node.LiveCookie == p.world[p.goal.RecoverFrom].LiveCookie {
				p.step(Erase{Sides: []broker.Erasure{p.erasure(its)}})
			}
		case p.goal.Consent.Has(name) && node.Host != nil:
			if p.task(TaskRejoin, name) && p.canControl(name) {
				p.step(Wipe{name})
			}
		case p.world.startable(name):
			off = append(off, name)
		case (p.goal.Leaving.Has(name) || !p.goal.Nodes.Has(name) && p.goal.ForgetUnlisted) && p.world.In(broker.Unreachable, broker.Down)(name):
		default:
			unproven = append(unproven, name)
		}
	}
	p.start(off)
	if len(unproven) > 0 && len(p.out.Steps) == 0 {
		p.wait(Patience, Found(NoMajority, "", "recover_from gives up every member but %s, and %s may still have data. Take those that "+
			"are gone out of nodes, and list those that can be reached in allow_data_loss_on.", p.goal.RecoverFrom, unproven))
	}
	return len(p.out.Steps) == 0 && len(p.out.Refusals) == 0
}

// planGroupRecovery deals with the groups that lose their majority with the
// gone nodes, and reports whether there are none.
func (p *planner) planGroupRecovery(gone func(Name) bool) bool {
	recoveries := map[Name]*broker.Recovery{}
	var labels []string
	var missed Names
	for _, g := range append([]group{p.coordinator()}, p.replicated()...) {
		left := g.members.Where(func(name Name) bool { return !gone(name) })
		if len(left) == 0 || left.IsMajorityOf(g.members) {
			continue
		}
		labels, missed = append(labels, g.label), missed.With(g.members.Without(left...)...)
		from := p.goal.RecoverFrom
		// A stream's replicas do not run while it has no writer, and any node can ask for one.
		if stream := g.queue != nil && g.queue.Kind == broker.Stream; !stream && !g.online.Has(from) {
			if len(g.online) == 0 {
				continue
			}
			from = g.online[0]
		}
		if recoveries[from] == nil {
			recoveries[from] = &broker.Recovery{}
		}
		if g.queue == nil {
			recoveries[from].Coordinator = true
		} else {
			recoveries[from].Queues = append(recoveries[from].Queues, g.queue.ID)
		}
	}
	if len(labels) == 0 {
		return true
	}
	if p.goal.RecoverFrom == "" {
		// Ghosts from before this change are no reason to refuse it.
		involved := missed.Where(p.goal.Nodes.With(p.leavers...).Has)
		for _, name := range involved {
			p.block(Found(NoMajority, name, "Without %s, these have lost their majority:%sBring a node back with its data, or delete "+
				"those queues. To go on from the replicas that remain, which may lack confirmed messages, set recover_from to a "+
				"survivor.", missed, Bullets(labels)))
		}
		return len(involved) == 0
	}
	p.warn(Found(ForcedRecovery, p.goal.RecoverFrom, "These go on without %s, and lose the confirmed messages that had not reached a "+
		"remaining replica:%s", missed, Bullets(labels)))
	p.recordGrowth()
	for _, from := range broker.NamesOf(recoveries) {
		recoveries[from].Gone = missed
		p.step(Recover{from, *recoveries[from]})
	}
	return true
}
