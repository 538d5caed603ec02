package rabbitmq

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

var inventoryProgram = compose("lib/queues", "operations/inventory")

// Inventory is costly on a node with many queues, and changes nothing.
func (n *Node) Inventory(ctx context.Context, scope broker.InventoryScope) (*broker.Inventory, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return evaluate[*broker.Inventory](ctx, n, inventoryProgram, scope)
}
