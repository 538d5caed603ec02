package rabbitmq

import (
	"context"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

var (
	exportProgram   = compose("lib/admission", "operations/export")
	importProgram   = composeJob("operations/import")
	admitProgram    = composeJob("lib/admission", "operations/admit")
	capacityProgram = compose("lib/queues", "lib/setting", "operations/capacity")
	forwardProgram  = composeJob("lib/queues", "lib/setting", "lib/bookmark", "lib/admission", "lib/amqp", "operations/forward")
)

// forwardingSlice is shorter than the lease of the lock, so that the work of a killed run
// ends cleanly before the target removes its user.
const forwardingSlice = 8 * time.Second

// Export returns the cluster's definitions, password hashes included.
func (n *Node) Export(ctx context.Context) (broker.Export, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return evaluate[broker.Export](ctx, n, exportProgram, struct{}{})
}

// Import adds definitions, and replaces any of the same name.
func (n *Node) Import(ctx context.Context, category broker.Category, objects []broker.Object) error {
	_, err := evaluate[ignored](ctx, n, importProgram, struct {
		job
		Category broker.Category `json:"category"`
		Objects  []broker.Object `json:"objects"`
	}{newJob("an import of "+string(category), longJobLimit), category, objects})
	return err
}

// Admit makes the user that a migration logs in as, for as long as the run holds the
// lock on n. The entrance that it returns has no address yet.
func (n *Node) Admit(ctx context.Context, password string) (broker.Entrance, error) {
	n.secrets.add(password)
	return evaluate[broker.Entrance](ctx, n, admitProgram, struct {
		job
		Password string `json:"password"`
	}{newJob("a change of the migration's user", jobLimit), password})
}

// Dismiss removes what Admit and Forward have made in n's cluster.
func (n *Node) Dismiss(ctx context.Context) error {
	_, err := n.Admit(ctx, "")
	return err
}

// Capacity returns what each queue with a length limit can still take.
func (n *Node) Capacity(ctx context.Context) (map[broker.QueueID]broker.Capacity, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return evaluate[map[broker.QueueID]broker.Capacity](ctx, n, capacityProgram, struct{}{})
}

// Forward moves messages from queues that n leads to another cluster, for a few seconds.
func (n *Node) Forward(ctx context.Context, forwarding broker.Forwarding) (map[broker.QueueID]broker.Forwarded, error) {
	n.secrets.add(forwarding.Password)
	results, err := evaluate[map[broker.QueueID]broker.Forwarded](ctx, n, forwardProgram, struct {
		job
		broker.Forwarding
		Slice int64 `json:"slice"`
	}{newJob("a migration of messages", jobLimit), forwarding, forwardingSlice.Milliseconds()})
	for queue, result := range results {
		result.Failure = n.secrets.redact(result.Failure)
		results[queue] = result
	}
	return results, err
}
