package provider

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/setvalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/discovery"
)

// discoveryValidator applies V's rules to one string, so that the error is on
// its attribute and comes even while other attributes are unknown.
type discoveryValidator[V discovery.Value] struct{}

func (discoveryValidator[V]) Description(context.Context) string {
	return "value must be one that RabbitMQ reads back unchanged"
}

func (v discoveryValidator[V]) MarkdownDescription(ctx context.Context) string {
	return v.Description(ctx)
}

func (discoveryValidator[V]) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := V(req.ConfigValue.ValueString()).Check(); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, discoveryInvalidTitle, fmt.Sprintf("%s %s.", req.Path, err))
	}
}

type discoveryPresence bool

const (
	discoveryRequired discoveryPresence = true
	discoveryOptional discoveryPresence = false
)

func discoveryString[V discovery.Value](presence discoveryPresence, description string) schema.Attribute {
	return schema.StringAttribute{
		MarkdownDescription: description,
		Required:            presence == discoveryRequired,
		Optional:            presence == discoveryOptional,
		Validators:          []validator.String{discoveryValidator[V]{}},
	}
}

func discoveryText(description string) schema.Attribute {
	return discoveryString[discovery.Text](discoveryOptional, description)
}

func discoverySecret(secret string) schema.Attribute {
	return discoveryString[discovery.EnvVar](discoveryOptional,
		"Upper-case name of the environment variable that holds "+secret+" on the node. RabbitMQ reads it at boot, and does not start without it.")
}

func discoveryEnum[V discovery.Value](presence discoveryPresence, allowed []V, description string) schema.Attribute {
	return discoveryString[V](presence, description+" One of "+discoveryCodeList(allowed)+".")
}

func discoveryCodeList[S ~string](values []S) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = "`" + string(value) + "`"
	}
	return strings.Join(quoted, ", ")
}

func discoverySet[V discovery.Value](presence discoveryPresence, description string) schema.Attribute {
	return schema.SetAttribute{
		MarkdownDescription: description,
		ElementType:         types.StringType,
		Required:            presence == discoveryRequired,
		Optional:            presence == discoveryOptional,
		Validators:          []validator.Set{setvalidator.NoNullValues(), setvalidator.ValueStringsAre(discoveryValidator[V]{})},
	}
}

func discoveryMap(description string) schema.Attribute {
	return schema.MapAttribute{
		MarkdownDescription: description,
		ElementType:         types.StringType,
		Optional:            true,
		Validators: []validator.Map{
			mapvalidator.NoNullValues(),
			mapvalidator.KeysAre(discoveryValidator[discovery.Key]{}),
			mapvalidator.ValueStringsAre(discoveryValidator[discovery.Text]{}),
		},
	}
}

func discoveryBool(description string) schema.Attribute {
	return schema.BoolAttribute{MarkdownDescription: description, Optional: true}
}

func discoveryInt(description string, bounds validator.Int64) schema.Attribute {
	return schema.Int64Attribute{MarkdownDescription: description, Optional: true, Validators: []validator.Int64{bounds}}
}

func discoveryPositive(description string) schema.Attribute {
	return discoveryInt(description, int64validator.AtLeast(1))
}

// discoveryPort leaves out 65535, as RabbitMQ's own validator for ports does.
func discoveryPort(description string) schema.Attribute {
	return discoveryInt(description, int64validator.Between(1, 65534))
}

func discoveryObject(description string, attributes map[string]schema.Attribute) schema.Attribute {
	return schema.SingleNestedAttribute{MarkdownDescription: description, Optional: true, Attributes: attributes}
}
