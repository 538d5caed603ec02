package provider

import (
	"context"
	"fmt"
	"maps"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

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
	MovedAside types.Map  `tfsdk:"moved_aside"`
	Operations types.List `tfsdk:"operations"`
}

func (m membershipModel) name() broker.NodeName { return broker.NodeName(m.Name.ValueString()) }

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

func (m membershipModel) everyone(ctx context.Context, diags *diag.Diagnostics) nodeSet {
	everyone := m.own(ctx, diags)
	maps.Copy(everyone, m.peers(ctx, diags))
	return everyone
}

func (m membershipModel) locate(name broker.NodeName) path.Path {
	if name == m.name() {
		return path.Root("node")
	}
	return path.Empty()
}

func (r *membershipResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One node's membership of a cluster, under the same guards as `rabbitmq_cluster`. Before Terraform destroys " +
			"or replaces its machine, it moves everything off the node. Memberships take turns, so one apply can replace every machine.",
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
			"peers": nodesAttribute("Members to work through. Any healthy one serves. Memberships that list their own node too form a cluster among themselves."),
			"cluster_id": schema.StringAttribute{
				Optional: true, Computed: true, PlanModifiers: stableID,
				MarkdownDescription: "The cluster to belong to. Left out, it is pinned to that of the peers on create.",
			},
			"allow_data_loss": flagAttribute(false, "Lets this change give up what the node holds and cannot hand over. It counts until the "+
				"apply that sets it succeeds, and again for a destroy, but not for a later replacement."),
			"min_replicas":       minReplicasAttribute,
			"check_stream_ports": checkStreamPortsAttribute,
			"on_destroy":         choice{destroyLeave, destroyAbandon}.attribute("`leave` moves everything off the node and removes it from the cluster. `abandon` contacts no node."),
			"timeouts":           timeoutsAttribute(ctx, timeouts.Opts{Create: true, Update: true, Delete: true}),

			"running":     schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether the node is a member and has fully booted."},
			"members":     membersAttribute,
			"moved_aside": movedAsideAttribute,
			"operations":  operationsAttribute,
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
	everyone := config.everyone(ctx, &resp.Diagnostics)
	for _, peer := range peers.names().Where(func(peer broker.NodeName) bool { return sameNode(name, peer, everyone) }) {
		resp.Diagnostics.AddAttributeError(path.Root("node"), "Machine is listed twice", fmt.Sprintf("%s and its peer %s lead to the same machine.", name, peer))
	}
}
