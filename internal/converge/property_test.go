package converge_test

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

func TestMain(m *testing.M) {
	sim.Seed(250)
	os.Exit(m.Run())
}

// check runs a property on simulated time, and requires a share of each kind of case.
func check(t *testing.T, percent map[string]int, property func(*rapid.T, sim.Tally)) {
	t.Helper()
	tally := sim.Tally{}
	rapid.Check(t, func(t *rapid.T) {
		tally["case"]++
		rapid.SyncTest(t, func(t *rapid.T) { property(t, tally) })
	})
	if t.Log(tally); !t.Failed() {
		if err := tally.Require(percent); err != nil {
			t.Error(err)
		}
	}
}

// eachField requires some cases of every field of a goal, so that a new one has to be drawn.
func eachField[Goal any](percent map[string]int) map[string]int {
	for field := range reflect.TypeFor[Goal]().Fields() {
		percent[field.Name] = 1
	}
	return percent
}

func tallyFields[Goal any](tally sim.Tally, goal Goal) {
	for field, value := range reflect.ValueOf(goal).Fields() {
		if !value.IsZero() {
			tally[field.Name]++
		}
	}
}

// scenario is a cluster and some other machines, with some trouble.
type scenario struct {
	store            broker.Store
	events           []string
	members, joiners []string
}

var (
	curableTrouble = []string{"stopped", "down", "replaced", "wiped", "reset", "forgotten", "gone"}
	everyTrouble   = append(slices.Clone(curableTrouble), "frozen", "cut", "no-shell", "drained", "client", "locked", "busy", "unreadable", "rm", "broken")
)

func drawScenario(t *rapid.T, trouble []string) scenario {
	s := scenario{
		store:   sim.DrawStore(t),
		members: strings.Fields("a b c d e")[:rapid.SampledFrom([]int{3, 4, 5, 2, 1}).Draw(t, "size")],
		joiners: strings.Fields("x y")[:rapid.IntRange(0, 2).Draw(t, "joiners")],
	}
	// Every machine's first boot may load the same definitions.
	definitions := rapid.SampledFrom([]string{"", " users=admin"}).Draw(t, "definitions")
	s.events = append([]string{"cluster " + strings.Join(s.members, " ") + definitions}, sim.DrawData(t, s.members)...)
	for _, host := range s.joiners {
		if s.events = append(s.events, "alone "+host+definitions); sim.OneIn(t, 6, "joiner has data") {
			s.events = append(append(s.events, sim.DrawData(t, []string{host})...), sim.Some(t, 2, "own user", []string{"user " + host + " named=own"})...)
		}
	}
	s.events = append(s.events, "version "+strings.Join(s.hosts(), " ")+" is=4.2.5 disabled=new,khepri_db")
	for _, host := range sim.Some(t, 6, "trouble on", s.hosts()) {
		if event := rapid.SampledFrom(trouble).Draw(t, "trouble"); event == "replaced" {
			s.events = append(s.events, "replaced "+host+definitions, "version "+host+" is=4.2.5 disabled=new,khepri_db")
		} else if event != "forgotten" || len(s.members) > 1 && slices.Contains(s.members, host) {
			s.events = append(s.events, event+" "+host)
		}
	}
	t.Log(s.store, "\n", strings.Join(s.events, "\n"))
	return s
}

func (s scenario) hosts() []string { return slices.Concat(s.members, s.joiners) }

func (s scenario) start() *sim.Sim {
	machines := sim.New(s.store)
	machines.Happen(s.events...)
	return machines
}

// drawChange draws what rabbitmq_cluster asks for to add and remove nodes.
func (s scenario) drawChange(t *rapid.T) plan.Goal {
	all, leaving := sim.Named(s.hosts()...), sim.Named(sim.Some(t, 5, "leaving", s.members[1:])...)
	goal := plan.Goal{
		Mode: plan.Apply, Scope: plan.ScopeOf(all), Nodes: all.Without(leaving...), Leaving: leaving, ClusterID: "id1",
		MinReplicas: rapid.SampledFrom([]int{3, 1, 5}).Draw(t, "replicas"), AllowMajorityChange: rapid.Bool().Draw(t, "majority"),
		Consent: sim.Named(sim.Some(t, 3, "consent", s.hosts())...),
	}
	if goal.Balance = sim.OneIn(t, 3, "balanced"); sim.OneIn(t, 3, "zones") {
		goal.Zones = plan.Zones{}
		for _, name := range goal.Nodes {
			goal.Zones[name] = rapid.SampledFrom([]string{"x", "y", "z"}).Draw(t, "zone")
		}
	}
	if rapid.Bool().Draw(t, "they retire") {
		goal.Evacuating = leaving
	}
	if sim.OneIn(t, 4, "restart") {
		goal.RestartToken = "roll"
	}
	return goal
}

// drawGoal draws every field.
func (s scenario) drawGoal(t *rapid.T) plan.Goal {
	goal := s.drawChange(t)
	one := func(label string) broker.NodeName { return rapid.SampledFrom(goal.Nodes).Draw(t, label) }
	some := func(label string) broker.Names {
		return sim.Named(sim.Some(t, 10, label, s.hosts())...).Where(goal.Nodes.Has)
	}
	goal.Maintenance = some("maintenance")
	goal.Reviving = some("reviving").Without(goal.Maintenance...)
	goal.Discovery, goal.SkipStreamPorts, goal.Grow = sim.OneIn(t, 12, "discovery"), sim.OneIn(t, 4, "skip ports"), sim.OneIn(t, 4, "grow")
	goal.Rebalance, goal.Name = sim.OneIn(t, 8, "rebalance"), rapid.SampledFrom([]string{"", "name"}).Draw(t, "name")
	goal.Flags = rapid.SampledFrom([]plan.Flags{plan.LeaveFlags, plan.KeepFlagsEnabled, plan.EnableFlags}).Draw(t, "flags")
	if sim.OneIn(t, 8, "types") {
		goal.RAM = map[broker.NodeName]bool{one("RAM node"): rapid.Bool().Draw(t, "RAM")}
	}
	if sim.OneIn(t, 6, "recover") {
		goal.RecoverFrom = one("survivor")
	}
	if sim.OneIn(t, 8, "replace") {
		goal.Machines = map[broker.NodeName]plan.Machine{one("replaced"): {Fate: plan.Replaced}}
	}
	if sim.OneIn(t, 8, "same volume") {
		goal.Kept = map[broker.NodeName]*int64{one("on its volume"): nil}
	}
	goal.SeenDown, goal.HeldFlags = some("seen down"), sim.Some(t, 6, "held flags", []string{broker.KhepriFlag, "misspelt"})
	goal.Swept, goal.Prompted = sim.Named(sim.Some(t, 6, "swept", s.members)...), sim.Named(sim.Some(t, 6, "prompted", s.members)...)
	switch rapid.Permutation(strings.Fields("update update update create unlisted membership action")).Draw(t, "caller")[0] {
	case "create":
		if goal.ClusterID, goal.Leaving = "", nil; rapid.Bool().Draw(t, "has a seed") {
			goal.Seed = one("seed")
		}
	case "unlisted":
		goal.Leaving, goal.Unlisted = nil, rapid.SampledFrom([]plan.Unlisted{plan.ForgetUnlisted, plan.ForgetAnyUnlisted}).Draw(t, "unlisted")
	case "membership":
		own := broker.Names{one("own node")}
		goal.Peers, goal.Claim, goal.Nodes, goal.Leaving = sim.Named(s.members...).Without(own...), &plan.Claim{Node: own[0], Token: "claim"}, own, nil
		if goal.RestartToken, goal.RecoverFrom, goal.RAM = "", "", nil; len(goal.Peers) > 0 && rapid.Bool().Draw(t, "it leaves") {
			goal.Nodes, goal.Leaving, goal.Evacuating, goal.Maintenance = nil, own, own, nil
			if !sim.OneIn(t, 3, "for good") {
				goal.Handover = &plan.Handover{Node: own[0], Successor: own[0], Volume: rapid.SampledFrom([]string{"", "disk"}).Draw(t, "volume"), Patience: time.Minute}
			}
			if goal.Handover != nil && goal.Handover.Volume != "" {
				goal.Leaving, goal.Evacuating = nil, nil
			}
		}
	case "action":
		goal.Mode, goal.Leaving, goal.RecoverFrom, goal.RestartToken = plan.Action, nil, "", plan.ActionToken
	}
	t.Logf("%+v", goal)
	return goal
}

// logTo also tallies the applies that take a step.
func logTo(t *rapid.T, tally sim.Tally) func(string) {
	stepped := false
	return func(message string) {
		if t.Log(message); !stepped && !strings.HasPrefix(message, "wait") {
			stepped = true
			tally["takes a step"]++
		}
	}
}

func requireSafe(t *rapid.T, machines *sim.Sim, goal plan.Goal, outcome plan.Outcome) {
	t.Helper()
	if broken := machines.Unpermitted(goal.Consent, goal.RecoverFrom != ""); len(broken) > 0 {
		t.Fatalf("%q", broken)
	}
	for _, refusal := range outcome.Refusals {
		if t.Log(refusal); refusal.Title == plan.UnsafeStep {
			t.Fatal("the guards let a step through that the last check had to stop")
		}
	}
}

func TestNoStepBreaksASafetyRule(t *testing.T) {
	check(t, eachField[plan.Goal](map[string]int{"takes a step": 45, "converges": 30}), func(t *rapid.T, tally sim.Tally) {
		s := drawScenario(t, everyTrouble)
		machines, goal := s.start(), s.drawGoal(t)
		tallyFields(tally, goal)
		// With no state and no way to a member, nothing can tell that a cluster lists a blank node.
		reaches := func(id string) bool {
			return slices.ContainsFunc(addressed(goal), func(name broker.NodeName) bool { return machines.Snapshot(name).ClusterID == id })
		}
		if s.store == broker.Khepri && goal.ClusterID == "" && !reaches("id1") && reaches("") {
			return
		}
		for _, mode := range []plan.Mode{plan.Refresh, plan.Preview} {
			looking := goal
			looking.Mode = mode
			requireSafe(t, machines, plan.Goal{}, machines.Client().Fleet(addressed(goal)).Preview(t.Context(), looking))
		}
		machines.DrawFaults(t, s.hosts())
		outcome := apply(t.Context(), machines, goal, logTo(t, tally))
		if requireSafe(t, machines, goal, outcome); len(outcome.Refusals) == 0 {
			tally["converges"]++
		}
	})
}

// Whatever one apply can finish, it also finishes after applies that were killed
// or whose calls went wrong. Then nothing is planned.
func TestInterruptedAppliesConverge(t *testing.T) {
	check(t, map[string]int{"takes a step": 35, "converges": 40}, func(t *rapid.T, tally sim.Tally) {
		s := drawScenario(t, curableTrouble)
		goal, undisturbed, machines := s.drawChange(t), s.start(), s.start()
		t.Logf("%+v", goal)
		if len(apply(t.Context(), undisturbed, goal, quiet).Refusals) > 0 {
			return
		}
		tally["converges"]++
		log := logTo(t, tally)
		machines.DrawFaults(t, s.hosts())
		for _, lines := range rapid.SliceOfN(rapid.IntRange(1, 8), 0, 5).Draw(t, "lines before each kill") {
			applyUntilKilled(t.Context(), machines, goal, lines, log)
			t.Log("(killed)")
		}
		machines.ClearFaults()
		untouched := s.start()
		started := goal.Nodes.Where(func(name broker.NodeName) bool {
			return !untouched.Snapshot(name).Running && machines.Snapshot(name).Starts > untouched.Snapshot(name).Starts
		})
		victim := rapid.SampledFrom(goal.Nodes).Draw(t, "victim")
		if before := machines.Snapshot(victim); before.Running && before.ClusterID == "id1" && (s.store == broker.Khepri || couldBootAgain(machines, victim)) && rapid.Bool().Draw(t, "it crashes") {
			machines.Happen("down " + victim.Host())
		}
		outcome := apply(t.Context(), machines, goal, log)
		requireSafe(t, machines, goal, outcome)
		// An apply does not restart a node that it has started, but cannot tell that of one that a killed apply started.
		for consenting := goal; started.Without(consenting.Consent...).Has(heldByTransientMessages(outcome.Refusals)); {
			tally["asks before a second restart"]++
			consenting.Consent = consenting.Consent.With(outcome.Refusals[0].Node)
			outcome = apply(t.Context(), machines, consenting, log)
			requireSafe(t, machines, consenting, outcome)
		}
		if len(outcome.Refusals) > 0 || !slices.Equal(outcome.Cluster.Members, goal.Nodes) {
			t.Fatalf("ended with %v", outcome.Refusals)
		}
		got, want, original := machines.Snapshot(goal.Nodes[0]), undisturbed.Snapshot(goal.Nodes[0]), s.consentedMessages(goal)
		for _, queue := range slices.DeleteFunc(want.Queues, func(queue broker.Queue) bool { return !queue.Durable }) {
			i := slices.IndexFunc(got.Queues, func(other broker.Queue) bool { return other.ID == queue.ID })
			// A leaver that has to start, to give a majority, hands over what consent would have given up.
			hasMessages := got.Messages[queue.ID] == want.Messages[queue.ID] || want.Messages[queue.ID] == 0 && got.Messages[queue.ID] == original[queue.ID]
			if on := got.Queues[i].Nodes; len(on) != len(queue.Nodes) || len(on.Without(goal.Nodes...)) > 0 || !hasMessages {
				t.Fatalf("%s has %d messages on %s, and %d on %s when undisturbed", queue, got.Messages[queue.ID], on, want.Messages[queue.ID], queue.Nodes)
			}
		}
		next := machines.Client().Fleet(goal.Nodes).Preview(t.Context(), plan.Goal{Mode: plan.Refresh, Nodes: goal.Nodes, ClusterID: "id1", MinReplicas: goal.MinReplicas, Zones: goal.Zones, Balance: goal.Balance})
		if len(next.Steps)+len(next.Tasks)+len(next.Refusals)+len(next.Cluster.Turnover) > 0 {
			t.Fatalf("a converged cluster plans %v", next)
		}
	})
}

// heldByTransientMessages returns the node whose restart waits for nothing else, if that is the only refusal.
func heldByTransientMessages(refusals []plan.Finding) broker.NodeName {
	if len(refusals) != 1 || refusals[0].Title != plan.CannotSpare {
		return ""
	}
	if detail := refusals[0].Detail; strings.Count(detail, "that a restart drops") != max(1, strings.Count(detail, "\n  - ")) {
		return ""
	}
	return refusals[0].Node
}

// consentedMessages counts the messages that start on a leaver with consent.
func (s scenario) consentedMessages(goal plan.Goal) map[broker.QueueID]int {
	messages, machines := map[broker.QueueID]int{}, s.start()
	for _, name := range goal.Consent.Where(goal.Leaving.Has) {
		shot := machines.Snapshot(name)
		for _, queue := range shot.Queues {
			if queue.Nodes.Has(name) {
				messages[queue.ID] = shot.Messages[queue.ID]
			}
		}
	}
	return messages
}

// couldBootAgain is false for the last running member of a cluster that has lost another's data.
// Simulated Mnesia would have it wait for that one, which takes recover_from.
func couldBootAgain(machines *sim.Sim, name broker.NodeName) bool {
	others := machines.Snapshot(name).Members.Without(name)
	kept := others.Where(func(other broker.NodeName) bool {
		shot := machines.Snapshot(other)
		return shot.ClusterID == "id1" && !shot.Gone
	})
	return len(kept) == len(others) || slices.ContainsFunc(kept, func(other broker.NodeName) bool { return machines.Snapshot(other).Running })
}

func TestApplyLeavesAloneWhatThePlanDidNotShow(t *testing.T) {
	check(t, map[string]int{"takes a step": 20, "leaves a repair": 20}, func(t *rapid.T, tally sim.Tally) {
		s := drawScenario(t, curableTrouble[:5])
		machines, untouched, goal := s.start(), s.start(), s.drawChange(t)
		goal.RestartToken, goal.Scope.Erasable = "", sim.Named(sim.Some(t, 2, "erasable", s.hosts())...)
		goal.Scope.Nodes = goal.Scope.Erasable.With(sim.Named(sim.Some(t, 2, "shown", s.hosts())...)...)
		outcome := apply(t.Context(), machines, goal, logTo(t, tally))
		if requireSafe(t, machines, goal, outcome); slices.ContainsFunc(outcome.Warnings, func(f plan.Finding) bool { return f.Title == plan.NotShown }) {
			tally["leaves a repair"]++
		}
		for _, name := range machines.Machines().Without(goal.Scope.Erasable...) {
			was, is := untouched.Snapshot(name), machines.Snapshot(name)
			if is.ClusterID != was.ClusterID || is.Members.Has(name) != was.Members.Has(name) || is.Starts != was.Starts && !goal.Scope.Nodes.Has(name) {
				t.Fatalf("%s was changed", name)
			}
		}
	})
}

// Each joiner and leaver has a membership of its own, and all are applied at once.
func TestRunsTakeTurns(t *testing.T) {
	check(t, map[string]int{"meets the lock": 50}, func(t *rapid.T, tally sim.Tally) {
		machines, peers := sim.New(sim.DrawStore(t)), sim.Named("a", "b")
		machines.Happen("cluster a b c d", "quorum orders a c d", "stream events b c d", "alone x y")
		want := sim.Named("a", "b", "c", "d")
		var runs sync.WaitGroup
		var met atomic.Bool
		refusals := make([][]plan.Finding, 4)
		for i, name := range sim.Named(rapid.Permutation(strings.Fields("c d x y")).Draw(t, "nodes")[:rapid.IntRange(2, 4).Draw(t, "runs")]...) {
			goal := plan.Goal{Mode: plan.Apply, Scope: plan.ScopeOf(broker.Names{name}), Peers: peers, ClusterID: "id1", MinReplicas: 3, AllowMajorityChange: true}
			if want.Has(name) {
				goal.Leaving, want = goal.Scope.Nodes, want.Without(name)
			} else {
				goal.Nodes, want = goal.Scope.Nodes, want.With(name)
			}
			delay, fleet := time.Duration(rapid.IntRange(0, 300).Draw(t, "delay"))*10*time.Millisecond, machines.Client().Fleet(addressed(goal))
			runs.Go(func() {
				time.Sleep(delay)
				refusals[i] = fleet.Converge(context.Background(), goal, func(event converge.Event) {
					met.CompareAndSwap(false, strings.Contains(event.Text, "lock"))
				}).Refusals
			})
		}
		if runs.Wait(); met.Load() {
			tally["meets the lock"]++
		}
		requireSafe(t, machines, plan.Goal{}, plan.Outcome{})
		if got := machines.Snapshot("rabbit@a"); len(slices.Concat(refusals...)) > 0 || !slices.Equal(got.Members, want) || len(got.Queues[0].Nodes) < min(2, len(want)) {
			t.Fatalf("the members are %s, want %s; %v; refused: %v", got.Members, want, got.Queues, refusals)
		}
	})
}

// A cookie change loses nothing, and one that succeeds after killed ones leaves the
// cluster whole on one cookie.
func TestCookieChanges(t *testing.T) {
	check(t, eachField[plan.CookieGoal](map[string]int{"takes a step": 35, "converges": 45}), func(t *rapid.T, tally sim.Tally) {
		s := drawScenario(t, []string{"stopped", "down", "replaced", "no-shell", "locked", "busy"})
		machines, old := s.start(), sim.Cookie("cookie of id1")
		former := sim.Named(sim.Some(t, 8, "former", s.hosts()[1:])...)
		goal := plan.CookieGoal{Mode: plan.Apply, Nodes: sim.Named(s.hosts()...).Without(former...), Former: former, Fresh: sim.Cookie("fresh")}
		goal.Scope, goal.Maintenance, goal.Replacing = goal.Nodes, sim.Named(sim.Some(t, 10, "maintenance", s.hosts())...), sim.Named(sim.Some(t, 10, "replacing", s.hosts())...)
		if !sim.OneIn(t, 4, "create") {
			goal.Recorded, goal.Rotate = func(cookie broker.Cookie) bool { return cookie == old }, rapid.Bool().Draw(t, "rotate")
		}
		if (goal.Recorded == nil || goal.Rotate) && rapid.Bool().Draw(t, "given") {
			goal.Value = sim.Cookie("given")
		}
		t.Logf("%+v", goal)
		tallyFields(tally, goal)
		log := logTo(t, tally)
		run := func() plan.Outcome {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			return machines.Client().Fleet(goal.Nodes.With(former...)).ConvergeCookie(ctx, goal, logged(log))
		}
		machines.DrawFaults(t, s.hosts())
		run()
		machines.ClearFaults()
		outcome := run()
		if requireSafe(t, machines, plan.Goal{}, outcome); len(outcome.Refusals) > 0 {
			return
		}
		tally["converges"]++
		for _, name := range goal.Nodes {
			leftToJoin := slices.ContainsFunc(outcome.Warnings, func(f plan.Finding) bool { return f.Title == plan.CookieLeftToJoin && f.Node == name })
			if got := machines.Snapshot(name).Cookie; got != outcome.Cookie && !leftToJoin || goal.Rotate && outcome.Cookie == old {
				t.Fatalf("%s has %q, and the cookie is %q", name, got.Reveal(), outcome.Cookie.Reveal())
			}
		}
	})
}
