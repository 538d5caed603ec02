package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// Fate is what a plan says of a node's machine.
type Fate int

const (
	// Dropped has lost its entry in nodes. Its machine may or may not go with it.
	Dropped Fate = iota + 1
	// ToBeReplaced has an ID that is not known yet, so its machine still stands.
	ToBeReplaced
	// Replaced has another ID. The old machine may or may not be gone.
	Replaced
)

// Machine is one that the plan may destroy.
type Machine struct {
	Fate  Fate
	HasID bool
	// KeepsVolume means that the new machine gets the old one's data.
	KeepsVolume bool
	// Held means that a membership takes the node out before the machine goes.
	Held bool
	// Moved means that the new machine has another address.
	Moved bool
	// RanAtRefresh tells the plan that Terraform makes again during an apply, once
	// the machine is gone, from a plan that never saw the node.
	RanAtRefresh bool
	// DataSince is what the node showed under its old ID, or nil.
	DataSince *int64
}

// Verdict says whether a plan may destroy its machines. Only Safe lets it pass.
type Verdict int

// The verdicts.
const (
	CannotTell Verdict = iota
	Unsafe
	Safe
)

type machineCheck struct {
	Outcome
	*cluster
	goal Goal
	// going are the nodes whose data may be destroyed.
	going  Names
	unread []string
}

// CheckMachines is the one guard against what Terraform destroys before the
// provider's turn. The world has to show goal.Machines at their old addresses.
func CheckMachines(world World, goal Goal) (Verdict, Outcome) {
	c, sides := &machineCheck{goal: goal}, world.sides(goal.avoided())
	if its, found := first(sides, func(its side) bool { return its.id == goal.ClusterID }); found {
		c.cluster = world.cluster(its)
	} else if world.Phase(goal.RecoverFrom) == broker.Booting && len(world[goal.RecoverFrom].Members) > 0 {
		c.cluster = world.survivors(goal.RecoverFrom)
	} else if world.onlyVotesGo(goal) {
		return Safe, Outcome{}
	} else {
		return CannotTell, cannotTell(goal, world.whyNoCluster(goal))
	}
	switch missing := withInventories(func() { c.check(sides) }); {
	case missing != nil && missing.problem == nil:
		return CannotTell, Outcome{Needs: world.request(sides, goal)}
	case missing != nil:
		c.unread = append(c.unread, fmt.Sprintf("The queues of %s cannot be read: %v.", missing.node, missing.problem))
	}
	switch {
	case len(c.Refusals) > 0:
		return Unsafe, Outcome{Refusals: c.Refusals}
	case len(c.unread) > 0:
		return CannotTell, cannotTell(goal, c.unread)
	}
	c.Doomed = c.going.Where(c.working().Has)
	return Safe, c.Outcome
}

// CheckUnknownNodes stands in for CheckMachines while the keys of nodes are not known.
// The memberships of the same plan guard some nodes' machines themselves.
func CheckUnknownNodes(refreshed Outcome, guarded Names) Outcome {
	if status := refreshed.Cluster; status != nil && len(status.Members.Without(guarded...)) == 0 {
		return Outcome{}
	}
	return Outcome{Refusals: []Finding{Found(CannotCheck, "", "nodes is not known until the apply, so the plan cannot tell which machines "+
		"Terraform destroys first. Make its keys known: build them from variables or for_each keys, and not from attributes of the machines. "+
		"The values may stay unknown.")}}
}

// onlyVotesGo reports whether an interrupted removal has emptied every machine that
// may go, and the user vouches for their votes. In a cluster of two, that can
// leave no member running to be asked.
func (w World) onlyVotesGo(goal Goal) bool {
	return goal.AllowMajorityChange && !slices.ContainsFunc(broker.NamesOf(goal.Machines), func(name Name) bool {
		machine := goal.Machines[name]
		return machine.Fate != Dropped || machine.HasID || w.Phase(name) != broker.Stopped || !w[name].NoMessageStore
	})
}

func cannotTell(goal Goal, reasons []string) Outcome {
	return Outcome{Refusals: []Finding{Found(CannotCheck, "", "The plan removes or replaces %s. Terraform may destroy a machine before it "+
		"updates the cluster, and the plan could not check what that would lose:%sPut that right, and plan again.",
		broker.NamesOf(goal.Machines), Bullets(reasons))}}
}

func (w World) whyNoCluster(goal Goal) []string {
	reasons := []string{"No running member of the cluster could be asked."}
	for _, name := range goal.Nodes.With(goal.Leaving...).With(goal.Peers...) {
		reasons = append(reasons, w.describe(name))
	}
	return reasons
}

// describe says in a sentence why a node was of no help.
func (w World) describe(name Name) string {
	switch node, looked := w[name]; {
	case !looked:
		return fmt.Sprintf("The way to %s, or the provider's settings, are not known yet.", name)
	case node.AnswersAs != "":
		return fmt.Sprintf("The machine of %s runs %s.", name, node.AnswersAs)
	case node.Problem != nil:
		return fmt.Sprintf("%s: %v.", name, node.Problem)
	case node.Phase == broker.Running:
		return fmt.Sprintf("%s belongs to the cluster %s.", name, node.ClusterID)
	}
	return fmt.Sprintf("%s is %s.", name, w.Phase(name))
}

func (c *machineCheck) check(sides []side) {
	if c.goal.RecoverFrom != "" && !c.hasDataOn(c.goal.RecoverFrom) {
		c.Refusals = append(c.Refusals, notASurvivor(c.goal))
		return
	}
	c.going = broker.NamesOf(c.goal.Machines).Where(func(name Name) bool { return !c.servesOnNewMachine(name) })
	lost := c.going.Where(func(name Name) bool { return !c.goal.Machines[name].KeepsVolume })
	for _, name := range c.going.Without(lost...) {
		c.checkKeptVolume(name)
	}
	for _, name := range lost {
		machine := c.goal.Machines[name]
		items := c.livesAloneOn(name, lost, nil)
		switch its, running := sideOf(sides, name); {
		case !running || its.anchor == c.anchor:
		case machine.Fate != Replaced:
			items = append(items, c.seen.cluster(its).livesAloneOn(name, lost, nil)...)
		// This may be the new machine, which the join judges, unless it is not to join yet.
		case c.goal.Maintenance.Has(name) || c.goal.Leaving.Has(name):
			items = append(items, c.seen.contents(name, its, its)...)
		}
		if c.nodes.Has(name) && len(c.members.Without(lost...).Without(c.replaced...)) == 0 {
			items = append(items, "the cluster's definitions, since every member goes")
		}
		switch {
		case c.goal.Consent.Has(name) && c.successorEndangersStore(name):
			c.Refusals = append(c.Refusals, stillMember(name))
		case c.goal.Consent.Has(name):
			c.Warnings = append(c.Warnings, c.givenUpWith(name, items, machine.Fate == Dropped)...)
		case len(items) > 0:
			c.Refusals = append(c.Refusals, c.soleHome(name, items))
		default:
			c.checkOutOfService(name, machine)
		}
	}
	c.checkMajorities()
}

// servesOnNewMachine reports whether the replacement is over. Khepri takes a new
// machine back by itself, and an apply can be killed after the join.
func (c *machineCheck) servesOnNewMachine(name Name) bool {
	machine, node := c.goal.Machines[name], c.seen[name]
	switch {
	case machine.Fate != Replaced || !c.up.Has(name) || machine.Moved && node.Host != nil:
		return false
	// The data does not tell then. A membership has, or will have, stopped one node at a time.
	case machine.KeepsVolume:
		return c.view.Claims[name] != ""
	case machine.DataSince == nil:
		return !machine.RanAtRefresh
	}
	return node.HasOtherDataThan(machine.DataSince)
}

func (c *machineCheck) stillServes(name Name) Finding {
	settings, consent := "retire = true", ""
	if !c.successorEndangersStore(name) {
		settings, consent = "retire = true or maintenance = true", fmt.Sprintf(" Or accept that risk with consent (%s).", consentSettings)
	}
	return Found(StillServes, name, "The plan replaces the machine of %s, which clients can still use. Terraform destroys it before it "+
		"updates the cluster, and whatever they put on it until then would be lost. Set %s on the node, and apply that first. Or give it "+
		"a rabbitmq_node_membership with its instance_id, which hands the machine over in one apply.%s", name, settings, consent)
}

// checkOutOfService requires that no client can add to a node that holds nothing now.
func (c *machineCheck) checkOutOfService(name Name, machine Machine) {
	// A rolling restart's drain ends with the restart.
	drained := c.drained(name) && !c.journal.restarting(name)
	stands := machine.Fate == ToBeReplaced || c.up.Has(name)
	outOfSight := !c.up.Has(name) && !c.replaced.Has(name) && (c.nodes.Has(name) ||
		!c.seen.Phase(name).Answers() && c.view.Peers[name].Answers() ||
		c.view.Peers[name] == broker.Silent && machine.Fate != Dropped && !drained)
	otherRun, busy := c.seen.otherRun()
	plugins := c.unreadPlugins(name)
	// An earlier plan has checked the node, if the apply that takes it out has begun.
	checked := machine.RanAtRefresh || c.journal.takesOut(name) && c.isDead(name)
	ownData := !c.members.Has(name) && c.seen[name].HasData && !c.seen[name].NoMessageStore && c.seen.Phase(name) != broker.Running &&
		!c.journal.takesOut(name) && machine.Fate != Replaced && c.goal.RecoverFrom == ""

	switch {
	case outOfSight:
		c.unread = append(c.unread, fmt.Sprintf("%s is frozen or cut off, and may still serve clients.", name))
	case len(plugins) > 0 && (stands || !checked):
		c.unread = append(c.unread, c.describeUnread(name, plugins))
	case ownData:
		c.unread = append(c.unread, fmt.Sprintf("%s is no member and does not run, so its data cannot be read. Start it.", name))
	case machine.Fate == Dropped || !stands:
	case c.hasDataOn(name) && (c.up.Has(name) && !drained || c.seen.In(broker.Starting, broker.Booting, broker.Paused)(name)):
		c.Refusals = append(c.Refusals, c.stillServes(name))
	case c.successorEndangersStore(name):
		c.Refusals = append(c.Refusals, stillMember(name))
	case busy && c.hasDataOn(name):
		c.unread = append(c.unread, fmt.Sprintf("%s That run may put %s back in service.", otherRun.Detail, name))
	}
}
