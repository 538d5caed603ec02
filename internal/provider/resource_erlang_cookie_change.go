package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/cluster"
)

// goal is the model's recorded cookie on nodes.
func (m cookieModel) goal(nodes nodeSet) cluster.CookieGoal {
	return cluster.CookieGoal{
		Nodes: nodes.names(), Maintenance: nodes.inMaintenance(), Fresh: broker.NewCookie(), Recorded: recogniser(m.Fingerprint.ValueString()),
	}
}

// cookieChange is one create or update of the cookie.
type cookieChange struct {
	operations
	goal  cluster.CookieGoal
	nodes nodeChange
	// renews means that the fingerprint may change.
	renews bool
}

func newCookieChange(ctx context.Context, config tfsdk.Config, prior, plan cookieModel, drift memory, diags *diag.Diagnostics) cookieChange {
	c := cookieChange{nodes: compareNodes(decodeNodes(ctx, prior.Nodes, diags), decodeNodes(ctx, plan.Nodes, diags))}
	creates := prior.Nodes.IsNull()
	c.goal = prior.goal(c.nodes.after)
	c.goal.Former, c.goal.Rotate, c.goal.Changing = c.nodes.removed, !creates && !prior.RotationID.Equal(plan.RotationID), true
	c.uncertain = plan.Nodes.IsUnknown() || c.nodes.uncertain || plan.RotationID.IsUnknown() && !creates
	fresh := c.nodes.added.With(c.nodes.replaced...).With(c.nodes.moved...)
	c.renews = c.goal.Rotate || drift.CookieReplaced || len(fresh) == len(c.goal.Nodes)

	if c.goal.Rotate {
		c.ask("rotate the cookie of %s", c.goal.Nodes...)
	} else {
		c.drift(drift.Tasks, c.goal.Nodes.Without(fresh...), false)
		c.ask("set the cookie of %s", fresh...)
	}

	var value types.String
	diags.Append(config.GetAttribute(ctx, path.Root("value_wo"), &value)...)
	given, _ := broker.ParseCookie(value.ValueString())
	// Between rotations the value counts only as a copy of the recorded cookie.
	if creates || c.goal.Rotate || (len(c.lines) > 0 || drift.CookieReplaced) && !given.IsZero() && c.goal.Recorded(given) {
		c.goal.Value = given
	}
	if drift.CookieReplaced && !c.goal.Rotate {
		c.repair("record or repair the cookie of %s", c.goal.Nodes.Without(c.scope...)...)
	}
	return c
}
