package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// Fleet is the nodes that one resource can reach.
type Fleet struct {
	Nodes map[Name]*rabbitmq.Node
	// Recent may be nil.
	Recent *Recent
}

// preview is a plan that changes nothing. What another run is half-way through
// is no ground for a refusal.
func (f Fleet) preview(ctx context.Context, avoid Names, plan func(World) Outcome, hints ...broker.Cookie) Outcome {
	s := f.survey(ctx, hints...)
	outcome := s.decide(ctx, avoid, plan)
	if finding, locked := s.world.lockedByOther(""); locked && len(outcome.Refusals)+len(outcome.Tasks) > 0 {
		outcome.Warnings = slices.Concat(outcome.Warnings, outcome.Refusals, []Finding{finding})
		outcome.Refusals = nil
	}
	return outcome
}

// Preview says what Converge would do now, and changes nothing.
func (f Fleet) Preview(ctx context.Context, goal Goal) Outcome {
	return f.preview(ctx, goal.avoided(), func(world World) Outcome { return Plan(world, goal) })
}

// PreviewCookie says what ConvergeCookie would do now, and changes nothing.
func (f Fleet) PreviewCookie(ctx context.Context, goal CookieGoal) Outcome {
	return f.preview(ctx, nil, func(world World) Outcome { return PlanCookie(world, goal) }, goal.Value)
}

// Report describes the cluster as it is now.
func (f Fleet) Report(ctx context.Context) (Report, error) {
	f.Recent = nil
	s := f.survey(ctx)
	if err := s.takeInventory(ctx, nil); err != nil {
		return Report{}, err
	}
	return s.world.report(), nil
}

// Cookie returns the recorded cookie or, if recorded is nil, the one that most
// of the nodes run with.
func (f Fleet) Cookie(ctx context.Context, recorded func(broker.Cookie) bool) (broker.Cookie, error) {
	f.Recent = nil
	world := f.survey(ctx).world
	var cookies []broker.Cookie
	var problems []string
	for _, name := range broker.NamesOf(f.Nodes) {
		if own := world.cookiesOf(name); len(own) > 0 {
			cookies = append(cookies, own[0])
		} else if finding, _ := world.trouble(name); finding.Title != "" {
			problems = append(problems, finding.Detail)
		} else {
			problems = append(problems, fmt.Sprintf("%s has no cookie.", name))
		}
	}
	if len(cookies) == 0 {
		return broker.Cookie{}, fmt.Errorf("no node gave its cookie:%s", bullets(problems))
	}
	if recorded != nil {
		if i := slices.IndexFunc(cookies, recorded); i >= 0 {
			return cookies[i], nil
		}
		return broker.Cookie{}, errors.New("no node has the cookie of that fingerprint: apply the cookie resource alone first, with -target")
	}
	cookie := commonest(cookies)
	if others := slices.DeleteFunc(slices.Clone(cookies), func(c broker.Cookie) bool { return c == cookie }); 2*len(others) >= len(cookies) {
		return cookie, fmt.Errorf("the cookies of %s differ, and none has a majority", broker.NamesOf(f.Nodes))
	}
	return cookie, nil
}
