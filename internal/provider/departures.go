package provider

import (
	"context"
	"maps"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
)

// departures is what the resources of one plan know of each other. A claim in the
// cluster can outlive its membership, so only this proves that a Delete will run.
type departures struct {
	mu        sync.Mutex
	byCluster map[string]*clusterDepartures
}

type clusterDepartures struct {
	deletes map[broker.NodeName]plannedDelete
	// guarded have a membership that sees what becomes of their machine.
	guarded broker.Names
	// leaving are taken out by their membership, and doomed serve now on a machine that no Delete guards.
	leaving, doomed broker.Names
}

// plannedDelete is a membership that the plan deletes or replaces.
type plannedDelete struct {
	hasInstanceID, replaced, consent bool
}

// with calls use with a cluster's departures, and returns a copy of them.
func (d *departures) with(clusterID string, use func(*clusterDepartures)) clusterDepartures {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byCluster == nil {
		d.byCluster = map[string]*clusterDepartures{}
	}
	if d.byCluster[clusterID] == nil {
		d.byCluster[clusterID] = &clusterDepartures{deletes: map[broker.NodeName]plannedDelete{}}
	}
	use(d.byCluster[clusterID])
	now := *d.byCluster[clusterID]
	now.deletes = maps.Clone(now.deletes)
	return now
}

func (d *departures) of(clusterID string) clusterDepartures {
	return d.with(clusterID, func(*clusterDepartures) {})
}

// leave notes that a membership takes its node out, and returns the conflict if that makes one.
func (d *departures) leave(clusterID string, name broker.NodeName) plan.Outcome {
	return d.with(clusterID, func(c *clusterDepartures) { c.leaving = c.leaving.With(name) }).conflict()
}

// heldWithin is how long a cluster waits for the plan of a membership that has left
// the configuration, since Terraform makes the two in no order.
const heldWithin = 15 * time.Second

// held returns the nodes whose machines a membership's Delete guards. It waits for the expected ones.
func (d *departures) held(ctx context.Context, clusterID string, expected broker.Names) broker.Names {
	ctx, cancel := context.WithTimeout(ctx, heldWithin)
	defer cancel()
	for backoff := (converge.Backoff{}); ; {
		deletes := d.of(clusterID).deletes
		if len(expected.Without(broker.NamesOf(deletes)...)) == 0 || !backoff.Wait(ctx) {
			return broker.NamesOf(deletes).Where(func(name broker.NodeName) bool { return deletes[name].hasInstanceID })
		}
	}
}

// leavingForGood returns the memberships that are deleted and not replaced, and those of them with consent.
func (c clusterDepartures) leavingForGood() (all, consenting broker.Names) {
	all = broker.NamesOf(c.deletes).Where(func(name broker.NodeName) bool { return !c.deletes[name].replaced })
	return all, all.Where(func(name broker.NodeName) bool { return c.deletes[name].consent })
}

// conflict refuses to let a node leave while Terraform may destroy the machine that gets its queues, or whose vote it counts on.
func (c clusterDepartures) conflict() plan.Outcome {
	if len(c.leaving) == 0 || len(c.doomed) == 0 {
		return plan.Outcome{}
	}
	return plan.Outcome{Refusals: []plan.Finding{plan.Found(plan.CannotCheck, "", "The plan takes %s out of the cluster, and also "+
		"removes or replaces %s, whose machine Terraform may destroy at any moment of the apply. Make the two changes in separate applies.",
		c.leaving, c.doomed)}}
}
