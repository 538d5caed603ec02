package provider

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
)

var _ datasource.DataSourceWithConfigure = (*upgradeCheckDataSource)(nil)

type upgradeCheckDataSource struct{ configured }

func newUpgradeCheckDataSource() datasource.DataSource { return &upgradeCheckDataSource{} }

type upgradeCheckModel struct {
	Nodes               types.Map    `tfsdk:"nodes"`
	TargetVersion       types.String `tfsdk:"target_version"`
	TargetErlangVersion types.String `tfsdk:"target_erlang_version"`
	Ready               types.Bool   `tfsdk:"ready"`
	Problems            types.List   `tfsdk:"problems"`
}

func versionValidator(pattern, examples string) validator.String {
	form := regexp.MustCompile(pattern)
	return textValidator{"a version", func(text string) error {
		if !form.MatchString(strings.TrimSpace(text)) {
			return fmt.Errorf("%q is not a version such as %s", text, examples)
		}
		return nil
	}}
}

func (d *upgradeCheckDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_upgrade_check"
}

func (d *upgradeCheckDataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.use(req.ProviderData)
}

func (d *upgradeCheckDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Says whether a cluster can be upgraded to a version of RabbitMQ, one node at a time. It checks the upgrade " +
			"path, the feature flags, Erlang, and the use of features that the version removes or denies.",
		Attributes: map[string]schema.Attribute{
			"nodes": nodesAttribute("The cluster's members."),
			"target_version": schema.StringAttribute{
				Required: true, Validators: []validator.String{versionValidator(`^\d{1,3}(\.\d{1,3}){1,2}$`, `"4.3" or "4.3.6"`)},
				MarkdownDescription: "Such as `\"4.2.5\"`. A series such as `\"4.3\"` stands for its latest patch.",
			},
			"target_erlang_version": optionalString("The Erlang that comes with the upgrade, such as `\"27\"`. Defaults to what each machine has "+
				"installed now.", versionValidator(`^\d{1,3}(\.\d{1,3}){0,4}$`, `"27" or "27.3.4"`)),
			"ready":    schema.BoolAttribute{Computed: true, MarkdownDescription: "Whether `problems` is empty."},
			"problems": computedList(types.StringType, "What stands in the way, each with its cure. A member that cannot be checked is a problem."),
		},
	}
}

func (d *upgradeCheckDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model upgradeCheckModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	_, fleet := d.wholeFleet(ctx, model.Nodes, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	problems := fleet.CheckUpgrade(ctx, broker.Release{
		RabbitMQ: strings.TrimSpace(model.TargetVersion.ValueString()), Erlang: strings.TrimSpace(model.TargetErlangVersion.ValueString()),
	})
	model.Ready, model.Problems = types.BoolValue(len(problems) == 0), stringList(problems)
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}
