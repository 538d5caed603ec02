package provider

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/migration"
)

type migrationModel struct {
	From          types.Map      `tfsdk:"from"`
	To            types.Map      `tfsdk:"to"`
	FromDirectory types.String   `tfsdk:"from_directory"`
	WorkDirectory types.String   `tfsdk:"work_directory"`
	ToAddress     types.String   `tfsdk:"to_address"`
	Triggers      types.Map      `tfsdk:"triggers"`
	Timeouts      timeouts.Value `tfsdk:"timeouts"`

	migrationRecord
}

// migrationRecord is what the last run did.
type migrationRecord struct {
	SourceID    types.String `tfsdk:"source_id"`
	TargetID    types.String `tfsdk:"target_id"`
	Definitions types.Int64  `tfsdk:"definitions"`
	Messages    types.Int64  `tfsdk:"messages"`
	Queues      types.List   `tfsdk:"queues"`
	Operations  types.List   `tfsdk:"operations"`
}

type migratedQueueModel struct {
	VHost    string `tfsdk:"vhost"`
	Name     string `tfsdk:"name"`
	Messages int64  `tfsdk:"messages"`
}

var migratedQueueType = types.ObjectType{AttrTypes: map[string]attr.Type{"vhost": types.StringType, "name": types.StringType, "messages": types.Int64Type}}

func (r *migrationResource) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Adds one cluster's definitions to another and moves its messages there, until the source is empty. The " +
			"two may differ in version and cookie. With `from_directory`, the source is a data directory. Destroying it changes no data.",
		Attributes: map[string]schema.Attribute{
			"from": nodesAttribute("Every member of the source, or with `from_directory` the one node on whose machine that is. A source that " +
				"shares no node with the last one runs the migration again."),
			"to": nodesAttribute("Members of the target."),
			"from_directory": optionalString("A data directory that was moved aside, or a copy of one that was taken while its node was "+
				"stopped. It is only read. A change runs the migration again.", absolutePath, notRoot),
			"work_directory": optionalString("Where the working copy of `from_directory` is made. Defaults to the home of the service's user.",
				absolutePath, stringvalidator.AlsoRequires(path.MatchRoot("from_directory"))),
			"to_address": optionalString("Where the source's nodes reach the target, such as `amqps://10.0.1.5:5671`. Defaults to the host in "+
				"the name of one of the target's nodes, and to its TLS listener if it has one.", parses("an AMQP address", migration.ParseAddress)),
			"triggers": schema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: "Any change runs the migration again."},
			"timeouts": timeoutsAttribute(ctx, timeouts.Opts{Create: true}),

			"source_id":   computedString("The source's internal cluster ID."),
			"target_id":   computedString("The target's internal cluster ID."),
			"definitions": schema.Int64Attribute{Computed: true, MarkdownDescription: "How many definitions the run that finished added."},
			"messages":    schema.Int64Attribute{Computed: true, MarkdownDescription: "How many messages the target confirmed in that run."},
			"queues":      computedList(migratedQueueType, "That number for each queue that had any."),
			"operations":  computedList(types.StringType, "What a run does, a line each."),
		},
	}
}

func (r *migrationResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var config migrationModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &config)...)
	if nodes := len(config.From.Elements()); !config.FromDirectory.IsNull() && !config.FromDirectory.IsUnknown() && nodes > 1 {
		resp.Diagnostics.AddAttributeError(path.Root("from"), "Invalid number of nodes",
			fmt.Sprintf("There are %d nodes. With from_directory, list only the one on whose machine that directory is.", nodes))
	}
}
