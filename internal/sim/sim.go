// Package sim simulates RabbitMQ machines, so that tests can run the real loop
// without nodes. It behaves as real nodes were seen to, and the acceptance tests
// compare the steps that it leads to with those on real nodes.
//
// It is also the tests' judge. It notes each Loss of data and each violation of
// a safety rule from its own state, whatever the planner believed.
//
// Calls take time, so use it inside testing/synctest.
package sim

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

type (
	name  = broker.NodeName
	names = broker.Names
)

// Sim is a set of machines. It is safe for concurrent use.
type Sim struct {
	mu       sync.Mutex
	store    broker.Store
	machines map[name]*machine
	// main is the first cluster that was described: the one that must survive.
	main     *database
	clusters int
	clients  int
	ticked   time.Time
	faults   map[call]Fault
	calls    map[call]int
	// changer is the client whose job ran last, until changeEnds.
	changer    *Client
	changeEnds time.Time

	losses     []Loss
	violations []string
	// stoppedInMinority are the members that were stopped while most others were away, which only a recovery may do.
	stoppedInMinority names
}

// Loss is something that is gone for good.
type Loss struct {
	// Node is the one whose erasure or destruction lost it.
	Node broker.NodeName
	What string
	// Majority means that copies remain, but too few.
	Majority bool
}

type machine struct {
	gone, noShell, frozen, cut bool
	vm, app, booted            bool
	// broken machines fail at boot.
	broken bool
	// db is nil when the node has no data directory.
	db        *database
	dataSince int64
	local     []broker.LocalData
	// forgotten is what the node remembers of a cluster that no longer lists it.
	forgotten names
	// bootUsers are in the definitions file that a first boot loads.
	bootUsers []string

	live, file, staged broker.Cookie
	override           *broker.CookieOverride
	// refused means that a peer turned down its cookie during this boot.
	refused bool

	starts, clients int
	started         time.Time
	// hasCopy means that data was moved aside here.
	hasCopy bool
	// room is the free disk, in bytes.
	room int64
	// installed is the version that the next start runs, if that is another.
	version, installed string
	// reconfigured means that a configuration file is newer than the VM.
	reconfigured        bool
	flags               map[string]broker.Flag
	plugins             []string
	stopDeletes         bool
	unreadable, alarmed bool
	// blocked is where the other nodes' probes of this one end.
	blocked broker.Stage

	job, lock         string
	jobEnds, lockEnds time.Time
}

// database is one cluster's metadata.
type database struct {
	id, name, journal     string
	members, drained, ram names
	queues                []*queue
	users                 []string
	deprecated            []broker.Use
	claims, zones         map[name]string
	forced                bool
	// coordinator is the stream coordinator's members, and coordinating those with its data.
	coordinator, coordinating names
}

type queue struct {
	broker.Queue
	messages int
	// hung queues run and do not answer.
	hung bool
	// leader leads while it serves.
	leader name
	// copies have the queue's data. syncing are still fetching it.
	copies, syncing names
	// idle means that the leader does not notice those, until it is prompted.
	idle bool
}

// New returns no machines yet. Happen makes them.
func New(store broker.Store) *Sim {
	return &Sim{store: store, machines: map[name]*machine{}, faults: map[call]Fault{}, calls: map[call]int{}, ticked: time.Now()}
}

// Losses returns what has been lost so far.
func (s *Sim) Losses() []Loss {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.losses)
}

// Violations returns the safety rules that calls have broken, losses aside.
func (s *Sim) Violations() []string { return s.violationsBeyond(nil) }

// violationsBeyond allows for a recovery that gives up these members.
func (s *Sim) violationsBeyond(givenUp names) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := slices.Clone(s.violations)
	for _, member := range s.stoppedInMinority.Without(givenUp...) {
		found = append(found, fmt.Sprintf("%s was stopped in a cluster without a majority", member))
	}
	return found
}

func (s *Sim) lose(loss Loss) {
	if !slices.Contains(s.losses, loss) {
		s.losses = append(s.losses, loss)
	}
}

func (s *Sim) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}

// Snapshot is the truth about one node and its cluster.
type Snapshot struct {
	ClusterID        string
	Members, Drained broker.Names
	Running, Gone    bool
	// Starts counts the starts of its VM.
	Starts   int
	Cookie   broker.Cookie
	Queues   []broker.Queue
	Messages map[broker.QueueID]int
}

// Snapshot needs no way to the node.
func (s *Sim) Snapshot(of broker.NodeName) Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	m := s.machines[of]
	shot := Snapshot{Running: m.booted && !m.gone, Gone: m.gone, Starts: m.starts, Cookie: m.file, Messages: map[broker.QueueID]int{}}
	if db := m.db; db != nil {
		shot.ClusterID, shot.Members, shot.Drained = db.id, db.members, db.drained
		for _, q := range db.queues {
			shot.Queues, shot.Messages[q.ID] = append(shot.Queues, q.Queue), q.messages
		}
	}
	return shot
}

// Machines returns the names of all, whether or not they are gone.
func (s *Sim) Machines() broker.Names {
	s.mu.Lock()
	defer s.mu.Unlock()
	return broker.NamesOf(s.machines)
}

// Named turns host names into node names.
func Named(hosts ...string) broker.Names {
	var named names
	for _, host := range hosts {
		named = append(named, name("rabbit@"+host))
	}
	return named
}

// Cookie returns the cookie with the given text, or none if that is empty.
func Cookie(text string) broker.Cookie {
	cookie, _ := broker.ParseCookie(text)
	return cookie
}
