package provider

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// goal is the cluster that the model declares, with nothing one-off permitted.
func (m clusterModel) goal(nodes nodeSet) plan.Goal {
	goal := plan.Goal{
		Mode:            plan.Refresh,
		ClusterID:       m.ID.ValueString(),
		ForgetUnlisted:  m.UnlistedNodes.ValueString() == unlistedForget,
		Discovery:       m.Formation.ValueString() == formationDiscovery,
		SkipStreamPorts: !m.CheckStreamPorts.ValueBool(),
		MinReplicas:     int(m.MinReplicas.ValueInt64()),
	}
	nodes.declare(&goal)
	return goal
}

// clusterChange is one create or update of a cluster.
type clusterChange struct {
	operations
	goal  plan.Goal
	nodes nodeChange
	// spent names the permissions that an earlier apply has used up.
	spent []string
}

// newClusterChange compares the plan with the prior state, which is the zero
// model on create and has only an ID after an import.
func newClusterChange(ctx context.Context, prior, planned clusterModel, drift memory, diags *diag.Diagnostics) clusterChange {
	c := clusterChange{nodes: compareNodes(decodeNodes(ctx, prior.Nodes, diags), decodeNodes(ctx, planned.Nodes, diags))}
	if planned.Nodes.IsUnknown() {
		c.uncertain = true
		return c
	}
	c.goal = planned.goal(c.nodes.after)
	c.goal.ClusterID, c.goal.Name, c.goal.EnableFlags = prior.ID.ValueString(), planned.Name.ValueString(), planned.EnableFeatureFlags.ValueBool()
	c.goal.Leaving, c.goal.Reviving = c.nodes.removed, c.nodes.revived
	c.uncertain = slices.ContainsFunc([]attr.Value{
		planned.Name, planned.SeedNode, planned.AllowDataLossOn, planned.AllowMajorityChange, planned.RecoverFrom,
		planned.UnlistedNodes, planned.Formation, planned.EnableFeatureFlags,
	}, func(value attr.Value) bool { return !isKnown(ctx, value) })

	permitted := c.permit(prior, planned) || !prior.Formation.Equal(planned.Formation)
	if prior.Nodes.IsNull() {
		c.form(planned)
	} else {
		c.update(prior, drift, permitted)
	}
	c.consent(c.goal.Consent)
	if !planned.Name.IsNull() && !planned.Name.Equal(prior.Name) {
		c.askOfCluster("set the cluster's name to " + planned.Name.String())
	}
	c.changeModes(c.nodes)
	if !prior.Nodes.IsNull() && !prior.RestartTriggers.Equal(planned.RestartTriggers) {
		c.goal.RestartToken = fmt.Sprintf("%x", sha256.Sum256([]byte(planned.RestartTriggers.String())))
		c.ask("restart %s", c.goal.Nodes.Without(c.goal.Maintenance...)...)
		c.consent(c.goal.Consent)
		c.uncertain = c.uncertain || !isKnown(ctx, planned.RestartTriggers)
	}
	if c.goal.EnableFlags && (len(c.lines) > 0 || len(drift.PendingFlags) > 0) {
		c.add(flagsLine(drift.PendingFlags, len(c.lines) > 0))
	}
	if !prior.OnDestroy.Equal(planned.OnDestroy) {
		c.putOffRepairs()
	}
	return c
}

// permit takes the permissions that this change introduces, and reports whether there are any.
func (c *clusterChange) permit(prior, planned clusterModel) bool {
	given, earlier := namesIn(planned.AllowDataLossOn.Elements()), namesIn(prior.AllowDataLossOn.Elements())
	c.goal.Consent = given.Without(earlier...)
	if stale := given.Where(earlier.Has); len(stale) > 0 {
		c.spent = append(c.spent, fmt.Sprintf("allow_data_loss_on (%s)", stale))
	}
	if planned.AllowMajorityChange.ValueBool() && prior.AllowMajorityChange.ValueBool() {
		c.spent = append(c.spent, "allow_majority_change")
	} else {
		c.goal.AllowMajorityChange = planned.AllowMajorityChange.ValueBool()
	}
	if !planned.RecoverFrom.IsNull() && planned.RecoverFrom.Equal(prior.RecoverFrom) {
		c.spent = append(c.spent, "recover_from")
	} else {
		c.goal.RecoverFrom = broker.NodeName(planned.RecoverFrom.ValueString())
	}
	if c.goal.RecoverFrom != "" {
		c.ask("recover from %s, losing what had not reached it", c.goal.RecoverFrom)
	}
	return len(c.goal.Consent) > 0 || c.goal.AllowMajorityChange || c.goal.RecoverFrom != ""
}

// form has no refresh to go by, so its lines are conditional.
func (c *clusterChange) form(planned clusterModel) {
	seed := broker.NodeName(planned.SeedNode.ValueString())
	if c.goal.ClusterID == "" {
		c.goal.Seed = seed
	}
	switch {
	case len(c.goal.Nodes) == 1:
		c.ask("adopt %s", c.goal.Nodes...)
	case c.goal.Discovery:
		c.ask("wait for %s to find the cluster", c.goal.Nodes...)
	case c.goal.ClusterID != "":
		c.ask("join %s, unless it is a member", c.goal.Nodes...)
	case seed != "":
		c.ask("adopt %s", seed)
		c.ask("join %s, unless it is a member", c.goal.Nodes.Without(seed)...)
	default:
		c.ask("join %s, unless it is the seed or a member", c.goal.Nodes...)
	}
	if c.goal.ForgetUnlisted {
		c.askOfCluster("forget every member that is not in nodes")
		c.scope, c.goal.AnyUnlisted = c.scope.With(c.goal.Consent...), true
	}
}

func (c *clusterChange) update(prior clusterModel, drift memory, permitted bool) {
	members := namesIn(prior.Members.Elements())
	c.changeNodes(c.nodes, drift.Tasks, permitted)
	c.ask("adopt %s", c.nodes.added.Where(members.Has)...)
	if c.goal.Discovery {
		c.ask("wait for %s to find the cluster", c.nodes.added.Without(members...)...)
	} else {
		c.ask("join %s", c.nodes.added.Without(members...)...)
	}
	c.ask("forget %s", c.nodes.removed...)
	c.goal.Grow = len(c.nodes.replaced) > 0 || c.goal.Discovery && len(c.nodes.added) > 0

	unlisted := members.Without(c.goal.Nodes...).Without(c.nodes.removed...)
	switch {
	case !c.goal.ForgetUnlisted:
	case prior.UnlistedNodes.ValueString() != unlistedForget:
		c.ask("forget %s", unlisted...)
	default:
		c.drift(drift.Tasks, unlisted, permitted)
	}
}

func flagsLine(pending []string, afterOtherChanges bool) string {
	if afterOtherChanges {
		return "enable the stable feature flags that every member supports (irreversible)"
	}
	return fmt.Sprintf("enable the feature flags %s (irreversible)", strings.Join(pending, ", "))
}
