// Package transport runs commands on the machine of a node, over SSH, the
// Docker Engine API or a local command prefix.
package transport

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// MaxOutput is the most that a command may print on either stream.
const MaxOutput = 64 << 20

// Runner runs commands on one machine. It is safe for concurrent use.
type Runner interface {
	// Run passes argv unchanged to a program, never to a shell as syntax, and
	// returns when the program ends or ctx does. A non-zero exit code is a
	// Result. An error means that the outcome is unknown.
	Run(ctx context.Context, argv []string, stdin []byte) (Result, error)
}

// Result is what a finished command left behind.
type Result struct {
	Stdout   []byte
	Stderr   []byte
	ExitCode int
}

// Failing returns a Runner for a machine whose settings cannot work.
func Failing(cause error) Runner { return failing{broker.Permanent(cause)} }

type failing struct{ cause error }

func (f failing) Run(context.Context, []string, []byte) (Result, error) { return Result{}, f.cause }

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, duration time.Duration) bool {
	timed, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	<-timed.Done()
	return ctx.Err() == nil
}
