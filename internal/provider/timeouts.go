package provider

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

const defaultTimeout = 30 * time.Minute

func timeoutsAttribute(ctx context.Context, operations timeouts.Opts) schema.Attribute {
	description := fmt.Sprintf("How long to work and wait, such as `10m`. Defaults to `%.0fm`.", defaultTimeout.Minutes())
	attribute := timeouts.Attributes(ctx, operations).(schema.SingleNestedAttribute)
	// The library's own validator accepts "-1s".
	for name := range attribute.Attributes {
		attribute.Attributes[name] = optionalString(description, durationValidator)
	}
	return attribute
}

// timeout picks one of a resource's timeouts, such as timeouts.Value.Create.
type timeout func(timeouts.Value, context.Context, time.Duration) (time.Duration, diag.Diagnostics)

func within(ctx context.Context, limits timeouts.Value, which timeout, diags *diag.Diagnostics) (context.Context, context.CancelFunc) {
	limit, invalid := which(limits, ctx, defaultTimeout)
	diags.Append(invalid...)
	return context.WithTimeout(ctx, limit)
}

// durationOr reads a duration that has passed its validator.
func durationOr(value types.String, byDefault time.Duration) time.Duration {
	if duration, err := time.ParseDuration(value.ValueString()); err == nil {
		return duration
	}
	return byDefault
}
