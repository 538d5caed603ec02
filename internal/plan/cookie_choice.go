package plan

import (
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// CookiesOf returns a node's cookies, the one in force first.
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

// chooseCookie returns no cookie while the one to keep is out of reach.
func (p *cookiePlanner) chooseCookie() broker.Cookie {
	goal, sides := p.goal, p.sides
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
		return commonest(inForce)
	}
	// A staged cookie is the one that an interrupted run had chosen.
	for _, cookie := range staged {
		if goal.Recorded == nil || !goal.Recorded(cookie) {
			return cookie
		}
	}
	return goal.Fresh
}

func commonest(cookies []broker.Cookie) broker.Cookie {
	var best broker.Cookie
	votes := map[broker.Cookie]int{}
	for _, cookie := range cookies {
		if votes[cookie]++; votes[cookie] > votes[best] {
			best = cookie
		}
	}
	return best
}

// leftToJoin returns the nodes that are neither of the surviving side nor
// blank, and whether it is clear which side survives.
func (p *cookiePlanner) leftToJoin() (left Names, decided bool) {
	goal, sides := p.goal, p.sides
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
	survivor, decided := firstSurvivor(candidates, p.world.isBlank)
	if !decided {
		survivor = candidates[0]
	}
	for _, its := range sides {
		// Khepri would take a blank node under a member's name for that member.
		impostor := its.anchor != survivor.anchor && len(its.nodes.Where(survivor.members.Has)) > 0
		if impostor || (!decided || its.anchor != survivor.anchor) && !p.world.isBlank(its, survivor) {
			left = left.With(its.nodes...)
		}
	}
	return left, decided
}

// Cookie returns the recorded cookie or, if recorded is nil, the one that most
// of the nodes run with.
func (w World) Cookie(nodes Names, recorded func(broker.Cookie) bool) (broker.Cookie, error) {
	var cookies []broker.Cookie
	var problems []string
	for _, name := range nodes {
		if own := w.CookiesOf(name); len(own) > 0 {
			cookies = append(cookies, own[0])
		} else {
			problems = append(problems, w.describe(name))
		}
	}
	if len(cookies) == 0 {
		return broker.Cookie{}, fmt.Errorf("no node gave its cookie:%s", Bullets(problems))
	}
	if recorded != nil {
		if cookie, found := first(cookies, recorded); found {
			return cookie, nil
		}
		return broker.Cookie{}, errors.New("no node has the cookie of that fingerprint: apply the cookie resource alone first, with -target")
	}
	cookie := commonest(cookies)
	if 2*len(where(cookies, func(c broker.Cookie) bool { return c == cookie })) <= len(cookies) {
		return cookie, fmt.Errorf("the cookies of %s differ, and none has a majority", nodes)
	}
	return cookie, nil
}
