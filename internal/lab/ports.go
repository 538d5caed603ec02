package lab

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
)

// Docker would pick a new port at each start of a container, so the lab picks
// them, below the range that the kernel gives to outgoing connections.
const firstPort, portCount = 16000, 9000

// pluginPorts are published only where the plugin is enabled, since each port
// slows a container's start.
var pluginPorts = map[string]int{
	"rabbitmq_mqtt": 1883, "rabbitmq_stream": 5552, "rabbitmq_web_stomp": 15674,
	"rabbitmq_web_mqtt": 15675, "rabbitmq_prometheus": 15692, "rabbitmq_stomp": 61613,
}

func (s Spec) publishedPorts() []int {
	published := []int{22, 5672, 15671, 15672}
	for plugin, port := range pluginPorts {
		if slices.Contains(s.Plugins, plugin) {
			published = append(published, port)
		}
	}
	return published
}

// ports counts upwards so that a stopped node's ports are not given to another.
var ports = struct {
	sync.Mutex
	last int
}{last: rand.IntN(portCount)}

func freeAddress() (string, error) {
	ports.Lock()
	defer ports.Unlock()
	for range portCount {
		ports.last = (ports.last + 1) % portCount
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+ports.last)
		if listener, err := net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.New("no free port on 127.0.0.1")
}

// Address is where port 22, 5672, 15671, 15672 or that of a protocol's plugin is
// published on 127.0.0.1. It stays the same through restarts and Replace.
func (n *Node) Address(port int) string {
	n.lab.t.Helper()
	address, ok := n.addresses[port]
	if !ok {
		n.lab.t.Fatalf("lab: port %d is not among the published %v", port, n.spec.publishedPorts())
	}
	return address
}
