package rabbitmq

import (
	"context"
	"encoding/json"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// job labels an operation for those who find it still running.
type job struct {
	Label string `json:"label"`
}

// ignored is a result that only says that the program ended.
type ignored = json.RawMessage

func asideSuffix() string { return ".aside-" + time.Now().UTC().Format("20060102T150405.000Z") }

var eraseProgram = composeJob("lib/set_aside", "operations/erase")

// Erase stops the application on nodes that n is connected to, itself
// included, moves their data aside and returns where to.
func (n *Node) Erase(ctx context.Context, erasure broker.Erasure) (map[broker.NodeName]string, error) {
	erasure.Judged = append([]broker.Definition{}, erasure.Judged...)
	inventory, err := bind(inventoryProgram, n.name, n.install, broker.InventoryScope{Definitions: true})
	if err != nil {
		return nil, err
	}
	return evaluate[map[broker.NodeName]string](ctx, n, eraseProgram, struct {
		job
		broker.Erasure
		Suffix    string `json:"suffix"`
		Inventory string `json:"inventory"`
	}{job{"reset"}, erasure, asideSuffix(), inventory.returning()})
}

var joinProgram = composeJob("operations/join")

// Join makes an erased node a member of through's cluster, and starts it.
func (n *Node) Join(ctx context.Context, through broker.NodeName, ram bool) error {
	_, err := evaluate[ignored](ctx, n, joinProgram, struct {
		job
		Through broker.NodeName `json:"through"`
		RAM     bool            `json:"ram"`
	}{job{"join_cluster"}, through, ram})
	return err
}

var removeProgram = composeJob("lib/queues", "lib/set_aside", "lib/redeclare", "operations/remove")

// Remove runs on a member that stays. It returns where the leaver's data was
// moved, which is nowhere if its VM does not run.
func (n *Node) Remove(ctx context.Context, removal broker.Removal) (string, error) {
	return evaluate[string](ctx, n, removeProgram, struct {
		job
		broker.Removal
		Suffix string `json:"suffix"`
	}{job{"forget_cluster_node " + string(removal.Leaver)}, removal, asideSuffix()})
}

var replicasProgram = composeJob("lib/queues", "operations/replicas")

// MoveReplicas makes at most one move for each queue, and returns why those
// that failed did.
func (n *Node) MoveReplicas(ctx context.Context, moves []broker.Move) (map[broker.QueueID]string, error) {
	return evaluate[map[broker.QueueID]string](ctx, n, replicasProgram, struct {
		job
		Moves []broker.Move `json:"moves"`
	}{job{"a change of replicas"}, moves})
}

var coordinatorProgram = composeJob("operations/coordinator")

// ResizeCoordinator has the stream coordinator, which runs on n, take in nodes
// and drop former members.
func (n *Node) ResizeCoordinator(ctx context.Context, nodes []broker.NodeName) error {
	_, err := evaluate[ignored](ctx, n, coordinatorProgram, struct {
		job
		Nodes []broker.NodeName `json:"nodes"`
	}{job{"a change of the stream coordinator"}, nodes})
	return err
}

var recoverProgram = composeJob("lib/queues", "operations/recover")

// Recover gives up whatever the other members knew and n does not.
func (n *Node) Recover(ctx context.Context, recovery broker.Recovery) error {
	recovery.Queues = append([]broker.QueueID{}, recovery.Queues...)
	_, err := evaluate[ignored](ctx, n, recoverProgram, struct {
		job
		broker.Recovery
	}{job{"a forced recovery"}, recovery})
	return err
}

var finishProgram = composeJob("lib/queues", "lib/redeclare", "operations/finish")

// Finish declares the queues that the cluster is owed, and replaces the journal
// with what is left of it, which may be nothing.
func (n *Node) Finish(ctx context.Context, journal string) error {
	_, err := evaluate[ignored](ctx, n, finishProgram, struct {
		job
		Journal string `json:"journal"`
	}{job{"the end of a change"}, journal})
	return err
}
