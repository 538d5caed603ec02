package cluster

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// model is a set of machines that behaves as real nodes were seen to. The
// acceptance tests hold the steps that it leads to against those on real nodes.
type model struct {
	store    broker.Store
	machines map[Name]*machine
	clusters int
}

type machine struct {
	gone, noShell, frozen, cut bool
	vm, app, booted            bool
	// db is nil when the node has no data directory.
	db *database
	// forgotten is what the node remembers of a cluster that no longer lists it.
	forgotten          Names
	live, file, staged broker.Cookie
	override           *broker.CookieOverride
	// refused means that a peer turned down its cookie during this boot.
	refused         bool
	starts, clients int
	version         string
	flags           map[string]broker.Flag
	job             string
}

type database struct {
	id, name, journal string
	members, drained  Names
	queues            []*queue
	users             []string
	claims            map[Name]string
	forced            bool
	// coordinator is the stream coordinator's members, and coordinating those with its data.
	coordinator, coordinating Names
}

type queue struct {
	broker.Queue
	messages int
	// hung queues run and do not answer.
	hung bool
	// copies have the queue's data. syncing are still fetching it.
	copies, syncing Names
}

func cookieOf(text string) broker.Cookie {
	cookie, _ := broker.ParseCookie(text)
	return cookie
}

func (m *model) newDatabase(members ...Name) *database {
	m.clusters++
	return &database{id: fmt.Sprint("id", m.clusters), members: Names(members).With()}
}

// addCluster makes running members that share a cookie of their own.
func (m *model) addCluster(names ...Name) *database {
	db := m.newDatabase(names...)
	for _, name := range names {
		cookie := cookieOf("cookie of " + db.id)
		m.machines[name] = &machine{vm: true, app: true, booted: true, db: db, live: cookie, file: cookie, version: "4.2.5"}
	}
	return db
}

func (m *model) runs(name Name, db *database) bool {
	node := m.machines[name]
	return node != nil && !node.gone && !node.frozen && node.booted && node.db == db && node.forgotten == nil
}

func (m *model) running(db *database) Names {
	return db.members.Where(func(name Name) bool { return m.runs(name, db) && !m.machines[name].cut })
}

func (m *model) online(db *database, q *queue) Names {
	hosts := m.running(db)
	if q.Kind == broker.Quorum {
		hosts = hosts.Without(db.drained...)
	}
	return hosts.Where(Names(q.Nodes).Has).Where(q.copies.With(q.syncing...).Has)
}

func (m *model) serving(db *database, q *queue) Names { return m.online(db, q).Without(q.syncing...) }

// tick lets boots finish and replicas catch up, where they can.
func (m *model) tick() {
	for _, name := range broker.NamesOf(m.machines) {
		node := m.machines[name]
		node.job = ""
		if !node.app || node.booted || node.gone {
			continue
		}
		if node.forgotten != nil {
			node.vm, node.app = m.store == broker.Khepri, m.store == broker.Khepri
			continue
		}
		db := node.db
		started := db.members.Where(func(other Name) bool {
			peer := m.machines[other]
			return peer.app && !peer.gone && peer.db == db && peer.live == node.live
		})
		node.booted = started.IsMajorityOf(db.members)
		if m.store == broker.Mnesia {
			node.refused = node.refused || len(m.running(db)) > 0 && len(m.running(db).Where(started.Has)) == 0
			node.booted = !node.refused && (len(started) == len(db.members) || len(m.running(db).Where(started.Has)) > 0) || db.forced
		}
		if node.booted {
			db.drained, db.forced = db.drained.Without(name), false
		}
	}
	for _, node := range m.machines {
		if node.db == nil {
			continue
		}
		for _, q := range node.db.queues {
			if caught := q.syncing.Where(m.online(node.db, q).Has); len(m.serving(node.db, q)) > 0 {
				q.copies, q.syncing = q.copies.With(caught...), q.syncing.Without(caught...)
			}
		}
	}
}

// observe returns what a survey would, given the nodes that have an address.
func (m *model) observe(addressed Names, withInventory bool) World {
	world := World{}
	for _, name := range addressed {
		if node := m.machines[name]; node == nil || node.gone || node.frozen || node.noShell {
			world[name] = Node{Observation: broker.Observation{Phase: broker.Unreachable, Problem: errors.New("no route to host")}}
		} else {
			world[name] = m.observeNode(name, true, withInventory)
		}
	}
	for _, name := range broker.NamesOf(world) {
		for peer, phase := range world[name].Peers {
			if phase.Answers() && world.phase(peer) == broker.Unreachable {
				relayed := m.observeNode(peer, false, withInventory)
				relayed.Problem = world[peer].Problem
				world[peer] = relayed
			}
		}
	}
	return world
}

func (n *machine) phase() broker.Phase {
	switch {
	case !n.vm:
		return broker.Down
	case !n.app:
		return broker.Stopped
	case !n.booted:
		return broker.Booting
	}
	return broker.Running
}

func (m *model) observeNode(name Name, withHost, withInventory bool) Node {
	node := m.machines[name]
	seen := broker.Observation{Phase: node.phase(), HasData: node.db != nil, CookieOverride: node.override}
	if withHost {
		seen.Host = &broker.Host{Controllable: true, CookieFile: broker.CookieFile{Path: ".erlang.cookie", Cookie: node.file, Staged: node.staged, Private: true}}
	}
	if node.db != nil && (node.app || m.store == broker.Mnesia) {
		seen.Members = node.db.members
		if node.forgotten != nil {
			seen.Members = node.forgotten
		}
	}
	if !node.vm {
		return Node{Observation: seen}
	}
	seen.Store, seen.LiveCookie, seen.Incarnation, seen.Job = m.store, node.live, fmt.Sprint(node.starts), node.job
	seen.Version, seen.Flags, seen.Peers = node.version, node.flags, map[Name]broker.Phase{}
	for _, other := range Names(seen.Members).Without(name) {
		peer := m.machines[other]
		// A connection outlasts a change of cookie.
		linked := peer.live == node.live || peer.booted && node.booted && peer.db == node.db
		switch {
		case peer.gone || !peer.vm || peer.cut != node.cut || !linked:
			seen.Peers[other] = broker.Disconnected
		case peer.frozen:
			seen.Peers[other] = broker.Silent
		default:
			seen.Peers[other] = peer.phase()
		}
	}
	if !node.booted {
		return Node{Observation: seen}
	}
	db := node.db
	seen.ClusterID, seen.ClusterName, seen.Drained, seen.Journal, seen.Claims = db.id, db.name, db.drained, db.journal, maps.Clone(db.claims)
	if seen.RunsCoordinator = db.coordinating.Has(name); seen.RunsCoordinator {
		seen.CoordinatorMembers = db.coordinator
	}
	if !withInventory {
		return Node{Observation: seen}
	}
	return Node{seen, m.inventory(name)}
}

func (m *model) inventory(name Name) *broker.Inventory {
	node := m.machines[name]
	db := node.db
	held := &broker.Inventory{Clients: node.clients, Replicas: map[broker.QueueID]broker.Replica{}, Queues: []broker.Queue{}}
	role := func(serving, members Names) broker.ReplicaState {
		switch {
		case !serving.Has(name) || !serving.IsMajorityOf(members):
			return broker.Syncing
		case serving[0] == name:
			return broker.Leader
		}
		return broker.Ready
	}
	held.Store.State = role(m.running(db), db.members)
	if db.coordinating.Has(name) {
		held.Coordinator.State = role(m.running(db).Where(db.coordinating.Has), db.coordinator)
	}
	for _, q := range db.queues {
		record := q.Queue
		record.Nodes = slices.Clone(q.Nodes)
		held.Queues = append(held.Queues, record)
		_, label := q.ID.Parts()
		held.Definitions = append(held.Definitions, broker.Definition{Label: []byte("queue " + label)})
		if !m.online(db, q).Has(name) {
			continue
		}
		replica := broker.Replica{State: role(m.serving(db, q), q.Nodes)}
		if replica.State.Serves() {
			replica.Messages = &q.messages
		}
		if !q.Durable {
			replica.Volatile = q.messages
		}
		if q.hung {
			replica = broker.Replica{State: broker.Syncing}
		}
		held.Replicas[q.ID] = replica
	}
	for _, user := range db.users {
		held.Definitions = append(held.Definitions, broker.Definition{Label: []byte("user " + user)})
	}
	return held
}

func (m *model) stop(name Name) {
	node := m.machines[name]
	node.vm, node.app, node.booted, node.refused = false, false, false, false
}

func (m *model) start(name Name) {
	node := m.machines[name]
	if !node.vm {
		node.starts++
		node.live = node.file
	}
	node.vm, node.app = true, true
	if node.db == nil {
		node.db = m.newDatabase(name)
	}
}

// dropData takes away a node's data directory.
func (m *model) dropData(name Name) {
	node := m.machines[name]
	if node.db != nil {
		node.db.coordinating = node.db.coordinating.Without(name)
		for _, q := range node.db.queues {
			q.copies, q.syncing = q.copies.Without(name), q.syncing.Without(name)
		}
	}
	node.db, node.forgotten, node.app, node.booted, node.clients = nil, nil, false, false, 0
}

// unlist is what the cluster does for forget_cluster_node.
func (m *model) unlist(db *database, name Name) {
	if node := m.machines[name]; node.db == db {
		node.forgotten, node.booted = db.members, false
	}
	db.members, db.drained = db.members.Without(name), db.drained.Without(name)
}

func (db *database) add(q *queue) {
	db.queues = append(db.queues, q)
	if q.Kind == broker.Stream {
		db.coordinator, db.coordinating = db.members, db.members
	}
}

func (db *database) leaveCoordinator(name Name) {
	db.coordinator, db.coordinating = db.coordinator.Without(name), db.coordinating.Without(name)
}
