package rabbitmq

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// moveLimit only bounds a move that makes progress. One that makes none fails within minutes.
const moveLimit = 24 * time.Hour

// moverModule moves a classic queue. Its first file describes how.
var moverModule = module{"mover/interface", "mover/layout", "mover/process", "mover/record", "mover/files",
	"mover/copy", "mover/read", "mover/ledger", "mover/switch", "mover/clients", "mover/target", "mover/store", "mover/take_over"}

var (
	loadMoverProgram  = compose("operations/load_mover")
	moveQueuesProgram = composeJob("lib/queues", "lib/remote", "lib/movable", "lib/transfer", "operations/move_queues")
)

// mover holds the arguments of lib/transfer.erl.
type mover struct {
	Module string `json:"mover"`
	Load   string `json:"load_mover"`
}

func newMover() mover { return mover{moverModule.source(), loadMoverProgram.remote()} }

// MoveQueues gives classic queues of n another home, and returns why those that
// failed did. A queue that is gone, or is no longer on n, is no failure.
func (n *Node) MoveQueues(ctx context.Context, transfers []broker.Transfer) (map[broker.QueueID]string, error) {
	failures, err := evaluate[map[broker.QueueID]string](ctx, n, moveQueuesProgram, struct {
		job
		mover
		Transfers []broker.Transfer `json:"transfers"`
	}{newJob("a move of classic queues", moveLimit), newMover(), append([]broker.Transfer{}, transfers...)})
	for queue, why := range failures {
		failures[queue] = n.secrets.redact(why)
	}
	return failures, err
}
