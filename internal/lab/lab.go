// Package lab runs real RabbitMQ nodes in containers, and the real Terraform
// CLI against them, for tests, benchmarks and the demo.
//
// Its helpers fail the test themselves, unless their name starts with Try.
package lab

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// TB is the part of testing.TB that the lab needs.
type TB interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Lab is a private network and the machines on it.
type Lab struct {
	t      TB
	engine *engine
	// name is the network's, and starts the name of each container.
	name      string
	purpose   purpose
	ipv6      bool
	clientKey keyPair
	resolver  string
	images    []string

	mu    sync.Mutex
	nodes []*Node
}

// Option changes how New makes a lab.
type Option func(*Lab)

// WithIPv6 gives every machine an IPv6 address beside its IPv4 one.
func WithIPv6() Option { return func(l *Lab) { l.ipv6 = true } }

// New makes a lab that lasts until the test ends. It skips the test unless
// TF_ACC is 1, and waits while another process has a lab.
func New(t TB, options ...Option) *Lab {
	t.Helper()
	if os.Getenv("TF_ACC") != "1" {
		t.Skipf("needs real nodes: set TF_ACC=1")
	}
	e, err := sharedEngine()
	check(t, err)
	release, err := takeTurn(func() error { return e.removeAll(forTests) })
	check(t, err)
	t.Cleanup(release)

	l := open(t, e, "lab-"+randomID(), forTests, options)
	t.Cleanup(l.close)
	return l
}

// NewDemo makes a lab that outlives the process, until CleanDemo or the next
// NewDemo. Its containers are named rabbitmq-demo-<host>.
func NewDemo(t TB) *Lab {
	t.Helper()
	e, err := sharedEngine()
	check(t, err)
	check(t, e.removeAll(forDemo))
	return open(t, e, "rabbitmq-demo", forDemo, nil)
}

func open(t TB, e *engine, name string, p purpose, options []Option) *Lab {
	t.Helper()
	key, err := newKeyPair()
	check(t, err)
	l := &Lab{t: t, engine: e, name: name, purpose: p, clientKey: key}
	for _, option := range options {
		option(l)
	}

	args := []string{"network", "create", "--label", p.label()}
	if l.ipv6 {
		id := randomID()
		args = append(args, "--ipv6", "--subnet", fmt.Sprintf("fd00:%s:%s::/64", id[:4], id[4:]))
	}
	_, err = e.docker(append(args, name)...)
	check(t, err)
	l.resolver, err = l.startResolver()
	check(t, err)
	return l
}

// DockerHost is the engine's address, as DOCKER_HOST takes it.
func (l *Lab) DockerHost() string { return l.engine.host }

// PrivateKey is the OpenSSH key that every machine of the lab accepts.
func (l *Lab) PrivateKey() string { return l.clientKey.private }

// Docker runs the Docker CLI against the lab's engine and returns its output.
func (l *Lab) Docker(args ...string) string {
	l.t.Helper()
	out, err := l.engine.docker(args...)
	check(l.t, err)
	return out
}

func (l *Lab) close() {
	l.mu.Lock()
	nodes := slices.Clone(l.nodes)
	l.mu.Unlock()

	if l.t.Failed() {
		for _, n := range nodes {
			l.t.Logf("end of the log of %s:\n%s", n.Host, n.logTail())
		}
	}
	err := eachNode(nodes, (*Node).remove)
	if err == nil {
		_, err = l.engine.docker("rm", "--force", l.resolverContainer())
	}
	if err == nil && len(l.images) > 0 {
		_, err = l.engine.docker(append([]string{"image", "rm", "--force"}, l.images...)...)
	}
	if err == nil {
		_, err = l.engine.docker("network", "rm", l.name)
	}
	if err != nil {
		l.t.Logf("the next lab will remove what this one left: %v", err)
	}
}

func check(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
}

// retry calls try until it succeeds or the time is up, and returns its last error.
func retry(limit time.Duration, try func() error) error {
	deadline := time.Now().Add(limit)
	for {
		err := try()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// randomID returns eight hexadecimal digits.
func randomID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return fmt.Sprintf("%x", id)
}

// announce explains a wait. It goes to stderr because a test's log is only
// shown afterwards.
func announce(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "lab:", strings.TrimSpace(fmt.Sprintf(format, args...)))
}
