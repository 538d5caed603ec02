package cluster

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"

	"pgregory.net/rapid"
)

// The properties are seeded. For more, pass -rapid.seed and -rapid.checks.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1500"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func subset(t *rapid.T, label string, names Names, oneIn int) Names {
	return names.Where(func(name Name) bool { return rapid.IntRange(1, oneIn).Draw(t, label+" "+string(name)) == oneIn })
}

func drawQueues(t *rapid.T, db *database) {
	for i := range rapid.IntRange(0, 3).Draw(t, "queues") {
		kind := rapid.SampledFrom([]broker.QueueKind{broker.Quorum, broker.Stream, broker.Classic}).Draw(t, "kind")
		nodes := rapid.Permutation(db.members).Draw(t, "hosts")
		if kind == broker.Classic {
			nodes = nodes[:1]
		}
		nodes = nodes[:len(nodes)-rapid.IntRange(0, len(nodes)-1).Draw(t, "fewer")].With()
		db.add(&queue{
			Queue:    broker.Queue{ID: broker.NewQueueID("/", fmt.Sprint(db.id, "q", i)), Kind: kind, Nodes: nodes, Durable: true},
			messages: rapid.IntRange(0, 2).Draw(t, "messages"), copies: nodes,
		})
	}
}

// drawScenario returns a cluster with some faults, and a change to make to it.
func drawScenario(t *rapid.T, faults []string) (*model, Goal) {
	m := &model{store: rapid.SampledFrom([]broker.Store{broker.Khepri, broker.Mnesia}).Draw(t, "store"), machines: map[Name]*machine{}}
	members := named("a", "b", "c", "d", "e")[:rapid.IntRange(1, 5).Draw(t, "size")]
	drawQueues(t, m.addCluster(members...))
	joiners := named("x", "y")[:rapid.IntRange(0, 2).Draw(t, "joiners")]
	for _, name := range joiners {
		if db := m.addCluster(name); rapid.IntRange(0, 3).Draw(t, "joiner has data") == 3 {
			drawQueues(t, db)
		}
	}
	for _, name := range subset(t, "fault on", members.With(joiners...), 4) {
		if fault := rapid.SampledFrom(faults).Draw(t, "fault"); fault != "forgotten" || !m.holdsAlone(name) {
			m.befall(fault, name, nil)
		}
	}
	leaving := subset(t, "leaving", members[1:], 4)
	nodes := members.With(joiners...).Without(leaving...)
	goal := Goal{
		Nodes: nodes, Leaving: leaving, ClusterID: "id1", MinReplicas: 3, Scope: nodes.With(leaving...), Changing: true,
		Consent: subset(t, "consent", nodes.With(leaving...), 3), AllowMajorityChange: rapid.Bool().Draw(t, "majority"),
	}
	if rapid.IntRange(0, 3).Draw(t, "restart") == 3 {
		goal.RestartToken = "roll"
	}
	return m, goal
}

func (m *model) holdsAlone(name Name) bool {
	db := m.machines[name].db
	return len(db.members) == 1 || slices.ContainsFunc(db.queues, func(q *queue) bool { return slices.Equal(q.Nodes, Names{name}) })
}

func (m *model) outlivesCrashOf(name Name, goal Goal) bool {
	node := m.machines[name]
	return node.booted && node.db.id == goal.ClusterID && m.running(node.db).Without(name).IsMajorityOf(node.db.members)
}

var everyFault = []string{"stopped", "down", "replaced", "reset", "forgotten", "gone", "frozen", "cut", "no-shell", "drained", "client"}

// The model fails any step that erases without consent or breaks a majority.
func TestNoStepBreaksASafetyRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, goal := drawScenario(t, everyFault)
		outcome, err := m.converge(goal, 300, func(step Step) { t.Log(describe(step)) })
		if err != nil && !errors.Is(err, errStuck) {
			t.Fatal(err)
		}
		if err == nil && len(outcome.Steps) > 0 {
			t.Fatal("the steps never end")
		}
	})
}

// Whatever one apply can finish, a series of killed ones finishes too, also if
// one loses a member that its plan did not show. Then nothing is planned.
func TestInterruptedAppliesConverge(t *testing.T) {
	finished := 0
	rapid.Check(t, func(t *rapid.T) {
		m, goal := drawScenario(t, everyFault[:6])
		twin := m.clone()
		whole, err := twin.converge(goal, 300, func(Step) {})
		if err != nil || len(whole.Refusals) > 0 {
			return
		}
		finished++
		log := func(step Step) { t.Log(describe(step)) }
		for _, steps := range rapid.SliceOfN(rapid.IntRange(1, 6), 0, 5).Draw(t, "steps before each kill") {
			if _, err := m.converge(goal, steps, log); err != nil {
				t.Fatal(err)
			}
		}
		if name := rapid.SampledFrom(goal.Nodes).Draw(t, "victim"); m.outlivesCrashOf(name, goal) && rapid.Bool().Draw(t, "it crashes") {
			m.stop(name)
			without := goal
			without.Scope = goal.Scope.Without(name)
			if _, err := m.converge(without, 300, log); err != nil && !errors.Is(err, errStuck) {
				t.Fatal(err)
			}
		}
		outcome, err := m.converge(goal, 300, log)
		if err != nil || len(outcome.Refusals) > 0 || !slices.Equal(outcome.Cluster.Members, goal.Nodes) {
			t.Fatalf("ended with %v, %v", err, outcome)
		}
		got, want := m.machines[goal.Nodes[0]].db, twin.machines[goal.Nodes[0]].db
		for i, q := range got.queues {
			if len(q.Nodes) != len(want.queues[i].Nodes) || q.messages != want.queues[i].messages || len(Names(q.Nodes).Without(goal.Nodes...)) > 0 {
				t.Fatalf("%s has %d messages on %s, and %d on %s without the kills", q, q.messages, q.Nodes, want.queues[i].messages, want.queues[i].Nodes)
			}
		}
		next := m.preview(Goal{Nodes: goal.Nodes, ClusterID: goal.ClusterID, MinReplicas: goal.MinReplicas})
		if len(next.Steps)+len(next.Tasks)+len(next.Refusals) > 0 {
			t.Fatalf("a converged cluster plans %v", next)
		}
	})
	if finished < 250 {
		t.Errorf("only %d scenarios could be finished, which tests too little", finished)
	}
}

func TestAHealthyClusterNeedsNoInventory(t *testing.T) {
	m := &model{store: broker.Khepri, machines: map[Name]*machine{}}
	nodes := m.addCluster(named("a", "b", "c")...).members
	if outcome := Plan(m.observe(nodes, false), Goal{Nodes: nodes, ClusterID: "id1"}); outcome.NeedsInventory || outcome.Cluster == nil {
		t.Errorf("got %+v", outcome)
	}
}

func TestApplyLeavesAloneWhatThePlanDidNotShow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, goal := drawScenario(t, everyFault[:5])
		goal.RestartToken, goal.Scope = "", subset(t, "shown", goal.Scope, 2)
		before := m.clone()
		if _, err := m.converge(goal, 300, func(step Step) { t.Log(describe(step)) }); err != nil && !errors.Is(err, errStuck) {
			t.Fatal(err)
		}
		for _, name := range broker.NamesOf(m.machines).Without(goal.Scope...) {
			was, is := before.machines[name], m.machines[name]
			if was.db != nil && (is.db == nil || is.db.id != was.db.id || is.db.members.Has(name) != was.db.members.Has(name)) || was.file != is.file {
				t.Fatalf("%s was changed", name)
			}
		}
	})
}

func (m *model) clone() *model {
	twin := &model{store: m.store, clusters: m.clusters, machines: map[Name]*machine{}}
	databases := map[*database]*database{}
	for name, node := range m.machines {
		if node.db != nil && databases[node.db] == nil {
			db := *node.db
			db.queues = nil
			for _, q := range node.db.queues {
				db.queues = append(db.queues, new(*q))
			}
			databases[node.db] = &db
		}
		twin.machines[name] = new(*node)
		twin.machines[name].db = databases[node.db]
	}
	return twin
}
