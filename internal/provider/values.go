package provider

import (
	"context"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
)

var emptyIfAbsent = basetypes.ObjectAsOptions{UnhandledNullAsEmpty: true, UnhandledUnknownAsEmpty: true}

func isKnown(ctx context.Context, value attr.Value) bool {
	raw, err := value.ToTerraformValue(ctx)
	return err == nil && raw.IsFullyKnown()
}

func stringList(texts []string) types.List {
	elements := make([]attr.Value, len(texts))
	for i, text := range texts {
		elements[i] = types.StringValue(text)
	}
	return types.ListValueMust(types.StringType, elements)
}

func namesIn(elements []attr.Value) broker.Names {
	var names broker.Names
	for _, element := range elements {
		if text, ok := element.(types.String); ok && text.ValueString() != "" {
			names = names.With(broker.NodeName(text.ValueString()))
		}
	}
	return names
}
