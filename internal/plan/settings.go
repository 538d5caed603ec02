package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// toRetype puts the disc nodes first, so that there is always one.
func (p *planner) toRetype() Names {
	names := broker.NamesOf(p.goal.RAM).Where(p.up.Has).Where(func(name Name) bool {
		return p.goal.RAM[name] != p.view.RAMNodes.Has(name) && !p.inMaintenance(name)
	})
	slices.SortStableFunc(names, func(a, b Name) int { return last(p.goal.RAM[a]) - last(p.goal.RAM[b]) })
	return names
}

func (p *planner) checkNodeTypes() {
	for _, name := range p.toRetype() {
		p.checkRAM(name)
		p.checkCanSpare(name, nil)
		p.warnOfRestartLosses(name)
	}
}

func (p *planner) checkRAM(name Name) {
	if p.goal.RAM[name] && p.view.Store == broker.Khepri {
		p.refuse(Found(NoRAMNodes, name, "%s has ram = true, and the cluster runs on Khepri, where every node is a disc node. Remove "+
			"the setting.", name))
	}
}

func (p *planner) planSettings() {
	if p.goal.Name != "" && slices.ContainsFunc(p.up, func(name Name) bool { return p.world[name].ClusterName != p.goal.Name }) {
		p.add(Rename{p.anchor, p.goal.Name})
	}
	for _, name := range p.schedule(DoSetType, p.toRetype()...) {
		p.planOnceSpared(name, true, SetType{name, p.goal.RAM[name]})
	}
}
