package converge

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// A killed run's lock ends with its lease.
const (
	lease      = 15 * time.Second
	renewEvery = 4 * time.Second
)

// lock is one run's hold on a cluster (rule 9). It is held in every VM that
// answers, so that any two runs meet in at least one.
type lock struct {
	token string

	mu   sync.Mutex
	held map[Name]Node
}

func lockedByOther(w plan.World, token string) (plan.Finding, bool) {
	for _, name := range broker.NamesOf(w) {
		if holder := w[name].Lock; holder != "" && holder != token {
			return plan.Found(plan.Busy, "", "Another run holds the cluster's lock, on %s. The lock of a run that was killed ends within %s.", name, lease), true
		}
	}
	return plan.Finding{}, false
}

// missing returns the VMs that answer and do not hold the lock.
func (l *lock) missing(world plan.World) Names {
	return broker.NamesOf(world).Where(func(name Name) bool { return world.Phase(name).Answers() && world[name].Lock != l.token })
}

// take reports whether every one of the nodes now holds the lock.
func (l *lock) take(ctx context.Context, s survey, names Names) bool {
	ctx, cancel := context.WithTimeout(ctx, slowLimit)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	won, err := gather(names, func(name Name) (bool, error) { return s.access[name].Lock(ctx, l.token, lease) })
	// A call that failed may still have taken its share.
	for _, name := range names {
		l.held[name] = s.access[name]
	}
	return err == nil && !slices.Contains(slices.Collect(maps.Values(won)), false)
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
func (l *lock) tell(ctx context.Context, limit time.Duration, call func(context.Context, Node) error) {
	l.mu.Lock()
	held := maps.Clone(l.held)
	l.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	each(broker.NamesOf(held), func(name Name) error { return call(ctx, held[name]) })
}

// keep renews the lock until ctx ends.
func (l *lock) keep(ctx context.Context) {
	for sleep(ctx, renewEvery) {
		l.tell(ctx, lease/2, func(ctx context.Context, node Node) error { return node.Renew(ctx, l.token, lease) })
	}
}

func (l *lock) release(ctx context.Context) {
	l.tell(context.WithoutCancel(ctx), observeLimit, func(ctx context.Context, node Node) error { return node.Unlock(ctx, l.token) })
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.held)
}
