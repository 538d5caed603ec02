package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// chooseCluster adopts the side that survives, if it is clear which one does.
func (p *planner) chooseCluster() {
	candidates := where(p.sides, func(s side) bool {
		return s.id == p.goal.ClusterID || p.goal.ClusterID == "" && len(s.nodes.Where(p.founders().Has)) > 0
	})
	peersAreCluster := len(p.goal.Peers) > 0 && slices.ContainsFunc(candidates, p.isEstablished)
	if peersAreCluster && p.mayFound() {
		candidates = where(candidates, p.isEstablished)
	}
	undecided := p.goal.ClusterID == "" && !peersAreCluster && slices.ContainsFunc(p.founders(), p.mayHoldTheData)
	if len(candidates) == 0 || undecided && p.mode.runs() {
		return
	}
	if seed := p.goal.Seed; seed != "" {
		its, found := sideOf(candidates, seed)
		if !found {
			its, found = first(candidates, func(s side) bool { return s.members.Has(seed) })
		}
		if found {
			p.adopt(its)
			return
		}
		if !p.world.erased(seed) {
			for _, its := range candidates {
				p.checkErasure(its, its)
			}
			return
		}
	}
	if survivor, found := p.bestSurvivor(candidates); found {
		p.adopt(survivor)
		return
	}
	p.refuseAll(p.split("", candidates, "Joining erases all sides but one. Move the messages off the others, or list their nodes in "+
		"allow_data_loss_on, which keeps a copy of their data directories."))
	p.hold(DoRejoin, p.goal.Nodes...)
}

// isEstablished reports whether a side is more than a node that has booted by itself.
func (p *planner) isEstablished(its side) bool {
	view := p.world[its.anchor]
	return len(its.nodes.Where(p.goal.Peers.Without(p.goal.Nodes...).Has)) > 0 && (len(its.members) > 1 || len(view.Claims) > 0)
}

// mayFound reports whether the goal is that of a membership that forms a cluster with its peers.
func (p *planner) mayFound() bool {
	return p.goal.ClusterID == "" && len(p.goal.Nodes.Where(p.goal.Peers.Has)) > 0
}

// founders are the nodes whose side can become the cluster.
func (p *planner) founders() Names {
	if len(p.goal.Peers) > 0 {
		return p.goal.Peers
	}
	return p.goal.Nodes
}

// mayHoldTheData reports whether a node that no running side knows has yet to be seen.
func (p *planner) mayHoldTheData(name Name) bool {
	known := slices.ContainsFunc(p.sides, func(s side) bool { return s.members.Has(name) || len(s.nodes.Where(p.world[name].Members.Has)) > 0 })
	givenUp := p.goal.Consent.Has(name) && p.world.In(broker.Down, broker.Stopped)(name)
	return !known && !givenUp && !p.world.erased(name) && !p.goal.Maintenance.Has(name)
}

// bestSurvivor prefers a choice that erases nothing to one that needs consent.
func (p *planner) bestSurvivor(candidates []side) (side, bool) {
	slices.SortStableFunc(candidates, func(a, b side) int {
		return cmp.Or(len(b.members)-len(a.members), last(p.goal.RAM[a.anchor])-last(p.goal.RAM[b.anchor]))
	})
	forgotten := func(its, survivor side) bool {
		return p.world.isBlank(its, survivor) || its.id == survivor.id && its.members.Has(survivor.anchor) && !its.nodes.IsMajorityOf(its.members)
	}
	consented := func(its, survivor side) bool {
		return forgotten(its, survivor) || len(its.nodes.Without(p.goal.Consent...)) == 0
	}
	for _, yields := range []func(its, survivor side) bool{p.world.isBlank, forgotten, consented} {
		if survivor, found := firstSurvivor(candidates, yields); found {
			return survivor, true
		}
	}
	return side{}, false
}

// firstSurvivor returns the first side to which all the others yield.
func firstSurvivor(sides []side, yields func(its, survivor side) bool) (side, bool) {
	return first(sides, func(survivor side) bool {
		return !slices.ContainsFunc(sides, func(its side) bool { return its.anchor != survivor.anchor && !yields(its, survivor) })
	})
}

// split says what each side holds that the next lacks.
func (p *planner) split(node Name, sides []side, wayForward string) Finding {
	var detail strings.Builder
	for i, its := range sides {
		var items []string
		for _, name := range its.nodes {
			for _, item := range p.world.contents(name, its, sides[(i+1)%len(sides)]) {
				if len(items) < 100 && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
		}
		if len(items) == 0 {
			fmt.Fprintf(&detail, "The side of %s is blank.\n", its.nodes)
		} else {
			fmt.Fprintf(&detail, "The side of %s holds:%s", its.nodes, Bullets(items))
		}
	}
	return Found(Split, node, "%d clusters run where one is declared.\n%s%s", len(sides), detail.String(), wayForward)
}

// planWithoutCluster starts what may hold the cluster, and says so if nothing does.
func (p *planner) planWithoutCluster() {
	if p.halted {
		return
	}
	p.NotRunning = broker.NamesOf(p.world).Without(broker.NamesOf(p.world).Where(p.world.In(broker.Unreachable, broker.LockedOut))...)
	for _, its := range p.sides {
		joins := len(its.nodes.Where(p.goal.Nodes.Has)) > 0 && len(its.members.Where(p.goal.Peers.Has)) == 0
		if joins && len(p.goal.Peers) > 0 && !p.mode.runs() && its.id != p.goal.ClusterID {
			p.checkErasure(its, its)
		}
	}
	isBlank := func(name Name) bool {
		return p.world.erased(name) || p.goal.ClusterID != "" && p.world.isOffAndBlank(name)
	}
	known := p.goal.Nodes.With(p.goal.Leaving...)
	candidates := known.Without(p.goal.Maintenance...)
	if p.goal.ClusterID != "" {
		// A blank node cannot have the cluster, which may run out of sight and has to forget it first.
		candidates = candidates.Without(candidates.Where(isBlank)...)
	}
	p.start(candidates.Where(p.world.startable))
	for _, name := range candidates.Where(p.goal.Nodes.Has) {
		p.await(name)
	}

	for _, peer := range p.goal.Peers.Without(known...).Where(p.mayHoldTheData) {
		if p.mayFound() && p.mode.runs() && !p.world.troubleLasts(peer) {
			p.yield(UntilTimeout, Found(WaitsForPeers, peer, "The cluster is formed once every peer runs, since any may hold the data. %s", p.world.describe(peer)))
		}
	}

	known = known.With(p.goal.Peers...)
	switch hidden := known.Where(func(name Name) bool { return p.world.Phase(name) != broker.Running && !isBlank(name) }); {
	case len(hidden) == 0 && p.goal.ClusterID != "":
		var seen []string
		for _, its := range p.sides {
			seen = append(seen, fmt.Sprintf("%s runs on %s", its.id, its.nodes))
		}
		p.refuseAll(Found(ClusterNotFound, "", "State records the cluster %s, and none of %s belongs to it.%sIf the ID was mistyped in an "+
			"import, remove the resource from state and import the right one. Otherwise the nodes were reset or replaced, or these addresses "+
			"lead elsewhere: bring back a node that has the data, or remove the resource from state to go on with these nodes as they are.",
			p.goal.ClusterID, known, Bullets(seen)))
	case p.strict && len(p.Steps) == 0:
		p.wait(Patience, Found(NoMajority, "", "No running member was found among %s. Bring one back. To let go of a cluster that is "+
			"gone, set on_destroy = \"abandon\", apply, and then destroy.", hidden))
	}
}
