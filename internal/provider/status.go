package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// statusModel is cluster_status under its own keys. What is not known is nil.
type statusModel struct {
	ClusterName       string                   `tfsdk:"cluster_name"`
	DiskNodes         []string                 `tfsdk:"disk_nodes"`
	RAMNodes          []string                 `tfsdk:"ram_nodes"`
	RunningNodes      []string                 `tfsdk:"running_nodes"`
	Versions          map[string]versionsModel `tfsdk:"versions"`
	Partitions        map[string][]string      `tfsdk:"partitions"`
	Alarms            []alarmModel             `tfsdk:"alarms"`
	MaintenanceStatus map[string]string        `tfsdk:"maintenance_status"`
}

type versionsModel struct {
	RabbitMQName    *string `tfsdk:"rabbitmq_name"`
	RabbitMQVersion *string `tfsdk:"rabbitmq_version"`
	ErlangVersion   *string `tfsdk:"erlang_version"`
}

type alarmModel struct {
	Node     string `tfsdk:"node"`
	Type     string `tfsdk:"type"`
	Resource string `tfsdk:"resource"`
}

var alarmsAttribute = computedList(stringObject("node", "type", "resource"), "The alarms in effect.")

func statusAttributes() map[string]schema.Attribute {
	return map[string]schema.Attribute{
		"cluster_name":       computedString("The cluster's name. Until one is set, each node makes up its own."),
		"disk_nodes":         computedList(types.StringType, "The disc nodes."),
		"ram_nodes":          computedList(types.StringType, "The RAM nodes."),
		"running_nodes":      computedList(types.StringType, "The members that have fully booted."),
		"versions":           computedMap(stringObject("rabbitmq_name", "rabbitmq_version", "erlang_version"), "By running node."),
		"partitions":         computedMap(stringsType, "By node, those that Mnesia reports it is partitioned from."),
		"alarms":             alarmsAttribute,
		"maintenance_status": computedMap(types.StringType, "By running node: `not under maintenance` or `marked for maintenance`."),
	}
}

func maintenanceStatus(drained bool) string {
	if drained {
		return "marked for maintenance"
	}
	return "not under maintenance"
}

func newStatusModel(status *plan.Status) statusModel {
	running := broker.NamesOf(status.Running)
	m := statusModel{
		ClusterName: status.Name, DiskNodes: status.Members.Without(status.RAM...).Strings(), RAMNodes: status.RAM.Strings(),
		RunningNodes: running.Strings(), Versions: map[string]versionsModel{}, Partitions: map[string][]string{},
		Alarms: []alarmModel{}, MaintenanceStatus: map[string]string{},
	}
	for _, name := range running {
		node, key := status.Running[name], string(name)
		m.Versions[key] = versionsModel{&node.Product, &node.ProductVersion, &node.ErlangVersion}
		m.MaintenanceStatus[key] = maintenanceStatus(slices.Contains(status.Drained, name))
		if len(node.PartitionedFrom) > 0 {
			m.Partitions[key] = node.PartitionedFrom.With().Strings()
		}
		for _, alarm := range node.Alarms {
			m.Alarms = append(m.Alarms, alarmModel{key, alarm.Type, alarm.Resource})
		}
	}
	return m
}

// withoutRunning keeps the last status of a cluster that has no running member
// in sight, less the nodes that are known not to run.
func withoutRunning(ctx context.Context, status types.Object, absent broker.Names, diags *diag.Diagnostics) types.Object {
	var m statusModel
	diags.Append(status.As(ctx, &m, emptyIfAbsent)...)
	for _, name := range absent.Strings() {
		m.RunningNodes = slices.DeleteFunc(m.RunningNodes, func(running string) bool { return running == name })
		m.Alarms = slices.DeleteFunc(m.Alarms, func(alarm alarmModel) bool { return alarm.Node == name })
		delete(m.Versions, name)
		delete(m.MaintenanceStatus, name)
	}
	status, invalid := types.ObjectValueFrom(ctx, status.AttributeTypes(ctx), m)
	diags.Append(invalid...)
	return status
}

// runningIn returns the running nodes of a status, which may be null.
func runningIn(status types.Object) broker.Names {
	running, _ := status.Attributes()["running_nodes"].(types.List)
	return namesIn(running.Elements())
}
