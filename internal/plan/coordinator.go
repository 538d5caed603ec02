package plan

func (p *planner) planCoordinator(hosts Names) {
	g := p.coordinator()
	if len(g.online) > 0 && len(hosts.Without(g.members...))+len(g.members.Without(p.cluster.members...)) > 0 {
		p.step(ResizeCoordinator{g.online[0], hosts})
	}
}

// planCoordinatorRepair is for a blank machine that Khepri took back by itself:
// the stream coordinator still lists it, and no longer runs there.
func (p *planner) planCoordinatorRepair() bool {
	hosts := p.up.Where(func(name Name) bool { return p.world[name].CoordinatorMembers != nil })
	if len(hosts) == 0 {
		return true
	}
	members := Names(p.world[hosts[0]].CoordinatorMembers)
	lost := members.Where(p.working().Has).Where(p.goal.Nodes.Has).Where(func(name Name) bool { return !p.world[name].RunsCoordinator })
	if hosts.IsMajorityOf(members) && p.goal.Mode != Action && len(lost.Where(func(name Name) bool { return p.task(TaskRepair, name) })) > 0 {
		p.step(ResizeCoordinator{hosts[0], lost.Without(p.held...)})
	}
	return true
}
