package provider

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// goal is the cluster that the model declares, with nothing one-off permitted.
func (m clusterModel) goal(nodes nodeSet) plan.Goal {
	goal := plan.Goal{
		Mode: plan.Refresh, ClusterID: m.ID.ValueString(), Discovery: m.Formation.ValueString() == formationDiscovery,
		SkipStreamPorts: !m.CheckStreamPorts.ValueBool(), MinReplicas: int(m.MinReplicas.ValueInt64()),
	}
	if m.UnlistedNodes.ValueString() == unlistedForget {
		goal.Unlisted = plan.ForgetUnlisted
	}
	if m.EnableFeatureFlags.ValueBool() {
		goal.Flags = plan.KeepFlagsEnabled
	}
	goal.HeldFlags = textsIn(m.HoldFeatureFlags.Elements())
	goal.Balance = m.Placement.ValueString() == placementBalanced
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
	c.goal.ClusterID, c.goal.Name = prior.ID.ValueString(), planned.Name.ValueString()
	c.goal.Leaving, c.goal.Reviving, c.goal.Kept = c.goal.Leaving.With(c.nodes.removed...), c.nodes.reviving(), c.nodes.kept(drift.DataSince)
	c.goal.Zones = c.nodes.zones()
	c.uncertain = c.nodes.uncertain || slices.ContainsFunc([]attr.Value{
		planned.Name, planned.SeedNode, planned.AllowDataLossOn, planned.AllowMajorityChange, planned.RecoverFrom,
		planned.UnlistedNodes, planned.Formation, planned.EnableFeatureFlags, planned.HoldFeatureFlags, planned.Placement,
	}, func(value attr.Value) bool { return !isKnown(ctx, value) })

	c.permit(prior, planned)
	if prior.Nodes.IsNull() {
		c.form(planned)
	} else {
		c.update(prior, drift, len(c.goal.Consent) > 0 || c.goal.AllowMajorityChange || c.goal.RecoverFrom != "" || !prior.Formation.Equal(planned.Formation))
	}
	if !planned.Name.IsNull() && !planned.Name.Equal(prior.Name) {
		c.askOfCluster(plan.DoRename, planned.Name.String())
	}
	c.changeModes(c.nodes)
	if !prior.Nodes.IsNull() && !prior.RestartTriggers.Equal(planned.RestartTriggers) {
		c.goal.RestartToken = fmt.Sprintf("%x", sha256.Sum256([]byte(planned.RestartTriggers.String())))
		c.ask(plan.DoRestart, c.goal.Nodes.Without(c.goal.Maintenance...)...)
		c.uncertain = c.uncertain || !isKnown(ctx, planned.RestartTriggers)
	}
	if c.goal.Balance {
		c.balance(prior, planned, drift)
	}
	if c.goal.Flags != plan.LeaveFlags {
		c.enableFlags(!prior.EnableFeatureFlags.ValueBool() || !prior.HoldFeatureFlags.Equal(planned.HoldFeatureFlags), drift)
	}
	c.consent(c.goal.Consent, c.nodes.replaced)
	if !prior.OnDestroy.Equal(planned.OnDestroy) {
		c.putOffRepairs()
	}
	return c
}

// permit takes the permissions that this change introduces.
func (c *clusterChange) permit(prior, planned clusterModel) {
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
		c.ask(plan.DoRecover, c.goal.RecoverFrom)
		c.ask(plan.DoRejoinIfNeeded, c.goal.Nodes.Without(c.goal.RecoverFrom).Without(c.goal.Maintenance...).Without(c.nodes.replaced...).Without(c.nodes.added...)...)
	}
}

// checkConsent catches a misspelt name, which would leave the user sure of a consent that is not there.
func (c *clusterChange) checkConsent(prior clusterModel, diags *diag.Diagnostics) {
	strays := c.goal.Consent.Without(c.goal.Nodes...).Without(c.goal.Leaving...).Without(namesIn(prior.Members.Elements())...)
	if len(strays) == 0 {
		return
	}
	const title = "Node is not in nodes"
	detail := fmt.Sprintf("allow_data_loss_on names %s, which is neither in nodes nor known as a member. Names are case-sensitive.", strays)
	// An unlisted member may not have been seen yet, or an interrupted apply may have forgotten it.
	if c.goal.Unlisted != plan.KeepUnlisted {
		diags.AddAttributeWarning(path.Root("allow_data_loss_on"), title, detail)
	} else {
		diags.AddAttributeError(path.Root("allow_data_loss_on"), title, detail)
	}
}

// form has no refresh to go by, so its operations are conditional.
func (c *clusterChange) form(planned clusterModel) {
	if c.goal.ClusterID == "" {
		c.goal.Seed = broker.NodeName(planned.SeedNode.ValueString())
	}
	switch {
	case len(c.goal.Nodes) == 1:
		c.ask(plan.DoAdopt, c.goal.Nodes...)
	case c.goal.ClusterID != "":
		// An import changes no member. The next plan shows what the nodes lack.
		c.ask(plan.DoAdopt, c.goal.Nodes.Without(c.goal.Consent...)...)
		c.ask(plan.DoJoinUnlessMember, c.goal.Nodes.Where(c.goal.Consent.Has)...)
	case c.goal.Discovery:
		c.ask(plan.DoDiscover, c.goal.Nodes...)
	case c.goal.Seed != "":
		c.ask(plan.DoAdopt, c.goal.Seed)
		c.ask(plan.DoJoinUnlessMember, c.goal.Nodes.Without(c.goal.Seed)...)
	default:
		c.ask(plan.DoJoinUnlessSeed, c.goal.Nodes...)
	}
	if c.goal.Unlisted != plan.KeepUnlisted {
		c.goal.Unlisted = plan.ForgetAnyUnlisted
		c.askOfCluster(plan.DoForgetUnlisted, "")
		c.ask(plan.DoForget, c.goal.Consent.Without(c.goal.Nodes...)...)
	}
}

func (c *clusterChange) update(prior clusterModel, drift memory, permitted bool) {
	members := namesIn(prior.Members.Elements())
	c.changeNodes(c.nodes, drift, permitted, c.goal.Consent)
	c.ask(plan.DoAdopt, c.nodes.joining().Where(members.Has)...)
	if c.goal.Discovery {
		c.ask(plan.DoDiscover, c.nodes.joining().Without(members...)...)
	} else {
		c.ask(plan.DoJoin, c.nodes.joining().Without(members...)...)
	}
	c.ask(plan.DoForget, c.nodes.removed...)
	c.goal.Grow = len(c.nodes.replaced) > 0 || c.goal.Discovery && len(c.nodes.added) > 0

	switch unlisted := members.Without(c.goal.Nodes...).Without(c.goal.Leaving...); {
	case c.goal.Unlisted == plan.KeepUnlisted:
	case prior.UnlistedNodes.ValueString() != unlistedForget || permitted:
		c.ask(plan.DoForget, unlisted...)
	default:
		c.drift(drift.Tasks, unlisted, nil)
	}
}

func (c *clusterChange) enableFlags(newly bool, drift memory) {
	pending := slices.DeleteFunc(slices.Clone(drift.PendingFlags), func(flag string) bool {
		return slices.Contains(c.goal.HeldFlags, flag) || flag == broker.KhepriFlag && drift.KhepriLosesData && len(c.goal.Consent) == 0
	})
	if newly {
		c.goal.Flags = plan.EnableFlags
	}
	switch {
	case len(c.list) > 0:
		c.add(plan.Operation{Verb: plan.DoEnableAnyFlags})
	case len(pending) > 0:
		c.add(plan.Operation{Verb: plan.DoEnableFlags, Value: strings.Join(pending, ", ")})
	}
	c.configured = c.configured || newly && len(c.list) > 0
}

// balance gives counts only where the refresh worked from the same settings and members.
func (c *clusterChange) balance(prior, planned clusterModel, drift memory) {
	c.uncertain = c.uncertain || planned.MinReplicas.IsUnknown()
	switch {
	case !prior.Placement.Equal(planned.Placement) || !prior.MinReplicas.Equal(planned.MinReplicas):
		c.askOfCluster(plan.DoPlaceAny, "")
	case len(c.list) > 0:
		c.add(plan.Operation{Verb: plan.DoPlaceAny})
	case len(drift.Turnover) > 0:
		c.add(plan.Operation{Verb: plan.DoPlaceAny})
		for _, line := range plan.DescribeTurnover(drift.Turnover) {
			c.add(plan.Operation{Verb: plan.DoPlace, Value: line})
		}
	}
	c.goal.Rebalance = true
}
