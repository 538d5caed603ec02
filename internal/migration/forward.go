package migration

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// failure is the last of some in a row, of one queue.
type failure struct {
	cause string
	count int
	at    time.Time
}

// mayRetry spaces tries out, since each may make duplicates.
func (f failure) mayRetry() bool {
	return f.count == 0 || time.Since(f.at) >= time.Second<<f.count
}

// admit lets the source in, unless it is in already.
func (r *run) admit(ctx context.Context, target view) error {
	if r.entrance != nil && r.admitter == target.anchor {
		return nil
	}
	address, listens := addressOf(target.anchor, target.Listeners)
	if r.address != nil {
		address = *r.address
	} else if !listens {
		return fmt.Errorf("%s has no AMQP listener", target.anchor)
	}
	r.admitter = target.anchor
	entrance, err := r.target.node(target.anchor).Admit(ctx, r.password)
	if err == nil {
		entrance.Host, entrance.Port, entrance.TLS = address.Host, address.Port, address.TLS
		r.entrance = &entrance
	}
	return err
}

// dismiss removes the source's user, through any node that can.
func (r *run) dismiss(ctx context.Context) {
	if r.admitter == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	err := r.target.node(r.admitter).Dismiss(ctx)
	for _, name := range broker.NamesOf(r.target.Nodes).Without(r.admitter) {
		if err != nil {
			err = r.target.node(name).Dismiss(ctx)
		}
	}
	if err != nil {
		r.warn(plan.Found(plan.StepFailed, "", "The user terraform-migration may still be on the target, with a password that nobody "+
			"has (%v). Delete it there.", err))
	}
}

// forward has each of the source's nodes move messages for a few seconds.
func (r *run) forward(ctx context.Context, target view, left backlog) {
	if alarmed := broker.NamesOf(target.world).Where(func(name broker.NodeName) bool { return len(target.world[name].Alarms) > 0 }); len(alarmed) > 0 {
		r.wait(ctx, plan.Found(plan.MessagesRemain, "", "The target takes no messages while %s has a memory or disk alarm.", alarmed))
		return
	}
	capacities, err := r.target.node(target.anchor).Capacity(ctx)
	if err == nil {
		err = r.admit(ctx, target)
	}
	if err != nil {
		r.fail(ctx, "The target cannot be made ready", err)
		return
	}
	entrance, before := *r.entrance, r.Total()
	work := left.consign(capacities, func(id broker.QueueID) bool { return r.failures[id].mayRetry() && r.targetQueues[id] != "" })
	var shutOut string
	for _, done := range r.dispatch(ctx, work, entrance) {
		r.note(done.queue, done.Forwarded)
		if done.NoConnection {
			shutOut = fmt.Sprintf("%s cannot connect to the target at %s (%s).", done.leader, net.JoinHostPort(entrance.Host, strconv.Itoa(entrance.Port)), done.Failure)
		}
	}
	remaining := plan.Found(plan.MessagesRemain, "", "These queues of the source are not empty:%s", plan.Bullets(left.describe(capacities, r.failures)))
	switch {
	case r.Total() > before:
		r.gotOn()
		r.waiting = remaining
		r.progress(converge.Event{Text: fmt.Sprintf("moved %s, and about %d to go", plan.Count(int(r.Total()), "message"), max(0, left.messages()-r.Total()+before))})
	case shutOut != "" && r.Total() == 0:
		r.refuse(plan.Found(plan.CannotMigrate, "", "%s Open that port to the source's nodes, or set to_address.", shutOut))
	default:
		r.wait(ctx, remaining)
	}
}

type forwarded struct {
	broker.Forwarded
	queue  broker.QueueID
	leader broker.NodeName
}

// dispatch is not cut short by an interruption, so that the counts are true and the user is removed last.
func (r *run) dispatch(ctx context.Context, work map[broker.NodeName][]broker.Consignment, entrance broker.Entrance) []forwarded {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 4*time.Minute)
	defer cancel()
	leaders := broker.NamesOf(work)
	done := make([][]forwarded, len(leaders))
	var group sync.WaitGroup
	for i, leader := range leaders {
		// A node works on a few queues at a time, so busy ones must not keep the others waiting for ever.
		consignments := work[leader]
		slices.SortStableFunc(consignments, func(a, b broker.Consignment) int { return int(r.Messages[a.Queue] - r.Messages[b.Queue]) })
		group.Go(func() {
			results, err := r.source.node(leader).Forward(ctx, broker.Forwarding{
				Entrance: entrance, Password: r.password, TargetID: r.TargetID, Consignments: consignments,
			})
			for _, consignment := range consignments {
				result := results[consignment.Queue]
				if err != nil {
					result.Failure = fmt.Sprintf("%s: %v", leader, err)
				}
				done[i] = append(done[i], forwarded{result, consignment.Queue, leader})
			}
		})
	}
	group.Wait()
	return slices.Concat(done...)
}

func (r *run) note(queue broker.QueueID, result broker.Forwarded) {
	if result.Messages > 0 {
		r.Messages[queue] += result.Messages
		delete(r.failures, queue)
	}
	if result.Failure != "" {
		r.failures[queue] = failure{result.Failure, r.failures[queue].count + 1, time.Now()}
		// The target may have lost the user, or the queue.
		r.entrance = nil
		delete(r.targetQueues, queue)
	}
}
