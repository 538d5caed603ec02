package plan

import (
	"cmp"
	"maps"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// Claim ties a member to one membership resource. Under create_before_destroy
// the old resource is deleted last, and must not remove its successor.
type Claim struct {
	Node  Name
	Token string
	// IsNew means that this run is the resource's Create.
	IsNew bool
	// InstanceID is empty without one, and DataSince is what the node showed under it, or nil.
	InstanceID string
	DataSince  *int64
}

// NewClaimToken names the machine in a token, so that the membership before can tell whether it is its own.
func NewClaimToken(random, instanceID string) string {
	return strings.TrimSpace(random + " " + instanceID)
}

// checkSuccession leaves a member to a newer membership. One that was made for
// another machine, and has adopted this one, does not keep Terraform from destroying it.
func (p *planner) checkSuccession() {
	claim := p.goal.Claim
	if claim == nil || claim.IsNew || !p.leavers.Has(claim.Node) && p.goal.Handover == nil {
		return
	}
	holder := cmp.Or(p.view.Claims[claim.Node], claim.Token)
	_, holdersMachine, _ := strings.Cut(holder, " ")
	isAnother := p.world[claim.Node].HasOtherDataThan(claim.DataSince)
	if holder != claim.Token && !isStandIn(holder) && (claim.InstanceID == "" || holdersMachine == "" || holdersMachine == claim.InstanceID || isAnother) {
		p.warn(Found(Succeeded, claim.Node, "%s stays a member, because a newer rabbitmq_node_membership has joined or adopted it.", claim.Node))
		p.leavers, p.goal.Handover, p.goal.Claim = p.leavers.Without(claim.Node), nil, nil
	}
}

// checkStray looks at a node that has left its cluster by other means, since its machine may go next.
func (p *planner) checkStray() {
	claim := p.goal.Claim
	if claim == nil || claim.InstanceID == "" || len(p.goal.Nodes) > 0 || p.nodes.Has(claim.Node) || p.goal.Consent.Has(claim.Node) {
		return
	}
	if its, running := sideOf(p.sides, claim.Node); running {
		if items := p.world.cluster(its).livesAloneOn(claim.Node, Names{claim.Node}, nil); len(items) > 0 {
			p.refuse(Found(SoleHome, claim.Node, "%s runs outside the cluster, and these would be lost with its machine:%sMove the messages "+
				"elsewhere and delete the queues, or give consent (%s).", claim.Node, Bullets(items), consentSettings))
		}
	}
}

func (p *planner) planClaim() {
	claim := p.goal.Claim
	if claim != nil && p.mode == Refresh && isStandIn(p.view.Claims[claim.Node]) {
		p.schedule(DoAdopt, claim.Node)
	}
	if claim == nil || !p.mode.runs() {
		return
	}
	claims := map[Name]string{}
	for _, name := range broker.NamesOf(p.view.Claims).Where(p.members.Has) {
		claims[name] = p.view.Claims[name]
	}
	if p.goal.Nodes.Has(claim.Node) && p.members.Has(claim.Node) {
		claims[claim.Node] = claim.Token
	}
	if !maps.Equal(claims, p.view.Claims) {
		p.add(SetClaims{p.anchor, claims})
	}
}
