package provider

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

var _ action.ActionWithConfigure = (*clusterAction)(nil)

// clusterAction runs the cluster's own steps towards a goal that changes no membership.
type clusterAction struct {
	configured
	name, description, nodes string
	goal                     func(nodeSet) plan.Goal
	// places means that the action can move replicas too.
	places bool
}

func newRollingRestartAction() action.Action {
	return &clusterAction{
		name: "rolling_restart",
		description: "Restarts nodes one at a time, as a change of `restart_triggers` does. After an interruption, invoking it again " +
			"goes on with the nodes that are left.",
		nodes: "The members to restart.",
		goal: func(nodes nodeSet) plan.Goal {
			goal := plan.Goal{RestartToken: plan.ActionToken, Scope: plan.Scope{Nodes: nodes.names()}}
			nodes.declare(&goal)
			goal.RAM, goal.Leaving, goal.Evacuating = nil, nil, nil
			return goal
		},
	}
}

func newRebalanceAction() action.Action {
	return &clusterAction{
		name:        "rebalance",
		description: "Spreads the leaders of queues and streams over the zones and the nodes, and on request their replicas too.",
		places:      true,
		nodes:       "Members to work through.",
		goal: func(nodes nodeSet) plan.Goal {
			return plan.Goal{Peers: nodes.names(), Zones: nodes.zones(), Rebalance: true}
		},
	}
}

func (a *clusterAction) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + a.name
}

func (a *clusterAction) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.use(req.ProviderData)
}

func (a *clusterAction) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: a.description + " Actions need Terraform 1.14.",
		Attributes: map[string]schema.Attribute{
			"nodes": nodesAttribute(a.nodes),
			"timeout": schema.StringAttribute{
				Optional: true, Validators: []validator.String{durationValidator},
				MarkdownDescription: fmt.Sprintf("How long to work and wait. Defaults to `%.0fm`.", defaultTimeout.Minutes()),
			},
		},
	}
	if a.places {
		resp.Schema.Attributes["replicas"] = schema.BoolAttribute{
			Optional: true, MarkdownDescription: "`true` first moves replicas, once, as `placement = \"balanced\"` does.",
		}
		resp.Schema.Attributes["min_replicas"] = schema.Int64Attribute{
			Optional: true, Validators: minReplicasAttribute.Validators,
			MarkdownDescription: fmt.Sprintf("With `replicas`, the size that queues are grown to. Defaults to %d.", defaultMinReplicas),
		}
	}
}

func (a *clusterAction) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	var model struct {
		Nodes       types.Map
		Timeout     types.String
		Replicas    types.Bool
		MinReplicas types.Int64
	}
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("nodes"), &model.Nodes)...)
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("timeout"), &model.Timeout)...)
	if a.places {
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("replicas"), &model.Replicas)...)
		resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("min_replicas"), &model.MinReplicas)...)
	}
	nodes := decodeNodes(ctx, model.Nodes, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, durationOr(model.Timeout, defaultTimeout))
	defer cancel()
	goal := a.goal(nodes)
	goal.Mode, goal.Balance, goal.MinReplicas = plan.Action, model.Replicas.ValueBool(), cmp.Or(int(model.MinReplicas.ValueInt64()), defaultMinReplicas)
	work := beginWork(subjectOf(a.name, nodes.names()))
	outcome := a.fleet(nodes, nil).Converge(ctx, goal, func(event converge.Event) {
		if work.follow(event); event.Stage != converge.Ends {
			resp.SendProgress(action.InvokeProgressEvent{Message: work.describe(event)})
		}
	})
	a.report(outcome, inNodes(nodes), &resp.Diagnostics)
}
