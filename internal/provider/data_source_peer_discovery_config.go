package provider

import (
	"context"
	"errors"

	"github.com/hashicorp/terraform-plugin-framework-validators/datasourcevalidator"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-rabbitmq/internal/discovery"
)

var _ datasource.DataSourceWithConfigValidators = discoveryDataSource{}

const discoveryInvalidTitle = "Invalid peer discovery setting"

// discoveryConflicts says which attribute to blame for settings that do not fit together.
var discoveryConflicts = []struct {
	err error
	at  path.Path
}{
	{discovery.ErrNoNodes, path.Root("classic_config").AtName("nodes")},
	{discovery.ErrNoInstances, path.Root("aws")},
	{discovery.ErrAWSKeyPair, path.Root("aws").AtName("secret_key_env")},
	{discovery.ErrTwoSeeds, path.Root("kubernetes").AtName("seed_node")},
	{discovery.ErrConsulAddress, path.Root("consul").AtName("svc_addr")},
	{discovery.ErrConsulNodeName, path.Root("consul").AtName("svc_addr_use_nodename")},
	{discovery.ErrConsulPlainHTTP, path.Root("consul").AtName("scheme")},
	{discovery.ErrConsulKeyPair, path.Root("consul").AtName("keyfile")},
	{discovery.ErrNoEndpoints, path.Root("etcd").AtName("endpoints")},
	{discovery.ErrEtcdLogin, path.Root("etcd").AtName("password_env")},
	{discovery.ErrEtcdKeyPair, path.Root("etcd").AtName("keyfile")},
	{discovery.ErrPauseSettings, path.Root("partition_handling")},
}

type discoveryDataSource struct{}

func newPeerDiscoveryConfigDataSource() datasource.DataSource {
	return discoveryDataSource{}
}

func (discoveryDataSource) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_peer_discovery_config"
}

func (discoveryDataSource) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = discoverySchema()
}

func (discoveryDataSource) ConfigValidators(context.Context) []datasource.ConfigValidator {
	var backends []path.Expression
	for _, name := range discoveryBackendNames() {
		backends = append(backends, path.MatchRoot(name))
	}
	return []datasource.ConfigValidator{datasourcevalidator.ExactlyOneOf(backends...)}
}

// Read sees no unknown value: Terraform puts it off until apply, and validates again first.
func (discoveryDataSource) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	var model discoveryModel
	resp.Diagnostics.Append(req.Config.Get(ctx, &model)...)
	if resp.Diagnostics.HasError() {
		return
	}
	files, err := discovery.Render(model.settings())
	if err != nil {
		resp.Diagnostics.Append(discoveryDiagnostics(err)...)
		return
	}
	model.Config = &files.Config
	model.EnabledPlugins = &files.EnabledPlugins
	// A nil slice would be null in Terraform.
	model.Plugins = append([]discovery.Plugin{}, files.Plugins...)
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
}

func discoveryDiagnostics(err error) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, conflict := range discoveryConflicts {
		if errors.Is(err, conflict.err) {
			diags.AddAttributeError(conflict.at, discoveryInvalidTitle, conflict.at.String()+": "+conflict.err.Error()+".")
		}
	}
	if !diags.HasError() {
		diags.AddError(discoveryInvalidTitle, err.Error())
	}
	return diags
}
