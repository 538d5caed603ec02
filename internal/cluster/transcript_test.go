package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/cockroachdb/datadriven"
)

// TestTranscripts runs testdata/*.txt. Each case describes machines, one event a
// line, and shows what a plan says and an apply does. Rewrite them with -rewrite.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			args := arguments{}
			for _, arg := range d.CmdArgs {
				args[arg.Key] = arg.Vals
			}
			outputs := map[broker.Store]string{}
			for _, store := range []broker.Store{broker.Khepri, broker.Mnesia} {
				m := &model{store: store, machines: map[Name]*machine{}}
				for line := range strings.Lines(d.Input) {
					m.happen(t, strings.Fields(line))
				}
				if d.Cmd == "cookie" {
					outputs[store] = m.transcribeCookie(args)
				} else {
					outputs[store] = m.transcribe(args)
				}
			}
			if outputs[broker.Khepri] == outputs[broker.Mnesia] {
				return outputs[broker.Khepri]
			}
			return "== khepri\n" + outputs[broker.Khepri] + "== mnesia\n" + outputs[broker.Mnesia]
		})
	})
}

type arguments map[string][]string

func named(hosts ...string) Names {
	var names Names
	for _, host := range hosts {
		names = append(names, Name("rabbit@"+host))
	}
	return names
}

func (a arguments) names(key string) Names { return named(a[key]...).With() }
func (a arguments) name(key string) Name   { return append(a.names(key), "")[0] }
func (a arguments) text(key string) string { return strings.Join(a[key], "") }

func (a arguments) has(key string) bool {
	_, given := a[key]
	return given
}

func (m *model) happen(t *testing.T, words []string) {
	args := arguments{}
	var plain []string
	for _, word := range words[1:] {
		if key, value, found := strings.Cut(word, "="); found {
			args[key] = strings.Split(value, ",")
		} else {
			plain = append(plain, word)
		}
	}
	switch event, names := words[0], named(plain...); event {
	case "cluster":
		db := m.addCluster(names...)
		db.id, db.users = cmp.Or(args.text("id"), db.id), args["users"]
	case "quorum", "stream", "classic", "transient":
		q := &queue{Queue: broker.Queue{ID: broker.NewQueueID("/", plain[0]), Kind: broker.QueueKind(event), Nodes: names[1:], Durable: true}, copies: names[1:]}
		if event == "transient" {
			q.Kind, q.Durable = broker.Classic, false
		}
		q.messages, _ = strconv.Atoi(cmp.Or(args.text("messages"), "5"))
		q.Asked, _ = strconv.Atoi(args.text("asked"))
		q.hung = args.has("hung")
		q.Mirrors, q.SyncedMirrors = args.names("mirrors"), args.names("synced")
		m.machines[names[1]].db.add(q)
	default:
		for _, name := range names {
			if !m.befall(event, name, args) {
				t.Fatalf("unknown event %q", event)
			}
		}
	}
}

func (m *model) befall(event string, name Name, args arguments) bool {
	switch node := m.machines[name]; event {
	case "alone":
		m.addCluster(name).users = args["users"]
	case "replaced":
		m.dropData(name)
		m.addCluster(name)
	case "reset":
		db := node.db
		m.dropData(name)
		m.unlist(db, name)
		m.start(name)
		m.tick()
	case "forgotten":
		for _, q := range node.db.queues {
			q.Nodes = Names(q.Nodes).Without(name)
		}
		node.db.leaveCoordinator(name)
		m.unlist(node.db, name)
		m.stop(name)
	case "stopped":
		node.app, node.booted = false, false
	case "down":
		m.stop(name)
	case "started":
		m.start(name)
		m.tick()
	case "gone":
		node.gone = true
	case "frozen":
		node.frozen = true
	case "cut":
		node.cut = true
	case "no-shell":
		node.noShell = true
	case "drained":
		node.db.drained = node.db.drained.With(name)
	case "client":
		node.clients++
	case "busy":
		node.job = "join_cluster"
	case "cookie":
		set := func(key string, current broker.Cookie) broker.Cookie {
			return cmp.Or(cookieOf(args.text(key)), current)
		}
		node.live, node.file, node.staged = set("live", node.live), set("file", node.file), set("staged", node.staged)
		if args.has("override") {
			node.override = &broker.CookieOverride{Source: args.text("override"), Cookie: node.live}
		}
	case "version":
		node.version, node.flags = args.text("is"), map[string]broker.Flag{}
		for key, flag := range map[string]broker.Flag{
			"enabled":  {Enabled: true, Stability: broker.Stable, Core: true},
			"disabled": {Stability: broker.Stable, Core: true},
			"required": {Enabled: true, Stability: broker.Required, Core: true},
		} {
			for _, flagName := range args[key] {
				node.flags[flagName] = flag
			}
		}
	default:
		return false
	}
	return true
}

func (a arguments) goal() Goal {
	goal := Goal{
		Nodes: a.names("nodes"), Leaving: a.names("leaving"), Peers: a.names("peers"), Consent: a.names("consent"),
		Replacing: a.names("replacing"), Maintenance: a.names("maintenance"), Reviving: a.names("reviving"),
		Seed: a.name("seed"), RecoverFrom: a.name("recover"), Name: a.text("rename"), RestartToken: a.text("restart"),
		AllowMajorityChange: a.has("majority"), ForgetUnlisted: a.has("forget-unlisted"), Discovery: a.has("discovery"),
		EnableFlags: a.has("flags"), MinReplicas: 3, ClusterID: "id1", RAM: map[Name]bool{},
	}
	for _, name := range a.names("ram") {
		goal.RAM[name] = true
	}
	if a.has("create") {
		goal.ClusterID = ""
	}
	if a.has("claim") {
		goal.Claim = &Claim{goal.Nodes.With(goal.Leaving...)[0], a.text("claim")}
	}
	return goal
}

type transcript struct{ strings.Builder }

func (t *transcript) line(format string, args ...any) { fmt.Fprintf(t, format+"\n", args...) }

func (t *transcript) findings(kind string, findings []Finding) {
	for _, finding := range findings {
		t.line("%s: %s\n    %s", kind, finding.Title, strings.ReplaceAll(strings.TrimSpace(finding.Detail), "\n", "\n    "))
	}
}

// shown is the scope that a plan of drift alone would lead to.
func shown(outcome Outcome) (scope Names, some bool) {
	for _, task := range outcome.Tasks {
		if !task.Held {
			scope, some = scope.With(task.Node), true
		}
	}
	return scope, some
}

// transcribe treats the goal as a changed configuration, or with "drift" as an unchanged one.
func (m *model) transcribe(args arguments) string {
	var t transcript
	goal := args.goal()
	if !args.has("drift") {
		goal.Scope, goal.Changing, goal.AnyUnlisted = goal.Nodes.With(goal.Leaving...), true, goal.ForgetUnlisted
	}
	plan := m.preview(goal)
	t.findings("warning", plan.Warnings)
	t.findings("refused", plan.Refusals)
	if args.has("drift") {
		if goal.Scope, goal.Changing = shown(plan); !goal.Changing {
			t.line("nothing to do")
		}
	}
	if len(plan.Refusals) > 0 || !goal.Changing {
		return t.String()
	}

	goal.Replacing = nil
	log := func(step Step) { t.line("> %s", describe(step)) }
	if after, err := strconv.Atoi(args.text("kill-after")); err == nil {
		_, _ = m.converge(goal, after, log)
		t.line("(killed)")
	}
	outcome, err := m.converge(goal, 200, log)
	t.findings("refused", outcome.Refusals)
	if err != nil {
		t.line("error: %v", err)
	}
	if outcome.Cluster != nil {
		t.line("members of %s: %s", outcome.Cluster.ID, outcome.Cluster.Members)
		for _, q := range m.machines[broker.NamesOf(outcome.Cluster.Running)[0]].db.queues {
			t.line("%s: %s on %s", q, count(q.messages, "message"), Names(q.Nodes))
		}
	}
	return t.String()
}

func (m *model) transcribeCookie(args arguments) string {
	var t transcript
	goal := CookieGoal{Nodes: args.names("nodes"), Value: cookieOf(args.text("value")), Rotate: args.has("rotate"), Fresh: cookieOf("fresh")}
	goal.Maintenance = args.names("maintenance")
	if args.has("recorded") {
		goal.Recorded = func(cookie broker.Cookie) bool { return cookie.Reveal() == "cookie of id1" }
	}
	if !args.has("drift") {
		goal.Scope, goal.Changing = goal.Nodes, true
	}
	plan := func() Outcome {
		return m.decide(goal.Nodes, func(world World) Outcome { return PlanCookie(world, goal) })
	}
	outcome := plan()
	t.findings("warning", outcome.Warnings)
	t.findings("refused", outcome.Refusals)
	for steps := 0; len(outcome.Steps) > 0 && steps < 3; steps++ {
		t.line("> %s", describe(outcome.Steps[0]))
		_ = m.run(outcome.Steps[0], Goal{})
		goal.Value = outcome.Cookie
		outcome = plan()
	}
	for _, name := range slices.Sorted(maps.Keys(m.machines)) {
		t.line("%s has %q", name, m.machines[name].file.Reveal())
	}
	return t.String()
}
