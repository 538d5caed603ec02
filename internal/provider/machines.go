package provider

import (
	"context"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// machines returns those that the change may destroy.
func (c nodeChange) machines(m memory, ranAtRefresh broker.Names) map[broker.NodeName]plan.Machine {
	// A blank machine under a member's name has no plugin's data either.
	for _, task := range m.Tasks {
		if task.Verb == plan.DoRejoin && !task.Held && c.removed.Has(task.Node) {
			ranAtRefresh = ranAtRefresh.With(task.Node)
		}
	}
	machines := map[broker.NodeName]plan.Machine{}
	for _, name := range c.removed.With(c.replaced...) {
		machine := plan.Machine{Fate: plan.Replaced, HasID: !c.before[name].InstanceID.IsNull(), RanAtRefresh: ranAtRefresh.Has(name)}
		machine.KeepsVolume = c.onOldVolume().Has(name)
		machine.Moved = c.before[name].machine() != c.after[name].machine()
		if c.removed.Has(name) {
			machine.Fate = plan.Dropped
		} else if now := c.after[name]; now.InstanceID.IsUnknown() || now.VolumeID.IsUnknown() || now.addressIsUnknown() {
			machine.Fate = plan.ToBeReplaced
		}
		machine.DataSince = m.DataSince.of(name)
		machines[name] = machine
	}
	return machines
}

// preview refuses a plan that is unsafe or cannot work. Its machines come first,
// at the addresses in state, and nothing that the planner finds can excuse them.
func (s *session) preview(ctx context.Context, goal plan.Goal, before, after nodeSet, pinned pins, locate locator, diags *diag.Diagnostics) {
	isNew := len(before) == 0
	fleet := func(nodes nodeSet) converge.Fleet {
		if goal.Claim == nil {
			return s.fleet(nodes, pinned)
		}
		return s.fleetOfPeers(nodes, pinned, goal.Claim.Node)
	}
	if len(goal.Machines) > 0 {
		old := maps.Clone(after)
		for name, n := range before {
			if _, goes := goal.Machines[name]; goes || !old[name].reachable() || old[name].address() == "" {
				old[name] = n
			}
		}
		looking := fleet(old)
		if goal.Claim == nil {
			looking.Renew = successors(ctx, goal, s.fleet(after, pinned))
		}
		checked := looking.CheckMachines(ctx, goal)
		all := s.departures.with(goal.ClusterID, func(c *clusterDepartures) { c.doomed = c.doomed.With(checked.Doomed...) })
		if !s.reportPreview(checked, isNew, locate, diags) || len(checked.Doomed) > 0 && !s.report(all.conflict(), locate, diags) {
			return
		}
	}
	s.reportPreview(fleet(after).Preview(ctx, goal), isNew, locate, diags)
}

// successors leads to a member that runs on its new machine, once the old way leads nowhere.
// After a handover of every machine, there is no other way to the cluster.
func successors(ctx context.Context, goal plan.Goal, planned converge.Fleet) func(broker.NodeName, plan.World) converge.Node {
	return func(name broker.NodeName, _ plan.World) converge.Node {
		machine, node := goal.Machines[name], planned.Nodes[name]
		if machine.Fate != plan.Replaced || node == nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		if seen := node.Observe(ctx); seen.Phase != broker.Running || seen.ClusterID != goal.ClusterID {
			return nil
		}
		machine.Moved = false
		goal.Machines[name] = machine
		return node
	}
}

// kept returns what each node on its old volume has to come back with.
func (c nodeChange) kept(noted dataSince) map[broker.NodeName]*int64 {
	kept := map[broker.NodeName]*int64{}
	for _, name := range c.onOldVolume().Without(c.after.retired()...) {
		kept[name] = noted.of(name)
	}
	return kept
}

// dataSince notes the data directory that goes with each instance_id, to know a
// replacement that is over when a later plan sees it.
type dataSince map[broker.NodeName]int64

func (d dataSince) of(name broker.NodeName) *int64 {
	if since, noted := d[name]; noted {
		return &since
	}
	return nil
}

// with adds the nodes that it lacks, and returns those that have another directory now.
func (d dataSince) with(nodes nodeSet, status *plan.Status) (noted dataSince, changed broker.Names) {
	noted = dataSince{}
	for _, name := range nodes.where(func(n node) bool { return !n.InstanceID.IsNull() }) {
		before, known := d[name]
		now := status.Running[name].DataSince
		switch {
		case known:
			if noted[name] = before; now != nil && *now != before {
				changed = append(changed, name)
			}
		case now != nil:
			noted[name] = *now
		}
	}
	return noted, changed
}

// after notes the directories anew once an apply has succeeded. A node that does
// not run keeps its entry, unless its machine is another.
func (d dataSince) after(change nodeChange, status *plan.Status) dataSince {
	kept := maps.Clone(d)
	maps.DeleteFunc(kept, func(name broker.NodeName, _ int64) bool {
		return change.replaced.Without(change.onOldVolume()...).With(change.after.retired()...).Has(name) || status.Running[name].DataSince != nil
	})
	noted, _ := kept.with(change.after, status)
	return noted
}
