package acceptance

import (
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestRetire(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		s, nodes := formed(t, spec, "a", "b", "c")
		a, b, c := nodes[0], nodes[1], nodes[2]
		b.Declare("on-b", lab.Classic, nil)
		c.Declare("on-c", lab.Classic, nil)
		c.Declare("single", lab.Quorum, map[string]any{"x-quorum-initial-group-size": 1})
		traffic := s.StartPublisher(nodes, "orders", "events", "on-b", "on-c", "single")

		s.scene("two of three retire, and their machines can go")
		s.extra["b"], s.extra["c"] = []string{"retire = true"}, []string{"retire = true", `instance_id = "1"`}
		s.declare(nodes)
		s.declared = nodes[:1]
		s.expect(s.Plan(), 2, "Queues move to other nodes", `classic queue "on-c"`)
		s.converge("retire rabbit@b", "retire rabbit@c")
		s.extra["c"] = []string{"retire = true", `instance_id = "2"`}
		s.declare(nodes)
		s.declared = nodes[:1]
		s.expect(s.Plan(), 2)
		c.Replace(spec)
		s.expect(s.Run("apply", lab.PlanFile), 0)
		s.settled()

		s.scene("they return, and a dissolve moves everything to one of them")
		clear(s.extra)
		s.declare(nodes, `on_destroy = "dissolve"`, `seed_node = "rabbit@c"`)
		s.converge("join rabbit@b", "join rabbit@c")
		s.Destroy()
		equal(t, "whether the former home runs", a.Running(), false)
		traffic.Verify(c)
	})
}

func TestRetiringAmidShortLivedQueues(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		s, nodes := formed(t, spec, "a", "b")
		b := nodes[1]
		b.Eval(`[spawn(fun() ->
			group_leader(whereis(init), self()),
			Name = rabbit_misc:r(<<"/">>, queue, integer_to_binary(Number)),
			(fun Again() ->
				{new, Queue} = rabbit_amqqueue:declare(Name, true, false, [], none, <<"test">>),
				rabbit_amqqueue:delete(Queue, false, false, <<"test">>),
				application:get_env(rabbit, calm, false) orelse Again()
			end)()
		end) || Number <- lists:seq(1, 4)], ok`)
		s.extra["b"] = []string{"retire = true"}
		s.declare(nodes)
		sawQueues := false
		for range 15 {
			sawQueues = strings.Contains(s.expect(s.Plan(), 2).Raw, "Queues move to other nodes") || sawQueues
		}
		equal(t, "whether a plan saw a short-lived queue", sawQueues, true)
		b.Eval("application:set_env(rabbit, calm, true)")
		s.declared = nodes[:1]
		s.converge("retire rabbit@b")
	})
}

func TestVolumeOfAClusterNode(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{}, "a", "b", "c")
	c := nodes[2]
	c.Declare("local", lab.Classic, nil)
	traffic := s.StartPublisher(nodes, "orders", "events", "local")
	onMachine := func(id string) {
		s.extra["c"] = []string{`volume_id = "disk"`, `instance_id = "` + id + `"`}
		s.declare(nodes)
	}
	onMachine("1")
	s.Apply()

	s.scene("a new container on the old volume")
	onMachine("2")
	s.expect(s.Plan(), 2, "wait for rabbit@c to come back on its volume")
	c.Rename(c.Host)
	s.expect(s.Run("apply", lab.PlanFile), 0)
	s.settled()
	traffic.Verify(c)

	s.scene("one without it")
	onMachine("3")
	s.expect(s.Plan(), 2)
	c.Replace(lab.Spec{})
	s.expect(s.Run("apply", lab.PlanFile), 1, "Node came back without its data")
}
