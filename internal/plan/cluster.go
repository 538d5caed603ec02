package plan

import (
	"terraform-provider-rabbitmq/internal/broker"
)

// cluster answers questions about one side, and changes nothing.
type cluster struct {
	side
	seen World
	// view is the anchor's.
	view         Node
	up, replaced Names
	// emptied are the members of a Khepri cluster that are down and have no data: see blank_boot.go.
	emptied        Names
	journal        Journal
	journalProblem error
	// queues caches replicated.
	queues []group
}

func (w World) cluster(its side) *cluster {
	c := &cluster{side: its, seen: w, view: w[its.anchor], up: w.seenBy(its.anchor, its.nodes)}
	c.replaced = its.members.Without(its.nodes...).Where(func(name Name) bool { return w.Phase(name) == broker.Running || w.erased(name) })
	if c.view.Store == broker.Khepri {
		c.emptied = its.members.Where(w.isOffAndBlank)
	}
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
