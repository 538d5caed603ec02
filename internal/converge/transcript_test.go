package converge_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/datadriven"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

// TestTranscripts runs testdata/*.txt through the real loop. Each case describes
// machines, in the events of sim.Happen, and shows what a plan says and an apply
// does. Rewrite them with -rewrite, and review the difference.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			args := sim.Args{}
			for _, arg := range d.CmdArgs {
				if args[arg.Key] = arg.Vals; !slices.Contains(knownArguments, arg.Key) {
					d.Fatalf(t, "no transcript reads the argument %s", arg.Key)
				}
			}
			outputs := map[broker.Store]string{}
			for _, store := range []broker.Store{broker.Khepri, broker.Mnesia} {
				synctest.Test(t, func(t *testing.T) {
					story := &transcript{Sim: sim.New(store), ctx: t.Context(), args: args}
					story.Happen(d.Input)
					story.inject()
					if d.Cmd == "cookie" {
						story.cookie()
					} else {
						story.apply()
					}
					outputs[store] = story.text.String()
				})
			}
			if outputs[broker.Khepri] == outputs[broker.Mnesia] {
				return outputs[broker.Khepri]
			}
			return "== khepri\n" + outputs[broker.Khepri] + "== mnesia\n" + outputs[broker.Mnesia]
		})
	})
}

// knownArguments keeps a misspelt one from leaving a case that shows nothing. The
// acceptance tests find a case by its name.
var knownArguments = strings.Fields(`name drift create kill-after fault nodes leaving retiring peers consent replacing maintenance reviving
	seed recover rename restart majority forget-unlisted discovery flags hold ram zones balanced replicas claim value rotate recorded`)

type transcript struct {
	*sim.Sim
	ctx  context.Context
	args sim.Args
	text strings.Builder
}

func (t *transcript) line(format string, args ...any) {
	fmt.Fprintln(&t.text, strings.ReplaceAll(strings.TrimSpace(fmt.Sprintf(format, args...)), "\n", "\n    "))
}

func (t *transcript) findings(kind string, findings []plan.Finding) {
	for _, finding := range findings {
		t.line("%s: %s\n%s", kind, finding.Title, finding.Detail)
	}
}

func (t *transcript) progress(message string) { t.line("> %s", message) }

// inject reads fault=(host, method, fault[, nth]).
func (t *transcript) inject() {
	if words := t.args["fault"]; words != nil {
		nth := sim.Always
		if len(words) > 3 {
			nth, _ = strconv.Atoi(words[3])
		}
		t.Inject(sim.Named(words[0])[0], words[1], nth, sim.Fault(words[2]))
	}
}

func (t *transcript) name(key string) broker.NodeName { return append(t.args.Names(key), "")[0] }

func (t *transcript) goal() plan.Goal {
	a := t.args
	goal := plan.Goal{
		Nodes: a.Names("nodes"), Leaving: a.Names("leaving"), Peers: a.Names("peers"), Consent: a.Names("consent"),
		Maintenance: a.Names("maintenance"), Reviving: a.Names("reviving"),
		Seed: t.name("seed"), RecoverFrom: t.name("recover"), Name: a.Text("rename"), RestartToken: a.Text("restart"),
		AllowMajorityChange: a.Has("majority"), Discovery: a.Has("discovery"),
		MinReplicas: 3, ClusterID: "id1", RAM: map[broker.NodeName]bool{},
	}
	goal.Evacuating = a.Names("retiring")
	if len(goal.Peers) > 0 {
		goal.Evacuating = goal.Leaving
	}
	goal.Leaving = goal.Leaving.With(goal.Evacuating...)
	for _, name := range a.Names("ram") {
		goal.RAM[name] = true
	}
	goal.Balance, goal.Rebalance, goal.Zones = a.Has("balanced"), a.Has("balanced"), plan.Zones{}
	// A host's first letter is its zone.
	for _, name := range goal.Nodes.Where(func(broker.NodeName) bool { return a.Has("zones") }) {
		goal.Zones[name] = name.Host()[:1]
	}
	if replicas, err := strconv.Atoi(a.Text("replicas")); err == nil {
		goal.MinReplicas = replicas
	}
	if a.Has("forget-unlisted") {
		goal.Unlisted = plan.ForgetAnyUnlisted
	}
	if a.Has("flags") {
		goal.Flags, goal.HeldFlags = plan.EnableFlags, a["hold"]
	}
	if a.Has("create") {
		goal.ClusterID = ""
	}
	if a.Has("claim") {
		goal.Claim = &plan.Claim{Node: goal.Nodes.With(goal.Leaving...)[0], Token: a.Text("claim")}
	}
	return goal
}

// machines leaves out the nodes that retire, or that a membership takes out before its machine goes.
func (t *transcript) machines(goal plan.Goal) map[broker.NodeName]plan.Machine {
	machines := map[broker.NodeName]plan.Machine{}
	for _, name := range goal.Leaving.Without(goal.Evacuating...) {
		machines[name] = plan.Machine{Fate: plan.Dropped}
	}
	for _, name := range t.args.Names("replacing") {
		machines[name] = plan.Machine{Fate: plan.ToBeReplaced, HasID: true}
	}
	return machines
}

// apply treats the goal as a changed configuration, or with "drift" as an unchanged one.
func (t *transcript) apply() {
	goal := t.goal()
	if goal.Mode = plan.Refresh; !t.args.Has("drift") {
		goal.Mode, goal.Scope = plan.Preview, plan.ScopeOf(goal.Nodes.With(goal.Leaving...))
	}
	fleet := t.Client().Fleet(addressed(goal))
	goal.Machines = t.machines(goal)
	var preview plan.Outcome
	if len(goal.Machines) > 0 {
		preview = fleet.CheckMachines(t.ctx, goal)
	}
	if ofMachines := preview.Warnings; len(preview.Refusals) == 0 {
		preview = fleet.Preview(t.ctx, goal)
		preview.Warnings = append(ofMachines, preview.Warnings...)
	}
	t.findings("warning", preview.Warnings)
	t.findings("refused", preview.Refusals)
	if len(preview.Refusals) > 0 {
		return
	}
	if goal.Mode == plan.Refresh {
		for _, task := range preview.Tasks {
			if !task.Held {
				goal.Scope = plan.ScopeOf(goal.Scope.Nodes.With(task.Node))
			}
		}
		if len(goal.Scope.Nodes) == 0 {
			t.line("nothing to do")
			return
		}
	}

	goal.Mode, goal.Machines = plan.Apply, nil
	if steps, err := strconv.Atoi(t.args.Text("kill-after")); err == nil {
		applyUntilKilled(t.ctx, t.Sim, goal, steps, t.progress)
		t.line("(killed)")
	}
	outcome := apply(t.ctx, t.Sim, goal, t.progress)
	t.findings("refused", outcome.Refusals)
	t.findings("note", slices.DeleteFunc(outcome.Warnings, func(f plan.Finding) bool { return slices.Contains(preview.Warnings, f) }))
	for _, violation := range t.Violations() {
		t.line("VIOLATION: %s", violation)
	}
	for _, loss := range t.Losses() {
		t.line("lost with %s: %s", loss.Node, loss.What)
	}
	if outcome.Cluster != nil {
		t.line("members of %s: %s", outcome.Cluster.ID, outcome.Cluster.Members)
		cluster := t.Snapshot(broker.NamesOf(outcome.Cluster.Running)[0])
		for _, queue := range cluster.Queues {
			t.line("%s: %d messages on %s", queue, cluster.Messages[queue.ID], queue.Nodes)
		}
	}
}

func (t *transcript) cookie() {
	goal := plan.CookieGoal{
		Mode: plan.Refresh, Nodes: t.args.Names("nodes"), Maintenance: t.args.Names("maintenance"),
		Value: sim.Cookie(t.args.Text("value")), Rotate: t.args.Has("rotate"), Fresh: sim.Cookie("fresh"),
	}
	if t.args.Has("recorded") {
		goal.Recorded = func(cookie broker.Cookie) bool { return cookie.Reveal() == "cookie of id1" }
	}
	if !t.args.Has("drift") {
		goal.Mode, goal.Scope = plan.Preview, goal.Nodes
	}
	fleet := t.Client().Fleet(goal.Nodes)
	preview := fleet.PreviewCookie(t.ctx, goal)
	t.findings("warning", preview.Warnings)
	t.findings("refused", preview.Refusals)
	if len(preview.Refusals) == 0 {
		ctx, cancel := context.WithTimeout(t.ctx, timeout)
		defer cancel()
		goal.Mode, goal.Scope = plan.Apply, goal.Nodes
		t.findings("refused", fleet.ConvergeCookie(ctx, goal, logged(t.progress)).Refusals)
	}
	for _, name := range t.Machines() {
		t.line("%s has %q", name, t.Snapshot(name).Cookie.Reveal())
	}
}
