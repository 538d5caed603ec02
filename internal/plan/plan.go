package plan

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
	// endsTurn means that this run is the second half of a handover.
	endsTurn bool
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
	return p.complete(world.request(p.sides, goal), func() {
		p.plan()
		p.verify()
	})
}

func (p *planner) plan() {
	p.checkReach(p.goal.Nodes.Without(p.goal.replacing()...), p.goal.Maintenance)
	for _, peer := range p.goal.Peers.Where(func(peer Name) bool { return !p.mode.runs() || !p.comesOrGoes(peer) }) {
		p.warnOfTrouble(peer)
	}
	if job, busy := p.world.Job(); busy {
		p.wait(UntilTimeout, job)
	}
	if p.hasNextStep() {
		return
	}
	p.chooseCluster()
	p.warnOfDominantZone()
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
	if p.hasStoppedForHandover() {
		return
	}
	p.checkPartitions()
	p.awaitTurn()
	p.checkVolumes()
	p.planStarts()
	if p.hasNextStep() || p.halted && p.goal.Handover != nil {
		return
	}

	// Guard. None depends on whether another objects.
	p.checkQuorum()
	p.checkStray()
	p.checkLastHome()
	p.checkHandover()
	p.checkMembership()
	p.checkNodeTypes()
	p.checkMaintenance()
	p.checkRoll()
	p.checkFlags()

	// Work, in this order.
	for _, work := range []func(){
		p.planHandover, p.planWipes, p.planMembership, p.planCoordinatorRepair, p.planSettings, p.planClaim, p.planZones,
		p.planMaintenance, p.planBalance, p.planRoll, p.planFlags, p.planFinish,
	} {
		if work(); p.hasNextStep() {
			p.promptBeforeWaiting()
			return
		}
	}
}

func (p *planner) adopt(survivor side) {
	p.cluster = p.world.cluster(survivor)
	p.Cluster, p.unfinished = p.status(), p.journal.Growth
	p.Cluster.PendingFlags = where(p.Cluster.PendingFlags, func(flag string) bool { return !p.needsHeld(flag, p.goal.HeldFlags) })
	if p.journalProblem != nil {
		p.refuseAll(Found(StepFailed, "", "The global parameter terraform_cluster_journal cannot be read (%v). Clear it and apply again.", p.journalProblem))
	}

	p.leavers = p.goal.Leaving
	p.checkSuccession()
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
	p.followTurn()
}

func (p *planner) planFinish() {
	if p.goal.Rebalance {
		p.add(p.rebalancing())
	}
	rest := Journal{Growth: p.unfinished, Turn: p.remainingTurn()}
	switch roll := p.journal.Roll; {
	case p.mode == Action && !p.goal.Balance && (roll == nil || roll.Token != ActionToken || len(p.goal.Nodes) == 0):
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
