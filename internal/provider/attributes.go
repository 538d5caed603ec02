package provider

import (
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

func optionalString(description string, validators ...validator.String) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, Validators: validators}
}

func secretString(description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, Sensitive: true, MarkdownDescription: description}
}

func flagAttribute(byDefault bool, description string) schema.BoolAttribute {
	return schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(byDefault),
		MarkdownDescription: fmt.Sprintf("%s Defaults to `%t`.", description, byDefault),
	}
}

func stringObject(names ...string) types.ObjectType {
	object := types.ObjectType{AttrTypes: map[string]attr.Type{}}
	for _, name := range names {
		object.AttrTypes[name] = types.StringType
	}
	return object
}

var stringsType = types.ListType{ElemType: types.StringType}

func computedString(description string) schema.StringAttribute {
	return schema.StringAttribute{Computed: true, MarkdownDescription: description}
}

func computedList(element attr.Type, description string) schema.ListAttribute {
	return schema.ListAttribute{Computed: true, ElementType: element, MarkdownDescription: description}
}

func computedMap(element attr.Type, description string) schema.MapAttribute {
	return schema.MapAttribute{Computed: true, ElementType: element, MarkdownDescription: description}
}

// choice is the values that an attribute allows, with its default first.
type choice []string

func (c choice) validator() validator.String { return stringvalidator.OneOf(c...) }

func (c choice) describe() string {
	return fmt.Sprintf("`%s` (the default) or `%s`.", c[0], strings.Join(c[1:], "`, `"))
}

func (c choice) attribute(meaning string) schema.StringAttribute {
	return schema.StringAttribute{
		Optional: true, Computed: true, Default: stringdefault.StaticString(c[0]),
		MarkdownDescription: c.describe() + " " + meaning, Validators: []validator.String{c.validator()},
	}
}
