package acceptance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func drained(node *lab.Node) bool {
	return node.Eval("rabbit_maintenance:is_being_drained_local_read(node())") == "true"
}

func TestRollingRestart(t *testing.T) { onKhepriFirst(t, rollingRestart) }

func rollingRestart(t *testing.T, spec lab.Spec) {
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	a.Declare("pair", lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 2})
	traffic := s.traffic(a, b, c)

	s.scene("maintenance drains a node, and keeps a second from following")
	s.extra["c"] = []string{"maintenance = true"}
	s.declare(nodes)
	s.converge("drain rabbit@c")
	equal(t, "whether it is drained", drained(c), true)
	s.expectStatus(s.cluster().Status, a)
	s.extra["b"] = s.extra["c"]
	s.declare(nodes)
	s.refused("Node cannot be spared", `quorum queue "orders" in vhost "/", with 1 of 3 replicas left`)
	clear(s.extra)
	s.declare(nodes)
	s.converge("revive rabbit@c")
	equal(t, "whether it is drained", drained(c), false)

	s.scene("a roll that is killed resumes with the nodes that are left")
	before := []string{incarnation(a), incarnation(b), incarnation(c)}
	s.declare(nodes, `restart_triggers = { config = "2" }`)
	s.expect(s.Plan(), 2, "Queues pause while their node is away", `"pair"`)
	apply := s.during("drain rabbit@b")
	s.eventually("the node is drained", func() bool { return drained(b) || s.timesLogged("restart rabbit@b") > 0 })
	apply.Kill()
	first := incarnation(a)
	s.converge()
	equal(t, "the node that was done", incarnation(a), first)
	for i, node := range nodes {
		if incarnation(node) == before[i] || drained(node) {
			t.Errorf("%s did not restart, or is still drained", node.Name)
		}
	}
	t.Logf("longest pause in confirms: %s", traffic.Stop().LongestPause)
	traffic.Verify(a)

	s.scene("the actions restart and rebalance, and say what they do")
	s.Write(s.clusterHCL(nodes, `restart_triggers = { config = "2" }`) + `
action "rabbitmq_rolling_restart" "one" {
  config { nodes = { "rabbit@a" = local.nodes["rabbit@a"] } }
}
action "rabbitmq_rebalance" "all" {
  config { nodes = local.nodes }
}`)
	s.expect(s.TryApply("-invoke=action.rabbitmq_rolling_restart.one"), 0, "drain rabbit@a", "restart rabbit@a")
	if incarnation(a) == first {
		t.Error("the action did not restart the node")
	}
	for _, queue := range strings.Fields("q1 q2 q3 q4 q5 q6") {
		b.Declare(queue, lab.Quorum, nil)
	}
	s.expect(s.TryApply("-invoke=action.rabbitmq_rebalance.all"), 0, "rebalance leaders")
	s.eventually("every node leads a queue", func() bool {
		return a.Eval("length(lists:usort([amqqueue:qnode(Q) || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) =:= rabbit_quorum_queue]))") == "3"
	})
	s.quiet()
}

func TestUpgradeInPlace(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Layout: lab.Package, Version: mnesia}, "a", "b", "c")
	traffic := s.traffic(nodes...)

	s.scene("the new version is installed, and a roll through the init script starts it")
	for _, node := range nodes {
		node.Upgrade(khepri)
	}
	s.declare(nodes, `restart_triggers = { version = "4.2" }`, `timeouts = { update = "5m" }`)
	s.converge("restart rabbit@a", "restart rabbit@b", "restart rabbit@c")
	s.expectStatus(s.cluster().Status, nodes[0])
	equal(t, "the version", nodes[0].Eval("rabbit_misc:version()"), `"`+khepri+`"`)
	t.Logf("longest pause in confirms during the roll: %s", traffic.Stop().LongestPause)
	migration := s.traffic(nodes...)
	s.moveToKhepri(`restart_triggers = { version = "4.2" }`)
	t.Logf("longest pause in confirms during the move to Khepri: %s", migration.Stop().LongestPause)
	migration.Verify(nodes[0])
	traffic.Verify(nodes[0])
}

func (s *story) moveToKhepri(attributes ...string) {
	s.Helper()
	s.scene("the feature flags are enabled on request, and not before")
	onKhepri := func() string { return s.declared[0].Eval("rabbit_khepri:is_enabled()") }
	equal(s, "whether Khepri is on", onKhepri(), "false")
	s.declare(s.declared, append(attributes, "enable_feature_flags = true")...)
	s.expect(s.Plan(), 2, "khepri_db (irreversible)")
	s.converge()
	equal(s, "whether Khepri is on", onKhepri(), "true")
}

func TestUpgradeByReplacement(t *testing.T) {
	needs(t, "WIDE")
	s, old := formed(t, lab.Spec{Version: mnesia}, "a", "b", "c")
	fresh := s.Launch(lab.Spec{Version: khepri}, "d", "e", "f")
	traffic := s.traffic(append(old, fresh...)...)

	s.scene("4.2 nodes take over from 3.13")
	s.declare(fresh, "allow_majority_change = true")
	s.converge()
	s.expectReplicas(3, "orders", "events")
	s.moveToKhepri()
	traffic.Verify(fresh[0])

	s.scene("an old node is then refused, with the flags named")
	late := s.start(lab.Spec{Version: mnesia}, "g")
	s.declare(append(fresh, late...))
	s.refused("Node cannot join this cluster", "rabbit@g (RabbitMQ 3.13.7) cannot join", "too old for the cluster's feature flags", "rabbitmq_4.2.0")
}
