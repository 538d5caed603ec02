package transport_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy is a TCP relay on loopback that can count, freeze and cut connections.
type proxy struct {
	listener net.Listener
	port     int
	upstream atomic.Value // an address
	accepted atomic.Int32
	frozen   atomic.Bool // discard all traffic

	mu    sync.Mutex
	conns []net.Conn
}

// startProxy relays to upstream. Without one, it accepts and stays silent.
func startProxy(t *testing.T, upstream string) *proxy {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	p := &proxy{listener: listener, port: listener.Addr().(*net.TCPAddr).Port}
	p.upstream.Store(upstream)
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.accepted.Add(1)
			p.mu.Lock()
			p.conns = append(p.conns, client)
			p.mu.Unlock()
			if upstream == "" {
				continue
			}
			server, err := net.Dial("tcp", p.upstream.Load().(string))
			if err != nil {
				_ = client.Close()
				continue
			}
			go p.relay(client, server)
			go p.relay(server, client)
		}
	}()
	return p
}

func (p *proxy) relay(from, to net.Conn) {
	defer func() { _ = to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if !p.frozen.Load() {
			_, _ = to.Write(buffer[:n])
		}
	}
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}
