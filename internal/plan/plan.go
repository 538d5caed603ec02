package plan

import "cmp"

type planner struct {
	draft
	goal  Goal
	sides []side
	// cluster is nil until a side is known to survive.
	*cluster
	leavers Names

	// The guards leave these for the work.
	outsiders Names
	erasable  []side
	// waking are the leavers that have to run before they can leave.
	waking Names
	// unfinished is what stays in the journal when this run ends.
	unfinished *Growth
}

// Plan decides the next steps towards goal, or refuses. It changes nothing.
func Plan(world World, goal Goal) Outcome {
	if goal.Mode != Preview {
		goal.Machines = nil
	}
	p := &planner{draft: newDraft(world, goal.Mode, goal.Scope), goal: goal, sides: world.sides(goal.avoided())}
	// A membership's peers may be about to form their cluster in this same plan.
	if goal.Mode == Preview && len(goal.Peers) > 0 && goal.ClusterID == "" {
		p.strict = false
	}
	// CheckMachines lets machines go for the sake of a recovery, so that one has to be sure.
	p.final = goal.RecoverFrom != ""
	return p.complete(world.request(p.sides, goal.RecoverFrom != ""), func() {
		p.plan()
		p.verify()
	})
}

func (p *planner) plan() {
	p.checkReach(p.goal.Nodes.Without(p.goal.replacing()...), p.goal.Maintenance)
	for _, peer := range p.goal.Peers {
		p.warnOfTrouble(peer)
	}
	if job, busy := p.world.job(); busy {
		p.wait(UntilTimeout, job)
	}
	if p.hasNextStep() {
		return
	}
	p.chooseCluster()
	p.checkSurvivor()
	switch givenUp := p.givenUpByRecovery(); {
	case len(givenUp) > 0:
		p.planStoreRecovery(givenUp)
	case p.cluster == nil:
		p.planWithoutCluster()
	default:
		p.planCluster()
	}
}

func (p *planner) planCluster() {
	// Settle. These steps only wait and start, and no guard can judge a node before them.
	p.checkPartitions()
	p.planStarts()
	if p.hasNextStep() {
		return
	}

	// Guard. None depends on whether another objects.
	p.checkQuorum()
	p.checkMembership()
	p.checkNodeTypes()
	p.checkMaintenance()
	p.checkRoll()
	p.checkFlags()

	// Work, in this order.
	for _, work := range []func(){
		p.planWipes, p.planMembership, p.planCoordinatorRepair, p.planSettings,
		p.planMaintenance, p.planRoll, p.planFlags, p.planFinish,
	} {
		if work(); p.hasNextStep() {
			return
		}
	}
}

func (p *planner) adopt(survivor side) {
	p.cluster = p.world.cluster(survivor)
	p.Cluster, p.unfinished = p.status(), p.journal.Growth
	if p.journalProblem != nil {
		p.refuseAll(Found(StepFailed, "", "The global parameter terraform_cluster_journal cannot be read (%v). Clear it and apply again.", p.journalProblem))
	}

	p.leavers = p.goal.Leaving
	if claim := p.goal.Claim; claim != nil && p.leavers.Has(claim.Node) && cmp.Or(p.view.Claims[claim.Node], claim.Token) != claim.Token {
		p.warn(Found(Succeeded, claim.Node, "%s stays a member, because a newer rabbitmq_node_membership has joined or adopted it.", claim.Node))
		p.leavers = p.leavers.Without(claim.Node)
	}
	if p.goal.Unlisted != KeepUnlisted {
		p.leavers = p.leavers.With(p.members.Without(p.goal.Nodes...)...)
	}
	if p.goal.Unlisted == ForgetAnyUnlisted {
		p.scope = Scope{p.scope.Nodes.With(p.leavers...), p.scope.Erasable.With(p.leavers...)}
	}
	// Any run may bring back the node that an interrupted rolling restart took away.
	if p.mode.runs() {
		p.scope.Nodes = p.scope.Nodes.With(p.members.Where(p.journal.restarting)...)
	}
}

func (p *planner) planFinish() {
	if p.goal.Rebalance {
		p.add(Rebalance{p.anchor})
	}
	rest := Journal{Growth: p.unfinished}
	switch roll := p.journal.Roll; {
	case p.mode == Action && (roll == nil || roll.Token != ActionToken || len(p.goal.Nodes) == 0):
		return
	case len(p.goal.Peers) > 0:
		// A membership never restarts the cluster, so this is another run's to resume.
		rest.Roll = roll
	}
	if p.view.Journal == rest.Encode() && !p.view.OwesQueues {
		return
	}
	if p.view.Journal != "" || p.view.OwesQueues {
		p.Tasks = append(p.Tasks, Task{Verb: DoFinish})
	}
	p.add(Finish{p.anchor, rest})
}
