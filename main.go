// Command terraform-provider-rabbitmq manages the membership of RabbitMQ clusters.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"terraform-provider-rabbitmq/internal/provider"
)

// The build sets these.
var (
	address = "terraform.local/local/rabbitmq"
	version = "dev"
)

func main() {
	debug := flag.Bool("debug", false, "run so that a debugger can attach")
	flag.Parse()

	err := providerserver.Serve(context.Background(), provider.New(version), providerserver.ServeOpts{Address: address, Debug: *debug})
	if err != nil {
		log.Fatal(err)
	}
}
