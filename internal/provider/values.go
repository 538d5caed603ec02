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

// textsIn leaves out the values that are empty or not known.
func textsIn(elements []attr.Value) (texts []string) {
	for _, element := range elements {
		if text, ok := element.(types.String); ok && text.ValueString() != "" {
			texts = append(texts, text.ValueString())
		}
	}
	return texts
}

func namesIn(elements []attr.Value) broker.Names {
	var names broker.Names
	for _, text := range textsIn(elements) {
		names = names.With(broker.NodeName(text))
	}
	return names
}
