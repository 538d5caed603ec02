package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// cluster answers questions about one side, and changes nothing.
type cluster struct {
	side
	seen World
	// view is the anchor's.
	view           Node
	up, replaced   Names
	journal        Journal
	journalProblem error
	// queues caches replicated.
	queues []group
}

func (w World) cluster(its side) *cluster {
	c := &cluster{side: its, seen: w, view: w[its.anchor], up: w.seenBy(its.anchor, its.nodes)}
	c.replaced = its.members.Without(its.nodes...).Where(func(name Name) bool { return w.Phase(name) == broker.Running || w.erased(name) })
	c.journal, c.journalProblem = parseJournal(c.view.Journal)
	return c
}

func (c *cluster) working() Names { return c.up.Without(c.view.Drained...) }

func (c *cluster) drained(name Name) bool { return c.view.Drained.Has(name) }

// unseenBy returns the members that are frozen, or run out of viewer's sight.
func (c *cluster) unseenBy(viewer Name) Names {
	cutOff := c.nodes.Without(c.seen.seenBy(viewer, c.nodes)...)
	return c.members.Where(func(peer Name) bool { return c.seen[viewer].Peers[peer] == broker.Silent || cutOff.Has(peer) })
}

// group is anything that needs a majority of its replicas.
type group struct {
	label string
	// queue is nil for the metadata store and the stream coordinator.
	queue   *broker.Queue
	members Names
	// online replicas run; serving ones also vote and have caught up.
	online, serving Names
	// leader is empty while there is none.
	leader Name
}

func (c *cluster) newGroup(label string, members, among Names, replica func(*broker.Inventory) broker.Replica) group {
	g := group{label: label, members: members.With()}
	for _, name := range among {
		if held := replica(c.seen.inventory(name)); held.State == broker.Leader && members.Has(name) {
			g.members, g.leader = g.members.With(held.Members...), name
		}
	}
	state := func(name Name) broker.ReplicaState { return replica(c.seen.inventory(name)).State }
	g.online = g.members.Where(among.Has).Where(func(name Name) bool { return state(name) != broker.Offline })
	g.serving = g.online.Where(func(name Name) bool { return state(name).Serves() })
	return g
}

// replicated returns the quorum queues and streams.
func (c *cluster) replicated() []group {
	if c.queues == nil {
		queues, working := []group{}, c.working()
		for _, queue := range c.seen.queuesOf(c.side) {
			if queue.Kind.IsReplicated() {
				g := c.newGroup(queue.String(), queue.Nodes, working, func(i *broker.Inventory) broker.Replica { return i.Replicas[queue.ID] })
				g.queue = &queue
				queues = append(queues, g)
			}
		}
		c.queues = queues
	}
	return c.queues
}

// coordinator has no members until the cluster has had a stream.
func (c *cluster) coordinator() group {
	var members Names
	for _, name := range c.up {
		if members == nil || c.seen.inventory(name).Coordinator.State == broker.Leader {
			members = c.seen[name].CoordinatorMembers
		}
	}
	return c.newGroup("the stream coordinator", members, c.up, func(i *broker.Inventory) broker.Replica { return i.Coordinator })
}

func (c *cluster) store() group {
	const label = "the metadata store"
	if c.view.Store == broker.Khepri {
		return c.newGroup(label, c.members, c.up, func(i *broker.Inventory) broker.Replica { return i.Store })
	}
	return group{label: label, members: c.members, online: c.up, serving: c.up}
}

// groups starts with the metadata store.
func (c *cluster) groups() []group {
	return append([]group{c.store(), c.coordinator()}, c.replicated()...)
}

// livesAloneOn lists what cannot outlive a node's data, if the data of the lost
// nodes goes too. That of replaced and former members is gone already. Leavers
// hand over their replicas, but a mirror on one is no copy.
func (c *cluster) livesAloneOn(name Name, lost, leavers Names) []string {
	var items []string
	var held map[broker.QueueID]broker.Replica
	if c.up.Has(name) {
		items, held = labels(c.seen.inventory(name).Local), c.seen.inventory(name).Replicas
	}
	survivors := c.members.Without(lost...).Without(c.replaced...)
	for _, queue := range c.seen.queuesOf(c.side) {
		hasCopy := func(holder Name) bool {
			return survivors.Has(holder) && (!c.up.Has(holder) || !slices.Contains(c.seen.inventory(holder).EmptyReplicas, queue.ID))
		}
		switch {
		case !queue.Nodes.Has(name) || queue.Exclusive:
		case queue.Kind.IsReplicated() && slices.ContainsFunc(queue.Nodes, hasCopy):
		case len(queue.SyncedMirrors.Where(c.up.Has).Where(survivors.Has).Without(leavers...)) > 0:
		// Even an empty transient queue counts, since clients of other nodes can publish to it.
		case queue.Durable || c.up.Has(name):
			items = append(items, withMessages(queue, held[queue.ID]))
		}
	}
	return items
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
