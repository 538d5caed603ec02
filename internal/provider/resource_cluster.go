package provider

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

var (
	_ resource.ResourceWithConfigure      = (*clusterResource)(nil)
	_ resource.ResourceWithValidateConfig = (*clusterResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*clusterResource)(nil)
	_ resource.ResourceWithImportState    = (*clusterResource)(nil)
)

type clusterResource struct{ configured }

func newClusterResource() resource.Resource { return &clusterResource{} }

func (r *clusterResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_cluster"
}

func (r *clusterResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

func (r *clusterResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	id := strings.TrimSpace(req.ID)
	if !strings.HasPrefix(id, "rabbitmq-cluster-id") {
		resp.Diagnostics.AddError("Invalid cluster ID", fmt.Sprintf("%q is not a cluster's internal ID, which starts with "+
			"rabbitmq-cluster-id. `rabbitmqctl list_global_parameters` shows it as internal_cluster_id.", id))
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root("id"), id)...)
}

func (m *clusterModel) observe(ctx context.Context, status *plan.Status, diags *diag.Diagnostics) {
	var invalid diag.Diagnostics
	m.ID, m.Members = types.StringValue(status.ID), stringList(status.Members.Strings())
	m.Status, invalid = types.ObjectValueFrom(ctx, m.Status.AttributeTypes(ctx), newStatusModel(status))
	diags.Append(invalid...)
}

func (r *clusterResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state clusterModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	nodes, m := decodeNodes(ctx, state.Nodes, &resp.Diagnostics), recall(ctx, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() || nodes == nil {
		return
	}
	// State that is older than this attribute has no value for it.
	if state.Placement.IsNull() {
		state.Placement = types.StringValue(placementKeep)
	}
	fleet := r.fleet(nodes, m.Pins)
	outcome := fleet.Preview(ctx, state.goal(nodes))
	r.reportRefresh(outcome, &resp.Diagnostics)
	state.MovedAside = movedAside(ctx, state.MovedAside, nodes.names(), fleet, outcome, &resp.Diagnostics)
	m.refresh(nodes, outcome)
	m.Pins, state.Operations = r.repin(nodes, m.Pins, nil), stringList(nil)
	if status := outcome.Cluster; status != nil {
		state.observe(ctx, status, &resp.Diagnostics)
		m.PendingFlags, m.KhepriLosesData = status.PendingFlags, status.KhepriLosesData
		if !state.Name.IsNull() && status.Name != "" {
			state.Name = types.StringValue(status.Name)
		}
		for _, name := range m.Removed.Where(status.Members.Has).Without(m.Claimed...) {
			r.warn(&resp.Diagnostics, plan.Finding{Title: plan.Returned, Node: name, Detail: fmt.Sprintf("%s was removed, and has "+
				"joined again, most likely through peer discovery after a restart. Take it out of discovery, and set unlisted_nodes = "+
				"\"forget\" to remove it once more. To keep it, list it in nodes.", name)})
		}
	} else {
		state.Status = withoutRunning(ctx, state.Status, outcome.NotRunning, &resp.Diagnostics)
	}
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *clusterResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	var prior, planned clusterModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	m := recall(ctx, req.Private, &resp.Diagnostics)
	if req.Plan.Raw.IsNull() {
		if fleet, goal, dissolves := r.dissolution(ctx, prior, m, &resp.Diagnostics); dissolves {
			r.report(fleet.Preview(ctx, goal), inNodes(nil), &resp.Diagnostics)
		}
		return
	}
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	change := newClusterChange(ctx, prior, planned, m, &resp.Diagnostics)
	if len(change.spent) > 0 {
		resp.Diagnostics.AddWarning(string(plan.StaleConsent), fmt.Sprintf("An earlier apply used %s, so it permits nothing more. Remove "+
			"it. To give it again, apply without it first.", strings.Join(change.spent, " and ")))
	}
	if resp.Diagnostics.HasError() || change.isUnchanged(req) {
		return
	}

	var idle bool
	if planned.Operations, idle = change.planned(req, &resp.Diagnostics); idle {
		planned.Members, planned.Status, planned.MovedAside = prior.Members, prior.Status, prior.MovedAside
	} else {
		planned.Members, planned.Status = types.ListUnknown(types.StringType), types.ObjectUnknown(planned.Status.AttributeTypes(ctx))
		planned.MovedAside = types.MapUnknown(sizesType)
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)
	change.checkConsent(prior, &resp.Diagnostics)
	switch nodes := change.nodes; {
	case resp.Diagnostics.HasError():
	case planned.Nodes.IsUnknown() && !req.State.Raw.IsNull():
		refreshed := r.fleet(nodes.before, m.Pins).Preview(ctx, prior.goal(nodes.before))
		r.report(plan.CheckUnknownNodes(refreshed, r.departures.of(prior.ID.ValueString()).guarded), inNodes(nil), &resp.Diagnostics)
	case change.configured:
		goal := change.previewing(change.goal, nodes.machines(m, runningIn(prior.Status)))
		// The Delete of a membership runs before its machine goes, and has made its own plan.
		held := r.departures.held(ctx, goal.ClusterID, r.awaited(nodes, m))
		maps.DeleteFunc(goal.Machines, func(name broker.NodeName, _ plan.Machine) bool { return held.Has(name) })
		goal.Leaving, goal.Scope.Nodes = goal.Leaving.Without(held...), goal.Scope.Nodes.Without(held...)
		r.preview(ctx, goal, nodes.before, nodes.contactable(), m.Pins, inNodes(nodes.after), &resp.Diagnostics)
	}
}

// awaited are the dropped entries whose membership may be in this plan too.
func (r *clusterResource) awaited(nodes nodeChange, m memory) broker.Names {
	if !r.refreshed.Load() {
		return nil
	}
	return nodes.removed.Where(m.Claimed.Has)
}

func (r *clusterResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	create(ctx, req, resp, r.apply)
}

func (r *clusterResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	update(ctx, req, resp, r.apply)
}

func (r *clusterResource) apply(ctx context.Context, t *transition[clusterModel], diags *diag.Diagnostics) {
	change := newClusterChange(ctx, t.prior, t.planned, t.memory, diags)
	if diags.HasError() || len(change.list) == 0 {
		return
	}
	fleet := r.fleet(change.nodes.contactable(), t.memory.Pins)
	work := beginWork(subjectOf("cluster", change.goal.Nodes))
	defer work.record(diags)
	outcome := fleet.Converge(ctx, change.applying(change.goal), work.follow)
	if !r.report(outcome, inNodes(change.nodes.after), diags) {
		return
	}
	t.planned.observe(ctx, outcome.Cluster, diags)
	t.planned.MovedAside = movedAside(ctx, t.prior.MovedAside, change.nodes.after.names(), fleet, outcome, diags)
	forgotten := namesIn(t.prior.Members.Elements()).Where(change.scope().Nodes.Has).Without(outcome.Cluster.Members...)
	t.memory = memory{
		Removed: t.memory.Removed.With(forgotten...).Without(change.nodes.after.names()...), Pins: r.repin(change.nodes.after, t.memory.Pins, nil),
		DataSince: t.memory.DataSince.after(change.nodes, outcome.Cluster),
	}
}

// Delete has its own guards, because a taint or -replace reaches it with no destroy plan.
func (r *clusterResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state clusterModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	ctx, cancel := within(ctx, state.Timeouts, timeouts.Value.Delete, &resp.Diagnostics)
	defer cancel()
	if fleet, goal, dissolves := r.dissolution(ctx, state, recall(ctx, req.Private, &resp.Diagnostics), &resp.Diagnostics); dissolves {
		goal.Mode = plan.Apply
		work := beginWork(subjectOf("dissolution", goal.Nodes))
		defer work.record(&resp.Diagnostics)
		r.report(fleet.Converge(ctx, goal, work.follow), inNodes(nil), &resp.Diagnostics)
	}
}

func (r *clusterResource) dissolution(ctx context.Context, state clusterModel, m memory, diags *diag.Diagnostics) (converge.Fleet, plan.Goal, bool) {
	nodes := decodeNodes(ctx, state.Nodes, diags)
	if state.OnDestroy.ValueString() != destroyDissolve || diags.HasError() {
		return converge.Fleet{}, plan.Goal{}, false
	}
	goal, fleet := state.goal(nodes), r.fleet(nodes, m.Pins)
	goal.Seed, goal.Consent = broker.NodeName(state.SeedNode.ValueString()), namesIn(state.AllowDataLossOn.Elements())
	return fleet, fleet.Dissolving(ctx, goal), true
}
