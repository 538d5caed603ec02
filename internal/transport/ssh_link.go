package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"
)

// linkConfig is everything that two runners must agree on to share a connection.
type linkConfig struct {
	endpoint   SSHEndpoint
	bastion    *link
	proxy      proxyCommand
	knownHosts string
	checking   HostKeyChecking
	useAgent   bool
}

// link keeps one connection to an SSH server, and dials again after it drops.
type link struct {
	linkConfig
	pool        *Pool
	credentials func() (credentials, error) // memoised: decrypting a key is slow by design
	dials       singleflight.Group

	mu             sync.Mutex
	conn           *connection
	firstRejection time.Time // since the last login
}

// link returns the pool's link for config. The caller holds p.mu.
func (p *Pool) link(config linkConfig) *link {
	if p.links[config] == nil {
		p.links[config] = &link{linkConfig: config, pool: p, credentials: sync.OnceValues(config.endpoint.credentials)}
	}
	return p.links[config]
}

func (l *link) lastConnection() *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.conn
}

func (l *link) seenHostKey() string {
	if conn := l.lastConnection(); conn != nil {
		return authorizedKey(conn.hostKey)
	}
	return ""
}

// connect returns the live connection. Callers share one dial, which outlives
// any of them that gives up.
func (l *link) connect(ctx context.Context) (*connection, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	outcome := l.dials.DoChan("", func() (any, error) {
		if l.pool.ctx.Err() != nil {
			return nil, errPoolClosed
		}
		if conn := l.lastConnection(); conn != nil && conn.ctx.Err() == nil {
			return conn, nil
		}
		conn, err := l.dial()
		if err != nil {
			return nil, err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		l.conn, l.firstRejection = conn, time.Time{}
		return conn, nil
	})
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("connecting: %w", context.Cause(ctx))
	case result := <-outcome:
		conn, _ := result.Val.(*connection)
		return conn, result.Err
	}
}

func (l *link) dial() (*connection, error) {
	limits := l.pool.timings
	ctx, cancel := context.WithTimeoutCause(l.pool.ctx, limits.login, fmt.Errorf("the login took more than %s", limits.login))
	defer cancel()

	credentials, err := l.credentials()
	if err != nil {
		return nil, err
	}
	auth, err := credentials.authentication(ctx, l.useAgent)
	if err != nil {
		return nil, err
	}
	policy, err := l.hostKeyPolicy()
	if err != nil {
		return nil, broker.Permanent(err)
	}
	socket, err := l.dialSocket(ctx)
	if err != nil {
		return nil, err
	}
	conn, err := l.pool.handshake(ctx, socket, l.endpoint.address(), ssh.ClientConfig{
		User:              l.endpoint.User,
		Auth:              auth.methods,
		HostKeyCallback:   policy.check,
		HostKeyAlgorithms: slices.Concat(policy.preferred, plainAlgorithms),
	})
	switch {
	case err == nil:
		return conn, nil
	case errors.As(err, new(*ssh.AlgorithmNegotiationError)):
		return nil, broker.Permanent(err)
	case isRejection(err):
		return nil, l.rejected(fmt.Errorf("authentication was rejected (%s): %w", auth.summary, err))
	}
	return nil, err
}

// rejected makes err permanent once the server has had time to install keys.
// On a new machine, sshd listens before cloud-init has done so.
func (l *link) rejected(err error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.firstRejection.IsZero() {
		l.firstRejection = time.Now()
	}
	if time.Since(l.firstRejection) >= l.pool.timings.authGrace {
		return broker.Permanent(err)
	}
	return err
}

func (l *link) dialSocket(ctx context.Context) (net.Conn, error) {
	if l.proxy != "" {
		return l.proxy.start(l.pool.ctx)
	}
	if l.bastion == nil {
		dialer := net.Dialer{Timeout: l.pool.timings.silence}
		return dialer.DialContext(ctx, "tcp", l.endpoint.address())
	}
	socket, err := withConnection(ctx, l.bastion, func(bastion *connection) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, l.pool.timings.silence)
		defer cancel()
		return bastion.forward(ctx, l.endpoint.address())
	})
	if err != nil {
		return nil, fmt.Errorf("bastion %s: %w", l.bastion.endpoint, err)
	}
	return socket, nil
}

func (l *link) takeSession(ctx context.Context, sudo *sudoer) (*session, error) {
	return withConnection(ctx, l, func(conn *connection) (*session, error) {
		session, err := conn.takeSession(ctx, sudo)
		if err != nil && ctx.Err() == nil {
			// It is dead, or full of abandoned commands.
			conn.drop(err)
		}
		return session, err
	})
}

// withConnection calls open once more if the connection turns out to have died while idle.
func withConnection[T any](ctx context.Context, l *link, open func(*connection) (T, error)) (opened T, err error) {
	for range 2 {
		var conn *connection
		if conn, err = l.connect(ctx); err != nil {
			break
		}
		if opened, err = open(conn); err == nil || conn.ctx.Err() == nil {
			break
		}
	}
	return opened, err
}
