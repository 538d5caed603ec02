package provider

import (
	"context"

	"terraform-provider-rabbitmq/internal/plan"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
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
			"timeouts":    timeoutsAttribute(ctx, timeouts.Opts{Create: true, Update: true}),
			"fingerprint": computedString("A salted Argon2id hash, which changes when the cookie does."),
			"operations":  operationsAttribute,
		},
	}
}

func (r *cookieResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	var state cookieModel
	resp.Diagnostics.Append(req.State.Get(ctx, &state)...)
	nodes, m := decodeNodes(ctx, state.Nodes, &resp.Diagnostics), recall(ctx, req.Private, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	goal := state.goal(nodes)
	outcome := r.fleet(nodes, m.Pins).PreviewCookie(ctx, goal)
	r.reportRefresh(outcome, &resp.Diagnostics)
	m.Tasks, m.Pins, state.Operations = outcome.Tasks, r.repin(nodes, m.Pins, nil), stringList(nil)
	m.CookieReplaced = !outcome.Cookie.IsZero() && !goal.Recorded(outcome.Cookie)
	m.save(ctx, resp.Private, &resp.Diagnostics)
	resp.Diagnostics.Append(resp.State.Set(ctx, state)...)
}

func (r *cookieResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var prior, planned cookieModel
	if !req.State.Raw.IsNull() {
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
	}
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	m := recall(ctx, req.Private, &resp.Diagnostics)
	change := newCookieChange(ctx, req.Config, prior, planned, m, &resp.Diagnostics)
	if resp.Diagnostics.HasError() || change.isUnchanged(req) {
		return
	}
	planned.Operations, _ = change.planned(req, &resp.Diagnostics)
	planned.Fingerprint = prior.Fingerprint
	if change.renews {
		planned.Fingerprint = types.StringUnknown()
	}
	resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)

	var value types.String
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("value_wo"), &value)...)
	if change.configured && !value.IsUnknown() {
		change.goal.Scope, change.goal.Replacing = change.asked, change.nodes.replaced
		r.reportPreview(r.fleet(change.nodes.contactable(), m.Pins).PreviewCookie(ctx, change.goal), prior.Nodes.IsNull(), inNodes(change.nodes.after), &resp.Diagnostics)
	}
}

func (r *cookieResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	create(ctx, req, resp, r.apply)
}

func (r *cookieResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	update(ctx, req, resp, r.apply)
}

func (r *cookieResource) apply(ctx context.Context, t *transition[cookieModel], diags *diag.Diagnostics) {
	change := newCookieChange(ctx, t.config, t.prior, t.planned, t.memory, diags)
	if diags.HasError() || len(change.list) == 0 {
		return
	}
	change.goal.Scope, change.goal.Mode = change.scope().Nodes, plan.Apply
	work := beginWork(subjectOf("cookie", change.nodes.after.names()))
	defer work.record(diags)
	outcome := r.fleet(change.nodes.contactable(), t.memory.Pins).ConvergeCookie(ctx, change.goal, work.follow)
	if !r.report(outcome, inNodes(change.nodes.after), diags) {
		return
	}
	t.planned.Fingerprint = t.prior.Fingerprint
	if change.renews && (change.goal.Recorded == nil || !change.goal.Recorded(outcome.Cookie)) {
		t.planned.Fingerprint = types.StringValue(newFingerprint(outcome.Cookie))
	}
	t.memory = memory{Pins: r.repin(change.nodes.after, t.memory.Pins, nil)}
}

func (r *cookieResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}
