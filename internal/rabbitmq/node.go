// Package rabbitmq observes one node and runs one operation on it. Every
// difference between RabbitMQ's versions ends here.
package rabbitmq

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// carrier is a program that takes an Erlang expression to a node.
type carrier string

const (
	erlCall carrier = "erl_call"
	// ctlEval is slow, but shares the node's TLS and IPv6 settings.
	ctlEval carrier = "rabbitmqctl"
)

// route is a way in to a node's VM.
type route struct {
	carrier carrier
	// readsFile has the carrier use whatever the cookie file holds, and not cookie.
	readsFile bool
	cookie    broker.Cookie
	vm        foundVM
}

// foundVM is the VM that the last look found. The zero value has host.sh find it anew.
type foundVM struct {
	// note is host.sh's own, and holds for that incarnation of the VM alone.
	note, incarnation string
}

// Node is one RabbitMQ node. It is safe for concurrent use.
type Node struct {
	name    broker.NodeName
	runner  transport.Runner
	install Install
	// peer carries the calls when there is no runner.
	peer    *Node
	secrets *secrets
	places  atomic.Pointer[Places]

	mu    sync.Mutex
	route route
}

// NewNode returns the node that runs on runner's machine. It connects lazily.
func NewNode(name broker.NodeName, runner transport.Runner, install Install) *Node {
	return &Node{name: name, runner: runner, install: install, secrets: &secrets{}, route: route{carrier: erlCall, readsFile: true}}
}

// Peer returns a node that n is connected to, reached through n. It can do
// all that needs no shell.
func (n *Node) Peer(name broker.NodeName) *Node {
	return &Node{name: name, peer: n, install: n.install, secrets: n.secrets}
}

func (n *Node) currentRoute() route {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.route
}

func (n *Node) setRoute(r route) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.route = r
}

func remaining(ctx context.Context) time.Duration {
	deadline, ok := ctx.Deadline()
	if !ok {
		return time.Hour
	}
	return max(time.Until(deadline), 0)
}

// carry runs source in the VM by one route. The carrier gives up soon after ctx.
func (n *Node) carry(ctx context.Context, verb string, by route, source string) (hostOutput, error) {
	seconds := strconv.Itoa(int(remaining(ctx).Seconds()) + 2)
	if by.readsFile {
		return n.runHostAt(ctx, by.vm, source, verb, string(by.carrier), seconds, "file")
	}
	return n.runHostAt(ctx, by.vm, by.cookie.Reveal()+"\n"+source, verb, string(by.carrier), seconds, "stdin")
}

type relayArgs struct {
	Target broker.NodeName `json:"target"`
	Source string          `json:"source"`
	Limit  int64           `json:"limit"`
}

var relayProgram = compose("operations/relay")

// send tries only the route that last worked: a job must not run twice.
func (n *Node) send(ctx context.Context, source string) ([]byte, error) {
	if n.peer != nil {
		printed, err := evaluate[string](ctx, n.peer, relayProgram, relayArgs{n.name, source, remaining(ctx).Milliseconds()})
		return []byte(printed), err
	}
	output, err := n.carry(ctx, "call", n.currentRoute(), source)
	return output.rest, err
}

// evaluate runs p in the node's VM.
func evaluate[Result, Args any](ctx context.Context, n *Node, p program, args Args) (none Result, err error) {
	defer func() { err = n.secrets.redactError(err) }()
	bound, err := bind(p, n.name, n.install, args)
	if err != nil {
		return none, err
	}
	output, err := n.send(ctx, bound.printing())
	if err != nil {
		return none, err
	}
	reply, err := parseReply[Result](output)
	switch {
	case errors.Is(err, errNoReply):
		return none, fmt.Errorf("%w: %s", err, n.secrets.excerpt(string(output)))
	case err != nil:
		return none, err
	case reply.AnswersAs != "":
		return none, broker.Permanent(fmt.Errorf("the node answers as %s", reply.AnswersAs))
	case reply.Permanent:
		return none, broker.Permanent(errors.New(strings.TrimSpace(reply.Error)))
	case reply.Error != "":
		return none, errors.New(strings.TrimSpace(reply.Error))
	}
	return *reply.Result, nil
}
