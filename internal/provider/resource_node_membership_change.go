package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"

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
	c.nodes.after.declare(&c.goal)
	if planned.AllowDataLoss.ValueBool() && !prior.AllowDataLoss.ValueBool() {
		c.goal.Consent, c.goal.AllowMajorityChange = c.goal.Nodes, true
	}

	c.uncertain = c.nodes.uncertain || planned.Name.IsUnknown() || planned.AllowDataLoss.IsUnknown() || planned.ClusterID.IsUnknown() && !prior.ClusterID.IsNull()
	c.changeNodes(c.nodes, drift.Tasks, len(c.goal.Consent) > 0)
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

// leaving uses the consent in state. Terraform deletes a membership before its
// machine, so the node can still help to keep each majority.
func (c membershipChange) leaving(mode plan.Mode, state membershipModel, claim string) plan.Goal {
	goal := c.goal
	goal.Nodes, goal.Leaving, goal.Scope, goal.Mode = nil, c.goal.Nodes, plan.ScopeOf(c.goal.Nodes), mode
	goal.Maintenance, goal.RAM, goal.AllowMajorityChange = nil, nil, true
	goal.Claim = &plan.Claim{Node: state.name(), Token: claim}
	if state.AllowDataLoss.ValueBool() {
		goal.Consent = goal.Leaving
	}
	return goal
}
