package transport

import (
	"context"
	"errors"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/moby/moby/client"
)

var errPoolClosed = broker.Permanent(errors.New("the connection pool is closed"))

// timings are the limits on waiting for an SSH server.
type timings struct {
	silence   time.Duration // without a byte from the server, after which the link is dead
	login     time.Duration // for authentication, and for a login shell to reach the command
	authGrace time.Duration // during which a booting machine may still be installing keys
}

// Pool shares connections between runners. It connects on first use, and is
// safe for concurrent use.
type Pool struct {
	ctx       context.Context // ends with Close
	cancel    context.CancelCauseFunc
	timings   timings
	firstKeys sync.Map // route to ssh.PublicKey, for AcceptNew

	mu      sync.Mutex
	links   map[linkConfig]*link
	sudoers map[sudoConfig]*sudoer
	engines map[string]*client.Client
	shells  map[shellKey][]*shell
}

// NewPool returns a pool without connections.
func NewPool() *Pool {
	ctx, cancel := context.WithCancelCause(context.Background())
	return &Pool{
		ctx:     ctx,
		cancel:  cancel,
		timings: timings{silence: 15 * time.Second, login: time.Minute, authGrace: 30 * time.Second},
		links:   map[linkConfig]*link{},
		sudoers: map[sudoConfig]*sudoer{},
		engines: map[string]*client.Client{},
		shells:  map[shellKey][]*shell{},
	}
}

// Close drops the pool's connections. Its runners fail from then on.
func (p *Pool) Close() {
	p.cancel(errPoolClosed)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.shells {
		for _, sh := range idle {
			sh.close()
		}
	}
	clear(p.shells)
	for _, engine := range p.engines {
		_ = engine.Close()
	}
}
