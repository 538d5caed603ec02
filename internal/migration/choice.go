package migration

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// choice sorts the queues that a directory's metadata lists.
type choice struct {
	skipped map[broker.QueueID]bool
	// survivors live on in the target, absent have no files in the directory, and stuck cannot go on alone.
	survivors, absent, stuck []string
	recovery                 broker.Recovery
}

func choose(writer broker.NodeName, held *broker.Inventory, coordinator broker.Names, isOwn bool, targetQueues map[broker.QueueID]broker.QueueKind) choice {
	c := choice{skipped: map[broker.QueueID]bool{}}
	for _, queue := range held.Queues {
		shared := queue.Kind.IsReplicated() && len(queue.Nodes) > 1
		needsCoordinator := queue.Kind == broker.Stream && len(coordinator) > 1
		switch {
		case !queue.Nodes.Has(writer):
			c.skipped[queue.ID] = true
		case shared && isOwn && targetQueues[queue.ID] != "":
			c.skipped[queue.ID], c.survivors = true, append(c.survivors, queue.String())
		case slices.Contains(held.EmptyReplicas, queue.ID):
			c.skipped[queue.ID], c.absent = true, append(c.absent, queue.String())
		case shared && queue.Kind == broker.Quorum && !held.CanForceQueues, needsCoordinator && !held.CanForceCoordinator:
			c.skipped[queue.ID], c.stuck = true, append(c.stuck, queue.String())
		default:
			if needsCoordinator {
				c.recovery.Coordinator, c.recovery.Gone = true, c.recovery.Gone.With(coordinator...).Without(writer)
			}
			if shared {
				c.recovery.Queues, c.recovery.Gone = append(c.recovery.Queues, queue.ID), c.recovery.Gone.With(queue.Nodes...).Without(writer)
			}
		}
	}
	slices.Sort(c.survivors)
	slices.Sort(c.absent)
	slices.Sort(c.stuck)
	return c
}

func (c choice) warnings() (findings []plan.Finding) {
	if len(c.survivors) > 0 {
		findings = append(findings, plan.Found(plan.StaysOnSource, "", "The directory has an old replica of these, which went on in the "+
			"target without it:%sTheir messages would be duplicates. To get them all the same, restore into another cluster.", plan.Bullets(c.survivors)))
	}
	if len(c.absent) > 0 {
		findings = append(findings, plan.Found(plan.StaysOnSource, "", "The directory has no files of these:%sIf they were on a disk of "+
			"their own, put that disk's copy in the directory's quorum or stream, and restore again.", plan.Bullets(c.absent)))
	}
	if len(c.stuck) > 0 {
		findings = append(findings, plan.Found(plan.StaysOnSource, "", "This machine's RabbitMQ is too old to read these without the "+
			"other members of their cluster:%s", plan.Bullets(c.stuck)))
	}
	return findings
}
