package migration

import (
	"context"
	"errors"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// Preview says what Run would do now, and changes nothing.
func Preview(ctx context.Context, from, to Cluster) plan.Outcome {
	source, sourceWait := viewOf(from.Fleet.Look(ctx), broker.NamesOf(from.Nodes), "from")
	target, targetWait := viewOf(to.Fleet.Look(ctx), broker.NamesOf(to.Nodes), "to")
	for _, wait := range []*plan.Finding{sourceWait, targetWait} {
		if wait != nil {
			return notChecked(wait.Detail)
		}
	}
	if refusal := checkDistinct(source, target); refusal != nil {
		return refused(*refusal)
	}
	catalog, held, queuesErr := readQueues(ctx, source, from.node)
	ours, sourceErr := from.node(source.anchor).Export(ctx)
	theirs, targetErr := to.capabilities(ctx, target)
	if err := errors.Join(queuesErr, sourceErr, targetErr); err != nil {
		return notChecked(err.Error())
	}
	compared, left := compare(ours, theirs), assess(catalog, held, target.ClusterID)
	if refusal := compared.refusal(); refusal != nil {
		return refused(*refusal)
	}
	warnings := append(compared.warnings(), left.warnings(theirs)...)
	if !left.isEmpty() {
		var items []string
		for _, queue := range left.pending {
			items = append(items, queue.String()+", with "+plan.Count(int(queue.messages), "message"))
		}
		warnings = append(warnings, plan.Found(plan.MessagesMove, "", "These go to the queues of the same names on the target:%s",
			plan.Bullets(append(items, backlog{unreadable: left.unreadable}.describe(nil, nil)...))))
	}
	return plan.Outcome{Warnings: warnings}
}

// PreviewRestore reads only the directory's size and name, since a plan starts no node.
func PreviewRestore(ctx context.Context, directory Directory) plan.Outcome {
	found, err := directory.Check(ctx)
	switch {
	case broker.IsPermanent(err):
		return refused(cannotOpen(err))
	case err != nil:
		return notChecked(err.Error())
	}
	return plan.Outcome{Warnings: []plan.Finding{plan.Found(plan.MessagesMove, "", "The directory has %s of data that %s wrote. The "+
		"apply opens a copy of it, and names the queues that it finds.", plan.Size(found.Bytes), found.Node)}}
}

func notChecked(cause string) plan.Outcome {
	return plan.Outcome{Warnings: []plan.Finding{plan.Found(plan.NotChecked, "", "The plan could not look at both sides of the "+
		"migration. The apply waits for them, and checks before it changes anything.\n%s", cause)}}
}

func refused(finding plan.Finding) plan.Outcome {
	return plan.Outcome{Refusals: []plan.Finding{finding}}
}
