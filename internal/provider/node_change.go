package provider

import (
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// nodeChange is how the nodes of the configuration differ from those in state.
type nodeChange struct {
	before, after nodeSet

	added, removed broker.Names
	// replaced have a new machine. moved have a new address, which may lead anywhere.
	replaced, moved                    broker.Names
	drained, revived, retyped, rezoned broker.Names
	// retiring are newly retired, and returning no longer are.
	retiring, returning broker.Names
	// uncertain means that the lists may yet change, as unknown values become known.
	uncertain bool
}

func compareNodes(before, after nodeSet) nodeChange {
	c := nodeChange{before: before, after: after, added: after.names().Without(before.names()...), removed: before.names().Without(after.names()...)}
	for _, name := range after.names() {
		old, now := before[name], after[name]
		c.uncertain = c.uncertain || slices.Contains(now.unknown, "maintenance") || now.Retire.IsUnknown()
		switch {
		case now.Retire.ValueBool() && !old.Retire.ValueBool():
			c.retiring = append(c.retiring, name)
		case old.Retire.ValueBool() && !now.Retire.ValueBool():
			c.returning = append(c.returning, name)
		}
		if now.Maintenance.ValueBool() && !old.Maintenance.ValueBool() {
			c.drained = append(c.drained, name)
		}
		if c.added.Has(name) {
			continue
		}
		c.uncertain = c.uncertain || len(now.unknown) > 0
		switch {
		case now.replaces(old):
			c.replaced = append(c.replaced, name)
		case !now.reachable() || old.way() != now.way():
			c.moved = append(c.moved, name)
		}
		if old.Maintenance.ValueBool() && !now.Maintenance.ValueBool() && !slices.Contains(now.unknown, "maintenance") {
			c.revived = append(c.revived, name)
		}
		if !now.Zone.Equal(old.Zone) && !now.Retire.ValueBool() {
			c.rezoned = append(c.rezoned, name)
		}
		if !now.RAM.IsNull() && !now.RAM.Equal(old.RAM) {
			c.retyped = append(c.retyped, name)
		}
	}
	retired := after.retired()
	c.drained, c.revived, c.retyped = c.drained.Without(retired...), c.revived.Without(retired...), c.retyped.Without(retired...)
	return c
}

// onOldVolume are the members that get a new machine, and keep their data.
func (c nodeChange) onOldVolume() broker.Names {
	return c.replaced.Without(c.before.retired()...).Where(func(name broker.NodeName) bool { return c.after[name].keepsVolume(c.before[name]) })
}

// zones are the declared ones, and an empty one for each that was taken out.
func (c nodeChange) zones() plan.Zones {
	zones := c.after.without(c.after.retired()...).zones()
	for _, name := range c.rezoned.Where(func(name broker.NodeName) bool { return c.after[name].Zone.IsNull() }) {
		zones[name] = ""
	}
	return zones
}

// joining are the new entries that are to be members.
func (c nodeChange) joining() broker.Names { return c.added.Without(c.after.retired()...) }

// contactable returns the nodes to look at. A machine that is about to be
// replaced still stands, and a removed node is found where it was.
func (c nodeChange) contactable() nodeSet {
	nodes := nodeSet{}
	maps.Copy(nodes, c.before)
	for name, now := range c.after {
		if !c.replaced.Has(name) || now.reachable() && !now.InstanceID.IsUnknown() {
			nodes[name] = now
		}
	}
	return nodes
}

// reviving also has the nodes with a new machine, whose old one may have been drained by hand.
func (c nodeChange) reviving() broker.Names {
	return c.revived.With(c.replaced...).Without(c.after.inMaintenance()...)
}
