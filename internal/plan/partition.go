package plan

import (
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
)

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
			// A wrong cookie is dealt with; a silent peer would stall any step.
			excused := func(name Name) bool {
				return !p.up.Has(name) && p.world[name].LiveCookie != p.anchor().LiveCookie
			}
			urgent = urgent || p.up.Has(viewer) && node.Peers[peer] == broker.Silent || !excused(viewer) && !excused(peer)
		}
	}
	if len(blind) == 0 {
		return true
	}
	finding := Found(Partitioned, "", "Some members are frozen or cut off:%sNo change runs until they are back, or have stopped. If "+
		"the network is whole again and Mnesia still reports a partition, restart the nodes of the smaller side.", Bullets(blind))
	switch {
	case !urgent:
		p.warn(finding)
	case p.goal.changing():
		p.wait(Patience, finding)
		p.checkKeptMajority(p.cluster.members, nil)
	default:
		p.blockAll(finding)
	}
	return !urgent
}

// unseenBy returns the members that are frozen, or run out of viewer's sight.
func (p *planner) unseenBy(viewer Name) Names {
	cutOff := p.cluster.nodes.Without(p.world.seenBy(viewer, p.cluster.nodes)...)
	return p.cluster.members.Where(func(peer Name) bool { return p.world[viewer].Peers[peer] == broker.Silent || cutOff.Has(peer) })
}
