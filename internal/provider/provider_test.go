package provider

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// The registry's pages are made from these descriptions.
func TestEveryAttributeIsDescribed(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(New("test")())().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil || len(schemas.Diagnostics) > 0 {
		t.Fatal(err, schemas.Diagnostics)
	}
	var walk func(path string, attributes []*tfprotov6.SchemaAttribute)
	walk = func(path string, attributes []*tfprotov6.SchemaAttribute) {
		for _, attribute := range attributes {
			// The library that makes timeouts describes only what is inside.
			if attribute.Description == "" && attribute.Name != "timeouts" {
				t.Errorf("%s.%s has no description", path, attribute.Name)
			}
			if attribute.NestedType != nil {
				walk(path+"."+attribute.Name, attribute.NestedType.Attributes)
			}
		}
	}
	walk("provider", schemas.Provider.Block.Attributes)
	for _, kind := range []map[string]*tfprotov6.Schema{schemas.ResourceSchemas, schemas.DataSourceSchemas, schemas.EphemeralResourceSchemas} {
		for name, schema := range kind {
			walk(name, schema.Block.Attributes)
		}
	}
	for name, action := range schemas.ActionSchemas {
		walk(name, action.Schema.Block.Attributes)
	}
}
