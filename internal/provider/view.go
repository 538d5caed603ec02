package provider

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/management"
	"terraform-provider-rabbitmq/internal/plan"
)

// view is what the data sources know of a cluster, by either route.
type view struct {
	// found is false when no member answered. Then only responding and problems are set.
	found bool
	statusModel
	detailModel
	queues []plan.QueueHealth
	// queuesUnknown means that the API did not tell the replicas of some.
	queuesUnknown bool
	// zones are unknown through the API.
	zones      plan.Zones
	responding []string
	// unseen lists, by node, the running members that it has lost sight of.
	unseen   map[string][]string
	critical []string
	problems []string
}

// detailModel is the part of cluster_status that the cluster resource leaves out.
type detailModel struct {
	ID            *string                    `tfsdk:"id"`
	MetadataStore *string                    `tfsdk:"metadata_store"`
	Listeners     map[string][]listenerModel `tfsdk:"listeners"`
	FeatureFlags  []featureFlagModel         `tfsdk:"feature_flags"`
	CPUCores      map[string]int64           `tfsdk:"cpu_cores"`
	ClusterTags   map[string]string          `tfsdk:"cluster_tags"`
}

type listenerModel struct {
	Protocol  string `tfsdk:"protocol"`
	Interface string `tfsdk:"interface"`
	Port      int64  `tfsdk:"port"`
}

type featureFlagModel struct {
	Name      string `tfsdk:"name"`
	State     string `tfsdk:"state"`
	Stability string `tfsdk:"stability"`
}

func optionalNodesAttribute() schema.Attribute {
	nodes := nodesAttribute("The nodes to ask. Left out, the provider's `management` API is asked instead.")
	nodes.Required, nodes.Optional = false, true
	return nodes
}

// wholeFleet returns a data source's nodes that are not retired, and the way to each.
func (s *session) wholeFleet(ctx context.Context, value types.Map, diags *diag.Diagnostics) (nodeSet, converge.Fleet) {
	nodes := decodeNodes(ctx, value, diags)
	nodes = nodes.without(nodes.retired()...)
	fleet := s.fleet(nodes, nil)
	if len(fleet.Nodes) < len(nodes) {
		diags.AddError("No way to the cluster", "The provider's settings are not known yet. Give the data source a depends_on for what they come from.")
	}
	return nodes, fleet
}

// viewer returns the way to look at a cluster, which is of no use after an error.
func (s *session) viewer(ctx context.Context, value types.Map, diags *diag.Diagnostics) func(context.Context) (view, error) {
	if value.IsNull() {
		client, err := s.management()
		if err != nil {
			diags.AddError("No way to the cluster", sentence(err))
			return nil
		}
		return func(ctx context.Context) (view, error) { return viewThroughAPI(ctx, client) }
	}
	nodes, fleet := s.wholeFleet(ctx, value, diags)
	return func(ctx context.Context) (view, error) {
		report, err := fleet.Report(ctx)
		v := viewOf(report)
		v.zones = v.zones.With(nodes.zones())
		return v, err
	}
}

func viewOf(report plan.Report) view {
	v := view{responding: report.Responding.Strings(), problems: report.Problems}
	if report.Status == nil {
		return v
	}
	v.found, v.statusModel, v.queues, v.unseen = true, newStatusModel(report.Status), report.Queues, map[string][]string{}
	v.zones = report.Zones
	v.detailModel = detailModel{
		ID: &report.ID, MetadataStore: new(string(report.Store)), Listeners: map[string][]listenerModel{},
		CPUCores: map[string]int64{}, ClusterTags: report.Tags,
	}
	for name, node := range report.Running {
		for _, listener := range node.Listeners {
			v.Listeners[string(name)] = append(v.Listeners[string(name)], listenerModel(listener))
		}
		if node.CPUCores > 0 {
			v.CPUCores[string(name)] = node.CPUCores
		}
	}
	for name, flag := range report.Flags {
		state := management.FlagDisabled
		if flag.Enabled {
			state = management.FlagEnabled
		}
		v.FeatureFlags = append(v.FeatureFlags, featureFlagModel{name, string(state), string(flag.Stability)})
	}
	for name, unseen := range report.Unseen {
		v.unseen[string(name)] = unseen.Strings()
	}
	return v.ordered()
}

// ordered makes the two routes agree on order too.
func (v view) ordered() view {
	for listeners := range maps.Values(v.Listeners) {
		slices.SortFunc(listeners, func(a, b listenerModel) int {
			return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Interface, b.Interface))
		})
	}
	slices.SortFunc(v.FeatureFlags, func(a, b featureFlagModel) int { return cmp.Compare(a.Name, b.Name) })
	slices.SortFunc(v.Alarms, func(a, b alarmModel) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Resource, b.Resource))
	})
	slices.SortFunc(v.queues, func(a, b plan.QueueHealth) int { return cmp.Compare(a.Queue.ID.String(), b.Queue.ID.String()) })
	return v
}

func (v view) members() []string {
	return slices.Sorted(slices.Values(slices.Concat(v.DiskNodes, v.RAMNodes)))
}

// criticalNodes are those without which something has no majority, as RabbitMQ counts it.
func (v view) criticalNodes() []string {
	critical := slices.Clone(v.critical)
	for _, queue := range v.queues {
		if 2*(len(queue.Online)-1) <= len(queue.Members) {
			critical = append(critical, queue.Online.Strings()...)
		}
	}
	if v.MetadataStore != nil && *v.MetadataStore == string(broker.Khepri) && 2*(len(v.RunningNodes)-1) <= len(v.members()) {
		critical = append(critical, v.RunningNodes...)
	}
	slices.Sort(critical)
	return slices.Compact(critical)
}

// countByNode returns nil if the queues are not known.
func (v view) countByNode(nodesOf func(plan.QueueHealth) broker.Names) map[string]int64 {
	if v.queuesUnknown {
		return nil
	}
	counts := map[string]int64{}
	for _, member := range v.members() {
		counts[member] = 0
	}
	for _, queue := range v.queues {
		for _, name := range nodesOf(queue).Without("") {
			counts[string(name)]++
		}
	}
	return counts
}

// stoppedByZone has every zone, and is nil if the zones or the queues are not known.
func (v view) stoppedByZone() map[string][]queueModel {
	if v.zones == nil || v.queuesUnknown || !v.found {
		return nil
	}
	stopped := map[string][]queueModel{}
	for _, member := range v.members() {
		if zone := v.zones[broker.NodeName(member)]; zone != "" {
			stopped[zone] = []queueModel{}
		}
	}
	for _, queue := range v.queues {
		for _, zone := range v.zones.Stopping(queue.Members, queue.Online) {
			stopped[zone] = append(stopped[zone], newQueueModel(queue))
		}
	}
	return stopped
}
