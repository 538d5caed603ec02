package plan

import "terraform-provider-rabbitmq/internal/broker"

// MaxNodes is the most nodes that one resource may list.
const MaxNodes = 64

// ActionToken is the RestartToken of a rolling restart that no resource asked for.
const ActionToken = "action"

// Mode is the part of Terraform's lifecycle that a plan is made for.
type Mode int

const (
	// Refresh looks for drift, and only warns.
	Refresh Mode = iota + 1
	// Preview refuses what the changed configuration cannot have.
	Preview
	// Apply runs steps, on the nodes of its Scope alone.
	Apply
	// Action is Apply with no joins and removals, since no plan has shown them.
	Action
)

func (m Mode) runs() bool { return m == Apply || m == Action }

// Scope is the nodes that a change is about. Trouble with them is a refusal, and
// with any other node a warning.
type Scope struct {
	Nodes Names
	// Erasable are those that the plan said may be reset or forgotten.
	Erasable Names
}

// ScopeOf returns the scope that permits anything on some nodes.
func ScopeOf(nodes Names) Scope { return Scope{nodes, nodes} }

// Unlisted is what becomes of the members that are not in Goal.Nodes.
type Unlisted int

const (
	// KeepUnlisted leaves them alone.
	KeepUnlisted Unlisted = iota
	// ForgetUnlisted removes those in Scope.
	ForgetUnlisted
	// ForgetAnyUnlisted adds them to Scope, because a first plan cannot name them.
	ForgetAnyUnlisted
)

// Flags is what becomes of the stable feature flags that every member supports.
type Flags int

const (
	// LeaveFlags enables none.
	LeaveFlags Flags = iota
	// KeepFlagsEnabled enables them, and warns of one that would lose data.
	KeepFlagsEnabled
	// EnableFlags enables them, and refuses if one would lose data.
	EnableFlags
)

// Goal is the declared cluster, and what this run may do to reach it.
type Goal struct {
	Mode  Mode
	Scope Scope

	// Nodes must be members, and Leaving must not.
	Nodes, Leaving Names
	// Evacuating are the leavers that first hand over what lives on them alone.
	// Swept have had their queues moved once in this run.
	Evacuating, Swept Names
	// Peers are members to work through, which this run leaves as they are. A node
	// that is among its own peers may found their cluster.
	Peers    Names
	Unlisted Unlisted
	Claim    *Claim
	Handover *Handover
	// Kept has the nodes whose new machine is to have the old one's volume, each
	// with the DataSince that it showed, or nil.
	Kept map[Name]*int64
	// Machines are those that the plan may destroy. They count only in a Preview.
	Machines map[Name]Machine

	// ClusterID is empty until the first formation has chosen a side.
	ClusterID string
	Seed      Name
	Name      string
	// Discovery leaves the joining to peer discovery.
	Discovery bool
	// RAM gives the type of the nodes that declare one.
	RAM map[Name]bool
	// SkipStreamPorts lets a node join although streams could not replicate to it.
	SkipStreamPorts bool
	MinReplicas     int
	// Grow restores replicas although the members are already right, as they
	// are when a new machine has joined by itself.
	Grow bool
	// Prompted have had the leaders of their idle replicas prompted once in this run.
	Prompted Names
	Flags    Flags
	// HeldFlags stay disabled, and so do those that depend on them.
	HeldFlags []string
	// Zones are recorded in the cluster. An empty one clears the record, and a missing one leaves it.
	Zones Zones
	// Balance moves replicas until they are spread over the zones, and level on the nodes.
	Balance bool

	Consent             Names
	AllowMajorityChange bool
	RecoverFrom         Name

	// Maintenance are drained and then left alone.
	Maintenance, Reviving Names
	// RestartToken names a rolling restart, so that the next run can resume it.
	RestartToken string
	// SeenDown were down at some look of this run, so they need no restart.
	SeenDown  Names
	Rebalance bool
}

// Seeing returns the goal that remains after a look.
func (g Goal) Seeing(world World) Goal {
	g.SeenDown = g.SeenDown.With(g.Nodes.Where(world.In(broker.Down))...)
	return g
}

// After returns the goal that remains once step has run.
func (g Goal) After(step Step) Goal {
	switch done := step.(type) {
	case Rebalance, MoveLeaders:
		g.Rebalance, g.RestartToken = false, ""
	case MoveQueues:
		g.Swept = g.Swept.With(done.From)
	case PromptLeaders:
		g.Prompted = g.Prompted.With(done.Node)
	}
	return g
}

// avoided are the nodes that make poor anchors.
func (g Goal) avoided() Names {
	avoided := g.Leaving.With(broker.NamesOf(g.Machines)...).With(g.Maintenance...)
	if g.Handover != nil {
		return avoided.With(g.Handover.Node)
	}
	return avoided
}

// replacing are the declared nodes that get a new machine.
func (g Goal) replacing() Names { return broker.NamesOf(g.Machines).Where(g.Nodes.Has) }

// Dissolutions returns the goals that would take goal's cluster down to one
// node, the best first: the seed if it runs, and then the other running members.
func Dissolutions(world World, goal Goal) []Goal {
	running := goal.Nodes.Without(goal.Maintenance...).Where(func(name Name) bool {
		return world.Phase(name) == broker.Running && world[name].ClusterID == goal.ClusterID
	})
	keepers := append(running.Where(Names{goal.Seed}.Has), running.Without(goal.Seed)...)
	if len(keepers) == 0 {
		keepers = goal.Nodes[:1]
	}
	goals := make([]Goal, len(keepers))
	for i, keeper := range keepers {
		goals[i] = Goal{
			Mode: Preview, Scope: ScopeOf(goal.Nodes), Nodes: Names{keeper}, Leaving: goal.Nodes.Without(keeper),
			Evacuating: goal.Nodes.Without(keeper), Unlisted: goal.Unlisted, ClusterID: goal.ClusterID, MinReplicas: goal.MinReplicas, Consent: goal.Consent,
			// Terraform destroys the cluster before its machines.
			AllowMajorityChange: true,
		}
	}
	return goals
}
