package rabbitmq

import (
	"cmp"
	"context"
	"errors"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// container is the node's container, unless the user has given commands for its service.
func (n *Node) container() (*transport.Container, bool) {
	container, ok := n.runner.(*transport.Container)
	return container, ok && len(n.install.StartCommand) == 0
}

// StartService starts the node's VM, and does not wait for the boot.
func (n *Node) StartService(ctx context.Context) error {
	if container, ok := n.container(); ok {
		if isService, err := n.startContainer(ctx, container); err != nil || !isService {
			return err
		}
	}
	_, err := n.runHost(ctx, "", "service", append([]string{"start"}, n.install.StartCommand...)...)
	return err
}

// entryTime is how long a container's entry point gets to start RabbitMQ.
const entryTime = 30 * time.Second

// startContainer reports whether the container runs without RabbitMQ, and has a service to start instead.
func (n *Node) startContainer(ctx context.Context, container *transport.Container) (isService bool, err error) {
	for began := time.Now(); ; {
		state, err := container.State(ctx)
		if err != nil || !state.Running {
			return false, cmp.Or(err, container.Start(ctx))
		}
		output, err := n.runHost(ctx, "", "describe")
		switch {
		case err != nil || output.fact("vm") != "" || output.fact("main_process") != "":
			return false, err
		case max(time.Since(state.StartedAt), time.Since(began)) < entryTime:
		case output.isService():
			return true, nil
		default:
			return false, broker.Permanent(errors.New("its container runs, RabbitMQ is not its main process, and it has neither systemd " +
				"nor RabbitMQ's init script: set start_command and stop_command"))
		}
		if err := pause(ctx); err != nil {
			return false, err
		}
	}
}

// isService reports whether a running container can start and stop RabbitMQ inside itself.
func (o hostOutput) isService() bool {
	return !o.beside && o.fact("service") != "" && o.fact("main_process") == ""
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(200 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// StopService stops the node's VM, which was last seen in the given phase, and
// waits until its name is free. It refuses a stop that would delete data.
func (n *Node) StopService(ctx context.Context, phase broker.Phase) error {
	output, err := n.awaitSignals(ctx)
	if err != nil {
		return err
	}
	loss, err := n.lossAtStop(ctx, output)
	switch {
	case err != nil:
		return err
	case loss != "":
		return broker.Permanent(errors.New(loss))
	}
	if container, ok := n.container(); ok && !output.isService() {
		return container.Stop(ctx)
	}
	if output.fact("vm") == "listening" && (phase == broker.Booting || !phase.Answers()) {
		// The packages' stop commands wait for a boot that may never end. The
		// VM can be gone before it replies, and the stop below is the judge.
		_, _ = evaluate[ignored](ctx, n, haltProgram, struct{}{})
	}
	_, err = n.runHost(ctx, "", "service", append([]string{"stop"}, n.install.StopCommand...)...)
	return err
}

// awaitSignals waits until a VM that has just been started listens. Until then
// it ignores SIGTERM, and the packages' stop commands take it for stopped. A
// second signal is no cure: it can cut a clean shutdown short.
func (n *Node) awaitSignals(ctx context.Context) (hostOutput, error) {
	_, isMain := n.container()
	for deadline := time.Now().Add(30 * time.Second); ; {
		output, err := n.runHost(ctx, "", "describe")
		starting := output.fact("vm") == "starting" || output.fact("vm") == "" && isMain && !output.beside && !output.isService()
		if err != nil || !starting || time.Now().After(deadline) {
			return output, err
		}
		if err := pause(ctx); err != nil {
			return output, err
		}
	}
}

// lossAtStop says what would be deleted when the node's VM ends, or returns "".
func (n *Node) lossAtStop(ctx context.Context, output hostOutput) (string, error) {
	container, isMain := n.container()
	if container == nil || output.beside || !isMain && output.fact("main_process") == "" {
		return "", nil
	}
	if dir := output.facts["in_memory"]; len(dir) > 0 {
		return "stopping its container would delete " + dir[0] + ", which is on a tmpfs: put the data on a volume", nil
	}
	state, err := container.State(ctx)
	if state.AutoRemove {
		return "its container was started with --rm, so stopping it would delete it: make it again without that option", nil
	}
	return "", err
}

var haltProgram, startAppProgram = compose("operations/halt"), compose("lib/job", "lib/start", "operations/start_app")

// StartApp starts the application in a running VM, and does not wait for the boot.
func (n *Node) StartApp(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, startAppProgram, struct{}{})
	return err
}
