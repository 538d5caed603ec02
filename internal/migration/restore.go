package migration

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// Directory is a data directory that no node runs on.
type Directory interface {
	Check(ctx context.Context) (broker.Copy, error)
	// Open starts a temporary node on a working copy, which runs for as long as it is renewed.
	Open(ctx context.Context, writer broker.NodeName) (TemporaryNode, error)
	Renew(ctx context.Context) (runs bool, err error)
	Stop(ctx context.Context) (workingCopy string, err error)
	Discard(ctx context.Context) error
}

// TemporaryNode runs on a working copy, cut off from its old peers.
type TemporaryNode interface {
	Node
	Observe(ctx context.Context, hints ...broker.Cookie) broker.Observation
	Recover(ctx context.Context, recovery broker.Recovery) error
	BootLog(ctx context.Context) string
}

// restored is the source of a restore.
type restored struct {
	name      broker.NodeName
	temporary TemporaryNode
	// isOwn means that the directory was a member's of the target itself.
	isOwn bool
	// skipped are the queues that the directory is not the source of.
	skipped map[broker.QueueID]bool
}

func cannotOpen(err error) plan.Finding {
	return plan.Found(plan.CannotMigrate, "", "from_directory cannot be opened: %v.", err)
}

// Restore migrates what a data directory holds, and leaves that directory as it is.
func Restore(ctx context.Context, directory Directory, to Target, progress converge.Progress) Result {
	r := newRun(ctx, to, progress)
	defer r.close(ctx)
	// The target's lock also keeps two runs from one working copy.
	var target view
	r.repeat(ctx, func(ctx context.Context) bool {
		var wait *plan.Finding
		if target, wait = r.target.look(ctx); wait != nil {
			r.wait(ctx, *wait)
		}
		return wait == nil
	})
	if len(r.Refusals) > 0 {
		return r.Result
	}
	found, err := directory.Check(ctx)
	if err != nil {
		return Result{Outcome: refused(cannotOpen(err))}
	}
	progress(converge.Event{Text: "copy " + plan.Size(found.Bytes) + ", and start a temporary " + string(found.Node) + " on the copy"})
	source := &restored{name: found.Node}
	if source.temporary, err = directory.Open(ctx, found.Node); err != nil {
		return Result{Outcome: refused(cannotOpen(err))}
	}

	stopRenewing := renew(ctx, directory)
	if err := source.awaitBoot(ctx, directory); err != nil {
		r.refuse(cannotOpen(err))
	} else if err := r.chooseQueues(ctx, source, target); err != nil {
		r.refuse(cannotOpen(err))
	} else {
		r.source = source
		r.gotOn()
		r.migrate(ctx)
	}
	stopRenewing()
	r.putAway(ctx, directory)
	return r.Result
}

func renew(ctx context.Context, directory Directory) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var renewal sync.WaitGroup
	renewal.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(20 * time.Second):
				// A node that has stopped shows in the next look.
				_, _ = directory.Renew(ctx)
			}
		}
	})
	return func() { cancel(); renewal.Wait() }
}

// putAway keeps the working copy after a failure, since it lacks what has been moved.
func (r *run) putAway(ctx context.Context, directory Directory) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
	defer cancel()
	if len(r.Refusals) == 0 {
		if err := directory.Discard(ctx); err != nil {
			r.warn(plan.Found(plan.StepFailed, "", "The working copy is still there: %v.", err))
		}
		return
	}
	// A node that cannot be stopped now stops by itself.
	workingCopy, _ := directory.Stop(ctx)
	r.Refusals[0].Detail += " It uses the working copy at " + workingCopy + ", which you can delete if you give up."
}

// awaitBoot makes a member of a cluster go on alone.
func (s *restored) awaitBoot(ctx context.Context, directory Directory) error {
	var backoff converge.Backoff
	for backoff.Wait(ctx) {
		seen := s.observe(ctx)
		switch waitsForPeers := seen.Store == broker.Khepri && len(seen.Members) > 1; {
		case waitsForPeers:
			// The next look shows whether the store was ready for it.
			_ = s.temporary.Recover(ctx, broker.Recovery{Metadata: true})
		case seen.Phase == broker.Running:
			return nil
		case !seen.Phase.Answers():
			if runs, err := directory.Renew(ctx); err == nil && !runs {
				return errors.New("this machine's RabbitMQ does not boot on it. Its log says:\n" + s.temporary.BootLog(ctx))
			}
		}
	}
	return errors.New("the apply ended before the temporary node had booted. Its log says:\n" + s.temporary.BootLog(context.WithoutCancel(ctx)))
}

func (s *restored) observe(ctx context.Context) broker.Observation {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	return s.temporary.Observe(ctx)
}

// chooseQueues leaves out what the directory is not the source of, and makes the replicas of the rest go on alone.
func (r *run) chooseQueues(ctx context.Context, s *restored, target view) error {
	seen := s.observe(ctx)
	held, err := s.temporary.Inventory(ctx, broker.InventoryScope{Catalog: true, Recovery: true})
	if err = cmp.Or(seen.Problem, err); err != nil {
		return err
	}
	theirs, err := r.target.node(target.anchor).Export(ctx)
	if err != nil {
		return err
	}
	s.isOwn = seen.ClusterID == target.ClusterID
	chosen := choose(s.name, held, seen.CoordinatorMembers, s.isOwn, queueIDs(theirs.Definitions))
	s.skipped = chosen.skipped
	r.warn(chosen.warnings()...)
	recovery := chosen.recovery
	if !recovery.Coordinator && len(recovery.Queues) == 0 {
		return nil
	}
	r.progress(converge.Event{Text: "make the copy's replicas go on without " + recovery.Gone.String()})
	return s.temporary.Recover(ctx, recovery)
}

func (s *restored) look(ctx context.Context) (view, *plan.Finding) {
	seen := s.observe(ctx)
	if seen.Phase != broker.Running {
		return view{}, new(plan.Found(plan.CannotMigrate, "", "The temporary node is %s.", seen.Phase))
	}
	return view{Observation: seen, anchor: s.name, running: broker.Names{s.name}}, nil
}

func (s *restored) node(broker.NodeName) Node { return s.temporary }

func (s *restored) pick(catalog []broker.Queue) []broker.Queue {
	return slices.DeleteFunc(slices.Clone(catalog), func(queue broker.Queue) bool { return s.skipped[queue.ID] })
}

// wanted adds little to the directory's own cluster, where what is missing was deleted on purpose.
func (s *restored) wanted(all broker.Definitions, left backlog) broker.Definitions {
	if s.isOwn {
		return neededBy(all, left.queues())
	}
	return all
}
