package plan

import (
	"slices"
	"time"
)

// TurnPatience is how long Terraform and a new machine get between one membership's Delete and its Create.
const TurnPatience = 10 * time.Minute

// Handover is the Delete of a membership whose machine Terraform replaces next.
type Handover struct {
	// Successor is the node of the new machine, or empty while its name is unknown.
	Node, Successor Name
	// Volume is the ID of the one that the new machine keeps, if it does.
	Volume string
	// SpentConsent means that the configuration still has the consent of an earlier apply, which a Create cannot tell.
	SpentConsent bool
	// Plain means that the successor joins with no settings of its own, so any run can join it.
	Plain bool
	// Patience is how long the turn of another may stand still.
	Patience time.Duration
}

// Turn lets one machine be away at a time. A Delete takes it, and the Create
// that follows gives it up once the replicas are back.
type Turn struct {
	Node         Name   `json:"node"`
	Successor    Name   `json:"successor,omitempty"`
	Volume       string `json:"volume,omitempty"`
	SpentConsent bool   `json:"spent_consent,omitempty"`
	// Incarnation and DataSince are the node's when it took the turn.
	Incarnation string `json:"incarnation,omitempty"`
	DataSince   *int64 `json:"data_since,omitempty"`
	// Joinable lets a Delete that waits join the successor, and Arrived says that one has begun to.
	Joinable bool `json:"joinable,omitempty"`
	Arrived  bool `json:"arrived,omitempty"`
}

// MachineOf changes whenever a membership hands a node's machine over. It is empty for a node that has none.
func (w World) MachineOf(name Name) string {
	sides := w.sides(nil)
	its, found := first(sides, func(its side) bool {
		c := w.cluster(its)
		return c.view.Claims[name] != "" || c.journal.Turn != nil && c.journal.Turn.Successor == name
	})
	if !found {
		return ""
	}
	c := w.cluster(its)
	if turn := c.journal.Turn; turn != nil && turn.Successor == name {
		return standInToken + turn.Incarnation + c.view.Claims[name]
	}
	return c.view.Claims[name]
}

// hasOldData reports whether a node runs on the data that it had when the turn was taken.
func (c *cluster) hasOldData(turn Turn, name Name) bool {
	return name == turn.Node && c.seen[name].HasDataOf(turn.DataSince)
}

// turn returns nil for one whose Delete ended before it had taken its node away.
func (c *cluster) turn() *Turn {
	turn := c.journal.Turn
	if turn == nil || !c.working().Has(turn.Node) {
		return turn
	}
	if c.seen[turn.Node].Incarnation == turn.Incarnation || turn.Volume == "" && c.hasOldData(*turn, turn.Node) {
		return nil
	}
	return turn
}

// followTurn fits the goal to the turn that is open, if there is one.
func (p *planner) followTurn() {
	turn, h := p.journal.Turn, p.goal.Handover
	switch {
	case turn == nil || p.mode == Action:
	case h == nil && p.goal.Claim != nil:
		if p.goal.Claim.follows(*turn) {
			p.endTurn(*turn)
		}
	case h == nil:
		// A join now could be that of the old machine, just before Terraform destroys it.
		if away := p.goal.Nodes.Where(Names{turn.Node, turn.Successor}.Has).Without(p.working()...); len(away) > 0 {
			p.skipped = p.skipped.With(away...)
			p.object(Found(AwaitsTurn, away[0], "A rabbitmq_node_membership is handing over the machine of %s, so the node is left to "+
				"that membership's apply. %s", turn.Node, abandonTurn), p.mode.runs() && p.scope.Nodes.Has(away[0]))
		}
	case p.turn() != nil && turn.Node != h.Node && p.mode.runs() && p.members.Has(h.Node) && p.canStandIn(*turn):
		p.standIn(*turn)
	}
}

const abandonTurn = "If that machine is not coming back, end its turn with `rabbitmqctl clear_global_parameter terraform_cluster_journal`."

// follows reports whether the claim is that of the membership that the turn waits for.
func (c Claim) follows(turn Turn) bool {
	return c.Node == turn.Node || c.Node == turn.Successor || turn.Successor == "" && c.IsNew
}

// endTurn has this run bring the replicas back, and then drop the turn.
func (p *planner) endTurn(turn Turn) {
	p.endsTurn, p.goal.Grow = true, true
	if turn.SpentConsent && p.goal.Claim.IsNew {
		p.goal.Consent = nil
	}
	if turn.Volume != "" && p.goal.Nodes.Has(turn.Node) {
		p.goal.Kept = map[Name]*int64{turn.Node: turn.DataSince}
		p.goal.Reviving = p.goal.Reviving.With(turn.Node).Without(p.goal.Maintenance...)
	}
}

// awaitTurn holds a handover back while another machine is away. A node that is
// out of service itself goes first, since its handover is the cure.
func (p *planner) awaitTurn() {
	h := p.goal.Handover
	if h == nil {
		p.awaitSuccessors()
	}
	if h == nil || !p.members.Has(h.Node) {
		return
	}
	switch turn, away := p.turn(), p.members.Without(p.working()...); {
	case turn != nil && turn.Node != h.Node && !p.mode.runs():
	case turn != nil && turn.Node != h.Node:
		p.yield(h.Patience, Found(AwaitsTurn, h.Node, "%s keeps its machine, because the new machine of %s has not joined. The other members "+
			"serve, and nothing is lost. If that machine failed to boot, put it right and apply again. If Terraform did not get to it, apply "+
			"once with -target on its membership; then give each machine a module call of its own, list this node among the peers of every "+
			"other, and set -parallelism to the number of machines or more. %s", h.Node, turn.Node, abandonTurn))
	case len(p.members) == 1:
		p.refuseAll(Found(CannotSpare, h.Node, "%s is the only member, so no other can serve while its machine is replaced. Add a node first.", h.Node))
	case len(away) > 0 && !away.Has(h.Node):
		p.yield(Patience, Found(CannotSpare, h.Node, "%s keeps its machine while the cluster lacks %s. Bring that back, remove it, or "+
			"replace its machine in the same apply.", h.Node, away))
	}
}

// awaitSuccessors keeps a membership from leaving for good in the middle of a replacement.
// Its heirs may be machines that no membership guards yet, or that are about to go.
func (p *planner) awaitSuccessors() {
	if p.goal.Claim == nil || len(p.leavers.Where(p.members.Has)) == 0 {
		return
	}
	unguarded := p.members.Where(func(name Name) bool { return isStandIn(p.view.Claims[name]) })
	if turn := p.turn(); turn != nil {
		unguarded = unguarded.With(turn.Node)
	}
	if unguarded = unguarded.Without(p.goal.Claim.Node); len(unguarded) == 0 {
		return
	}
	finding := Found(AwaitsTurn, p.goal.Claim.Node, "%s does not leave while %s has no membership, after an apply that began to replace its "+
		"machine. Finish that apply first. If no membership is coming, clear the global parameters terraform_cluster_journal and "+
		"terraform_cluster_claims with rabbitmqctl.", p.goal.Claim.Node, unguarded)
	if p.mode.runs() {
		p.yield(TurnPatience, finding)
	} else {
		p.refuse(finding)
	}
}

// planHandover takes the turn. Where the volume stays, it also takes the node out of service.
func (p *planner) planHandover() {
	h := p.goal.Handover
	if h == nil || !p.members.Has(h.Node) {
		return
	}
	node := p.world[h.Node]
	if open := p.journal.Turn; open == nil || open.Node != h.Node || open.Successor != h.Successor || open.Volume != h.Volume || open.SpentConsent != h.SpentConsent ||
		p.up.Has(h.Node) && open.Incarnation != node.Incarnation {
		p.journal.Turn = &Turn{
			Node: h.Node, Successor: h.Successor, Volume: h.Volume, SpentConsent: h.SpentConsent, Incarnation: node.Incarnation,
			DataSince: node.DataSince, Joinable: h.Plain && p.up.Has(h.Node),
		}
		if !p.up.Has(h.Node) {
			p.journal.Turn.DataSince = p.goal.Claim.DataSince
		}
		p.add(Record{p.anchor, p.journal})
	}
	switch {
	case h.Volume == "" || !p.up.Has(h.Node):
	case !p.drained(h.Node):
		p.planOnceSpared(h.Node, true, Drain{Node: h.Node, Briefly: true})
	case node.Host != nil && node.Host.Controllable && !node.Host.StopDeletes:
		p.checkPauses(h.Node)
		p.planOnceSpared(h.Node, true, Stop{h.Node})
	}
}

// remainingTurn is the turn that stays open when this run ends. Under
// create_before_destroy, a successor of another name has joined already.
func (p *planner) remainingTurn() *Turn {
	turn, h := p.journal.Turn, p.goal.Handover
	switch {
	case turn == nil:
	case p.endsTurn && len(p.goal.Nodes.Without(p.working()...).Without(p.goal.Maintenance...))+len(p.skipped) == 0:
		return nil
	case h != nil && h.Node == turn.Node && h.Successor != h.Node && p.working().Has(h.Successor):
		return nil
	}
	return turn
}

// comesOrGoes reports whether a peer may well be out of reach, because its own membership is at work.
func (p *planner) comesOrGoes(peer Name) bool {
	return slices.ContainsFunc(p.sides, func(its side) bool {
		c := p.world.cluster(its)
		return len(c.view.Claims) > 0 && !c.members.Has(peer) || c.journal.Turn != nil && c.journal.Turn.Node == peer
	})
}
