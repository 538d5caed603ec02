package rabbitmq

import (
	"context"

	"terraform-provider-rabbitmq/internal/broker"
)

var listenProgram, probeProgram = compose("operations/listen"), compose("operations/probe")

// Listen readies the node for the probes of a number of callers.
func (n *Node) Listen(ctx context.Context, distribution string, callers int) (broker.Endpoint, error) {
	return evaluate[broker.Endpoint](ctx, n, listenProgram, struct {
		Distribution string `json:"distribution"`
		Callers      int    `json:"callers"`
	}{distribution, callers})
}

// Probe tries the way from n to each node and its stream port, with no cookie.
func (n *Node) Probe(ctx context.Context, distribution string, streamPorts map[broker.NodeName]int) (map[broker.NodeName]broker.Path, error) {
	return evaluate[map[broker.NodeName]broker.Path](ctx, n, probeProgram, struct {
		Distribution string                  `json:"distribution"`
		Targets      map[broker.NodeName]int `json:"targets"`
	}{distribution, streamPorts})
}
