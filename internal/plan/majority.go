package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkMajorities counts on no machine that may go, unless the user vouches for it.
func (c *machineCheck) checkMajorities() {
	// Destroying a machine that has lost its data costs no vote.
	going := c.going.Where(c.members.Has).Without(c.replaced...)
	vouchable := going.Where(func(name Name) bool {
		machine := c.goal.Machines[name]
		return machine.Fate == Dropped && !machine.HasID || machine.Fate != ToBeReplaced && c.isDead(name)
	})
	var excused Names
	if c.goal.AllowMajorityChange {
		excused = vouchable
	}
	if c.goal.RecoverFrom != "" {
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
// nodes, of which the excused count as staying.
func (c *cluster) shortOfMajority(goal Goal, going, excused Names) []string {
	staying := c.working().Without(goal.Maintenance...)
	// A change that has begun stops and starts nodes, and the next apply starts the rest.
	underWay := c.journal.Growth != nil && len(going.Without(c.journal.Growth.Nodes...)) == 0
	if underWay {
		staying = staying.With(goal.Nodes.Without(goal.Maintenance...).Without(c.replaced...).Where(func(name Name) bool {
			return c.seen[name].HasData && (c.seen.startable(name) || c.seen.In(broker.Starting, broker.Booting)(name))
		})...)
	}
	var short []string
	for _, g := range c.groups() {
		lost := g.members.Where(going.Has)
		kept := g.members.Where(staying.Has).Without(going...)
		// A replica that lags is no copy. After a machine has gone, though, all lag until the election ends.
		if !underWay && slices.ContainsFunc(lost, func(name Name) bool { return c.seen.Phase(name) != broker.Unreachable }) && g.leader != "" {
			kept = kept.Where(g.serving.Has)
		}
		givenUp := len(g.members.Without(goal.Consent.Where(going.Has)...)) == 0 && (g.queue != nil || len(g.members) == 1)
		recovered := goal.RecoverFrom != "" && len(lost.Without(excused...)) == 0
		if len(lost) > 0 && !givenUp && !recovered && !kept.With(excused...).IsMajorityOf(g.members) {
			short = append(short, fmt.Sprintf("%s keeps %d of %d", g.label, len(kept), len(g.members)))
		}
	}
	return short
}
