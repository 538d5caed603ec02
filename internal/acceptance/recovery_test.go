package acceptance

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestRecoveryNamesItsLosses(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, recoveryNamesItsLosses)
}

func recoveryNamesItsLosses(t *testing.T, spec lab.Spec) {
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	s.extra["a"] = []string{`instance_id = "i-1"`}
	s.declare(nodes)
	s.Apply()
	outsider := s.Launch(spec, "d")[0]
	b.Declare("local", lab.Classic, nil)
	b.Declare("single", lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 1})
	b.Declare("hollow", lab.Quorum, nil)
	b.CLI("rabbitmq-queues", "delete_member", "hollow", a.Name)
	for _, queue := range []string{"local", "single", "hollow", "orders", "events"} {
		b.Publish(queue, 5)
	}
	s.eventually("the survivor has the stream's messages", func() bool { return c.Count("events") == 5 })
	const fromC = `recover_from = "rabbit@c"`
	namesLosses := func(how string) {
		s.declare([]*lab.Node{c}, fromC)
		plan := s.Plan()
		s.part(t, "queues with no replica on a survivor that "+how, func(s *story) {
			refusal := s.expect(errorsOf(plan), 1, queuesLost, `"local"`, `"single"`)
			s.omits(refusal, `"orders"`, `"events"`, "shovel")
		})
		s.part(t, "a lost replica on a survivor that "+how, func(s *story) { s.expect(errorsOf(plan), 1, queuesLost, `"hollow"`) })
	}

	s.scene("two machines die, and the third has lost its replica of one queue")
	a.Remove()
	b.PowerOff()
	equal(t, "the replica's removal", c.Eval(`ra:force_delete_server(quorum_queues, {'%2F_hollow', node()})`), "ok")
	namesLosses("runs")

	s.part(t, "a node that is no member", func(s *story) {
		outsider.AwaitBoot()
		s.declare([]*lab.Node{c, outsider}, `recover_from = "rabbit@d"`, consent(a, b))
		s.refused("Node cannot be recovered from", outsider.Name)
	})
	outsider.Remove()

	s.scene("the survivor restarts, and waits at boot")
	if spec.Version == mnesia {
		// Mnesia waits only for a node that outlived it.
		b.Boot()
		b.AwaitBoot()
		// A clean stop makes b start transactions, which Mnesia on c may be left waiting for.
		c.PowerOff()
	} else {
		c.Stop()
	}
	b.Remove()
	c.Boot()
	s.declare(nodes)
	s.awaitStuckBoot(c, a, b)
	namesLosses("waits at boot")

	s.scene("one machine is replaced, and is given the cluster's cookie")
	a.Replace(spec)
	a.AwaitBoot()
	// With that cookie from the start, it would meet the survivor and fail to boot.
	a.Eval(fmt.Sprintf(`File = %q, Cookie = %q, ok = file:change_mode(File, 8#600), ok = file:write_file(File, Cookie),
		erlang:set_cookie(node(), list_to_atom(Cookie))`, a.Install().CookieFile, cookieOf(c)))
	s.extra["a"] = []string{`instance_id = "i-2"`}
	s.declare([]*lab.Node{a, c}, fromC, consent(b))
	a.Ctl("add_vhost", "own")
	s.part(t, "a replacement with definitions of its own", func(s *story) { s.refused("Joining would erase data", a.Name, "vhost own") })
	a.Ctl("delete_vhost", "own")

	s.scene("the recovery needs no consent for a blank replacement")
	s.converge()
	s.expectReplicas(2, "orders", "events")
	for queue, messages := range map[string]int{"orders": 5, "events": 5, "local": 0, "single": 0, "hollow": 0} {
		equal(t, "the number of messages in "+queue, a.Count(queue), messages)
		a.Publish(queue, 1)
	}
}

func TestRecoveryFromAnUnfinishedTransaction(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Version: mnesia}, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	c.Publish("orders", 5)
	syncTables(c)

	s.scene("the survivor crashes in a transaction whose outcome only the lost members knew")
	c.Eval(`Tid = {tid, 1000000, rpc:call('rabbit@b', erlang, whereis, [init])},
		Decision = fun(Outcome) -> {decision, Tid, Outcome, ['rabbit@b', node()], []} end,
		mnesia_log:append(latest_log, {commit, node(), Decision(presume_abort), [], [], [], [], []}),
		mnesia_log:append(latest_log, Decision(unclear)),
		mnesia:sync_log()`)
	c.PowerOff()
	a.Remove()
	b.Remove()
	c.Boot()
	s.declare([]*lab.Node{c}, `recover_from = "rabbit@c"`)
	s.awaitStuckBoot(c, a, b)
	s.refused("Machines could not be checked", "Mnesia has not started", "max_wait_for_decision")

	s.scene("the setting that the refusal names lets the recovery go on")
	c.Shell(`echo '[{mnesia, [{max_wait_for_decision, 5000}]}].' >/etc/rabbitmq/advanced.config`)
	c.PowerOff()
	c.Boot()
	s.eventually("the recovery is planned", func() bool { return s.Plan().ExitCode == 2 })
	s.converge()
	equal(t, "the number of messages", c.Count("orders"), 5)
}

func TestMemberDiesDuringShrink(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{}, "a", "b", "c", "d")
	a, b, c, d := nodes[0], nodes[1], nodes[2], nodes[3]
	traffic := s.traffic(b, c)
	a.Eval(`spawn(fun Watch() ->
		case rpc:call('rabbit@d', rabbit_boot_state, get, []) of
			ready -> timer:sleep(5), Watch();
			_ -> erlang:halt(137, [{flush, false}])
		end
	end), ok`)

	s.scene("the member that runs the removal dies as the leaver stops, and takes the apply with it")
	s.declare(nodes[:3])
	apply := s.StartApply()
	s.awaitDuring(apply, "the member died", func() bool { return s.Docker("inspect", "--format", "{{.State.Running}}", a.Container) == "false" })
	apply.Kill()
	s.eventually("the leaver has stopped", func() bool { return d.Eval("rabbit_boot_state:get()") == "stopped" })
	equal(t, "the number of members", len(membersOf(b)), 4)
	s.eventually("the killed run's lock has ended", func() bool { return b.Eval("whereis(terraform_cluster_lock)") == "undefined" })

	s.scene("the same configuration finishes")
	s.converge()
	s.expectReplicas(3, "orders", "events")
	equal(t, "whether the leaver runs", d.Running(), false)
	traffic.Verify(a)
}
