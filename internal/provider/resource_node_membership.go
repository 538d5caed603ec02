package provider

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"time"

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
	current.goal.Claim = current.claim(state.name(), m)
	fleet := r.fleetOfPeers(current.everyone, m.Pins, state.name())
	outcome := fleet.Preview(ctx, current.goal)
	r.reportRefresh(outcome, &resp.Diagnostics)
	state.MovedAside = movedAside(ctx, state.MovedAside, broker.Names{state.name()}, fleet, outcome, &resp.Diagnostics)
	m.refresh(current.nodes.after, outcome)
	m.Pins, state.Operations = r.repin(current.everyone, m.Pins, outcome.Cluster), stringList(nil)
	if outcome.Cluster != nil {
		state.observe(outcome.Cluster)
	} else if outcome.NotRunning.Has(state.name()) {
		state.Running = types.BoolValue(false)
	}
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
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
	claim := change.claim(t.planned.name(), t.memory)
	claim.Token, change.goal.Claim = cmp.Or(claim.Token, plan.NewClaimToken(rand.Text(), claim.InstanceID)), claim
	contacts := change.everyone
	if from, follows := r.predecessors.of(t.planned.peers(ctx, diags)); follows && claim.IsNew {
		contacts, change.goal.ClusterID = maps.Clone(from.nodes), cmp.Or(change.goal.ClusterID, from.clusterID)
		maps.Copy(contacts, change.everyone)
	}
	fleet := r.fleetOfPeers(contacts, t.memory.Pins, claim.Node)
	work := beginWork("membership of " + string(claim.Node))
	defer work.record(diags)
	outcome := fleet.Converge(ctx, change.applying(change.goal), work.follow)
	if !r.report(outcome, t.planned.locate, diags) {
		return
	}
	t.planned.observe(outcome.Cluster)
	t.planned.MovedAside = movedAside(ctx, t.prior.MovedAside, broker.Names{claim.Node}, fleet, outcome, diags)
	t.memory = memory{
		Claim: claim.Token, Pins: r.repin(change.everyone, t.memory.Pins, outcome.Cluster),
		DataSince: t.memory.DataSince.after(change.nodes, outcome.Cluster),
	}
}

func (r *membershipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	m := recall(ctx, req.Private, &resp.Diagnostics)
	goal, everyone := state.leaving(ctx, plan.Apply, m, &resp.Diagnostics)
	limit, invalid := state.Timeouts.Delete(ctx, defaultTimeout)
	if resp.Diagnostics.Append(invalid...); state.OnDestroy.ValueString() != destroyLeave || resp.Diagnostics.HasError() {
		return
	}
	if m.Handover != nil {
		r.handsOver.Store(true)
		r.predecessors.add(m.Handover, predecessor{goal.ClusterID, everyone.without(state.name())})
		// The last machine waits for all the others.
		limit = m.Handover.Timeout * time.Duration(max(1, len(state.Members.Elements())))
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	work := beginWork("departure of " + string(state.name()))
	defer work.record(&resp.Diagnostics)
	r.report(r.fleetOfPeers(everyone, m.Pins, state.name()).Converge(ctx, goal, work.follow), inNodes(nil), &resp.Diagnostics)
}
