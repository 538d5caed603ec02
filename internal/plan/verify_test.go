package plan

import (
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
)

// The guards keep these steps out of every real plan, so each is planted.
func TestVerifyStopsUnsafeSteps(t *testing.T) {
	const member, leaver, holder, blank = "rabbit@member", "rabbit@leaver", "rabbit@holder", "rabbit@blank"
	running := func(id string, local []broker.LocalData, members ...Name) Node {
		peers := map[Name]broker.Phase{member: broker.Running, leaver: broker.Running}
		seen := broker.Observation{Phase: broker.Running, ClusterID: id, Members: members, Peers: peers, Host: &broker.Host{StopDeletes: id == "holder"}}
		return Node{Observation: seen, Inventory: &broker.Inventory{Local: local}}
	}
	retained := []broker.LocalData{{Label: "a retained message"}}
	world := World{
		member: running("main", nil, leaver, member), leaver: running("main", retained, leaver, member),
		holder: running("holder", retained, holder), blank: running("blank", nil, blank),
	}
	erase := func(name Name, consented ...Name) Step {
		return Erase{Sides: []broker.Erasure{{Nodes: Names{name}, Consented: consented}}}
	}
	forget := func(name Name, consent bool) Step {
		return Forget{member, broker.Removal{Leaver: name, Consent: consent}}
	}
	for _, c := range []struct {
		step Step
		want string
	}{
		{erase(holder), "without consent"},
		{erase(holder, holder), "without consent"},
		{erase(member), "that survives"},
		{erase(blank), "did not show"},
		{Wipe{holder}, "without consent"},
		{forget(leaver, false), "without consent"},
		{forget(leaver, true), "without consent"},
		{forget(member, false), "that stays"},
		{Recover{Node: member}, "nobody asked"},
		{Restart{holder}, "cannot be started again"},
		{Start{Names{leaver}}, "in maintenance"},
	} {
		goal := Goal{Mode: Apply, Scope: ScopeOf(Names{member, leaver, holder}), Leaving: Names{leaver}, Maintenance: Names{leaver}}
		p := &planner{draft: newDraft(world, goal.Mode, goal.Scope), goal: goal, sides: world.sides(goal.avoided())}
		p.adopt(p.sides[0])
		outcome := p.complete(nil, func() {
			p.add(c.step)
			p.verify()
		})
		if len(outcome.Steps) > 0 || len(outcome.Refusals) != 1 || !strings.Contains(outcome.Refusals[0].Detail, c.want) {
			t.Errorf("%s gives %+v, want a refusal with %q", c.step.Describe(), outcome, c.want)
		}
	}
}
