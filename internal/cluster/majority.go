package cluster

import (
	"fmt"

	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// group is anything that needs a majority of its replicas.
type group struct {
	label string
	// queue is nil for the metadata store and the stream coordinator.
	queue   *rabbitmq.Queue
	members Names
	// online replicas run; serving ones also vote and have caught up.
	online, serving Names
	// leader is empty while there is none.
	leader Name
}

// working are the members that are up and not drained.
func (p *planner) working() Names { return p.up.Without(p.anchor().Drained...) }

func (p *planner) newGroup(label string, members, among Names, replica func(*rabbitmq.Inventory) rabbitmq.Replica) group {
	g := group{label: label, members: members.With()}
	for _, name := range among {
		if held := replica(p.stock.of(name)); held.State == rabbitmq.Leader && members.Has(name) {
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

func (p *planner) catalog() []rabbitmq.Queue { return p.stock.shared(p.cluster).Queues }

// replicated returns the quorum queues and streams.
func (p *planner) replicated() []group {
	if p.queues != nil {
		return p.queues
	}
	p.queues = []group{}
	working := p.working()
	for _, queue := range sortedQueues(p.catalog()) {
		if queue.Kind == rabbitmq.Classic {
			continue
		}
		g := p.newGroup(queue.String(), queue.Nodes, working, func(i *rabbitmq.Inventory) rabbitmq.Replica { return i.Replicas[queue.ID] })
		g.queue = &queue
		p.queues = append(p.queues, g)
	}
	return p.queues
}

// coordinator has no members until the cluster has had a stream.
func (p *planner) coordinator() group {
	var members Names
	for _, name := range p.up {
		if members == nil || p.stock.of(name).Coordinator.State == rabbitmq.Leader {
			members = p.world[name].CoordinatorMembers
		}
	}
	return p.newGroup("the stream coordinator", members, p.up, func(i *rabbitmq.Inventory) rabbitmq.Replica { return i.Coordinator })
}

func (p *planner) store() group {
	if p.anchor().Store == rabbitmq.Khepri {
		return p.newGroup("the metadata store", p.cluster.members, p.up, func(i *rabbitmq.Inventory) rabbitmq.Replica { return i.Store })
	}
	return group{label: "the metadata store", members: p.cluster.members, online: p.up, serving: p.up}
}

func (p *planner) groups() []group {
	return append([]group{p.store(), p.coordinator()}, p.replicated()...)
}

// hasQuorum reports whether the cluster can take a change. Mnesia needs no
// votes, only the certainty that no other side is taking changes too.
func (p *planner) hasQuorum() bool {
	if p.up.isMajorityOf(p.cluster.members) {
		return true
	}
	missing := p.cluster.members.Without(p.up...).Without(p.strangers...)
	if p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" {
		missing = missing.Without(p.leavers.Without(p.cluster.nodes...)...)
	}
	return p.anchor().Store == rabbitmq.Mnesia && len(missing) == 0
}

func (p *planner) checkQuorum() bool {
	switch {
	case p.hasQuorum():
		return true
	case len(p.out.Steps) > 0:
		p.checkKeptMajority(p.cluster.members, nil)
		return false
	}
	members := p.cluster.members
	p.blockAll(found(NoMajority, "", "%d of %s run (%s), and a change needs %d. Bring back some of %s. If they are gone for good, "+
		"take them out of nodes or replace their machines, and set recover_from to a survivor.",
		len(p.up), count(len(members), "member"), p.up, len(members)/2+1, members.Without(p.up...)))
	p.holdAll(p.goal.Nodes.Without(p.up...))
	return false
}

// checkKeptMajority is rule 4. Terraform may destroy a machine before it
// updates the cluster, so the plan cannot count on any that it removes.
func (p *planner) checkKeptMajority(members Names, queues []group) {
	touched := p.leavers.With(p.goal.Leaving...).With(p.goal.Replacing...).Where(members.Has)
	if p.goal.Applying || p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" || len(touched) == 0 {
		return
	}
	kept := p.working().Without(touched...).Without(p.goal.Maintenance...)
	var short []string
	for _, g := range append([]group{{label: "the cluster", members: members}}, queues...) {
		givenUp := g.queue != nil && len(g.members.Without(p.goal.Consent.Where(touched.Has)...)) == 0
		if len(g.members.Where(touched.Has)) > 0 && !kept.isMajorityOf(g.members) && !givenUp {
			short = append(short, fmt.Sprintf("%s keeps %d of %d", g.label, len(kept.Where(g.members.Has)), len(g.members)))
		}
	}
	if len(short) == 0 {
		return
	}
	for _, name := range touched.Where(p.goal.Scope.Has) {
		p.block(found(MajorityChange, name, "The plan removes or replaces %s, and the running members that it keeps are no majority:%s"+
			"Terraform may destroy machines before it updates the cluster. Change fewer nodes at a time, or start the stopped ones "+
			"first. If the machines outlive the update, as they do with create_before_destroy, set allow_majority_change = true. If "+
			"they are already gone for good, set recover_from.", touched, bullets(short)))
		break
	}
	if len(touched.Where(p.goal.Scope.Has)) == 0 {
		p.warn(found(MajorityChange, "", "Forgetting the unlisted %s would leave no majority:%sList them in nodes, or set "+
			"allow_majority_change = true.", touched, bullets(short)))
	}
	p.held = p.held.With(touched...)
}

// checkPartitions stops changes while running members cannot see each other.
func (p *planner) checkPartitions() bool {
	var blind []string
	urgent := false
	for _, viewer := range p.cluster.nodes {
		node := p.world[viewer]
		unseen := p.unseenBy(viewer)
		if len(unseen) > 0 {
			blind = append(blind, fmt.Sprintf("%s cannot see %s", viewer, unseen))
		}
		for _, peer := range unseen {
			// A leaver or a wrong cookie is dealt with; a silent peer would stall any step.
			excused := func(name Name) bool {
				return !p.up.Has(name) && (p.leavers.Has(name) || p.world[name].LiveCookie != p.anchor().LiveCookie)
			}
			urgent = urgent || p.up.Has(viewer) && node.Peers[peer] == rabbitmq.Silent || !excused(viewer) && !excused(peer)
		}
	}
	if len(blind) == 0 {
		return true
	}
	finding := found(Partitioned, "", "Some members are frozen or cut off:%sNo change runs until they are back, or have stopped. If "+
		"the network is whole again and Mnesia still reports a partition, restart the nodes of the smaller side.", bullets(blind))
	switch {
	case !urgent:
		p.warn(finding)
	case p.goal.Changing:
		p.wait(patience, finding)
		p.checkKeptMajority(p.cluster.members, nil)
	default:
		p.blockAll(finding)
	}
	return !urgent
}

// unseenBy returns the members that are frozen, or run out of viewer's sight.
func (p *planner) unseenBy(viewer Name) Names {
	cutOff := p.cluster.nodes.Without(p.world.seenBy(viewer, p.cluster.nodes)...)
	return p.cluster.members.Where(func(peer Name) bool { return p.world[viewer].Peers[peer] == rabbitmq.Silent || cutOff.Has(peer) })
}
