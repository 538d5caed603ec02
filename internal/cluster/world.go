// Package cluster decides how to get from the observed nodes to the declared
// cluster, and runs the steps. Plan and PlanCookie are pure; Fleet does the I/O.
package cluster

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// Name is a node's name.
type Name = rabbitmq.NodeName

// Names is a set of nodes, kept in order so that plans are repeatable.
type Names []Name

// NamesOf returns the keys of a map.
func NamesOf[V any](byName map[Name]V) Names { return slices.Sorted(maps.Keys(byName)) }

// Has reports whether name is in the set.
func (n Names) Has(name Name) bool { return slices.Contains(n, name) }

// With returns the union.
func (n Names) With(others ...Name) Names {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(n, others))))
}

// Without returns the difference.
func (n Names) Without(others ...Name) Names {
	return n.Where(func(name Name) bool { return !slices.Contains(others, name) })
}

// Where returns the names that pass test.
func (n Names) Where(test func(Name) bool) Names {
	var passed Names
	for _, name := range n {
		if test(name) {
			passed = append(passed, name)
		}
	}
	return passed
}

// Strings returns the names as text.
func (n Names) Strings() []string {
	texts := make([]string, len(n))
	for i, name := range n {
		texts[i] = string(name)
	}
	return texts
}

func (n Names) String() string {
	if len(n) == 0 {
		return "none"
	}
	return strings.Join(n.Strings(), ", ")
}

func (n Names) isMajorityOf(group Names) bool { return 2*len(n.Where(group.Has)) > len(group) }

// Node is what is known of one node.
type Node struct {
	rabbitmq.Observation
	// Inventory is nil until a plan asks for it.
	Inventory *rabbitmq.Inventory
}

// World is one look at the nodes.
type World map[Name]Node

func (w World) phase(name Name) rabbitmq.Phase {
	if node, seen := w[name]; seen {
		return node.Phase
	}
	return rabbitmq.Unreachable
}

func (w World) in(phases ...rabbitmq.Phase) func(Name) bool {
	return func(name Name) bool { return slices.Contains(phases, w.phase(name)) }
}

// startable reports whether the node is off, and there is a way to start it.
func (w World) startable(name Name) bool {
	return w.phase(name) == rabbitmq.Stopped || w.phase(name) == rabbitmq.Down && w[name].Host.Controllable
}

// erased reports whether the node's own VM says that it has no data.
func (w World) erased(name Name) bool { return w.phase(name) == rabbitmq.Stopped && !w[name].HasData }
