package transport

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

const (
	exitKilled     = 128 + 9
	cleanupTimeout = 30 * time.Second
	exitPolls      = 50
	exitPollDelay  = 20 * time.Millisecond
)

// Run implements Runner, as the container's own user. Its stdin must be text.
// The engine cannot kill such a command, so it may go on after ctx ends.
func (c *Container) Run(ctx context.Context, argv []string, stdin []byte) (Result, error) {
	result, err := c.exec(ctx, argv, stdin)
	killed := result.ExitCode == exitKilled || errors.Is(err, io.EOF) || errors.Is(err, errShellGone)
	if (err != nil || killed) && !broker.IsPermanent(err) {
		err = cmp.Or(c.whyUnavailable(ctx, killed), err)
	}
	if err != nil {
		return Result{}, c.describe(err)
	}
	return result, nil
}

// whyUnavailable returns nil when the container can run commands. Those are
// killed a moment before the engine records a stop.
func (c *Container) whyUnavailable(ctx context.Context, killed bool) error {
	for range exitPolls {
		info, err := c.inspect(ctx)
		switch {
		case err != nil:
			return err
		case info.State.Paused:
			return errors.New("the container is paused: resume it with `docker unpause`")
		case !info.State.Running || info.State.Restarting:
			return ErrContainerStopped
		case !killed:
			return nil
		}
		if !pause(ctx, exitPollDelay) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// RunBeside runs argv on the volumes of a stopped container. It uses a
// throwaway container with the same image, environment, user and host name,
// and no network.
func (c *Container) RunBeside(ctx context.Context, argv []string, stdin []byte) (Result, error) {
	if err := checkArgv(argv); err != nil {
		return Result{}, err
	}
	result, err := c.runBeside(ctx, argv, stdin)
	if err != nil {
		return Result{}, c.describe(err)
	}
	return result, nil
}

func (c *Container) runBeside(ctx context.Context, argv []string, stdin []byte) (result Result, err error) {
	engine, err := c.engine()
	if err != nil {
		return Result{}, err
	}
	original, err := c.inspect(ctx)
	if err != nil {
		return Result{}, err
	}
	removeLeftovers(ctx, engine, original.ID)
	// Cancelling the creation could leave a container whose ID nobody learns.
	creating, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	options := besideOptions(original, argv)
	created, err := engine.ContainerCreate(creating, options)
	if err != nil {
		return Result{}, fmt.Errorf("creating a container on its volumes: %w", err)
	}
	defer func() {
		removing, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		// Never RemoveVolumes: they are the original's.
		if _, removeErr := engine.ContainerRemove(removing, created.ID, client.ContainerRemoveOptions{Force: true}); removeErr != nil {
			err = errors.Join(err, fmt.Errorf("removing the throwaway container %s: %w", options.Name, removeErr))
		}
	}()

	attached, err := engine.ContainerAttach(ctx, created.ID, client.ContainerAttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return Result{}, err
	}
	defer attached.Close()
	if _, err := engine.ContainerStart(ctx, created.ID, client.ContainerStartOptions{}); err != nil {
		return Result{}, err
	}
	if result, err = exchange(ctx, attached.HijackedResponse, stdin); err != nil {
		return Result{}, err
	}
	wait := engine.ContainerWait(ctx, created.ID, client.ContainerWaitOptions{Condition: container.WaitConditionNotRunning})
	select {
	case err := <-wait.Error:
		return Result{}, err
	case exit := <-wait.Result:
		if exit.Error != nil && exit.Error.Message != "" {
			return Result{}, errors.New(exit.Error.Message)
		}
		result.ExitCode = int(exit.StatusCode)
		return result, nil
	}
}

// besideLabel has the ID of the container whose volumes a throwaway one uses.
const besideLabel = "terraform-provider-rabbitmq.beside"

// removeLeftovers removes the throwaway containers of killed runs, which would keep the
// volumes in use. One that cannot be removed is tried again the next time.
func removeLeftovers(ctx context.Context, engine *client.Client, originalID string) {
	filters := client.Filters{}.Add("label", besideLabel+"="+originalID).Add("status", "created", "exited")
	found, _ := engine.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filters})
	for _, leftover := range found.Items {
		// A younger one may be another run's.
		if time.Since(time.Unix(leftover.Created, 0)) > leftoverAge {
			_, _ = engine.ContainerRemove(ctx, leftover.ID, client.ContainerRemoveOptions{})
		}
	}
}

const leftoverAge = 10 * time.Second

func besideOptions(original container.InspectResponse, argv []string) client.ContainerCreateOptions {
	return client.ContainerCreateOptions{
		Name: "terraform-rabbitmq-" + rand.Text(),
		Config: &container.Config{
			Image:        original.Image, // the ID, since a tag may have moved
			Env:          original.Config.Env,
			User:         original.Config.User,
			Hostname:     original.Config.Hostname,
			Domainname:   original.Config.Domainname,
			WorkingDir:   original.Config.WorkingDir,
			Entrypoint:   argv,
			Labels:       map[string]string{besideLabel: original.ID},
			Healthcheck:  &container.HealthConfig{Test: []string{"NONE"}},
			OpenStdin:    true,
			StdinOnce:    true,
			AttachStdin:  true,
			AttachStdout: true,
			AttachStderr: true,
		},
		HostConfig: &container.HostConfig{
			VolumesFrom: []string{original.ID},
			NetworkMode: "none",
			// These decide who owns the files, and who may read them.
			UsernsMode:  original.HostConfig.UsernsMode,
			GroupAdd:    original.HostConfig.GroupAdd,
			SecurityOpt: original.HostConfig.SecurityOpt,
			// The output may be a cookie.
			LogConfig: container.LogConfig{Type: "none"},
		},
	}
}

// exchange writes stdin to an attached process and collects its output.
func exchange(ctx context.Context, stream client.HijackedResponse, stdin []byte) (Result, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(ctx, stream.Close)()
	go func() {
		// A command may exit without reading its input.
		_, _ = stream.Conn.Write(stdin)
		_ = stream.CloseWrite()
	}()
	stdout, stderr := &output{abort: abort}, &output{abort: abort}
	_, err := stdcopy.StdCopy(stdout, stderr, stream.Reader)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return Result{}, fmt.Errorf("the outcome of the command is unknown: %w", err)
	}
	return Result{Stdout: stdout.data, Stderr: stderr.data}, nil
}
