package cluster

import (
	"context"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// Recent shares observations between the refreshes and plans of one Terraform
// run, so that each node is asked, and a frozen one waited for, only once.
type Recent struct {
	mu      sync.Mutex
	looks   map[*rabbitmq.Node]look
	retired bool
}

type look struct {
	began  time.Time
	result func() rabbitmq.Observation
}

const recentFor = 10 * time.Second

func (r *Recent) observe(ctx context.Context, node *rabbitmq.Node) rabbitmq.Observation {
	if r == nil {
		return observe(ctx, node)
	}
	r.mu.Lock()
	latest := r.looks[node]
	if r.retired || time.Since(latest.began) > recentFor {
		latest = look{time.Now(), sync.OnceValue(func() rabbitmq.Observation { return observe(ctx, node) })}
		if r.looks == nil {
			r.looks = map[*rabbitmq.Node]look{}
		}
		r.looks[node] = latest
	}
	r.mu.Unlock()
	return latest.result()
}

// retire ends the sharing, once anything in this process changes a node.
func (r *Recent) retire() {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.retired = true
	}
}
