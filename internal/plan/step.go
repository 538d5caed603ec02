package plan

import (
	"fmt"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Step is plain data, which package converge runs.
type Step interface {
	// Describe returns the step's line in the log.
	Describe() string
}

// isHarmless reports whether a step needs no guard.
func isHarmless(step Step) bool {
	switch step.(type) {
	case Wait, Start, SetCookie:
		return true
	}
	return false
}

type (
	// Wait changes nothing. Its finding becomes a refusal when Patience, or
	// else the run's timeout, ends.
	Wait struct {
		Finding
		Patience time.Duration
		// Yields lets go of the lock, since it may take another run to end the wait.
		Yields bool
	}
	// Start starts services and applications, all before any is waited for.
	Start struct{ Nodes Names }
	// SetCookie stages the cookie on all its nodes before it switches any.
	SetCookie struct {
		Nodes     Names
		StageOnly Names
		Cookie    broker.Cookie
		// Reconnect and Reboot are the members that have lost sight of others.
		Reconnect, Reboot Names
	}
	// Erase stops the applications of whole sides and moves their data aside.
	Erase struct {
		Sides []broker.Erasure
		// Paths must be open before anything is erased.
		Paths Paths
	}
	// Wipe stops a node that cannot boot and moves its data aside.
	Wipe struct{ Node Name }
	// Join makes an erased node a member.
	Join struct {
		Node, Through Name
		RAM           bool
		Paths         Paths
	}
	// MoveReplicas changes one replica of each queue.
	MoveReplicas struct {
		Through Name
		Moves   []broker.Move
	}
	// MoveQueues gives classic queues other homes.
	MoveQueues struct {
		From      Name
		Transfers []broker.Transfer
	}
	// PromptLeaders has the leaders of quorum queues write to the replicas on a node.
	PromptLeaders struct {
		Node    Name
		Leaders map[broker.QueueID]Name
	}
	// ResizeCoordinator has the stream coordinator follow the membership.
	ResizeCoordinator struct {
		Through Name
		Nodes   Names
	}
	// Forget stops and removes one member.
	Forget struct {
		Through Name
		broker.Removal
	}
	// Recover goes on from one node's copies.
	Recover struct {
		Node Name
		broker.Recovery
	}
	// Drain puts a node into maintenance mode.
	Drain struct {
		Node Name
		// Briefly means for a restart, so that a failure revives the node.
		Briefly bool
	}
	// Revive takes a node out of maintenance mode.
	Revive struct{ Node Name }
	// Restart stops and starts a node's service.
	Restart struct{ Node Name }
	// Stop stops a node's service, and leaves it so.
	Stop struct{ Node Name }
	// SetType makes a member a RAM node or a disc node.
	SetType struct {
		Node Name
		RAM  bool
	}
	// Rebalance spreads queue leaders.
	Rebalance struct{ Through Name }
	// MoveLeaders gives some quorum queues and streams other leaders.
	MoveLeaders struct {
		Through   Name
		Transfers []broker.Transfer
	}
	// SetZones records the zone of each member.
	SetZones struct {
		Through Name
		Zones   Zones
	}
	// Rename sets the cluster's name.
	Rename struct {
		Through Name
		To      string
	}
	// EnableFlag enables a feature flag.
	EnableFlag struct {
		Through   Name
		Flag      string
		Consented Names
	}
	// SetClaims records which membership resource answers for each node.
	SetClaims struct {
		Through Name
		Claims  map[Name]string
	}
	// Record writes the journal.
	Record struct {
		Through Name
		Journal Journal
	}
	// Finish ends the change that the journal describes, and leaves Rest in its place.
	Finish struct {
		Through Name
		Rest    Journal
	}
)

// Nodes returns those of all its sides.
func (e Erase) Nodes() Names {
	var nodes Names
	for _, side := range e.Sides {
		nodes = nodes.With(side.Nodes...)
	}
	return nodes
}

func (s Wait) Describe() string       { return "wait: " + strings.Join(strings.Fields(s.Detail), " ") }
func (s Start) Describe() string      { return fmt.Sprintf("start %s", s.Nodes) }
func (s Erase) Describe() string      { return fmt.Sprintf("reset %s", s.Nodes()) }
func (s Wipe) Describe() string       { return fmt.Sprintf("stop %s and move its data aside", s.Node) }
func (s Join) Describe() string       { return fmt.Sprintf("join %s through %s", s.Node, s.Through) }
func (s Forget) Describe() string     { return fmt.Sprintf("forget %s", s.Leaver) }
func (s Drain) Describe() string      { return fmt.Sprintf("drain %s", s.Node) }
func (s Revive) Describe() string     { return fmt.Sprintf("revive %s", s.Node) }
func (s Restart) Describe() string    { return fmt.Sprintf("restart %s", s.Node) }
func (s Stop) Describe() string       { return fmt.Sprintf("stop %s", s.Node) }
func (s Rename) Describe() string     { return fmt.Sprintf("set the cluster's name to %q", s.To) }
func (s EnableFlag) Describe() string { return "enable feature flag " + s.Flag }
func (Rebalance) Describe() string    { return "rebalance leaders" }
func (SetZones) Describe() string     { return "record the zones" }
func (SetClaims) Describe() string    { return "record who manages the node" }
func (Finish) Describe() string       { return "finish the change" }

func (s MoveLeaders) Describe() string {
	if len(s.Transfers) == 0 {
		return "leave the leaders where they are"
	}
	return "move " + Count(len(s.Transfers), "leader")
}

func (s SetType) Describe() string {
	return fmt.Sprintf("change the type of %s (RAM: %t)", s.Node, s.RAM)
}

func (s PromptLeaders) Describe() string {
	return fmt.Sprintf("have %s on %s catch up", Count(len(s.Leaders), "replica"), s.Node)
}

func (s ResizeCoordinator) Describe() string {
	return fmt.Sprintf("put the stream coordinator on %s", s.Nodes)
}

func (s Recover) Describe() string {
	return fmt.Sprintf("recover from %s (metadata: %t, stream coordinator: %t, %s)", s.Node, s.Metadata, s.Coordinator, Count(len(s.Queues), "queue"))
}

func (s Record) Describe() string {
	switch roll, turn := s.Journal.Roll, s.Journal.Turn; {
	case turn != nil && turn.Arrived && (s.Journal.Growth == nil || !s.Journal.Growth.isUnderWay()):
		return fmt.Sprintf("record that the new machine of %s is there", turn.Successor)
	case turn != nil && s.Journal.Growth == nil:
		return fmt.Sprintf("take the turn for %s", turn.Node)
	case s.Journal.Growth != nil && len(s.Journal.Growth.Shifts) > 0 && !s.Journal.Growth.isUnderWay():
		return "record the next " + Count(len(s.Journal.Growth.Shifts), "replica") + " to place"
	case roll == nil:
		return "record the replica counts"
	case roll.Current == "":
		return "record the start of the rolling restart"
	default:
		return fmt.Sprintf("record that %s restarts next", roll.Current)
	}
}

func (s SetCookie) Describe() string {
	text := fmt.Sprintf("set the cookie on %s", s.Nodes)
	if len(s.StageOnly) > 0 {
		text += fmt.Sprintf(", and stage it on %s", s.StageOnly)
	}
	if len(s.Reboot) > 0 {
		text += fmt.Sprintf(", and boot %s again", s.Reboot)
	}
	return text
}

func (s MoveReplicas) Describe() string {
	added, removed := map[Name]int{}, map[Name]int{}
	for _, move := range s.Moves {
		if move.Add {
			added[move.Node]++
		} else {
			removed[move.Node]++
		}
	}
	var parts []string
	for _, name := range broker.NamesOf(added) {
		parts = append(parts, fmt.Sprintf("add %s on %s", Count(added[name], "replica"), name))
	}
	for _, name := range broker.NamesOf(removed) {
		parts = append(parts, fmt.Sprintf("remove %s from %s", Count(removed[name], "replica"), name))
	}
	return strings.Join(parts, ", ")
}

func (s MoveQueues) Describe() string {
	counts := map[Name]int{}
	for _, transfer := range s.Transfers {
		counts[transfer.To]++
	}
	var parts []string
	for _, name := range broker.NamesOf(counts) {
		parts = append(parts, fmt.Sprintf("%s to %s", Count(counts[name], "queue"), name))
	}
	return fmt.Sprintf("move from %s: %s", s.From, strings.Join(parts, ", "))
}

// Paths are the connections that a join needs: between each joiner and every
// other node, in both directions.
type Paths struct {
	Joiners, Members Names
	SkipStreams      bool
}
