package plan

import "terraform-provider-rabbitmq/internal/broker"

// Status is a cluster as its best connected member sees it.
type Status struct {
	ID      string
	Name    string
	Store   broker.Store
	Members Names
	RAM     Names
	Drained Names
	// Claimed are the members that a membership resource manages.
	Claimed Names
	// Running holds the own view of each member that runs.
	Running map[Name]broker.Observation
	Flags   map[string]broker.Flag
	Tags    map[string]string
	// PendingFlags are stable, disabled, and supported by every member.
	PendingFlags []string
}

func (w World) status(cluster side) *Status {
	anchor := w[cluster.anchor]
	status := &Status{
		ID: cluster.id, Name: anchor.ClusterName, Store: anchor.Store, Members: cluster.members,
		RAM: Names(anchor.RAMNodes).With(), Drained: Names(anchor.Drained).With(), Running: map[Name]broker.Observation{},
		Claimed: broker.NamesOf(anchor.Claims), Flags: anchor.Flags, Tags: anchor.Tags, PendingFlags: w.pendingFlags(cluster),
	}
	for _, name := range cluster.nodes {
		if name == cluster.anchor || anchor.Peers[name].Answers() {
			status.Running[name] = w[name].Observation
		}
	}
	return status
}
