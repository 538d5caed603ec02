package plan

import "terraform-provider-rabbitmq/internal/broker"

type (
	Name  = broker.NodeName
	Names = broker.Names
)
