package plan

// MaxNodes is the most nodes that one resource may list.
const MaxNodes = 64

// ActionToken is the RestartToken of a roll that no resource asked for.
const ActionToken = "action"

// Goal is the declared cluster, and what this run may do to reach it.
type Goal struct {
	Mode Mode
	// Nodes must be members.
	Nodes Names
	// Peers are members to work through, which this run leaves as they are.
	Peers Names
	// Leaving must not be members.
	Leaving        Names
	ForgetUnlisted bool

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

	MinReplicas int
	// Grow restores replicas although the members are already right, as they
	// are when a new machine has joined by itself.
	Grow bool

	Consent             Names
	AllowMajorityChange bool
	RecoverFrom         Name
	// Replacing are the members whose machines the plan will destroy.
	Replacing Names

	// Maintenance are drained and then left alone.
	Maintenance Names
	Reviving    Names
	// RestartToken names a rolling restart, so that the next run can resume it.
	RestartToken string
	Rebalance    bool
	EnableFlags  bool

	Claim *Claim

	// Scope are the nodes that the change is about. Trouble with them is a
	// refusal, and with any other node a warning.
	Scope Names
	// AnyUnlisted adds to Scope the unlisted members, which a first plan cannot name.
	AnyUnlisted bool
}

// Claim ties a member to one membership resource. Under create_before_destroy
// the old resource is deleted last, and must not remove its successor.
type Claim struct {
	Node  Name
	Token string
}

// after returns the goal that remains once step has run.
func (g Goal) After(step Step) Goal {
	if _, rebalanced := step.(Rebalance); rebalanced {
		g.Rebalance, g.RestartToken = false, ""
	}
	return g
}

// Mode is the part of Terraform's lifecycle that a plan is made for.
type Mode int

// The modes. The zero value is none.
const (
	Refresh Mode = iota + 1
	Preview
	Apply
	Action
)

func (m Mode) runs() bool { return m == Apply || m == Action }

func (g Goal) changing() bool {
	return g.Mode.runs() || g.Mode == Preview && (len(g.Peers) == 0 || g.ClusterID != "")
}
