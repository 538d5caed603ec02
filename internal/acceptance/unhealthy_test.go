package acceptance

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestPluginsOfAJoiner(t *testing.T) {
	s := newStory(t)
	spec := lab.Spec{
		Plugins: []string{"rabbitmq_shovel"}, Config: "load_definitions = /etc/rabbitmq/definitions.json",
		Files: map[string]string{"/etc/rabbitmq/definitions.json": `{
			"vhosts": [{"name": "/"}], "users": [{"name": "guest", "password": "guest", "tags": "administrator"}],
			"permissions": [{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
			"parameters": [{"vhost": "/", "component": "shovel", "name": "local",
				"value": {"src-uri": "amqp://localhost", "src-queue": "in", "dest-uri": "amqp://localhost", "dest-queue": "out"}}]}`},
	}
	if wide() {
		spec.Version = newest
	}
	nodes := s.start(spec, "a", "b")
	a, b := nodes[0], nodes[1]
	for _, node := range nodes {
		s.eventually("the shovel has connected", func() bool {
			return node.Eval("{length(rabbit_networking:local_connections()), length(rabbit_amqqueue:list())}") == "{2, 2}"
		})
	}
	s.declare(nodes, `seed_node = "rabbit@a"`)

	s.part(t, "a node's own shovel is no client", func(s *story) {
		s.expect(s.Plan(), 2)
		client := b.Dial()
		defer client.Close()
		s.refused("1 client connection")
	})

	s.part(t, "the cluster's exchanges need their plugin on the joiner", func(s *story) {
		const plugin = "rabbitmq_consistent_hash_exchange"
		a.CLI("rabbitmq-plugins", "enable", plugin)
		a.Eval(`rabbit_exchange:declare(rabbit_misc:r(<<"/">>, exchange, <<"shards">>), 'x-consistent-hash', true, false, false, [], <<"test">>)`)
		s.refused("Node cannot join this cluster", plugin)
		b.CLI("rabbitmq-plugins", "enable", plugin)
		s.converge()
	})
}

func TestUnhealthyMembers(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Version: mnesia, Config: "cluster_partition_handling = pause_minority"}, "a", "b")
	a, b := nodes[0], nodes[1]
	b.Declare("local", lab.Classic, nil)
	b.Publish("local", 3)
	const roll = `restart_triggers = { config = "1" }`

	s.part(t, "a vhost has crashed", func(s *story) {
		b.Eval(`[supervisor:terminate_child(rabbit_vhost_sup_sup, Pid) || {_, Pid, _, _} <- supervisor:which_children(rabbit_vhost_sup_sup)]`)
		defer b.Ctl("restart_vhost")
		s.declare(nodes[:1], "allow_majority_change = true")
		s.refused("its vhost is down", "restart_vhost")
		s.declare(nodes, roll)
		s.refused("Node is not healthy", `vhost "/" is down`)
	})

	s.part(t, "a disk alarm", func(s *story) {
		s.change(b, "rabbit_disk_monitor:set_disk_free_limit(1 bsl 60)", "rabbit_disk_monitor:set_disk_free_limit(50000000)")
		s.declare(nodes, roll)
		s.expect(s.Plan(), 2, "rabbit@b", "disk alarm")
	})

	s.part(t, "pause_minority stops the other of two nodes", func(s *story) {
		s.declare(nodes, roll)
		s.expect(s.Plan(), 2, "pause_minority")
		channel, err := b.Dial().Channel()
		if err == nil {
			err = channel.Publish("", "local", false, false, amqp.Publishing{DeliveryMode: amqp.Transient})
		}
		if err != nil {
			s.Fatal(err)
		}
		s.eventually("the message is there", func() bool { return b.Count("local") == 4 })
		s.refused("pause_minority", "1 transient message")
		equal(s, "whether the first node runs", a.Running(), true)
	})
}

// messagesInReplica counts what the node's own replica of a quorum queue has, whatever its leader has.
func messagesInReplica(node *lab.Node, queue string) string {
	return node.Eval(`element(2, element(2, ra:local_query({'%2F_` + queue + `', node()}, fun rabbit_fifo:query_messages_total/1)))`)
}

// A node that is killed within a second of getting a replica boots with an empty one, which the leader takes for up to date.
func TestAnIdleQueueRefillsAReplicaThatACrashEmptied(t *testing.T) {
	needs(t, "WIDE")
	for _, version := range []string{"3.10.8", mnesia, khepri} {
		t.Run(version, func(t *testing.T) {
			s, nodes := formed(t, lab.Spec{Version: version}, "a", "b", "c")
			a, c := nodes[0], nodes[2]
			a.Declare("idle", lab.Quorum, nil)
			a.Publish("idle", 5)
			s.eventually("the replica has the messages", func() bool { return messagesInReplica(c, "idle") == "5" })
			s.eventually("it is emptied, and no late write fills it again", func() bool {
				return c.Eval(`ok = ra:force_delete_server(quorum_queues, {'%2F_idle', node()}),
					{ok, Queue} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"idle">>)),
					{[_], []} = rabbit_quorum_queue:recover(<<"/">>, [Queue]),
					timer:sleep(1000),
					{ok, {{Applied, _}, _}, _} = ra:local_query({'%2F_idle', node()}, fun erlang:is_tuple/1),
					Applied`) == "0"
			})
			s.extra["a"] = []string{"maintenance = true"}
			s.declare(nodes, `timeouts = { update = "20s" }`)
			s.Apply()
			equal(t, "its messages once another replica has been drained", messagesInReplica(c, "idle"), "5")
		})
	}
}
