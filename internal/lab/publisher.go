package lab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	publishInterval = 20 * time.Millisecond
	// patience is how long a publisher waits for a node before it tries the next.
	patience = 2 * time.Second
)

// Publisher sends numbered messages in the background, like a careful client,
// and remembers which ones the cluster confirmed.
type Publisher struct {
	t       TB
	began   time.Time
	feeds   []*feed
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Report is what a Publisher experienced.
type Report struct {
	Confirmed    int
	LongestPause Pause
	Reconnects   int
}

// Pause is a time in which a queue gave no confirm.
type Pause struct {
	Queue  string
	Began  time.Time
	Length time.Duration
}

// String gives the time as the provider's log does.
func (p Pause) String() string {
	return fmt.Sprintf("%s on %s, from %s", p.Length, p.Queue, p.Began.UTC().Format("15:04:05.000"))
}

// StartPublisher publishes to each queue through the first node, and moves to
// the next whenever one fails. It returns once each queue has confirmed a message.
func (l *Lab) StartPublisher(nodes []*Node, queues ...string) *Publisher {
	l.t.Helper()
	addresses := make([]string, len(nodes))
	for i, n := range nodes {
		addresses[i] = n.addresses[5672]
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Publisher{t: l.t, began: time.Now(), cancel: cancel}
	l.t.Cleanup(func() { p.Stop() })

	for _, queue := range queues {
		f := &feed{queue: queue, id: randomID(), flowing: make(chan struct{})}
		p.feeds = append(p.feeds, f)
		p.running.Go(func() { f.run(ctx, addresses) })
	}
	for _, f := range p.feeds {
		select {
		case <-f.flowing:
		case <-time.After(amqpTimeout):
			p.Stop()
			l.t.Fatalf("lab: %s confirmed no message: %v", f.queue, f.lastError)
		}
	}
	return p
}

// Stop ends publishing. It may be called again.
func (p *Publisher) Stop() Report {
	p.cancel()
	p.running.Wait()
	var report Report
	for _, f := range p.feeds {
		report.Confirmed += len(f.confirmed)
		report.Reconnects += f.reconnects
		if f.longestPause.Length > report.LongestPause.Length {
			report.LongestPause = f.longestPause
		}
	}
	return report
}

// Missing stops the publisher, reads the queues through a node, and returns the
// numbers of the confirmed messages that each one lacks. The messages stay.
func (p *Publisher) Missing(node *Node) map[string][]int {
	p.t.Helper()
	p.Stop()
	missing := map[string][]int{}
	for _, f := range p.feeds {
		unseen := make(map[string]int, len(f.confirmed))
		for _, number := range f.confirmed {
			unseen[f.body(number)] = number
		}
		// A queue that is electing a leader refuses consumers for a moment.
		check(p.t, retry(30*time.Second, func() error {
			err := node.browse(f.queue, 3*quietTime, func(body string) bool {
				delete(unseen, body)
				return len(unseen) > 0
			})
			if errors.Is(err, errNoQueue) {
				return nil
			}
			return err
		}))
		if len(unseen) > 0 {
			missing[f.queue] = slices.Sorted(maps.Values(unseen))
		}
	}
	return missing
}

// Verify fails the test if any confirmed message is Missing.
func (p *Publisher) Verify(node *Node) {
	p.t.Helper()
	var losses []error
	for queue, numbers := range p.Missing(node) {
		losses = append(losses, fmt.Errorf("%s lost %d confirmed messages, starting with %v", queue, len(numbers), numbers[:min(len(numbers), 10)]))
	}
	check(p.t, errors.Join(losses...))
}

// feed is the publishing to one queue. Only its goroutine touches it until that ends.
type feed struct {
	queue string
	id    string
	// flowing is closed at the first confirm.
	flowing chan struct{}

	sent         int
	confirmed    []int
	lastConfirm  time.Time
	longestPause Pause
	reconnects   int
	lastError    error
}

func (f *feed) body(number int) string { return fmt.Sprintf("%s-%d", f.id, number) }

func (f *feed) run(ctx context.Context, addresses []string) {
	defer f.endPause()
	tick := time.NewTicker(publishInterval)
	defer tick.Stop()
	for attempt := 0; ctx.Err() == nil; attempt++ {
		if err := f.publishThrough(ctx, addresses[attempt%len(addresses)], tick.C); err != nil {
			f.lastError = err
			<-tick.C
		}
	}
}

func (f *feed) endPause() {
	now := time.Now()
	if length := now.Sub(f.lastConfirm); !f.lastConfirm.IsZero() && length > f.longestPause.Length {
		f.longestPause = Pause{f.queue, f.lastConfirm, length}
	}
	f.lastConfirm = now
}

func (f *feed) publishThrough(ctx context.Context, address string, tick <-chan time.Time) error {
	socket, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return err
	}
	defer socket.Close()
	watchdog := time.AfterFunc(patience, func() { _ = socket.Close() })
	defer watchdog.Stop()

	conn, channel, err := openChannel(socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := channel.Confirm(false); err != nil {
		return err
	}
	returns := channel.NotifyReturn(make(chan amqp.Return, 1))
	if f.sent > 0 {
		f.reconnects++
	}

	for ctx.Err() == nil {
		watchdog.Reset(patience)
		f.sent++
		confirm, err := publish(channel, f.queue, f.body(f.sent))
		if err != nil {
			return err
		}
		// An unroutable message is returned first, and then confirmed all the same.
		if !confirm.Wait() || len(returns) > 0 {
			return fmt.Errorf("message %d was refused, returned or not confirmed in time", f.sent)
		}
		if f.confirmed = append(f.confirmed, f.sent); len(f.confirmed) == 1 {
			close(f.flowing)
		}
		f.endPause()
		<-tick
	}
	return nil
}
