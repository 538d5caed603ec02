package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
)

// SSHEndpoint is an SSH server and the means to log in to it.
type SSHEndpoint struct {
	Host string
	Port int // zero means 22
	User string
	// HostKey holds the keys that the server may present, as ValidateHostKey
	// accepts them. When it is set, known_hosts is not read.
	HostKey     string
	PrivateKey  string
	Passphrase  string
	Certificate string // for PrivateKey, or else for a key in the agent
	Password    string
	// AgentIdentity is a public key or fingerprint: the only agent key to offer.
	AgentIdentity string
	// Machine tells apart the servers that have one address in turn, for AcceptNew.
	Machine string
}

func (e SSHEndpoint) address() string {
	return net.JoinHostPort(strings.Trim(e.Host, "[]"), strconv.Itoa(cmp.Or(e.Port, 22)))
}

// String leaves out the credentials, so that printing an endpoint is safe.
func (e SSHEndpoint) String() string { return e.User + "@" + e.address() }

// SSHTarget is a machine to run commands on.
type SSHTarget struct {
	SSHEndpoint
	Bastion *SSHEndpoint // only forwards TCP, so it needs no shell
	// Jumps lead to the bastion, the nearest first. Nothing pins their keys, so they are always checked strictly.
	Jumps []SSHEndpoint
	// ProxyCommand carries the first connection, and may have %h, %p and %r.
	ProxyCommand    []string
	KnownHostsFile  string          // empty means ~/.ssh/known_hosts; the file may be missing
	HostKeyChecking HostKeyChecking // empty means Strict
	UseAgent        bool
	Sudo            bool // run commands as root
	SudoPassword    string
}

// SSH is a Runner for one SSH target. Its stdin must be text: no NUL bytes.
type SSH struct {
	link *link
	sudo *sudoer // nil without sudo
}

// SSH returns a runner for target, without connecting.
func (p *Pool) SSH(target SSHTarget) *SSH {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, hops := &SSH{}, slices.Clone(target.Jumps)
	if target.Bastion != nil {
		hops = append(hops, *target.Bastion)
	}
	for i, hop := range append(hops, target.SSHEndpoint) {
		config := linkConfig{endpoint: hop, bastion: s.link, knownHosts: target.KnownHostsFile, useAgent: target.UseAgent}
		if i == 0 {
			config.proxy = newProxyCommand(target.ProxyCommand, hop)
		}
		if i >= len(target.Jumps) {
			config.checking = target.HostKeyChecking
		}
		s.link = p.link(config)
	}
	if target.Sudo {
		s.sudo = p.sudoer(sudoConfig{s.link, target.SudoPassword})
	}
	return s
}

// SeenKeys are the keys that a host and its bastion presented at the last login, in
// authorized_keys format. Each is empty until then.
type SeenKeys struct{ Host, Bastion, BastionHost string }

// SeenHostKeys connects to nothing.
func (s *SSH) SeenHostKeys() SeenKeys {
	seen := SeenKeys{Host: s.link.seenHostKey()}
	if bastion := s.link.bastion; bastion != nil {
		seen.Bastion, seen.BastionHost = bastion.seenHostKey(), bastion.endpoint.Host
	}
	return seen
}

// Run implements Runner.
func (s *SSH) Run(ctx context.Context, argv []string, stdin []byte) (Result, error) {
	script, err := newScript(argv, stdin)
	if err != nil {
		return Result{}, err
	}
	result, err := s.run(ctx, script)
	if errors.As(err, new(staleSessionError)) {
		result, err = s.run(ctx, script)
	}
	if errors.Is(err, errNeedsTerminal) {
		result, err = s.run(ctx, script)
	}
	if err != nil {
		return Result{}, fmt.Errorf("ssh %s: %w", s.link.endpoint, err)
	}
	return result, nil
}

func (s *SSH) run(ctx context.Context, script script) (Result, error) {
	if err := s.sudo.knownRefusal(); err != nil {
		return Result{}, err
	}
	session, err := s.link.takeSession(ctx, s.sudo)
	if err != nil {
		return Result{}, err
	}
	return session.run(ctx, script, s.sudo, s.link.pool.timings.login)
}
