package acceptance

import (
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

// These last through a batch. Clients work on the first two, and the rest give placement a choice.
var replicatedQueues = []string{"orders", "events", "idle1", "idle2", "idle3"}

var singleConsumer = amqp.Table{"x-single-active-consumer": true}

func (c *chaos) declareReplicatedQueues() {
	c.declared[0].Declare("orders", lab.Quorum, singleConsumer)
	c.declared[1].Declare("events", lab.Stream, nil)
	for _, queue := range replicatedQueues[2:] {
		c.declared[2].Declare(queue, lab.Quorum, nil)
	}
}

// plantLoss shows that a loss is noticed.
func (c *chaos) plantLoss() {
	traffic := c.StartPublisher(c.declared, "orders", "events")
	traffic.Stop()
	onChannel(c, c.declared[0], func(channel *amqp.Channel) error { _, err := channel.QueuePurge("orders", false); return err })
	if traffic.Follow(c.declared, "orders", lab.Quorum).TryVerify(2*time.Second) == nil {
		c.Fatal("the check passes after a purge")
	}
	traffic.Follow(c.declared, "events", lab.Stream).Verify()
}

// clients publish and consume during one round.
type clients struct {
	*story
	publisher *lab.Publisher
	followers []*lab.Follower
	retained  string
}

// startClients gives a node a classic queue that is consumed, one that only fills, and a retained message.
func (c *chaos) startClients(home *lab.Node, outage time.Duration) *clients {
	home.Declare("jobs", lab.Classic, singleConsumer)
	home.Declare("archive", lab.Classic, nil)
	started := &clients{story: c.story, retained: fmt.Sprint(c.random.Int())}
	sensor := connectMQTT(c, home, "guest", false)
	sensor.retain("reading", started.retained, "")
	equal(c, "the retained message", sensor.retained("reading"), started.retained)
	_ = sensor.Close()
	syncTables(home)

	started.publisher = c.StartPublisher(c.shape.nodes(), "orders", "events", "jobs", "archive")
	consumed := map[string]lab.Kind{"orders": lab.Quorum, "jobs": lab.Classic}
	// The stream coordinator forgets the consumers of a node that it loses, and they then wait for ever.
	if outage < longOutage {
		consumed["events"] = lab.Stream
	}
	for queue, kind := range consumed {
		started.followers = append(started.followers, started.publisher.Follow(c.shape.nodes(), queue, kind))
	}
	return started
}

// verify requires every confirmed message in order, and returns their number. It leaves nothing on one node alone.
func (c *clients) verify() int {
	confirmed := c.publisher.Stop().Confirmed
	afterwards := []*lab.Follower{c.publisher.Follow(c.declared, "archive", lab.Classic), c.publisher.Follow(c.declared, "events", lab.Stream)}
	// These come first, to tell a loss from a consumer that has stalled.
	for _, follower := range append(afterwards, c.followers...) {
		follower.Verify()
	}
	isRetained := false
	for _, node := range c.declared {
		reader := connectMQTT(c, node, "guest", false)
		isRetained = reader.retained("reading") == c.retained || isRetained
		reader.retain("reading", "", "")
		_ = reader.Close()
		syncTables(node)
	}
	equal(c, "whether a member has the retained message", isRetained, true)
	c.deleteQueues(c.declared[0], "jobs", "archive")
	return confirmed
}

// syncTables saves at once what RabbitMQ saves by a timer: retained messages every 2 s, and the
// names of new replicas twice a second. A crash before that is not the provider's loss.
func syncTables(node *lab.Node) { node.Eval("lists:foreach(fun dets:sync/1, dets:all())") }
