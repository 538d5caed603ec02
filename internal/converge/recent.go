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
	sync.Mutex
	ended time.Time
	seen  broker.Observation
}

const recentFor = 10 * time.Second

func (r *Recent) observe(ctx context.Context, node Node) broker.Observation {
	if r == nil || r.retired.Load() {
		return node.Observe(ctx)
	}
	stored, _ := r.looks.LoadOrStore(node, &look{})
	latest := stored.(*look)
	latest.Lock()
	defer latest.Unlock()
	if time.Since(latest.ended) > recentFor {
		latest.seen = node.Observe(ctx)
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
