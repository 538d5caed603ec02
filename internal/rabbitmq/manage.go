package rabbitmq

import (
	"context"
	"encoding/json"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// operation is a case of operations/manage.erl.
type operation string

var manageProgram = composeJob("operations/manage")

func (n *Node) manage(ctx context.Context, op operation, value string) error {
	limit := jobLimit
	if op == "rebalance" {
		limit = longJobLimit
	}
	_, err := evaluate[ignored](ctx, n, manageProgram, struct {
		job
		Operation operation `json:"operation"`
		Value     string    `json:"value"`
	}{newJob(string(op), limit), op, value})
	return err
}

var drainProgram = composeJob("lib/queues", "lib/leaders", "operations/drain")

// Drain puts the node into maintenance mode.
func (n *Node) Drain(ctx context.Context) error {
	_, err := evaluate[ignored](ctx, n, drainProgram, newJob("drain", jobLimit))
	return err
}

// Revive takes the node out of maintenance mode.
func (n *Node) Revive(ctx context.Context) error { return n.manage(ctx, "revive", "") }

// Rebalance spreads queue leaders over the cluster.
func (n *Node) Rebalance(ctx context.Context) error { return n.manage(ctx, "rebalance", "") }

var enableFlagProgram = composeJob("lib/remote", "lib/queues", "lib/machine_version", "operations/enable_flag")

// EnableFlag enables a feature flag on the whole cluster, for good. Only the
// consented members may lose data to it.
func (n *Node) EnableFlag(ctx context.Context, flag string, consented broker.Names) error {
	_, err := evaluate[ignored](ctx, n, enableFlagProgram, struct {
		job
		Flag      string       `json:"flag"`
		Consented broker.Names `json:"consented"`
		LocalData string       `json:"local_data"`
	}{newJob("enable_feature_flag", longJobLimit), flag, consented, localDataProgram.remote()})
	return err
}

var moveLeadersProgram = composeJob("lib/queues", "lib/leaders", "operations/move_leaders")

// MoveLeaders has the given replicas lead, where RabbitMQ lets them.
func (n *Node) MoveLeaders(ctx context.Context, transfers []broker.Transfer) error {
	_, err := evaluate[ignored](ctx, n, moveLeadersProgram, struct {
		job
		Transfers []broker.Transfer `json:"transfers"`
	}{newJob("a move of leaders", longJobLimit), append([]broker.Transfer{}, transfers...)})
	return err
}

// SetClusterName sets the cluster's display name.
func (n *Node) SetClusterName(ctx context.Context, name string) error {
	return n.manage(ctx, "set_name", name)
}

// SetJournal notes an unfinished change in the cluster.
func (n *Node) SetJournal(ctx context.Context, journal string) error {
	return n.manage(ctx, "set_journal", journal)
}

// SetClaims notes in the cluster which membership resource answers for each node.
func (n *Node) SetClaims(ctx context.Context, claims map[broker.NodeName]string) error {
	return n.setByNode(ctx, "set_claims", claims)
}

// SetZones notes in the cluster which zone each node is in.
func (n *Node) SetZones(ctx context.Context, zones map[broker.NodeName]string) error {
	return n.setByNode(ctx, "set_zones", zones)
}

func (n *Node) setByNode(ctx context.Context, operation operation, values map[broker.NodeName]string) error {
	if len(values) == 0 {
		return n.manage(ctx, operation, "")
	}
	encoded, err := json.Marshal(values)
	if err != nil {
		return err
	}
	return n.manage(ctx, operation, string(encoded))
}

// SetRAM makes a Mnesia member a RAM node or a disc node, by restarting its application.
func (n *Node) SetRAM(ctx context.Context, ram bool) error {
	if ram {
		return n.manage(ctx, "set_type", "ram")
	}
	return n.manage(ctx, "set_type", "disc")
}

type lockArgs struct {
	Token string `json:"token"`
	Lease int64  `json:"lease"`
	Take  bool   `json:"take"`
}

var lockProgram = compose("lib/stalled_names", "operations/lock")

// Lock takes the node's share of the cluster's lock, and reports whether token holds it.
func (n *Node) Lock(ctx context.Context, token string, lease time.Duration) (bool, error) {
	return evaluate[bool](ctx, n, lockProgram, lockArgs{token, lease.Milliseconds(), true})
}

// Renew starts the lease again, if token still holds the lock.
func (n *Node) Renew(ctx context.Context, token string, lease time.Duration) error {
	_, err := evaluate[bool](ctx, n, lockProgram, lockArgs{Token: token, Lease: lease.Milliseconds()})
	return err
}

// Unlock releases the lock, if token holds it.
func (n *Node) Unlock(ctx context.Context, token string) error {
	_, err := evaluate[bool](ctx, n, lockProgram, lockArgs{Token: token})
	return err
}
