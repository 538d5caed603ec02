package plan

import (
	"cmp"
	"slices"
)

// ReplicaSet is where one quorum queue or stream is, and how many replicas it should have at least.
type ReplicaSet struct {
	Nodes Names
	Size  int
	// Fixed sets count as load, and are not changed.
	Fixed bool
}

// Shift adds a replica of one set on To, and then removes that on From, if From is not empty.
type Shift struct {
	Set      int
	From, To Name
}

type placement struct {
	nodes  Names
	zones  Zones
	sets   []ReplicaSet
	load   map[Name]int
	shifts []Shift
}

// Place returns the shifts that grow each set to its size, spread it over the zones and level the
// nodes. None makes a set less even across zones, and any first few of them are progress.
func Place(nodes Names, zones Zones, sets []ReplicaSet) []Shift {
	p := &placement{nodes: nodes.With(), zones: zones, sets: slices.Clone(sets), load: map[Name]int{}}
	for _, set := range sets {
		for _, name := range set.Nodes {
			p.load[name]++
		}
	}
	limits := p.zoneLimits()
	// A pass shifts each set once, so that neighbouring shifts can run side by side.
	for p.changes(func() {
		for i, set := range p.sets {
			if !set.Fixed {
				p.spread(i, limits)
			}
		}
	}) {
	}
	for p.changes(p.level) {
	}
	return p.shifts
}

func (p *placement) changes(pass func()) bool {
	before := len(p.shifts)
	pass()
	return len(p.shifts) > before
}

func (p *placement) shift(i int, from, to Name) {
	p.shifts, p.sets[i].Nodes = append(p.shifts, Shift{i, from, to}), p.sets[i].Nodes.Without(from).With(to)
	p.load[from]--
	p.load[to]++
}

// zoneLimits gives, for each size of set, the most replicas that one zone may have: so few
// that the rest are a majority, or else as few as the nodes allow.
func (p *placement) zoneLimits() []int {
	limits := make([]int, len(p.nodes)+1)
	for size := range limits {
		for limits[size] = (size - 1) / 2; p.room(limits[size]) < size; {
			limits[size]++
		}
	}
	return limits
}

// room is how many replicas fit if no zone has more than limit.
func (p *placement) room(limit int) (total int) {
	for i, name := range p.nodes {
		if p.zones.beside(name, p.nodes[:i]) < limit {
			total++
		}
	}
	return total
}

func (p *placement) spread(i int, limits []int) {
	set := p.sets[i]
	free := p.nodes.Without(set.Nodes...)
	if len(free) == 0 || len(set.Nodes) == 0 {
		return
	}
	if len(set.Nodes) < set.Size {
		p.shift(i, "", hostFor(set.Nodes, free, p.zones, p.load))
		return
	}
	crowded := slices.MaxFunc(set.Nodes, byZoneAndLoad(set.Nodes, p.zones, p.load))
	if p.zones.beside(crowded, set.Nodes) > limits[min(len(set.Nodes), len(p.nodes))] {
		p.shift(i, crowded, hostFor(set.Nodes, free, p.zones, p.load))
	}
}

// byZoneAndLoad puts first the node whose zone has the fewest of some replicas, and then the one with the least load.
func byZoneAndLoad(replicas Names, zones Zones, load map[Name]int) func(a, b Name) int {
	return func(a, b Name) int {
		return cmp.Or(zones.beside(a, replicas)-zones.beside(b, replicas), load[a]-load[b])
	}
}

func hostFor(replicas, free Names, zones Zones, load map[Name]int) Name {
	return slices.MinFunc(free, byZoneAndLoad(replicas, zones, load))
}

type route struct{ from, to Name }

// level shifts from the fullest node to the emptiest that can take something. It looks at
// each set once for each pair of nodes, so its time is linear in the number of sets.
func (p *placement) level() {
	on := map[Name][]int{}
	for i, set := range p.sets {
		for _, name := range set.Nodes {
			on[name] = append(on[name], i)
		}
	}
	seen := map[route]int{}
	for {
		best, gap := route{}, 1
		for _, from := range p.nodes {
			for _, to := range p.nodes {
				if r := (route{from, to}); p.load[from]-p.load[to] > gap && seen[r] < len(on[from]) {
					best, gap = r, p.load[from]-p.load[to]
				}
			}
		}
		if best.from == "" {
			return
		}
		rest := on[best.from][seen[best]:]
		found := slices.IndexFunc(rest, func(i int) bool { return p.allows(p.sets[i], best) })
		if found < 0 {
			seen[best] += len(rest)
			continue
		}
		seen[best] += found + 1
		p.shift(rest[found], best.from, best.to)
	}
}

func (p *placement) allows(set ReplicaSet, r route) bool {
	return !set.Fixed && set.Nodes.Has(r.from) && !set.Nodes.Has(r.to) &&
		(p.zones.domainOf(r.from) == p.zones.domainOf(r.to) || p.zones.beside(r.to, set.Nodes) < p.zones.beside(r.from, set.Nodes))
}
