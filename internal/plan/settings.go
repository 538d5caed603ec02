package plan

import (
	"maps"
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

// pendingFlags puts the move to Khepri last, since it depends on the others.
func (c *cluster) pendingFlags() []string {
	if len(c.nodes) < len(c.members) {
		return nil
	}
	pending := where(slices.Sorted(maps.Keys(c.view.Flags)), func(flag string) bool {
		return !c.view.Flags[flag].Enabled && !slices.ContainsFunc(c.nodes, func(name Name) bool {
			stability := c.seen[name].Flags[flag].Stability
			return stability != broker.Stable && stability != broker.Required
		})
	})
	slices.SortStableFunc(pending, func(a, b string) int { return last(a == broker.KhepriFlag) - last(b == broker.KhepriFlag) })
	return pending
}

// checkFlags keeps the move to Khepri from deleting what plugins keep in Mnesia's directory.
func (p *planner) checkFlags() {
	if p.goal.Flags == LeaveFlags || !slices.Contains(p.Cluster.PendingFlags, broker.KhepriFlag) {
		return
	}
	for _, name := range p.nodes {
		held := p.world.inventory(name)
		items := labels(where(slices.Concat(held.Local, held.ReplicatedTables), func(local broker.LocalData) bool { return local.LostWithMnesia }))
		switch {
		case len(items) == 0:
		case p.goal.Consent.Has(name):
			p.warn(Found(GivesUpData, name, "The move to Khepri deletes these on %s, and no copy is kept:%s", name, Bullets(items)))
		default:
			p.Cluster.KhepriLosesData = true
			p.object(Found(KhepriLosesData, name, "Enabling khepri_db would delete these on %s:%sClear them first, or leave "+
				"enable_feature_flags off. To give them up, list the node in allow_data_loss_on.", name, Bullets(items)), p.goal.Flags == EnableFlags)
		}
	}
}

func (p *planner) planFlags() {
	for _, flag := range p.Cluster.PendingFlags {
		if p.goal.Flags != LeaveFlags && (flag != broker.KhepriFlag || !p.Cluster.KhepriLosesData) {
			p.add(EnableFlag{p.anchor, flag, p.goal.Consent})
		}
	}
}
