package cluster

import "context"

// Dissolving turns goal into the one that takes its cluster down to one node:
// the seed if it runs, or else the first for which no guard objects.
func (f Fleet) Dissolving(ctx context.Context, goal Goal) Goal {
	keeping := func(keeper Name) Goal {
		return Goal{
			Nodes: Names{keeper}, Leaving: goal.Nodes.Without(keeper), ForgetUnlisted: goal.ForgetUnlisted,
			ClusterID: goal.ClusterID, MinReplicas: goal.MinReplicas, Consent: goal.Consent,
			// Terraform destroys the cluster before its machines.
			AllowMajorityChange: true,
			Scope:               goal.Nodes, Changing: true,
		}
	}
	s := f.survey(ctx)
	var running Names
	for _, its := range s.world.sides(nil) {
		if its.id == goal.ClusterID {
			running = running.With(its.nodes.Where(goal.Nodes.Has).Without(goal.Maintenance...)...)
		}
	}
	running = append(running.Where(func(name Name) bool { return name == goal.Seed }), running.Without(goal.Seed)...)
	for _, keeper := range running {
		if outcome := s.decide(ctx, nil, func(world World) Outcome { return Plan(world, keeping(keeper)) }); len(outcome.Refusals) == 0 {
			return keeping(keeper)
		}
	}
	return keeping(append(running, goal.Nodes...)[0])
}
