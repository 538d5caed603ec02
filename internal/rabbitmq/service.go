package rabbitmq

import (
	"context"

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

// StopService stops the node's VM, which is in the given phase, and waits
// until its name is free.
func (n *Node) StopService(ctx context.Context, phase broker.Phase) error {
	if container, ok := n.container(); ok {
		return container.Stop(ctx)
	}
	if phase == broker.Booting {
		// The packages' stop commands wait for a boot that may never end. The
		// VM can be gone before it replies, and the stop below is the judge.
		_, _ = evaluate[ignored](ctx, n, haltProgram, struct{}{})
	}
	_, err := n.runHost(ctx, "", "service", append([]string{"stop"}, n.install.StopCommand...)...)
	return err
}

var haltProgram, startAppProgram = compose("operations/halt"), compose("lib/job", "operations/start_app")

// StartApp starts the application in a running VM, and does not wait for the boot.
func (n *Node) StartApp(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, startAppProgram, struct{}{})
	return err
}

// SetAside moves the data of a node whose VM does not run, and returns where to.
func (n *Node) SetAside(ctx context.Context) (string, error) {
	output, err := n.runHost(ctx, "", "set_aside", asideSuffix())
	return output.fact("aside"), err
}
