package provider

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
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

type membershipModel struct {
	Name             types.String   `tfsdk:"name"`
	Node             types.Object   `tfsdk:"node"`
	Peers            types.Map      `tfsdk:"peers"`
	ClusterID        types.String   `tfsdk:"cluster_id"`
	AllowDataLoss    types.Bool     `tfsdk:"allow_data_loss"`
	MinReplicas      types.Int64    `tfsdk:"min_replicas"`
	CheckStreamPorts types.Bool     `tfsdk:"check_stream_ports"`
	OnDestroy        types.String   `tfsdk:"on_destroy"`
	Timeouts         timeouts.Value `tfsdk:"timeouts"`

	Running    types.Bool `tfsdk:"running"`
	Members    types.List `tfsdk:"members"`
	Operations types.List `tfsdk:"operations"`
}

func (r *membershipResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_node_membership"
}

func (r *membershipResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

func (r *membershipResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One node's membership of a cluster, under the same guards as `rabbitmq_cluster`. It sees only its own machine, " +
			"so it cannot tell that a plan replaces several at once: list a cluster's core in `rabbitmq_cluster`.",
		Attributes: map[string]schema.Attribute{
			"name": schema.StringAttribute{
				Required: true, Validators: []validator.String{nodeNameValidator},
				PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
				MarkdownDescription: "The node's full name, such as `rabbit@mq4`.",
			},
			"node": schema.SingleNestedAttribute{
				Required: true, Attributes: nodeAttributes(), Validators: []validator.Object{nodeValidator{}},
				MarkdownDescription: "The node, with exactly one of `ssh`, `docker` and `exec`.",
			},
			"peers": nodesAttribute("Members to work through. Any healthy one serves."),
			"cluster_id": schema.StringAttribute{
				Optional: true, Computed: true, PlanModifiers: stableID,
				MarkdownDescription: "The cluster to belong to. Left out, it is pinned to that of the peers on create.",
			},
			"allow_data_loss": flagAttribute(false, "Lets this change give up the node's data, which is moved aside. It counts until the "+
				"apply that sets it succeeds, and again for a destroy."),
			"min_replicas":       minReplicasAttribute,
			"check_stream_ports": checkStreamPortsAttribute,
			"on_destroy":         choice{destroyLeave, destroyAbandon}.attribute("`leave` removes the node from the cluster. `abandon` contacts no node."),
			"timeouts":           timeoutsAttribute(ctx, true),

			"running":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the node is a member and has fully booted."},
			"members":    membersAttribute,
			"operations": operationsAttribute,
		},
	}
}

func (r *membershipResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config membershipModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	if config.Name.IsUnknown() || config.Peers.IsUnknown() || resp.Diagnostics.HasError() {
		return
	}
	name, peers := config.name(), config.peers(ctx, &resp.Diagnostics)
	if len(peers) == 0 {
		resp.Diagnostics.AddAttributeError(path.Root("peers"), "No peers", "peers needs a member other than the node itself.")
	}
	everyone := config.own(ctx, &resp.Diagnostics)
	maps.Copy(everyone, peers)
	for _, peer := range peers.names().Where(func(peer cluster.Name) bool { return sameNode(name, peer, everyone) }) {
		resp.Diagnostics.AddAttributeError(path.Root("node"), "Machine is listed twice", fmt.Sprintf("%s and its peer %s lead to the same machine.", name, peer))
	}
}

func (m membershipModel) name() cluster.Name { return cluster.Name(m.Name.ValueString()) }

// own is empty before the node has a name.
func (m membershipModel) own(ctx context.Context, diags *diag.Diagnostics) nodeSet {
	if m.name() == "" {
		return nodeSet{}
	}
	return nodeSet{m.name(): decodeNode(ctx, m.Node, diags)}
}

func (m membershipModel) peers(ctx context.Context, diags *diag.Diagnostics) nodeSet {
	peers := decodeNodes(ctx, m.Peers, diags)
	delete(peers, m.name())
	return peers
}

func (m membershipModel) locate(name cluster.Name) path.Path {
	if name == m.name() {
		return path.Root("node")
	}
	return path.Empty()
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
	var plan membershipModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	ctx, cancel := within(ctx, plan.Timeouts.Create, &resp.Diagnostics)
	defer cancel()
	if m, ok := r.apply(ctx, membershipModel{}, &plan, memory{Claim: rand.Text()}, &resp.Diagnostics); ok {
		m.save(ctx, resp.Private, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *membershipResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var prior, plan membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	ctx, cancel := within(ctx, plan.Timeouts.Update, &resp.Diagnostics)
	defer cancel()
	if m, ok := r.apply(ctx, prior, &plan, recall(ctx, req.Private, &resp.Diagnostics), &resp.Diagnostics); ok {
		m.save(ctx, resp.Private, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *membershipResource) apply(ctx context.Context, prior membershipModel, plan *membershipModel, m memory, diags *diag.Diagnostics) (memory, bool) {
	change := newMembershipChange(ctx, prior, *plan, m, diags)
	if diags.HasError() || len(change.lines) == 0 {
		return m, !diags.HasError()
	}
	change.goal.Claim = &cluster.Claim{Node: plan.name(), Token: m.Claim}
	outcome := r.fleet(change.everyone, m.Pins).Converge(ctx, change.applying(change.goal), logProgress(ctx))
	if !r.report(outcome, plan.locate, diags) {
		return m, false
	}
	plan.observe(outcome.Cluster)
	return memory{Claim: m.Claim, Pins: r.repin(change.everyone, m.Pins)}, true
}

func (r *membershipResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	var state membershipModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	m, current := recall(ctx, req.Private, &resp.Diagnostics), newMembershipChange(ctx, state, state, memory{}, &resp.Diagnostics)
	ctx, cancel := within(ctx, state.Timeouts.Delete, &resp.Diagnostics)
	defer cancel()
	if state.OnDestroy.ValueString() == destroyLeave && !resp.Diagnostics.HasError() {
		outcome := r.fleet(current.everyone, m.Pins).Converge(ctx, current.leaving(state, m.Claim), logProgress(ctx))
		r.report(outcome, inNodes(nil), &resp.Diagnostics)
	}
}
