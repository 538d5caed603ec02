package plan

import (
	"maps"
)

// succeeded returns the node of a membership that another has taken over.
func (p *planner) succeeded() Names {
	claim := p.goal.Claim
	if claim == nil || !p.goal.Leaving.Has(claim.Node) {
		return nil
	}
	if holder := p.anchor().Claims[claim.Node]; holder == "" || holder == claim.Token {
		return nil
	}
	p.warn(Found(Succeeded, claim.Node, "%s stays a member, because a newer rabbitmq_node_membership has joined or adopted it.", claim.Node))
	return Names{claim.Node}
}

func (p *planner) planClaim() {
	claim := p.goal.Claim
	if claim == nil {
		return
	}
	claims := map[Name]string{}
	for name, token := range p.anchor().Claims {
		if p.cluster.members.Has(name) {
			claims[name] = token
		}
	}
	if p.goal.Nodes.Has(claim.Node) && p.cluster.members.Has(claim.Node) {
		claims[claim.Node] = claim.Token
	}
	if !maps.Equal(claims, p.anchor().Claims) {
		p.step(SetClaims{p.cluster.anchor, claims})
	}
}
