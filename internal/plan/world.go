package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// Node is what is known of one node.
type Node struct {
	broker.Observation
	// Inventory is nil until a plan asks for it.
	Inventory *broker.Inventory
}

// World is one look at the nodes.
type World map[Name]Node

func (w World) Phase(name Name) broker.Phase {
	if node, seen := w[name]; seen {
		return node.Phase
	}
	return broker.Unreachable
}

func (w World) In(phases ...broker.Phase) func(Name) bool {
	return func(name Name) bool { return slices.Contains(phases, w.Phase(name)) }
}

// startable reports whether the node is off, and there is a way to start it.
func (w World) startable(name Name) bool {
	return w.Phase(name) == broker.Stopped || w.Phase(name) == broker.Down && w[name].Host.Controllable
}

// erased reports whether the node's own VM says that it has no data.
func (w World) erased(name Name) bool { return w.Phase(name) == broker.Stopped && !w[name].HasData }
