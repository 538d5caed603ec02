package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Follower consumes what a Publisher sends to one queue, through whichever node
// takes it. Give a queue a single active consumer, or a reconnect can reorder it.
type Follower struct {
	publisher *Publisher
	feed      *feed
	isStream  bool
	stop      context.CancelFunc

	mu sync.Mutex
	// arrived has each number at its first arrival.
	arrived []int
	seen    map[int]bool
	// offset is that of a stream's next message, and 0 until one has arrived.
	offset    int64
	lastError error
}

// Follow consumes one of the publisher's queues in the background, until it is verified.
func (p *Publisher) Follow(nodes []*Node, queue string, kind Kind) *Follower {
	fed := p.feeds[slices.IndexFunc(p.feeds, func(f *feed) bool { return f.queue == queue })]
	ctx, cancel := context.WithCancel(context.Background())
	f := &Follower{publisher: p, feed: fed, isStream: kind == Stream, stop: cancel, seen: map[int]bool{}}
	p.t.Cleanup(cancel)
	go func() {
		for attempt := 0; ctx.Err() == nil; attempt++ {
			err := f.consumeThrough(ctx, nodes[attempt%len(nodes)].addresses[5672])
			f.mu.Lock()
			f.lastError = err
			f.mu.Unlock()
			time.Sleep(100 * time.Millisecond)
		}
	}()
	return f
}

func (f *Follower) consumeThrough(ctx context.Context, address string) error {
	socket, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return err
	}
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	watchdog := time.AfterFunc(3*patience, func() { _ = socket.Close() })
	_, channel, err := openChannel(socket)
	if err != nil {
		return err
	}
	if err := channel.Qos(50, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume(f.feed.queue, "", false, false, false, false, f.position())
	if watchdog.Stop(); err != nil {
		return err
	}
	for delivery := range deliveries {
		f.note(delivery)
		if err := delivery.Ack(false); err != nil {
			return err
		}
	}
	return errors.New("the subscription has ended")
}

// position skips what a stream held before the publisher began, which grows with a long test.
func (f *Follower) position() amqp.Table {
	switch {
	case !f.isStream:
		return nil
	case f.offset == 0:
		return amqp.Table{"x-stream-offset": f.publisher.began.Add(-time.Second)}
	}
	return amqp.Table{"x-stream-offset": f.offset}
}

func (f *Follower) note(delivery amqp.Delivery) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset, has := delivery.Headers["x-stream-offset"].(int64); has {
		f.offset = offset + 1
	}
	text, ours := strings.CutPrefix(string(delivery.Body), f.feed.id+"-")
	if number, _ := strconv.Atoi(text); ours && !f.seen[number] {
		f.seen[number], f.arrived = true, append(f.arrived, number)
	}
}

// Verify stops the publisher, and fails the test unless every confirmed message
// arrives, and first arrives in the order of the confirms.
func (f *Follower) Verify() {
	f.publisher.t.Helper()
	check(f.publisher.t, f.TryVerify(amqpTimeout))
}

// TryVerify is Verify that returns failure, and waits only so long for a message.
func (f *Follower) TryVerify(wait time.Duration) error {
	defer f.stop()
	f.publisher.Stop()
	confirmed := f.feed.confirmed
	err := retry(wait, func() error {
		f.mu.Lock()
		defer f.mu.Unlock()
		if i := slices.IndexFunc(confirmed, func(number int) bool { return !f.seen[number] }); i >= 0 {
			return errors.Join(fmt.Errorf("%s lost the confirmed message %d, and %d were confirmed", f.feed.queue, confirmed[i], len(confirmed)), f.lastError)
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	next := 0
	for _, number := range f.arrived {
		// One that was not confirmed may land at any time.
		if _, wasConfirmed := slices.BinarySearch(confirmed, number); !wasConfirmed {
			continue
		}
		if number != confirmed[next] {
			return fmt.Errorf("%s delivered message %d where %d was due", f.feed.queue, number, confirmed[next])
		}
		next++
	}
	return nil
}
