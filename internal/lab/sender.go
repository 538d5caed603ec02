package lab

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Load is what a Sender publishes.
type Load struct {
	Exchange, Key string
	// Size is each body's, in bytes.
	Size int
	// Count ends the sending. With 0, Stop does.
	Count int
	// Interval is the time between messages. With 0 they go as fast as they are confirmed.
	Interval    time.Duration
	Unconfirmed bool
	Transient   bool
}

// Sender publishes numbered messages on one channel. Unlike a Publisher it has
// many on their way, and never tries again.
type Sender struct {
	t      TB
	id     string
	cancel context.CancelFunc
	done   chan struct{}

	// These belong to the goroutine until done is closed.
	sent    int
	longest time.Duration
	err     error
}

// StartSender publishes through n in the background.
func (n *Node) StartSender(load Load) *Sender {
	n.lab.t.Helper()
	conn := n.Dial()
	channel, err := conn.Channel()
	check(n.lab.t, err)
	if !load.Unconfirmed {
		check(n.lab.t, channel.Confirm(false))
	}
	ctx, cancel := context.WithCancel(context.Background())
	n.lab.t.Cleanup(cancel)
	s := &Sender{t: n.lab.t, id: fmt.Sprintf("%s/%s through %s (%s)", load.Exchange, load.Key, n.Host, randomID()), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		defer hangUp(conn)
		s.err = s.send(ctx, channel, load)
	}()
	return s
}

func (s *Sender) send(ctx context.Context, channel *amqp.Channel, load Load) error {
	type inFlight struct {
		confirm *amqp.DeferredConfirmation
		since   time.Time
	}
	window := make(chan inFlight, 1000)
	var rejected int
	var confirming sync.WaitGroup
	confirming.Go(func() {
		for message := range window {
			if !message.confirm.Wait() {
				rejected++
			}
			s.longest = max(s.longest, time.Since(message.since))
		}
	})

	message := amqp.Publishing{AppId: s.id, DeliveryMode: amqp.Persistent, Body: make([]byte, load.Size)}
	if load.Transient {
		message.DeliveryMode = amqp.Transient
	}
	var err error
	for err == nil && ctx.Err() == nil && (load.Count == 0 || s.sent < load.Count) {
		message.MessageId = strconv.Itoa(s.sent)
		next := inFlight{since: time.Now()}
		if next.confirm, err = channel.PublishWithDeferredConfirm(load.Exchange, load.Key, false, false, message); next.confirm != nil {
			window <- next
		}
		s.sent++
		time.Sleep(load.Interval)
	}
	close(window)
	confirming.Wait()
	if err == nil && rejected > 0 {
		return fmt.Errorf("%d of %d messages for %q were rejected", rejected, s.sent, load.Key)
	}
	if err != nil {
		return err
	}
	return channel.Close()
}

// Wait returns once Count messages are confirmed, and fails the test if any was not.
func (s *Sender) Wait() *Sender {
	s.t.Helper()
	select {
	case <-s.done:
		check(s.t, s.err)
	case <-time.After(10 * amqpTimeout):
		s.t.Fatalf("lab: a sender still waits for its confirms")
	}
	return s
}

// Stop ends the sending like Wait, and returns the longest wait for a confirm.
func (s *Sender) Stop() time.Duration {
	s.t.Helper()
	s.cancel()
	return s.Wait().longest
}
