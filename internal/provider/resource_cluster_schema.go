package provider

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/mapdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/setdefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

const (
	unlistedIgnore     = "ignore"
	unlistedForget     = "forget"
	formationManual    = "manual"
	formationDiscovery = "discovery"
	placementKeep      = "keep"
	placementBalanced  = "balanced"
	destroyAbandon     = "abandon"
	destroyDissolve    = "dissolve"
	destroyLeave       = "leave"

	defaultMinReplicas = 3
)

type clusterModel struct {
	Nodes               types.Map      `tfsdk:"nodes"`
	Name                types.String   `tfsdk:"name"`
	SeedNode            types.String   `tfsdk:"seed_node"`
	AllowDataLossOn     types.Set      `tfsdk:"allow_data_loss_on"`
	AllowMajorityChange types.Bool     `tfsdk:"allow_majority_change"`
	RecoverFrom         types.String   `tfsdk:"recover_from"`
	MinReplicas         types.Int64    `tfsdk:"min_replicas"`
	Placement           types.String   `tfsdk:"placement"`
	UnlistedNodes       types.String   `tfsdk:"unlisted_nodes"`
	Formation           types.String   `tfsdk:"formation"`
	CheckStreamPorts    types.Bool     `tfsdk:"check_stream_ports"`
	RestartTriggers     types.Map      `tfsdk:"restart_triggers"`
	EnableFeatureFlags  types.Bool     `tfsdk:"enable_feature_flags"`
	HoldFeatureFlags    types.Set      `tfsdk:"hold_feature_flags"`
	OnDestroy           types.String   `tfsdk:"on_destroy"`
	Timeouts            timeouts.Value `tfsdk:"timeouts"`

	ID         types.String `tfsdk:"id"`
	Members    types.List   `tfsdk:"members"`
	MovedAside types.Map    `tfsdk:"moved_aside"`
	Status     types.Object `tfsdk:"status"`
	Operations types.List   `tfsdk:"operations"`
}

var (
	minReplicasAttribute = schema.Int64Attribute{
		Optional: true, Computed: true, Default: int64default.StaticInt64(defaultMinReplicas),
		Validators: []validator.Int64{int64validator.Between(1, plan.MaxNodes)},
		MarkdownDescription: fmt.Sprintf("A change of membership leaves each quorum queue and stream with this many replicas, or as many as it "+
			"had if more, capped by the cluster's size and by a smaller size that the queue asked for. Defaults to %d.", defaultMinReplicas),
	}
	checkStreamPortsAttribute = flagAttribute(true, "Whether a join needs the stream replication ports (6000 to 6500) to be open between the nodes.")
	membersAttribute          = computedList(types.StringType, "The names of the cluster's members, in order.")
	stableID                  = []planmodifier.String{stringplanmodifier.UseStateForUnknown()}

	clusterNameValidator = textValidator{"a cluster name", checkName}
	zoneValidator        = textValidator{"a zone", func(zone string) error {
		// It would look like another node's zone, and count as a different one.
		if zone != strings.TrimSpace(zone) {
			return fmt.Errorf("%q starts or ends with white space", zone)
		}
		return checkName(zone)
	}}
)

func checkName(name string) error {
	if name == "" || len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("a name has from 1 to 255 bytes, and no line break or other control character")
	}
	return nil
}

func (r *clusterResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	nodeName := []validator.String{nodeNameValidator}
	resp.Schema = schema.Schema{
		MarkdownDescription: "The members of a RabbitMQ cluster. One apply joins, repairs and forgets nodes until they match `nodes`, and " +
			"refuses what would lose data. Creating it adopts a cluster that already runs.",
		Attributes: map[string]schema.Attribute{
			"nodes": nodesAttribute("The members. Removing an entry removes the node."),
			"name": schema.StringAttribute{
				Optional: true, Validators: []validator.String{clusterNameValidator},
				MarkdownDescription: "The cluster's display name, never its identity. Left alone by default.",
			},
			"seed_node": schema.StringAttribute{
				Optional: true, Validators: nodeName,
				MarkdownDescription: "Whose data survives the first formation, and who stays when the cluster is dissolved. Defaults to the " +
					"only node that has data. If none has, it is the first by name.",
			},
			"allow_data_loss_on": schema.SetAttribute{
				Optional: true, Computed: true, ElementType: types.StringType,
				Default:    setdefault.StaticValue(types.SetValueMust(types.StringType, nil)),
				Validators: []validator.Set{setvalidator.ValueStringsAre(nodeNameValidator)},
				MarkdownDescription: "Nodes whose data this change may give up. Their data directories are moved aside, so a copy stays only where the machine does. An entry " +
					"counts until the apply that adds it succeeds, and again for a destroy.",
			},
			"allow_majority_change": flagAttribute(false, "Vouches that the machines of the removed nodes outlive the apply, so that it may remove a majority of the cluster, or of a queue's "+
				"replicas. It does not cover a running node that has an `instance_id`, or the last copy of anything. It counts until the apply that sets it succeeds."),
			"recover_from": schema.StringAttribute{
				Optional: true, Validators: nodeName,
				MarkdownDescription: "The survivor to go on from when a majority, or the node that stopped last, is gone for good. What had not " +
					"reached it is lost. It counts until the apply that sets it succeeds.",
			},
			"min_replicas": minReplicasAttribute,
			"placement": choice{placementKeep, placementBalanced}.attribute("`keep` moves replicas only for a change of membership. `balanced` " +
				"also plans the moves that spread each quorum queue and stream over the zones, grow it to `min_replicas` and level the nodes."),
			"unlisted_nodes": choice{unlistedIgnore, unlistedForget}.attribute("`forget` removes the members that are not in `nodes`, so it " +
				"is not for use beside `rabbitmq_node_membership`."),
			"formation": choice{formationManual, formationDiscovery}.attribute("With `discovery`, peer discovery joins the nodes, and the " +
				"provider waits, verifies and removes."),
			"check_stream_ports": checkStreamPortsAttribute,
			"restart_triggers": schema.MapAttribute{
				Optional: true, Computed: true, ElementType: types.StringType,
				Default:             mapdefault.StaticValue(types.MapValueMust(types.StringType, nil)),
				MarkdownDescription: "Any change restarts the nodes, one at a time.",
			},
			"enable_feature_flags": flagAttribute(false, "Enables each stable feature flag once every member supports it. That cannot be "+
				"undone, and on 4.2 it moves the cluster to Khepri."),
			"hold_feature_flags": schema.SetAttribute{
				Optional: true, ElementType: types.StringType, Validators: []validator.Set{setvalidator.NoNullValues()},
				MarkdownDescription: "Flags that `enable_feature_flags` leaves alone, such as `khepri_db`, with those that depend on them.",
			},
			"on_destroy": choice{destroyAbandon, destroyDissolve}.attribute("`abandon` leaves the cluster as it is. `dissolve` takes it " +
				"down to one node, under the same guards as any removal."),
			"timeouts": timeoutsAttribute(ctx, timeouts.Opts{Create: true, Update: true, Delete: true}),

			"id":          schema.StringAttribute{Computed: true, PlanModifiers: stableID, MarkdownDescription: "RabbitMQ's internal cluster ID."},
			"members":     membersAttribute,
			"moved_aside": movedAsideAttribute,
			"status": schema.SingleNestedAttribute{
				Computed: true, Attributes: statusAttributes(), MarkdownDescription: "`rabbitmqctl cluster_status`, under its own keys.",
			},
			"operations": operationsAttribute,
		},
	}
}

func (r *clusterResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config clusterModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	if config.Nodes.IsUnknown() || resp.Diagnostics.HasError() {
		return
	}
	if nodes := decodeNodes(ctx, config.Nodes, &resp.Diagnostics); len(nodes) > 0 && len(nodes.retired()) == len(nodes) {
		resp.Diagnostics.AddAttributeError(path.Root("nodes"), "Every node is retired", "One member has to remain, to take what the others hold.")
	}
	for attribute, value := range map[string]types.String{"seed_node": config.SeedNode, "recover_from": config.RecoverFrom} {
		if _, listed := config.Nodes.Elements()[value.ValueString()]; !listed && value.ValueString() != "" {
			resp.Diagnostics.AddAttributeError(path.Root(attribute), "Node is not in nodes",
				fmt.Sprintf("%s names %s, which is not a key of nodes. Names are case-sensitive.", attribute, value))
		} else if decodeNodes(ctx, config.Nodes, &resp.Diagnostics).retired().Has(broker.NodeName(value.ValueString())) {
			resp.Diagnostics.AddAttributeError(path.Root(attribute), "Node is retired", fmt.Sprintf("%s names %s, which has retire = true.", attribute, value))
		}
	}
}
