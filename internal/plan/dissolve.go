package plan

// Dissolutions returns the goals that would take goal's cluster down to one
// node, the best first: the seed if it runs, and then the other running members.
func Dissolutions(world World, goal Goal) []Goal {
	var running Names
	for _, its := range world.sides(nil) {
		if its.id == goal.ClusterID {
			running = running.With(its.nodes.Where(goal.Nodes.Has).Without(goal.Maintenance...)...)
		}
	}
	keepers := append(running.Where(func(name Name) bool { return name == goal.Seed }), running.Without(goal.Seed)...)
	if len(keepers) == 0 {
		keepers = goal.Nodes[:1]
	}
	goals := make([]Goal, len(keepers))
	for i, keeper := range keepers {
		goals[i] = Goal{
			Mode: Preview, Nodes: Names{keeper}, Leaving: goal.Nodes.Without(keeper), ForgetUnlisted: goal.ForgetUnlisted,
			ClusterID: goal.ClusterID, MinReplicas: goal.MinReplicas, Consent: goal.Consent, Scope: goal.Nodes,
			// Terraform destroys the cluster before its machines.
			AllowMajorityChange: true,
		}
	}
	return goals
}
