package rabbitmq

import (
	"context"
	"encoding/json"
	"time"
)

// job labels an operation for those who find it still running.
type job struct {
	Label string `json:"label"`
}

// ignored is a result that only says that the program ended.
type ignored = json.RawMessage

func asideSuffix() string { return ".aside-" + time.Now().UTC().Format("20060102T150405.000Z") }

// Erasure is a whole side that gives up its data.
type Erasure struct {
	Nodes []NodeName `json:"nodes"`
	// Consented nodes are erased whatever they hold. The others must still be blank.
	Consented []NodeName `json:"consented"`
	// Defined is how many definitions the side had when it was judged blank.
	Defined int `json:"defined"`
}

var eraseProgram = composeJob("set_aside", "erase")

// Erase stops the application on nodes that n is connected to, itself
// included, moves their data aside and returns where to.
func (n *Node) Erase(ctx context.Context, erasure Erasure) (map[NodeName]string, error) {
	inventory, err := bind(inventoryProgram, n.name, n.install, InventoryScope{Definitions: true})
	if err != nil {
		return nil, err
	}
	return evaluate[map[NodeName]string](ctx, n, eraseProgram, struct {
		job
		Erasure
		Suffix    string `json:"suffix"`
		Inventory string `json:"inventory"`
	}{job{"reset"}, erasure, asideSuffix(), inventory.returning()})
}

var joinProgram = composeJob("join")

// Join makes an erased node a member of through's cluster, and starts it.
func (n *Node) Join(ctx context.Context, through NodeName, ram bool) error {
	_, err := evaluate[ignored](ctx, n, joinProgram, struct {
		job
		Through NodeName `json:"through"`
		RAM     bool     `json:"ram"`
	}{job{"join_cluster"}, through, ram})
	return err
}

// Removal is one member that leaves.
type Removal struct {
	Leaver NodeName `json:"leaver"`
	// Consent gives up the queues that live on the leaver alone.
	Consent bool `json:"consent"`
	// Doomed are other members whose data is gone or given up.
	Doomed []NodeName `json:"doomed"`
	// Stranger means that the node under the leaver's name is another machine.
	Stranger bool `json:"stranger"`
}

var removeProgram = composeJob("queues", "set_aside", "redeclare", "remove")

// Remove runs on a member that stays. It returns where the leaver's data was
// moved, which is nowhere if its VM does not run.
func (n *Node) Remove(ctx context.Context, removal Removal) (string, error) {
	return evaluate[string](ctx, n, removeProgram, struct {
		job
		Removal
		Suffix string `json:"suffix"`
	}{job{"forget_cluster_node " + string(removal.Leaver)}, removal, asideSuffix()})
}

// Move adds or removes one replica.
type Move struct {
	Queue QueueID  `json:"queue"`
	Node  NodeName `json:"node"`
	Add   bool     `json:"add"`
}

var replicasProgram = composeJob("queues", "replicas")

// MoveReplicas makes at most one move for each queue, and returns why those
// that failed did.
func (n *Node) MoveReplicas(ctx context.Context, moves []Move) (map[QueueID]string, error) {
	return evaluate[map[QueueID]string](ctx, n, replicasProgram, struct {
		job
		Moves []Move `json:"moves"`
	}{job{"a change of replicas"}, moves})
}

var coordinatorProgram = composeJob("coordinator")

// ResizeCoordinator has the stream coordinator, which runs on n, take in nodes
// and drop former members.
func (n *Node) ResizeCoordinator(ctx context.Context, nodes []NodeName) error {
	_, err := evaluate[ignored](ctx, n, coordinatorProgram, struct {
		job
		Nodes []NodeName `json:"nodes"`
	}{job{"a change of the stream coordinator"}, nodes})
	return err
}

// Recovery lists the groups that go on from one node's copy alone.
type Recovery struct {
	Metadata    bool      `json:"metadata"`
	Coordinator bool      `json:"coordinator"`
	Queues      []QueueID `json:"queues"`
	// Gone are the nodes whose replicas are given up.
	Gone []NodeName `json:"gone"`
}

var recoverProgram = composeJob("queues", "recover")

// Recover gives up whatever the other members knew and n does not.
func (n *Node) Recover(ctx context.Context, recovery Recovery) error {
	recovery.Queues = append([]QueueID{}, recovery.Queues...)
	_, err := evaluate[ignored](ctx, n, recoverProgram, struct {
		job
		Recovery
	}{job{"a forced recovery"}, recovery})
	return err
}

var finishProgram = composeJob("queues", "redeclare", "finish")

// Finish declares the queues that the cluster is owed, and replaces the journal
// with what is left of it, which may be nothing.
func (n *Node) Finish(ctx context.Context, journal string) error {
	_, err := evaluate[ignored](ctx, n, finishProgram, struct {
		job
		Journal string `json:"journal"`
	}{job{"the end of a change"}, journal})
	return err
}
