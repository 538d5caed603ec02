package plan

import (
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
)

// hasQuorum reports whether the cluster can take a change. Mnesia needs no
// votes, only the certainty that no other side is taking changes too.
func (p *planner) hasQuorum() bool {
	if p.up.IsMajorityOf(p.cluster.members) {
		return true
	}
	missing := p.cluster.members.Without(p.up...).Without(p.strangers...)
	if p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" {
		missing = missing.Without(p.leavers...)
	}
	return p.anchor().Store == broker.Mnesia && len(missing) == 0
}

func (p *planner) checkQuorum() bool {
	switch {
	case p.hasQuorum():
		return true
	case len(p.out.Steps) > 0:
		p.checkKeptMajority(p.cluster.members, nil)
		return false
	}
	members := p.cluster.members
	p.blockAll(Found(NoMajority, "", "%d of %s run (%s), and a change needs %d. Bring back some of %s. If they are gone for good, "+
		"take them out of nodes or replace their machines, and set recover_from to a survivor.",
		len(p.up), count(len(members), "member"), p.up, len(members)/2+1, members.Without(p.up...)))
	p.holdAll(p.goal.Nodes.Without(p.up...))
	return false
}

// checkKeptMajority is rule 4. Terraform may destroy a machine before it
// updates the cluster, so the plan cannot count on any that it removes.
func (p *planner) checkKeptMajority(members Names, queues []group) {
	touched := p.leavers.With(p.goal.Leaving...).With(p.goal.Replacing...).Where(members.Has)
	if p.goal.Mode.runs() || p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" || len(touched) == 0 {
		return
	}
	kept := p.working().Without(touched...).Without(p.goal.Maintenance...)
	var short []string
	for _, g := range append([]group{{label: "the cluster", members: members}}, queues...) {
		givenUp := g.queue != nil && len(g.members.Without(p.goal.Consent.Where(touched.Has)...)) == 0
		if len(g.members.Where(touched.Has)) > 0 && !kept.IsMajorityOf(g.members) && !givenUp {
			short = append(short, fmt.Sprintf("%s keeps %d of %d", g.label, len(kept.Where(g.members.Has)), len(g.members)))
		}
	}
	if len(short) == 0 {
		return
	}
	for _, name := range touched.Where(p.goal.Scope.Has) {
		p.block(Found(MajorityChange, name, "The plan removes or replaces %s, and the running members that it keeps are no majority:%s"+
			"Terraform may destroy machines before it updates the cluster. Change fewer nodes at a time, or start the stopped ones "+
			"first. If the machines outlive the update, as they do with create_before_destroy, set allow_majority_change = true. If "+
			"they are already gone for good, set recover_from.", touched, Bullets(short)))
		break
	}
	if len(touched.Where(p.goal.Scope.Has)) == 0 {
		p.warn(Found(MajorityChange, "", "Forgetting the unlisted %s would leave no majority:%sList them in nodes, or set "+
			"allow_majority_change = true.", touched, Bullets(short)))
	}
	p.held = p.held.With(touched...)
}
