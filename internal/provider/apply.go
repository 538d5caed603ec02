package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
)

// transition is one create or update. On create, prior is the zero model.
type transition[Model any] struct {
	config         tfsdk.Config
	prior, planned Model
	memory         memory
}

// applier changes the nodes, and then completes the transition's plan and memory.
type applier[Model any] func(context.Context, *transition[Model], *diag.Diagnostics)

// create leaves no state when it fails, so that it is retried rather than destroyed.
func create[Model any](ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse, apply applier[Model]) {
	t := transition[Model]{config: req.Config, memory: memory{Pins: pins{}}}
	t.commit(ctx, req.Plan, timeouts.Value.Create, apply, &resp.State, resp.Private, &resp.Diagnostics)
}

// update keeps the prior state when it fails, and with it pending removals and consent.
func update[Model any](ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse, apply applier[Model]) {
	t := transition[Model]{config: req.Config, memory: recall(ctx, req.Private, &resp.Diagnostics)}
	resp.Diagnostics.Append(req.State.Get(ctx, &t.prior)...)
	t.commit(ctx, req.Plan, timeouts.Value.Update, apply, &resp.State, resp.Private, &resp.Diagnostics)
}

func (t *transition[Model]) commit(ctx context.Context, planned tfsdk.Plan, which timeout, apply applier[Model],
	state *tfsdk.State, private privateState, diags *diag.Diagnostics,
) {
	var limits timeouts.Value
	diags.Append(planned.Get(ctx, &t.planned)...)
	diags.Append(planned.GetAttribute(ctx, path.Root("timeouts"), &limits)...)
	ctx, cancel := within(ctx, limits, which, diags)
	defer cancel()
	if apply(ctx, t, diags); !diags.HasError() {
		t.memory.save(ctx, private, diags)
		diags.Append(state.Set(ctx, t.planned)...)
	}
}
