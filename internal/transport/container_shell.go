package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
)

// shell is an sh that waits in a container for scripts, one at a time. An exec
// costs the engine far more than the commands here take, so shells are reused.
// One ends with its connection.
type shell struct {
	stream client.HijackedResponse
	stdout *io.PipeReader
}

type shellKey struct{ host, name string }

// errShellGone means that a shell ended before it began the script, so trying again is safe.
var errShellGone = errors.New("the shell in the container ended before the command began")

func (c *Container) exec(ctx context.Context, argv []string, stdin []byte) (Result, error) {
	script, err := newScript(argv, stdin)
	if err != nil {
		return Result{}, err
	}
	for {
		sh, reused := c.idleShell()
		if !reused {
			if sh, err = c.openShell(ctx); err != nil {
				return Result{}, err
			}
		}
		result, err := sh.run(ctx, script, reused)
		if err == nil {
			c.keepShell(sh)
			return result, nil
		}
		sh.close()
		if !reused || !errors.Is(err, errShellGone) {
			return Result{}, err
		}
	}
}

func (c *Container) idleShell() (*shell, bool) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	key := shellKey{c.host, c.name}
	idle := c.pool.shells[key]
	if len(idle) == 0 {
		return nil, false
	}
	c.pool.shells[key] = idle[1:]
	return idle[0], true
}

func (c *Container) keepShell(sh *shell) {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	key := shellKey{c.host, c.name}
	c.pool.shells[key] = append(c.pool.shells[key], sh)
}

func (c *Container) openShell(ctx context.Context) (*shell, error) {
	engine, err := c.engine()
	if err != nil {
		return nil, err
	}
	created, err := engine.ExecCreate(ctx, c.name, client.ExecCreateOptions{Cmd: []string{"/bin/sh"}, AttachStdin: true, AttachStdout: true})
	if err != nil {
		return nil, err
	}
	attached, err := engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{})
	if err != nil {
		return nil, err
	}
	stdout, demultiplexed := io.Pipe()
	go func() {
		_, err := stdcopy.StdCopy(demultiplexed, io.Discard, attached.Reader)
		demultiplexed.CloseWithError(err)
	}()
	return &shell{attached.HijackedResponse, stdout}, nil
}

func (s *shell) close() {
	s.stream.Close()
	_ = s.stdout.Close()
}

// run sends the script only to a shell that has answered. A paused one would
// run it later, when nobody expects that.
func (s *shell) run(ctx context.Context, script script, reused bool) (Result, error) {
	defer context.AfterFunc(ctx, s.close)()
	// A write that fails needs no report: reading then ends too.
	_, _ = fmt.Fprintf(s.stream.Conn, "printf %s\n", script.marker)
	silence := time.AfterFunc(time.Second, s.close)
	if !reused {
		silence.Stop()
	}
	first := make([]byte, len(script.marker))
	_, err := io.ReadFull(s.stdout, first)
	if closed := reused && !silence.Stop(); ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	} else if err != nil || closed || string(first) != script.marker {
		return Result{}, errShellGone
	}

	go func() { _, _ = io.WriteString(s.stream.Conn, script.text+"\n") }()
	reply, buffer := reply{script: script}, make([]byte, 32<<10)
	for {
		n, err := s.stdout.Read(buffer)
		if err != nil {
			return Result{}, fmt.Errorf("the outcome of the command is unknown: %w", errors.Join(context.Cause(ctx), err))
		}
		if done, err := reply.add(buffer[:n]); err != nil {
			return Result{}, err
		} else if done {
			return script.parse(reply.data)
		}
	}
}
