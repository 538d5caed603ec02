package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkMajorities counts on no machine that may go, unless the user vouches for it.
func (c *machineCheck) checkMajorities() {
	// Destroying a machine that has lost its data costs no vote.
	going := c.going.Where(c.hasDataOn)
	// Nor does one that a membership has stopped already, and that comes back on its volume.
	if turn := c.journal.Turn; turn != nil && c.goal.Machines[turn.Node].KeepsVolume && !c.up.Has(turn.Node) {
		going = going.Without(turn.Node)
	}
	vouchable := going.Where(func(name Name) bool {
		machine := c.goal.Machines[name]
		return machine.Fate == Dropped && !machine.HasID || machine.Fate != ToBeReplaced && c.isDead(name)
	})
	var excused Names
	if c.goal.AllowMajorityChange {
		excused = vouchable
	}
	if c.up.Has(c.goal.RecoverFrom) {
		excused = excused.With(going.Without(c.up...)...)
	}
	short := c.shortOfMajority(c.goal, going, excused)
	if len(short) == 0 {
		return
	}
	advice := "Change fewer nodes at a time, or bring back the members that are down or drained."
	switch unread := c.members.Where(func(name Name) bool {
		return c.view.Peers[name] == broker.Silent || c.nodes.Has(name) && !c.up.Has(name)
	}); {
	case len(unread) > 0:
		advice = fmt.Sprintf("Bring back %s, which the cluster cannot see.", unread)
	case len(c.members) == 1 && len(vouchable) == 0:
		advice = "Add other nodes first. To start anew on a new machine, remove this resource with `terraform state rm`."
	case len(going.Where(c.up.Has)) == 0:
		advice = "Bring them back. If they are gone for good, set recover_from to a survivor."
	case len(c.shortOfMajority(c.goal, going, excused.With(vouchable...))) == 0:
		advice += " If the machines outlive this apply, set allow_majority_change = true."
	case c.goal.AllowMajorityChange:
		advice += " allow_majority_change does not cover a machine that is replaced, or that has an instance_id."
	}
	c.Refusals = append(c.Refusals, Found(MajorityChange, going[0], "The plan removes or replaces %s, and the running members that it "+
		"keeps are no majority:%sTerraform may destroy machines before it updates the cluster. %s", going, Bullets(short), advice))
}

// isDead reports whether neither the cluster nor the provider can reach a member.
func (c *cluster) isDead(name Name) bool {
	return c.seen.Phase(name) == broker.Unreachable && c.view.Peers[name] == broker.Disconnected
}

// shortOfMajority lists the groups that have no majority without the going
// nodes. Of those, the excused are no reason to refuse, and vote if they run.
func (c *cluster) shortOfMajority(goal Goal, going, excused Names) []string {
	staying := c.working()
	// A change that has begun stops and starts nodes, and the next apply starts the rest.
	underWay := len(going.Where(c.journal.takesOut)) == len(going)
	if underWay {
		staying = staying.With(goal.Nodes.Without(goal.Maintenance...).Without(c.replaced...).Where(func(name Name) bool {
			return c.seen[name].HasData && (c.seen.startable(name) || c.seen.In(broker.Starting, broker.Booting)(name))
		})...)
	}
	// A replica that lags is no copy. Just after a machine has gone, though, all lag until the election ends.
	stands := func(name Name) bool {
		fate := goal.Machines[name].Fate
		return c.up.Has(name) || fate == ToBeReplaced || fate == Dropped && c.seen.Phase(name) != broker.Unreachable
	}
	var short []string
	for _, g := range c.groups() {
		lost, kept := g.members.Where(going.Has), g.members.Where(staying.Has).Without(going...)
		if !underWay && slices.ContainsFunc(lost, stands) {
			kept = kept.Where(g.serving.Has)
		}
		givenUp := g.queue != nil && len(g.members.Without(goal.Consent.Where(going.Has)...)) == 0
		if len(lost.Without(excused...)) > 0 && !givenUp && !kept.With(excused.Where(c.up.Has)...).IsMajorityOf(g.members) {
			short = append(short, fmt.Sprintf("%s keeps %d of %d", g.label, len(kept), len(g.members)))
		}
	}
	return short
}
