// Package provider holds the schemas, and turns plan and state into goals for
// the planner. It is the only package that knows Terraform.
package provider

import (
	"context"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/transport"
)

var (
	_ provider.ProviderWithEphemeralResources = (*rabbitmqProvider)(nil)
	_ provider.ProviderWithActions            = (*rabbitmqProvider)(nil)
)

type rabbitmqProvider struct {
	version string
	connect connector
}

// New returns the provider's factory.
func New(version string) func() provider.Provider {
	return func() provider.Provider { return &rabbitmqProvider{version, connectReal} }
}

func (p *rabbitmqProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "rabbitmq", p.version
}

func loginAttributes(more map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{
		"port":           schema.Int64Attribute{Optional: true, MarkdownDescription: "Defaults to 22.", Validators: portValidators},
		"private_key":    secretString("The text of a private key. It is tried before the agent's keys."),
		"passphrase":     secretString("Decrypts `private_key`."),
		"certificate":    optionalString("The text of a user certificate, for `private_key` or for a key in the agent."),
		"password":       secretString("A login password, tried after the keys."),
		"agent_identity": optionalString("The public key or SHA256 fingerprint of the one agent key to offer, for servers that allow few tries."),
	}
	maps.Copy(attributes, more)
	return attributes
}

func (p *rabbitmqProvider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	checking := choice{string(transport.Strict), string(transport.AcceptNew)}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Manages which nodes form a RabbitMQ cluster. Credentials live here, so that they never reach state.",
		Attributes: map[string]schema.Attribute{
			"ssh": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "How to log in to nodes that have `ssh`.",
				Attributes: loginAttributes(map[string]schema.Attribute{
					"user":             optionalString("The login for nodes that name none. Defaults to the user who runs Terraform."),
					"agent":            schema.BoolAttribute{Optional: true, MarkdownDescription: "Whether to use the agent at `SSH_AUTH_SOCK`. Defaults to `true`."},
					"sudo_password":    secretString("The password that `sudo` asks for, if it does."),
					"known_hosts_file": optionalString("Checks the nodes that have no `host_key`. Defaults to `~/.ssh/known_hosts`."),
					"host_key_checking": optionalString(checking.describe()+" With `accept-new`, the first key seen is pinned in state until the "+
						"node's `instance_id` changes.", checking.validator()),
					"config_file": optionalString("An OpenSSH client configuration, such as `~/.ssh/config`. It supplies `HostName`, `User`, `Port`, "+
						"`IdentityFile`, `UserKnownHostsFile`, `ProxyJump` and `ProxyCommand` where Terraform's configuration does not. None is read by default.",
						stringvalidator.LengthAtLeast(1)),
					"proxy_command": schema.ListAttribute{
						Optional: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.SizeAtLeast(1), listvalidator.NoNullValues()},
						MarkdownDescription: "A local program that connects its stdin and stdout to the SSH server, or to the `bastion` if there is one. " +
							"No shell reads the arguments, in which `%h` is the host, `%p` the port, `%r` the user and `%%` a percent sign.",
					},
					"bastion": schema.SingleNestedAttribute{
						Optional:            true,
						MarkdownDescription: "A jump host. It only forwards, so it needs no shell. With no credentials of its own, it gets the nodes' key.",
						Attributes: loginAttributes(map[string]schema.Attribute{
							"host":     schema.StringAttribute{Required: true, MarkdownDescription: "A host name or address.", Validators: []validator.String{hostValidator}},
							"user":     optionalString("Defaults to the nodes' `user`."),
							"host_key": optionalString("The bastion's public key.", hostKeyValidator),
						}),
					},
				}),
			},
			"docker": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "The engine for nodes that have `docker`.",
				Attributes: map[string]schema.Attribute{
					"host": optionalString("Such as `unix:///run/docker.sock`. Defaults to `DOCKER_HOST`, and then to the usual socket.", stringvalidator.LengthAtLeast(1)),
				},
			},
			"management": schema.SingleNestedAttribute{
				Optional:            true,
				MarkdownDescription: "The management HTTP API, for data sources that have no `nodes`. No change ever rests on it.",
				Attributes: map[string]schema.Attribute{
					"endpoints": schema.ListAttribute{
						Required: true, ElementType: types.StringType, Validators: []validator.List{listvalidator.SizeAtLeast(1)},
						MarkdownDescription: "Base URLs such as `https://mq1.example.com:15671`, tried in order.",
					},
					"username":           schema.StringAttribute{Required: true, MarkdownDescription: "A user with the `monitoring` tag. The cluster's ID and feature flags need `administrator`."},
					"password":           schema.StringAttribute{Required: true, Sensitive: true, MarkdownDescription: "The user's password."},
					"ca_certificate":     optionalString("A private CA, in PEM. It replaces the system's."),
					"client_certificate": optionalString("A client certificate, in PEM."),
					"client_key":         secretString("The key of `client_certificate`, in PEM."),
					"server_name":        optionalString("The name to verify, if it is not the endpoint's host."),
				},
			},
		},
	}
}

func (p *rabbitmqProvider) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	s := newSession(ctx, req.Config, p.connect, &resp.Diagnostics)
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData, resp.ActionData = s, s, s, s
}

func (p *rabbitmqProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{newClusterResource, newMembershipResource, newCookieResource, newMigrationResource}
}

func (p *rabbitmqProvider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{newStatusDataSource, newHealthDataSource, newUpgradeCheckDataSource, newPeerDiscoveryConfigDataSource}
}

func (p *rabbitmqProvider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{newCookieEphemeral}
}

func (p *rabbitmqProvider) Actions(context.Context) []func() action.Action {
	return []func() action.Action{newRollingRestartAction, newRebalanceAction}
}
