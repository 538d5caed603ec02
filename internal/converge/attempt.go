package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

const maxAttempts = 5

// attempts is the history of one step.
type attempts struct {
	step    plan.Step
	count   int
	failure error
	// rested means that a pause has passed since the last try.
	rested  bool
	backoff Backoff
}

// attempt runs a step. It returns findings when trying again is of no use,
// whatever the step reported.
func (r *run) attempt(ctx context.Context, step plan.Step, later int) []plan.Finding {
	r.waiting = waiting{}
	key := fmt.Sprintf("%T %v", step, step)
	// Its journal holds pointers.
	if record, isRecord := step.(plan.Record); isRecord {
		key = record.Journal.Encode()
	}
	tries := cmp.Or(r.attempts[key], &attempts{step: step, rested: true})
	r.attempts[key], r.last = tries, tries
	switch {
	// A step is repeated only if a fresh look, after a pause, still calls for it.
	case !tries.rested:
		for range 1 << tries.count {
			tries.rested = tries.backoff.Wait(ctx)
		}
		return nil
	case tries.count == maxAttempts:
		return []plan.Finding{r.gaveUp(ctx, tries)}
	}

	r.progress(Event{Stage: Begins, Text: step.Describe(), Later: later})
	tries.count, tries.rested = tries.count+1, false
	var guard refusal
	switch tries.failure = r.execute(ctx, step); {
	case tries.failure == nil:
		r.done(step)
		r.progress(Event{Stage: Ends, Text: step.Describe()})
	case errors.As(tries.failure, &guard):
		return []plan.Finding{plan.Finding(guard)}
	case broker.IsPermanent(tries.failure):
		return []plan.Finding{r.gaveUp(ctx, tries)}
	default:
		r.progress(Event{Text: fmt.Sprintf("%s: %v", step.Describe(), tries.failure)})
	}
	return nil
}

// refusal is a step's own guard saying no.
type refusal plan.Finding

func (r refusal) Error() string { return r.Detail }

func (r *run) gaveUp(ctx context.Context, tries *attempts) plan.Finding {
	what := fmt.Sprintf("ran %d times, and the nodes do not show its effect.", tries.count)
	if tries.failure != nil {
		what = fmt.Sprintf("failed: %v", tries.failure)
	}
	return plan.Found(plan.StepFailed, "", "The step %q %s\n%sThe next apply goes on from here.", tries.step.Describe(), what, r.bootLogs(ctx, tries.step))
}

// bootLogs quotes the nodes that a step was to start, and that do not run.
func (r *run) bootLogs(ctx context.Context, step plan.Step) (text string) {
	var started Names
	switch s := step.(type) {
	case plan.Start:
		started = s.Nodes
	case plan.Join:
		started = Names{s.Node}
	case plan.Restart:
		started = Names{s.Node}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), slowLimit)
	defer cancel()
	for _, name := range started.Where(r.seen.world.In(broker.Down, broker.Stopped)) {
		if log := r.seen.access[name].BootLog(ctx); log != "" {
			text += fmt.Sprintf("The log of %s says:\n%s\n", name, log)
		}
	}
	return text
}
