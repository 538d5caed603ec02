package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// QueueHealth is the replicas of one quorum queue or stream.
type QueueHealth struct {
	Queue           broker.Queue
	Members, Online Names
}

// IsUnderReplicated reports whether fewer replicas run than the queue has, or
// than a change of membership would give it in a cluster of that size.
func (q QueueHealth) IsUnderReplicated(minReplicas, clusterSize int) bool {
	return len(q.Online) < max(len(q.Members), min(least(q.Queue, minReplicas), clusterSize))
}

// Report is what the data sources show.
type Report struct {
	// Status is nil when no node runs.
	*Status
	Queues []QueueHealth
	// Responding nodes answer a ping, whether or not they have booted.
	Responding Names
	// Unseen lists, for each running member, the others that it has lost.
	Unseen map[Name]Names
	// Problems say what keeps nodes out of the report.
	Problems []string
}

// report describes the largest cluster among the nodes.
func (w World) Report() Report {
	report := Report{Responding: broker.NamesOf(w).Where(func(name Name) bool { return w.Phase(name).Answers() }), Unseen: map[Name]Names{}}
	for _, name := range broker.NamesOf(w) {
		if finding, _ := w.Trouble(name); finding.Title != "" && !w.Phase(name).Answers() {
			report.Problems = append(report.Problems, finding.Detail)
		}
	}
	sides := w.sides(nil)
	if len(sides) == 0 {
		return report
	}
	p := &planner{world: w, stock: stock{world: w}, sides: sides}
	p.adopt(slices.MaxFunc(sides, func(a, b side) int { return len(a.nodes) - len(b.nodes) }))
	report.Status = p.out.Cluster
	for _, g := range p.replicated() {
		report.Queues = append(report.Queues, QueueHealth{*g.queue, g.members, g.online})
	}
	for _, its := range sides {
		if its.anchor != p.cluster.anchor {
			report.Problems = append(report.Problems, fmt.Sprintf("A separate cluster runs on %s.", its.nodes))
		}
	}
	for _, viewer := range p.cluster.nodes {
		if unseen := p.unseenBy(viewer); len(unseen) > 0 {
			report.Unseen[viewer] = unseen
		}
	}
	return report
}
