package plan

import (
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// standInAfter leaves a new machine to its own membership, and to whatever still sets it up.
const standInAfter = 30 * time.Second

// standInToken starts the claim of a node that was joined for a membership that is yet to be created.
const standInToken = "after-"

func isStandIn(token string) bool { return strings.HasPrefix(token, standInToken) }

// canStandIn reports whether the new machine of another's turn is there for sure.
// The old one has a copy of its data, and may be about to be destroyed.
func (p *planner) canStandIn(turn Turn) bool {
	node := p.world[turn.Successor]
	settled := node.Phase == broker.Running && time.Duration(node.Uptime)*time.Second >= standInAfter
	switch {
	case turn.Arrived:
		return true
	case !settled:
		return false
	case turn.Volume != "":
		return p.working().Has(turn.Node) && p.hasOldData(turn, turn.Node)
	case p.hasOldData(turn, turn.Successor) || turn.Successor != turn.Node && p.members.Has(turn.Node):
		return false
	// Peer discovery can bring the old machine back, so being a member proves nothing.
	case p.working().Has(turn.Successor):
		return turn.Successor != turn.Node || turn.Joinable && node.HasNoCopies
	}
	return turn.Joinable && node.HasNoCopies && len(node.Claims) == 0 && node.Host != nil
}

// standIn does the work of another membership's Create. With for_each on a module,
// Terraform 1.15 starts no Create before every Delete has ended.
func (p *planner) standIn(turn Turn) {
	if !turn.Arrived {
		turn.Arrived = true
		p.journal.Turn = &turn
		p.add(Record{p.anchor, p.journal})
	}
	own := Names{turn.Successor}
	p.goal = Goal{
		Mode: p.mode, Nodes: own, Peers: p.goal.Peers, ClusterID: p.id, MinReplicas: p.goal.MinReplicas, SkipStreamPorts: p.goal.SkipStreamPorts,
		Claim: &Claim{Node: turn.Successor, Token: standInToken + turn.Incarnation}, Prompted: p.goal.Prompted,
	}
	p.scope, p.leavers = ScopeOf(own), nil
	p.endTurn(turn)
}
