package lab

import (
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Node is a machine and the RabbitMQ on it.
type Node struct {
	// Name is the Erlang node name, such as rabbit@mq1.
	Name      string
	Host      string
	Container string

	lab       *Lab
	spec      Spec
	source    source
	hostKey   keyPair
	addresses map[int]string
}

// Start makes one node for each host name, and waits until all have booted.
func (l *Lab) Start(spec Spec, hosts ...string) []*Node {
	l.t.Helper()
	nodes := l.Launch(spec, hosts...)
	if !spec.Stopped {
		check(l.t, eachNode(nodes, (*Node).awaitBoot))
	}
	return nodes
}

// Launch is Start without the wait for RabbitMQ. It does wait for sshd.
func (l *Lab) Launch(spec Spec, hosts ...string) []*Node {
	l.t.Helper()
	nodes := l.Reserve(spec, hosts...)
	check(l.t, eachNode(nodes, (*Node).create))
	return nodes
}

// Reserve returns nodes whose machines something else makes, from an Image and with their RunOptions.
func (l *Lab) Reserve(spec Spec, hosts ...string) []*Node {
	l.t.Helper()
	from, err := l.engine.source(spec)
	check(l.t, err)

	nodes := make([]*Node, len(hosts))
	for i, host := range hosts {
		n := &Node{Name: spec.nodeName(host), Host: host, Container: l.name + "-" + host, lab: l, spec: spec, source: from, addresses: map[int]string{}}
		n.hostKey, err = newKeyPair()
		check(l.t, err)
		for _, port := range spec.publishedPorts() {
			n.addresses[port], err = freeAddress()
			check(l.t, err)
		}
		nodes[i] = n
	}
	l.mu.Lock()
	l.nodes = append(l.nodes, nodes...)
	l.mu.Unlock()
	return nodes
}

// Machine makes a machine with sshd and the user ops, where RabbitMQ is not running.
func (l *Lab) Machine(host string) *Node {
	l.t.Helper()
	return l.Launch(Spec{Layout: Package, Stopped: true}, host)[0]
}

// Install says where the node's RabbitMQ is.
func (n *Node) Install() Install { return n.spec.install() }

// IP is the machine's IPv4 address on the lab's network. A restart of the
// container may change it.
func (n *Node) IP() string {
	n.lab.t.Helper()
	return n.networkField("IPAddress")
}

// IPv6 is like IP, and empty unless the lab was made WithIPv6.
func (n *Node) IPv6() string {
	n.lab.t.Helper()
	return n.networkField("GlobalIPv6Address")
}

func (n *Node) networkField(name string) string {
	n.lab.t.Helper()
	return n.lab.Docker("inspect", "--format", "{{range .NetworkSettings.Networks}}{{."+name+"}}{{end}}", n.Container)
}

// HCL is the provider's node object for this node, with any extra attributes,
// such as `maintenance = true`.
func (n *Node) HCL(extra ...string) string {
	access := fmt.Sprintf("docker = { container = %q }", n.Container)
	if n.spec.Layout != Official {
		s := n.SSH()
		access = fmt.Sprintf("ssh = { host = %q, port = %d, user = %q, host_key = %q }", s.Host, s.Port, s.User, s.HostKey)
	}
	return "{ " + strings.Join(append([]string{access}, extra...), ", ") + " }"
}

func eachNode(nodes []*Node, do func(*Node) error) error {
	var group errgroup.Group
	for _, n := range nodes {
		group.Go(func() error { return do(n) })
	}
	return group.Wait()
}
