package cluster

import "terraform-provider-rabbitmq/internal/broker"

type (
	Name  = broker.NodeName
	Names = broker.Names
)
