package provider

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

var (
	sizesType           = types.MapType{ElemType: types.Int64Type}
	movedAsideAttribute = computedMap(sizesType, "By node, the directories that its data was moved aside to, each with its size in "+
		"bytes. Nothing deletes them. The size is null until it could be measured.")
)

// movedAside keeps what is known of the machines that were not seen. A copy never changes, so it is measured once.
func movedAside(ctx context.Context, before types.Map, own broker.Names, fleet converge.Fleet, outcome plan.Outcome, diags *diag.Diagnostics) types.Map {
	known, now := map[string]map[string]*int64{}, map[string]map[string]*int64{}
	if len(before.Elements()) > 0 {
		diags.Append(before.ElementsAs(ctx, &known, false)...)
	}
	measured := fleet.MeasureCopies(ctx, own.Where(func(name broker.NodeName) bool {
		return slices.ContainsFunc(outcome.Copies[name], func(path string) bool { return known[string(name)][path] == nil })
	}))
	for _, name := range own {
		paths, seen := outcome.Copies[name]
		sizes := map[string]*int64{}
		for _, path := range paths {
			if sizes[path] = known[string(name)][path]; sizes[path] == nil {
				if bytes, found := measured[name][path]; found {
					sizes[path] = &bytes
				}
			}
		}
		if !seen {
			sizes = known[string(name)]
		}
		if len(sizes) > 0 {
			now[string(name)] = sizes
		}
	}
	value, invalid := types.MapValueFrom(ctx, sizesType, now)
	diags.Append(invalid...)
	return value
}
