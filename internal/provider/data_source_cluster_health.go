package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
)

var _ datasource.DataSourceWithConfigure = (*healthDataSource)(nil)

type healthDataSource struct{ configured }

func newHealthDataSource() datasource.DataSource { return &healthDataSource{} }

type healthModel struct {
	Nodes   types.Map    `tfsdk:"nodes"`
	WaitFor types.Int64  `tfsdk:"wait_for_running_nodes"`
	Timeout types.String `tfsdk:"timeout"`

	Healthy         types.Bool              `tfsdk:"healthy"`
	Problems        types.List              `tfsdk:"problems"`
	Members         types.List              `tfsdk:"members"`
	RespondingNodes types.List              `tfsdk:"responding_nodes"`
	RunningNodes    types.List              `tfsdk:"running_nodes"`
	CriticalNodes   types.List              `tfsdk:"critical_nodes"`
	Alarms          []alarmModel            `tfsdk:"alarms"`
	Partitions      map[string][]string     `tfsdk:"partitions"`
	StoppedByZone   map[string][]queueModel `tfsdk:"queues_stopped_by_zone"`
}

const healthTimeout = 5 * time.Minute

func (d *healthDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_cluster_health"
}

func (d *healthDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.use(req.ProviderData)
}

func (d *healthDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "A cluster's health, for `check` blocks and for gating other resources. Poor health is an answer, not an error.",
		Attributes: map[string]schema.Attribute{
			"nodes": optionalNodesAttribute(),
			"wait_for_running_nodes": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.AtLeast(1)},
				MarkdownDescription: "Wait until this many members have fully booted, and fail if `timeout` ends first.",
			},
			"timeout": schema.StringAttribute{
				Optional: true, Validators: []validator.String{durationValidator},
				MarkdownDescription: fmt.Sprintf("Defaults to `%.0fm`.", healthTimeout.Minutes()),
			},
			"healthy":                schema.BoolAttribute{Computed: true, MarkdownDescription: "Every member has fully booted, with no alarm, partition or split."},
			"problems":               computedList(types.StringType, "Why the cluster is not healthy, a sentence each."),
			"members":                membersAttribute,
			"responding_nodes":       computedList(types.StringType, "The nodes that answer a ping, even if they are stopped or still booting. The management API sees only those that run."),
			"running_nodes":          computedList(types.StringType, "The members that have fully booted."),
			"critical_nodes":         computedList(types.StringType, "The nodes that cannot be spared: without one, Khepri, a quorum queue or a stream has no majority."),
			"queues_stopped_by_zone": computedMap(types.ListType{ElemType: queueType()}, "By zone, the quorum queues and streams that its loss would leave with no majority. The management API does not know the zones, so there it is null."),
			"alarms":                 alarmsAttribute,
			"partitions":             computedMap(stringsType, "By node, the members that are frozen or cut off from it. The management API knows only what Mnesia reports."),
		},
	}
}

func (d *healthDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model healthModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	look := d.viewer(ctx, model.Nodes, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, durationOr(model.Timeout, healthTimeout))
	defer cancel()

	var last view
	var backoff converge.Backoff
	for wanted := int(model.WaitFor.ValueInt64()); ; {
		v, err := look(ctx)
		switch {
		case broker.IsPermanent(err):
			resp.Diagnostics.AddError("Cluster health cannot be read", sentence(err))
			return
		case err != nil:
			v = view{problems: []string{sentence(err)}}
		}
		if len(v.RunningNodes) >= wanted {
			model.observe(v)
			resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
			return
		}
		if ctx.Err() == nil {
			last = v
		}
		if !backoff.Wait(ctx) {
			resp.Diagnostics.AddError("Too few nodes are running", fmt.Sprintf("The timeout ended with %d of %d nodes fully booted.\n%s",
				len(last.RunningNodes), wanted, strings.Join(healthProblems(last), "\n")))
			return
		}
	}
}

func (m *healthModel) observe(v view) {
	problems := healthProblems(v)
	m.Healthy, m.Problems = types.BoolValue(len(problems) == 0), stringList(problems)
	m.Members, m.RespondingNodes, m.RunningNodes = stringList(v.members()), stringList(v.responding), stringList(v.RunningNodes)
	m.CriticalNodes, m.Alarms, m.Partitions = stringList(v.criticalNodes()), v.Alarms, v.unseen
	m.StoppedByZone = v.stoppedByZone()
}

func healthProblems(v view) []string {
	problems := slices.Clone(v.problems)
	if !v.found {
		problems = append(problems, "No node has fully booted.")
	}
	for _, member := range v.members() {
		if !slices.Contains(v.RunningNodes, member) {
			problems = append(problems, member+" is not running.")
		}
	}
	for _, alarm := range v.Alarms {
		problems = append(problems, fmt.Sprintf("%s has an alarm: %s.", alarm.Node, strings.TrimSpace(alarm.Type+" "+alarm.Resource)))
	}
	for _, node := range slices.Sorted(maps.Keys(v.unseen)) {
		problems = append(problems, fmt.Sprintf("%s cannot see %s.", node, strings.Join(v.unseen[node], ", ")))
	}
	return problems
}
