package acceptance

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// zoned is a story in examples/zones, where a host's first letter is its zone.
type zoned struct{ *story }

func (z zoned) place(placement string, nodes []*lab.Node) {
	zones := ""
	for _, node := range nodes {
		zones += fmt.Sprintf("%s = %q, ", node.Host, node.Host[:1])
	}
	z.declared = nodes
	z.writeFile("terraform.tfvars", fmt.Sprintf("zones = { %s }\nplacement = %q\ncontainer_prefix = %q\n", zones, placement, z.Network()+"-"))
}

// exposed returns how many queues the loss of each zone would stop.
func (z zoned) exposed() map[string]int {
	z.Helper()
	var health struct {
		Stopped map[string][]struct{} `json:"queues_stopped_by_zone"`
	}
	z.Apply("-refresh-only")
	z.State("data.rabbitmq_cluster_health.main", &health)
	counts := map[string]int{}
	for zone, queues := range health.Stopped {
		counts[zone] = len(queues)
	}
	return counts
}

func (z zoned) expectBalanced() {
	z.Helper()
	equal(z, "the queues that each zone's loss would stop", asJSON(z.exposed()), `{"a":0,"b":0,"c":0}`)
	var status struct{ Replicas, Leaders map[string]int }
	z.State("data.rabbitmq_cluster_status.main", &status)
	z.Logf("replicas: %v, leaders: %v", status.Replicas, status.Leaders)
	if counts := slices.Collect(maps.Values(status.Replicas)); slices.Max(counts)-slices.Min(counts) > 1 || slices.Contains(slices.Collect(maps.Values(status.Leaders)), 0) {
		z.Fatalf("the nodes are not level")
	}
}

func TestZones(t *testing.T) {
	needs(t, "WIDE")
	z := zoned{newStory(t)}
	nodes := z.start(lab.Spec{Config: `quorum_queue.continuous_membership_reconciliation.enabled = true
quorum_queue.continuous_membership_reconciliation.interval = 3000
quorum_queue.continuous_membership_reconciliation.trigger_interval = 1000`}, "a1", "a2", "b1", "b2", "c1", "c2")
	z.copyExamples("zones/*.tf")
	z.place("keep", nodes[:3])
	z.expect(z.Plan(), 2, `The zone "a" has 2 of the 3 members`)
	z.Apply()
	var queues []string
	declare := func(kind lab.Kind, args amqp.Table, count int) {
		for range count {
			queues = append(queues, fmt.Sprint(kind, len(queues)))
			nodes[0].Declare(queues[len(queues)-1], kind, args)
		}
	}
	declare(lab.Quorum, nil, 10)
	declare(lab.Stream, nil, 2)
	traffic := z.StartPublisher(nodes[:3], queues[8:]...)

	z.scene("new nodes get nothing under keep")
	z.place("keep", nodes)
	z.Apply()
	equal(t, "the queues that each zone's loss would stop", asJSON(z.exposed()), `{"a":12,"b":0,"c":0}`)

	z.scene("a killed apply, and the one that finishes it")
	z.place("balanced", nodes)
	apply := z.StartApply()
	z.awaitDuring(apply, "it adds replicas", func() bool { return z.timesLogged("add ") > 0 })
	apply.Kill()
	z.Apply("-lock=false")
	z.settled()
	z.expectReplicas(3, queues...)
	z.expectBalanced()

	z.scene("queues that clients declare, and one that RabbitMQ grows")
	declare(lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 3}, 8)
	nodes[0].Ctl("set_policy", "grown", "^quorum0$", `{"target-group-size": 5}`)
	z.eventually("RabbitMQ has grown the queue", func() bool { return len(replicasOf(nodes[0])["quorum0"]) == 5 })
	catalog := z.inventoryOf(nodes[0], broker.InventoryScope{Catalog: true}).Queues
	equal(t, "the queue's target size", catalog[slices.IndexFunc(catalog, func(q broker.Queue) bool { return q.ID == broker.NewQueueID("/", "quorum0") })].Target, 5)
	z.printsAsShown(z.expect(z.Plan(), 2), "zones", "place replicas on rabbit@")
	z.expect(z.Run("apply", lab.PlanFile), 0)
	z.settled()
	z.expectReplicas(5, "quorum0")
	z.expectBalanced()

	z.scene("the action does the same once")
	declare(lab.Quorum, nil, 8)
	z.place("keep", nodes)
	z.writeFile("action.tf", "action \"rabbitmq_rebalance\" \"all\" {\n  config {\n    nodes = rabbitmq_cluster.main.nodes\n    replicas = true\n  }\n}\n")
	z.Apply()
	z.expect(z.TryApply("-invoke=action.rabbitmq_rebalance.all"), 0, "replicas to place")
	z.expectBalanced()
	// A stream is read through a node that has a replica, which a follower looks for.
	for queue, kind := range map[string]lab.Kind{"quorum8": lab.Quorum, "quorum9": lab.Quorum, "stream10": lab.Stream, "stream11": lab.Stream} {
		traffic.Follow(nodes, queue, kind).Verify()
	}

	for lost := range slices.Chunk(nodes, 2) {
		z.scene("the zone " + lost[0].Host[:1] + " is killed")
		for _, node := range lost {
			node.PowerOff()
		}
		rest := slices.DeleteFunc(slices.Clone(nodes), func(node *lab.Node) bool { return strings.HasPrefix(node.Host, lost[0].Host[:1]) })
		// It returns once every queue has confirmed a message.
		z.StartPublisher(rest, queues...).Stop()
		z.Apply()
		z.eventually("every replica is back", func() bool { return asJSON(z.exposed()) == `{"a":0,"b":0,"c":0}` })
	}
}

// The stream coordinator loses track of a replica that is still starting when the next
// election ends. Moving the writer holds one, and removing its replica holds another.
func TestStreamElectionsWaitForSlowReplicas(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	nodes := s.start(lab.Spec{}, "a", "b", "c", "d")
	s.declare(nodes)
	s.Apply()
	nodes[3].Declare("events", lab.Stream, nil)
	nodes[3].Publish("events", 10)
	for _, node := range nodes {
		node.Eval(`logger:add_primary_filter(slow_start, {fun(#{msg := Message}, _) ->
			string:find(io_lib:format("~0p", [Message]), "osiris replica starting") =:= nomatch orelse timer:sleep(1000),
			ignore
		end, []})`)
	}
	s.declare(nodes[:3])
	s.converge("forget rabbit@d")
	s.expectReplicas(3, "events")
	started := 0
	for _, node := range nodes {
		started += len(regexp.MustCompile(`replica started on \S+ in 2 `).FindAllString(s.Docker("logs", node.Container), -1))
	}
	equal(t, "the replicas that started under the moved writer", started, 3)
}

// RabbitMQ leaves such a consumer subscribed, and sends it nothing more: from 4.0, only if the replica was the writer.
func TestAStreamsConsumerLearnsThatItsReplicaIsGone(t *testing.T) {
	needs(t, "WIDE")
	for _, version := range []string{"3.10.8", mnesia, khepri, newest} {
		t.Run(version, func(t *testing.T) {
			s, nodes := formed(t, lab.Spec{Version: version}, "a", "b", "c")
			a, c := nodes[0], nodes[2]
			bystander := c.Dial()
			// A stream's first writer is on the node that declares it.
			for stream, writer := range map[string]*lab.Node{"replica": a, "writer": c} {
				s.scene("the consumer reads from the " + stream)
				writer.Declare(stream, lab.Stream, nil)
				traffic := s.StartPublisher(nodes, stream)
				follower := traffic.Follow([]*lab.Node{c, a}, stream, lab.Stream)
				consumers := func(node *lab.Node) string {
					return node.Eval(`length(ets:match(consumer_created, {{{'_', '_', '_', <<"` + stream + `">>}, '_', '_'}, '_', '_', '_', '_', '_', '_'}))`)
				}
				s.eventually("the consumer has subscribed", func() bool { return consumers(c) == "1" })
				var amqp10 wire
				if version == khepri || version == newest {
					amqp10 = dialAMQP10(t, c).subscribeAMQP10(stream)
				}
				failures, err := s.driverOf(a).MoveReplicas(t.Context(), []broker.Move{{Queue: broker.NewQueueID("/", stream), Node: broker.NodeName(c.Name)}})
				if err != nil || len(failures) > 0 {
					t.Fatal(err, failures)
				}
				s.eventually("the consumer has moved", func() bool { return consumers(a) == "1" })
				follower.Verify()
				if amqp10.Conn != nil {
					amqp10.ask("", map[string]string{"replica": amqp10Detach, "writer": amqp10Close}[stream])
				}
			}
			equal(t, "whether another client's connection is closed", bystander.IsClosed(), false)
		})
	}
}
