package transport

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// proxyCommand is an argument list, joined by NUL so that links can be compared.
type proxyCommand string

func newProxyCommand(argv []string, to SSHEndpoint) proxyCommand {
	return proxyCommand(to.tokens().Replace(strings.Join(argv, "\x00")))
}

// tokens are OpenSSH's.
func (e SSHEndpoint) tokens() *strings.Replacer {
	return strings.NewReplacer("%%", "%", "%h", e.Host, "%p", strconv.Itoa(cmp.Or(e.Port, 22)), "%r", e.User)
}

// start runs the command until the connection is closed.
func (c proxyCommand) start(ctx context.Context) (net.Conn, error) {
	argv := strings.Split(string(c), "\x00")
	ctx, stop := context.WithCancelCause(ctx)
	cmd, complaints := exec.CommandContext(ctx, argv[0], argv[1:]...), &output{abort: stop}
	received, printed := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = printed, complaints, 2*time.Second
	stdin, err := cmd.StdinPipe()
	if err == nil {
		// At the end of its input, a tunnel closes its session and its helpers. WaitDelay kills one that does not.
		cmd.Cancel = stdin.Close
		err = cmd.Start()
	}
	if err != nil {
		stop(err)
		return nil, broker.Permanent(fmt.Errorf("cannot start the proxy command on the machine that runs Terraform: %w", err))
	}
	conn := &proxied{received: received, stdin: stdin, stop: stop, ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		said := strings.Join(strings.Fields(string(complaints.data)), " ")
		conn.cause = fmt.Errorf("the proxy command %s ended with %s: %s", argv[0], cmd.ProcessState, said[max(0, len(said)-500):])
		printed.CloseWithError(conn.cause)
		close(conn.ended)
	}()
	return conn, nil
}

// proxied is a connection through a proxy command. Like one through a bastion, it has no deadlines.
type proxied struct {
	net.Conn
	received *io.PipeReader
	stdin    io.Writer
	stop     context.CancelCauseFunc
	// cause is set before ended is closed.
	cause error
	ended chan struct{}
}

func (p *proxied) Read(data []byte) (int, error) { return p.received.Read(data) }

// Write fails with what the command said, rather than with a broken pipe.
func (p *proxied) Write(data []byte) (int, error) {
	n, err := p.stdin.Write(data)
	if err != nil {
		_ = p.Close()
		<-p.ended
		return n, p.cause
	}
	return n, nil
}

func (p *proxied) Close() error {
	p.stop(nil)
	return p.received.Close()
}

func (*proxied) LocalAddr() net.Addr  { return &net.TCPAddr{IP: net.IPv4zero} }
func (*proxied) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }
