package provider

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/sim"
)

var (
	drained  = object{"maintenance": true}
	newImage = object{"instance_id": unknown{"2"}}
	noID     = object{"instance_id": nil}
	waiver   = object{"allow_majority_change": true}
)

const (
	soleHome    = "Error: Queues would be lost with the node"
	stillServes = "Error: Machine still serves clients"
	stillMember = "Error: Machine still belongs to a member"
	noMajority  = "Error: Change touches a majority"
	notChecked  = "Error: Machines could not be checked"
)

var onMnesia, onKhepri = []broker.Store{broker.Mnesia}, []broker.Store{broker.Khepri}

var noWaiverAdvised = []string{"!allow_majority_change", "!allow_data_loss", "!recover_from"}

func TestReplacingAMachine(t *testing.T) {
	replaceC := cluster("a b c", object{"c": newImage})

	story(t, "a drained node that is home to a queue", "a b c", func(w *workspace) {
		w.Happen("classic local c")
		w.applies(cluster("a b c", object{"c": drained}))
		w.refuses(cluster("a b c", object{"c": drained.with(newImage)}), soleHome, `"local"`)
	})
	for name, events := range map[string]string{
		"another member is frozen": "frozen b", "a lock is held": "locked a", "a job runs": "busy a",
		"an inventory cannot be read": "unreadable b", "a member is cut off": "cut b",
	} {
		story(t, "a node with a queue while "+name, "a b c d e", func(w *workspace) {
			w.Happen("classic local c", events)
			w.refuses(cluster("a b c d e", object{"c": newImage}))
		})
	}
	story(t, "a node with a queue while a leaver has to be woken", "a b c d e", func(w *workspace) {
		w.Happen("classic local c", "quorum single e", "down e")
		w.refuses(cluster("a b c d", object{"c": newImage}).with(waiver), `"local"`)
	})
	story(t, "an unknown map of nodes", "a b c", func(w *workspace) {
		w.refuses(object{"nodes": unknown{machines("a b c", nil)}}, notChecked, "keys")
	})
	story(t, "an unknown map of nodes on create", "", func(w *workspace) {
		w.Happen("alone a b")
		w.applies(object{"nodes": unknown{machines("a b", nil)}})
	})
	for name, change := range map[string]object{"turns unknown": newImage, "changes": {"instance_id": "2"}} {
		story(t, "a serving node whose ID "+name, "a b c", func(w *workspace) {
			w.refuses(cluster("a b c", object{"c": change}), stillServes, "retire = true")
		})
	}
	story(t, "a serving node with no ID whose address or first ID is unknown", "a b c", func(w *workspace) {
		w.applies(cluster("a b c", object{"c": noID}))
		w.refuses(cluster("a b c", object{"c": noID.with(object{"exec": unknown{}})}), stillServes)
		w.refuses(replaceC, stillServes)
		w.applies(cluster("a b c", nil))
	})
	story(t, "a node that a killed rolling restart has drained", "a b c", func(w *workspace) {
		w.Inject("rabbit@a", "StopService", 1, sim.Stall)
		w.apply(w.passes(cluster("a b c", nil).with(object{"restart_triggers": object{"n": "1"}})), 5*time.Second)
		time.Sleep(time.Minute)
		w.refuses(cluster("a b c", object{"a": newImage}), stillServes)
	})
	story(t, "no login works", "a b c", func(w *workspace) {
		w.Happen("no-shell a b c")
		w.refuses(replaceC, append(noWaiverAdvised, notChecked, "no route to host")...)
		w.refuses(replaceC.with(waiver).with(consent("c")), notChecked)
	})
	story(t, "a frozen node", "a b c", func(w *workspace) {
		w.Happen("frozen c")
		w.refuses(replaceC, append(noWaiverAdvised, notChecked)...)
		w.Happen("classic local c")
		w.refuses(replaceC, append(noWaiverAdvised, soleHome, `"local"`)...)
	})
	story(t, "a drained node while another is down", "a b c", func(w *workspace) {
		w.applies(cluster("a b c", object{"c": drained}))
		w.Happen("gone b")
		w.refuses(replaceC.with(waiver), noMajority)
	})
	story(t, "a drained node that holds retained messages or a plugin's queue", "a b c", func(w *workspace) {
		w.Happen("retained c", "foreign odd c", "transient scratch c messages=0", "drained c")
		w.refuses(replaceC, soleHome, "retained", `"odd"`, `"scratch"`)
	})
	story(t, "a node that is down where a plugin keeps data on single nodes", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c", "down c")
		w.refuses(replaceC, notChecked, "rabbitmq_mqtt")
	})
	storyOn(t, onMnesia, "a drained node, from a saved plan", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c")
		w.applies(cluster("a b c", object{"c": drained}))
		saved := w.passes(replaceC, "rejoin rabbit@c")
		w.Happen("destroyed c")
		time.AfterFunc(time.Minute, func() { w.Happen("alone c") })
		w.expect(w.apply(saved), false, "!cannot be reached", "!could not", "!moved aside")
		w.settles(cluster("a b c", object{"c": object{"instance_id": "2"}}))
	})
	storyOn(t, onMnesia, "consent names what is lost, and that no copy is kept", "a b c", func(w *workspace) {
		w.Happen("classic local c")
		config := cluster("a b c", object{"c": object{"instance_id": "2"}}).with(consent("c"))
		saved := w.passes(config, `"local"`, "give up data on rabbit@c")
		if lines := strings.Join(saved.operations(), "\n"); !strings.Contains(lines, "no copy") {
			w.Fatalf("the operations are %s", lines)
		}
		w.Happen("destroyed c", "alone c")
		w.expect(w.apply(saved), false, "no copy", "!moved aside")
	})
	story(t, "the new machine serves already", "a b c", func(w *workspace) {
		replaced := cluster("a b c", object{"c": object{"instance_id": "2"}})
		w.Happen("destroyed c", "absorbed c", "classic local c")
		w.applies(replaced)
		w.refuses(cluster("a b c", object{"c": object{"instance_id": "3"}}), soleHome)
	})
	story(t, "every machine is new already, at another address", "a b c", func(w *workspace) {
		changes := object{}
		for _, host := range strings.Fields("a b c") {
			changes[host] = object{"instance_id": "2", "exec": object{"command": []string{"new-" + host}}}
			w.lostAddresses = append(w.lostAddresses, host)
		}
		w.refuses(cluster("a b c", changes), noMajority)
		for _, host := range strings.Fields("a b c") {
			w.Happen("destroyed "+host, "absorbed "+host, "started "+host)
		}
		w.applies(cluster("a b c", changes))
		w.settles(cluster("a b c", changes))
	})
	story(t, "new data under an unchanged ID is no replacement of that ID", "a b c", func(w *workspace) {
		w.Happen("destroyed c", "absorbed c")
		w.applies(cluster("a b c", nil))
		w.refuses(cluster("a b c", object{"c": object{"instance_id": "2"}}), stillServes)
	})
	story(t, "a node that has left the cluster and holds messages", "a b c", func(w *workspace) {
		w.Happen("reset c", "classic local c")
		w.refuses(cluster("a b c", object{"c": drained.with(newImage)}), soleHome, `"local"`)
	})
	story(t, "a node that has left the cluster, and is down or has a known ID", "a b c", func(w *workspace) {
		w.Happen("reset c", "classic local c")
		w.refuses(cluster("a b c", object{"c": drained.with(object{"instance_id": "2"})}), soleHome, `"local"`)
		w.Happen("down c")
		w.refuses(replaceC, notChecked)
	})
	story(t, "a drained node whose peers have lost their replicas", "a b c", func(w *workspace) {
		w.Happen("drained c", "quorum hollow a b c lost=a,b")
		w.refuses(replaceC, noMajority, `"hollow"`)
	})
	story(t, "the old address still leads to a node that serves", "a b c", func(w *workspace) {
		w.Happen("destroyed c", "absorbed c")
		w.refuses(cluster("a b c", object{"c": object{"instance_id": "2", "exec": object{"command": []string{"new"}}}}), stillServes)
	})
	story(t, "a node that is down after an interrupted removal", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c")
		w.Inject("rabbit@a", "MoveReplicas", 1, sim.Stall)
		w.apply(w.passes(cluster("a b", nil)), 10*time.Second)
		time.Sleep(time.Minute)
		w.Happen("retained c", "gone c")
		w.refuses(replaceC, notChecked, "rabbitmq_mqtt")
	})
	story(t, "a node that was down during the apply before", "a b c", func(w *workspace) {
		w.Happen("down c")
		w.applies(cluster("a b c", object{"c": drained}))
		w.Happen("destroyed c", "absorbed c")
		w.applies(cluster("a b c", object{"c": object{"instance_id": "2"}}))
	})
	story(t, "the only node", "a", func(w *workspace) {
		w.refuses(cluster("a", object{"a": newImage}).with(consent("a")), noMajority, "state rm")
	})
	storyOn(t, onMnesia, "each in turn, while the next is drained and with a restart at the end", "a b c", func(w *workspace) {
		changes := object{"a": drained}
		w.applies(cluster("a b c", changes))
		for _, turn := range [][]string{{"a", "b"}, {"b", "c"}, {"c", "none"}} {
			changes[turn[0]], changes[turn[1]] = newImage, drained
			config := cluster("a b c", changes)
			if turn[1] == "none" {
				config["restart_triggers"] = object{"n": "1"}
			}
			saved := w.passes(config)
			w.Happen("destroyed "+turn[0], "alone "+turn[0])
			w.expect(w.apply(saved), false)
			changes[turn[0]] = object{"instance_id": "2"}
		}
		w.settles(cluster("a b c", changes).with(object{"restart_triggers": object{"n": "1"}}))
	})
}

// A blank node that boots under a member's name can delete the cluster's vhosts.
func TestAKhepriMemberLeavesBeforeItsMachineIsReplaced(t *testing.T) {
	replaceC, retired := cluster("a b c", object{"c": newImage}), object{"retire": true}

	for _, event := range []string{"drained c", "down c", "gone c", "replaced c"} {
		storyOn(t, onKhepri, event, "a b c", func(w *workspace) {
			w.Happen(event)
			w.refuses(replaceC, stillMember)
			w.refuses(replaceC.with(consent("c")), stillMember)
			w.refuses(cluster("a b c", object{"c": retired.with(newImage)}), stillMember)

			w.applies(cluster("a b c", object{"c": retired}))
			permissions := object{}
			if event == "down c" {
				// It was forgotten without being started, and so has its old data directory.
				w.refuses(replaceC, notChecked)
				permissions = consent("c")
			}
			saved := w.passes(replaceC.with(permissions), "join rabbit@c")
			w.Happen("destroyed c", "alone c")
			w.expect(w.apply(saved), false)
			w.settles(cluster("a b c", object{"c": object{"instance_id": "2"}}).with(permissions))
		})
	}
	storyOn(t, onKhepri, "a serving node is not sent to maintenance", "a b c", func(w *workspace) {
		w.refuses(replaceC, stillServes, "!maintenance", "!consent")
	})
	storyOn(t, onKhepri, "consent for every member", "a b c", func(w *workspace) {
		w.passes(replaceC.with(consent("a", "b", "c")))
	})
}

func TestDroppingAnEntry(t *testing.T) {
	story(t, "a dead member is no vote for the waiver", "a b c", func(w *workspace) {
		w.Happen("gone b")
		w.refuses(cluster("a", nil).with(waiver), noMajority)
	})
	story(t, "a blank machine goes in the same apply", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c", "replaced c")
		saved := w.passes(cluster("a b", nil))
		w.Happen("destroyed c")
		w.expect(w.apply(saved), false)
	})
	story(t, "all names change at once", "a b c", func(w *workspace) {
		w.Happen("alone d e f")
		w.refuses(cluster("d e f", object{"d": newImage, "e": newImage, "f": newImage}).with(waiver))
		w.refuses(cluster("d e f", nil).with(waiver).with(consent("a", "b", "c")), noMajority)
		w.applies(cluster("a b c", object{"a": noID, "b": noID, "c": noID}))
		w.refuses(cluster("d e f", nil).with(waiver), soleHome, `"orders"`)
	})
	story(t, "the waiver counts for machines with no ID", "a b c", func(w *workspace) {
		w.refuses(cluster("a", nil).with(waiver), noMajority, "instance_id")
		w.applies(cluster("a b c", object{"b": noID, "c": noID}))
		w.refuses(cluster("a", nil), noMajority, "allow_majority_change")
		w.applies(cluster("a", nil).with(waiver))
	})
	story(t, "its machine goes in the same apply", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c")
		saved := w.passes(cluster("a b", nil), "forget rabbit@c")
		w.Happen("destroyed c")
		w.expect(w.apply(saved), false, "!cannot be reached")
		w.settles(cluster("a b", nil))
	})
	story(t, "a dead node where a plugin keeps data on single nodes", "a b c", func(w *workspace) {
		w.Happen("mqtt a b c", "gone c")
		w.refuses(cluster("a b", nil), notChecked, "rabbitmq_mqtt")
		w.applies(cluster("a b", nil).with(consent("c")))
	})
	story(t, "a staying node is killed as the leaver stops", "a b c d", func(w *workspace) {
		config := cluster("a b c", nil)
		w.Inject("rabbit@a", "Remove", 1, sim.Stall)
		w.apply(w.passes(config), 10*time.Second)
		time.Sleep(time.Minute)
		w.Happen("stopped d", "down c")
		w.applies(config)
		w.settles(config)
	})
	story(t, "a joiner fails to boot", "a b c", func(w *workspace) {
		config := cluster("b c d", nil)
		w.Happen("alone d", "broken d")
		w.expect(w.apply(w.passes(config)), true, "BOOT FAILED")
		w.Happen("healed d")
		w.applies(config)
		w.settles(config)
	})
}

func TestRecovering(t *testing.T) {
	recoverC := object{"recover_from": "rabbit@c"}
	for name, events := range map[string]string{"runs": "gone a b", "waits at boot": "down a b c\ngone a b\nstarted c"} {
		story(t, "queues that are lost are named first, when the survivor "+name, "a b c", func(w *workspace) {
			w.Happen("classic local a", "quorum hollow a b c lost=c", events)
			w.refuses(cluster("c", nil).with(recoverC), soleHome, `"local"`, `"hollow"`, "!shovel")
			w.applies(cluster("c", nil).with(recoverC).with(consent("a", "b")), `"local"`, `"hollow"`, `"orders"`)
		})
	}
	story(t, "a blank machine that has the cookie", "a b c", func(w *workspace) {
		w.Happen("down a b c", "gone b", "started c", "replaced a", "cookie a cluster=id1")
		config := cluster("a c", object{"a": object{"instance_id": "2"}}).with(recoverC)
		w.applies(config)
		w.settles(config, "what had not reached the survivor")
	})
	story(t, "a machine with definitions of its own", "a b c", func(w *workspace) {
		w.Happen("down a b c", "gone b", "started c", "replaced a users=precious", "cookie a cluster=id1")
		w.refuses(cluster("a c", nil).with(recoverC), "Joining would erase data", "precious")
	})
	story(t, "a node that is no member", "a b c", func(w *workspace) {
		w.Happen("gone a b", "alone d")
		w.refuses(cluster("c d", nil).with(object{"recover_from": "rabbit@d"}), "Node cannot be recovered from")
	})
	story(t, "a node that is no member, while a lock is held", "a b c", func(w *workspace) {
		w.Happen("down b c", "alone d", "locked a")
		w.refuses(cluster("a d", nil).with(object{"recover_from": "rabbit@d"}))
		w.refuses(cluster("a b c d", nil).with(object{"recover_from": "rabbit@d"}), "Node cannot be recovered from")
	})
	story(t, "a survivor that is down", "a b c", func(w *workspace) {
		w.Happen("gone a b", "down c")
		w.refuses(cluster("c", nil).with(recoverC), notChecked, "rabbit@c is down")
		w.refuses(cluster("a b c", nil).with(recoverC), "Node cannot be recovered from", "Start it")
	})
	story(t, "a version that cannot force a queue", "a b c", func(w *workspace) {
		w.Happen("gone a b", "version c is=3.10.8")
		w.refuses(cluster("c", nil).with(recoverC), "Node cannot be recovered from", `"orders"`)
	})
}
