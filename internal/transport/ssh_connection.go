package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"golang.org/x/crypto/ssh"
)

// connection is one authenticated SSH connection.
type connection struct {
	ctx     context.Context // ends, with the reason, when the connection does
	drop    context.CancelCauseFunc
	client  *ssh.Client
	hostKey ssh.PublicKey

	sessions atomic.Int32  // open now
	waiting  chan struct{} // held by the one caller that polls a server at its MaxSessions
	idle     chan *session // the one that is kept for the next command
}

// handshake logs in over socket, which it closes when the connection ends.
func (p *Pool) handshake(ctx context.Context, socket net.Conn, address string, config ssh.ClientConfig) (*connection, error) {
	c := &connection{waiting: make(chan struct{}, 1), idle: make(chan *session, 1)}
	c.ctx, c.drop = context.WithCancelCause(p.ctx)
	// A socket through a bastion has no deadlines, so every limit closes it instead.
	context.AfterFunc(c.ctx, func() { _ = socket.Close() })
	defer context.AfterFunc(ctx, func() { c.drop(context.Cause(ctx)) })()
	watched := &watchedSocket{Conn: socket, limit: p.timings.silence}
	watched.timer = time.AfterFunc(watched.limit, func() { c.drop(fmt.Errorf("the server was silent for %s", watched.limit)) })

	check := config.HostKeyCallback
	var firstExchange sync.Once
	config.HostKeyCallback = func(host string, remote net.Addr, key ssh.PublicKey) error {
		if err := check(host, remote, key); err != nil {
			return broker.Permanent(err)
		}
		firstExchange.Do(func() {
			c.hostKey = key
			// An agent may now wait for its owner to approve the signature.
			watched.setLimit(p.timings.login)
		})
		return nil
	}
	conn, channels, requests, err := ssh.NewClientConn(watched, address, &config)
	if err != nil {
		c.drop(err)
		return nil, context.Cause(c.ctx)
	}
	watched.setLimit(p.timings.silence)
	c.client = ssh.NewClient(conn, channels, acknowledged(conn, requests))
	go func() { c.drop(fmt.Errorf("the connection was lost: %w", c.client.Wait())) }()
	go c.keepAlive(p.timings.silence / 3)
	return c, nil
}

// acknowledged sends a packet for each request that it passes on. sshd announces
// its host keys after a login, and then holds back until TCP has acknowledged
// that, which takes 40 ms unless data goes the other way.
func acknowledged(conn ssh.Conn, requests <-chan *ssh.Request) <-chan *ssh.Request {
	passed := make(chan *ssh.Request)
	go func() {
		defer close(passed)
		for request := range requests {
			_, _, _ = conn.SendRequest(keepAliveRequest, false, nil)
			passed <- request
		}
	}()
	return passed
}

const keepAliveRequest = "keepalive@openssh.com"

// keepAlive makes a healthy server speak, and keeps firewalls from cutting a quiet command.
func (c *connection) keepAlive(interval time.Duration) {
	for pause(c.ctx, interval) {
		_, _, _ = c.client.SendRequest(keepAliveRequest, true, nil)
	}
}

// forward asks a bastion for a TCP connection to address.
func (c *connection) forward(ctx context.Context, address string) (net.Conn, error) {
	socket, err := c.client.DialContext(ctx, "tcp", address)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return socket, nil
	case refused && refusal.Reason == ssh.Prohibited:
		return nil, broker.Permanent(errors.New("it forbids forwarding to the host: check its AllowTcpForwarding and PermitOpen"))
	case !refused && ctx.Err() == nil:
		c.drop(err)
	}
	return nil, fmt.Errorf("it cannot reach the host: %w", err)
}

// watchedSocket lets its timer fire when nothing arrives. Any byte counts,
// since the reply to a keepalive can queue behind megabytes on a slow link.
type watchedSocket struct {
	net.Conn
	mu    sync.Mutex
	timer *time.Timer
	limit time.Duration
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer.Reset(s.limit)
	return n, err
}

func (s *watchedSocket) setLimit(limit time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = limit
	s.timer.Reset(limit)
}
