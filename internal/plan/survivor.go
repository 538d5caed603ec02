package plan

import (
	"cmp"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// findCluster chooses the side that survives (rule 3), and reports whether it could.
func (p *planner) findCluster() bool {
	candidates := slices.DeleteFunc(slices.Clone(p.sides), func(s side) bool {
		if p.goal.ClusterID != "" {
			return s.id != p.goal.ClusterID
		}
		return len(s.nodes.Where(p.founders().Has)) == 0
	})
	undecided := p.goal.ClusterID == "" && len(p.unjudged()) > 0
	if len(p.goal.Peers) > 0 && slices.ContainsFunc(candidates, func(s side) bool { return len(s.members) > 1 }) {
		undecided = false
	}
	if len(candidates) == 0 || undecided && p.goal.Mode.runs() {
		return false
	}
	survivor, chosen := p.choose(candidates)
	if !chosen {
		return false
	}
	p.adopt(survivor)
	return true
}

// founders are the nodes whose side can become the cluster.
func (p *planner) founders() Names {
	if len(p.goal.Peers) > 0 {
		return p.goal.Peers
	}
	return p.goal.Nodes
}

// unjudged are the founders that might yet turn out to hold the data.
func (p *planner) unjudged() Names {
	return p.founders().Where(func(name Name) bool {
		listed := slices.ContainsFunc(p.sides, func(s side) bool { return s.members.Has(name) })
		givenUp := p.goal.Consent.Has(name) && p.world.In(broker.Down, broker.Stopped)(name)
		return !listed && !givenUp && !p.world.erased(name) && !p.goal.Maintenance.Has(name) && !p.remembersAnySide(name)
	})
}

func (p *planner) remembersAnySide(name Name) bool {
	return slices.ContainsFunc(p.sides, func(s side) bool { return len(s.nodes.Where(Names(p.world[name].Members).Has)) > 0 })
}

func (p *planner) choose(candidates []side) (side, bool) {
	if seed := p.goal.Seed; seed != "" {
		if its, ok := sideOf(candidates, seed); ok {
			return its, true
		}
		if i := slices.IndexFunc(candidates, func(s side) bool { return s.members.Has(seed) }); i >= 0 {
			return candidates[i], true
		}
		if !p.world.erased(seed) {
			// Only messages and clients can be judged without the seed.
			for _, its := range candidates {
				p.judge(its, its)
			}
			return side{}, false
		}
	}
	slices.SortStableFunc(candidates, func(a, b side) int {
		return cmp.Or(len(b.members)-len(a.members), last(p.goal.RAM[a.anchor])-last(p.goal.RAM[b.anchor]))
	})
	blank := p.stock.isBlank
	disowned := func(its, survivor side) bool {
		return blank(its, survivor) || its.id == survivor.id && its.members.Has(survivor.anchor) && !its.nodes.IsMajorityOf(its.members)
	}
	consented := func(its, survivor side) bool {
		return disowned(its, survivor) || len(its.nodes.Without(p.goal.Consent...)) == 0
	}
	for _, yields := range []func(its, survivor side) bool{blank, disowned, consented} {
		if survivor, ok := beside(candidates, yields); ok {
			return survivor, true
		}
	}
	p.blockAll(p.split(candidates, "Joining erases all sides but one. Move the messages off the others, or list their nodes in "+
		"allow_data_loss_on, which keeps a copy of their data directories."))
	p.holdAll(p.goal.Nodes)
	return side{}, false
}

// beside returns the first side to which all the others yield.
func beside(sides []side, yields func(its, survivor side) bool) (side, bool) {
	for _, survivor := range sides {
		if !slices.ContainsFunc(sides, func(its side) bool { return its.anchor != survivor.anchor && !yields(its, survivor) }) {
			return survivor, true
		}
	}
	return side{}, false
}

func (p *planner) split(sides []side, wayForward string) Finding {
	var detail strings.Builder
	for i, its := range sides {
		detail.WriteString(p.stock.describeSide(its, sides[(i+1)%len(sides)]))
	}
	return Found(Split, "", "%d clusters run where one is declared.\n%s%s", len(sides), detail.String(), wayForward)
}

// planWithoutCluster starts what may hold the cluster, and says so if nothing does.
func (p *planner) planWithoutCluster() {
	if p.blocked {
		return
	}
	p.out.Absent = broker.NamesOf(p.world).Without(broker.NamesOf(p.world).Where(p.world.In(broker.Unreachable, broker.LockedOut))...)
	known := p.goal.Nodes.With(p.goal.Leaving...)
	if p.goal.ClusterID != "" && len(p.goal.Peers) == 0 {
		p.checkKeptMajority(known, nil)
	}
	for _, its := range p.sides {
		// Only messages and clients can be judged without the cluster.
		joins := len(its.nodes.Where(p.goal.Nodes.Has)) > 0 && len(its.members.Where(p.goal.Peers.Has)) == 0
		if joins && len(p.goal.Peers) > 0 && !p.goal.Mode.runs() && its.id != p.goal.ClusterID {
			p.judge(its, its)
		}
	}
	if p.planMetadataRecovery() {
		return
	}
	candidates := known.Without(p.goal.Maintenance...)
	if p.goal.ClusterID != "" {
		candidates = candidates.Where(func(name Name) bool { return !p.world.erased(name) })
	}
	p.start(candidates.Where(p.world.startable))
	for _, name := range candidates.Where(p.goal.Nodes.Has) {
		p.await(name)
	}

	hidden := known.With(p.goal.Peers...).Where(func(name Name) bool {
		return p.world.Phase(name) != broker.Running && !p.world.erased(name)
	})
	switch {
	case len(hidden) == 0 && p.goal.ClusterID != "":
		p.blockAll(Found(ClusterNotFound, "", "State records the cluster %s, and none of %s belongs to it: they were reset or "+
			"replaced, or these addresses lead elsewhere. If the data exists, bring back a node that has it. To start anew with "+
			"these nodes, run `terraform state rm` on this resource and apply again.", p.goal.ClusterID, known.With(p.goal.Peers...)))
	case p.goal.changing() && len(p.out.Steps) == 0:
		p.wait(Patience, Found(NoMajority, "", "No running member was found among %s. Bring one back. To let go of a cluster that is "+
			"gone, set on_destroy = \"abandon\", apply, and then destroy.", hidden))
	}
}
