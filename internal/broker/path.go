package broker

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
