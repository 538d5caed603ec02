package rabbitmq

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// These programs run on the node that a job looks at or stops.
var (
	suspendProgram   = compose("lib/clients", "operations/suspend")
	localDataProgram = compose("lib/local_data", "lib/retained_store", "lib/retained_handover", "operations/local_data")
)

var eraseProgram = composeJob("lib/remote", "lib/set_aside", "lib/suspend", "operations/erase")

// Erase stops the application on nodes that n is connected to, itself
// included, moves their data aside and returns where to.
func (n *Node) Erase(ctx context.Context, erasure broker.Erasure) (map[broker.NodeName]string, error) {
	// The job's processes share one string, where each would get its copy of a list.
	judged := make([]string, len(erasure.Judged))
	for i, definition := range erasure.Judged {
		judged[i] = fmt.Sprintf("%s:%d", base64.StdEncoding.EncodeToString(definition.Label), definition.Digest)
	}
	moved, err := evaluate[map[broker.NodeName]copies](ctx, n, eraseProgram, struct {
		job
		aside
		Nodes     broker.Names `json:"nodes"`
		Consented broker.Names `json:"consented"`
		Judged    string       `json:"judged"`
		Survivor  string       `json:"survivor"`
		Suspend   string       `json:"suspend"`
		Inventory string       `json:"inventory"`
	}{newJob("reset", jobLimit), newAside(), erasure.Nodes, erasure.Consented, strings.Join(judged, " "), erasure.Survivor,
		suspendProgram.remote(), inventoryProgram.remote()})
	places := map[broker.NodeName]string{}
	for name, copies := range moved {
		places[name] = copies.String()
	}
	return places, err
}

var joinProgram = composeJob("lib/data_dir", "lib/start", "operations/join")

// Join makes an erased node a member of through's cluster, and starts it.
func (n *Node) Join(ctx context.Context, through broker.NodeName, ram bool) error {
	_, err := evaluate[ignored](ctx, n, joinProgram, struct {
		job
		Through broker.NodeName `json:"through"`
		RAM     bool            `json:"ram"`
		Suffix  string          `json:"suffix"`
	}{newJob("join_cluster", jobLimit), through, ram, asideSuffix()})
	return err
}

var removeProgram = composeJob("lib/queues", "lib/remote", "lib/set_aside", "lib/suspend", "lib/redeclare", "lib/movable", "lib/transfer",
	"operations/remove")

// Remove runs on a member that stays. It returns where the leaver's data was
// moved, which is nowhere if its VM does not run.
func (n *Node) Remove(ctx context.Context, removal broker.Removal) (string, error) {
	moved, err := evaluate[copies](ctx, n, removeProgram, struct {
		job
		broker.Removal
		aside
		mover
		Suspend   string `json:"suspend"`
		LocalData string `json:"local_data"`
	}{newJob("forget_cluster_node "+string(removal.Leaver), jobLimit), removal, newAside(), newMover(), suspendProgram.remote(), localDataProgram.remote()})
	return moved.String(), err
}

var replicasProgram = composeJob("lib/queues", "lib/leaders", "operations/replicas")

// MoveReplicas makes at most one move for each queue, and returns why those
// that failed did.
func (n *Node) MoveReplicas(ctx context.Context, moves []broker.Move) (map[broker.QueueID]string, error) {
	// The program gives each batch of 32 moves 90 s.
	limit := jobLimit + time.Duration(len(moves))*3*time.Second
	failures, err := evaluate[map[broker.QueueID]string](ctx, n, replicasProgram, struct {
		job
		Moves []broker.Move `json:"moves"`
	}{newJob("a change of replicas", limit), moves})
	for queue, why := range failures {
		failures[queue] = n.secrets.redact(why)
	}
	return failures, err
}

var promptProgram = composeJob("lib/queues", "operations/prompt")

// PromptLeaders has the given leaders of quorum queues write to their replicas.
func (n *Node) PromptLeaders(ctx context.Context, leaders map[broker.QueueID]broker.NodeName) error {
	_, err := evaluate[ignored](ctx, n, promptProgram, struct {
		job
		Leaders map[broker.QueueID]broker.NodeName `json:"leaders"`
	}{newJob("a call to the leaders of quorum queues", jobLimit), leaders})
	return err
}

var coordinatorProgram = composeJob("operations/coordinator")

// ResizeCoordinator has the stream coordinator, which runs on n, take in nodes
// and drop former members.
func (n *Node) ResizeCoordinator(ctx context.Context, nodes []broker.NodeName) error {
	_, err := evaluate[ignored](ctx, n, coordinatorProgram, struct {
		job
		Nodes []broker.NodeName `json:"nodes"`
	}{newJob("a change of the stream coordinator", jobLimit), nodes})
	return err
}

var recoverProgram = composeJob("lib/queues", "operations/recover")

// Recover gives up whatever the other members knew and n does not.
func (n *Node) Recover(ctx context.Context, recovery broker.Recovery) error {
	recovery.Queues = append([]broker.QueueID{}, recovery.Queues...)
	_, err := evaluate[ignored](ctx, n, recoverProgram, struct {
		job
		broker.Recovery
	}{newJob("a forced recovery", jobLimit+time.Duration(len(recovery.Queues))*3*time.Second), recovery})
	return err
}

var finishProgram = composeJob("lib/queues", "lib/redeclare", "operations/finish")

// Finish declares again the queues that were given up, and replaces the journal
// with what is left of it, which may be nothing.
func (n *Node) Finish(ctx context.Context, journal string) error {
	_, err := evaluate[ignored](ctx, n, finishProgram, struct {
		job
		Journal string `json:"journal"`
	}{newJob("the end of a change", jobLimit), journal})
	return err
}
