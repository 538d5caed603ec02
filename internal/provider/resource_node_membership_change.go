package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// membershipChange is one refresh, create, update or delete of a membership.
type membershipChange struct {
	operations
	goal  plan.Goal
	nodes nodeChange
	// everyone is the node and its peers.
	everyone nodeSet
}

func newMembershipChange(ctx context.Context, prior, planned membershipModel, drift memory, diags *diag.Diagnostics) membershipChange {
	c := membershipChange{nodes: compareNodes(prior.own(ctx, diags), planned.own(ctx, diags))}
	peers := planned.peers(ctx, diags)
	c.everyone = c.nodes.contactable()
	maps.Copy(c.everyone, peers)
	c.goal = plan.Goal{
		Mode: plan.Refresh, Peers: peers.names(), ClusterID: planned.ClusterID.ValueString(), Reviving: c.nodes.reviving(), Grow: len(c.nodes.replaced) > 0,
		MinReplicas: int(planned.MinReplicas.ValueInt64()), SkipStreamPorts: !planned.CheckStreamPorts.ValueBool(),
	}
	if _, listsItself := planned.Peers.Elements()[planned.Name.ValueString()]; listsItself {
		c.goal.Peers = c.goal.Peers.With(planned.name())
	}
	c.nodes.after.declare(&c.goal)
	c.goal.Kept, c.goal.Zones = c.nodes.kept(drift.DataSince), c.nodes.zones()
	if planned.AllowDataLoss.ValueBool() && !prior.AllowDataLoss.ValueBool() {
		c.goal.Consent, c.goal.AllowMajorityChange = c.nodes.after.names(), true
	}

	c.uncertain = c.nodes.uncertain || planned.Name.IsUnknown() || planned.AllowDataLoss.IsUnknown() || planned.ClusterID.IsUnknown() && !prior.ClusterID.IsNull()
	if len(c.nodes.added) > 0 && !c.nodes.after[planned.name()].InstanceID.IsNull() {
		c.ask(plan.DoHandOver, planned.name())
	}
	drift.Claimed = nil
	c.changeNodes(c.nodes, drift, len(c.goal.Consent) > 0, c.goal.Consent)
	if len(c.nodes.added) > 0 || !planned.ClusterID.Equal(prior.ClusterID) {
		c.ask(plan.DoJoin, c.goal.Nodes...)
	}
	c.changeModes(c.nodes)
	c.consent(c.goal.Consent, c.nodes.replaced)
	if !prior.OnDestroy.Equal(planned.OnDestroy) {
		c.putOffRepairs()
	}
	return c
}

// claim is that of the membership in state, or else that of a new one, with no token yet.
func (c membershipChange) claim(name broker.NodeName, m memory) *plan.Claim {
	return &plan.Claim{
		Node: name, Token: m.Claim, IsNew: len(c.nodes.before) == 0, InstanceID: c.nodes.after[name].InstanceID.ValueString(), DataSince: m.DataSince.of(name),
	}
}

// leaving returns the goal of a Delete and the nodes to work through. Terraform deletes
// a membership before its machine, so the node can still help to keep each majority.
func (m membershipModel) leaving(ctx context.Context, mode plan.Mode, remembered memory, diags *diag.Diagnostics) (plan.Goal, nodeSet) {
	c, own := newMembershipChange(ctx, m, m, memory{}, diags), broker.Names{m.name()}
	goal := c.goal
	goal.Nodes, goal.Leaving, goal.Evacuating, goal.Scope, goal.Mode = nil, own, own, plan.ScopeOf(own), mode
	goal.Maintenance, goal.RAM, goal.Zones, goal.AllowMajorityChange, goal.Claim = nil, nil, nil, true, c.claim(m.name(), remembered)
	if m.AllowDataLoss.ValueBool() {
		goal.Consent = own
	}
	if h := remembered.Handover; h != nil {
		return h.fit(goal), h.everyone(c.everyone, m.name())
	}
	return goal, c.everyone
}
