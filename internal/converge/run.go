package converge

import (
	"context"
	"errors"
	"fmt"

	"terraform-provider-rabbitmq/internal/plan"

	mathrand "math/rand/v2"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Progress is told of each step, and of what a wait is for.
type Progress func(message string)

// Converge observes, plans and runs the first step, until nothing is left or a
// step is refused. The outcome is that of the last look.
func (f Fleet) Converge(ctx context.Context, goal plan.Goal, progress Progress) plan.Outcome {
	return f.converge(ctx, progress, policy{
		avoid:  goal.Avoided(),
		decide: func(world plan.World) plan.Outcome { return plan.Plan(world, goal) },
		before: func(outcome plan.Outcome) {
			if outcome.Cluster != nil {
				goal.ClusterID = outcome.Cluster.ID
			}
		},
		after: func(step plan.Step) { goal = goal.After(step) },
	})
}

// ConvergeCookie is Converge for the cookie.
func (f Fleet) ConvergeCookie(ctx context.Context, goal plan.CookieGoal, progress Progress) plan.Outcome {
	return f.converge(ctx, progress, policy{
		hint:   goal.Value,
		decide: func(world plan.World) plan.Outcome { return plan.PlanCookie(world, goal) },
		before: func(outcome plan.Outcome) { goal.Value = outcome.Cookie },
		after:  func(plan.Step) {},
	})
}

// policy is what differs between the things that converge.
type policy struct {
	avoid  Names
	hint   broker.Cookie
	decide func(plan.World) plan.Outcome
	// before fixes the choices of a plan whose step is about to run.
	before func(plan.Outcome)
	after  func(plan.Step)
}

// run is one apply.
type run struct {
	policy
	fleet    Fleet
	progress Progress
	lock     *lock
	// seen is the look that the current step was planned from.
	seen survey
	// notes are warnings that outlast the look that raised them.
	notes []plan.Finding

	attempts map[string]int
	paused   bool
	failure  error
	waiting  plan.Wait
	since    time.Time
	// doubted means that the last look ended in a refusal.
	doubted bool

	// checked are the joiners whose paths are known to be open.
	checked Names
	// stopped and drained are what a failure has to undo.
	stopped, drained Names
}

func (f Fleet) converge(ctx context.Context, progress Progress, policy policy) plan.Outcome {
	f.Recent.retire()
	r := &run{
		policy: policy, fleet: f, progress: progress, attempts: map[string]int{},
		lock: &lock{token: f.RunID, held: map[Name]Node{}},
	}
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	go r.lock.keep(renewing)
	defer r.lock.release(ctx)
	defer stopRenewing()

	for {
		outcome, done := r.round(ctx)
		if !done && ctx.Err() != nil {
			outcome, done = plan.Outcome{Refusals: []plan.Finding{r.interruption(ctx)}}, true
		}
		if done {
			if len(outcome.Refusals) > 0 {
				r.undo(ctx)
			}
			outcome.Warnings = append(r.notes, slices.DeleteFunc(outcome.Warnings, func(f plan.Finding) bool { return slices.Contains(r.notes, f) })...)
			return outcome
		}
	}
}

// round looks once and acts at most once.
func (r *run) round(ctx context.Context) (outcome plan.Outcome, done bool) {
	r.seen = r.fleet.survey(ctx, r.hint)
	if ctx.Err() != nil {
		return outcome, false
	}
	r.lock.follow(r.seen)
	if finding, locked := lockedByOther(r.seen.world, r.lock.token); locked {
		r.lock.release(ctx)
		r.wait(ctx, plan.Wait{Finding: finding})
		// Runs that collided must not come back in step.
		sleep(ctx, mathrand.N(time.Second))
		return outcome, false
	}

	// Only a look that was taken under the lock may lead to a step, so an
	// inventory is not worth taking without it.
	outcome = r.decide(r.seen.world)
	if missing := r.lock.missing(r.seen.world); len(missing) > 0 && outcome.MayChange() {
		if !r.lock.take(ctx, r.seen, missing) {
			sleep(ctx, mathrand.N(time.Second))
		}
		return outcome, false
	}
	if outcome.NeedsInventory {
		outcome = r.seen.planWithInventory(ctx, r.avoid, r.decide)
	}
	if len(outcome.Refusals) > 0 {
		// Nodes are observed a moment apart, so a refusal has to be seen twice.
		r.doubted = !r.doubted
		return outcome, !r.doubted || !sleep(ctx, time.Second)
	}
	r.doubted = false
	if len(outcome.Steps) == 0 {
		return outcome, true
	}

	step := outcome.Steps[0]
	if wait, ok := step.(plan.Wait); ok {
		if !r.wait(ctx, wait) {
			return plan.Outcome{Refusals: []plan.Finding{wait.Finding}}, true
		}
		return outcome, false
	}
	r.before(outcome)
	r.keepNotes(outcome.Warnings)
	if failed := r.attempt(ctx, step); failed != nil {
		return plan.Outcome{Refusals: failed}, true
	}
	return outcome, false
}

// wait pauses, and reports whether there is patience left.
func (r *run) wait(ctx context.Context, wait plan.Wait) bool {
	if wait.Title != r.waiting.Title || wait.Node != r.waiting.Node || wait.Patience != r.waiting.Patience {
		r.since = time.Now()
	}
	if wait.Detail != r.waiting.Detail {
		r.progress(plan.Describe(wait))
	}
	r.waiting = wait
	waited := time.Since(r.since)
	sleep(ctx, min(200*time.Millisecond+waited/10, 2*time.Second))
	return wait.Patience == 0 || waited < wait.Patience
}

func (r *run) interruption(ctx context.Context) plan.Finding {
	cause := "The apply was interrupted."
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = "The timeout ended."
	}
	finding := r.waiting.Finding
	if finding.Title == "" {
		finding.Title = plan.StepFailed
		if r.failure != nil {
			finding.Detail = fmt.Sprintf("The last step ended with: %v", r.failure)
		}
	}
	finding.Detail = fmt.Sprintf("%s The next apply goes on from here.\n%s", cause, finding.Detail)
	return finding
}

func (r *run) keepNotes(warnings []plan.Finding) {
	for _, warning := range warnings {
		lasting := slices.Contains([]plan.Title{plan.OldData, plan.Rediscovery, plan.ForcedRecovery, plan.DataMovedAside}, warning.Title)
		if lasting && !slices.ContainsFunc(r.notes, func(note plan.Finding) bool { return note.Title == warning.Title && note.Node == warning.Node }) {
			r.notes = append(r.notes, warning)
		}
	}
}

// undo leaves no node stopped or drained that was serving (rule 8).
func (r *run) undo(ctx context.Context) {
	if len(r.stopped)+len(r.drained) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	now := r.fleet.survey(ctx)
	for name, err := range each(r.stopped.With(r.drained...), func(name Name) error {
		switch node := now.world[name]; {
		case node.Job != "":
		case node.Phase == broker.Stopped:
			return now.access[name].StartApp(ctx)
		case node.Phase == broker.Running && r.drained.Has(name):
			return now.access[name].Revive(ctx)
		}
		return nil
	}) {
		if err != nil {
			r.notes = append(r.notes, plan.Found(plan.StepFailed, name, "%s could not be put back in service: %v", name, err))
		}
	}
}
