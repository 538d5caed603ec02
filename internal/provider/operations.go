package provider

import (
	"fmt"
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
	MarkdownDescription: "What the apply may do, a line each. It touches no node that is not named here. A refresh empties the list.",
}

// operations is the upper bound of an apply (rule 7). It is made from the
// refreshed state and the configuration, never from a live probe.
type operations struct {
	lines []string
	// scope are the nodes that the lines name.
	scope broker.Names
	// asked are those of them that the configuration brings in, rather than drift.
	asked broker.Names
	// configured means that a line stems from the configuration.
	configured bool
	// uncertain means that the lines may change as unknown values become known.
	uncertain bool
}

func (o *operations) add(line string) {
	if !slices.Contains(o.lines, line) {
		o.lines = append(o.lines, line)
	}
}

// repair adds a line for each node that has drifted.
func (o *operations) repair(format string, names ...broker.NodeName) {
	for _, name := range names {
		o.add(fmt.Sprintf(format, name))
	}
	o.scope = o.scope.With(names...)
}

// ask adds a line for each node that the configuration changes.
func (o *operations) ask(format string, names ...broker.NodeName) {
	o.repair(format, names...)
	o.asked, o.configured = o.asked.With(names...), o.configured || len(names) > 0
}

// askOfCluster adds a line that is about no one node.
func (o *operations) askOfCluster(line string) {
	o.add(line)
	o.configured = true
}

var taskLines = map[plan.Verb]string{
	plan.TaskStart:     "start %s",
	plan.TaskJoin:      "join %s",
	plan.TaskRejoin:    "rejoin %s",
	plan.TaskForget:    "forget %s",
	plan.TaskDrain:     "drain %s",
	plan.TaskSetType:   "change the node type of %s",
	plan.TaskRepair:    "restore the stream coordinator on %s",
	plan.TaskSetCookie: "repair the cookie of %s",
}

// drift adds the repairs that the refresh found among some nodes. A repair that
// was held back counts only when the configuration newly permits something.
func (o *operations) drift(tasks []plan.Task, among broker.Names, permitted bool) {
	for _, task := range tasks {
		switch {
		case task.Verb == plan.TaskFinish && !task.Held:
			o.add("finish an interrupted change")
		case !among.Has(task.Node):
		case !task.Held:
			o.repair(taskLines[task.Verb], task.Node)
		case permitted:
			o.ask(taskLines[task.Verb], task.Node)
		}
	}
}

// changeNodes adds what the cluster and a membership have in common.
func (o *operations) changeNodes(change nodeChange, tasks []plan.Task, permitted bool) {
	resting := change.after.inMaintenance()
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(task plan.Task) bool {
		return resting.Has(task.Node) != (task.Verb == plan.TaskDrain) && task.Verb != plan.TaskFinish
	})
	o.drift(tasks, change.after.names().Without(change.replaced...).Without(change.moved...), permitted)
	o.ask("rejoin %s", change.replaced.Without(resting...)...)
	o.ask("rejoin %s, if it is no longer a member", change.moved.Without(resting...)...)
	o.uncertain = o.uncertain || change.uncertain
}

func (o *operations) changeModes(change nodeChange) {
	o.ask("revive %s", change.revived...)
	o.ask(taskLines[plan.TaskSetType], change.retyped...)
	o.ask("drain %s", change.drained...)
}

// putOffRepairs lets on_destroy change with no node's help: that is the way
// out when they are broken or gone.
func (o *operations) putOffRepairs() {
	if !o.configured {
		o.lines, o.scope = nil, nil
	}
}

// consent shows what destroys, since a saved plan keeps no warnings.
func (o *operations) consent(names broker.Names) {
	o.ask("give up data on %s", names.Where(o.scope.Has)...)
}

// planned returns the planned value, and whether the resource's other computed
// attributes can keep theirs.
func (o *operations) planned(req resource.ModifyPlanRequest, diags *diag.Diagnostics) (value types.List, idle bool) {
	// An update of unknown values may turn out to be no update at all.
	if !o.uncertain && (len(o.lines) > 0 || req.Config.Raw.IsFullyKnown()) {
		return stringList(o.lines), len(o.lines) == 0
	}
	if len(o.lines) > 0 {
		diags.AddWarning(string(plan.OperationsUnknown), "They depend on values that are not known yet. The apply does at most this, "+
			"and changes the nodes whose configuration turns out to differ:\n  - "+strings.Join(o.lines, "\n  - "))
	}
	return types.ListUnknown(types.StringType), false
}

// isUnchanged reports whether the plan has nothing to change, even in state.
func (o *operations) isUnchanged(req resource.ModifyPlanRequest) bool {
	return len(o.lines) == 0 && req.Plan.Raw.Equal(req.State.Raw)
}

// previewing fits a goal to plan time, where only what the configuration asks
// for can be refused.
func (o *operations) previewing(goal plan.Goal, replaced broker.Names) plan.Goal {
	goal.Scope, goal.Mode, goal.Replacing = o.asked, plan.Preview, replaced
	return goal
}

func (o *operations) applying(goal plan.Goal) plan.Goal {
	goal.Scope, goal.Mode = o.scope, plan.Apply
	return goal
}
