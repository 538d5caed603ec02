package provider

import (
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/plan"

	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/sim"
)

const awaitsTurn = "Error: Another machine is being replaced"

var onVolume = object{"volume_id": "disk"}

// expectReplicas requires that the quorum queue and the stream have a replica on each of some hosts.
func (e *estate) expectReplicas(hosts string) {
	e.Helper()
	want := sim.Named(strings.Fields(hosts)...)
	for _, queue := range e.Snapshot(want[0]).Queues {
		if queue.Kind.IsReplicated() && !slices.Equal(queue.Nodes, want) {
			e.Fatalf("%s is on %s, want %s", queue, queue.Nodes, want)
		}
	}
}

func (e *estate) replaced() (count int) {
	for _, id := range e.standing {
		if id != "1" {
			count++
		}
	}
	return count
}

func TestANewImage(t *testing.T) {
	sizes := []string{"a b", "a b c"}
	if wide {
		sizes = append(sizes, "a b c d e")
	}
	for _, hosts := range sizes {
		for name, order := range map[string]order{"a module for each": modulePerMachine, "for_each on the module": createsLast} {
			estateStory(t, hosts+" with "+name, image(hosts, "1"), func(e *estate) {
				e.order = order
				e.applies(image(hosts, "2"), "Queues move to other nodes", `"on-a"`, "hand over to rabbit@b")
				e.settles(image(hosts, "2"))
				e.expectReplicas(hosts)
			})
		}
	}
	old, next := image("a b c", "1"), image("a b c", "2")
	estateStory(t, "for_each on both resources", old, func(e *estate) {
		e.order = machinesLast
		e.plan(next)
		began := time.Now()
		e.fails(next, awaitsTurn, "-target")
		if e.stands("a b c", "1"); time.Since(began) > plan.TurnPatience+2*time.Minute {
			e.Fatalf("it took %s", time.Since(began))
		}
		e.order = modulePerMachine
		e.applies(next)
		e.settles(next)
	})
	estateStory(t, "a member dies after the plan", old, func(e *estate) {
		e.expect(e.plan(old.with("a", next["a"])), false)
		e.Happen("gone b")
		e.fails(old.with("a", next["a"]), "keeps its machine", "rabbit@b")
		e.stands("a", "1")
		e.lostOnly()
	})
	estateStory(t, "the node dies after the plan", old, func(e *estate) {
		e.plan(next)
		e.Happen("gone b")
		e.fails(next, soleHome, `"on-b"`)
		e.stands("a b c", "1")
	})
	estateStory(t, "what cannot be moved turns up after the plan", old, func(e *estate) {
		e.plan(next)
		e.Happen("delayed b")
		e.fails(next, soleHome, "delayed")
		e.stands("b", "1")
		e.stands("a c", "2")
		e.lostOnly()
	})
	estateStory(t, "a machine that is dead goes first", old, func(e *estate) {
		e.Happen("gone c")
		e.expect(e.plan(next), true, soleHome, `"on-c"`)
		next := next.with("c", consenting)
		e.applies(next, "give up data on rabbit@c")
		e.settles(next, `classic queue "on-c" in vhost "/"`)
		e.expectReplicas("a b c")
	})
	estateStory(t, "consent of an earlier apply", old.with("a b c", consenting), func(e *estate) {
		e.Happen("delayed b")
		e.expect(e.plan(next.with("a b c", consenting)), true, soleHome, "delayed")
	})
	estateStory(t, "a new machine that never boots", old, func(e *estate) {
		e.boot = map[string]string{"a": "gone", "b": "gone", "c": "gone"}
		e.plan(next)
		e.fails(next, awaitsTurn, "Node cannot be reached")
		if e.lostOnly(); e.replaced() != 1 {
			e.Fatalf("the machines are %v", e.standing)
		}
		clear(e.boot)
		e.applies(image("a b c", "3"))
		e.settles(image("a b c", "3"))
		e.expectReplicas("a b c")
	})
	estateStory(t, "a new machine that joined for a Create that never ran", old, func(e *estate) {
		e.order = createsLast
		e.plan(next)
		e.killAfter = 90 * time.Second
		e.fails(next)
		e.expect(e.plan(image("a b c", "3")), true, stillServes, "is a running member")
	})
	estateStory(t, "the old machine boots again before it is destroyed", old, func(e *estate) {
		e.order = machinesLast
		e.plan(next)
		time.AfterFunc(2*time.Minute, func() { e.Happen("started a b c") })
		e.fails(next, awaitsTurn)
		for _, name := range e.Machines() {
			if members := e.Snapshot(name).Members; len(members) == 3 {
				e.Fatalf("the members are %s", members)
			}
		}
	})
	estateStory(t, "the change is taken back after a killed apply", old, func(e *estate) {
		e.plan(next)
		e.killAfter = 9 * time.Second
		e.fails(next)
		time.Sleep(time.Minute)
		e.applies(old, "join rabbit@")
		// The cluster resource notes the data directory of the node that has joined again.
		e.applies(old, "adopt rabbit@")
		e.settles(old)
		e.expectReplicas("a b c")
	})
	estateStory(t, "all names change", old, func(e *estate) {
		e.renamed = map[string]string{"a": "d", "b": "e", "c": "f"}
		e.applies(next)
		e.settles(next)
		e.expectReplicas("d e f")
	})
	estateStory(t, "all memberships get other keys", old, func(e *estate) {
		renamed := image("d e f", "2")
		e.expect(e.plan(renamed), true, soleHome, "No member would stay")
		both := image("a b c", "1").with("d e f", renamed["d"])
		e.applies(both)
		e.applies(renamed)
		e.settles(renamed)
		e.expectReplicas("d e f")
	})
}

func TestKeptVolumes(t *testing.T) {
	old, next := image("a b c", "1").with("a b c", onVolume), image("a b c", "2").with("a b c", onVolume)
	rehoused := func() map[string]string { return map[string]string{"a": "rehoused", "b": "rehoused", "c": "rehoused"} }
	for name, order := range map[string]order{"a module for each": modulePerMachine, "for_each on the module": createsLast} {
		estateStory(t, "memberships with "+name, old, func(e *estate) {
			e.boot, e.order = rehoused(), order
			e.applies(next, "!Queues move")
			e.settles(next)
			if home := e.Snapshot("rabbit@a").Queues[2].Nodes; home[0] != "rabbit@a" {
				e.Fatalf("the queue of a is on %s", home)
			}
		})
	}
	for _, killAfter := range []time.Duration{8 * time.Second, 18 * time.Second} {
		estateStory(t, "queues of two replicas, and a kill after "+killAfter.String(), old, func(e *estate) {
			e.Happen("quorum left a b", "quorum right b c")
			e.boot = rehoused()
			e.expect(e.plan(next), false)
			e.killAfter = killAfter
			e.fails(next)
			time.Sleep(time.Minute)
			e.applies(next)
			e.settles(next)
		})
	}
	estateStory(t, "a membership whose node comes back blank", old, func(e *estate) {
		e.plan(next)
		e.fails(next, "Error: Node came back without its data", awaitsTurn)
		if e.replaced() != 1 {
			e.Fatalf("the machines are %v", e.standing)
		}
	})
	estateStory(t, "a membership with transient messages", old, func(e *estate) {
		e.Happen("transient scratch b")
		e.expect(e.plan(next), true, soleHome, `"scratch"`)
	})

	kept := func(changes object) object {
		return cluster("a b c", object{"b": onVolume, "c": onVolume}.with(changes))
	}
	replaceC := kept(object{"c": onVolume.with(newImage)})
	story(t, "a node of a cluster", "a b c", func(w *workspace) {
		w.Happen("classic local c")
		w.refuses(replaceC, soleHome)
		w.applies(kept(nil))
		w.refuses(kept(object{"b": onVolume.with(newImage), "c": onVolume.with(newImage)}), noMajority)
		w.refuses(kept(object{"c": object{"volume_id": unknown{"other"}}}), soleHome)
		saved := w.passes(replaceC, "wait for rabbit@c to come back on its volume", "!rejoin")
		w.Happen("gone c")
		time.AfterFunc(time.Minute, func() { w.Happen("rehoused c") })
		w.expect(w.apply(saved), false)
		w.settles(kept(object{"c": onVolume.with(object{"instance_id": "2"})}))
	})
	for _, event := range []string{"alone c", "absorbed c", "alone c\nerased c\ndown c"} {
		story(t, "a node of a cluster that comes back "+event, "a b c", func(w *workspace) {
			w.applies(kept(nil))
			saved := w.passes(replaceC)
			w.Happen("destroyed c", event)
			w.expect(w.apply(saved), true, "Node came back without its data")
			w.applies(kept(object{"c": onVolume.with(object{"instance_id": "2"})}).with(consent("c")))
		})
	}
}

func TestRetiring(t *testing.T) {
	retired := object{"retire": true}
	story(t, "a node, its new machine and its return", "a b c", func(w *workspace) {
		w.Happen("classic local c")
		w.refuses(cluster("a b c", object{"c": retired.with(newImage)}), soleHome)
		w.applies(cluster("a b c", object{"c": retired}), "retire rabbit@c", `"local"`)
		w.settles(cluster("a b c", object{"c": retired}))
		saved := w.passes(cluster("a b c", object{"c": retired.with(newImage)}), "!join")
		w.Happen("destroyed c", "alone c")
		w.expect(w.apply(saved), false)
		w.settles(cluster("a b c", object{"c": retired.with(object{"instance_id": "2"})}))
		w.applies(cluster("a b c", object{"c": object{"instance_id": "2"}}), "join rabbit@c")
		w.settles(cluster("a b c", object{"c": object{"instance_id": "2"}}))
	})
	story(t, "a majority, which is then dropped", "a b c", func(w *workspace) {
		w.applies(cluster("a b c", object{"a": retired, "b": object{"retire": unknown{true}}}))
		saved := w.passes(cluster("c", nil))
		w.Happen("destroyed a b")
		w.expect(w.apply(saved), false)
		w.settles(cluster("c", nil))
	})
	story(t, "a retired node that has started again and holds messages", "a b c", func(w *workspace) {
		w.applies(cluster("a b c", object{"c": retired}))
		w.Happen("started c", "classic local c")
		w.refuses(cluster("a b", nil), soleHome, `"local"`)
	})
	story(t, "every node", "a b", func(w *workspace) {
		w.refuses(cluster("a b", object{"a": retired, "b": retired}), "Every node is retired")
		w.refuses(cluster("a b", object{"a": retired}).with(object{"seed_node": "rabbit@a"}), "Node is retired")
	})
	story(t, "by dissolve", "a b c", func(w *workspace) {
		w.Happen("classic one a", "classic two b", "classic three c")
		w.applies(cluster("a b c", nil).with(object{"on_destroy": "dissolve"}))
		w.applies(nil, "Queues move to other nodes")
		w.lostOnly()
	})
	estateStory(t, "a membership", image("a b c", "1"), func(e *estate) {
		e.applies(image("a b c", "1").with("c", retired), "retire rabbit@c")
		e.settles(image("a b c", "1").with("c", retired))
		e.applies(image("a b c", "2").with("c", retired))
		e.applies(image("a b c", "2"), "join rabbit@c")
		e.settles(image("a b c", "2"))
		e.expectReplicas("a b c")
	})
}

func TestDeletingMemberships(t *testing.T) {
	old := image("a b c", "1")
	estateStory(t, "two of three, with their machines", old, func(e *estate) {
		e.applies(image("a", "1"))
		e.settles(image("a", "1"))
	})
	estateStory(t, "all, with data", old, func(e *estate) {
		e.expect(e.plan(nil), true, soleHome, `"orders"`, `"on-b"`, "retained")
		e.applies(old.with("a b", consenting))
		e.expect(e.plan(nil), true, soleHome, "rabbit@c")
		e.applies(old.with("a b c", consenting))
		e.applies(nil, "Consent gives up data")
		e.stands("a b c", "")
	})
	story(t, "all, with data that came after the plan", "", func(w *workspace) {
		e := newEstate(w, old)
		e.expect(e.plan(nil), false)
		e.Happen("classic late b")
		e.fails(nil, soleHome, `"late"`)
		e.lostOnly()
	})
	story(t, "all, with none", "", func(w *workspace) {
		e := newEstate(w, old)
		e.applies(nil)
		e.stands("a b c", "")
	})
	estateStory(t, "one that is no longer in the plan holds nothing", old, func(e *estate) {
		e.refuses(cluster("a b c", object{"c": newImage}), soleHome)
		e.refuses(cluster("a b", nil), soleHome)
	})
}

func TestFormingAmongMemberships(t *testing.T) {
	story(t, "the one with data survives", "", func(w *workspace) {
		w.Happen("alone c", "classic local c")
		e := &estate{workspace: w, memberships: map[string]*workspace{}, standing: map[string]string{"c": "1"}}
		e.applies(image("a b c", "1"))
		e.settles(image("a b c", "1"))
	})
	story(t, "one boots late", "", func(w *workspace) {
		w.Happen("alone c")
		e := &estate{workspace: w, memberships: map[string]*workspace{}, standing: map[string]string{}, boot: map[string]string{"c": "gone"}}
		time.AfterFunc(5*time.Minute, func() { w.Happen("alone c") })
		e.applies(image("a b c", "1"))
		e.settles(image("a b c", "1"))
	})
}

// Applies are killed, calls go wrong and clients add data. Nothing is lost, and an undisturbed apply finishes the roll.
func TestAnInterruptedRollLosesNothing(t *testing.T) {
	tally := sim.Tally{}
	rapid.Check(t, func(t *rapid.T) {
		tally["case"]++
		// A case is costly, so make test runs few.
		if !wide && !sim.OneIn(t, 12, "runs") {
			return
		}
		rapid.SyncTest(t, func(t *rapid.T) {
			hosts := strings.Fields("a b c d")[:rapid.IntRange(3, 4).Draw(t, "size")]
			all := strings.Join(hosts, " ")
			old, next, boot := image(all, "1"), image(all, "2"), map[string]string{}
			for _, host := range sim.Some(t, 3, "on a volume", hosts) {
				old, next, boot[host] = old.with(host, onVolume), next.with(host, onVolume), "rehoused"
			}
			e := newEstate(newWorkspace(t, sim.New(sim.DrawStore(t)), "rabbitmq_cluster"), old)
			e.Happen("quorum orders "+all, "stream events "+all, "classic first a", "retained b")
			e.boot = boot
			e.DrawFaults(t, hosts)
			for i, seconds := range rapid.SliceOfN(rapid.IntRange(1, 60), 1, 3).Draw(t, "seconds before each kill") {
				if e.plan(next).failed {
					continue
				}
				for _, name := range e.Machines() {
					if now := e.Snapshot(name); now.Running && len(now.Members) > 1 && len(now.Drained) == 0 {
						e.Happen("classic " + name.Host() + strings.Repeat("+", i+1) + " " + name.Host())
					}
				}
				if e.killAfter = time.Duration(seconds) * time.Second; e.apply(next).failed {
					tally["is interrupted"]++
				}
				time.Sleep(time.Minute)
			}
			e.ClearFaults()
			e.applies(next)
			e.settles(next)
			e.expectReplicas(all)
		})
	})
	if t.Log(tally); !t.Failed() {
		if err := tally.Require(map[string]int{"is interrupted": 3}); err != nil {
			t.Error(err)
		}
	}
}
