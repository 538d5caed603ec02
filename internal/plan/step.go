package plan

import (
	"fmt"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Step is plain data: describe prints it, and run.execute runs it.
type Step interface{ isStep() }

type (
	// Wait changes nothing. Its finding becomes a refusal when Patience, or
	// else the run's timeout, ends.
	Wait struct {
		Finding
		Patience time.Duration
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
	// SetType makes a member a RAM node or a disc node.
	SetType struct {
		Node Name
		RAM  bool
	}
	// Rebalance spreads queue leaders.
	Rebalance struct{ Through Name }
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

func (Wait) isStep()              {}
func (Start) isStep()             {}
func (SetCookie) isStep()         {}
func (Erase) isStep()             {}
func (Wipe) isStep()              {}
func (Join) isStep()              {}
func (MoveReplicas) isStep()      {}
func (ResizeCoordinator) isStep() {}
func (Forget) isStep()            {}
func (Recover) isStep()           {}
func (Drain) isStep()             {}
func (Revive) isStep()            {}
func (Restart) isStep()           {}
func (SetType) isStep()           {}
func (Rebalance) isStep()         {}
func (Rename) isStep()            {}
func (EnableFlag) isStep()        {}
func (SetClaims) isStep()         {}
func (Record) isStep()            {}
func (Finish) isStep()            {}

func (e Erase) Nodes() Names {
	var nodes Names
	for _, side := range e.Sides {
		nodes = nodes.With(side.Nodes...)
	}
	return nodes
}

func Describe(step Step) string {
	switch s := step.(type) {
	case Wait:
		return "wait: " + strings.Join(strings.Fields(s.Detail), " ")
	case Start:
		return fmt.Sprintf("start %s", s.Nodes)
	case SetCookie:
		return describeCookie(s)
	case Erase:
		return fmt.Sprintf("reset %s", s.Nodes())
	case Wipe:
		return fmt.Sprintf("stop %s and move its data aside", s.Node)
	case Join:
		return fmt.Sprintf("join %s through %s", s.Node, s.Through)
	case MoveReplicas:
		return describeMoves(s.Moves)
	case ResizeCoordinator:
		return fmt.Sprintf("put the stream coordinator on %s", s.Nodes)
	case Forget:
		return fmt.Sprintf("forget %s", s.Leaver)
	case Recover:
		return fmt.Sprintf("recover from %s (metadata: %t, stream coordinator: %t, %s)",
			s.Node, s.Metadata, s.Coordinator, count(len(s.Queues), "queue"))
	case Drain:
		return fmt.Sprintf("drain %s", s.Node)
	case Revive:
		return fmt.Sprintf("revive %s", s.Node)
	case Restart:
		return fmt.Sprintf("restart %s", s.Node)
	case SetType:
		return fmt.Sprintf("change the type of %s (RAM: %t)", s.Node, s.RAM)
	case Rebalance:
		return "rebalance leaders"
	case Rename:
		return fmt.Sprintf("set the cluster's name to %q", s.To)
	case EnableFlag:
		return "enable feature flag " + s.Flag
	case SetClaims:
		return "record who manages the node"
	case Record:
		return s.Journal.describe()
	case Finish:
		return "finish the change"
	}
	panic(fmt.Sprintf("no description for %T", step))
}

func describeCookie(s SetCookie) string {
	text := fmt.Sprintf("set the cookie on %s", s.Nodes)
	if len(s.StageOnly) > 0 {
		text += fmt.Sprintf(", and stage it on %s", s.StageOnly)
	}
	if len(s.Reboot) > 0 {
		text += fmt.Sprintf(", and boot %s again", s.Reboot)
	}
	return text
}

func describeMoves(moves []broker.Move) string {
	added, removed := map[Name]int{}, map[Name]int{}
	for _, move := range moves {
		if move.Add {
			added[move.Node]++
		} else {
			removed[move.Node]++
		}
	}
	var parts []string
	for _, name := range broker.NamesOf(added) {
		parts = append(parts, fmt.Sprintf("add %s on %s", count(added[name], "replica"), name))
	}
	for _, name := range broker.NamesOf(removed) {
		parts = append(parts, fmt.Sprintf("remove %s from %s", count(removed[name], "replica"), name))
	}
	return strings.Join(parts, ", ")
}

// Paths are the connections that a join needs: between each joiner and every
// other node, in both directions.
type Paths struct {
	Joiners, Members Names
	SkipStreams      bool
}
