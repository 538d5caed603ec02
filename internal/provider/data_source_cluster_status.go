package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

var _ datasource.DataSourceWithConfigure = (*statusDataSource)(nil)

type statusDataSource struct{ configured }

func newStatusDataSource() datasource.DataSource { return &statusDataSource{} }

type statusDataModel struct {
	Nodes       types.Map   `tfsdk:"nodes"`
	MinReplicas types.Int64 `tfsdk:"min_replicas"`
	statusModel
	detailModel
	UnderReplicated []queueModel     `tfsdk:"under_replicated_queues"`
	Replicas        map[string]int64 `tfsdk:"replicas"`
	Leaders         map[string]int64 `tfsdk:"leaders"`
}

type queueModel struct {
	VHost   string   `tfsdk:"vhost"`
	Name    string   `tfsdk:"name"`
	Type    string   `tfsdk:"type"`
	Members []string `tfsdk:"members"`
	Online  []string `tfsdk:"online"`
}

func newQueueModel(queue plan.QueueHealth) queueModel {
	vhost, name := queue.Queue.ID.Parts()
	return queueModel{
		strings.ToValidUTF8(vhost, "?"), strings.ToValidUTF8(name, "?"), string(queue.Queue.Kind), queue.Members.Strings(), queue.Online.Strings(),
	}
}

func queueType() types.ObjectType {
	queue := stringObject("vhost", "name", "type")
	queue.AttrTypes["members"], queue.AttrTypes["online"] = stringsType, stringsType
	return queue
}

func (d *statusDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_cluster_status"
}

func (d *statusDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.use(req.ProviderData)
}

func (d *statusDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	listener := stringObject("protocol", "interface")
	listener.AttrTypes["port"] = types.Int64Type
	attributes := map[string]schema.Attribute{
		"nodes": optionalNodesAttribute(),
		"min_replicas": schema.Int64Attribute{
			Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)},
			MarkdownDescription: fmt.Sprintf("The size that `under_replicated_queues` measures against, as in `rabbitmq_cluster`. Defaults to %d.", defaultMinReplicas),
		},
		"id":                      computedString("RabbitMQ's internal cluster ID."),
		"metadata_store":          computedString("`khepri` or `mnesia`."),
		"listeners":               computedMap(types.ListType{ElemType: listener}, "By running node."),
		"feature_flags":           computedList(stringObject("name", "state", "stability"), "The feature flags, by name."),
		"cpu_cores":               computedMap(types.Int64Type, "By running node."),
		"cluster_tags":            computedMap(types.StringType, "The cluster's tags, from RabbitMQ 4.0.4."),
		"replicas":                computedMap(types.Int64Type, "By member, how many quorum queues and streams have a replica there."),
		"leaders":                 computedMap(types.Int64Type, "By member, how many of them it leads."),
		"under_replicated_queues": computedList(queueType(), "The quorum queues and streams with a replica that is offline, or with too few."),
	}
	for name, attribute := range statusAttributes() {
		attributes[name] = attribute
	}
	resp.Schema = schema.Schema{
		Attributes: attributes,
		MarkdownDescription: "All of `rabbitmqctl cluster_status`, with the metadata store and the queues that lack replicas. What the " +
			"management API does not tell, as when its statistics are off, is null.",
	}
}

func (d *statusDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model statusDataModel
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("nodes"), &model.Nodes)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("min_replicas"), &model.MinReplicas)...)
	look := d.viewer(ctx, model.Nodes, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	v, err := look(ctx)
	switch {
	case err != nil:
		resp.Diagnostics.AddError("Cluster status cannot be read", sentence(err))
		return
	case !v.found:
		resp.Diagnostics.AddError("Cluster status cannot be read", strings.Join(append([]string{"No node has fully booted."}, v.problems...), "\n"))
		return
	}

	model.statusModel, model.detailModel = v.statusModel, v.detailModel
	minReplicas := defaultMinReplicas
	if !model.MinReplicas.IsNull() {
		minReplicas = int(model.MinReplicas.ValueInt64())
	}
	if !v.queuesUnknown {
		model.UnderReplicated = []queueModel{}
	}
	for _, queue := range v.queues {
		if queue.IsUnderReplicated(minReplicas, len(v.members())) {
			model.UnderReplicated = append(model.UnderReplicated, newQueueModel(queue))
		}
	}
	model.Replicas = v.countByNode(func(queue plan.QueueHealth) broker.Names { return queue.Members })
	model.Leaders = v.countByNode(func(queue plan.QueueHealth) broker.Names { return broker.Names{queue.Leader} })
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}
