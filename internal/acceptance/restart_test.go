package acceptance

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

const isDrained = "rabbit_maintenance:is_being_drained_local_read(node())"

func drained(node *lab.Node) bool {
	return node.Eval(isDrained) == "true"
}

func TestRollingRestart(t *testing.T) { onKhepriFirst(t, rollingRestart) }

func rollingRestart(t *testing.T, spec lab.Spec) {
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	a.Declare("pair", lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 2})
	traffic := s.traffic(a, b, c)

	s.scene("maintenance drains a node, moves its stream's writer, and keeps a second from following")
	c.Declare("written-on-c", lab.Stream, nil)
	writer := func() string {
		return a.Eval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"written-on-c">>)), atom_to_list(amqqueue:qnode(Q))`)
	}
	equal(t, "the writer", writer(), `"rabbit@c"`)
	s.extra["c"] = []string{"maintenance = true"}
	s.declare(nodes)
	s.converge("drain rabbit@c")
	equal(t, "whether it is drained", drained(c), true)
	s.eventually("the writer has moved", func() bool { return writer() != `"rabbit@c"` })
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
	s.eventually("the node is drained", func() bool {
		// It may be stopping already.
		answer, _ := b.TryEval(isDrained)
		return answer == "true" || s.timesLogged("restart rabbit@b") > 0
	})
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

func TestUnderSystemd(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Layout: lab.Package, Systemd: true}, "a", "b", "c")
	a, c := nodes[0], nodes[2]
	traffic := s.traffic(nodes...)

	s.scene("a stopped unit is started")
	c.Shell("systemctl stop rabbitmq-server")
	s.converge("start rabbit@c")

	s.scene("a rotation and a roll leave each VM to its unit")
	before := incarnation(a)
	s.withCookie = []string{`value_wo = "under-systemd"`}
	s.declare(nodes, `restart_triggers = { n = "1" }`, `timeouts = { update = "5m" }`)
	s.converge()
	for _, node := range nodes {
		equal(t, "the unit's state", node.Shell("systemctl is-active rabbitmq-server"), "active")
	}
	if incarnation(a) == before {
		t.Error("the node did not restart")
	}
	traffic.Verify(a)

	s.scene("a node that was forgotten while down, and that systemd keeps restarting, rejoins with consent")
	c.Shell("systemctl stop rabbitmq-server")
	a.Ctl("forget_cluster_node", c.Name)
	c.Shell("! systemctl start rabbitmq-server")
	s.declare(nodes, `restart_triggers = { n = "1" }`, consent(c))
	s.expect(s.converge("rejoin rabbit@c", "give up data on rabbit@c"), 0, "Data was moved aside")
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(c)
}
