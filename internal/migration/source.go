package migration

import (
	"cmp"
	"context"
	"sync"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// source is a running cluster, or the temporary node that has opened a data directory.
type source interface {
	// look returns what to wait for if the source cannot take part now.
	look(ctx context.Context) (view, *plan.Finding)
	node(name broker.NodeName) Node
	// pick returns the queues to migrate.
	pick(catalog []broker.Queue) []broker.Queue
	// wanted returns the definitions to copy.
	wanted(all broker.Definitions, left backlog) broker.Definitions
}

// lockedCluster is the target, or a source that runs.
type lockedCluster struct {
	Cluster
	attribute string
	hold      *converge.Hold
}

func (c Cluster) lock(ctx context.Context, attribute string) lockedCluster {
	return lockedCluster{c, attribute, c.Fleet.Hold(ctx)}
}

func (c lockedCluster) look(ctx context.Context) (view, *plan.Finding) {
	world, wait := c.hold.Look(ctx)
	if wait != nil {
		return view{}, wait
	}
	v, wait := viewOf(world, broker.NamesOf(c.Nodes), c.attribute)
	if wait != nil {
		// Another resource of this apply may be about to form the cluster.
		c.hold.Release(ctx)
	}
	return v, wait
}

func (c Cluster) node(name broker.NodeName) Node { return c.Nodes[name] }

func (lockedCluster) pick(catalog []broker.Queue) []broker.Queue { return catalog }

func (lockedCluster) wanted(all broker.Definitions, _ backlog) broker.Definitions { return all }

// readQueues fails only if the catalog cannot be read. The queues of a node that does not answer count as unreadable.
func readQueues(ctx context.Context, v view, node func(broker.NodeName) Node) ([]broker.Queue, inventories, error) {
	read, failures := make([]*broker.Inventory, len(v.running)), make([]error, len(v.running))
	var group sync.WaitGroup
	for i, name := range v.running {
		group.Go(func() {
			read[i], failures[i] = node(name).Inventory(ctx, broker.InventoryScope{Catalog: name == v.anchor, Bookmarks: true})
		})
	}
	group.Wait()
	all := inventories{}
	for i, name := range v.running {
		if failures[i] == nil {
			all[name] = read[i]
		} else if name == v.anchor {
			return nil, nil, failures[i]
		}
	}
	return all[v.anchor].Queues, all, nil
}

func (c Cluster) capabilities(ctx context.Context, v view) (capabilities, error) {
	export, exportErr := c.node(v.anchor).Export(ctx)
	catalog, held, queuesErr := readQueues(ctx, v, c.node)
	can := capabilities{Export: export, version: v.Version, store: v.Store}
	for _, queue := range catalog {
		if _, messages, known := held.length(queue.ID, ""); messages > 0 || !known {
			can.filled = append(can.filled, queue.ID)
		}
	}
	return can, cmp.Or(exportErr, queuesErr)
}
