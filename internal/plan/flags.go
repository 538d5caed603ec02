package plan

import (
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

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

// needsHeld reports whether enabling a flag would enable one of the held flags with it.
func (c *cluster) needsHeld(flag string, held []string) bool {
	return slices.ContainsFunc(c.view.Flags[flag].DependsOn, func(needed string) bool {
		return !c.view.Flags[needed].Enabled && (slices.Contains(held, needed) || c.needsHeld(needed, held))
	})
}

// unknownHolds are the held flags that neither the cluster nor a later release has. A misspelt
// name would hold nothing, and a flag cannot be disabled again.
func (p *planner) unknownHolds() []string {
	return where(p.goal.HeldFlags, func(flag string) bool {
		_, supported := p.view.Flags[flag]
		return !supported && !isKnownFlag(flag)
	})
}

func (p *planner) flagsToEnable() []string {
	if p.goal.Flags == LeaveFlags || len(p.unknownHolds()) > 0 {
		return nil
	}
	return where(p.Cluster.PendingFlags, func(flag string) bool { return !slices.Contains(p.goal.HeldFlags, flag) })
}

// checkFlags keeps the move to Khepri from deleting what plugins keep in Mnesia's directory.
func (p *planner) checkFlags() {
	if unknown := p.unknownHolds(); len(unknown) > 0 && p.goal.Flags != LeaveFlags && len(p.Cluster.PendingFlags) > 0 {
		p.object(Found(UnknownFlag, "", "hold_feature_flags names %q, which RabbitMQ %s does not have, so no flag is enabled. These are "+
			"pending:%s", unknown, p.view.Version, Bullets(p.Cluster.PendingFlags)), p.goal.Flags == EnableFlags)
	}
	if !slices.Contains(p.flagsToEnable(), broker.KhepriFlag) {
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
			p.object(Found(KhepriLosesData, name, "Enabling khepri_db would delete these on %s:%sClear them first, or list khepri_db "+
				"in hold_feature_flags. To give them up, list the node in allow_data_loss_on.", name, Bullets(items)), p.goal.Flags == EnableFlags)
		}
	}
}

func (p *planner) planFlags() {
	for _, flag := range p.flagsToEnable() {
		if flag != broker.KhepriFlag || !p.Cluster.KhepriLosesData {
			p.add(EnableFlag{p.anchor, flag, p.goal.Consent})
		}
	}
}
