package rabbitmq

import "context"

// Endpoint is how a node can be found.
type Endpoint struct {
	Addresses []string `json:"addresses"`
	// StreamPort answers probes for a few seconds. It is 0 if none is free.
	StreamPort  int    `json:"stream_port"`
	StreamRange [2]int `json:"stream_range"`
}

// Stage is where the path from one node to another ends.
type Stage string

// The stages, in the order that a probe passes them.
const (
	StageResolve Stage = "resolve"
	StageEpmd    Stage = "epmd"
	// StageIdentity means that something other than the node answered.
	StageIdentity     Stage = "identity"
	StageDistribution Stage = "distribution"
	StageStream       Stage = "stream"
	StageReached      Stage = "reached"
)

// Path is the outcome of one probe.
type Path struct {
	Stage   Stage  `json:"stage"`
	Address string `json:"address"`
	Port    int    `json:"port"`
}

var listenProgram, probeProgram = compose("listen"), compose("probe")

// Listen readies the node for the probes of a number of callers.
func (n *Node) Listen(ctx context.Context, distribution string, callers int) (Endpoint, error) {
	return evaluate[Endpoint](ctx, n, listenProgram, struct {
		Distribution string `json:"distribution"`
		Callers      int    `json:"callers"`
	}{distribution, callers})
}

// Probe tries the way from n to each node and its stream port, with no cookie.
func (n *Node) Probe(ctx context.Context, distribution string, streamPorts map[NodeName]int) (map[NodeName]Path, error) {
	return evaluate[map[NodeName]Path](ctx, n, probeProgram, struct {
		Distribution string           `json:"distribution"`
		Targets      map[NodeName]int `json:"targets"`
	}{distribution, streamPorts})
}
