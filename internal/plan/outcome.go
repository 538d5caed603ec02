package plan

import (
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

const (
	// Patience outlasts the 60 to 75 s that Erlang takes to drop a silent peer.
	Patience = 90 * time.Second
	// UntilTimeout leaves the end of a wait to the run's timeout.
	UntilTimeout = time.Duration(1<<63 - 1)
)

// Task is the work that one node needs. A refresh keeps it in private state.
type Task struct {
	Verb Verb `json:"verb"`
	Node Name `json:"node,omitempty"`
	// Held tasks lack a consent, or wait for something else to be put right.
	Held bool `json:"held,omitempty"`
}

// Outcome is a plan. Only its first step is certain, and it has none if it has refusals.
type Outcome struct {
	Steps              []Step
	Tasks              []Task
	Refusals, Warnings []Finding
	// Needs asks for the same plan again, with these inventories.
	Needs Request
	// Cluster is nil when no running node belongs to it. NotRunning then lists
	// the nodes that were reached, none of which is a running member.
	Cluster    *Status
	NotRunning Names
	// Doomed are the members that serve now, on machines that CheckMachines lets go.
	Doomed Names
	// Copies has the directories that data was moved aside to, for each node whose machine was seen.
	Copies map[Name][]string
	// Cookie is the one that a cookie's plan leads to.
	Cookie broker.Cookie
}

// MayChange reports whether the plan can lead to a step other than a wait.
func (o Outcome) MayChange() bool {
	if len(o.Steps) == 0 {
		return o.Needs != nil
	}
	_, waits := o.Steps[0].(Wait)
	return !waits
}

// draft is an Outcome in the making, for the cluster or for the cookie.
type draft struct {
	Outcome
	world World
	mode  Mode
	scope Scope
	// strict makes trouble with the cluster as a whole a refusal.
	strict bool
	// final means that a plan leaves nothing to the apply's own look.
	final bool
	// halted means that nothing can be done for the cluster as a whole.
	halted  bool
	skipped Names
}

func newDraft(world World, mode Mode, scope Scope) draft {
	if mode < Refresh || mode > Action {
		panic("a goal needs a mode")
	}
	copies := map[Name][]string{}
	for name, node := range world {
		if node.Host != nil {
			copies[name] = node.Host.Copies
		}
	}
	return draft{Outcome: Outcome{Copies: copies}, world: world, mode: mode, scope: scope, strict: mode != Refresh}
}

// complete runs decide, and returns the outcome.
func (d *draft) complete(needs Request, decide func()) Outcome {
	switch missing := withInventories(decide); {
	case missing == nil:
	case missing.problem == nil:
		return Outcome{Needs: needs}
	default:
		// The guards did not all run, so only the steps that need none may stay.
		d.Steps = where(d.Steps, isHarmless)
		finding := Found(Unreachable, "", "No change runs while the queues of %s cannot be read: %v.", missing.node, missing.problem)
		if broker.IsPermanent(missing.problem) || d.final && !d.mode.runs() {
			d.refuseAll(finding)
		} else {
			d.wait(Patience, finding)
		}
	}
	// What another run is half-way through is no ground for a refusal. The apply looks again.
	if finding, busy := d.world.otherRun(); busy && !d.mode.runs() && !d.final && len(d.Refusals)+len(d.Tasks) > 0 {
		for _, warning := range append(d.Refusals, finding) {
			d.warn(warning)
		}
		d.Refusals, d.Steps = nil, nil
	}
	for i, task := range d.Tasks {
		d.Tasks[i].Held = d.halted || d.skipped.Has(task.Node)
	}
	if d.halted || len(d.Refusals) > 0 {
		d.Steps = nil
	}
	return d.Outcome
}

// hasNextStep reports whether a run knows what to do next, so that nothing later matters.
func (d *draft) hasNextStep() bool { return d.mode.runs() && len(d.Steps) > 0 }

func (d *draft) add(step Step) { d.Steps = append(d.Steps, step) }

func (d *draft) warn(finding Finding) {
	if !slices.Contains(d.Warnings, finding) {
		d.Warnings = append(d.Warnings, finding)
	}
}

// wait is a warning too, since a plan does not wait.
func (d *draft) wait(patience time.Duration, finding Finding) {
	d.add(Wait{Finding: finding, Patience: patience})
	d.warn(finding)
}

// yield is a wait during which other runs may have the lock.
func (d *draft) yield(patience time.Duration, finding Finding) {
	d.add(Wait{Finding: finding, Patience: patience, Yields: true})
	d.warn(finding)
}

// refuse skips the finding's node. That ends a change that is about it, and is a warning for drift.
func (d *draft) refuse(finding Finding) {
	d.skipped = d.skipped.With(finding.Node)
	d.object(finding, d.scope.Nodes.Has(finding.Node))
}

func (d *draft) refuseAll(finding Finding) {
	d.halted = true
	d.object(finding, d.strict)
}

func (d *draft) object(finding Finding, refuses bool) {
	if !refuses {
		d.warn(finding)
	} else if !slices.Contains(d.Refusals, finding) {
		d.Refusals = append(d.Refusals, finding)
	}
}

// schedule notes work on nodes, so that the plan shows it, and returns those on
// which this run may do it. An apply skips what its plan did not show.
func (d *draft) schedule(verb Verb, names ...Name) Names {
	for _, name := range names {
		if i := slices.IndexFunc(d.Tasks, func(t Task) bool { return t.Node == name }); i < 0 {
			d.Tasks = append(d.Tasks, Task{Verb: verb, Node: name})
		} else if verb.Erases() && !d.Tasks[i].Verb.Erases() {
			d.Tasks[i].Verb = verb
		}
		shown := d.scope.Erasable.Has(name) || d.scope.Nodes.Has(name) && !verb.Erases()
		if d.mode.runs() && !shown && !d.skipped.Has(name) {
			d.warn(Found(NotShown, name, "%s needs repair (%s), which the plan did not show, so it was left alone. Plan again.", name, verb))
			d.skipped = d.skipped.With(name)
		}
	}
	return Names(names).Without(d.skipped...)
}

// hold keeps work on record for a later plan, which may bring what it lacks.
func (d *draft) hold(verb Verb, names ...Name) {
	d.skipped = d.skipped.With(names...)
	d.schedule(verb, names...)
}

// checkReach refuses the nodes that waiting cannot bring within reach, and warns of the others.
func (d *draft) checkReach(names, maintenance Names) {
	for _, name := range names {
		if finding, _ := d.world.Trouble(name); d.world.troubleLasts(name) {
			d.refuse(finding)
		} else if !maintenance.Has(name) {
			d.warnOfTrouble(name)
		}
	}
}

func (d *draft) warnOfTrouble(name Name) {
	finding, troubled := d.world.Trouble(name)
	if troubled && d.mode == Preview && !d.world.troubleLasts(name) && d.scope.Nodes.Has(name) {
		finding = Found(NotChecked, name, "The plan could not look at %s (%v). An apply waits for it, and checks it before it changes "+
			"anything.", name, d.world[name].Problem)
	}
	if troubled {
		d.warn(finding)
	}
}

// awaitMachine waits for a machine that may be booting, if the change is about
// it. A container, though, exists from the moment that it is made.
func (d *draft) awaitMachine(name Name) {
	finding, troubled := d.world.Trouble(name)
	if !troubled {
		finding = Found(Unreachable, name, "%s is not known yet.", name)
	}
	if d.world[name].NoMachine {
		d.awaitNode(5*time.Second, finding)
	} else {
		d.awaitNode(UntilTimeout, finding)
	}
}

func (d *draft) awaitNode(patience time.Duration, finding Finding) {
	if d.scope.Nodes.Has(finding.Node) && !d.skipped.Has(finding.Node) {
		d.add(Wait{Finding: finding, Patience: patience})
	}
}
