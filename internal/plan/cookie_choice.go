package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// cookiesOf returns a node's cookies, the one in force first.
func (w World) CookiesOf(name Name) []broker.Cookie {
	cookies := []broker.Cookie{w[name].LiveCookie}
	if override := w[name].CookieOverride; override != nil {
		cookies = append(cookies, override.Cookie)
	}
	if host := w[name].Host; host != nil {
		cookies = append(cookies, host.CookieFile.Cookie)
	}
	return slices.DeleteFunc(cookies, broker.Cookie.IsZero)
}

func (p *planner) chooseCookie(goal CookieGoal, sides []side) broker.Cookie {
	if !goal.Value.IsZero() {
		return goal.Value
	}
	var staged, held, inForce []broker.Cookie
	clustered := goal.Nodes.Where(func(name Name) bool { return len(p.world[name].Members) > 1 })
	if len(sides) > 0 && len(sides[0].members) > 1 {
		clustered = sides[0].nodes
	}
	for _, name := range goal.Nodes.With(clustered...).With(goal.Former...) {
		own := p.world.CookiesOf(name)
		held = append(held, own...)
		if len(own) > 0 && (len(clustered) == 0 || clustered.Has(name)) {
			inForce = append(inForce, own[0])
		}
		if host := p.world[name].Host; host != nil && !host.CookieFile.Staged.IsZero() {
			staged = append(staged, host.CookieFile.Staged)
		}
	}

	shared := len(inForce) == len(goal.Nodes) && len(slices.Compact(slices.Clone(inForce))) == 1
	// Nodes that cannot be asked, or that are still finding each other, may be a cluster.
	mayBeCluster := shared && len(goal.Nodes) > 1 && len(goal.Nodes.Where(p.world.In(broker.Running))) < len(goal.Nodes)
	pinned := shared && p.world[goal.Nodes[0]].CookieOverride != nil
	if goal.Recorded != nil && !goal.Rotate {
		if i := slices.IndexFunc(held, goal.Recorded); i >= 0 {
			return held[i]
		}
		// With the recorded cookie out of reach, only a cluster can say what replaced it.
		if len(clustered) == 0 && len(goal.Nodes.Where(func(name Name) bool { return p.world[name].Host == nil })) > 0 {
			return broker.Cookie{}
		}
	}
	if !goal.Rotate && (len(clustered) > 0 || mayBeCluster || pinned) {
		return Commonest(inForce)
	}
	// A staged cookie is the one that an interrupted run had chosen.
	for _, cookie := range staged {
		if goal.Recorded == nil || !goal.Recorded(cookie) {
			return cookie
		}
	}
	return goal.Fresh
}

func Commonest(cookies []broker.Cookie) broker.Cookie {
	var best broker.Cookie
	votes := map[broker.Cookie]int{}
	for _, cookie := range cookies {
		if votes[cookie]++; votes[cookie] > votes[best] {
			best = cookie
		}
	}
	return best
}

// sparedByCookie returns the nodes that are neither of the surviving side nor
// blank, and whether it is clear which side survives.
func (p *planner) sparedByCookie(goal CookieGoal, sides []side) (spared Names, decided bool) {
	if len(sides) == 0 {
		return nil, true
	}
	candidates := slices.DeleteFunc(slices.Clone(sides), func(s side) bool {
		return goal.Recorded == nil || !slices.ContainsFunc(s.nodes, func(name Name) bool {
			return slices.ContainsFunc(p.world.CookiesOf(name), goal.Recorded)
		})
	})
	if len(candidates) == 0 {
		candidates = sides
	}
	survivor, decided := beside(candidates, p.stock.isBlank)
	if !decided {
		survivor = candidates[0]
	}
	for _, its := range sides {
		// Khepri would take a blank node under a member's name for that member.
		impostor := its.anchor != survivor.anchor && len(its.nodes.Where(survivor.members.Has)) > 0
		if impostor || (!decided || its.anchor != survivor.anchor) && !p.stock.isBlank(its, survivor) {
			spared = spared.With(its.nodes...)
		}
	}
	return spared, decided
}
