package plan

import "terraform-provider-rabbitmq/internal/broker"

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

// working are the members that are up and not drained.
func (p *planner) working() Names { return p.up.Without(p.anchor().Drained...) }

func (p *planner) newGroup(label string, members, among Names, replica func(*broker.Inventory) broker.Replica) group {
	g := group{label: label, members: members.With()}
	for _, name := range among {
		if held := replica(p.stock.of(name)); held.State == broker.Leader && members.Has(name) {
			g.members, g.leader = g.members.With(held.Members...), name
		}
	}
	for _, name := range g.members.Where(among.Has) {
		state := replica(p.stock.of(name)).State
		if state != "" {
			g.online = append(g.online, name)
		}
		if state.Serves() {
			g.serving = append(g.serving, name)
		}
	}
	return g
}

func (p *planner) catalog() []broker.Queue { return p.stock.shared(p.cluster).Queues }

// replicated returns the quorum queues and streams.
func (p *planner) replicated() []group {
	if p.queues != nil {
		return p.queues
	}
	p.queues = []group{}
	working := p.working()
	for _, queue := range sortedQueues(p.catalog()) {
		if !queue.Kind.IsReplicated() {
			continue
		}
		g := p.newGroup(queue.String(), queue.Nodes, working, func(i *broker.Inventory) broker.Replica { return i.Replicas[queue.ID] })
		g.queue = &queue
		p.queues = append(p.queues, g)
	}
	return p.queues
}

// coordinator has no members until the cluster has had a stream.
func (p *planner) coordinator() group {
	var members Names
	for _, name := range p.up {
		if members == nil || p.stock.of(name).Coordinator.State == broker.Leader {
			members = p.world[name].CoordinatorMembers
		}
	}
	return p.newGroup("the stream coordinator", members, p.up, func(i *broker.Inventory) broker.Replica { return i.Coordinator })
}

func (p *planner) store() group {
	if p.anchor().Store == broker.Khepri {
		return p.newGroup("the metadata store", p.cluster.members, p.up, func(i *broker.Inventory) broker.Replica { return i.Store })
	}
	return group{label: "the metadata store", members: p.cluster.members, online: p.up, serving: p.up}
}

func (p *planner) groups() []group {
	return append([]group{p.store(), p.coordinator()}, p.replicated()...)
}
