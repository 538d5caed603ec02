package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	sessionRetryDelay = 20 * time.Millisecond
	// sshd frees a session shortly after it ends, so a few refusals mean nothing.
	maxIdleRefusals = 10
)

// takeSession waits for a free session. A server does not announce its
// MaxSessions: it only refuses.
func (c *connection) takeSession(ctx context.Context, sudo *sudoer) (*session, error) {
	if idle := c.takeIdle(sudo); idle != nil {
		return idle, nil
	}
	session, err := c.trySession(ctx)
	if !errors.As(err, new(*ssh.OpenChannelError)) {
		return session, err
	}
	select {
	case c.waiting <- struct{}{}:
		defer func() { <-c.waiting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	for refusals := 0; refusals < maxIdleRefusals; refusals++ {
		if !pause(ctx, sessionRetryDelay) {
			return nil, context.Cause(ctx)
		}
		if idle := c.takeIdle(sudo); idle != nil {
			return idle, nil
		}
		if session, err = c.trySession(ctx); !errors.As(err, new(*ssh.OpenChannelError)) {
			return session, err
		}
		if c.sessions.Load() > 0 {
			refusals = 0
		}
	}
	return nil, fmt.Errorf("the server refuses to open a session: %w", err)
}

// keep holds one session for the next command.
func (c *connection) keep(s *session) {
	select {
	case c.idle <- s:
	default:
		go s.close()
	}
}

// takeIdle returns nil when no session waits that runs commands as sudo does.
func (c *connection) takeIdle(sudo *sudoer) *session {
	select {
	case s := <-c.idle:
		if s.sudo == sudo {
			return s
		}
		go s.close()
	default:
	}
	return nil
}

func (c *connection) trySession(ctx context.Context) (*session, error) {
	type outcome struct {
		session *session
		err     error
	}
	opened := make(chan outcome)
	go func() {
		var s *session
		channel, requests, err := c.client.OpenChannel("session", nil)
		if err == nil {
			c.sessions.Add(1)
			s = &session{conn: c, channel: channel, loop: newLoop(), ended: make(chan struct{})}
			go func() {
				ssh.DiscardRequests(requests)
				c.sessions.Add(-1)
			}()
		}
		select {
		case opened <- outcome{s, err}:
			return
		case <-ctx.Done():
		case <-c.ctx.Done():
		}
		if err == nil {
			_ = channel.Close()
		}
	}()
	select {
	case o := <-opened:
		return o.session, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.ctx.Done():
		return nil, context.Cause(c.ctx)
	}
}
