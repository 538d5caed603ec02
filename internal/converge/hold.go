package converge

import (
	"context"

	"terraform-provider-rabbitmq/internal/plan"
)

// Hold is a cluster's lock, for work that has a loop of its own.
type Hold struct {
	fleet Fleet
	lock  *lock
}

// Hold takes nothing until the first Look. Close it.
func (f Fleet) Hold(ctx context.Context) *Hold {
	f.Recent.retire()
	return &Hold{f, newLock(ctx, f.RunID)}
}

// Look observes the nodes under the lock, which it takes where that is missing.
// It returns what to wait for if it cannot.
func (h *Hold) Look(ctx context.Context) (plan.World, *plan.Finding) {
	for taken := false; ; taken = true {
		s := h.fleet.survey(ctx)
		h.lock.follow(s)
		if finding, locked := s.world.LockOfOther(h.lock.token); locked {
			h.Release(ctx)
			sleep(ctx, h.lock.spread())
			return nil, &finding
		}
		if finding, busy := s.world.Job(); busy {
			return nil, &finding
		}
		missing := h.lock.missing(s.world)
		if len(missing) == 0 {
			return s.world, nil
		}
		if taken {
			return nil, new(plan.Found(plan.CannotLock, "", "The cluster's lock does not last on %s.", missing))
		}
		if err := h.lock.take(ctx, s, missing); err != nil {
			return nil, new(cannotLock(err))
		}
	}
}

// Release lets other runs have the lock until the next Look.
func (h *Hold) Release(ctx context.Context) { h.lock.release(ctx) }

// Close releases the lock for good.
func (h *Hold) Close(ctx context.Context) { h.lock.close(ctx) }

// Look observes the nodes, and takes no lock.
func (f Fleet) Look(ctx context.Context) plan.World { return f.survey(ctx).world }
