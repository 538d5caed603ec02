package sim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// running returns the members that work together.
func (s *Sim) running(db *database) names {
	return db.members.Where(func(member name) bool {
		m := s.machines[member]
		return !m.gone && !m.frozen && !m.cut && m.booted && m.db == db && m.forgotten == nil
	})
}

func (s *Sim) online(db *database, q *queue) names {
	hosts := s.running(db)
	if q.Kind == broker.Quorum {
		hosts = hosts.Without(db.drained...)
	}
	return hosts.Where(q.Nodes.Has).Where(q.copies.With(q.syncing...).Has)
}

func (s *Sim) serving(db *database, q *queue) names { return s.online(db, q).Without(q.syncing...) }

// takesWrites reports whether the metadata store can change.
func (s *Sim) takesWrites(db *database) bool {
	return s.store == broker.Mnesia || s.running(db).IsMajorityOf(db.members)
}

// advance lets boots finish and replicas catch up, once a second.
func (s *Sim) advance() {
	if time.Since(s.ticked) >= time.Second {
		s.ticked = time.Now()
		s.tick()
	}
}

func (s *Sim) tick() {
	for _, each := range broker.NamesOf(s.machines) {
		if m := s.machines[each]; m.app && !m.booted && !m.gone {
			s.boot(each)
		}
	}
	for _, m := range s.machines {
		if m.db == nil {
			continue
		}
		for _, q := range m.db.queues {
			if caught := q.syncing.Where(s.online(m.db, q).Has); len(s.serving(m.db, q)) > 0 && !q.idle {
				q.copies, q.syncing = q.copies.With(caught...), q.syncing.Without(caught...)
			}
		}
	}
}

// boot needs a majority on Khepri. On Mnesia it needs a running peer, or all peers.
func (s *Sim) boot(of name) {
	m, db := s.machines[of], s.machines[of].db
	if m.broken || m.forgotten != nil && s.store == broker.Mnesia {
		m.stop()
	}
	if !m.vm || m.forgotten != nil {
		return
	}
	started := db.members.Where(func(other name) bool {
		peer := s.machines[other]
		return peer.app && !peer.gone && peer.db == db && peer.live == m.live
	})
	m.booted = started.IsMajorityOf(db.members)
	if s.store == broker.Mnesia {
		running := s.running(db)
		m.refused = m.refused || len(running) > 0 && len(running.Where(started.Has)) == 0
		m.booted = !m.refused && (len(started) == len(db.members) || len(running.Where(started.Has)) > 0) || db.forced
	}
	if m.booted {
		db.drained, db.forced = db.drained.Without(of), false
	}
}

func (m *machine) stop() {
	m.vm, m.app, m.booted, m.refused, m.clients, m.lock, m.job = false, false, false, false, 0, "", ""
}

func (s *Sim) start(of name) {
	m := s.machines[of]
	if !m.vm {
		m.starts++
		m.live, m.started = m.file, time.Now()
		m.version, m.reconfigured = cmp.Or(m.installed, m.version), false
	}
	m.vm, m.app = true, true
	if m.db == nil {
		s.giveData(of, s.newDatabase(of))
		m.db.users = m.bootUsers
	}
}

func (s *Sim) newDatabase(members ...name) *database {
	s.clusters++
	db := &database{id: fmt.Sprint("id", s.clusters), members: names(members).With()}
	s.main = cmp.Or(s.main, db)
	return db
}

// directories numbers the data directories, in place of the time of their first boot.
var directories atomic.Int64

func (s *Sim) giveData(to name, db *database) {
	s.machines[to].db, s.machines[to].dataSince = db, directories.Add(1)
}

// dropData takes away a node's data directory.
func (s *Sim) dropData(of name) {
	m := s.machines[of]
	if m.db != nil {
		m.db.coordinating = m.db.coordinating.Without(of)
		for _, q := range m.db.queues {
			q.copies, q.syncing = q.copies.Without(of), q.syncing.Without(of)
		}
	}
	m.db, m.local, m.forgotten, m.app, m.booted, m.clients = nil, nil, nil, false, false, 0
}

// loseData is dropData that notes what had no other copy.
func (s *Sim) loseData(of name) {
	m := s.machines[of]
	m.hasCopy = true
	for _, local := range m.local {
		s.lose(Loss{Node: of, What: local.Label})
	}
	if m.db == nil {
		return
	}
	for _, q := range m.db.queues {
		if q.messages > 0 && slices.Equal(q.copies, names{of}) && len(q.SyncedMirrors) == 0 {
			s.lose(Loss{Node: of, What: q.String()})
		}
	}
	db := m.db
	s.dropData(of)
	if !slices.ContainsFunc(db.members, func(member name) bool { return s.machines[member].db == db }) {
		for _, user := range db.users {
			if !s.defines(user) {
				s.lose(Loss{Node: of, What: "user " + user})
			}
		}
	}
}

func (s *Sim) defines(user string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.machines)), func(m *machine) bool {
		return m.db != nil && slices.Contains(m.db.users, user)
	})
}

// destroy is what Terraform does to a machine.
func (s *Sim) destroy(of name) {
	m := s.machines[of]
	if db := m.db; db != nil && m.forgotten == nil {
		holders := db.members.Where(func(member name) bool { return s.machines[member].db == db })
		s.loseMajority(of, "the metadata store", holders, db.members)
		for _, q := range db.queues {
			s.loseMajority(of, q.String(), q.copies, q.Nodes)
		}
	}
	s.loseData(of)
	m.stop()
	m.gone, m.frozen, m.cut = true, false, false
}

func (s *Sim) loseMajority(of name, group string, holders, members names) {
	if holders.IsMajorityOf(members) && !holders.Without(of).IsMajorityOf(members) && len(members) > 1 {
		s.lose(Loss{Node: of, What: "the majority of " + group, Majority: true})
	}
}

// unlist is what the cluster does for forget_cluster_node.
func (s *Sim) unlist(db *database, member name) {
	if m := s.machines[member]; m.db == db {
		m.forgotten, m.booted = db.members, false
	}
	db.members, db.drained, db.ram = db.members.Without(member), db.drained.Without(member), db.ram.Without(member)
}

func (db *database) leaveCoordinator(member name) {
	db.coordinator, db.coordinating = db.coordinator.Without(member), db.coordinating.Without(member)
}

func (s *Sim) checkStop(member name) {
	if db := s.machines[member].db; len(db.members) > 2 && !s.running(db).IsMajorityOf(db.members) {
		s.stoppedInMinority = s.stoppedInMinority.With(member)
		return
	}
	s.checkSpare(member)
}

// checkSpare is the safety rule for taking a serving member away for a while.
func (s *Sim) checkSpare(member name) {
	db := s.machines[member].db
	if len(db.members) > 2 && !s.running(db).Without(member).IsMajorityOf(db.members) {
		s.violate("the cluster cannot spare %s", member)
	}
	for _, q := range db.queues {
		if len(q.Nodes) > 2 && q.Nodes.Has(member) && !db.drained.Has(member) && !s.serving(db, q).Without(member).IsMajorityOf(q.Nodes) {
			s.violate("%s cannot spare %s", q, member)
		}
	}
}

// sweep deletes the transient queues of nodes that have stopped, as RabbitMQ does.
func (s *Sim) sweep() {
	for _, m := range s.machines {
		if db := m.db; db != nil {
			db.queues = slices.DeleteFunc(db.queues, func(q *queue) bool {
				home := s.machines[q.Nodes[0]]
				return !q.Durable && (!home.booted || home.gone || home.db != db)
			})
		}
	}
}
