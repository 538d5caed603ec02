package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Kind is a queue type.
type Kind string

// The queue types.
const (
	Classic Kind = "classic"
	Quorum  Kind = "quorum"
	Stream  Kind = "stream"
)

const (
	amqpTimeout = time.Minute
	// quietTime without a delivery is taken for the end of a queue.
	quietTime = 2 * time.Second
)

func amqpURL(address string) string { return "amqp://guest:guest@" + address + "/" }

// Dial connects as guest. The connection is closed when the test ends.
func (n *Node) Dial() *amqp.Connection {
	n.lab.t.Helper()
	conn, err := amqp.Dial(amqpURL(n.addresses[5672]))
	check(n.lab.t, err)
	n.lab.t.Cleanup(func() { hangUp(conn) })
	return conn
}

// hangUp does not wait long for a node that is frozen or gone.
func hangUp(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(2 * time.Second)) }

// withChannel leaves no connection behind, since a node with clients is not blank.
func (n *Node) withChannel(use func(*amqp.Channel) error) error {
	conn, err := amqp.Dial(amqpURL(n.addresses[5672]))
	if err != nil {
		return err
	}
	defer hangUp(conn)
	defer time.AfterFunc(amqpTimeout, func() { hangUp(conn) }).Stop()
	channel, err := conn.Channel()
	if err != nil {
		return err
	}
	return use(channel)
}

// Declare makes a durable queue whose home or leader is this node.
func (n *Node) Declare(name string, kind Kind, args amqp.Table) {
	n.lab.t.Helper()
	// Every version places a queue where its client is, unless told otherwise.
	all := amqp.Table{"x-queue-type": string(kind)}
	maps.Copy(all, args)
	check(n.lab.t, n.withChannel(func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare(name, true, false, false, false, all)
		return err
	}))
}

// Publish sends persistent messages to a queue and waits for their confirms.
func (n *Node) Publish(queue string, count int) {
	n.lab.t.Helper()
	check(n.lab.t, n.withChannel(func(channel *amqp.Channel) error {
		if err := channel.Confirm(false); err != nil {
			return err
		}
		returns := channel.NotifyReturn(make(chan amqp.Return, count))
		confirms := make([]*amqp.DeferredConfirmation, count)
		for i := range confirms {
			var err error
			if confirms[i], err = publish(channel, queue, fmt.Sprint(i)); err != nil {
				return err
			}
		}
		for _, confirm := range confirms {
			if !confirm.Wait() || len(returns) > 0 {
				return fmt.Errorf("%s did not accept a message for %s", n.Name, queue)
			}
		}
		return nil
	}))
}

func publish(channel *amqp.Channel, queue, body string) (*amqp.DeferredConfirmation, error) {
	message := amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
	return channel.PublishWithDeferredConfirmWithContext(context.Background(), "", queue, true, false, message)
}

// Count returns how many messages a queue has ready, or a stream holds.
func (n *Node) Count(queue string) int {
	n.lab.t.Helper()
	stream, err := n.isStream(queue)
	check(n.lab.t, err)
	count := 0
	if stream {
		// A stream's own count lags by seconds.
		check(n.lab.t, n.browse(queue, quietTime, func(string) bool { count++; return true }))
		return count
	}
	check(n.lab.t, n.withChannel(func(channel *amqp.Channel) error {
		state, err := channel.QueueDeclarePassive(queue, true, false, false, false, nil)
		count = state.Messages
		return err
	}))
	return count
}

var errNoQueue = errors.New("no such queue")

func (n *Node) isStream(queue string) (bool, error) {
	out, err := n.TryEval(fmt.Sprintf(`case rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<%q/utf8>>)) of
		{ok, Q} -> amqqueue:get_type(Q); {error, not_found} -> not_found end`, queue))
	if out == "not_found" {
		return false, fmt.Errorf("%s on %s: %w", queue, n.Name, errNoQueue)
	}
	return strings.Contains(out, "stream"), err
}

// browse shows each message's body to visit, until that returns false or the
// queue has been quiet for a while. The messages stay in the queue.
func (n *Node) browse(queue string, quiet time.Duration, visit func(body string) bool) error {
	stream, err := n.isStream(queue)
	if err != nil {
		return err
	}
	var args amqp.Table
	if stream {
		args = amqp.Table{"x-stream-offset": "first"}
	}
	return n.withChannel(func(channel *amqp.Channel) error {
		// Quorum queues take "no limit" to mean 2000, so ask for the largest
		// limit, and add a consumer whenever the last one is full.
		const prefetch = math.MaxUint16
		if err := channel.Qos(prefetch, 0, false); err != nil {
			return err
		}
		var deliveries <-chan amqp.Delivery
		for seen := 0; ; seen++ {
			if seen == 0 || !stream && seen%prefetch == 0 {
				if deliveries, err = channel.Consume(queue, "", false, false, false, false, args); err != nil {
					return err
				}
			}
			select {
			case <-time.After(quiet):
				return nil
			case delivery, ok := <-deliveries:
				if !ok {
					return fmt.Errorf("%s stopped delivering %s", n.Name, queue)
				}
				if !visit(string(delivery.Body)) {
					return nil
				}
				// On a stream this removes nothing, and only asks for more.
				if stream {
					if err := delivery.Ack(false); err != nil {
						return err
					}
				}
			}
		}
	})
}

// openChannel leaves the socket to its caller, who closes it to end any call of the client.
func openChannel(socket net.Conn) (*amqp.Connection, *amqp.Channel, error) {
	conn, err := amqp.DialConfig(amqpURL(socket.RemoteAddr().String()), amqp.Config{Dial: func(_, _ string) (net.Conn, error) { return socket, nil }})
	if err != nil {
		return nil, nil, err
	}
	channel, err := conn.Channel()
	return conn, channel, err
}
