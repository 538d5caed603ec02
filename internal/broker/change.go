package broker

// Erasure is a whole side that gives up its data.
type Erasure struct {
	Nodes Names `json:"nodes"`
	// Consented nodes are erased whatever they hold. The others must still be blank.
	Consented Names `json:"consented"`
	// Judged are the definitions that the side had when it was judged blank. Any
	// other, unless a first boot made it, means that it is no longer blank.
	Judged []Definition `json:"judged"`
	// Survivor is the ID of the cluster that goes on. A stream that was copied there counts as empty.
	Survivor string `json:"survivor"`
}

// Removal is one member that leaves.
type Removal struct {
	Leaver NodeName `json:"leaver"`
	// Consent gives up the queues and other data that live on the leaver alone.
	Consent bool `json:"consent"`
	// AlsoLost are other members whose data is gone or given up.
	AlsoLost Names `json:"also_lost"`
	// Replaced means that the node under the leaver's name is another machine.
	Replaced bool `json:"replaced"`
	// Heirs take what a running leaver alone holds once its clients are gone, the
	// least loaded first. With none, nothing is moved.
	Heirs Names `json:"heirs"`
}

// Transfer gives a classic queue another home, or a replicated one another leader.
type Transfer struct {
	Queue QueueID  `json:"queue"`
	To    NodeName `json:"to"`
}

// Move adds or removes one replica.
type Move struct {
	Queue QueueID  `json:"queue"`
	Node  NodeName `json:"node"`
	Add   bool     `json:"add"`
	// Heir is the replica that should lead next, if the one that is removed leads now.
	Heir NodeName `json:"heir"`
}

// Recovery lists the groups that go on from one node's copy alone.
type Recovery struct {
	Metadata    bool      `json:"metadata"`
	Coordinator bool      `json:"coordinator"`
	Queues      []QueueID `json:"queues"`
	// Gone are the nodes whose replicas are given up.
	Gone Names `json:"gone"`
}
