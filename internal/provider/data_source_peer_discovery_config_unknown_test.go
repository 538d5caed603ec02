package provider

import (
	"os"
	"regexp"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestAccDiscoveryConfigWithUnknownValues(t *testing.T) {
	if os.Getenv("TF_ACC") != "1" {
		t.Skip("needs the Terraform CLI: set TF_ACC=1")
	}
	t.Setenv("TF_ACC_TERRAFORM_PATH", lab.Terraform(t))
	t.Setenv("CHECKPOINT_DISABLE", "1")
	resource.Test(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"rabbitmq": providerserver.NewProtocol6WithError(New("test")()),
		},
		Steps: []resource.TestStep{
			{
				Config: `
					resource "terraform_data" "bad" { input = "a#b" }
					data "rabbitmq_peer_discovery_config" "bad" { consul = { svc = terraform_data.bad.output } }`,
				ExpectError: regexp.MustCompile(`consul.svc must not contain "#"`),
			},
			{
				Config: `
					resource "terraform_data" "later" { input = { host = "mq1", port = 25673, dns = { hostname = "mq.test" } } }
					data "rabbitmq_peer_discovery_config" "element" {
					  classic_config    = { nodes = ["rabbit@${terraform_data.later.output.host}", "rabbit@mq2"] }
					  distribution_port = terraform_data.later.output.port
					}
					data "rabbitmq_peer_discovery_config" "backend" { dns = terraform_data.later.output.dns }`,
				Check: resource.ComposeTestCheckFunc(
					resource.TestMatchResourceAttr("data.rabbitmq_peer_discovery_config.element", "config", regexp.MustCompile(`(?s)rabbit@mq1.*25673`)),
					resource.TestMatchResourceAttr("data.rabbitmq_peer_discovery_config.backend", "config", regexp.MustCompile(`hostname = mq\.test`)),
					resource.TestCheckResourceAttr("data.rabbitmq_peer_discovery_config.backend", "enabled_plugins", "[].\n"),
				),
			},
		},
	})
}
