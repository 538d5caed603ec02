package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

const (
	stillServes   = "Machine still serves clients"
	stillMember   = "Machine still belongs to a member"
	queuesLost    = "Queues would be lost with the node"
	majorityLost  = "Change touches a majority"
	notChecked    = "Machines could not be checked"
	consentCosts  = "Consent gives up data"
	allowMajority = "allow_majority_change = true"
)

var waivers = []string{"allow_majority_change", "allow_data_loss_on", "recover_from"}

// errorsOf leaves out the plan's diff, which comes before the first error and names the same things.
func errorsOf(output lab.Output) lab.Output {
	_, output.Text, _ = strings.Cut(output.Text, "Error: ")
	return output
}

// refusedForAnyReason is for plans with more than one fault, any of which may be named.
func (e *estate) refusedForAnyReason(b blueprint, node *lab.Node) {
	e.Helper()
	refusal := e.expect(errorsOf(e.refusal(b)), 1, node.Name)
	if !slices.ContainsFunc([]string{stillServes, stillMember, queuesLost, majorityLost, notChecked}, func(title string) bool { return strings.Contains(refusal.Text, title) }) {
		e.Fatalf("the refusal is not about the machines:\n%s", refusal.Raw)
	}
}

// occupy leaves on each node what another run would: its lock, or its job.
func (e *estate) occupy(process, note string) (release func()) {
	for _, node := range e.applied.nodes {
		node.Eval(fmt.Sprintf(`register(%s, spawn(fun() -> put(%s, <<"another run">>), receive release -> ok end end))`, process, note))
	}
	return func() {
		for _, node := range e.applied.nodes {
			_, _ = node.TryEval(process + " ! release") // A failure has destroyed the machine.
		}
	}
}

func TestMachinesThatCannotBeSpared(t *testing.T) {
	share := episodes(t, lab.Spec{Version: khepri, Layout: lab.Package})

	// For keys that leave for_each, Terraform takes create_before_destroy from state.
	renameAll := func(e *estate, hosts ...string) {
		successors := e.Launch(lab.Spec{Layout: lab.Package, Stopped: true}, hosts...)
		next := e.applied.withNodes(successors...).with(allowMajority)
		next.createBeforeDestroy = true
		e.refusedForAnyReason(next, e.a)
	}
	share("new names for all", func(e *estate) { renameAll(e, "d", "e", "f") })
	share("an unknown address without instance IDs", func(e *estate) {
		before, next := e.applied, e.applied
		next.withoutInstanceIDs = true
		e.adopt(next)
		e.refusal(next.withNewImage(e.b), stillServes, e.b.Name)
		e.adopt(before)
	})
	share("new names for all without instance IDs", func(e *estate) {
		before, next := e.applied, e.applied
		next.withoutInstanceIDs = true
		e.adopt(next)
		renameAll(e, "g", "h", "i")
		e.adopt(before)
	})

	// From here on, c is the home of a classic queue, whose messages must all stay.
	run := func(name string, test func(*estate)) {
		share(name, func(e *estate) {
			e.c.Declare("local", lab.Classic, nil)
			before := e.c.Count("local")
			e.c.Publish("local", 50)
			test(e)
			equal(e, "the number of messages", e.c.Count("local"), before+50)
		})
	}

	// A client could declare a queue on it, or another member die, before a saved plan is applied.
	run("a node that serves", func(e *estate) { e.refusal(e.applied.withNewImage(e.b), stillServes, e.b.Name) })
	run("a node that the same apply drains", func(e *estate) {
		e.refusal(e.applied.withNewImage(e.b).withDrained(e.b), stillServes, e.b.Name)
	})
	// Its successor could boot under its name, which on Khepri deletes the cluster's vhosts.
	run("a member that is drained or given up", func(e *estate) {
		e.refusal(e.applied.withNewImage(e.b).with(consent(e.b)), stillMember, e.b.Name)
		e.adopt(e.applied.withDrained(e.b))
		e.refusal(e.applied.withNewImage(e.b).withDrained(), stillMember, e.b.Name, "retire = true")
		e.adopt(e.applied.withDrained())
	})
	run("unknown keys", func(e *estate) {
		next := e.applied.withNewImage(e.c)
		next.unknownKeys = true
		e.omits(e.expect(errorsOf(e.refusal(next)), 1, notChecked, "keys"), waivers...)
	})
	for name, attribute := range map[string]string{"a failed login": "", "a failed login with a majority change allowed": allowMajority} {
		run(name, func(e *estate) {
			next := e.applied.withNewImage(e.c).with(attribute)
			next.provider = `provider "rabbitmq" { ssh = { password = "wrong" } }`
			e.omits(e.expect(errorsOf(e.refusal(next)), 1, notChecked, "authentication was rejected"), waivers...)
		})
	}
	run("a lock is held", func(e *estate) {
		defer e.occupy("terraform_cluster_lock", "token")()
		e.refusedForAnyReason(e.applied.withNewImage(e.c), e.c)
	})
	run("a job runs", func(e *estate) {
		defer e.occupy("terraform_cluster_job", "label")()
		e.draft(e.applied)
		e.quiet("Another change is running")
		e.refusedForAnyReason(e.applied.withNewImage(e.c), e.c)
	})
	run("the home of a queue is dropped", func(e *estate) {
		e.refusal(e.applied.withNodes(e.a, e.b), queuesLost, e.c.Name, `"local"`)
	})
	run("consent names what it gives up", func(e *estate) {
		e.draft(e.applied.withNodes(e.a, e.b).with(consent(e.c)))
		e.expect(e.Plan(), 2, consentCosts, `"local"`)
	})

	run("a drained node", func(e *estate) {
		e.adopt(e.applied.withDrained(e.c))
		e.refusal(e.applied.withNewImage(e.c), queuesLost, e.c.Name, `"local"`)
		e.refusal(e.applied.withNewImage(e.c).withDrained(), queuesLost, e.c.Name, `"local"`)
		// With c drained, the others are the majority.
		e.refusal(e.applied.withNewImage(e.b).with(consent(e.b)), majorityLost, e.b.Name)
		e.adopt(e.applied.withDrained())
	})
	run("another member is frozen", func(e *estate) {
		e.b.Pause()
		e.refusedForAnyReason(e.applied.withNewImage(e.c), e.c)
		e.b.Unpause()
	})
	run("the node is frozen", func(e *estate) {
		e.b.Pause()
		e.omits(e.expect(errorsOf(e.refusal(e.applied.withNewImage(e.b))), 1, notChecked, e.b.Name), waivers...)
		e.b.Unpause()
	})
}

func TestNewImageOneMachineAtATime(t *testing.T) {
	needs(t, "WIDE")
	// On Khepri, a node has to leave before its machine goes.
	share := episodes(t, lab.Spec{Version: mnesia})
	run := func(name string, test func(*estate)) {
		share(name, func(e *estate) {
			traffic, id := e.traffic(e.a, e.b, e.c), e.cluster().ID
			defer traffic.Stop()
			test(e)
			e.settled()
			e.expectReplicas(len(e.declared), "orders", "events")
			equal(e, "the cluster's ID", e.cluster().ID, id)
			traffic.Verify(e.b)
		})
	}
	// begin starts the apply of a saved plan, and returns what that plan printed too.
	begin := func(e *estate, next blueprint) (*lab.Process, lab.Output) {
		e.draft(next)
		plan := e.expect(e.Plan(), 2)
		e.applied = next
		return e.Workspace.Start("apply", lab.PlanFile), plan
	}

	run("drain and then replace", func(e *estate) {
		e.adopt(e.applied.withDrained(e.c))
		apply, plan := begin(e, e.applied.withNewImage(e.c).withDrained())
		waits := e.timesLogged("wait: " + e.c.Name)
		e.deliver(apply, e.c, e.c.Pause)
		e.awaitDuring(apply, "it waited for the new machine", func() bool { return e.timesLogged("wait: "+e.c.Name) > waits })
		e.c.Unpause()
		e.omits(e.expect(apply.Wait(), 0), "cannot be reached")
		e.expect(plan, 2, "rejoin "+e.c.Name)
	})

	run("another run could revive a drained node", func(e *estate) {
		e.adopt(e.applied.withDrained(e.b))
		release := e.occupy("terraform_cluster_lock", "token")
		e.refusal(e.applied.withNewImage(e.b), notChecked, "lock")
		release()
		e.adopt(e.applied.withDrained())
	})

	run("the apply is killed after the rejoin", func(e *estate) {
		e.adopt(e.applied.withDrained(e.a))
		apply, _ := begin(e, e.applied.withNewImage(e.a).withDrained())
		const growth = "add 2 replicas on rabbit@a"
		before := e.timesLogged(growth)
		e.deliver(apply, e.a, func() {})
		e.awaitDuring(apply, "it added replicas", func() bool { return e.timesLogged(growth) > before })
		equal(e, "whether the apply ended by itself", apply.Exited(), false)
		apply.Kill()
		rejoined := incarnation(e.a)
		e.converge()
		equal(e, "the node that had rejoined", incarnation(e.a), rejoined)
	})

	run("consent leaves no copy", func(e *estate) {
		e.c.Declare("local", lab.Classic, nil)
		e.c.Publish("local", 50)
		apply, plan := begin(e, e.applied.withNewImage(e.c).with(consent(e.c)))
		e.deliver(apply, e.c, func() {})
		e.omits(e.expect(apply.Wait(), 0), "Data was moved aside")
		equal(e, "the messages that were given up", e.a.Count("local"), 0)
		e.expect(plan, 2, consentCosts, `"local"`, "no copy")

		var state struct{ Operations []string }
		e.State(theCluster, &state)
		e.expect(lab.Output{Text: lineWith(state.Operations, "give up data on "+e.c.Name), Raw: fmt.Sprint(state)}, 0, "no copy")
		e.a.Ctl("delete_queue", "local")
		e.adopt(e.applied.with())
	})

	run("an entry goes with its machine", func(e *estate) {
		apply, _ := begin(e, e.applied.withNodes(e.a, e.b))
		e.expect(apply.Wait(), 0)
		equal(e, "whether the machine exists", e.exists(e.c), false)
	})
}

func TestNewImageWithTheCookieAfterRetirement(t *testing.T) {
	needs(t, "WIDE")
	e := newEstate(t, lab.Spec{Version: khepri, Cookie: "IN-THE-IMAGE"})
	traffic := e.traffic(e.a, e.b, e.c)
	replace := func(node *lab.Node) {
		e.applied = e.applied.withNewImage(node).withRetired()
		e.draft(e.applied)
		e.expect(e.Plan(), 2, "join "+node.Name)
		apply := e.Workspace.Start("apply", lab.PlanFile)
		e.deliver(apply, node, func() {})
		e.expect(apply.Wait(), 0)
		e.settled()
		e.expectReplicas(3, "orders", "events")
	}

	e.scene("a node that serves")
	e.c.Declare("local", lab.Classic, nil)
	e.c.Publish("local", 50)
	e.adopt(e.applied.withRetired(e.c))
	replace(e.c)
	equal(t, "the classic queue's messages", e.a.Count("local"), 50)

	e.scene("a dead one")
	e.c.PowerOff()
	e.refusal(e.applied.withNewImage(e.c), stillMember)
	e.adopt(e.applied.withRetired(e.c))
	e.applied = e.applied.with(consent(e.c))
	replace(e.c)
	traffic.Verify(e.b)
}

// lineWith returns the operation that has a headline, or nothing.
func lineWith(operations []string, headline string) string {
	for _, line := range operations {
		if head, _, _ := strings.Cut(line, ": "); head == headline {
			return line
		}
	}
	return ""
}
