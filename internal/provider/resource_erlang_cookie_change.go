package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// goal is the model's recorded cookie on nodes.
func (m cookieModel) goal(nodes nodeSet) plan.CookieGoal {
	return plan.CookieGoal{
		Mode: plan.Refresh, Nodes: nodes.names(), Maintenance: nodes.inMaintenance(), Fresh: broker.NewCookie(), Recorded: recogniser(m.Fingerprint.ValueString()),
	}
}

// cookieChange is one create or update of the cookie.
type cookieChange struct {
	operations
	goal  plan.CookieGoal
	nodes nodeChange
	// renews means that the fingerprint may change.
	renews bool
}

func newCookieChange(ctx context.Context, config tfsdk.Config, prior, planned cookieModel, drift memory, diags *diag.Diagnostics) cookieChange {
	c := cookieChange{nodes: compareNodes(decodeNodes(ctx, prior.Nodes, diags), decodeNodes(ctx, planned.Nodes, diags))}
	creates := prior.Nodes.IsNull()
	c.goal = prior.goal(c.nodes.after)
	c.goal.Former, c.goal.Rotate, c.goal.Mode = c.nodes.removed, !creates && !prior.RotationID.Equal(planned.RotationID), plan.Preview
	c.uncertain = planned.Nodes.IsUnknown() || c.nodes.uncertain || planned.RotationID.IsUnknown() && !creates
	fresh := c.nodes.added.With(c.nodes.replaced...).With(c.nodes.moved...)
	c.renews = c.goal.Rotate || drift.CookieReplaced || len(fresh) == len(c.goal.Nodes)

	if c.goal.Rotate {
		c.ask(plan.DoRotateCookie, c.goal.Nodes...)
	} else {
		c.drift(drift.Tasks, c.goal.Nodes.Without(fresh...), nil)
		c.ask(plan.DoSetCookie, fresh...)
	}

	var value types.String
	diags.Append(config.GetAttribute(ctx, path.Root("value_wo"), &value)...)
	given, _ := broker.ParseCookie(value.ValueString())
	// Between rotations the value counts only as a copy of the recorded cookie.
	if creates || c.goal.Rotate || (len(c.list) > 0 || drift.CookieReplaced) && !given.IsZero() && c.goal.Recorded(given) {
		c.goal.Value = given
	}
	if drift.CookieReplaced && !c.goal.Rotate {
		c.repair(plan.DoRecordCookie, c.goal.Nodes.Without(c.scope().Nodes...)...)
	}
	return c
}
