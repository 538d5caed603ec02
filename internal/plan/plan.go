package plan

import (
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Patience outlasts the 60 to 75 s that Erlang takes to drop a silent peer.
const Patience = 90 * time.Second

// Verb is a kind of task.
type Verb string

// The verbs.
const (
	TaskStart     Verb = "start"
	TaskJoin      Verb = "join"
	TaskRejoin    Verb = "rejoin"
	TaskForget    Verb = "forget"
	TaskDrain     Verb = "drain"
	TaskSetType   Verb = "set-type"
	TaskRepair    Verb = "repair"
	TaskSetCookie Verb = "set-cookie"
	TaskFinish    Verb = "finish"
)

// Task is what a reviewer needs to know of the steps for one node.
type Task struct {
	Verb Verb `json:"verb"`
	Node Name `json:"node,omitempty"`
	// Held tasks lack a consent, or wait for something else to be put right.
	Held bool `json:"held,omitempty"`
}

// Outcome is a plan. Only its first step is certain, and only without refusals.
type Outcome struct {
	Steps    []Step
	Tasks    []Task
	Refusals []Finding
	Warnings []Finding
	// NeedsInventory asks for the same plan again, with inventories.
	NeedsInventory bool
	// Cluster is nil when no running node belongs to it.
	Cluster *Status
	// Absent are then the nodes that were seen not to serve it.
	Absent Names
	// Cookie is the one that a cookie's plan leads to.
	Cookie broker.Cookie
}

// mayChange reports whether the plan can lead to a step other than a wait.
func (o Outcome) MayChange() bool {
	if len(o.Steps) == 0 {
		return o.NeedsInventory
	}
	_, waits := o.Steps[0].(Wait)
	return !waits
}

type planner struct {
	world World
	goal  Goal
	stock stock
	sides []side
	out   Outcome
	// blocked means that nothing can be done for the cluster as a whole.
	blocked bool
	// held are the nodes for which nothing can be done.
	held Names

	cluster side
	journal Journal
	// remainder is what stays in the journal when this run ends.
	remainder *Growth
	// up are the members that run and work with the anchor.
	up Names
	// strangers answer to a member's name without its data.
	strangers Names
	leavers   Names
	queues    []group
}

// Plan decides the next steps towards goal, or refuses. It changes nothing.
func Plan(world World, goal Goal) Outcome {
	p := &planner{world: world, goal: goal, stock: stock{world: world}, sides: world.sides(goal.Avoided())}
	p.plan()
	if p.stock.wanted {
		return Outcome{NeedsInventory: true}
	}
	return p.conclude()
}

// avoided are the nodes that make poor anchors.
func (g Goal) Avoided() Names { return g.Leaving.With(g.Replacing...).With(g.Maintenance...) }

func (p *planner) plan() {
	p.checkMachines()
	if job, busy := p.world.job(); busy {
		p.wait(0, job)
		return
	}
	if !p.findCluster() {
		p.planWithoutCluster()
		return
	}
	// A stage that returns false has to be finished before the others can be judged.
	for _, stage := range []func() bool{
		p.checkPartitions,
		p.planStarts,
		p.checkQuorum,
		p.planMembership,
		p.planCoordinatorRepair,
		p.planSettings,
		p.planMaintenance,
		p.planRoll,
		p.planFlags,
		p.planFinish,
	} {
		if !stage() || p.goal.Mode.runs() && len(p.out.Steps) > 0 {
			return
		}
	}
}

func (p *planner) adopt(survivor side) {
	p.cluster = survivor
	p.up = p.world.seenBy(survivor.anchor, survivor.nodes)
	p.strangers = survivor.members.Without(survivor.nodes...).Where(func(name Name) bool {
		return p.world.Phase(name) == broker.Running || p.world.erased(name)
	})
	p.leavers = p.goal.Leaving.Without(p.succeeded()...)
	if p.goal.ForgetUnlisted {
		p.leavers = p.leavers.With(survivor.members.Without(p.goal.Nodes...)...)
	}
	if p.goal.AnyUnlisted {
		p.goal.Scope = p.goal.Scope.With(p.leavers...)
	}
	var err error
	if p.journal, err = parseJournal(p.anchor().Journal); err != nil {
		p.blockAll(Found(StepFailed, "", "The global parameter terraform_cluster_journal cannot be read (%v). Clear it and apply again.", err))
	}
	p.remainder = p.journal.Growth
	p.out.Cluster = p.world.status(survivor)
}

func (p *planner) anchor() Node { return p.world[p.cluster.anchor] }

func (p *planner) conclude() Outcome {
	for i, task := range p.out.Tasks {
		p.out.Tasks[i].Held = p.blocked || p.held.Has(task.Node)
	}
	if p.blocked || len(p.out.Refusals) > 0 {
		p.out.Steps = nil
	}
	return p.out
}

func (p *planner) step(step Step) { p.out.Steps = append(p.out.Steps, step) }

func (p *planner) warn(finding Finding) {
	if !slices.Contains(p.out.Warnings, finding) {
		p.out.Warnings = append(p.out.Warnings, finding)
	}
}

// wait is a warning too, since a plan does not wait.
func (p *planner) wait(limit time.Duration, finding Finding) {
	p.step(Wait{finding, limit})
	p.warn(finding)
}

// task notes work on a node, and reports whether this run may do it (rule 7).
func (p *planner) task(verb Verb, name Name) bool {
	if !slices.ContainsFunc(p.out.Tasks, func(t Task) bool { return t.Node == name }) {
		p.out.Tasks = append(p.out.Tasks, Task{Verb: verb, Node: name})
	}
	if p.goal.Mode.runs() && !p.goal.Scope.Has(name) && !p.journal.restarting(name) && !p.held.Has(name) {
		p.warn(Found(NotShown, name, "%s needs repair (%s), which the plan did not show, so it was left alone. Plan again.", name, verb))
		p.held = p.held.With(name)
	}
	return !p.held.Has(name)
}

// block refuses a change that is about the node, and only warns of drift.
func (p *planner) block(finding Finding) {
	p.held = p.held.With(finding.Node)
	if !p.goal.Scope.Has(finding.Node) {
		p.warn(finding)
	} else if !slices.Contains(p.out.Refusals, finding) {
		p.out.Refusals = append(p.out.Refusals, finding)
	}
}

func (p *planner) blockAll(finding Finding) {
	p.blocked = true
	if p.goal.changing() {
		p.out.Refusals = append(p.out.Refusals, finding)
	} else {
		p.warn(finding)
	}
}

// holdAll keeps the repair of nodes on record, for a plan that brings consent.
func (p *planner) holdAll(names Names) {
	for _, name := range names {
		p.held = p.held.With(name)
		p.task(TaskRejoin, name)
	}
}
