package converge

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// Fleet is the nodes that one resource can reach.
type Fleet struct {
	Nodes map[Name]Node
	// RunID tells this run from others, at the cluster's lock.
	RunID string
	// Recent may be nil.
	Recent *Recent
}

// preview is a plan that changes nothing. What another run is half-way through
// is no ground for a refusal.
func (f Fleet) preview(ctx context.Context, avoid Names, decide func(plan.World) plan.Outcome, hints ...broker.Cookie) plan.Outcome {
	s := f.survey(ctx, hints...)
	outcome := s.decide(ctx, avoid, decide)
	if finding, locked := lockedByOther(s.world, ""); locked && len(outcome.Refusals)+len(outcome.Tasks) > 0 {
		outcome.Warnings = slices.Concat(outcome.Warnings, outcome.Refusals, []plan.Finding{finding})
		outcome.Refusals = nil
	}
	return outcome
}

// Preview says what Converge would do now, and changes nothing.
func (f Fleet) Preview(ctx context.Context, goal plan.Goal) plan.Outcome {
	return f.preview(ctx, goal.Avoided(), func(world plan.World) plan.Outcome { return plan.Plan(world, goal) })
}

// PreviewCookie says what ConvergeCookie would do now, and changes nothing.
func (f Fleet) PreviewCookie(ctx context.Context, goal plan.CookieGoal) plan.Outcome {
	return f.preview(ctx, nil, func(world plan.World) plan.Outcome { return plan.PlanCookie(world, goal) }, goal.Value)
}

// Report describes the cluster as it is now.
func (f Fleet) Report(ctx context.Context) (plan.Report, error) {
	f.Recent = nil
	s := f.survey(ctx)
	if err := s.takeInventory(ctx, nil); err != nil {
		return plan.Report{}, err
	}
	return s.world.Report(), nil
}

// Cookie returns the recorded cookie or, if recorded is nil, the one that most
// of the nodes run with.
func (f Fleet) Cookie(ctx context.Context, recorded func(broker.Cookie) bool) (broker.Cookie, error) {
	f.Recent = nil
	world := f.survey(ctx).world
	var cookies []broker.Cookie
	var problems []string
	for _, name := range broker.NamesOf(f.Nodes) {
		if own := world.CookiesOf(name); len(own) > 0 {
			cookies = append(cookies, own[0])
		} else if finding, _ := world.Trouble(name); finding.Title != "" {
			problems = append(problems, finding.Detail)
		} else {
			problems = append(problems, fmt.Sprintf("%s has no cookie.", name))
		}
	}
	if len(cookies) == 0 {
		return broker.Cookie{}, fmt.Errorf("no node gave its cookie:%s", plan.Bullets(problems))
	}
	if recorded != nil {
		if i := slices.IndexFunc(cookies, recorded); i >= 0 {
			return cookies[i], nil
		}
		return broker.Cookie{}, errors.New("no node has the cookie of that fingerprint: apply the cookie resource alone first, with -target")
	}
	cookie := plan.Commonest(cookies)
	if others := slices.DeleteFunc(slices.Clone(cookies), func(c broker.Cookie) bool { return c == cookie }); 2*len(others) >= len(cookies) {
		return cookie, fmt.Errorf("the cookies of %s differ, and none has a majority", broker.NamesOf(f.Nodes))
	}
	return cookie, nil
}

// Dissolving turns goal into the one that takes its cluster down to one node:
// the first to which no guard objects.
func (f Fleet) Dissolving(ctx context.Context, goal plan.Goal) plan.Goal {
	s := f.survey(ctx)
	goals := plan.Dissolutions(s.world, goal)
	for _, goal := range goals {
		if outcome := s.decide(ctx, nil, func(world plan.World) plan.Outcome { return plan.Plan(world, goal) }); len(outcome.Refusals) == 0 {
			return goal
		}
	}
	return goals[0]
}
