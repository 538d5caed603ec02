// Package migration copies one cluster's definitions to another, and moves its
// messages there. What to add and what to move next is decided by pure functions,
// in definitions.go, adapt.go and backlog.go. run.go is the loop around them, and
// restore.go makes a source of a data directory.
//
// Every round starts from a look at both clusters, and nothing is noted but a stream's
// stored offset, so a run can be interrupted anywhere.
package migration

import (
	"context"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// Node is what a migration asks of a node.
type Node interface {
	Inventory(ctx context.Context, scope broker.InventoryScope) (*broker.Inventory, error)
	Export(ctx context.Context) (broker.Export, error)
	Import(ctx context.Context, category broker.Category, objects []broker.Object) error
	Admit(ctx context.Context, password string) (broker.Entrance, error)
	Dismiss(ctx context.Context) error
	Capacity(ctx context.Context) (map[broker.QueueID]broker.Capacity, error)
	Forward(ctx context.Context, forwarding broker.Forwarding) (map[broker.QueueID]broker.Forwarded, error)
}

// Cluster is the listed nodes of a source or a target.
type Cluster struct {
	Fleet converge.Fleet
	Nodes map[broker.NodeName]Node
}

// view is a look at a cluster that can take part.
type view struct {
	// Observation is that of the anchor, through which the cluster as a whole is read and changed.
	broker.Observation
	anchor  broker.NodeName
	running broker.Names
	world   plan.World
}

// viewOf requires that the listed nodes are one cluster. Members may be down.
func viewOf(world plan.World, listed broker.Names, attribute string) (view, *plan.Finding) {
	running := listed.Where(func(name broker.NodeName) bool { return world.Phase(name) == broker.Running && world[name].Host != nil })
	if len(running) == 0 {
		for _, name := range listed {
			if trouble, found := world.Trouble(name); found {
				return view{}, &trouble
			}
		}
		return view{}, new(plan.Found(plan.CannotMigrate, "", "No node in %s runs.", attribute))
	}
	anchor := append(running.Without(world[running[0]].Drained...), running[0])[0]
	v := view{world[anchor].Observation, anchor, running, world}
	if strays := listed.Where(func(name broker.NodeName) bool {
		return !v.Members.Has(name) || running.Has(name) && world[name].ClusterID != v.ClusterID
	}); len(strays) > 0 {
		return view{}, new(plan.Found(plan.CannotMigrate, "", "The nodes in %s are not one cluster: %s is not with %s. If this apply "+
			"forms that cluster, give the migration a depends_on for it.", attribute, strays, anchor))
	}
	if slices.ContainsFunc(running, func(name broker.NodeName) bool { return len(world[name].PartitionedFrom) > 0 }) {
		return view{}, new(plan.Found(plan.Partitioned, "", "The cluster in %s is partitioned, so its nodes disagree on what it holds.", attribute))
	}
	return v, nil
}

// checkDistinct goes by the VMs too, since a cluster made from another's disks has the same ID.
func checkDistinct(source, target view) *plan.Finding {
	for name, node := range source.world {
		if source.ClusterID == target.ClusterID && node.Incarnation != "" && node.Incarnation == target.world[name].Incarnation {
			return new(plan.Found(plan.CannotMigrate, "", "from and to are the same cluster, of which %s is a member. To move queues "+
				"between members, retire a node.", source.anchor))
		}
	}
	return nil
}
