package converge

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// pingAfter spares a healthy node the second call.
const pingAfter = 500 * time.Millisecond

// observeUnlessFrozen stops waiting for a node once silent is closed, if its machine
// does not answer either. A node that is only cut off from its peers has its say.
func observeUnlessFrozen(ctx context.Context, node Node, silent <-chan struct{}) broker.Observation {
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	unanswered, answered := context.WithCancel(ctx)
	go func() {
		defer answered()
		if sleep(ctx, pingAfter) {
			_ = node.Ping(ctx) // A refusal is an answer too.
		}
	}()
	go func() {
		if sleep(unanswered, broker.PeerLimit) {
			select {
			case <-silent:
				giveUp()
			case <-unanswered.Done():
			}
		}
	}()
	return node.Observe(ctx)
}
