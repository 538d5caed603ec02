package migration

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// inventories are those of a source's running nodes. One that could not be read is missing.
type inventories map[broker.NodeName]*broker.Inventory

// length is how many of a queue's messages the cluster with that ID lacks, which only its one leader can tell.
func (held inventories) length(queue broker.QueueID, clusterID string) (leader broker.NodeName, messages int, known bool) {
	var leaders broker.Names
	for name, inventory := range held {
		if inventory.Replicas[queue].State == broker.Leader {
			leaders = append(leaders, name)
		}
	}
	if len(leaders) != 1 {
		return "", 0, false
	}
	messages, known = held[leaders[0]].Replicas[queue].Lacking(clusterID)
	return leaders[0], messages, known
}

// pending is a queue with messages that the target lacks.
type pending struct {
	broker.Queue
	leader   broker.NodeName
	messages int64
}

// backlog is what a source still holds.
type backlog struct {
	pending []pending
	// unreadable have no leader that tells their length.
	unreadable []broker.Queue
	mirrored   []broker.Queue
	// staying are the items that a migration does not move.
	staying []string
	clients int
}

// assess reads the backlog of a catalog's queues.
func assess(catalog []broker.Queue, held inventories, targetID string) backlog {
	var b backlog
	for _, queue := range slices.SortedFunc(slices.Values(catalog), func(a, b broker.Queue) int { return cmp.Compare(a.ID, b.ID) }) {
		leader, messages, known := held.length(queue.ID, targetID)
		if len(queue.Mirrors) > 0 {
			b.mirrored = append(b.mirrored, queue)
		}
		switch _, name := queue.ID.Parts(); {
		case known && messages == 0:
		case queue.Exclusive || isReserved(name):
			b.staying = append(b.staying, queue.String()+", which belongs to the client that made it")
		case queue.Kind == broker.Foreign:
			b.staying = append(b.staying, queue.String()+", whose type is a plugin's")
		case !known:
			b.unreadable = append(b.unreadable, queue)
		default:
			b.pending = append(b.pending, pending{queue, leader, int64(messages)})
		}
	}
	for _, name := range broker.NamesOf(held) {
		b.clients += held[name].Clients
		for _, local := range held[name].Local {
			b.staying = append(b.staying, fmt.Sprintf("%s, on %s", local.Label, name))
		}
	}
	return b
}

func (b backlog) isEmpty() bool { return len(b.pending)+len(b.unreadable) == 0 }

func (b backlog) messages() (total int64) {
	for _, queue := range b.pending {
		total += queue.messages
	}
	return total
}

func (b backlog) queues() map[broker.QueueID]bool {
	ids := map[broker.QueueID]bool{}
	for _, queue := range b.pending {
		ids[queue.ID] = true
	}
	return ids
}

// consign returns what each leader moves next. No queue of the target gets more than its
// length limit leaves room for, since it would confirm a message and drop another.
func (b backlog) consign(capacities map[broker.QueueID]broker.Capacity, mayTry func(broker.QueueID) bool) map[broker.NodeName][]broker.Consignment {
	work := map[broker.NodeName][]broker.Consignment{}
	for _, queue := range b.pending {
		capacity := capacities[queue.ID]
		consignment := broker.Consignment{Queue: queue.ID, Messages: queue.messages, Bytes: capacity.Bytes}
		if capacity.Messages != nil {
			consignment.Messages = min(queue.messages, *capacity.Messages)
		}
		if consignment.Messages > 0 && mayTry(queue.ID) {
			work[queue.leader] = append(work[queue.leader], consignment)
		}
	}
	return work
}

// describe says of each queue why it is not empty yet.
func (b backlog) describe(capacities map[broker.QueueID]broker.Capacity, failures map[broker.QueueID]failure) (items []string) {
	for _, queue := range b.pending {
		why := "its publishers are still at work, or its consumers hold them"
		if room := capacities[queue.ID].Messages; room != nil && *room == 0 {
			why = "its queue on the target is at its max-length, or does not answer"
		}
		items = append(items, fmt.Sprintf("%s, with %s: %s", queue.Queue, plan.Count(int(queue.messages), "message"), cmp.Or(failures[queue.ID].cause, why)))
	}
	for _, queue := range b.unreadable {
		items = append(items, fmt.Sprintf("%s, on %s: it has no leader among the nodes that are listed and answer", queue, queue.Nodes))
	}
	return items
}

// warnings are about what stays, and about the queues that will have fewer copies.
func (b backlog) warnings(target capabilities) (findings []plan.Finding) {
	if len(b.staying) > 0 {
		findings = append(findings, plan.Found(plan.StaysOnSource, "", "These stay on the source:%s", plan.Bullets(b.staying)))
	}
	var single []string
	types := queueIDs(target.Definitions)
	for _, queue := range b.mirrored {
		if !types[queue.ID].IsReplicated() && !plan.OlderSeries(target.version, "4.0") {
			single = append(single, queue.ID.String())
		}
	}
	if len(single) > 0 {
		findings = append(findings, plan.Found(plan.DefinitionsDiffer, "", "The target cannot mirror these, so as classic queues they have "+
			"one copy there. To keep them replicated, first declare quorum queues of the same names on the target:%s", plan.Bullets(single)))
	}
	return findings
}
