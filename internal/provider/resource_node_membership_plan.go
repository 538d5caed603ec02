package provider

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// ModifyPlan is called twice for a replacement: with the state, and then as for a
// create, but with the private state of the first call.
func (r *membershipResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var prior, planned membershipModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	if !req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	}
	m := recall(ctx, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	if req.State.Raw.IsNull() {
		r.planChange(ctx, prior, planned, m, req, resp)
		return
	}

	if !decodeNode(ctx, prior.Node, &resp.Diagnostics).InstanceID.IsNull() && prior.OnDestroy.ValueString() == destroyLeave {
		r.departures.with(prior.ClusterID.ValueString(), func(c *clusterDepartures) { c.guarded = c.guarded.With(prior.name()) })
	}
	m.Handover = nil
	if !req.Plan.Raw.IsNull() {
		resp.RequiresReplace = prior.replacedBy(ctx, planned, &resp.Diagnostics)
	}
	switch {
	case len(resp.RequiresReplace) == 0 && prior.Name.Equal(planned.Name):
		r.planChange(ctx, prior, planned, m, req, resp)
	case prior.OnDestroy.ValueString() == destroyLeave:
		if !req.Plan.Raw.IsNull() {
			m.Handover = newHandover(ctx, prior, planned, &resp.Diagnostics)
		}
		r.planDelete(ctx, prior, m, !req.Plan.Raw.IsNull(), &resp.Diagnostics)
	}
	m.save(ctx, resp.Private, &resp.Diagnostics)
}

func (r *membershipResource) planDelete(ctx context.Context, prior membershipModel, m memory, replaced bool, diags *diag.Diagnostics) {
	goal, everyone := prior.leaving(ctx, plan.Preview, m, diags)
	own, fleet := prior.name(), r.fleetOfPeers(everyone, m.Pins, prior.name())
	leaving, consenting := r.departures.with(goal.ClusterID, func(c *clusterDepartures) {
		c.deletes[own] = plannedDelete{goal.Claim.InstanceID != "", replaced, goal.Consent.Has(own)}
	}).leavingForGood()
	members := namesIn(prior.Members.Elements())
	// The membership that is planned last sees that none stays.
	if !replaced && len(members.Without(leaving...)) == 0 {
		goal.Leaving, goal.Evacuating, goal.Consent = members.With(own), members.With(own), consenting
	}
	// A Delete finds nothing to do for a node that has left, and its machine may hold data all the same.
	if goal.Claim.InstanceID != "" && !members.Has(own) {
		alone := goal
		alone.Machines = map[broker.NodeName]plan.Machine{own: {Fate: plan.ToBeReplaced, HasID: true}}
		if !r.report(fleet.CheckMachines(ctx, alone), inNodes(nil), diags) {
			return
		}
	}
	if !members.Has(own) || r.report(r.departures.leave(goal.ClusterID, own), inNodes(nil), diags) {
		r.report(fleet.Preview(ctx, goal), inNodes(nil), diags)
	}
}

func (r *membershipResource) planChange(ctx context.Context, prior, planned membershipModel, m memory, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	creates, drift := req.State.Raw.IsNull(), m
	if creates {
		// The plan that Terraform makes again during the apply has no private state.
		drift = memory{}
	}
	change := newMembershipChange(ctx, prior, planned, drift, &resp.Diagnostics)
	if prior.AllowDataLoss.ValueBool() && planned.AllowDataLoss.ValueBool() {
		resp.Diagnostics.AddWarning(string(plan.StaleConsent), fmt.Sprintf("An earlier apply used allow_data_loss for %s, so it now "+
			"counts only for a destroy. To give it again, apply without it first.", planned.name()))
	}
	if resp.Diagnostics.HasError() || change.isUnchanged(req) {
		return
	}

	var idle bool
	if planned.Operations, idle = change.planned(req, &resp.Diagnostics); idle {
		planned.Running, planned.Members, planned.MovedAside = prior.Running, prior.Members, prior.MovedAside
	} else {
		planned.Running, planned.Members, planned.MovedAside = types.BoolUnknown(), types.ListUnknown(types.StringType), types.MapUnknown(sizesType)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)
	if !creates && (change.has(plan.DoRetire) || change.nodes.after[planned.name()].Retire.IsUnknown()) {
		r.report(r.departures.leave(prior.ClusterID.ValueString(), prior.name()), inNodes(nil), &resp.Diagnostics)
	}
	if !change.configured || m.Handover != nil || planned.Peers.IsUnknown() && len(change.nodes.replaced) == 0 {
		return
	}
	var ranAtRefresh broker.Names
	if prior.Running.ValueBool() {
		ranAtRefresh = broker.Names{prior.name()}
	}
	goal, before := change.previewing(change.goal, change.nodes.machines(m, ranAtRefresh)), prior.everyone(ctx, &resp.Diagnostics)
	goal.ClusterID, goal.Claim = cmp.Or(goal.ClusterID, prior.ClusterID.ValueString()), change.claim(planned.name(), drift)
	if own := change.nodes.after[planned.name()]; creates && (own.InstanceID.IsUnknown() || own.VolumeID.IsUnknown()) {
		r.planNewMachine(ctx, goal, change.everyone, planned.locate, &resp.Diagnostics)
		return
	}
	r.preview(ctx, goal, before, change.everyone, m.Pins, planned.locate, &resp.Diagnostics)
}

// planNewMachine is for a membership whose machine Terraform has yet to make. A member
// of its name is on one that a failed apply left with no membership, and that may go first.
func (r *membershipResource) planNewMachine(ctx context.Context, goal plan.Goal, everyone nodeSet, locate locator, diags *diag.Diagnostics) {
	own := goal.Claim.Node
	fleet := r.fleet(everyone.without(own), nil)
	outcome := fleet.Preview(ctx, goal)
	status := outcome.Cluster
	if !r.reportPreview(outcome, true, locate, diags) || status == nil || !status.Members.Has(own) {
		return
	}
	held := func() bool { return r.departures.held(ctx, status.ID, broker.Names{own}).Has(own) }
	switch turn := status.Turn; {
	case turn != nil && turn.Node == own && turn.Volume != "" && turn.Volume == everyone[own].VolumeID.ValueString():
	case status.Running[own].Phase != broker.Running || status.Drained.Has(own):
		machine := plan.Machine{Fate: plan.ToBeReplaced, HasID: true, Held: held()}
		goal.ClusterID, goal.Machines = status.ID, map[broker.NodeName]plan.Machine{own: machine}
		r.reportPreview(fleet.CheckMachines(ctx, goal), true, locate, diags)
	case !held():
		diags.AddAttributeError(locate(own), string(plan.StillServes), fmt.Sprintf("%s is a running member, and the plan makes a new "+
			"machine for it before any membership guards the one that it runs on. Apply first with that machine as it is (untainted, and "+
			"with its present image), so that this membership adopts it.", own))
	}
}
