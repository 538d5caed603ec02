package sim

import (
	"context"
	"errors"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// write is a job that changes the cluster's metadata.
func (n *node) write(ctx context.Context, method string, work func(db *database, halfway bool) error) error {
	return n.do(ctx, method, asJob, func(m *machine, halfway bool) error {
		switch {
		case !m.booted:
			return errors.New("its application is not running")
		case !n.takesWrites(m.db):
			return errors.New("timeout: the metadata store has no majority")
		}
		return work(m.db, halfway)
	})
}

// set is write for work that has no parts and cannot fail.
func (n *node) set(ctx context.Context, method string, work func(db *database)) error {
	return n.write(ctx, method, func(db *database, _ bool) error {
		work(db)
		return nil
	})
}

func (n *node) Drain(ctx context.Context) error {
	return n.set(ctx, "Drain", func(db *database) {
		n.checkSpare(n.name)
		db.drained, n.machines[n.name].clients = db.drained.With(n.name), 0
	})
}

func (n *node) Revive(ctx context.Context) error {
	return n.set(ctx, "Revive", func(db *database) { db.drained = db.drained.Without(n.name) })
}

func (n *node) Rebalance(ctx context.Context) error {
	return n.set(ctx, "Rebalance", func(*database) {})
}

func (n *node) MoveLeaders(ctx context.Context, transfers []broker.Transfer) error {
	return n.set(ctx, "MoveLeaders", func(db *database) {
		for _, q := range db.queues {
			if i := slices.IndexFunc(transfers, func(transfer broker.Transfer) bool { return transfer.Queue == q.ID }); i >= 0 {
				q.leader = transfers[i].To
			}
		}
	})
}

func (n *node) PromptLeaders(ctx context.Context, leaders map[broker.QueueID]name) error {
	return n.set(ctx, "PromptLeaders", func(db *database) {
		for _, q := range db.queues {
			q.idle = q.idle && leaders[q.ID] == ""
		}
	})
}

func (n *node) SetZones(ctx context.Context, zones map[name]string) error {
	return n.set(ctx, "SetZones", func(db *database) { db.zones = zones })
}

func (n *node) SetRAM(ctx context.Context, ram bool) error {
	return n.set(ctx, "SetRAM", func(db *database) {
		n.checkSpare(n.name)
		n.loseVolatile(n.machines[n.name])
		if db.ram = db.ram.Without(n.name); ram {
			db.ram = db.ram.With(n.name)
		}
	})
}

func (n *node) EnableFlag(ctx context.Context, flag string, _ names) error {
	return n.set(ctx, "EnableFlag", func(db *database) {
		for _, member := range db.members {
			n.machines[member].flags[flag] = broker.Flag{Enabled: true, Stability: broker.Stable, Core: true}
			n.loseLocal(member, func(local broker.LocalData) bool { return flag == broker.KhepriFlag && local.LostWithMnesia })
		}
	})
}

func (n *node) SetClusterName(ctx context.Context, to string) error {
	return n.set(ctx, "SetClusterName", func(db *database) { db.name = to })
}

func (n *node) SetClaims(ctx context.Context, claims map[name]string) error {
	return n.set(ctx, "SetClaims", func(db *database) { db.claims = claims })
}

func (n *node) SetJournal(ctx context.Context, journal string) error {
	return n.set(ctx, "SetJournal", func(db *database) { db.journal = journal })
}

func (n *node) Finish(ctx context.Context, journal string) error {
	return n.set(ctx, "Finish", func(db *database) { db.journal = journal })
}
