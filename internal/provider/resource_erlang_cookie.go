package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/cluster"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

var (
	_ resource.ResourceWithConfigure  = (*cookieResource)(nil)
	_ resource.ResourceWithModifyPlan = (*cookieResource)(nil)
)

type cookieResource struct{ configured }

func newCookieResource() resource.Resource { return &cookieResource{} }

type cookieModel struct {
	Nodes      types.Map      `tfsdk:"nodes"`
	ValueWO    types.String   `tfsdk:"value_wo"`
	RotationID types.String   `tfsdk:"rotation_id"`
	Timeouts   timeouts.Value `tfsdk:"timeouts"`

	Fingerprint types.String `tfsdk:"fingerprint"`
	Operations  types.List   `tfsdk:"operations"`
}

func (r *cookieResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_erlang_cookie"
}

func (r *cookieResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

func (r *cookieResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "One Erlang cookie on some nodes, in their files and in their running VMs, with no restart. The cookie never " +
			"enters state. A node whose data a join would erase is left to that join. Destroy leaves the cookie in place.",
		Attributes: map[string]schema.Attribute{
			"nodes": nodesAttribute("The nodes, with every member of their cluster."),
			"value_wo": schema.StringAttribute{
				Optional: true, WriteOnly: true, Sensitive: true, Validators: []validator.String{cookieValidator},
				MarkdownDescription: "The cookie: 1 to 255 printable ASCII characters, and any final line break is dropped. It is used on " +
					"create and when `rotation_id` changes. Left out, a cluster keeps its cookie and standalone nodes get a strong random one.",
			},
			"rotation_id": schema.StringAttribute{Optional: true, MarkdownDescription: "Any change rotates the cookie, to `value_wo` or to a new random one."},
			"timeouts":    timeoutsAttribute(ctx, false),
			"fingerprint": computedString("A salted Argon2id hash, which changes when the cookie does."),
			"operations":  operationsAttribute,
		},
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
	c.goal = cluster.CookieGoal{
		Nodes: c.nodes.after.names(), Former: c.nodes.removed, Rotate: !creates && !prior.RotationID.Equal(plan.RotationID),
		Fresh: rabbitmq.NewCookie(), Recorded: recogniser(prior.Fingerprint.ValueString()), Changing: true,
	}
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
	given, _ := rabbitmq.ParseCookie(value.ValueString())
	// Between rotations the value counts only as a copy of the recorded cookie.
	if creates || c.goal.Rotate || (len(c.lines) > 0 || drift.CookieReplaced) && !given.IsZero() && c.goal.Recorded(given) {
		c.goal.Value = given
	}
	if drift.CookieReplaced && !c.goal.Rotate {
		c.repair("record or repair the cookie of %s", c.goal.Nodes.Without(c.scope...)...)
	}
	return c
}

func (r *cookieResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state cookieModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	nodes, m := decodeNodes(ctx, state.Nodes, &resp.Diagnostics), recall(ctx, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	goal := cluster.CookieGoal{Nodes: nodes.names(), Fresh: rabbitmq.NewCookie(), Recorded: recogniser(state.Fingerprint.ValueString())}
	outcome := r.fleet(nodes, m.Pins).PreviewCookie(ctx, goal)
	r.warn(&resp.Diagnostics, outcome.Warnings...)
	m.Tasks, m.Pins, state.Operations = outcome.Tasks, r.repin(nodes, m.Pins), stringList(nil)
	m.CookieReplaced = !outcome.Cookie.IsZero() && !goal.Recorded(outcome.Cookie)
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *cookieResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var prior, plan cookieModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	m := recall(ctx, req.Private, &resp.Diagnostics)
	change := newCookieChange(ctx, req.Config, prior, plan, m, &resp.Diagnostics)
	if resp.Diagnostics.HasError() || change.isUnchanged(req) {
		return
	}
	plan.Operations, _ = change.plan(req, &resp.Diagnostics)
	plan.Fingerprint = prior.Fingerprint
	if change.renews {
		plan.Fingerprint = types.StringUnknown()
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, plan)...)

	var value types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("value_wo"), &value)...)
	if change.configured && !value.IsUnknown() {
		change.goal.Scope, change.goal.Replacing = change.asked, change.nodes.replaced
		r.report(r.fleet(change.nodes.contactable(), m.Pins).PreviewCookie(ctx, change.goal), inNodes(change.nodes.after), &resp.Diagnostics)
	}
}

func (r *cookieResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var plan cookieModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	ctx, cancel := within(ctx, plan.Timeouts.Create, &resp.Diagnostics)
	defer cancel()
	if m, ok := r.apply(ctx, req.Config, cookieModel{}, &plan, memory{}, &resp.Diagnostics); ok {
		m.save(ctx, resp.Private, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *cookieResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	var prior, plan cookieModel
	resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	resp.Diagnostics.Append(req.Plan.Get(ctx, &plan)...)
	ctx, cancel := within(ctx, plan.Timeouts.Update, &resp.Diagnostics)
	defer cancel()
	if m, ok := r.apply(ctx, req.Config, prior, &plan, recall(ctx, req.Private, &resp.Diagnostics), &resp.Diagnostics); ok {
		m.save(ctx, resp.Private, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, plan)...)
	}
}

func (r *cookieResource) apply(ctx context.Context, config tfsdk.Config, prior cookieModel, plan *cookieModel, m memory, diags *diag.Diagnostics) (memory, bool) {
	change := newCookieChange(ctx, config, prior, *plan, m, diags)
	if diags.HasError() || len(change.lines) == 0 {
		return m, !diags.HasError()
	}
	change.goal.Scope = change.scope
	outcome := r.fleet(change.nodes.contactable(), m.Pins).ConvergeCookie(ctx, change.goal, logProgress(ctx))
	if !r.report(outcome, inNodes(change.nodes.after), diags) {
		return m, false
	}
	plan.Fingerprint = prior.Fingerprint
	if change.renews && (change.goal.Recorded == nil || !change.goal.Recorded(outcome.Cookie)) {
		plan.Fingerprint = types.StringValue(newFingerprint(outcome.Cookie))
	}
	return memory{Pins: r.repin(change.nodes.after, m.Pins)}, true
}

func (r *cookieResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
