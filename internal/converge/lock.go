package converge

import (
	"context"
	"errors"
	"hash/crc32"
	"maps"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

const renewEvery = 4 * time.Second

// lock is one run's hold on a cluster. It is held in every VM that answers, so
// that any two runs meet in at least one.
type lock struct {
	token string

	// mu guards held alone. A slow call under it would let the lease end.
	mu   sync.Mutex
	held map[Name]Node

	stopRenewing context.CancelFunc
	renewal      sync.WaitGroup
}

// newLock holds nothing yet. Whatever it takes is renewed until close, even after ctx has ended.
func newLock(ctx context.Context, token string) *lock {
	l := &lock{token: token, held: map[Name]Node{}}
	ctx, l.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	l.renewal.Go(func() { l.keep(ctx) })
	return l
}

func (l *lock) close(ctx context.Context) {
	l.stopRenewing()
	l.renewal.Wait()
	l.release(ctx)
}

// spread is this run's own delay, so that runs that collided do not come back in step.
func (l *lock) spread() time.Duration {
	return time.Duration(crc32.ChecksumIEEE([]byte(l.token))) % time.Second
}

// missing returns the VMs that answer and do not hold the lock.
func (l *lock) missing(world plan.World) Names {
	return broker.NamesOf(world).Where(func(name Name) bool { return world.Phase(name).Answers() && world[name].Lock != l.token })
}

// take asks for the lock. Who won shows in the next look.
func (l *lock) take(ctx context.Context, s survey, names Names) error {
	// A call that fails may still take its share.
	l.mu.Lock()
	for _, name := range names {
		l.held[name] = s.access[name]
	}
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	ask := func(name Name) error {
		won, err := s.access[name].Lock(ctx, l.token, plan.Lease)
		if err == nil && !won {
			return errors.New("another run was first")
		}
		return err
	}
	// Runs that ask at the same moment would each win a part, so the first node decides.
	if err := all(names[:1], ask); err != nil {
		return err
	}
	return all(names[1:], ask)
}

func cannotLock(cause error) plan.Finding {
	return plan.Found(plan.CannotLock, "", "No change runs without the cluster's lock, which cannot be taken on %v.", cause)
}

// follow keeps up with the way to each node, which changes as peers come and go.
func (l *lock) follow(s survey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range l.held {
		if s.world.Phase(name).Answers() {
			l.held[name] = s.access[name]
		}
	}
}

// tell ignores failures: a share that is lost shows in the next observation,
// and one that is not released ends with its lease.
func (l *lock) tell(ctx context.Context, call func(context.Context, Node) error) {
	l.mu.Lock()
	held := maps.Clone(l.held)
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, observeLimit)
	defer cancel()
	_ = all(broker.NamesOf(held), func(name Name) error { return call(ctx, held[name]) })
}

// keep renews the lock until ctx ends.
func (l *lock) keep(ctx context.Context) {
	for sleep(ctx, renewEvery) {
		l.tell(ctx, func(ctx context.Context, node Node) error { return node.Renew(ctx, l.token, plan.Lease) })
	}
}

func (l *lock) release(ctx context.Context) {
	l.tell(context.WithoutCancel(ctx), func(ctx context.Context, node Node) error { return node.Unlock(ctx, l.token) })
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.held)
}
