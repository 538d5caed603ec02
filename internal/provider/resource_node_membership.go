package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/cluster"
)

var (
	_ resource.ResourceWithConfigure      = (*membershipResource)(nil)
	_ resource.ResourceWithValidateConfig = (*membershipResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*membershipResource)(nil)
)

type membershipResource struct{ configured }

func newMembershipResource() resource.Resource { return &membershipResource{} }

func (r *membershipResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node_membership"
}

func (r *membershipResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

func (m *membershipModel) observe(status *cluster.Status) {
	_, running := status.Running[m.name()]
	m.ClusterID, m.Running, m.Members = types.StringValue(status.ID), types.BoolValue(running), stringList(status.Members.Strings())
}

func (r *membershipResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	m, current := recall(ctx, req.Private, &resp.Diagnostics), newMembershipChange(ctx, state, state, memory{}, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	outcome := r.fleet(current.everyone, m.Pins).Preview(ctx, current.goal)
	r.warn(&resp.Diagnostics, outcome.Warnings...)
	m.Tasks, m.Pins, state.Operations = outcome.Tasks, r.repin(current.everyone, m.Pins), stringList(nil)
	if outcome.Cluster != nil {
		state.observe(outcome.Cluster)
	} else if outcome.Absent.Has(state.name()) {
		state.Running = types.BoolValue(false)
	}
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *membershipResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var prior, plan membershipModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	if !req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	}
	m := recall(ctx, req.Private, &resp.Diagnostics)
	// Under another name, this membership is deleted and a new one is planned.
	if !req.State.Raw.IsNull() && !prior.Name.Equal(plan.Name) {
		if prior.OnDestroy.ValueString() == destroyLeave {
			current := newMembershipChange(ctx, prior, prior, memory{}, &resp.Diagnostics)
			r.report(r.fleet(current.everyone, m.Pins).Preview(ctx, current.leaving(prior, m.Claim)), inNodes(nil), &resp.Diagnostics)
		}
		return
	}
	change := newMembershipChange(ctx, prior, plan, m, &resp.Diagnostics)
	if prior.AllowDataLoss.ValueBool() && plan.AllowDataLoss.ValueBool() {
		resp.Diagnostics.AddWarning(string(cluster.StaleConsent), fmt.Sprintf("An earlier apply used allow_data_loss for %s, so it now "+
			"counts only for a destroy. To give it again, apply without it first.", plan.name()))
	}
	if resp.Diagnostics.HasError() || req.Plan.Raw.IsNull() || change.isUnchanged(req) {
		return
	}

	var idle bool
	if plan.Operations, idle = change.plan(req, &resp.Diagnostics); idle {
		plan.Running, plan.Members = prior.Running, prior.Members
	} else {
		plan.Running, plan.Members = types.BoolUnknown(), types.ListUnknown(types.StringType)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)
	if change.configured && !plan.Peers.IsUnknown() {
		goal := change.previewing(change.goal, change.nodes.replaced)
		// The peers may be about to form their cluster in this same plan.
		goal.Changing = goal.ClusterID != ""
		r.report(r.fleet(change.everyone, m.Pins).Preview(ctx, goal), plan.locate, &resp.Diagnostics)
	}
}

func (r *membershipResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	create(ctx, req, resp, r.apply)
}

func (r *membershipResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	update(ctx, req, resp, r.apply)
}

func (r *membershipResource) apply(ctx context.Context, t *transition[membershipModel], diags *diag.Diagnostics) {
	change := newMembershipChange(ctx, t.prior, t.plan, t.memory, diags)
	if diags.HasError() || len(change.lines) == 0 {
		return
	}
	change.goal.Claim = &cluster.Claim{Node: t.plan.name(), Token: cmp.Or(t.memory.Claim, rand.Text())}
	outcome := r.fleet(change.everyone, t.memory.Pins).Converge(ctx, change.applying(change.goal), logProgress(ctx))
	if !r.report(outcome, t.plan.locate, diags) {
		return
	}
	t.plan.observe(outcome.Cluster)
	t.memory = memory{Claim: change.goal.Claim.Token, Pins: r.repin(change.everyone, t.memory.Pins)}
}

func (r *membershipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	m, current := recall(ctx, req.Private, &resp.Diagnostics), newMembershipChange(ctx, state, state, memory{}, &resp.Diagnostics)
	ctx, cancel := within(ctx, state.Timeouts, timeouts.Value.Delete, &resp.Diagnostics)
	defer cancel()
	if state.OnDestroy.ValueString() == destroyLeave && !resp.Diagnostics.HasError() {
		outcome := r.fleet(current.everyone, m.Pins).Converge(ctx, current.leaving(state, m.Claim), logProgress(ctx))
		r.report(outcome, inNodes(nil), &resp.Diagnostics)
	}
}
