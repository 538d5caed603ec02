package provider

import (
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

var operationsAttribute = schema.ListAttribute{
	Computed: true, ElementType: types.StringType,
	MarkdownDescription: "What the apply may do, a line each. It touches no node that is not named here, and resets or forgets none whose " +
		"line does not say so. A refresh empties the list.",
}

// operations is the upper bound of an apply. It is made from the refreshed state
// and the configuration, never from a live look.
type operations struct {
	list []plan.Operation
	// asked are the nodes that the configuration brings in, rather than drift.
	asked broker.Names
	// configured means that an operation stems from the configuration.
	configured bool
	// uncertain means that the list may change as unknown values become known.
	uncertain bool
}

func (o *operations) add(operation plan.Operation) {
	if !slices.Contains(o.list, operation) {
		o.list = append(o.list, operation)
	}
}

// repair adds an operation for each node that has drifted.
func (o *operations) repair(verb plan.Verb, names ...broker.NodeName) {
	for _, name := range names {
		o.add(plan.Operation{Verb: verb, Node: name})
	}
}

// ask adds an operation for each node that the configuration changes.
func (o *operations) ask(verb plan.Verb, names ...broker.NodeName) {
	o.repair(verb, names...)
	o.asked, o.configured = o.asked.With(names...), o.configured || len(names) > 0
}

// askOfCluster adds an operation that is about no one node.
func (o *operations) askOfCluster(verb plan.Verb, value string) {
	o.add(plan.Operation{Verb: verb, Value: value})
	o.configured = true
}

// drift adds the repairs that the refresh found among some nodes. One that was
// held back counts only when the configuration newly permits something there.
func (o *operations) drift(tasks []plan.Task, among, permitted broker.Names) {
	for _, task := range tasks {
		switch {
		case task.Verb == plan.DoFinish && !task.Held:
			o.add(plan.Operation{Verb: task.Verb})
		case !among.Has(task.Node):
		case !task.Held:
			o.repair(task.Verb, task.Node)
		case permitted.Has(task.Node):
			o.ask(task.Verb, task.Node)
		}
	}
}

// changeNodes adds what the cluster and a membership have in common.
func (o *operations) changeNodes(change nodeChange, drift memory, permitted bool, consent broker.Names) {
	drained, retired := change.after.inMaintenance(), change.after.retired()
	tasks := slices.DeleteFunc(slices.Clone(drift.Tasks), func(task plan.Task) bool {
		outdated := drained.Has(task.Node) != (task.Verb == plan.DoDrain) || retired.Has(task.Node) != (task.Verb == plan.DoRetire)
		return outdated && task.Verb != plan.DoFinish && (task.Verb != plan.DoSetZone || retired.Has(task.Node))
	})
	unchanged, unheld := change.after.names().Without(change.replaced...).Without(change.moved...), change.revived
	if permitted {
		unheld = unchanged
	}
	o.drift(tasks, unchanged, unheld)
	o.ask(plan.DoLeaveDrained, change.replaced.Where(drained.Has)...)
	o.ask(plan.DoLeaveRetired, change.replaced.Where(retired.Has)...)
	o.ask(plan.DoJoin, change.returning.Without(drained...)...)
	for _, name := range change.replaced.With(change.moved...).Without(drained...).Without(retired...).Without(change.returning...) {
		switch onOldVolume := change.onOldVolume().Has(name); {
		case onOldVolume && !consent.Has(name):
			o.ask(plan.DoResume, name)
		// A membership's own Create joins the new machine.
		case onOldVolume, change.moved.Has(name), drift.Claimed.Has(name):
			o.ask(plan.DoRejoinIfNeeded, name)
		default:
			o.ask(plan.DoRejoin, name)
		}
	}
}

func (o *operations) changeModes(change nodeChange) {
	o.ask(plan.DoRetire, change.retiring...)
	o.ask(plan.DoRevive, change.revived...)
	o.ask(plan.DoSetZone, change.rezoned...)
	o.ask(plan.DoSetType, change.retyped...)
	o.ask(plan.DoDrain, change.drained...)
}

// putOffRepairs lets on_destroy change with no node's help: that is the way
// out when they are broken or gone.
func (o *operations) putOffRepairs() {
	if !o.configured {
		o.list = nil
	}
}

// consent shows what each node gives up, since a saved plan keeps no warnings.
func (o *operations) consent(names, replaced broker.Names) {
	scope := o.scope()
	for _, name := range names {
		switch {
		case replaced.Has(name):
			o.ask(plan.GiveUpMachine, name)
		case slices.Contains(o.list, plan.Operation{Verb: plan.DoForget, Node: name}),
			slices.Contains(o.list, plan.Operation{Verb: plan.DoRetire, Node: name}):
			o.ask(plan.GiveUpLeaver, name)
		case scope.Erasable.Has(name):
			o.ask(plan.GiveUpJoiner, name)
		case scope.Nodes.Has(name) || o.has(plan.DoEnableFlags) || o.has(plan.DoEnableAnyFlags):
			o.ask(plan.GiveUpInPlace, name)
		}
	}
}

func (o *operations) has(verb plan.Verb) bool {
	return slices.ContainsFunc(o.list, func(operation plan.Operation) bool { return operation.Verb == verb })
}

// scope is what the list permits.
func (o *operations) scope() (scope plan.Scope) {
	for _, operation := range o.list {
		if operation.Node != "" {
			scope.Nodes = scope.Nodes.With(operation.Node)
		}
		if operation.Verb.Erases() {
			scope.Erasable = scope.Erasable.With(operation.Node)
		}
	}
	return scope
}

// planned returns the planned value, and whether the resource's other computed
// attributes can keep theirs.
func (o *operations) planned(req resource.ModifyPlanRequest, diags *diag.Diagnostics) (value types.List, idle bool) {
	var lines []string
	for _, operation := range o.list {
		lines = append(lines, operation.String())
	}
	// An update of unknown values may turn out to be no update at all.
	if !o.uncertain && (len(lines) > 0 || req.Config.Raw.IsFullyKnown()) {
		return stringList(lines), len(lines) == 0
	}
	if len(lines) > 0 {
		diags.AddWarning(string(plan.OperationsUnknown), "They depend on values that are not known yet. The apply does at most this, "+
			"and changes the nodes whose configuration turns out to differ:\n  - "+strings.Join(lines, "\n  - "))
	}
	return types.ListUnknown(types.StringType), false
}

// isUnchanged reports whether the plan has nothing to change, even in state.
func (o *operations) isUnchanged(req resource.ModifyPlanRequest) bool {
	return len(o.list) == 0 && req.Plan.Raw.Equal(req.State.Raw)
}

// previewing fits a goal to plan time, where only what the configuration asks
// for can be refused.
func (o *operations) previewing(goal plan.Goal, machines map[broker.NodeName]plan.Machine) plan.Goal {
	goal.Mode, goal.Scope, goal.Machines = plan.Preview, plan.Scope{Nodes: o.asked}, machines
	return goal
}

func (o *operations) applying(goal plan.Goal) plan.Goal {
	goal.Mode, goal.Scope = plan.Apply, o.scope()
	return goal
}
