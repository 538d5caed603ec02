package converge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// run is one apply.
type run struct {
	fleet    Fleet
	progress Progress
	// hint is a cookie that the nodes may have got already.
	hint   broker.Cookie
	decide planner
	// commit fixes the choices of a plan whose step is about to run, and done follows the step.
	commit func(plan.Outcome)
	done   func(plan.Step)

	lock *lock
	// seen is the look that the current step was planned from.
	seen survey
	// siblingEnded is closed by the first run of this process that ends after that look began.
	siblingEnded <-chan struct{}
	// notes are warnings that outlast the look that raised them.
	notes []plan.Finding

	attempts map[string]*attempts
	// last is the step that ran last, and nil before the first.
	last    *attempts
	waiting waiting
	// doubted means that the last look ended in a refusal.
	doubted bool

	// checked are the joiners whose paths are known to be open.
	checked Names
	// stopped and drained are what a failure has to undo.
	stopped, drained Names
}

// waiting is what the run has been waiting for since its last step.
type waiting struct {
	plan.Wait
	since   time.Time
	backoff Backoff
}

func (f Fleet) converge(ctx context.Context, r *run) plan.Outcome {
	f.Recent.retire()
	r.fleet, r.attempts, r.lock = f, map[string]*attempts{}, newLock(ctx, f.RunID)
	defer f.Siblings.announceEnd()
	defer r.lock.close(ctx)

	for {
		outcome, done := r.round(ctx)
		if ctx.Err() != nil && (!done || len(outcome.Refusals) > 0) {
			outcome, done = plan.Outcome{Refusals: []plan.Finding{r.interruption(ctx)}}, true
		}
		if done {
			if len(outcome.Refusals) > 0 {
				r.undo(ctx)
			}
			outcome.Warnings = append(r.notes, slices.DeleteFunc(outcome.Warnings, r.hasNote)...)
			return outcome
		}
	}
}

func refused(findings ...plan.Finding) (outcome plan.Outcome, done bool) {
	return plan.Outcome{Refusals: findings}, len(findings) > 0
}

// round looks once and acts at most once.
func (r *run) round(ctx context.Context) (outcome plan.Outcome, done bool) {
	r.siblingEnded = r.fleet.Siblings.nextEnd()
	if r.seen = r.fleet.survey(ctx, r.hint); ctx.Err() != nil {
		return outcome, false
	}
	r.lock.follow(r.seen)
	if finding, locked := r.seen.world.LockOfOther(r.lock.token); locked {
		r.lock.release(ctx)
		return r.wait(ctx, plan.Wait{Finding: finding, Patience: plan.UntilTimeout})
	}

	// Only a look that was taken under the lock may lead to a step, so an
	// inventory is not worth taking without it.
	outcome = r.decide(r.seen.world)
	if missing := r.lock.missing(r.seen.world); len(missing) > 0 && outcome.MayChange() {
		return r.takeLock(ctx, missing)
	}
	if outcome = r.seen.complete(ctx, r.decide, outcome); len(outcome.Refusals) > 0 {
		// Nodes are observed a moment apart, so a refusal has to be seen twice.
		r.doubted = !r.doubted
		return outcome, !r.doubted || !sleep(ctx, time.Second)
	}
	if r.doubted = false; len(outcome.Steps) == 0 {
		return outcome, true
	}
	if wait, waits := outcome.Steps[0].(plan.Wait); waits {
		if wait.Yields {
			r.lock.release(ctx)
		}
		return r.wait(ctx, wait)
	}
	r.commit(outcome)
	r.note(outcome.Warnings...)
	return refused(r.attempt(ctx, outcome.Steps[0], len(outcome.Steps)-1)...)
}

func (r *run) takeLock(ctx context.Context, names Names) (plan.Outcome, bool) {
	err := r.lock.take(ctx, r.seen, names)
	if err == nil {
		return plan.Outcome{}, false
	}
	finding := cannotLock(err)
	if broker.IsPermanent(err) {
		return refused(finding)
	}
	return r.wait(ctx, plan.Wait{Finding: finding, Patience: plan.Patience})
}

// wait pauses, or refuses once the patience has run out.
func (r *run) wait(ctx context.Context, wait plan.Wait) (plan.Outcome, bool) {
	if wait.Detail != r.waiting.Detail {
		r.progress(Event{Text: wait.Describe()})
	}
	if wait.Title != r.waiting.Title || wait.Node != r.waiting.Node || wait.Patience != r.waiting.Patience {
		r.waiting = waiting{since: time.Now()}
		if wait.Title == plan.Busy {
			r.waiting.backoff.spread = r.lock.spread()
		}
		// Several runs wait for a turn at once, and each look costs the nodes something.
		if wait.Title == plan.AwaitsTurn {
			r.waiting.backoff.spread = 2 * time.Second
		}
	}
	if r.waiting.Wait = wait; time.Since(r.waiting.since) >= wait.Patience {
		return refused(wait.Finding)
	}
	select {
	case <-time.After(r.waiting.backoff.next()):
	case <-r.siblingEnded:
	case <-ctx.Done():
	}
	return plan.Outcome{}, false
}

// WhyEnded says in a sentence what ended an apply's context.
func WhyEnded(ctx context.Context) string {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "The timeout ended."
	}
	return "The apply was interrupted."
}

func (r *run) interruption(ctx context.Context) plan.Finding {
	finding := r.waiting.Finding
	if finding.Title = cmp.Or(finding.Title, plan.StepFailed); finding.Detail == "" && r.last != nil && r.last.failure != nil {
		finding.Detail = fmt.Sprintf("The step %q ended with: %v", r.last.step.Describe(), r.last.failure)
	}
	finding.Detail = fmt.Sprintf("%s The next apply goes on from here.\n%s", WhyEnded(ctx), finding.Detail)
	return finding
}

// note keeps the first finding of each title and node that stays true after its step.
func (r *run) note(findings ...plan.Finding) {
	for _, finding := range findings {
		if finding.Title.IsRecord() && !r.hasNote(finding) {
			r.notes = append(r.notes, finding)
		}
	}
}

func (r *run) hasNote(finding plan.Finding) bool {
	return slices.ContainsFunc(r.notes, func(note plan.Finding) bool { return note.Title == finding.Title && note.Node == finding.Node })
}

// undo leaves no node stopped or drained that was serving.
func (r *run) undo(ctx context.Context) {
	if len(r.stopped)+len(r.drained) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), slowLimit)
	defer cancel()
	now := r.fleet.survey(ctx)
	if err := all(r.stopped.With(r.drained...), func(name Name) error {
		switch node := now.world[name]; {
		case node.Job != "":
		case node.Phase == broker.Stopped:
			return now.access[name].StartApp(ctx)
		case node.Phase == broker.Running && r.drained.Has(name):
			return now.access[name].Revive(ctx)
		}
		return nil
	}); err != nil {
		r.notes = append(r.notes, plan.Found(plan.StepFailed, "", "A node could not be put back in service: %v", err))
	}
}
