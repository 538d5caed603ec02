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

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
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

func (m *membershipModel) observe(status *plan.Status) {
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
	r.reportRefresh(outcome, &resp.Diagnostics)
	m.refresh(current.nodes.after, outcome)
	m.Pins, state.Operations = r.repin(current.everyone, m.Pins), stringList(nil)
	if outcome.Cluster != nil {
		state.observe(outcome.Cluster)
	} else if outcome.NotRunning.Has(state.name()) {
		state.Running = types.BoolValue(false)
	}
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *membershipResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var prior, planned membershipModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	if !req.Plan.Raw.IsNull() {
		resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	}
	m := recall(ctx, req.Private, &resp.Diagnostics)
	// Under another name, this membership is deleted and a new one is planned.
	if !req.State.Raw.IsNull() && !prior.Name.Equal(planned.Name) {
		if prior.OnDestroy.ValueString() == destroyLeave {
			current := newMembershipChange(ctx, prior, prior, memory{}, &resp.Diagnostics)
			r.report(r.fleet(current.everyone, m.Pins).Preview(ctx, current.leaving(plan.Preview, prior, m.Claim)), inNodes(nil), &resp.Diagnostics)
		}
		return
	}
	change := newMembershipChange(ctx, prior, planned, m, &resp.Diagnostics)
	if prior.AllowDataLoss.ValueBool() && planned.AllowDataLoss.ValueBool() {
		resp.Diagnostics.AddWarning(string(plan.StaleConsent), fmt.Sprintf("An earlier apply used allow_data_loss for %s, so it now "+
			"counts only for a destroy. To give it again, apply without it first.", planned.name()))
	}
	if resp.Diagnostics.HasError() || req.Plan.Raw.IsNull() || change.isUnchanged(req) {
		return
	}

	var idle bool
	if planned.Operations, idle = change.planned(req, &resp.Diagnostics); idle {
		planned.Running, planned.Members = prior.Running, prior.Members
	} else {
		planned.Running, planned.Members = types.BoolUnknown(), types.ListUnknown(types.StringType)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)
	if !change.configured || planned.Peers.IsUnknown() && len(change.nodes.replaced) == 0 {
		return
	}
	var ranAtRefresh broker.Names
	if prior.Running.ValueBool() {
		ranAtRefresh = change.goal.Nodes
	}
	goal, before := change.previewing(change.goal, change.nodes.machines(m, ranAtRefresh)), prior.everyone(ctx, &resp.Diagnostics)
	goal.ClusterID = cmp.Or(goal.ClusterID, prior.ClusterID.ValueString())
	r.preview(ctx, goal, before, change.everyone, m.Pins, planned.locate, &resp.Diagnostics)
}

func (r *membershipResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	create(ctx, req, resp, r.apply)
}

func (r *membershipResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	update(ctx, req, resp, r.apply)
}

func (r *membershipResource) apply(ctx context.Context, t *transition[membershipModel], diags *diag.Diagnostics) {
	change := newMembershipChange(ctx, t.prior, t.planned, t.memory, diags)
	if diags.HasError() || len(change.list) == 0 {
		return
	}
	change.goal.Claim = &plan.Claim{Node: t.planned.name(), Token: cmp.Or(t.memory.Claim, rand.Text())}
	outcome := r.fleet(change.everyone, t.memory.Pins).Converge(ctx, change.applying(change.goal), logProgress(ctx))
	if !r.report(outcome, t.planned.locate, diags) {
		return
	}
	t.planned.observe(outcome.Cluster)
	t.memory = memory{
		Claim: change.goal.Claim.Token, Pins: r.repin(change.everyone, t.memory.Pins),
		DataSince: t.memory.DataSince.after(change.nodes, outcome.Cluster),
	}
}

func (r *membershipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	m, current := recall(ctx, req.Private, &resp.Diagnostics), newMembershipChange(ctx, state, state, memory{}, &resp.Diagnostics)
	ctx, cancel := within(ctx, state.Timeouts, timeouts.Value.Delete, &resp.Diagnostics)
	defer cancel()
	if state.OnDestroy.ValueString() == destroyLeave && !resp.Diagnostics.HasError() {
		outcome := r.fleet(current.everyone, m.Pins).Converge(ctx, current.leaving(plan.Apply, state, m.Claim), logProgress(ctx))
		r.report(outcome, inNodes(nil), &resp.Diagnostics)
	}
}
