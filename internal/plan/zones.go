package plan

import (
	"cmp"
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// Zones names the failure domain of some nodes.
type Zones map[Name]string

// domain is what fails together: a zone, or a node that has none.
type domain struct {
	zone string
	node Name
}

func (z Zones) domainOf(name Name) domain {
	if zone := z[name]; zone != "" {
		return domain{zone: zone}
	}
	return domain{node: name}
}

// beside counts those of some nodes that fail together with one.
func (z Zones) beside(name Name, among Names) (count int) {
	for _, other := range among {
		if z.domainOf(other) == z.domainOf(name) {
			count++
		}
	}
	return count
}

// With returns the zones after some are set, or cleared with an empty name.
func (z Zones) With(changes Zones) Zones {
	merged := Zones{}
	maps.Copy(merged, z)
	maps.Copy(merged, changes)
	maps.DeleteFunc(merged, func(_ Name, zone string) bool { return zone == "" })
	return merged
}

// Stopping returns the zones whose loss would leave a group with no majority online.
func (z Zones) Stopping(members, online Names) (zones []string) {
	for _, name := range online {
		rest := online.Where(func(other Name) bool { return z[other] != z[name] })
		if z[name] != "" && !rest.IsMajorityOf(members) {
			zones = append(zones, z[name])
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(zones)))
}

// tally counts something on each node, and so in each zone.
type tally struct {
	zones    Zones
	byNode   map[Name]int
	byDomain map[domain]int
}

func newTally(zones Zones) tally { return tally{zones, map[Name]int{}, map[domain]int{}} }

func (t tally) add(name Name, count int) {
	t.byNode[name] += count
	t.byDomain[t.zones.domainOf(name)] += count
}

// compare puts first the node whose zone has less, and then the one that has less itself.
func (t tally) compare(a, b Name) int {
	return cmp.Or(t.byDomain[t.zones.domainOf(a)]-t.byDomain[t.zones.domainOf(b)], t.byNode[a]-t.byNode[b])
}

// zones has what the cluster has recorded, and what the goal is about to.
func (p *planner) zones() Zones { return Zones(p.view.Zones).With(p.goal.Zones) }

// warnOfDominantZone needs no node, so that it holds for a cluster that is yet to be made.
func (p *planner) warnOfDominantZone() {
	members, zones := p.goal.Nodes, Zones{}.With(p.goal.Zones)
	if p.cluster != nil {
		members, zones = p.members.With(members...).Without(p.leavers...), p.zones()
	}
	// Peers that have yet to join would change the count.
	if p.mode.runs() || len(p.goal.Nodes) == 0 || len(members) < 2 || len(p.goal.Peers.Without(members...)) > 0 {
		return
	}
	for _, zone := range zones.Stopping(members, members) {
		inside := members.Where(func(name Name) bool { return zones[name] == zone })
		p.warn(Found(DominantZone, "", "The zone %q has %d of the %d members (%s), so the others are no majority and its loss stops the "+
			"cluster. Spread the nodes over three or more zones, with fewer than half in each.", zone, len(inside), len(members), inside))
	}
}

// planZones records the zones in the cluster, where the runs of other states find them.
func (p *planner) planZones() {
	changed := broker.NamesOf(p.goal.Zones).Where(p.members.Has).Where(func(name Name) bool { return p.goal.Zones[name] != p.view.Zones[name] })
	if p.mode != Action && len(p.schedule(DoSetZone, changed...)) > 0 {
		zones := p.zones()
		maps.DeleteFunc(zones, func(name Name, _ string) bool { return !p.members.Has(name) })
		p.add(SetZones{p.anchor, zones})
	}
}
