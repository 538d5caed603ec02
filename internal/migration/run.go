package migration

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// quietTime is how long a source with clients has to stay empty.
const quietTime = 3 * time.Second

// Target is the cluster that gets the definitions and the messages.
type Target struct {
	Cluster
	// Address replaces that of its own listener, unless it is nil.
	Address *Address
}

// Result is what one run has done, whether or not it was refused in the end.
type Result struct {
	plan.Outcome
	SourceID, TargetID string
	Definitions        int
	Messages           map[broker.QueueID]int64
}

// Total is the number of messages that the target has confirmed.
func (r Result) Total() (messages int64) {
	for _, count := range r.Messages {
		messages += count
	}
	return messages
}

// run is one apply of a migration.
type run struct {
	Result
	source   source
	target   lockedCluster
	address  *Address
	progress converge.Progress

	// targetQueues are those that the target had at the last comparison, and nil before the first.
	targetQueues map[broker.QueueID]broker.QueueKind
	password     string
	// entrance is nil until the source has been let in, and again after any trouble.
	entrance *broker.Entrance
	// admitter is the node that let it in last.
	admitter broker.NodeName
	failures map[broker.QueueID]failure

	// waiting is why the run has not ended, and since is when it last got on.
	waiting    plan.Finding
	since      time.Time
	emptySince time.Time
	backoff    converge.Backoff
}

// Run migrates one cluster into another, until the source is empty.
func Run(ctx context.Context, from Cluster, to Target, progress converge.Progress) Result {
	// If the two turn out to be one cluster, the run must not wait for itself.
	to.Fleet.RunID = from.Fleet.RunID
	source := from.lock(ctx, "from")
	defer source.hold.Close(ctx)
	r := newRun(ctx, to, progress)
	defer r.close(ctx)
	r.source = source
	r.migrate(ctx)
	return r.Result
}

func newRun(ctx context.Context, to Target, progress converge.Progress) *run {
	return &run{
		Result: Result{Messages: map[broker.QueueID]int64{}}, target: to.lock(ctx, "to"), address: to.Address, progress: progress,
		password: rand.Text(), failures: map[broker.QueueID]failure{}, since: time.Now(),
	}
}

func (r *run) close(ctx context.Context) { r.target.hold.Close(ctx) }

func (r *run) migrate(ctx context.Context) {
	r.repeat(ctx, r.round)
	if r.Definitions > 0 || r.Total() > 0 {
		r.progress(converge.Event{
			Stage: converge.Ends, Text: fmt.Sprintf("add %s and %s to the target", plan.Count(r.Definitions, "definition"), plan.Count(int(r.Total()), "message")),
		})
	}
	r.dismiss(ctx)
}

// repeat calls step until that is done, something is refused, or ctx ends.
func (r *run) repeat(ctx context.Context, step func(context.Context) (done bool)) {
	for !step(ctx) && len(r.Refusals) == 0 {
		if ctx.Err() != nil {
			r.refuse(plan.Found(plan.MessagesRemain, "", "%s %s", converge.WhyEnded(ctx), r.waiting.Detail))
			return
		}
	}
}

func (r *run) refuse(finding plan.Finding) {
	if r.Total() > 0 {
		finding.Detail += fmt.Sprintf("\nThis run moved %s.", plan.Count(int(r.Total()), "message"))
	}
	finding.Detail += "\nNothing is lost, and the next apply goes on from here."
	r.Refusals = append(r.Refusals, finding)
}

func (r *run) warn(findings ...plan.Finding) {
	for _, finding := range findings {
		if !slices.Contains(r.Warnings, finding) {
			r.Warnings = append(r.Warnings, finding)
		}
	}
}

// wait pauses, or refuses once nothing has got on for a while. Another run may take as long as it needs.
func (r *run) wait(ctx context.Context, finding plan.Finding) {
	if ctx.Err() != nil {
		return
	}
	if finding != r.waiting {
		r.progress(converge.Event{Text: "wait: " + finding.Detail})
	}
	if r.waiting = finding; finding.Title == plan.Busy {
		r.since = time.Now()
	}
	if time.Since(r.since) > plan.Patience {
		r.refuse(finding)
	} else {
		r.backoff.Wait(ctx)
	}
}

func (r *run) gotOn() { r.since, r.backoff = time.Now(), converge.Backoff{} }

// fail waits out an error that may pass.
func (r *run) fail(ctx context.Context, what string, err error) {
	finding := plan.Found(plan.CannotMigrate, "", "%s: %v.", what, err)
	if r.entrance = nil; broker.IsPermanent(err) {
		r.refuse(finding)
	} else {
		r.wait(ctx, finding)
	}
}

// round looks at both sides, and does the next piece of work.
func (r *run) round(ctx context.Context) (done bool) {
	target, wait := r.target.look(ctx)
	var source view
	if wait == nil {
		source, wait = r.source.look(ctx)
	}
	if wait != nil {
		r.entrance = nil
		r.wait(ctx, *wait)
		return false
	}
	if refusal := checkDistinct(source, target); refusal != nil {
		r.Refusals = append(r.Refusals, *refusal)
		return false
	}
	r.SourceID, r.TargetID = source.ClusterID, target.ClusterID
	catalog, held, err := readQueues(ctx, source, r.source.node)
	if err != nil {
		r.fail(ctx, "The source's queues cannot be read", err)
		return false
	}
	left := assess(r.source.pick(catalog), held, target.ClusterID)
	ending := r.staysEmpty(left)

	// Clients may define more on the source at any time.
	isNew := func(queue pending) bool { return r.targetQueues[queue.ID] == "" }
	if (r.targetQueues == nil || ending || slices.ContainsFunc(left.pending, isNew)) && !r.copyDefinitions(ctx, source, target, left) {
		return false
	}
	switch {
	case ending && left.clients > 0:
		r.warn(plan.Found(plan.ClientsRemain, "", "The source still has %s. What they publish from now on stays there: change "+
			"triggers to migrate again once they have moved.", plan.Count(left.clients, "client connection")))
	case ending:
	case left.isEmpty():
		r.backoff.Wait(ctx)
	default:
		r.forward(ctx, target, left)
	}
	return ending
}

// staysEmpty takes a second look at least, since a dead letter can move from a queue that is yet to be read to one that was.
func (r *run) staysEmpty(left backlog) bool {
	switch {
	case !left.isEmpty():
		r.emptySince = time.Time{}
	case r.emptySince.IsZero():
		r.emptySince = time.Now()
	default:
		return left.clients == 0 || time.Since(r.emptySince) >= quietTime
	}
	return false
}
