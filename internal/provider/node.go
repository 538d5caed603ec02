package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/cluster"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

type nodeModel struct {
	SSH *struct {
		Host    string `tfsdk:"host"`
		Port    int    `tfsdk:"port"`
		User    string `tfsdk:"user"`
		HostKey string `tfsdk:"host_key"`
	} `tfsdk:"ssh"`
	Docker *struct {
		Container string `tfsdk:"container"`
	} `tfsdk:"docker"`
	Exec *struct {
		Command []string `tfsdk:"command"`
	} `tfsdk:"exec"`

	InstanceID  types.String `tfsdk:"instance_id"`
	Maintenance types.Bool   `tfsdk:"maintenance"`
	RAM         types.Bool   `tfsdk:"ram"`

	CLIDir       string            `tfsdk:"cli_dir"`
	CookiePath   string            `tfsdk:"cookie_path"`
	DataDir      string            `tfsdk:"data_dir"`
	ServiceUser  string            `tfsdk:"service_user"`
	Env          map[string]string `tfsdk:"env"`
	StartCommand []string          `tfsdk:"start_command"`
	StopCommand  []string          `tfsdk:"stop_command"`
}

// node is a node's configuration, some of which may not be known yet.
type node struct {
	nodeModel
	// unknown names the attributes that are not.
	unknown []string
}

func decodeNode(ctx context.Context, object types.Object, diags *diag.Diagnostics) node {
	if object.IsUnknown() {
		return node{nodeModel{InstanceID: types.StringUnknown()}, slices.Collect(maps.Keys(object.AttributeTypes(ctx)))}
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
	return !slices.ContainsFunc(n.unknown, func(name string) bool { return name != "instance_id" && name != "maintenance" && name != "ram" })
}

// address tells one way to a machine from another.
func (n node) address() string {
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
func (n node) way() string { return fmt.Sprintf("%s %q", n.address(), n.install()) }

// machine is the part of the address that says where, rather than as whom.
func (n node) machine() string {
	if n.SSH != nil {
		return fmt.Sprintf("ssh %q %d", n.SSH.Host, n.SSH.Port)
	}
	return n.address()
}

func (n node) install() rabbitmq.Install {
	return rabbitmq.Install{
		CLIDir: n.CLIDir, CookiePath: n.CookiePath, DataDir: n.DataDir, ServiceUser: n.ServiceUser,
		Env: n.Env, StartCommand: n.StartCommand, StopCommand: n.StopCommand,
	}
}

type nodeSet map[cluster.Name]node

// decodeNodes returns nil for a map that is null or unknown.
func decodeNodes(ctx context.Context, value types.Map, diags *diag.Diagnostics) nodeSet {
	if value.IsNull() || value.IsUnknown() {
		return nil
	}
	nodes := nodeSet{}
	for name, element := range value.Elements() {
		object, _ := element.(types.Object)
		nodes[cluster.Name(name)] = decodeNode(ctx, object, diags)
	}
	return nodes
}

func (s nodeSet) names() cluster.Names { return cluster.NamesOf(s) }

func (s nodeSet) where(test func(node) bool) cluster.Names {
	return s.names().Where(func(name cluster.Name) bool { return test(s[name]) })
}

// declare puts what the nodes say of themselves into a goal.
func (s nodeSet) declare(goal *cluster.Goal) {
	goal.Nodes = s.names()
	goal.Maintenance = s.where(func(n node) bool { return n.Maintenance.ValueBool() })
	goal.RAM = map[cluster.Name]bool{}
	for _, name := range s.where(func(n node) bool { return !n.RAM.IsNull() && !n.RAM.IsUnknown() }) {
		goal.RAM[name] = s[name].RAM.ValueBool()
	}
}

// nodeChange is how the nodes of the configuration differ from those in state.
type nodeChange struct {
	before, after nodeSet

	added, removed cluster.Names
	// replaced have a new instance_id. moved have a new address, which may lead anywhere.
	replaced, moved           cluster.Names
	drained, revived, retyped cluster.Names
	// uncertain means that the lists may yet change, as unknown values become known.
	uncertain bool
}

func compareNodes(before, after nodeSet) nodeChange {
	c := nodeChange{before: before, after: after, added: after.names().Without(before.names()...), removed: before.names().Without(after.names()...)}
	for _, name := range after.names() {
		old, now := before[name], after[name]
		c.uncertain = c.uncertain || slices.Contains(now.unknown, "maintenance")
		if now.Maintenance.ValueBool() && !old.Maintenance.ValueBool() {
			c.drained = append(c.drained, name)
		}
		if c.added.Has(name) {
			continue
		}
		c.uncertain = c.uncertain || len(now.unknown) > 0
		switch {
		case !old.InstanceID.IsNull() && !now.InstanceID.IsNull() && !old.InstanceID.Equal(now.InstanceID):
			c.replaced = append(c.replaced, name)
		case !now.reachable() || old.way() != now.way():
			c.moved = append(c.moved, name)
		}
		if old.Maintenance.ValueBool() && !now.Maintenance.ValueBool() && !slices.Contains(now.unknown, "maintenance") {
			c.revived = append(c.revived, name)
		}
		if !now.RAM.IsNull() && !now.RAM.Equal(old.RAM) {
			c.retyped = append(c.retyped, name)
		}
	}
	return c
}

// contactable returns the nodes to look at. A machine that is about to be
// replaced still stands, and a removed node is found where it was.
func (c nodeChange) contactable() nodeSet {
	nodes := nodeSet{}
	maps.Copy(nodes, c.before)
	for name, now := range c.after {
		if !c.replaced.Has(name) || !now.InstanceID.IsUnknown() {
			nodes[name] = now
		}
	}
	return nodes
}
