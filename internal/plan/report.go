package plan

import (
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// Status is a cluster as its best connected member sees it.
type Status struct {
	ID, Name              string
	Store                 broker.Store
	Members, RAM, Drained Names
	// Claims has the members that a membership resource manages.
	Claims map[Name]string
	// Running holds the own view of each member that runs.
	Running map[Name]broker.Observation
	Flags   map[string]broker.Flag
	Tags    map[string]string
	// Turn is that of a handover that has begun, or nil.
	Turn  *Turn
	Zones Zones
	// Turnover is what a goal with Balance has yet to move.
	Turnover map[Name]Turnover
	// PendingFlags are stable, disabled, and supported by every member.
	PendingFlags []string
	// KhepriLosesData means that the move to Khepri is pending, and lacks consent.
	KhepriLosesData bool
}

func (c *cluster) status() *Status {
	status := &Status{
		ID: c.id, Name: c.view.ClusterName, Store: c.view.Store, Members: c.members,
		RAM: c.view.RAMNodes.With(), Drained: c.view.Drained.With(), Running: map[Name]broker.Observation{},
		Claims: c.view.Claims, Zones: c.view.Zones, Turn: c.turn(), Flags: c.view.Flags, Tags: c.view.Tags, PendingFlags: c.pendingFlags(),
	}
	for _, name := range c.nodes {
		if name == c.anchor || c.view.Peers[name].Answers() {
			status.Running[name] = c.seen[name].Observation
		}
	}
	return status
}

// QueueHealth is the replicas of one quorum queue or stream.
type QueueHealth struct {
	Queue           broker.Queue
	Members, Online Names
	// Leader is empty while there is none.
	Leader Name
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

// ReportNeeds returns the inventories that Report reads.
func (w World) ReportNeeds() Request { return w.request(w.sides(nil), Goal{}) }

// Report describes the cluster with the most running nodes.
func (w World) Report() (Report, error) {
	report := Report{Responding: broker.NamesOf(w).Where(func(name Name) bool { return w.Phase(name).Answers() }), Unseen: map[Name]Names{}}
	for _, name := range broker.NamesOf(w).Without(report.Responding...) {
		if finding, troubled := w.Trouble(name); troubled {
			report.Problems = append(report.Problems, finding.Detail)
		}
	}
	sides := w.sides(nil)
	if len(sides) == 0 {
		return report, nil
	}
	c := w.cluster(slices.MaxFunc(sides, func(a, b side) int { return len(a.nodes) - len(b.nodes) }))
	if missing := withInventories(func() { c.replicated() }); missing != nil {
		return Report{}, fmt.Errorf("the queues of %s cannot be read: %w", missing.node, missing.problem)
	}
	report.Status = c.status()
	for _, g := range c.replicated() {
		report.Queues = append(report.Queues, QueueHealth{*g.queue, g.members, g.online, g.leader})
	}
	for _, its := range where(sides, func(its side) bool { return its.anchor != c.anchor }) {
		report.Problems = append(report.Problems, fmt.Sprintf("A separate cluster runs on %s.", its.nodes))
	}
	for _, viewer := range c.nodes {
		if unseen := c.unseenBy(viewer); len(unseen) > 0 {
			report.Unseen[viewer] = unseen
		}
	}
	return report, nil
}
