package plan

import (
	"cmp"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// side is a set of running nodes that list each other and share a cluster ID.
type side struct {
	id    string
	nodes Names
	// anchor is the node whose view counts, and that steps go through.
	anchor  Name
	members Names
}

// sides groups the running nodes. An anchor is the best connected node, and
// not one to avoid if there is a choice.
func (w World) sides(avoid Names) []side {
	var sides []side
	left := broker.NamesOf(w).Where(w.In(broker.Running))
	for len(left) > 0 {
		nodes := Names{left[0]}
		for i := 0; i < len(nodes); i++ {
			nodes = append(nodes, left.Without(nodes...).Where(func(other Name) bool { return w.together(nodes[i], other) })...)
		}
		nodes, left = nodes.With(), left.Without(nodes...)
		anchor := slices.MinFunc(nodes, func(a, b Name) int {
			return cmp.Or(len(w.seenBy(b, nodes))-len(w.seenBy(a, nodes)),
				last(avoid.Has(a))-last(avoid.Has(b)), last(w[a].Host == nil)-last(w[b].Host == nil))
		})
		sides = append(sides, side{id: w[anchor].ClusterID, nodes: nodes, anchor: anchor, members: w[anchor].Members})
	}
	return sides
}

// last sorts what is true after what is false.
func last(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (w World) together(a, b Name) bool {
	return w[a].ClusterID == w[b].ClusterID && slices.Contains(w[a].Members, b) && slices.Contains(w[b].Members, a)
}

// seenBy returns those of nodes that viewer works with, itself included.
func (w World) seenBy(viewer Name, nodes Names) Names {
	return nodes.Where(func(name Name) bool {
		phase := w[viewer].Peers[name]
		return name == viewer || phase.Answers() && !slices.Contains(w[viewer].PartitionedFrom, name)
	})
}

func sideOf(sides []side, name Name) (side, bool) {
	i := slices.IndexFunc(sides, func(s side) bool { return s.nodes.Has(name) })
	if i < 0 {
		return side{}, false
	}
	return sides[i], true
}

// Anchors returns the anchor of each side.
func (w World) Anchors(avoid Names) (anchors Names) {
	for _, its := range w.sides(avoid) {
		anchors = append(anchors, its.anchor)
	}
	return anchors
}
