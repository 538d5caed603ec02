package converge

import (
	"context"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// Fleet is the nodes that one resource can reach.
type Fleet struct {
	Nodes map[Name]Node
	// RunID tells this run from others, at the cluster's lock.
	RunID string
	// Recent and Siblings may be nil.
	Recent   *Recent
	Siblings *Siblings
	// Renew may be nil. It returns a new way to a node that could not be reached, or nil.
	Renew func(Name, plan.World) Node
}

// planner is plan.Plan or the like, with its goal.
type planner func(plan.World) plan.Outcome

func towards(goal plan.Goal) planner {
	return func(world plan.World) plan.Outcome { return plan.Plan(world, goal) }
}

// Preview says what Converge would do now, and changes nothing.
func (f Fleet) Preview(ctx context.Context, goal plan.Goal) plan.Outcome {
	return f.survey(ctx).decide(ctx, towards(goal))
}

// Converge observes, plans and runs the first step, until nothing is left or a
// step is refused. The outcome is that of the last look.
func (f Fleet) Converge(ctx context.Context, goal plan.Goal, progress Progress) plan.Outcome {
	return f.converge(ctx, &run{
		progress: progress,
		decide: func(world plan.World) plan.Outcome {
			goal = goal.Seeing(world)
			return plan.Plan(world, goal)
		},
		commit: func(outcome plan.Outcome) {
			if outcome.Cluster != nil {
				goal.ClusterID = outcome.Cluster.ID
			}
		},
		done: func(step plan.Step) { goal = goal.After(step) },
	})
}

// PreviewCookie is Preview for the cookie.
func (f Fleet) PreviewCookie(ctx context.Context, goal plan.CookieGoal) plan.Outcome {
	return f.survey(ctx, goal.Value).decide(ctx, func(world plan.World) plan.Outcome { return plan.PlanCookie(world, goal) })
}

// ConvergeCookie is Converge for the cookie.
func (f Fleet) ConvergeCookie(ctx context.Context, goal plan.CookieGoal, progress Progress) plan.Outcome {
	return f.converge(ctx, &run{
		progress: progress, hint: goal.Value,
		decide: func(world plan.World) plan.Outcome { return plan.PlanCookie(world, goal) },
		commit: func(outcome plan.Outcome) { goal.Value = outcome.Cookie },
		done:   func(plan.Step) {},
	})
}

// CheckMachines has refusals unless the plan may destroy goal.Machines. Terraform
// asks again just after it has destroyed one, so a refusal has to be seen twice.
func (f Fleet) CheckMachines(ctx context.Context, goal plan.Goal) plan.Outcome {
	var verdict plan.Verdict
	check := func(world plan.World) (outcome plan.Outcome) {
		verdict, outcome = plan.CheckMachines(world, goal)
		return outcome
	}
	outcome := f.survey(ctx).decide(ctx, check)
	if verdict != plan.Safe && sleep(ctx, time.Second) {
		f.Recent = nil
		outcome = f.survey(ctx).decide(ctx, check)
	}
	return outcome
}

// Dissolving turns goal into the one that takes its cluster down to one node:
// the first to which no guard objects.
func (f Fleet) Dissolving(ctx context.Context, goal plan.Goal) plan.Goal {
	s := f.survey(ctx)
	goals := plan.Dissolutions(s.world, goal)
	return goals[max(0, slices.IndexFunc(goals, func(goal plan.Goal) bool { return len(s.decide(ctx, towards(goal)).Refusals) == 0 }))]
}

// Report describes the cluster as it is now.
func (f Fleet) Report(ctx context.Context) (plan.Report, error) {
	f.Recent = nil
	s := f.survey(ctx)
	s.takeInventories(ctx, s.world.ReportNeeds())
	return s.world.Report()
}

// CheckUpgrade returns what stands in the way of an upgrade of the cluster.
func (f Fleet) CheckUpgrade(ctx context.Context, target broker.Release) []string {
	f.Recent = nil
	s := f.survey(ctx)
	s.takeInventories(ctx, s.world.ReportNeeds())
	return s.world.UpgradeProblems(target)
}

// MeasureCopies returns the bytes in each copy on the machines of some nodes. One that
// cannot be measured in time is missing.
func (f Fleet) MeasureCopies(ctx context.Context, names Names) map[Name]map[string]int64 {
	ctx, cancel := context.WithTimeout(ctx, observeLimit)
	defer cancel()
	sizes, _ := gather(names.Where(func(name Name) bool { return f.Nodes[name] != nil }), func(name Name) (map[string]int64, error) {
		return f.Nodes[name].SizeOfCopies(ctx)
	})
	return sizes
}

// Cookie returns the recorded cookie or, if recorded is nil, the one that most
// of the nodes run with.
func (f Fleet) Cookie(ctx context.Context, recorded func(broker.Cookie) bool) (broker.Cookie, error) {
	f.Recent = nil
	return f.survey(ctx).world.Cookie(broker.NamesOf(f.Nodes), recorded)
}
