package lab

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Receiver consumes what Senders publish and checks its order. It passes over
// other messages, and subscribes again when the broker cancels it.
type Receiver struct {
	t       TB
	queue   string
	repeats bool

	mu sync.Mutex
	// next is the number that each sender's next new message must have.
	next       map[string]int
	duplicates int
	hurried    bool
	err        error
}

// StartReceiver consumes through n in the background, and pauses after each message.
func (n *Node) StartReceiver(queue string, pause time.Duration) *Receiver {
	n.lab.t.Helper()
	return n.startReceiver(queue, pause, false)
}

// StartReceiverOfRepeats also takes duplicates that were published twice, and so are no redeliveries.
func (n *Node) StartReceiverOfRepeats(queue string) *Receiver {
	n.lab.t.Helper()
	return n.startReceiver(queue, 0, true)
}

func (n *Node) startReceiver(queue string, pause time.Duration, repeats bool) *Receiver {
	n.lab.t.Helper()
	channel, err := n.Dial().Channel()
	check(n.lab.t, err)
	check(n.lab.t, channel.Qos(100, 0, false))
	r := &Receiver{repeats: repeats, t: n.lab.t, queue: queue, next: map[string]int{}}
	deliveries, err := channel.Consume(queue, "receiver", false, false, false, false, nil)
	check(n.lab.t, err)
	go func() {
		for err == nil {
			r.consume(deliveries, pause)
			deliveries, err = channel.Consume(queue, "receiver", false, false, false, false, nil)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.fail(err)
	}()
	return r
}

func (r *Receiver) consume(deliveries <-chan amqp.Delivery, pause time.Duration) {
	for delivery := range deliveries {
		if hurried := r.note(delivery); !hurried {
			time.Sleep(pause)
		}
		// Acknowledging several at once mixes deliveries from before and after a cancel.
		// A failure shows at the next subscription.
		_ = delivery.Ack(true)
	}
}

func (r *Receiver) note(delivery amqp.Delivery) (hurried bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	number, err := strconv.Atoi(delivery.MessageId)
	switch next := r.next[delivery.AppId]; {
	case delivery.AppId == "":
	case err != nil:
		r.fail(err)
	case number == next:
		r.next[delivery.AppId]++
	case number > next:
		r.fail(fmt.Errorf("message %d of %s came where %d was due", number, delivery.AppId, next))
	case delivery.Redelivered || r.repeats:
		r.duplicates++
	default:
		r.fail(fmt.Errorf("message %d came again, and not as a redelivery", number))
	}
	return r.hurried
}

func (r *Receiver) fail(err error) {
	if r.err == nil {
		r.err = fmt.Errorf("%s: %w", r.queue, err)
	}
}

// Verify stops the senders, and fails the test unless all that they sent arrives
// in each one's order. It returns how many messages came twice.
func (r *Receiver) Verify(senders ...*Sender) (duplicates int) {
	r.t.Helper()
	r.mu.Lock()
	r.hurried = true
	r.mu.Unlock()
	for _, s := range senders {
		s.Stop()
	}
	var failure error
	check(r.t, retry(amqpTimeout, func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		duplicates, failure = r.duplicates, r.err
		for _, s := range senders {
			if failure == nil && r.next[s.id] != s.sent {
				return fmt.Errorf("%s delivered %d of %d messages", r.queue, r.next[s.id], s.sent)
			}
		}
		return nil
	}))
	check(r.t, failure)
	return duplicates
}
