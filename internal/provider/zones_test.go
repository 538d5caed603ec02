package provider

import (
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/sim"
)

func inZones(hosts string) object {
	zones := object{}
	for _, host := range strings.Fields(hosts) {
		zones[host] = object{"zone": host[:1]}
	}
	return cluster(hosts, zones)
}

func TestZones(t *testing.T) {
	const hosts = "a1 a2 b1 b2 c1 c2"
	balanced := inZones(hosts).with(object{"placement": "balanced"})
	story(t, "a balanced placement follows clients and settings", "", func(w *workspace) {
		w.Happen("cluster "+hosts, "quorum first a1 a2 b1")
		w.applies(inZones(hosts), "!balance", "!One zone")
		w.settles(inZones(hosts))
		w.applies(balanced, "balance: move replicas", "rabbit@c1: add 1, remove 0")
		w.settles(balanced)
		w.Happen("quorum second b1 b2 c2")
		w.applies(balanced, "place replicas on rabbit@b1: add 0, remove 1")
		w.settles(balanced)
		w.applies(balanced.with(object{"min_replicas": unknown{5}}))
		w.settles(balanced.with(object{"min_replicas": 5}))
		if on := w.Snapshot("rabbit@a1").Queues[1].Nodes; len(on) != 5 {
			w.Fatalf("the queue is on %s", on)
		}
	})
	story(t, "an idle plan reads no queue unless it is balanced", "", func(w *workspace) {
		w.Happen("cluster " + hosts)
		w.applies(inZones(hosts))
		w.Inject("rabbit@a1", "Inventory", sim.Always, sim.Reject)
		w.passes(inZones(hosts), "!Warning")
		w.refuses(balanced, "cannot be read")
	})
	story(t, "zones are set, changed and cleared", "a b c", func(w *workspace) {
		crowded := cluster("a b c", object{"a": object{"zone": "x"}, "b": object{"zone": unknown{"x"}}})
		w.applies(crowded, "record the zone of rabbit@a")
		w.passes(cluster("a b c", object{"a": object{"zone": "x"}, "b": object{"zone": "x"}}), `The zone "x" has 2 of the 3 members`)
		w.applies(cluster("a b c", nil), "record the zone of rabbit@b")
		w.passes(cluster("a b c", nil), "!One zone")
		w.refuses(cluster("a b c", object{"a": object{"zone": "x\n"}}), "white space")
	})
	story(t, "a membership goes by the zones that others have recorded", "", func(w *workspace) {
		w.Happen("cluster a1 b1 b2 c1 c2", "alone a2")
		w.applies(inZones("a1 b1 b2 c1 c2"))
		own := newWorkspace(w, w.Sim, "rabbitmq_node_membership")
		own.applies(membership("a2", "b1", object{"zone": "a"}))
		w.Happen("quorum orders a2 b1 c1", "quorum busy a1 b1 c1")
		own.applies(nil)
		if on := w.Snapshot("rabbit@a1").Queues[0].Nodes; !on.Has("rabbit@a1") {
			w.Fatalf("the queue is on %s", on)
		}
	})
}
