package rabbitmq

import (
	"context"
	"errors"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// container is the container whose main process is the node, if there is one.
func (n *Node) container() (*transport.Container, bool) {
	container, ok := n.runner.(*transport.Container)
	return container, ok && len(n.install.StartCommand) == 0
}

// StartService starts the node's VM, and does not wait for the boot.
func (n *Node) StartService(ctx context.Context) error {
	if container, ok := n.container(); ok {
		return container.Start(ctx)
	}
	_, err := n.runHost(ctx, "", "service", append([]string{"start"}, n.install.StartCommand...)...)
	return err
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
	if container, ok := n.container(); ok {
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
		starting := output.fact("vm") == "starting" || output.fact("vm") == "" && isMain && !output.beside
		if err != nil || !starting || time.Now().After(deadline) {
			return output, err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return output, ctx.Err()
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

var haltProgram, startAppProgram = compose("operations/halt"), compose("lib/job", "operations/start_app")

// StartApp starts the application in a running VM, and does not wait for the boot.
func (n *Node) StartApp(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, startAppProgram, struct{}{})
	return err
}
