package converge

import (
	"context"
	"time"
)

// Backoff spaces out the tries of one thing. The zero value is before the first wait.
type Backoff struct {
	waited time.Duration
	// spread keeps runs that collided from coming back in step.
	spread time.Duration
}

// Wait pauses for 0.2 s at first and 2 s at most, and reports whether ctx outlasted that.
func (b *Backoff) Wait(ctx context.Context) bool { return sleep(ctx, b.next()) }

func (b *Backoff) next() time.Duration {
	pause := min(200*time.Millisecond+b.waited/10, 2*time.Second) + b.spread
	b.waited += pause
	return pause
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}
