package provider

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

var (
	absolutePath = stringvalidator.RegexMatches(regexp.MustCompile(`^/[^\r\n]*$`), "must be an absolute path on one line")
	notRoot      = textValidator{"a data directory", func(dir string) error {
		if path.Clean(dir) == "/" {
			return errors.New("that is the root directory, and a reset moves a node's data directory aside")
		}
		return nil
	}}
	accountName = stringvalidator.RegexMatches(regexp.MustCompile(`^[\w][\w.@\\-]*\$?$`), "must be a user's name")
	envName     = textValidator{"a variable's name", func(name string) error {
		switch {
		case name == "RABBITMQ_ERLANG_COOKIE":
			return errors.New("env is kept in state, so it cannot hold the cookie; use rabbitmq_erlang_cookie")
		case !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name):
			return fmt.Errorf("%q is not a variable's name", name)
		}
		return nil
	}}
)

// nodeAttributes is the one node type. The framework lets a resource's
// attributes serve in data sources, ephemeral resources and actions too.
func nodeAttributes() map[string]schema.Attribute {
	command := func(description string) schema.ListAttribute {
		return schema.ListAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: description,
			Validators: []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()},
		}
	}
	return map[string]schema.Attribute{
		"ssh": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Reach the machine over SSH. `sudo` is used when the user is neither root nor the service's.",
			Attributes: map[string]schema.Attribute{
				"host":     schema.StringAttribute{Required: true, MarkdownDescription: "A host name or address.", Validators: []validator.String{hostValidator}},
				"port":     schema.Int64Attribute{Optional: true, MarkdownDescription: "Defaults to the provider's.", Validators: portValidators},
				"user":     optionalString("Defaults to the provider's.", accountName),
				"host_key": optionalString("The machine's public key. Defaults to the one in the known_hosts file.", hostKeyValidator),
			},
		},
		"docker": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Reach the node through the Docker Engine API.",
			Attributes: map[string]schema.Attribute{
				"container": schema.StringAttribute{
					Required: true, MarkdownDescription: "The container's name or ID.",
					Validators: []validator.String{stringvalidator.RegexMatches(regexp.MustCompile(`^/?[A-Za-z0-9][\w.-]*$`), "must be a container's name or ID")},
				},
			},
		},
		"exec": schema.SingleNestedAttribute{
			Optional:            true,
			MarkdownDescription: "Reach the node through a local program.",
			Attributes: map[string]schema.Attribute{
				"command": schema.ListAttribute{
					Required: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.NoNullValues()},
					MarkdownDescription: "Put before each command, such as `[\"kubectl\", \"exec\", \"-i\", \"mq-0\", \"--\"]`. It must pass on " +
						"stdin, and the arguments unchanged, which `ssh` does not. `[]` is this machine.",
				},
			},
		},
		"instance_id": optionalString("The machine's ID. When it changes or turns unknown, the machine is being replaced. A membership then hands the machine over. Without one, the plan passes only if the node is retired, keeps its volume, or is drained, down or given up. Setting it for the first time, to a known value, is no replacement."),
		"volume_id":   optionalString("The ID of the disk that holds the data directory. While it is unchanged, a new machine is a restart and not a loss. A node that comes back blank all the same stops the apply."),
		"zone":        optionalString("The node's failure domain, such as its availability zone. Replicas, leaders and moved classic queues are placed by zone first. A node with none is a zone of its own.", zoneValidator),
		"retire": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "`true` moves everything off the node and takes it out of the cluster, while it stays listed. Going back to `false` joins it again.",
		},
		"maintenance": schema.BoolAttribute{
			Optional:            true,
			MarkdownDescription: "`true` drains the node. It then counts as down, and is never started, restarted or repaired. Going back to `false` revives it.",
		},
		"ram":          schema.BoolAttribute{Optional: true, MarkdownDescription: "`true` makes it a RAM node, on Mnesia only. Left out, it joins as a disc node and its type is left alone."},
		"cli_dir":      optionalString("The directory of `rabbitmqctl`, if it is not on `PATH`.", absolutePath),
		"cookie_path":  optionalString("Defaults to `.erlang.cookie` in the home that the node runs with.", absolutePath),
		"data_dir":     optionalString("The node's own data directory, needed only while its VM is down. Defaults to the one that the node was last seen with, or that RabbitMQ's own scripts name.", absolutePath, notRoot),
		"service_user": optionalString("The account that RabbitMQ runs as. Defaults to `rabbitmq`, or to the user of a container.", accountName),
		"env": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, Validators: []validator.Map{mapvalidator.KeysAre(envName), mapvalidator.NoNullValues()},
			MarkdownDescription: "Environment for the commands on the machine, such as `PATH` or `RABBITMQ_CTL_ERL_ARGS`.",
		},
		"start_command": command("Starts the service, as an argument list. Defaults to the container, systemd or the init script."),
		"stop_command":  command("Stops the service. Set it together with `start_command`."),
	}
}

func nodesAttribute(description string) schema.MapNestedAttribute {
	return schema.MapNestedAttribute{
		Required:            true,
		MarkdownDescription: fmt.Sprintf("%s Keyed by full node name, such as `rabbit@mq1`; at most %d. Each has exactly one of `ssh`, `docker` and `exec`.", description, plan.MaxNodes),
		NestedObject:        schema.NestedAttributeObject{Attributes: nodeAttributes(), Validators: []validator.Object{nodeValidator{}}},
		Validators:          []validator.Map{nodesValidator{}},
	}
}

type nodeValidator struct{ undescribed }

func (nodeValidator) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsUnknown() {
		return
	}
	attributes := req.ConfigValue.Attributes()
	var ways []string
	undecided := false
	for _, way := range []string{"ssh", "docker", "exec"} {
		switch value := attributes[way]; {
		case value == nil || value.IsNull():
		case value.IsUnknown():
			undecided = true
		default:
			ways = append(ways, way)
		}
	}
	switch {
	case len(ways) > 1:
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid node", fmt.Sprintf("The node has %s. Give it exactly one way to be reached.", strings.Join(ways, " and ")))
	case len(ways) == 0 && !undecided:
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid node", "The node has no way to be reached. Give it one of ssh, docker and exec.")
	case attributes["start_command"].IsNull() != attributes["stop_command"].IsNull():
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid node", "Set both start_command and stop_command, or neither.")
	}
}

type nodesValidator struct{ undescribed }

func (nodesValidator) ValidateMap(ctx context.Context, req validator.MapRequest, resp *validator.MapResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if size := len(req.ConfigValue.Elements()); size == 0 || size > plan.MaxNodes {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid number of nodes", fmt.Sprintf("There are %d nodes, and there must be from 1 to %d.", size, plan.MaxNodes))
		return
	}
	nodes := decodeNodes(ctx, req.ConfigValue, &resp.Diagnostics)
	names := nodes.names()
	for i, name := range names {
		at := req.Path.AtMapKey(string(name))
		if _, err := broker.ParseNodeName(string(name)); err != nil {
			resp.Diagnostics.AddAttributeError(at, "Invalid node name", sentence(err))
		} else if j := slices.IndexFunc(names[:i], func(other broker.NodeName) bool { return sameNode(name, other, nodes) }); j >= 0 {
			resp.Diagnostics.AddAttributeError(at, "Machine is listed twice", fmt.Sprintf("%s and %s lead to the same machine (%s). Nodes "+
				"that share a machine need different prefixes before the @.", names[j], name, nodes[name].machine()))
		}
	}
	long := names.Where(broker.NodeName.IsLong)
	if len(long) > 0 && len(long) < len(names) && !resp.Diagnostics.HasError() {
		resp.Diagnostics.AddAttributeError(req.Path, "Short and long node names are mixed", fmt.Sprintf("%s has a long name and %s a short "+
			"one, and Erlang cannot connect the two kinds. Use the names that the nodes have, and set RABBITMQ_USE_LONGNAME alike on all.",
			long[0], names.Without(long...)[0]))
	}
}

// sameNode reports whether two entries can only be one node: epmd knows nodes by their prefix.
func sameNode(a, b broker.NodeName, nodes nodeSet) bool {
	one, other := nodes[a], nodes[b]
	return one.reachable() && other.reachable() && one.machine() != "" && one.machine() == other.machine() &&
		a.Prefix() == b.Prefix() && one.Env["ERL_EPMD_PORT"] == other.Env["ERL_EPMD_PORT"]
}
