package provider

import (
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/sim"
)

func TestOperationsAreTrue(t *testing.T) {
	story(t, "a node that another state removed", "a b c", func(w *workspace) {
		w.Happen("erased c", "down c")
		w.applies(cluster("a b c", nil), "join rabbit@c", "!start rabbit@c")
		w.settles(cluster("a b c", nil))
	})
	story(t, "a node that was replaced while drained", "a b c", func(w *workspace) {
		w.applies(cluster("a b c", object{"c": drained}))
		w.Happen("replaced c")
		w.settles(cluster("a b c", object{"c": drained}))
		w.applies(cluster("a b c", nil), "rejoin rabbit@c")
		w.settles(cluster("a b c", nil))
	})
	story(t, "a start does not turn into a reset", "a b c", func(w *workspace) {
		w.Happen("down c")
		saved := w.passes(cluster("a b c", nil), "start rabbit@c")
		w.Happen("replaced c")
		w.expect(w.apply(saved), false, "Repair was not in the plan")
		w.applies(cluster("a b c", nil), "rejoin rabbit@c")
	})
	story(t, "an import", "", func(w *workspace) {
		w.Happen("cluster a b c id=rabbitmq-cluster-id-real")
		w.importState("rabbitmq-cluster-id-typo")
		w.refuses(cluster("a b c", nil), "rabbitmq-cluster-id-real", "!start anew")
		w.importState("rabbitmq-cluster-id-real")
		w.applies(cluster("a b c", nil), "adopt rabbit@a", "!join")
		w.settles(cluster("a b c", nil))
	})
	story(t, "a create whose maintenance is unknown", "", func(w *workspace) {
		w.Happen("cluster a b c")
		w.applies(cluster("a b c", object{"c": object{"maintenance": unknown{true}}}))
	})
	story(t, "a restart that would delete a container", "a b c", func(w *workspace) {
		w.Happen("rm b")
		w.refuses(cluster("a b c", nil).with(object{"restart_triggers": object{"n": "1"}}), "Stopping would delete the machine")
	})
	story(t, "a move to Khepri that would delete retained messages", "a b c", func(w *workspace) {
		flags := cluster("a b c", nil).with(object{"enable_feature_flags": true})
		w.applies(flags)
		w.Happen("version a b c is=4.2.5 disabled=khepri_db", "retained b")
		w.applies(flags, "Warning: Move to Khepri would lose data")
		w.settles(flags)
		w.applies(cluster("a b c", nil))
		w.refuses(flags, "Error: Move to Khepri would lose data", "retained")
		w.applies(flags.with(consent("b")), "give up data on rabbit@b")
		w.settles(flags.with(consent("b")), "5 retained MQTT messages")
	})
}

func TestBadValues(t *testing.T) {
	story(t, "each", "a b c", func(w *workspace) {
		for _, timeout := range []string{"-1s", "0s"} {
			w.refuses(cluster("a b c", nil).with(object{"timeouts": object{"update": timeout}}), "positive")
		}
		for _, dir := range []string{"/", "//", "/var/.."} {
			w.refuses(cluster("a b c", object{"a": object{"data_dir": dir}}), "root directory")
		}
		w.refuses(cluster("a b c", nil).with(consent("x")), "Node is not in nodes", "rabbit@x")
		w.applies(cluster("a b", nil).with(consent("c")))
		w.settles(cluster("a b", nil).with(consent("c")))
	})
}

func membership(host, peers string, changes object) object {
	return object{"name": "rabbit@" + host, "node": machine(host).with(changes), "peers": machines(peers, nil)}
}

func TestMemberships(t *testing.T) {
	storyOn(t, onMnesia, "a replaced machine, where the membership is abandoned", "a b c", func(w *workspace) {
		d := newWorkspace(w, w.Sim, "rabbitmq_node_membership")
		abandoned := func(changes object) object {
			return membership("d", "a b", changes).with(object{"on_destroy": "abandon"})
		}
		w.Happen("alone d")
		d.applies(abandoned(nil), "join rabbit@d")
		d.refuses(abandoned(newImage), stillServes)
		d.applies(abandoned(drained), "drain rabbit@d")
		saved := d.passes(abandoned(newImage))
		w.Happen("destroyed d", "alone d")
		d.expect(d.apply(saved), false)
		d.settles(abandoned(object{"instance_id": "2"}))
	})
	story(t, "a destroy", "a b c", func(w *workspace) {
		d := newWorkspace(w, w.Sim, "rabbitmq_node_membership")
		w.Happen("alone d")
		d.applies(membership("d", "a b", nil))
		w.Happen("foreign local d")
		d.refuses(nil, soleHome, `"local"`)
		d.applies(membership("d", "a b", nil).with(object{"allow_data_loss": true}))
		d.expect(d.applies(nil, "Consent gives up data", `"local"`), false, "Data was moved aside")
	})
	story(t, "a destroy leaves a killed rolling restart to be resumed", "a b c", func(w *workspace) {
		d := newWorkspace(w, w.Sim, "rabbitmq_node_membership")
		w.Happen("alone d e")
		d.applies(membership("d", "a b", nil))
		newWorkspace(w, w.Sim, "rabbitmq_node_membership").applies(membership("e", "a b", nil))
		restart := cluster("a b c", nil).with(object{"restart_triggers": object{"n": "1"}})
		w.Inject("rabbit@b", "StopService", 1, sim.Stall)
		w.apply(w.passes(restart), 20*time.Second)
		d.applies(nil)
		w.applies(restart)
		if a, b := w.Snapshot("rabbit@a"), w.Snapshot("rabbit@b"); a.Starts != 1 || b.Starts != 1 || len(a.Drained) > 0 {
			w.Fatalf("a has started %d times and b %d, and %s are drained", a.Starts, b.Starts, a.Drained)
		}
	})
}

func TestCookiePlans(t *testing.T) {
	story(t, "a rotation and a repair", "a b c", func(w *workspace) {
		cookie, config := newWorkspace(w, w.Sim, "rabbitmq_erlang_cookie"), cluster("a b c", nil)
		cookie.applies(config, "set the cookie of rabbit@a")
		before := w.Snapshot("rabbit@a").Cookie
		config = config.with(object{"rotation_id": unknown{"2"}})
		cookie.applies(config, "Operations are not final", "rotate the cookie of rabbit@c")
		if w.Snapshot("rabbit@c").Cookie == before {
			w.Fatalf("the cookie is the same")
		}
		config["rotation_id"] = "2"
		w.Happen("cookie b file=other")
		cookie.applies(config, "repair the cookie of rabbit@b", "!rabbit@a")
		cookie.settles(config)
		w.Happen("gone c")
		cookie.refuses(config.with(object{"rotation_id": "3"}), "Cookie cannot be changed")
	})
}
