package acceptance

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

func (m moving) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m moving) channel(node *lab.Node) *amqp.Channel {
	m.Helper()
	channel, err := node.Dial().Channel()
	m.must(err)
	m.must(channel.Confirm(false))
	return channel
}

func (m moving) send(channel *amqp.Channel, exchange, key string, message amqp.Publishing) (confirmed bool) {
	m.Helper()
	confirm, err := channel.PublishWithDeferredConfirm(exchange, key, false, false, message)
	m.must(err)
	return confirm.Wait()
}

func persistent(body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
}

// put publishes a persistent message for each word.
func (m moving) put(channel *amqp.Channel, queue, words string) {
	m.Helper()
	for word := range strings.FieldsSeq(words) {
		equal(m, "the confirm of "+word, m.send(channel, "", queue, persistent(word)), true)
	}
}

func (m moving) get(channel *amqp.Channel, queue string) amqp.Delivery {
	m.Helper()
	delivery, found, err := channel.Get(queue, false)
	m.must(err)
	equal(m, "whether "+queue+" has a message", found, true)
	return delivery
}

// word is a message's body, with a star if it is a redelivery.
func word(delivery amqp.Delivery) string {
	if delivery.Redelivered {
		return string(delivery.Body) + "*"
	}
	return string(delivery.Body)
}

// expectContent empties a queue.
func (m moving) expectContent(channel *amqp.Channel, queue, want string) {
	m.Helper()
	var words []string
	for {
		delivery, found, err := channel.Get(queue, true)
		m.must(err)
		if !found {
			break
		}
		words = append(words, word(delivery))
	}
	equal(m, "the content of "+queue, strings.Join(words, " "), want)
}

// subscribe asks for a cancel. Before 4.0, the broker would otherwise subscribe again by itself.
func (m moving) subscribe(channel *amqp.Channel, queue string) <-chan amqp.Delivery {
	m.Helper()
	deliveries, err := channel.Consume(queue, "only", false, false, false, false, amqp.Table{"x-cancel-on-ha-failover": true})
	m.must(err)
	return deliveries
}

// next gives false if the consumer was cancelled.
func (m moving) next(deliveries <-chan amqp.Delivery) (amqp.Delivery, bool) {
	m.Helper()
	select {
	case delivery, open := <-deliveries:
		return delivery, open
	case <-time.After(10 * time.Second):
		m.Fatal("a consumer got neither a message nor a cancel")
		return amqp.Delivery{}, false
	}
}

// queueCase fills a queue before the move, and returns the check for after it.
type queueCase struct {
	arguments             amqp.Table
	transient, autoDelete bool
	fill                  func(m moving, channel *amqp.Channel, queue string) (check func())
}

func withDeadLetters(arguments amqp.Table) amqp.Table {
	maps.Copy(arguments, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	return arguments
}

var queueCases = map[string]queueCase{
	"properties":          {fill: moving.fillWithProperties},
	"priorities":          {arguments: amqp.Table{"x-max-priority": 3}, fill: moving.fillWithPriorities},
	"settled-out-of-turn": {fill: moving.fillAndSettleSome},
	"bound":               {fill: moving.fillThroughBinding},
	"expiring":            {arguments: amqp.Table{"x-expires": 600000}, fill: moving.fillWithTimeToLive},
	"full":                {arguments: withDeadLetters(amqp.Table{"x-max-length": 2}), fill: moving.fillBeyondLimit},
	"overdue":             {arguments: withDeadLetters(amqp.Table{"x-message-ttl": 300}), fill: moving.fillAndKeepPastExpiry},
	"rejected-late":       {arguments: withDeadLetters(amqp.Table{}), fill: moving.fillAndRejectLate},
	"single-active":       {arguments: amqp.Table{"x-single-active-consumer": true}, autoDelete: true, fill: moving.fillAndSubscribe},
	"kept-by-a-consumer":  {arguments: amqp.Table{"x-expires": 1000}, fill: moving.fillAndOutstayExpiry},
	"immediate":           {arguments: withDeadLetters(amqp.Table{"x-message-ttl": 0}), fill: moving.subscribeAndFillLater},
	"echo":                {fill: moving.fillFromItsConsumer},
	"transient":           {transient: true, fill: moving.fillPlainly},
	"lazy":                {arguments: amqp.Table{"x-queue-mode": "lazy"}, fill: moving.fillPlainly},
	"version-2":           {arguments: amqp.Table{"x-queue-version": 2}, fill: moving.fillPlainly},
	"ünï \"code\". ok":    {fill: moving.fillPlainly},
}

// keepsEverything moves a queue for each property that a move must keep.
func (m moving) keepsEverything() {
	m.scene("what a move keeps")
	m.other.Declare("dead", lab.Classic, nil)
	queues := slices.Sorted(maps.Keys(queueCases))
	declaring := m.channel(m.source)
	declare := func(queue string) {
		c := queueCases[queue]
		_, err := declaring.QueueDeclare(queue, !c.transient, c.autoDelete, false, false, c.arguments)
		m.must(err)
	}
	var checks []func()
	for _, queue := range queues {
		declare(queue)
		checks = append(checks, queueCases[queue].fill(m, m.channel(m.other), queue))
	}
	held := m.inventoryOf(m.source, broker.InventoryScope{})
	lazy := held.Replicas[broker.NewQueueID("/", "lazy")]
	equal(m, "a queue's size", lazy.Bytes, 3)
	equal(m, "why a queue cannot be moved", lazy.Immovable, "")
	equal(m, "whether the node has room", held.Room != nil && held.Room.Disk > 0 && held.Room.Memory > 0, true)

	m.source.Declare("replicated", lab.Quorum, nil)
	m.move(append(queues, "never declared", "dead", "replicated")...)
	_, err := declaring.QueueDelete("replicated", false, false, false)
	m.must(err)
	m.expectHome(m.target, queues...)
	m.expectHome(m.other, "dead")
	for i, queue := range queues {
		// The broker refuses this if an argument differs.
		declare(queue)
		checks[i]()
	}
	m.expectContent(declaring, "dead", "")
}

func (m moving) fillPlainly(channel *amqp.Channel, queue string) func() {
	m.put(channel, queue, "a b c")
	return func() { m.expectContent(channel, queue, "a b c") }
}

func (m moving) fillWithProperties(channel *amqp.Channel, queue string) func() {
	var sent []amqp.Publishing
	// RabbitMQ stores a message by its size and its persistence.
	for _, size := range []int{0, 100, 5000, 5 << 20} {
		for _, mode := range []uint8{amqp.Transient, amqp.Persistent} {
			message := amqp.Publishing{
				Headers: amqp.Table{"size": int32(size), "nested": amqp.Table{"list": []any{"x", true}}}, ContentType: "a/b", ContentEncoding: "c",
				DeliveryMode: mode, Priority: 7, CorrelationId: "d", ReplyTo: "e", Expiration: "600000", MessageId: "f",
				Timestamp: time.Unix(1700000000, 0), Type: "g", UserId: "guest", AppId: "h", Body: bytes.Repeat([]byte{mode}, size),
			}
			m.send(channel, "", queue, message)
			sent = append(sent, message)
		}
	}
	return func() {
		for _, want := range sent {
			d := m.get(channel, queue)
			got := amqp.Publishing{
				Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
				Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId,
				Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId,
			}
			equal(m, "whether a body is whole", bytes.Equal(d.Body, want.Body), true)
			if want.Body = nil; !reflect.DeepEqual(got, want) || d.Redelivered || d.RoutingKey != queue {
				m.Fatalf("got %+v for %q (redelivered: %v), want %+v", got, d.RoutingKey, d.Redelivered, want)
			}
		}
	}
}

func (m moving) fillWithPriorities(channel *amqp.Channel, queue string) func() {
	send := func(priority uint8, body string) {
		m.send(channel, "", queue, amqp.Publishing{DeliveryMode: amqp.Persistent, Priority: priority, Body: []byte(body)})
	}
	for i, priority := range []uint8{1, 3, 0, 9, 1} {
		send(priority, strconv.Itoa(i))
	}
	m.get(channel, queue)
	return func() {
		send(2, "later")
		m.expectContent(channel, queue, "1* 3 later 0 4 2")
	}
}

func (m moving) fillAndSettleSome(channel *amqp.Channel, queue string) func() {
	m.put(channel, queue, "kept acked requeued dropped ready")
	_, acked, requeued, dropped := m.get(channel, queue), m.get(channel, queue), m.get(channel, queue), m.get(channel, queue)
	m.must(acked.Ack(false))
	m.must(requeued.Reject(true))
	m.must(dropped.Reject(false))
	return func() { m.expectContent(channel, queue, "kept* requeued* ready") }
}

func (m moving) fillThroughBinding(channel *amqp.Channel, queue string) func() {
	m.source.Eval(`ok = rabbit_policy:set(<<"/">>, <<"two">>, <<"^bound$">>,
		[{<<"max-length">>, 2}, {<<"overflow">>, <<"reject-publish">>}], 0, <<"queues">>, <<"test">>)`)
	m.must(channel.QueueBind(queue, "some.*", "amq.topic", false, nil))
	send := func(body string) bool {
		return m.send(channel, "amq.topic", "some.key", amqp.Publishing{Body: []byte(body)})
	}
	send("a")
	return func() {
		equal(m, "the confirms up to the policy's limit and beyond", fmt.Sprint(send("b"), send("c")), "true false")
		m.expectContent(channel, queue, "a b")
	}
}

// The expiry is read from the queue's head, where waiting for it would take long or be inexact.
func (m moving) fillWithTimeToLive(channel *amqp.Channel, queue string) func() {
	m.send(channel, "", queue, amqp.Publishing{DeliveryMode: amqp.Persistent, Expiration: "300000"})
	expiry := func(node *lab.Node) time.Time {
		printed := node.Eval(fmt.Sprintf(`begin {ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<%q>>)),
			gen_server2:with_state(amqqueue:get_pid(Q), fun(State) -> integer_to_list(element(16, State)) end) end`, queue))
		micros, err := strconv.ParseInt(strings.Trim(printed, `"`), 10, 64)
		m.must(err)
		return time.UnixMicro(micros)
	}
	before := expiry(m.source)
	return func() {
		if shift := expiry(m.target).Sub(before); shift.Abs() > 100*time.Millisecond {
			m.Fatalf("a message's expiry moved by %s", shift)
		}
	}
}

func (m moving) fillBeyondLimit(channel *amqp.Channel, queue string) func() {
	m.put(channel, queue, "a")
	m.get(channel, queue)
	m.put(channel, queue, "b c")
	return func() { m.expectContent(channel, queue, "a* b c") }
}

func (m moving) fillAndKeepPastExpiry(channel *amqp.Channel, queue string) func() {
	deliveries := m.subscribe(channel, queue)
	m.put(channel, queue, "a")
	m.next(deliveries)
	time.Sleep(300 * time.Millisecond)
	return func() { m.expectContent(channel, queue, "a*") }
}

func (m moving) fillAndOutstayExpiry(channel *amqp.Channel, queue string) func() {
	deliveries := m.subscribe(channel, queue)
	m.put(channel, queue, "a")
	m.next(deliveries)
	return func() {
		time.Sleep(1200 * time.Millisecond)
		m.expectContent(channel, queue, "a*")
	}
}

func (m moving) subscribeAndFillLater(channel *amqp.Channel, queue string) func() {
	m.subscribe(channel, queue)
	return func() {
		m.put(channel, queue, "a")
		m.expectContent(channel, queue, "a")
	}
}

func (m moving) fillAndRejectLate(channel *amqp.Channel, queue string) func() {
	m.put(channel, queue, "a b")
	stale := m.get(channel, queue)
	return func() {
		fresh := m.get(channel, queue)
		m.must(stale.Reject(false))
		m.must(fresh.Reject(true))
		// From 4.1 on, a get can overtake a rejection on the way to another node.
		m.eventually("the message is requeued", func() bool { return m.other.Count(queue) == 2 })
		m.expectContent(channel, queue, "a* b")
	}
}

func (m moving) fillAndSubscribe(channel *amqp.Channel, queue string) func() {
	deliveries := m.subscribe(channel, queue)
	m.put(channel, queue, "a")
	m.next(deliveries)
	return func() {
		_, open := m.next(deliveries)
		equal(m, "whether the consumer is still subscribed", open, false)
		again, _ := m.next(m.subscribe(channel, queue))
		equal(m, "the first delivery", word(again), "a*")
		m.must(channel.Cancel("only", false))
		m.eventually("the queue has deleted itself", func() bool {
			return m.other.Eval(fmt.Sprintf(`element(1, rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<%q>>)))`, queue)) == "error"
		})
	}
}

// Before 4.0, a channel that publishes to the new process overlooks the end of the old one.
func (m moving) fillFromItsConsumer(channel *amqp.Channel, queue string) func() {
	deliveries, err := channel.Consume(queue, "", true, false, false, false, amqp.Table{"x-cancel-on-ha-failover": true})
	m.must(err)
	cancelled := make(chan amqp.Delivery)
	go func() {
		defer close(cancelled)
		for m.Context().Err() == nil && channel.Publish("", queue, false, false, amqp.Publishing{}) == nil {
			select {
			case _, open := <-deliveries:
				if !open {
					return
				}
			case <-time.After(time.Millisecond):
			}
			time.Sleep(time.Millisecond)
		}
	}()
	return func() { m.next(cancelled) }
}
