package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// Erase has the real one's last look, except at what was there before the plan:
// that is for the planner to find, and for Losses to show if it did not.
func (n *node) Erase(ctx context.Context, erasure broker.Erasure) (map[name]string, error) {
	copies := map[name]string{}
	return copies, n.do(ctx, "Erase", asJob, func(_ *machine, halfway bool) error {
		for _, each := range erasure.Nodes.Without(erasure.Consented...) {
			if m := n.machines[each]; m.booted && (m.clients > 0 || len(n.unjudged(m.db, erasure.Judged)) > 0) {
				return fmt.Errorf("%s is no longer blank", each)
			}
		}
		for _, each := range erasure.Nodes {
			m := n.machines[each]
			if m.db != nil && !m.booted && !halfway {
				n.lose(Loss{Node: each, What: "a data directory that was not read"})
			}
			if m.app, m.booted = false, false; !halfway {
				n.loseData(each)
				copies[each] = aside(each)
			}
		}
		return nil
	})
}

func (n *node) unjudged(db *database, judged []broker.Definition) []broker.Definition {
	return slices.DeleteFunc(db.definitions(), func(now broker.Definition) bool {
		return now.Default || slices.ContainsFunc(judged, func(then broker.Definition) bool { return bytes.Equal(now.Label, then.Label) })
	})
}

func (n *node) Join(ctx context.Context, through name, ram bool) error {
	return n.do(ctx, "Join", asJob, func(m *machine, halfway bool) error {
		member := n.machines[through]
		switch {
		case m.db != nil || m.app:
			return errors.New("its data directory is not empty")
		case !member.booted || !n.linked(m, member) || !n.takesWrites(member.db):
			return fmt.Errorf("%s refuses the handshake", through)
		case member.db.members.Has(n.name):
			n.violate("%s joins without having been forgotten", n.name)
		}
		db := member.db
		if db.members = db.members.With(n.name); ram {
			db.ram = db.ram.With(n.name)
		}
		n.giveData(n.name, db)
		if m.broken {
			m.stop()
			return errors.New("the node did not reply")
		}
		m.app, m.booted = !halfway, !halfway
		return nil
	})
}

func (n *node) MoveReplicas(ctx context.Context, moves []broker.Move) (map[broker.QueueID]string, error) {
	failures := map[broker.QueueID]string{}
	return failures, n.write(ctx, "MoveReplicas", func(db *database, halfway bool) error {
		if halfway {
			moves = moves[:len(moves)/2]
		}
		for _, move := range moves {
			switch q := db.queues[slices.IndexFunc(db.queues, func(q *queue) bool { return q.ID == move.Queue })]; {
			case !n.serving(db, q).IsMajorityOf(q.Nodes) || move.Add && !n.running(db).Has(move.Node):
				failures[q.ID] = "timeout"
			case move.Add:
				q.Nodes, q.syncing = q.Nodes.With(move.Node), q.syncing.With(move.Node)
			default:
				q.Nodes, q.copies, q.syncing = q.Nodes.Without(move.Node), q.copies.Without(move.Node), q.syncing.Without(move.Node)
				if q.leader = cmp.Or(move.Heir, q.leader); !n.serving(db, q).IsMajorityOf(q.Nodes) {
					n.violate("%s loses its majority with %s", q, move.Node)
				}
			}
		}
		return nil
	})
}

func (n *node) MoveQueues(ctx context.Context, transfers []broker.Transfer) (map[broker.QueueID]string, error) {
	failures := map[broker.QueueID]string{}
	return failures, n.write(ctx, "MoveQueues", func(db *database, halfway bool) error {
		if halfway {
			transfers = transfers[:len(transfers)/2]
		}
		for _, q := range db.queues {
			i := slices.IndexFunc(transfers, func(transfer broker.Transfer) bool { return transfer.Queue == q.ID })
			if i >= 0 && q.Nodes.Has(n.name) && !n.transfer(db, q, transfers[i].To) {
				failures[q.ID] = "it cannot be copied to " + string(transfers[i].To)
			}
		}
		return nil
	})
}

// transfer reports whether a classic queue has its new home.
func (n *node) transfer(db *database, q *queue, to name) bool {
	target, size := n.machines[to], int64(q.messages)*messageSize
	if q.Kind != broker.Classic || q.hung || !n.running(db).Has(to) || target.room <= size {
		return false
	}
	q.Nodes, q.copies, q.Mirrors, q.SyncedMirrors, target.room = names{to}, names{to}, nil, nil, target.room-size
	return true
}

// bequeath gives a running leaver's heir what can be moved.
func (n *node) bequeath(db *database, removal broker.Removal) error {
	leaver, heir := n.machines[removal.Leaver], removal.Heirs[0]
	for _, q := range db.queues {
		alone := q.Kind == broker.Classic && q.Nodes.Has(removal.Leaver) && len(q.SyncedMirrors) == 0
		if alone && !n.transfer(db, q, heir) && !removal.Consent {
			return fmt.Errorf("it has become the only home of %s", q)
		}
	}
	leaver.local = slices.DeleteFunc(leaver.local, func(local broker.LocalData) bool {
		if local.Movable {
			n.machines[heir].local = append(n.machines[heir].local, local)
		}
		return local.Movable
	})
	return nil
}

func (n *node) ResizeCoordinator(ctx context.Context, nodes []name) error {
	return n.set(ctx, "ResizeCoordinator", func(db *database) {
		db.coordinator, db.coordinating = db.coordinator.Where(db.members.Has).With(nodes...), db.coordinating.With(nodes...)
	})
}

func (n *node) Remove(ctx context.Context, removal broker.Removal) (path string, err error) {
	err = n.write(ctx, "Remove", func(db *database, halfway bool) error {
		leaver := n.machines[removal.Leaver]
		if n.store == broker.Khepri && !n.running(db).IsMajorityOf(db.members.Without(removal.Leaver)) {
			n.violate("forgetting %s breaks the store's majority", removal.Leaver)
		}
		ours := leaver.db == db && db.members.Has(removal.Leaver) && n.linked(leaver, n.machines[n.name])
		if ours && leaver.booted && len(removal.Heirs) > 0 {
			if err := n.bequeath(db, removal); err != nil {
				return err
			}
		}
		if halfway {
			leaver.app, leaver.booted = leaver.app && !ours, leaver.booted && !ours
			return nil
		}
		if ours {
			n.loseData(removal.Leaver)
			path = aside(removal.Leaver)
		}
		for _, q := range db.queues {
			n.leaveQueue(db, q, removal.Leaver)
		}
		db.leaveCoordinator(removal.Leaver)
		n.unlist(db, removal.Leaver)
		return nil
	})
	return path, err
}

// leaveQueue declares a queue again, empty, if it has no other node.
func (n *node) leaveQueue(db *database, q *queue, leaver name) {
	switch {
	case !q.Nodes.Has(leaver):
	case len(q.SyncedMirrors) > 0:
		q.Nodes, q.copies, q.Mirrors, q.SyncedMirrors = q.SyncedMirrors[:1], q.SyncedMirrors[:1], nil, nil
	case len(n.serving(db, q).Without(leaver)) > 0:
		n.violate("%s is forgotten while %s has a replica there", leaver, q)
	case len(q.Nodes) > 1:
		q.Nodes, q.copies = q.Nodes.Without(leaver), q.copies.Without(leaver)
	default:
		n.lose(Loss{Node: leaver, What: q.String()})
		q.Nodes, q.copies, q.messages = names{n.name}, names{n.name}, 0
	}
}

func (n *node) Recover(ctx context.Context, recovery broker.Recovery) error {
	return n.do(ctx, "Recover", asJob, func(m *machine, halfway bool) error {
		db := m.db
		n.lose(Loss{Node: n.name, What: "what had not reached the survivor", Majority: true})
		if db.forced = recovery.Metadata; recovery.Metadata && n.store == broker.Khepri {
			for _, other := range db.members.Without(n.name) {
				n.unlist(db, other)
			}
		}
		if recovery.Coordinator {
			db.coordinator, db.coordinating = names{n.name}, names{n.name}
		}
		for _, q := range db.queues {
			if !slices.Contains(recovery.Queues, q.ID) || halfway {
				continue
			}
			kept := q.Nodes.Without(recovery.Gone...)
			if q.Kind == broker.Quorum {
				kept = names{n.name}
			}
			if len(kept.Where(q.copies.Has)) == 0 {
				n.lose(Loss{Node: q.Nodes.Without(kept...)[0], What: q.String()})
				q.messages = 0
			}
			q.Nodes, q.copies, q.syncing = kept, kept, nil
		}
		return nil
	})
}
