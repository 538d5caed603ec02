package converge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// maxAttempts bounds the repeats of a step, whatever it reported (rule 6).
const maxAttempts = 5

// attempt runs a step. It returns findings when trying again is of no use.
func (r *run) attempt(ctx context.Context, step plan.Step) []plan.Finding {
	r.waiting = plan.Wait{}
	label := plan.Describe(step)
	key := fmt.Sprintf("%T %v", step, step)
	if _, isRecord := step.(plan.Record); isRecord {
		key = label
	}
	tries := r.attempts[key]
	// A step is repeated only if a fresh look, after a pause, still calls for it.
	if r.paused = tries > 0 && !r.paused; r.paused {
		sleep(ctx, time.Second<<tries/4)
		return nil
	}
	if r.attempts[key]++; tries == maxAttempts {
		return []plan.Finding{r.gaveUp(label)}
	}

	r.progress(label)
	r.failure = r.execute(ctx, step)
	var refused refusal
	switch {
	case r.failure == nil:
		r.after(step)
	case errors.As(r.failure, &refused):
		return refused
	case broker.IsPermanent(r.failure):
		return []plan.Finding{r.gaveUp(label)}
	default:
		r.progress(fmt.Sprintf("%s: %v", label, r.failure))
	}
	return nil
}

// refusal is a step's own guard saying no.
type refusal []plan.Finding

func (r refusal) Error() string { return r[0].Detail }

func (r *run) gaveUp(label string) plan.Finding {
	if r.failure == nil {
		return plan.Found(plan.StepFailed, "", "The step %q ran %d times, and the nodes do not show its effect. If a node stops again after it "+
			"is started, its log says why. The next apply goes on from here.", label, maxAttempts)
	}
	return plan.Found(plan.StepFailed, "", "The step %q failed: %v\nThe next apply goes on from here.", label, r.failure)
}
