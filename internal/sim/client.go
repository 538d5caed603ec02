package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
)

// Fault is how one call goes wrong.
type Fault string

// The faults.
const (
	// Fail has no effect, and says so.
	Fail Fault = "fail"
	// Reject is Fail with an error that waiting cannot cure.
	Reject Fault = "reject"
	// Ignore has no effect, and reports success.
	Ignore Fault = "ignore"
	// Stall has no effect, and no answer either.
	Stall Fault = "stall"
	// Halfway does a part of the work, or where there are no parts loses the reply.
	Halfway Fault = "halfway"
	// Late answers so late that the answer is stale.
	Late Fault = "late"
)

// call is the nth call of a method on a node, counted from 1. Always matches all.
type call struct {
	node   name
	method string
	nth    int
}

// Always injects a fault into every call.
const Always = -1

// Inject makes the nth call of a method of converge.Node go wrong on a node.
func (s *Sim) Inject(node broker.NodeName, method string, nth int, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[call{node, method, nth}] = fault
}

// ClearFaults undoes every Inject.
func (s *Sim) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.faults)
}

// Client is one Terraform process.
type Client struct {
	sim    *Sim
	number int
	killed atomic.Bool
}

// Client starts a process.
func (s *Sim) Client() *Client {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients++
	return &Client{sim: s, number: s.clients}
}

// Kill is SIGKILL: no later call reaches a node, so nothing is undone or unlocked.
func (c *Client) Kill() { c.killed.Store(true) }

// Node returns the way to a machine.
func (c *Client) Node(of broker.NodeName) converge.Node {
	return &node{Sim: c.sim, client: c, name: of}
}

// Fleet returns the way to some machines.
func (c *Client) Fleet(addressed broker.Names) converge.Fleet {
	fleet := converge.Fleet{Nodes: map[name]converge.Node{}, RunID: fmt.Sprint("run ", c.number)}
	for _, each := range addressed {
		fleet.Nodes[each] = c.Node(each)
	}
	return fleet
}

type node struct {
	*Sim
	client *Client
	name   name
	// via carries the calls, if the node's own machine does not.
	via *node
}

func (n *node) Peer(peer name) converge.Node { return &node{n.Sim, n.client, peer, n} }

// place is where a call does its work.
type place int

const (
	onMachine place = iota
	inVM
	// asJob also takes time, during which observations show it.
	asJob
)

const jobTime = 300 * time.Millisecond

var errInjected = errors.New("an injected fault")

// do carries one call to the node, and its answer back.
func (n *node) do(ctx context.Context, method string, where place, work func(m *machine, halfway bool) error) error {
	// No two calls arrive at the same instant, so that a run can be repeated.
	host := n.name.Host()
	if err := sleep(ctx, 10*time.Millisecond+time.Duration(host[0])*10*time.Microsecond+time.Duration(n.client.number)); err != nil {
		return err
	}
	delay, err := n.arrive(method, where, work)
	return cmp.Or(sleep(ctx, delay), err)
}

func sleep(ctx context.Context, duration time.Duration) error {
	timed, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	<-timed.Done()
	return ctx.Err()
}

// arrive returns how long the answer takes.
func (n *node) arrive(method string, where place, work func(m *machine, halfway bool) error) (time.Duration, error) {
	const forEver = 24 * time.Hour
	n.mu.Lock()
	defer n.mu.Unlock()
	n.advance()
	counted := call{n.name, method, 0}
	n.calls[counted]++
	fault := cmp.Or(n.faults[call{n.name, method, n.calls[counted]}], n.faults[call{n.name, method, Always}])

	m := n.machines[n.name]
	switch {
	case n.client.killed.Load():
		return 0, errors.New("killed")
	case m == nil || m.gone || n.via == nil && m.noShell:
		return 0, errors.New("no route to host")
	case m.frozen || fault == Stall:
		return forEver, nil
	case n.via != nil && (where == onMachine && method != "Observe" || !n.linked(n.machines[n.via.name], m)):
		return 0, errors.New("no answer through a peer")
	case where != onMachine && !m.vm:
		return 0, errors.New("the node did not reply")
	case fault == Fail:
		return 0, errInjected
	case fault == Reject:
		return 0, broker.Permanent(errInjected)
	case fault == Ignore:
		return 0, nil
	}

	var delay time.Duration
	if where == asJob {
		if m.currentJob() != "" {
			return 0, errors.New("an earlier command still runs on the node")
		}
		if n.changer != n.client && time.Now().Before(n.changeEnds) {
			n.violate("%s runs on %s during another run's step", method, n.name)
		}
		delay, m.job, m.jobEnds = jobTime, method, time.Now().Add(jobTime)
		n.changer, n.changeEnds = n.client, m.jobEnds
	}
	err := work(m, fault == Halfway)
	n.sweep()
	switch fault {
	case Halfway:
		err = errInjected
	case Late:
		delay += 3 * time.Second
	}
	return delay, err
}

func (m *machine) currentJob() string {
	if time.Now().Before(m.jobEnds) {
		return m.job
	}
	return ""
}

func (m *machine) currentLock() string {
	if time.Now().Before(m.lockEnds) {
		return m.lock
	}
	return ""
}

func (n *node) Lock(ctx context.Context, token string, lease time.Duration) (held bool, err error) {
	err = n.do(ctx, "Lock", inVM, func(m *machine, _ bool) error {
		if held = m.currentLock() == "" || m.lock == token; held {
			m.lock, m.lockEnds = token, time.Now().Add(lease)
		}
		return nil
	})
	return held, err
}

func (n *node) Renew(ctx context.Context, token string, lease time.Duration) error {
	return n.do(ctx, "Renew", inVM, func(m *machine, _ bool) error {
		if m.currentLock() == token {
			m.lockEnds = time.Now().Add(lease)
		}
		return nil
	})
}

func (n *node) Unlock(ctx context.Context, token string) error { return n.Renew(ctx, token, 0) }
