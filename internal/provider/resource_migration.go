package provider

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/migration"
	"terraform-provider-rabbitmq/internal/plan"
)

var (
	_ resource.ResourceWithConfigure      = (*migrationResource)(nil)
	_ resource.ResourceWithValidateConfig = (*migrationResource)(nil)
	_ resource.ResourceWithModifyPlan     = (*migrationResource)(nil)
)

type migrationResource struct{ configured }

func newMigrationResource() resource.Resource { return &migrationResource{} }

func (r *migrationResource) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_migration"
}

func (r *migrationResource) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.use(req.ProviderData)
}

// Read contacts no node: the state is a record, and the source may be long gone.
func (r *migrationResource) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

// Update only notes another way to the same nodes.
func (r *migrationResource) Update(_ context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.State.Raw = req.Plan.Raw
}

func (r *migrationResource) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {
}

func (r *migrationResource) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	var prior, planned migrationModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &planned)...)
	if !req.State.Raw.IsNull() {
		// For a replacement, Terraform asks again with no state.
		resp.Diagnostics.Append(req.State.Get(ctx, &prior)...)
		if resp.RequiresReplace = planned.reasonsToRunAgain(prior); len(resp.RequiresReplace) == 0 {
			// The target may only have new machines, and the source be long gone.
			if isOther(planned.To, prior.To) {
				resp.Diagnostics.AddWarning(string(plan.StaysOnSource), "to has other nodes than before, and that alone migrates nothing. "+
					"If they are another cluster, change triggers too.")
			}
			planned.migrationRecord = prior.migrationRecord
			resp.Diagnostics.Append(resp.Plan.Set(ctx, planned)...)
		}
		return
	}
	if isKnown(ctx, planned.FromDirectory) {
		resp.Diagnostics.Append(resp.Plan.SetAttribute(ctx, path.Root("operations"), planned.operations())...)
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	from, fromKnown := r.reach(ctx, planned.From, &resp.Diagnostics)
	to, toKnown := r.reach(ctx, planned.To, &resp.Diagnostics)
	switch {
	case resp.Diagnostics.HasError() || !fromKnown || planned.FromDirectory.IsUnknown() || planned.WorkDirectory.IsUnknown():
	case !planned.FromDirectory.IsNull():
		r.report(migration.PreviewRestore(ctx, planned.directory(from)), inNodes(nil), &resp.Diagnostics)
	case toKnown:
		r.report(migration.Preview(ctx, from.cluster(), to.cluster()), inNodes(nil), &resp.Diagnostics)
	}
}

// isOther ignores nodes that come and go, since a cluster is the same while any stays.
func isOther(nodes, before types.Map) bool {
	return !nodes.IsUnknown() && !slices.ContainsFunc(slices.Collect(maps.Keys(nodes.Elements())), func(name string) bool {
		return before.Elements()[name] != nil
	})
}

func (m migrationModel) reasonsToRunAgain(prior migrationModel) (changed path.Paths) {
	if !m.Triggers.Equal(prior.Triggers) {
		changed.Append(path.Root("triggers"))
	}
	if !m.FromDirectory.Equal(prior.FromDirectory) {
		changed.Append(path.Root("from_directory"))
	}
	// A restore that ran again for a new machine would make duplicates.
	if m.FromDirectory.IsNull() && isOther(m.From, prior.From) {
		changed.Append(path.Root("from"))
	}
	return changed
}

func (m migrationModel) operations() types.List {
	moves := "move the messages of each queue from the source to the target, and copy those of each stream"
	lines := []string{"add the definitions that the target lacks", moves}
	if !m.FromDirectory.IsNull() {
		lines[1] = "copy the messages of each queue and stream to the target"
		lines = slices.Insert(lines, 0, fmt.Sprintf("open a copy of %s with a temporary node", m.FromDirectory))
	}
	return stringList(lines)
}

func (r *migrationResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	var model migrationModel
	resp.Diagnostics.Append(req.Plan.Get(ctx, &model)...)
	ctx, cancel := within(ctx, model.Timeouts, timeouts.Value.Create, &resp.Diagnostics)
	defer cancel()
	from, _ := r.reach(ctx, model.From, &resp.Diagnostics)
	to, _ := r.reach(ctx, model.To, &resp.Diagnostics)
	if resp.Diagnostics.HasError() {
		return
	}
	target := migration.Target{Cluster: to.cluster()}
	if address, err := migration.ParseAddress(model.ToAddress.ValueString()); err == nil {
		target.Address = &address
	}
	work := beginWork(subjectOf("migration", broker.NamesOf(from)))
	defer work.record(&resp.Diagnostics)
	var result migration.Result
	if model.FromDirectory.IsNull() {
		result = migration.Run(ctx, from.cluster(), target, work.follow)
	} else {
		result = migration.Restore(ctx, model.directory(from), target, work.follow)
	}
	if r.report(result.Outcome, inNodes(nil), &resp.Diagnostics) {
		model.record(ctx, result, &resp.Diagnostics)
		resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	}
}

func (m *migrationModel) record(ctx context.Context, result migration.Result, diags *diag.Diagnostics) {
	queues := []migratedQueueModel{}
	for id, messages := range result.Messages {
		vhost, name := id.Parts()
		queues = append(queues, migratedQueueModel{strings.ToValidUTF8(vhost, "?"), strings.ToValidUTF8(name, "?"), messages})
	}
	slices.SortFunc(queues, func(a, b migratedQueueModel) int {
		return slices.Compare([]string{a.VHost, a.Name}, []string{b.VHost, b.Name})
	})
	list, invalid := types.ListValueFrom(ctx, migratedQueueType, queues)
	diags.Append(invalid...)
	m.migrationRecord = migrationRecord{
		SourceID: types.StringValue(result.SourceID), TargetID: types.StringValue(result.TargetID), Operations: m.operations(),
		Definitions: types.Int64Value(int64(result.Definitions)), Messages: types.Int64Value(result.Total()), Queues: list,
	}
}
