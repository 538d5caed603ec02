package rabbitmq

import (
	"context"
	"errors"

	"terraform-provider-rabbitmq/internal/broker"
)

// MoveQueues gives classic queues of n another home, and returns why those that
// failed did. A queue that is gone, or is no longer on n, is no failure.
func (*Node) MoveQueues(context.Context, []broker.Transfer) (map[broker.QueueID]string, error) {
	return nil, broker.Permanent(errors.New("classic queues cannot be moved yet"))
}
