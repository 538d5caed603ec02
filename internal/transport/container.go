package transport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// stopSeconds lets a busy broker flush its queues. The engine's default kills it after ten.
const stopSeconds = 300

// ErrContainerStopped means that a container exists, but is stopped or restarting.
var ErrContainerStopped = errors.New("the container is not running")

// ErrNoContainer means that the engine has no container of that name.
var ErrNoContainer = errors.New("not found")

// containerName is the engine's own rule. The client puts names in URLs unescaped.
var containerName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

// Container is a Runner for one container, through the Docker Engine API.
type Container struct {
	pool *Pool
	host string
	name string
}

// ContainerState is what the engine knows about a container.
type ContainerState struct {
	Running    bool     // false while restarting, true while paused
	Volumes    []string // mount destinations that outlast a stop, so not tmpfs
	AutoRemove bool     // the engine deletes the container when it stops
	StartedAt  time.Time
}

// Container returns a runner for the container with the given name or ID,
// without connecting. An empty engineHost means DOCKER_HOST or the default socket.
func (p *Pool) Container(engineHost, name string) *Container {
	host := cmp.Or(engineHost, os.Getenv(client.EnvOverrideHost), client.DefaultDockerHost)
	// The engine itself reports names with a leading slash.
	return &Container{pool: p, host: host, name: strings.TrimPrefix(name, "/")}
}

// State inspects the container.
func (c *Container) State(ctx context.Context) (ContainerState, error) {
	info, err := c.inspect(ctx)
	if err != nil {
		return ContainerState{}, c.describe(err)
	}
	state := ContainerState{Running: info.State.Running && !info.State.Restarting, AutoRemove: info.HostConfig.AutoRemove}
	state.StartedAt, _ = time.Parse(time.RFC3339Nano, info.State.StartedAt)
	for _, mount := range info.Mounts {
		if mount.Type != "tmpfs" {
			state.Volumes = append(state.Volumes, mount.Destination)
		}
	}
	return state, nil
}

// Start starts the container, unless it runs already.
func (c *Container) Start(ctx context.Context) error {
	engine, err := c.engine()
	if err == nil {
		_, err = engine.ContainerStart(ctx, c.name, client.ContainerStartOptions{})
	}
	return c.describe(err)
}

// Stop sends the container its stop signal, and waits until it has stopped.
func (c *Container) Stop(ctx context.Context) error {
	engine, err := c.engine()
	if err == nil {
		_, err = engine.ContainerStop(ctx, c.name, client.ContainerStopOptions{Timeout: new(stopSeconds)})
	}
	return c.describe(err)
}

// Logs returns the last lines that the container printed, on either stream.
func (c *Container) Logs(ctx context.Context, lines int) ([]byte, error) {
	info, err := c.inspect(ctx)
	if err != nil {
		return nil, c.describe(err)
	}
	engine, err := c.engine()
	if err != nil {
		return nil, c.describe(err)
	}
	stream, err := engine.ContainerLogs(ctx, c.name, client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Tail: strconv.Itoa(lines)})
	if err != nil {
		return nil, c.describe(err)
	}
	defer stream.Close()
	var text bytes.Buffer
	// A terminal has one stream, which the engine sends without frames.
	if limited := io.LimitReader(stream, MaxOutput); info.Config.Tty {
		_, err = text.ReadFrom(limited)
	} else {
		_, err = stdcopy.StdCopy(&text, &text, limited)
	}
	return text.Bytes(), c.describe(err)
}

func (c *Container) inspect(ctx context.Context) (container.InspectResponse, error) {
	engine, err := c.engine()
	if err != nil {
		return container.InspectResponse{}, err
	}
	result, err := engine.ContainerInspect(ctx, c.name, client.ContainerInspectOptions{})
	info := result.Container
	if err == nil && (info.State == nil || info.Config == nil || info.HostConfig == nil) {
		err = errors.New("the engine's description of the container is incomplete")
	}
	return info, err
}

// engine returns the shared client, provided that the name is safe to give it.
func (c *Container) engine() (*client.Client, error) {
	if !containerName.MatchString(c.name) {
		return nil, broker.Permanent(errors.New("not a container name or ID: those hold letters, digits, '_', '.' and '-'"))
	}
	if strings.HasPrefix(c.host, "ssh://") {
		return nil, broker.Permanent(errors.New(`an ssh:// engine needs the Docker CLI: reach the node with exec = { command = ["docker", "exec", "-i", NAME] }`))
	}
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, errPoolClosed
	}
	if p.engines[c.host] == nil {
		engine, err := client.New(client.WithTLSClientConfigFromEnv(), client.WithHost(c.host), client.WithAPIVersionFromEnv())
		if err != nil {
			return nil, broker.Permanent(fmt.Errorf("engine address %q: %w", c.host, err))
		}
		p.engines[c.host] = engine
	}
	return p.engines[c.host], nil
}

// describe names the container in err, which may be nil.
func (c *Container) describe(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrPermission):
		err = broker.Permanent(err)
	case errdefs.IsNotFound(err):
		err = fmt.Errorf("%w at %s", ErrNoContainer, c.host)
	}
	return fmt.Errorf("container %q: %w", c.name, err)
}
