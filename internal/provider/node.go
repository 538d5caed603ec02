package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

type nodeModel struct {
	wayModel
	InstanceID  types.String `tfsdk:"instance_id"`
	VolumeID    types.String `tfsdk:"volume_id"`
	Zone        types.String `tfsdk:"zone"`
	Maintenance types.Bool   `tfsdk:"maintenance"`
	Retire      types.Bool   `tfsdk:"retire"`
	RAM         types.Bool   `tfsdk:"ram"`
}

// wayModel is all that leads to a node.
type wayModel struct {
	SSH *struct {
		Host    string `tfsdk:"host" json:"host"`
		Port    int    `tfsdk:"port" json:"port,omitempty"`
		User    string `tfsdk:"user" json:"user,omitempty"`
		HostKey string `tfsdk:"host_key" json:"host_key,omitempty"`
	} `tfsdk:"ssh" json:"ssh,omitempty"`
	Docker *struct {
		Container string `tfsdk:"container" json:"container"`
	} `tfsdk:"docker" json:"docker,omitempty"`
	Exec *struct {
		Command []string `tfsdk:"command" json:"command"`
	} `tfsdk:"exec" json:"exec,omitempty"`

	CLIDir       string            `tfsdk:"cli_dir" json:"cli_dir,omitempty"`
	CookiePath   string            `tfsdk:"cookie_path" json:"cookie_path,omitempty"`
	DataDir      string            `tfsdk:"data_dir" json:"data_dir,omitempty"`
	ServiceUser  string            `tfsdk:"service_user" json:"service_user,omitempty"`
	Env          map[string]string `tfsdk:"env" json:"env,omitempty"`
	StartCommand []string          `tfsdk:"start_command" json:"start_command,omitempty"`
	StopCommand  []string          `tfsdk:"stop_command" json:"stop_command,omitempty"`
}

// node is a node's configuration, some of which may not be known yet.
type node struct {
	nodeModel
	// unknown names the attributes that are not.
	unknown []string
}

func decodeNode(ctx context.Context, object types.Object, diags *diag.Diagnostics) node {
	if object.IsUnknown() {
		return node{nodeModel{InstanceID: types.StringUnknown(), Retire: types.BoolUnknown()}, slices.Collect(maps.Keys(object.AttributeTypes(ctx)))}
	}
	var n node
	diags.Append(object.As(ctx, &n.nodeModel, emptyIfAbsent)...)
	for name, value := range object.Attributes() {
		if !isKnown(ctx, value) {
			n.unknown = append(n.unknown, name)
		}
	}
	return n
}

// reachable reports whether everything that leads to the machine is known.
func (n node) reachable() bool {
	return !slices.ContainsFunc(n.unknown, func(name string) bool {
		return !slices.Contains([]string{"instance_id", "volume_id", "zone", "maintenance", "retire", "ram"}, name)
	})
}

// replaces reports whether the node gets a new machine or volume. Without an ID on
// both sides, only an address that the apply makes can say so.
func (n node) replaces(old node) bool {
	if n.VolumeID.IsUnknown() || !old.VolumeID.IsNull() && !n.VolumeID.IsNull() && !n.keepsVolume(old) {
		return true
	}
	if old.InstanceID.IsNull() || n.InstanceID.IsNull() {
		return n.InstanceID.IsUnknown() || n.addressIsUnknown()
	}
	return !n.InstanceID.Equal(old.InstanceID)
}

func (n node) keepsVolume(old node) bool {
	return old.VolumeID.ValueString() != "" && n.VolumeID.Equal(old.VolumeID)
}

func (n node) addressIsUnknown() bool {
	return slices.ContainsFunc(n.unknown, func(name string) bool { return name == "ssh" || name == "docker" || name == "exec" })
}

// address tells one way to a machine from another.
func (n wayModel) address() string {
	switch {
	case n.SSH != nil:
		return fmt.Sprintf("ssh %q %d %q %q", n.SSH.Host, n.SSH.Port, n.SSH.User, n.SSH.HostKey)
	case n.Docker != nil:
		return fmt.Sprintf("docker %q", n.Docker.Container)
	case n.Exec != nil:
		return fmt.Sprintf("exec %q", n.Exec.Command)
	}
	return ""
}

// way is all that leads to the node. The refresh took the old way, so it says
// nothing of what a new one leads to.
func (n wayModel) way() string { return fmt.Sprintf("%s %q", n.address(), n.install()) }

// machine is the part of the address that says where, rather than as whom.
func (n wayModel) machine() string {
	if n.SSH != nil {
		return fmt.Sprintf("ssh %q %d", n.SSH.Host, n.SSH.Port)
	}
	return n.address()
}

func (n wayModel) install() rabbitmq.Install {
	return rabbitmq.Install{
		CLIDir: n.CLIDir, CookiePath: n.CookiePath, DataDir: n.DataDir, ServiceUser: n.ServiceUser,
		Env: n.Env, StartCommand: n.StartCommand, StopCommand: n.StopCommand,
	}
}

type nodeSet map[broker.NodeName]node

// decodeNodes returns nil for a map that is null or unknown.
func decodeNodes(ctx context.Context, value types.Map, diags *diag.Diagnostics) nodeSet {
	if value.IsNull() || value.IsUnknown() {
		return nil
	}
	nodes := nodeSet{}
	for name, element := range value.Elements() {
		object, _ := element.(types.Object)
		nodes[broker.NodeName(name)] = decodeNode(ctx, object, diags)
	}
	return nodes
}

func (s nodeSet) names() broker.Names { return broker.NamesOf(s) }

func (s nodeSet) where(test func(node) bool) broker.Names {
	return s.names().Where(func(name broker.NodeName) bool { return test(s[name]) })
}

func (s nodeSet) inMaintenance() broker.Names {
	return s.where(func(n node) bool { return n.Maintenance.ValueBool() && !n.Retire.ValueBool() })
}

func (s nodeSet) retired() broker.Names {
	return s.where(func(n node) bool { return n.Retire.ValueBool() })
}

func (s nodeSet) zones() plan.Zones {
	zones := plan.Zones{}
	for _, name := range s.where(func(n node) bool { return n.Zone.ValueString() != "" }) {
		zones[name] = s[name].Zone.ValueString()
	}
	return zones
}

func (s nodeSet) without(names ...broker.NodeName) nodeSet {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(name broker.NodeName, _ node) bool { return slices.Contains(names, name) })
	return rest
}

// declare puts what the nodes say of themselves into a goal.
func (s nodeSet) declare(goal *plan.Goal) {
	goal.Nodes, goal.Leaving, goal.Evacuating = s.names().Without(s.retired()...), s.retired(), s.retired()
	goal.Maintenance = s.inMaintenance()
	goal.Zones = s.without(s.retired()...).zones()
	goal.RAM = map[broker.NodeName]bool{}
	for _, name := range s.where(func(n node) bool { return !n.RAM.IsNull() && !n.RAM.IsUnknown() && !n.Retire.ValueBool() }) {
		goal.RAM[name] = s[name].RAM.ValueBool()
	}
}
