package plan

import (
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// planFlags enables, one at a time, the stable flags that every member supports.
func (p *planner) planFlags() bool {
	if !p.goal.EnableFlags {
		return true
	}
	for _, flag := range p.out.Cluster.PendingFlags {
		p.step(EnableFlag{p.cluster.anchor, flag, p.goal.Consent})
	}
	return true
}

// pendingFlags puts the move to Khepri last, since it depends on the others.
func (w World) pendingFlags(cluster side) []string {
	if len(cluster.nodes) < len(cluster.members) {
		return nil
	}
	pending := slices.DeleteFunc(slices.Sorted(maps.Keys(w[cluster.anchor].Flags)), func(flag string) bool {
		return w[cluster.anchor].Flags[flag].Enabled || slices.ContainsFunc(cluster.nodes, func(name Name) bool {
			stability := w[name].Flags[flag].Stability
			return stability != broker.Stable && stability != broker.Required
		})
	})
	slices.SortStableFunc(pending, func(a, b string) int { return last(a == broker.KhepriFlag) - last(b == broker.KhepriFlag) })
	return pending
}
