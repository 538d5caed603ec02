package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

var _ ephemeral.EphemeralResourceWithConfigure = (*cookieEphemeral)(nil)

type cookieEphemeral struct{ configured }

func newCookieEphemeral() ephemeral.EphemeralResource { return &cookieEphemeral{} }

func (e *cookieEphemeral) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_erlang_cookie"
}

func (e *cookieEphemeral) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	e.use(req.ProviderData)
}

func (e *cookieEphemeral) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Reads the Erlang cookie from the nodes, to pass to a write-only attribute without it entering state or a plan.",
		Attributes: map[string]schema.Attribute{
			"nodes": nodesAttribute("The nodes to ask."),
			"fingerprint": schema.StringAttribute{
				Optional: true,
				MarkdownDescription: "The `fingerprint` of the `rabbitmq_erlang_cookie` resource. The read then waits until that cookie is in " +
					"place, and returns no other.",
			},
			"value": schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: "The cookie: without `fingerprint`, the one that most of the answering nodes run with."},
		},
	}
}

func (e *cookieEphemeral) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	var model struct {
		Nodes       types.Map    `tfsdk:"nodes"`
		Fingerprint types.String `tfsdk:"fingerprint"`
		Value       types.String `tfsdk:"value"`
	}
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	nodes := decodeNodes(ctx, model.Nodes, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	model.Value = types.StringUnknown()
	if fleet := e.fleet(nodes, nil); len(fleet.Nodes) > 0 {
		cookie, err := fleet.Cookie(ctx, recogniser(model.Fingerprint.ValueString()))
		if err != nil {
			resp.Diagnostics.AddError("Cookie cannot be read", sentence(err))
			return
		}
		model.Value = types.StringValue(cookie.Reveal())
	}
	resp.Diagnostics.Append(resp.Result.Set(ctx, model)...)
}
