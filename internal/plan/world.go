package plan

import (
	"cmp"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Short for the two types that nearly every line here has.
type (
	Name  = broker.NodeName
	Names = broker.Names
)

// Node is what is known of one node.
type Node struct {
	broker.Observation
	// Both are nil until a plan asks for the inventory. Then one is set.
	Inventory        *broker.Inventory
	InventoryProblem error
}

func (n Node) running() broker.Release {
	return broker.Release{RabbitMQ: n.Version, Erlang: n.ErlangVersion}
}

// installed is empty where the node's machine was not seen.
func (n Node) installed() broker.Release {
	if n.Host == nil {
		return broker.Release{}
	}
	return n.Host.Installed
}

// World is one look at the nodes.
type World map[Name]Node

// Phase is Unreachable for a node that was not looked at.
func (w World) Phase(name Name) broker.Phase { return cmp.Or(w[name].Phase, broker.Unreachable) }

// In returns the test for a node being in one of the phases.
func (w World) In(phases ...broker.Phase) func(Name) bool {
	return func(name Name) bool { return slices.Contains(phases, w.Phase(name)) }
}

// startable reports whether the node is off, and there is a way to start it.
func (w World) startable(name Name) bool {
	return w.Phase(name) == broker.Stopped || w.Phase(name) == broker.Down && w[name].Host.Controllable
}

// erased reports whether the node's own VM says that it has no data.
func (w World) erased(name Name) bool { return w.Phase(name) == broker.Stopped && !w[name].HasData }

// awaited returns the members that a booting node has not found.
func (w World) awaited(name Name) Names {
	return w[name].Members.Without(name).Where(func(peer Name) bool {
		return !w.In(broker.Booting, broker.Running)(peer) || !w[peer].Members.Has(name)
	})
}

// Trouble says why a node's machine is of no use, if it is not.
func (w World) Trouble(name Name) (Finding, bool) {
	switch node := w[name]; {
	case node.AnswersAs != "":
		return Found(WrongNode, name, "The machine given for %s runs %s. Correct the address, or use the name that the node has: "+
			"it is case-sensitive, and a short name differs from a long one.", name, node.AnswersAs), true
	case node.Phase == broker.LockedOut:
		return Found(LockedOut, name, "%s runs, but accepts neither the cookie in %s nor that of another node (%v). If the file "+
			"changed after the node started, restart its service. If it uses TLS or IPv6 for distribution, give its CLI the same "+
			"settings, in rabbitmq-env.conf or in env.", name, node.Host.CookieFile.Path, node.Problem), true
	case node.Problem != nil:
		return Found(Unreachable, name, "%s: %v. Nothing is removed for being unreachable; if the machine is gone for good, take it "+
			"out of the configuration.", name, node.Problem), true
	}
	return Finding{}, false
}

// troubleLasts reports whether waiting cannot bring a node within reach.
func (w World) troubleLasts(name Name) bool {
	return w[name].AnswersAs != "" || w[name].Phase == broker.LockedOut || broker.IsPermanent(w[name].Problem)
}

// Job finds a command that still runs, which is waited for and not repeated.
func (w World) Job() (Finding, bool) {
	for _, name := range broker.NamesOf(w) {
		if label := w[name].Job; label != "" {
			return Found(Busy, name, "%s still runs %s.", name, label), true
		}
	}
	return Finding{}, false
}

// Lease is how long a killed run's lock lasts.
const Lease = 15 * time.Second

// LockOfOther finds a lock whose token is not the given one.
func (w World) LockOfOther(token string) (Finding, bool) {
	for _, name := range broker.NamesOf(w) {
		if holder := w[name].Lock; holder != "" && holder != token {
			return Found(Busy, "", "Another run holds the cluster's lock, on %s. The lock of a run that was killed ends within %s.", name, Lease), true
		}
	}
	return Finding{}, false
}

// otherRun finds the job or lock of a run that is under way, for a caller that has none.
func (w World) otherRun() (Finding, bool) {
	if job, busy := w.Job(); busy {
		return job, true
	}
	return w.LockOfOther("")
}

// side is a set of running nodes that list each other and share a cluster ID.
type side struct {
	id             string
	nodes, members Names
	anchor         Name
}

// sides groups the running nodes, the largest side first. An anchor is the best
// connected node, and not one to avoid if there is a choice.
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
	slices.SortStableFunc(sides, func(a, b side) int { return cmp.Or(len(b.members)-len(a.members), len(b.nodes)-len(a.nodes)) })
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
	return w[a].ClusterID == w[b].ClusterID && w[a].Members.Has(b) && w[b].Members.Has(a)
}

// seenBy returns those of nodes that viewer works with, itself included.
func (w World) seenBy(viewer Name, nodes Names) Names {
	return nodes.Where(func(name Name) bool {
		return name == viewer || w[viewer].Peers[name].Answers() && !w[viewer].PartitionedFrom.Has(name)
	})
}

func sideOf(sides []side, name Name) (side, bool) {
	return first(sides, func(s side) bool { return s.nodes.Has(name) })
}

func where[T any](items []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !test(item) })
}

func first[T any](items []T, test func(T) bool) (item T, found bool) {
	if i := slices.IndexFunc(items, test); i >= 0 {
		return items[i], true
	}
	return item, false
}
