package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/cluster"
)

// membershipChange is one refresh, create, update or delete of a membership.
type membershipChange struct {
	operations
	goal  cluster.Goal
	nodes nodeChange
	// everyone is the node and its peers.
	everyone nodeSet
}

func newMembershipChange(ctx context.Context, prior, plan membershipModel, drift memory, diags *diag.Diagnostics) membershipChange {
	c := membershipChange{nodes: compareNodes(prior.own(ctx, diags), plan.own(ctx, diags))}
	peers := plan.peers(ctx, diags)
	c.everyone = c.nodes.contactable()
	maps.Copy(c.everyone, peers)
	c.goal = cluster.Goal{
		Peers: peers.names(), ClusterID: plan.ClusterID.ValueString(), Reviving: c.nodes.revived, Grow: len(c.nodes.replaced) > 0,
		MinReplicas: int(plan.MinReplicas.ValueInt64()), SkipStreamPorts: !plan.CheckStreamPorts.ValueBool(),
	}
	c.nodes.after.declare(&c.goal)
	if plan.AllowDataLoss.ValueBool() && !prior.AllowDataLoss.ValueBool() {
		c.goal.Consent, c.goal.AllowMajorityChange = c.goal.Nodes, true
	}

	c.uncertain = plan.Name.IsUnknown() || plan.AllowDataLoss.IsUnknown() || plan.ClusterID.IsUnknown() && !prior.ClusterID.IsNull()
	c.changeNodes(c.nodes, drift.Tasks, len(c.goal.Consent) > 0)
	if len(c.nodes.added) > 0 || !plan.ClusterID.Equal(prior.ClusterID) {
		c.ask("join %s", c.goal.Nodes...)
	}
	c.consent(c.goal.Consent)
	c.changeModes(c.nodes)
	if !prior.OnDestroy.Equal(plan.OnDestroy) {
		c.putOffRepairs()
	}
	return c
}

// leaving uses the consent in state. Terraform deletes a membership before its
// machine, so the node can still help to keep each majority.
func (c membershipChange) leaving(state membershipModel, claim string) cluster.Goal {
	goal := c.goal
	goal.Nodes, goal.Leaving, goal.Scope, goal.Changing = nil, c.goal.Nodes, c.goal.Nodes, true
	goal.Maintenance, goal.RAM, goal.AllowMajorityChange = nil, nil, true
	goal.Claim = &cluster.Claim{Node: state.name(), Token: claim}
	if state.AllowDataLoss.ValueBool() {
		goal.Consent = goal.Leaving
	}
	return goal
}
