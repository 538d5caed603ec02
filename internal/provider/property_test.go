package provider

import (
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/sim"
)

func TestMain(m *testing.M) {
	sim.Seed(100)
	log.SetOutput(io.Discard)
	os.Exit(m.Run())
}

// edit is a change of the configuration, and what Terraform does for it besides.
type edit struct {
	config object
	// destroyed machines go before the cluster's update. Those in made are then made again.
	destroyed, made, dropped []string
	consent                  []string
	// vouches means that the user gave up a majority.
	vouches bool
}

// perhapsUnknown hides a value until the apply.
func perhapsUnknown(t *rapid.T, label string, value any) any {
	if sim.OneIn(t, 6, label+" is unknown") {
		return unknown{value}
	}
	return value
}

func drawEdit(t *rapid.T, hosts []string, before object) edit {
	e, changes := edit{}, object{}
	maps.Copy(changes, before)
	staying := slices.Clone(hosts)
	for _, host := range rapid.Permutation(hosts).Draw(t, "hosts")[:rapid.SampledFrom([]int{1, 1, 1, 2, 0}).Draw(t, "changed")] {
		old, _ := before[host].(object)
		_, hasNoID := old["instance_id"]
		switch kind := rapid.SampledFrom([]string{"replace", "drop", "drop with machine", "replace ahead"}).Draw(t, "change"); {
		case strings.HasPrefix(kind, "drop"):
			staying, e.dropped = slices.DeleteFunc(staying, func(other string) bool { return other == host }), append(e.dropped, host)
			if kind == "drop with machine" {
				e.destroyed = append(e.destroyed, host)
			}
			continue
		case hasNoID:
			changes[host] = noID.with(object{"exec": unknown{object{"command": []string{host}}}})
		case kind == "replace":
			changes[host] = newImage
		default:
			changes[host] = object{"instance_id": "2"}
		}
		changes[host] = changes[host].(object).with(object{"maintenance": perhapsUnknown(t, "maintenance", sim.OneIn(t, 5, "stays drained"))})
		e.destroyed, e.made = append(e.destroyed, host), append(e.made, host)
	}
	if sim.OneIn(t, 3, "add") {
		staying = append(staying, "x")
	}
	e.consent = sim.Some(t, 5, "consent", hosts)
	e.config = cluster(strings.Join(staying, " "), changes).with(object{"allow_data_loss_on": perhapsUnknown(t, "consent", sim.Named(e.consent...).Strings())})
	if e.vouches = sim.OneIn(t, 4, "waiver"); e.vouches {
		e.config["allow_majority_change"] = perhapsUnknown(t, "waiver", true)
	}
	if sim.OneIn(t, 6, "recover") {
		e.vouches, e.config["recover_from"] = true, "rabbit@"+rapid.SampledFrom(staying).Draw(t, "survivor")
	}
	if sim.OneIn(t, 8, "restart") {
		e.config["restart_triggers"] = object{"n": perhapsUnknown(t, "trigger", "1")}
	}
	if sim.OneIn(t, 15, "nodes is unknown") {
		e.config["nodes"] = unknown{e.config["nodes"]}
	}
	return e
}

// The plan is made, the world changes, Terraform destroys what the plan said, and
// the plan is applied. Where it passed, nothing is lost without consent. The one
// exception is what a client puts on a dropped node in between, so none does here.
func TestNothingIsLostAroundAPlanThatPassed(t *testing.T) {
	tally := sim.Tally{}
	rapid.Check(t, func(t *rapid.T) {
		tally["case"]++
		rapid.SyncTest(t, func(t *rapid.T) { playTerraform(t, tally) })
	})
	if t.Log(tally); !t.Failed() {
		if err := tally.Require(map[string]int{"is refused": 20, "replaces": 4, "drops": 8, "applies": 15}); err != nil {
			t.Error(err)
		}
	}
}

func playTerraform(t *rapid.T, tally sim.Tally) {
	hosts := strings.Fields("a b c d e")[:rapid.SampledFrom([]int{5, 3, 4}).Draw(t, "size")]
	w := newWorkspace(t, sim.New(sim.DrawStore(t)), "rabbitmq_cluster")
	happen := func(events ...string) {
		t.Log(events)
		w.Happen(events...)
	}
	happen("cluster "+strings.Join(hosts, " "), "alone x")
	before := object{}
	for _, host := range sim.Some(t, 4, "no ID", hosts) {
		before[host] = noID
	}
	w.applies(cluster(strings.Join(hosts, " "), before))
	happen(sim.DrawData(t, hosts)...)

	e := drawEdit(t, hosts, before)
	t.Logf("%+v", e)
	if len(e.made) > 0 && !sim.OneIn(t, 3, "no drain") {
		old, _ := before[e.made[0]].(object)
		if saved := w.plan(cluster(strings.Join(hosts, " "), before.with(object{e.made[0]: drained.with(old)}))); !saved.failed {
			w.apply(saved)
		}
	}
	for _, host := range sim.Some(t, 8, "trouble on", hosts) {
		happen(rapid.SampledFrom([]string{"down", "gone", "locked", "busy", "unreadable", "frozen", "no-shell", "drained", "stopped", "cut"}).Draw(t, "trouble") + " " + host)
	}
	saved := w.plan(e.config)
	if t.Log(saved.text); saved.failed {
		tally["is refused"]++
		return
	}

	for _, host := range hosts {
		if now := w.Snapshot(sim.Named(host)[0]); now.Running && !now.Drained.Has(sim.Named(host)[0]) && !slices.Contains(e.dropped, host) {
			happen("classic late-"+host+" "+host, "retained "+host)
		}
	}
	for _, host := range sim.Some(t, 10, "crashes", hosts) {
		happen("down " + host)
	}
	for _, host := range e.destroyed {
		happen("destroyed " + host)
	}
	for _, host := range e.made {
		happen("alone " + host)
	}
	tally["replaces"] += min(1, len(e.made))
	tally["drops"] += min(1, len(e.dropped))
	applied := w.apply(saved)
	if t.Log(applied.text); !applied.failed {
		tally["applies"]++
	}
	if lost := w.Unpermitted(sim.Named(e.consent...), e.vouches); len(lost) > 0 {
		t.Fatalf("%q", lost)
	}
}
