package converge

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Recent shares observations between the refreshes and plans of one Terraform
// run, so that each node is asked, and a frozen one waited for, only once.
type Recent struct {
	looks   sync.Map // Node to *look
	retired atomic.Bool
}

type look struct {
	// asking is a lock that simulated time can pass under.
	asking chan struct{}
	ended  time.Time
	seen   broker.Observation
}

const recentFor = 10 * time.Second

// observe is less patient than a look that a change rests on. Silent is closed
// once a member has had no answer from the node.
func (r *Recent) observe(ctx context.Context, node Node, silent <-chan struct{}) broker.Observation {
	if r == nil || r.retired.Load() {
		return node.Observe(ctx)
	}
	stored, _ := r.looks.LoadOrStore(node, &look{asking: make(chan struct{}, 1)})
	latest := stored.(*look)
	latest.asking <- struct{}{}
	defer func() { <-latest.asking }()
	if time.Since(latest.ended) > recentFor {
		latest.seen = observeUnlessFrozen(ctx, node, silent)
		latest.ended = time.Now()
	}
	return latest.seen
}

// retire ends the sharing, once anything in this process changes a node.
func (r *Recent) retire() {
	if r != nil {
		r.retired.Store(true)
	}
}
