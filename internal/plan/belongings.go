package plan

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// messageOverhead is roughly what a queue's index takes for one message.
const messageOverhead = 256

// belonging is something that lives on one node alone.
type belonging struct {
	label string
	// immovable says why a running node could not hand it over, and is empty if it could.
	immovable string
	// classic and bytes are set for a classic queue, and bytes is what it takes on a disk.
	classic broker.QueueID
	bytes   int64
}

func labelsOf(items []belonging) (texts []string) {
	for _, item := range items {
		texts = append(texts, item.label)
	}
	return texts
}

func (c *cluster) livesAloneOn(name Name, lost, leavers Names) []string {
	return labelsOf(c.belongings(name, lost, leavers))
}

// belongings lists what cannot outlive a node's data, if the data of the lost
// nodes goes too. That of replaced and former members is gone already. Leavers
// hand over their replicas, which takes the queue's majority. A mirror on one is no copy.
func (c *cluster) belongings(name Name, lost, leavers Names) []belonging {
	var items []belonging
	var held map[broker.QueueID]broker.Replica
	if c.up.Has(name) {
		held = c.seen.inventory(name).Replicas
		for _, local := range c.seen.inventory(name).Local {
			items = append(items, localBelonging(local))
		}
	}
	survivors := c.members.Without(lost...).Without(c.replaced...).Without(c.emptied...)
	for _, queue := range c.seen.queuesOf(c.side) {
		keepers := survivors
		if !queue.Nodes.Where(survivors.Has).IsMajorityOf(queue.Nodes) {
			keepers = survivors.Without(leavers...)
		}
		hasCopy := func(holder Name) bool {
			return keepers.Has(holder) && (!c.up.Has(holder) || !slices.Contains(c.seen.inventory(holder).EmptyReplicas, queue.ID))
		}
		switch {
		case !queue.Nodes.Has(name) || queue.Exclusive:
		case queue.Kind.IsReplicated() && slices.ContainsFunc(queue.Nodes, hasCopy):
		case len(queue.SyncedMirrors.Where(c.up.Has).Where(survivors.Has).Without(leavers...)) > 0:
		// Even an empty transient queue counts, since clients of other nodes can publish to it.
		case queue.Durable || c.up.Has(name):
			items = append(items, queueBelonging(queue, held[queue.ID]))
		}
	}
	return items
}

func localBelonging(local broker.LocalData) belonging {
	if local.Movable {
		return belonging{label: local.Label}
	}
	return belonging{label: local.Label, immovable: "no other member can take it"}
}

func queueBelonging(queue broker.Queue, replica broker.Replica) belonging {
	item := belonging{label: withMessages(queue, replica)}
	switch {
	case queue.Kind.IsReplicated():
		item.immovable = "too few of its replicas run"
	case queue.Kind != broker.Classic:
		item.immovable = "its type is a plugin's"
	// A queue that its home does not list was declared or deleted while the nodes were read.
	case replica.State == broker.Offline:
		item.classic = queue.ID
	case replica.Messages == nil:
		item.immovable = cmp.Or(replica.Immovable, "it does not answer")
	default:
		item.classic, item.immovable = queue.ID, replica.Immovable
		if item.bytes = replica.Bytes + messageOverhead*int64(*replica.Messages); replica.Bytes > 0 {
			item.label += fmt.Sprintf(" (%s)", Size(replica.Bytes))
		}
	}
	return item
}

// unreadPlugins returns the plugins that may have data on a member that does not run.
func (c *cluster) unreadPlugins(name Name) []string {
	node := c.seen[name]
	// A removal stops the application only after its last look.
	lookedAt := node.Phase == broker.Stopped && c.journal.takesOut(name)
	if !c.hasDataOn(name) || c.up.Has(name) || node.Phase == broker.Down && !node.HasData || lookedAt {
		return nil
	}
	return c.seen.inventory(c.anchor).LocalPlugins
}
