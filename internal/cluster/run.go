package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/pause"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// Progress is told of each step, and of what a wait is for.
type Progress func(message string)

// Converge observes, plans and runs the first step, until nothing is left or a
// step is refused. The outcome is that of the last look.
func (f Fleet) Converge(ctx context.Context, goal Goal, progress Progress) Outcome {
	goal.Applying = true
	return f.converge(ctx, progress, policy{
		avoid: goal.avoided(),
		plan:  func(world World) Outcome { return Plan(world, goal) },
		before: func(outcome Outcome) {
			if outcome.Cluster != nil {
				goal.ClusterID = outcome.Cluster.ID
			}
		},
		after: func(step Step) { goal = goal.after(step) },
	})
}

// ConvergeCookie is Converge for the cookie.
func (f Fleet) ConvergeCookie(ctx context.Context, goal CookieGoal, progress Progress) Outcome {
	goal.Applying = true
	return f.converge(ctx, progress, policy{
		hint:   goal.Value,
		plan:   func(world World) Outcome { return PlanCookie(world, goal) },
		before: func(outcome Outcome) { goal.Value = outcome.Cookie },
		after:  func(Step) {},
	})
}

// policy is what differs between the things that converge.
type policy struct {
	avoid Names
	hint  broker.Cookie
	plan  func(World) Outcome
	// before fixes the choices of a plan whose step is about to run.
	before func(Outcome)
	after  func(Step)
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
	notes []Finding

	attempts map[string]int
	paused   bool
	failure  error
	waiting  Wait
	since    time.Time
	// doubted means that the last look ended in a refusal.
	doubted bool

	// checked are the joiners whose paths are known to be open.
	checked Names
	// stopped and drained are what a failure has to undo.
	stopped, drained Names
}

func (f Fleet) converge(ctx context.Context, progress Progress, policy policy) Outcome {
	f.Recent.retire()
	r := &run{
		policy: policy, fleet: f, progress: progress, attempts: map[string]int{},
		lock: &lock{token: rand.Text(), held: map[Name]*rabbitmq.Node{}},
	}
	renewing, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	go r.lock.keep(renewing)
	defer r.lock.release(ctx)
	defer stopRenewing()

	for {
		outcome, done := r.round(ctx)
		if !done && ctx.Err() != nil {
			outcome, done = Outcome{Refusals: []Finding{r.interruption(ctx)}}, true
		}
		if done {
			if len(outcome.Refusals) > 0 {
				r.undo(ctx)
			}
			outcome.Warnings = append(r.notes, slices.DeleteFunc(outcome.Warnings, func(f Finding) bool { return slices.Contains(r.notes, f) })...)
			return outcome
		}
	}
}

// round looks once and acts at most once.
func (r *run) round(ctx context.Context) (outcome Outcome, done bool) {
	r.seen = r.fleet.survey(ctx, r.hint)
	if ctx.Err() != nil {
		return outcome, false
	}
	r.lock.follow(r.seen)
	if finding, locked := r.seen.world.lockedByOther(r.lock.token); locked {
		r.lock.release(ctx)
		r.wait(ctx, Wait{Finding: finding})
		// Runs that collided must not come back in step.
		pause.For(ctx, mathrand.N(time.Second))
		return outcome, false
	}

	// Only a look that was taken under the lock may lead to a step, so an
	// inventory is not worth taking without it.
	outcome = r.plan(r.seen.world)
	if missing := r.lock.missing(r.seen.world); len(missing) > 0 && outcome.mayChange() {
		if !r.lock.take(ctx, r.seen, missing) {
			pause.For(ctx, mathrand.N(time.Second))
		}
		return outcome, false
	}
	if outcome.NeedsInventory {
		outcome = r.seen.planWithInventory(ctx, r.avoid, r.plan)
	}
	if len(outcome.Refusals) > 0 {
		// Nodes are observed a moment apart, so a refusal has to be seen twice.
		r.doubted = !r.doubted
		return outcome, !r.doubted || !pause.For(ctx, time.Second)
	}
	r.doubted = false
	if len(outcome.Steps) == 0 {
		return outcome, true
	}

	step := outcome.Steps[0]
	if wait, ok := step.(Wait); ok {
		if !r.wait(ctx, wait) {
			return Outcome{Refusals: []Finding{wait.Finding}}, true
		}
		return outcome, false
	}
	r.before(outcome)
	r.keepNotes(outcome.Warnings)
	if failed := r.attempt(ctx, step); failed != nil {
		return Outcome{Refusals: failed}, true
	}
	return outcome, false
}

// wait pauses, and reports whether there is patience left.
func (r *run) wait(ctx context.Context, wait Wait) bool {
	if wait.Title != r.waiting.Title || wait.Node != r.waiting.Node || wait.Patience != r.waiting.Patience {
		r.since = time.Now()
	}
	if wait.Detail != r.waiting.Detail {
		r.progress(describe(wait))
	}
	r.waiting = wait
	waited := time.Since(r.since)
	pause.For(ctx, min(200*time.Millisecond+waited/10, 2*time.Second))
	return wait.Patience == 0 || waited < wait.Patience
}

func (r *run) interruption(ctx context.Context) Finding {
	cause := "The apply was interrupted."
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause = "The timeout ended."
	}
	finding := r.waiting.Finding
	if finding.Title == "" {
		finding.Title = StepFailed
		if r.failure != nil {
			finding.Detail = fmt.Sprintf("The last step ended with: %v", r.failure)
		}
	}
	finding.Detail = fmt.Sprintf("%s The next apply goes on from here.\n%s", cause, finding.Detail)
	return finding
}

func (r *run) keepNotes(warnings []Finding) {
	for _, warning := range warnings {
		lasting := slices.Contains([]Title{OldData, Rediscovery, ForcedRecovery, DataMovedAside}, warning.Title)
		if lasting && !slices.ContainsFunc(r.notes, func(note Finding) bool { return note.Title == warning.Title && note.Node == warning.Node }) {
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
			r.notes = append(r.notes, found(StepFailed, name, "%s could not be put back in service: %v", name, err))
		}
	}
}
