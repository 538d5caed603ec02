package acceptance

import (
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestReplacedMachines(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, replacedMachines)
}

func replacedMachines(t *testing.T, spec lab.Spec) {
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	id := s.cluster().ID
	s.extra["a"] = []string{`instance_id = "i-1"`}
	s.declare(nodes)
	s.Apply()
	traffic := s.traffic(b, c, a)

	s.scene("the first node comes back blank, with a cookie of its own")
	a.Replace(spec)
	s.extra["a"] = []string{`instance_id = "i-2"`}
	s.declare(nodes)
	s.convergeAsModelled("replaced", spec, "rejoin rabbit@a")
	s.expectReplicas(3, "orders", "events")
	equal(t, "the cluster's ID", s.cluster().ID, id)

	s.scene("another comes back blank with the cluster's cookie, behind Terraform's back")
	spec.Cookie = cookieOf(b)
	b.Replace(spec)
	b.AwaitBoot()
	// Khepri takes such a node back by itself, with its queues but not its part of the stream coordinator.
	s.converge(map[string]string{khepri: "restore the stream coordinator on rabbit@b", mnesia: "rejoin rabbit@b"}[spec.Version])
	s.expectReplicas(3, "orders", "events")

	s.scene("a host's name changes")
	c.Rename("e")
	c.AwaitBoot()
	s.quiet("Node answers under another name", "runs rabbit@e")
	s.declare(nodes)
	applied := s.convergeAsModelled("renamed", spec, "join rabbit@e", "forget rabbit@c")
	s.expect(applied, 0, "Data of another node name found", "/var/lib/rabbitmq/mnesia/rabbit@c")
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(c)
}

func TestDrift(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, drift)
}

func drift(t *testing.T, spec lab.Spec) {
	// Every 30 s, the stream coordinator would drop a former member by itself, and save the provider a step.
	spec.Env = map[string]string{"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-rabbit stream_tick_interval 600000"}
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	traffic := s.traffic(a, b)

	s.scene("an application is stopped")
	c.Ctl("stop_app")
	s.convergeAsModelled("stopped", spec, "start rabbit@c")

	s.scene("a service is stopped, and stays so in maintenance")
	c.Stop()
	s.extra["c"] = []string{"maintenance = true"}
	s.declare(nodes)
	s.Apply()
	s.quiet()
	equal(t, "whether the node runs", c.Running(), false)
	s.extra["c"] = nil
	s.declare(nodes)
	s.converge("revive rabbit@c")

	s.scene("a node is reset by hand")
	c.Eval("rabbit:stop()")
	c.Ctl("reset")
	c.Eval("rabbit:start()")
	s.convergeAsModelled("reset", spec, "join rabbit@c")
	s.expectReplicas(3, "orders", "events")

	s.scene("a node is forgotten by hand")
	c.Eval("rabbit:stop()")
	a.Ctl("forget_cluster_node", c.Name)
	if spec.Version == mnesia {
		// Only on Khepri does the forget reset the node.
		s.quiet("Node was forgotten and cannot boot")
		s.declare(nodes, consent(c))
	}
	s.converge()
	s.expectReplicas(3, "orders", "events")
	s.declare(nodes)
	s.Apply()

	s.scene("a node that was forgotten while down cannot boot, and rejoins with consent")
	c.Stop()
	a.Ctl("forget_cluster_node", c.Name)
	c.Boot()
	if spec.Version == mnesia {
		// The boot fails. Until then, there is a moment when the node cannot say whom it remembers.
		s.Docker("wait", c.Container)
	}
	s.eventually("the plan names the cause", func() bool { return strings.Contains(s.Plan().Text, "thinks it's clustered with rabbit@a, rabbit@b") })
	s.declare(nodes, consent(c))
	s.expect(s.convergeAsModelled("forgotten", spec, "rejoin rabbit@c", "give up data on rabbit@c"), 0, "Data was moved aside")
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(c)
}

func TestOutages(t *testing.T) { onKhepriFirst(t, outages) }

func outages(t *testing.T, spec lab.Spec) {
	s, nodes := formed(t, spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	traffic := s.traffic(a, b)

	s.scene("a member is frozen")
	c.Pause()
	// Erlang itself would wait a minute for it.
	if plan := s.quiet("Cluster is partitioned", "rabbit@a cannot see rabbit@c"); plan.Took > 10*time.Second {
		t.Errorf("the plan waited %s for a frozen node", plan.Took)
	}
	c.Unpause()

	s.scene("a member is cut off, and no change runs")
	c.Cut(a, b)
	s.quiet("Cluster is partitioned", "rabbit@c cannot see rabbit@a, rabbit@b")
	s.declare(nodes, `name = "renamed"`, `timeouts = { update = "5s" }`)
	s.expect(s.TryApply(), 1, "Cluster is partitioned")
	c.Heal()
	s.declare(nodes)
	s.eventually("the partition has healed", func() bool { return !strings.Contains(s.quiet().Text, "Warning") })
	traffic.Verify(c)

	s.scene("the whole cluster is down, and one node waits for its peers")
	c.Stop()
	b.Stop()
	a.Stop()
	c.Boot()
	s.awaitStuckBoot(c, a, b)
	s.convergeAsModelled("outage", spec, "start rabbit@a", "start rabbit@b")
	traffic.Verify(c)

	s.scene("the majority, with the node that stopped last, is gone for good")
	c.Stop()
	a.Remove()
	b.Remove()
	c.Boot()
	s.awaitStuckBoot(c, a, b)
	s.Apply("-refresh-only")
	equal(t, "the nodes last seen to run", asJSON(s.cluster().Status["running_nodes"]), `["rabbit@a","rabbit@b"]`)
	s.declare([]*lab.Node{c})
	s.refused("Machines could not be checked", "rabbit@c is booting", "set recover_from")
	s.declare([]*lab.Node{c}, `recover_from = "rabbit@c"`)
	applied := s.convergeAsModelled("recovery", spec, "recover from rabbit@c, losing what had not reached it", "forget rabbit@a", "forget rabbit@b")
	s.expect(applied, 0, "Recovery may lose data")
	traffic.Verify(c)
	c.Publish("orders", 1)
	c.Publish("events", 1)
}

func TestSplit(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, split)
}

func split(t *testing.T, spec lab.Spec) {
	s := newStory(t)
	nodes := s.start(spec, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	s.declare(nodes[1:])
	s.Apply()
	s.Destroy()

	s.scene("two sides with data are reported, each with its contents")
	a.Declare("orders", lab.Quorum, nil)
	a.Declare("events", lab.Stream, nil)
	b.Declare("stray", lab.Quorum, nil)
	b.Publish("stray", 4)
	traffic := s.traffic(a, b)
	s.declare(nodes)
	s.refused("Nodes form separate clusters", `The side of rabbit@a holds`, `The side of rabbit@b, rabbit@c holds`, `"stray" in vhost "/", with 4 messages`)

	s.scene("they merge once one side is blank")
	b.Ctl("delete_queue", "stray")
	s.convergeAsModelled("merge", spec)
	s.expectReplicas(3, "orders", "events")

	s.scene("an unlisted member is forgotten on request, and three nodes go to one")
	s.expect(s.Run("state", "rm", theCluster), 0)
	s.declare([]*lab.Node{b, c})
	s.Apply()
	equal(t, "the number of members", len(s.cluster().Members), 3)
	s.declare([]*lab.Node{c}, `unlisted_nodes = "forget"`)
	s.refused("Change touches a majority")
	traffic.Stop()
	later := s.StartPublisher([]*lab.Node{c}, "orders")
	s.declare([]*lab.Node{c}, `unlisted_nodes = "forget"`, "allow_majority_change = true")
	s.convergeAsModelled("shrink", spec, "forget rabbit@b", "forget rabbit@a")
	equal(t, "whether the unlisted node runs", a.Running(), false)
	later.Verify(c)
	traffic.Verify(c)

	s.scene("a cluster of two dissolves")
	s.declare([]*lab.Node{b, c}, `on_destroy = "dissolve"`)
	s.converge("join rabbit@b")
	s.Destroy()
	equal(t, "the members", strings.Join(membersOf(b), " "), b.Name)
	equal(t, "whether the other runs", c.Running(), false)
	traffic.Verify(b)
}

func TestImageChange(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, imageChange)
}

func imageChange(t *testing.T, spec lab.Spec) {
	s, old := formed(t, spec, "a", "b", "c")
	fresh := s.Launch(spec, "d", "e", "f")
	traffic := s.traffic(append(old, fresh...)...)

	s.scene("replacing every machine in place is refused at plan time")
	machines := func(image string) {
		s.Write(s.clusterHCL(old) + "resource \"terraform_data\" \"machine\" {\n  triggers_replace = \"" + image + "\"\n}\n")
	}
	machines("one")
	s.Apply()
	for _, node := range old {
		s.extra[node.Host] = []string{"instance_id = terraform_data.machine.id"}
	}
	machines("one")
	s.Apply()
	machines("two")
	s.refused("Change touches a majority", "the metadata store keeps 0 of 3")

	s.scene("with consent, and machines that stay, three new nodes take over from three old ones in one apply")
	clear(s.extra)
	s.declare(old)
	s.Apply()
	s.declare(fresh, "allow_majority_change = true", consent(old...))
	s.convergeAsModelled("takeover", spec, "join rabbit@d", "join rabbit@e", "join rabbit@f", "forget rabbit@a", "forget rabbit@b", "forget rabbit@c",
		"give up data on rabbit@a", "give up data on rabbit@b", "give up data on rabbit@c")
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(fresh[0])
}

func TestPausedMinority(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Version: mnesia, Config: "cluster_partition_handling = pause_minority\nnet_ticktime = 5"}, "a", "b", "c")
	a, b, c := nodes[0], nodes[1], nodes[2]
	traffic := s.traffic(a, b)

	s.scene("a node that has paused itself is not started")
	c.Cut(a, b)
	s.eventually("the plan names the pause", func() bool { return strings.Contains(s.Plan().Text, "rabbit@c has paused itself") })
	s.quiet()

	s.scene("it resumes by itself")
	c.Heal()
	c.AwaitBoot()
	s.settled()
	traffic.Verify(c)
}
