package provider

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// estate is a configuration with a machine and a membership for each host, and a
// cluster that lists them all. It applies them side by side, in Terraform's order.
type estate struct {
	*workspace
	memberships map[string]*workspace
	// saved has the plan of each membership, and that of the cluster under "".
	saved map[string]result
	// standing has the instance ID of each machine.
	standing map[string]string
	// renamed gives some memberships, and their new machines, another host name.
	renamed map[string]string

	order order
	// boot is the event that makes a host's new machine, if it is not "alone".
	boot map[string]string
	// killAfter ends the next apply, if it is not zero.
	killAfter time.Duration
}

// order is what a shape of configuration makes Terraform wait for.
type order int

const (
	// modulePerMachine waits for nothing.
	modulePerMachine order = iota
	// createsLast is for_each on the module in Terraform 1.15: no Create starts before all machines are there.
	createsLast
	// machinesLast is for_each on both resources: no machine goes before all Deletes have ended.
	machinesLast
)

// layout is the configuration: each host's changes to its node. Membership attributes go under "membership".
type layout map[string]object

// image is some hosts with one instance ID.
func image(hosts, id string) layout {
	l := layout{}
	for _, host := range strings.Fields(hosts) {
		l[host] = object{"instance_id": id}
	}
	return l
}

func (l layout) with(hosts string, more object) layout {
	changed := maps.Clone(l)
	for _, host := range strings.Fields(hosts) {
		changed[host] = l[host].with(more)
	}
	return changed
}

func (l layout) hosts() []string { return slices.Sorted(maps.Keys(l)) }

func newEstate(w *workspace, l layout) *estate {
	e := &estate{workspace: w, memberships: map[string]*workspace{}, standing: map[string]string{}, boot: map[string]string{}}
	e.applies(l)
	return e
}

var wide = os.Getenv("RABBITMQ_CLUSTER_TEST_WIDE") == "1"

// estateStory starts from memberships that have formed a cluster, with queues of each
// kind. It is costly, so it leaves Mnesia to make wide.
func estateStory(t *testing.T, name string, l layout, test func(e *estate)) {
	t.Helper()
	stores := []broker.Store{broker.Khepri}
	if wide {
		stores = append(stores, broker.Mnesia)
	}
	storyOn(t, stores, name, "", func(w *workspace) {
		e, hosts := newEstate(w, l), l.hosts()
		all := strings.Join(hosts, " ")
		e.Happen("quorum orders "+all, "stream events "+all, "mqtt "+all, "retained "+hosts[0])
		for _, host := range hosts {
			e.Happen("classic on-" + host + " " + host)
		}
		test(e)
	})
}

// plan returns the diagnostics and operations of all resources as one result.
func (e *estate) plan(l layout) result {
	server, _ := e.process()
	e.saved = map[string]result{}
	nodes, peers := object{}, object{}
	for host, changes := range l {
		named := cmp.Or(e.renamed[host], host)
		node := machine(named).with(changes)
		if id := node["instance_id"]; id != e.standing[host] {
			node["instance_id"] = unknown{id}
		}
		nodes["rabbit@"+named], peers["rabbit@"+named] = node, machine(named).with(noID)
		if e.memberships[host] == nil {
			e.memberships[host] = newWorkspace(e.failer, e.Sim, "rabbitmq_node_membership")
		}
	}
	var all result
	note := func(host string, r result) {
		e.saved[host], all.failed, all.text = r, all.failed || r.failed, all.text+r.text+strings.Join(r.operations(), "\n")+"\n"
	}
	for _, host := range slices.Sorted(maps.Keys(e.memberships)) {
		var config object
		if changes, declared := l[host]; declared {
			more, _ := changes["membership"].(object)
			name := "rabbit@" + cmp.Or(e.renamed[host], host)
			config = object{"name": name, "node": nodes[name], "peers": peers}.with(more)
		}
		if config != nil || !e.memberships[host].state.IsNull() {
			note(host, e.memberships[host].planOn(server, config))
		}
	}
	if len(l) > 0 && !all.failed {
		note("", e.planOn(server, object{"nodes": nodes}))
	}
	return all
}

// apply applies the saved plans, and destroys and makes the machines.
func (e *estate) apply(l layout) (all result) {
	server, client := e.process()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	if e.killAfter > 0 {
		defer time.AfterFunc(e.killAfter, func() { client.Kill(); cancel() }).Stop()
		e.killAfter = 0
	}
	var mu sync.Mutex
	ok := func(r result) bool {
		mu.Lock()
		defer mu.Unlock()
		all.failed, all.text = all.failed || r.failed || ctx.Err() != nil, all.text+r.text
		return !r.failed && ctx.Err() == nil
	}
	hosts := slices.DeleteFunc(slices.Sorted(maps.Keys(e.saved)), func(host string) bool { return host == "" })
	var runs, deletes, machines sync.WaitGroup
	deletes.Add(len(hosts))
	machines.Add(len(hosts))
	// after waits for a stage of all hosts, and reports whether what depends on it may run.
	after := func(stage *sync.WaitGroup, applies order) bool {
		if e.order != applies {
			return true
		}
		stage.Wait()
		mu.Lock()
		defer mu.Unlock()
		return !all.failed
	}
	for _, host := range hosts {
		w, saved := e.memberships[host], e.saved[host]
		runs.Go(func() {
			goesOn := !saved.replaces && saved.config != nil || ok(w.deleteOn(ctx, server, &saved))
			deletes.Done()
			if goesOn = goesOn && after(&deletes, machinesLast); goesOn {
				id, _ := l[host]["instance_id"].(string)
				goesOn = e.rebuild(ctx, &mu, host, id)
			}
			machines.Done()
			if goesOn && after(&machines, createsLast) && saved.config != nil {
				ok(w.applyOn(ctx, server, saved))
			}
		})
	}
	if runs.Wait(); !all.failed && ctx.Err() == nil && len(l) > 0 {
		ok(e.applyOn(ctx, server, e.saved[""]))
	}
	all.failed = all.failed || ctx.Err() != nil
	return all
}

// rebuild gives a host the machine with an ID, or none, and reports whether the apply still runs.
func (e *estate) rebuild(ctx context.Context, mu *sync.Mutex, host, id string) bool {
	act := func(event, on, leaves string) bool {
		time.Sleep(10 * time.Second)
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil {
			e.Happen(event + " " + on)
			e.standing[host] = leaves
		}
		return ctx.Err() == nil
	}
	mu.Lock()
	standing, destroys, boots := e.standing[host], "destroyed", "alone"
	mu.Unlock()
	if event, given := e.boot[host]; given {
		if boots = event; event == "rehoused" {
			destroys = "gone"
		}
	}
	return standing == id || (standing == "" || act(destroys, host, "")) && (id == "" || act(boots, cmp.Or(e.renamed[host], host), id))
}

func (e *estate) applies(l layout, texts ...string) result {
	e.Helper()
	e.expect(e.plan(l), false, texts...)
	return e.expect(e.apply(l), false)
}

func (e *estate) fails(l layout, texts ...string) {
	e.Helper()
	e.expect(e.apply(l), true, texts...)
}

// settles requires an empty plan, the layout's machines as members, and that nothing else was lost.
func (e *estate) settles(l layout, lost ...string) {
	e.Helper()
	e.expect(e.plan(l), false)
	for host, saved := range e.saved {
		if !saved.isEmpty() {
			e.Fatalf("the next plan of %q is not empty: %q\n%s", host, saved.operations(), saved.text)
		}
	}
	e.lostOnly(lost...)
}

// stands requires that some hosts still have the machine with an ID.
func (e *estate) stands(hosts, id string) {
	e.Helper()
	for _, host := range strings.Fields(hosts) {
		if e.standing[host] != id {
			e.Fatalf("%s has the machine %q, want %q", host, e.standing[host], id)
		}
	}
}

// deleteOn runs the Delete of a saved plan, and leaves the plan as that of what remains.
func (w *workspace) deleteOn(ctx context.Context, server tfprotov6.ProviderServer, saved *result) result {
	deletion := *saved
	deletion.config, deletion.planned, deletion.replaces = nil, w.null(), false
	r := w.applyOn(ctx, server, deletion)
	saved.prior, saved.private, saved.replaces = w.null(), nil, false
	return r
}
