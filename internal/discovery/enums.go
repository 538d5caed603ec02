package discovery

import (
	"fmt"
	"slices"
)

// NodeType says where a node keeps Mnesia's tables.
type NodeType string

// Scheme is the protocol of a backend's HTTP API.
type Scheme string

// AddressType says what the Kubernetes plugin before 4.1 makes node names from.
type AddressType string

// Strategy says what Mnesia's nodes do about a network partition.
type Strategy string

// Recovery says what follows a partition in which PauseIfAllDown paused no side.
type Recovery string

// PauseIfAllDown is the one strategy that has settings of its own.
const PauseIfAllDown Strategy = "pause_if_all_down"

// The values that each type allows.
var (
	NodeTypes    = []NodeType{"disc", "ram"}
	Schemes      = []Scheme{"http", "https"}
	AddressTypes = []AddressType{"hostname", "ip"}
	Strategies   = []Strategy{"ignore", "pause_minority", "autoheal", PauseIfAllDown}
	Recoveries   = []Recovery{"ignore", "autoheal"}
)

// Check wants one of NodeTypes.
func (t NodeType) Check() error { return oneOf(t, NodeTypes) }

// Check wants one of Schemes.
func (s Scheme) Check() error { return oneOf(s, Schemes) }

// Check wants one of AddressTypes.
func (t AddressType) Check() error { return oneOf(t, AddressTypes) }

// Check wants one of Strategies.
func (s Strategy) Check() error { return oneOf(s, Strategies) }

// Check wants one of Recoveries.
func (r Recovery) Check() error { return oneOf(r, Recoveries) }

func oneOf[T ~string](value T, allowed []T) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("must be one of %q", allowed)
	}
	return nil
}
