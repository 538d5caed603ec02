package rabbitmq

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

var (
	inventoryProgram = compose("lib/queues", "lib/movable", "lib/catalog", "lib/local_data", "lib/plugins", "lib/clients", "lib/khepri",
		"lib/definitions", "lib/deprecated", "lib/bookmark", "operations/inventory")
	survivorProgram = compose("lib/queues", "lib/catalog", "lib/local_data", "lib/plugins", "lib/khepri", "operations/survivor")
)

// survivor is the part of an inventory that a node can give while it boots.
type survivor struct {
	broker.Inventory
	Running bool `json:"running"`
}

// Inventory is costly on a node with many queues, and changes nothing.
func (n *Node) Inventory(ctx context.Context, scope broker.InventoryScope) (*broker.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if !scope.Recovery {
		return evaluate[*broker.Inventory](ctx, n, inventoryProgram, scope)
	}
	left, err := evaluate[survivor](ctx, n, survivorProgram, scope)
	if err != nil {
		return nil, err
	}
	if !left.Running {
		return &left.Inventory, nil
	}
	held, err := evaluate[*broker.Inventory](ctx, n, inventoryProgram, scope)
	if err != nil {
		return nil, err
	}
	held.EmptyReplicas, held.CanForceQueues, held.CanForceCoordinator = left.EmptyReplicas, left.CanForceQueues, left.CanForceCoordinator
	return held, nil
}
