package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

func (n *node) Observe(ctx context.Context, _ ...broker.Cookie) broker.Observation {
	var seen broker.Observation
	err := n.do(ctx, "Observe", onMachine, func(m *machine, _ bool) error {
		seen = n.observe(m)
		return nil
	})
	if ctx.Err() != nil || err == nil && seen.Phase == "" {
		err = errors.New("no answer in time")
	}
	if err != nil {
		return broker.Observation{Phase: broker.Unreachable, Problem: err}
	}
	return seen
}

func (m *machine) phase() broker.Phase {
	switch {
	case !m.vm:
		return broker.Down
	case !m.app:
		return broker.Stopped
	case !m.booted:
		return broker.Booting
	}
	return broker.Running
}

// linked reports whether two VMs are connected. A connection outlasts a change of cookie.
func (s *Sim) linked(one, other *machine) bool {
	return !one.gone && !other.gone && one.vm && other.vm && one.cut == other.cut &&
		(one.live == other.live || one.booted && other.booted && one.db == other.db)
}

func (n *node) observe(m *machine) broker.Observation {
	seen := broker.Observation{Phase: m.phase(), HasData: m.db != nil, CookieOverride: m.override}
	if n.via == nil {
		seen.Host = &broker.Host{
			Controllable: true, StopDeletes: m.stopDeletes,
			CookieFile: broker.CookieFile{Path: ".erlang.cookie", Cookie: m.file, Staged: m.staged, Private: true},
			Installed:  broker.Release{RabbitMQ: cmp.Or(m.installed, m.version)},
		}
		if m.hasCopy {
			seen.Host.Copies = []string{aside(n.name)}
		}
	}
	if m.db != nil && (m.app || n.store == broker.Mnesia) {
		if seen.Members = m.db.members; m.forgotten != nil {
			seen.Members = m.forgotten
		}
	}
	if !m.vm {
		return seen
	}
	seen.Store, seen.LiveCookie, seen.Incarnation = n.store, m.live, fmt.Sprintf("%d-%d", m.starts, m.started.UnixNano())
	seen.Uptime, seen.HasNoCopies, seen.HasCurrentConfig = int64(time.Since(m.started).Seconds()), !m.hasCopy, !m.reconfigured
	seen.Job, seen.Lock, seen.Version, seen.Flags, seen.Peers = m.currentJob(), m.currentLock(), m.version, maps.Clone(m.flags), map[name]broker.Phase{}
	for _, other := range seen.Members.Without(n.name) {
		switch peer := n.machines[other]; {
		case !n.linked(m, peer):
			seen.Peers[other] = broker.Disconnected
		case peer.frozen:
			seen.Peers[other] = broker.Silent
		default:
			seen.Peers[other] = peer.phase()
		}
	}
	if !m.booted {
		return seen
	}
	db := m.db
	seen.ClusterID, seen.ClusterName, seen.Journal, seen.Claims = db.id, db.name, db.journal, maps.Clone(db.claims)
	if seen.Zones = maps.Clone(db.zones); m.alarmed {
		seen.Alarms = []broker.Alarm{{Type: "resource_limit", Resource: "disk"}}
	}
	seen.Drained, seen.RAMNodes, seen.DataSince = db.drained, db.ram, new(m.dataSince)
	if seen.RunsCoordinator = db.coordinating.Has(n.name); seen.RunsCoordinator {
		seen.CoordinatorMembers = db.coordinator
	}
	return seen
}

func (n *node) Inventory(ctx context.Context, scope broker.InventoryScope) (held *broker.Inventory, err error) {
	err = n.do(ctx, "Inventory", inVM, func(m *machine, _ bool) error {
		switch {
		case m.unreadable:
			return errors.New("its queues do not answer")
		case !m.booted && (!m.app || !scope.Recovery):
			return errors.New("its application is not running")
		}
		held = n.inventory(m, scope)
		return nil
	})
	if err == nil && held == nil {
		err = errors.New("the node's reply is empty")
	}
	return held, err
}

func (n *node) inventory(m *machine, scope broker.InventoryScope) *broker.Inventory {
	db := m.db
	forces := !strings.HasPrefix(m.version, "3.10.")
	held := &broker.Inventory{
		Clients: m.clients, Replicas: map[broker.QueueID]broker.Replica{}, Local: slices.Clone(m.local), LocalPlugins: m.plugins,
		CanForceQueues: forces, CanForceCoordinator: forces, Room: &broker.Room{Disk: m.room, Memory: 1 << 30},
	}
	if scope.Catalog || scope.Recovery {
		held.Queues, held.Deprecated = []broker.Queue{}, append([]broker.Use{}, db.deprecated...)
		for _, q := range db.queues {
			held.Queues = append(held.Queues, q.Queue)
			if scope.Recovery && q.Kind.IsReplicated() && q.Nodes.Has(n.name) && !q.copies.Has(n.name) {
				held.EmptyReplicas = append(held.EmptyReplicas, q.ID)
			}
		}
	}
	if !m.booted {
		return held
	}
	if scope.Definitions {
		held.Definitions = db.definitions()
	}
	role := func(serving, members names) broker.ReplicaState {
		switch {
		case !serving.Has(n.name) || !serving.IsMajorityOf(members):
			return broker.Syncing
		case serving[0] == n.name:
			return broker.Leader
		}
		return broker.Ready
	}
	held.Store.State = role(n.running(db), db.members)
	if db.coordinating.Has(n.name) {
		held.Coordinator.State = role(n.running(db).Where(db.coordinating.Has), db.coordinator)
	}
	for _, q := range db.queues {
		serving := n.serving(db, q)
		// A node that is cut off still serves its own classic queues.
		if m.cut && q.Kind == broker.Classic && q.copies.Has(n.name) {
			serving = names{n.name}
		} else if !n.online(db, q).Has(n.name) {
			continue
		}
		replica := broker.Replica{State: role(append(serving.Where(names{q.leader}.Has), serving.Without(q.leader)...), q.Nodes)}
		if replica.KnowsNoLeader = q.idle && q.syncing.Has(n.name); replica.State.Serves() {
			replica.Messages = new(q.messages)
		}
		if q.Kind == broker.Classic {
			replica.Bytes = int64(q.messages) * messageSize
		}
		if !q.Durable {
			replica.Volatile = q.messages
		}
		if q.hung {
			replica = broker.Replica{State: broker.Syncing}
		}
		held.Replicas[q.ID] = replica
	}
	return held
}

func (db *database) definitions() []broker.Definition {
	definitions := []broker.Definition{{Label: []byte("user guest"), Default: true}}
	for _, q := range db.queues {
		_, label := q.ID.Parts()
		definitions = append(definitions, broker.Definition{Label: []byte("queue " + label)})
	}
	for _, user := range db.users {
		definitions = append(definitions, broker.Definition{Label: []byte("user " + user)})
	}
	return definitions
}

const messageSize = 1024

const address = "192.0.2.1"

func (n *node) Listen(ctx context.Context, _ string, _ int) (broker.Endpoint, error) {
	endpoint := broker.Endpoint{Addresses: []string{address}, StreamPort: 6500, StreamRange: [2]int{6000, 6500}}
	return endpoint, n.do(ctx, "Listen", inVM, func(*machine, bool) error { return nil })
}

func (n *node) Probe(ctx context.Context, _ string, streamPorts map[name]int) (map[name]broker.Path, error) {
	paths := map[name]broker.Path{}
	return paths, n.do(ctx, "Probe", inVM, func(m *machine, _ bool) error {
		for target, port := range streamPorts {
			stage := cmp.Or(n.machines[target].blocked, broker.StageReached)
			if n.machines[target].cut != m.cut {
				stage = broker.StageEpmd
			} else if stage == broker.StageStream && port == 0 {
				stage = broker.StageReached
			}
			ports := map[broker.Stage]int{broker.StageEpmd: 4369, broker.StageIdentity: 4369, broker.StageDistribution: 25672}
			paths[target] = broker.Path{Stage: stage, Address: address, Port: cmp.Or(ports[stage], port)}
		}
		return nil
	})
}

func (n *node) SizeOfCopies(ctx context.Context) (map[string]int64, error) {
	return map[string]int64{aside(n.name): messageSize}, n.do(ctx, "SizeOfCopies", onMachine, func(*machine, bool) error { return nil })
}

func (n *node) Ping(ctx context.Context) error {
	return n.do(ctx, "Ping", onMachine, func(*machine, bool) error { return nil })
}

func (n *node) BootLog(ctx context.Context) (log string) {
	_ = n.do(ctx, "BootLog", onMachine, func(m *machine, _ bool) error {
		if m.broken {
			log = "BOOT FAILED: a broken machine"
		}
		return nil
	})
	return log
}
