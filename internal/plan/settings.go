package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

func (p *planner) planSettings() bool {
	if p.goal.Name != "" && slices.ContainsFunc(p.up, func(name Name) bool { return p.world[name].ClusterName != p.goal.Name }) {
		p.step(Rename{p.cluster.anchor, p.goal.Name})
	}
	// Disc nodes first, so that there is always one.
	for _, ram := range []bool{false, true} {
		for _, name := range broker.NamesOf(p.goal.RAM).Where(p.up.Has) {
			if p.goal.RAM[name] != ram || ram == slices.Contains(p.anchor().RAMNodes, name) || p.resting(name) {
				continue
			}
			if p.checkRAM(name) {
				p.checkSpareable(name, nil)
			}
			if p.task(TaskSetType, name) && p.awaitSpareable(name, true) {
				p.step(SetType{name, ram})
			}
		}
	}
	p.planClaim()
	return true
}
