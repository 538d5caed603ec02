package sim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Args are the words of an event that have the form key=value,value.
type Args map[string][]string

// Names reads a key's values as host names.
func (a Args) Names(key string) broker.Names { return Named(a[key]...).With() }

// Text returns a key's one value, or nothing.
func (a Args) Text(key string) string { return strings.Join(a[key], "") }

// Has reports whether the key was given.
func (a Args) Has(key string) bool {
	_, given := a[key]
	return given
}

// Happen changes the machines, one event a line. It panics on one that it does not know.
//
//	cluster a b c [users=admin]     running members, with a cookie of their own
//	quorum orders a b [messages=5]  a queue; also stream, classic, transient and foreign
//	down a b                        any case of befall, for each of some machines
func (s *Sim) Happen(events ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(strings.Join(events, "\n")) {
		args := Args{}
		var words []string
		for _, word := range strings.Fields(line) {
			if key, value, found := strings.Cut(word, "="); found {
				args[key] = strings.Split(value, ",")
			} else {
				words = append(words, word)
			}
		}
		switch event := words[0]; event {
		case "cluster":
			s.addCluster(Named(words[1:]...), args)
		case "quorum", "stream", "classic", "transient", "foreign":
			s.addQueue(event, words[1], Named(words[2:]...), args)
		default:
			for _, each := range Named(words[1:]...) {
				s.befall(event, each, args)
				s.sweep()
			}
		}
	}
}

func (s *Sim) addCluster(members names, args Args) {
	db := s.newDatabase(members...)
	cookie := Cookie("cookie of " + db.id)
	db.id, db.users = cmp.Or(args.Text("id"), db.id), args["users"]
	for _, member := range members {
		s.machines[member] = &machine{vm: true, app: true, booted: true, live: cookie, file: cookie, version: "4.2.5", bootUsers: args["users"]}
		s.machines[member].started, s.machines[member].room = time.Now(), 1<<30
		s.giveData(member, db)
	}
}

func (s *Sim) addQueue(kind, label string, nodes names, args Args) {
	q := &queue{copies: nodes.With(), hung: args.Has("hung"), idle: args.Has("idle"), Queue: broker.Queue{
		ID: broker.NewQueueID("/", label), Kind: broker.QueueKind(kind), Type: kind, Nodes: nodes.With(), Durable: true,
		Mirrors: args.Names("mirrors"), SyncedMirrors: args.Names("synced"),
	}}
	if kind == "transient" {
		q.Kind, q.Durable = broker.Classic, false
	}
	q.messages, _ = strconv.Atoi(cmp.Or(args.Text("messages"), "5"))
	q.Asked, _ = strconv.Atoi(args.Text("asked"))
	q.Target, _ = strconv.Atoi(args.Text("target"))
	// RabbitMQ starts a replica that has lost its data again, with an empty log.
	q.syncing = args.Names("lost")
	q.copies = q.copies.Without(q.syncing...)
	db := s.machines[nodes[0]].db
	db.queues = append(db.queues, q)
	if q.Kind == broker.Stream && db.coordinator == nil {
		db.coordinator, db.coordinating = db.members, db.members
	}
}

func (s *Sim) befall(event string, of name, args Args) {
	switch m := s.machines[of]; event {
	case "alone":
		s.addCluster(names{of}, args)
	case "replaced":
		s.dropData(of)
		s.addCluster(names{of}, args)
	case "destroyed":
		s.destroy(of)
	case "rehoused":
		// A new machine boots from the old one's volume.
		m.stop()
		m.gone = false
		s.start(of)
	case "discovered":
		// A node that was removed restarts, and peer discovery joins it again.
		db := s.machines[broker.NamesOf(s.machines).Where(func(other name) bool { return s.machines[other].booted })[0]].db
		m.stop()
		s.giveData(of, db)
		db.members = db.members.With(of)
		s.start(of)
	case "full":
		m.room = 0
	case "absorbed":
		// Khepri takes a blank machine that has the cookie for the member of that name.
		s.addCluster(names{of}, args)
		cookie := s.machines[s.running(s.main)[0]].live
		s.machines[of].db, s.machines[of].live, s.machines[of].file = s.main, cookie, cookie
		for _, q := range s.main.queues {
			q.syncing = q.syncing.With(q.Nodes.Where(names{of}.Has)...)
		}
	case "reset":
		db := m.db
		s.dropData(of)
		s.unlist(db, of)
		s.start(of)
		s.tick()
	case "erased":
		db := m.db
		s.dropData(of)
		s.strike(db, of)
	case "wiped":
		// The cluster still lists it.
		s.dropData(of)
		m.stop()
	case "forgotten":
		s.strike(m.db, of)
		m.stop()
	case "stopped":
		m.app, m.booted = false, false
	case "down":
		m.stop()
	case "started":
		s.start(of)
		s.tick()
	case "gone":
		m.gone = true
	case "broken":
		m.broken = true
	case "frozen":
		m.frozen = true
	case "cut":
		m.cut = true
	case "no-shell":
		m.noShell = true
	case "alarmed":
		m.alarmed = true
	case "unreadable":
		m.unreadable = true
	case "blocked":
		m.blocked = broker.Stage(args.Text("at"))
	case "healed":
		m.broken, m.frozen, m.cut, m.noShell, m.unreadable, m.blocked, m.job, m.lock = false, false, false, false, false, "", "", ""
		m.alarmed = false
	case "drained":
		m.db.drained = m.db.drained.With(of)
	case "client":
		m.clients++
	case "user":
		m.db.users = append(slices.Clone(m.db.users), args["named"]...)
	case "mqtt":
		m.plugins = []string{"rabbitmq_mqtt"}
	case "retained":
		m.local = append(m.local, broker.LocalData{Label: "5 retained MQTT messages", LostWithMnesia: true, Volatile: args.Has("volatile"), Movable: true})
	case "delayed":
		m.local = append(m.local, broker.LocalData{Label: "5 delayed messages", LostWithMnesia: true})
	case "rm":
		m.stopDeletes = true
	case "busy":
		m.job, m.jobEnds = "join_cluster", time.Now().Add(lasting(args))
	case "locked":
		m.lock, m.lockEnds = "another run", time.Now().Add(lasting(args))
	case "cookie":
		m.live, m.file, m.staged = cmp.Or(Cookie(args.Text("live")), m.live), cmp.Or(Cookie(args.Text("file")), m.file), cmp.Or(Cookie(args.Text("staged")), m.staged)
		if args.Has("cluster") {
			m.live = Cookie("cookie of " + args.Text("cluster"))
			m.file = m.live
		}
		if args.Has("override") {
			m.override = &broker.CookieOverride{Source: args.Text("override"), Cookie: m.live}
		}
	case "installed":
		m.installed = args.Text("is")
	case "reconfigured":
		m.reconfigured = true
	case "mirroring":
		m.db.deprecated = []broker.Use{{Feature: broker.Mirroring, Label: []byte(`policy "ha" in vhost "/"`)}}
	case "version":
		m.version, m.flags = args.Text("is"), map[string]broker.Flag{}
		for key, stability := range map[string]broker.Stability{"enabled": broker.Stable, "disabled": broker.Stable, "required": broker.Required} {
			for _, flag := range args[key] {
				m.flags[flag] = broker.Flag{Enabled: key != "disabled", Stability: stability, Core: true}
			}
		}
	default:
		panic("unknown event " + event)
	}
}

// strike removes a node from a cluster and from all its queues.
func (s *Sim) strike(db *database, member name) {
	for _, q := range db.queues {
		q.Nodes, q.copies = q.Nodes.Without(member), q.copies.Without(member)
	}
	db.queues = slices.DeleteFunc(db.queues, func(q *queue) bool { return len(q.Nodes) == 0 })
	db.leaveCoordinator(member)
	s.unlist(db, member)
}

func lasting(args Args) time.Duration {
	duration, _ := time.ParseDuration(cmp.Or(args.Text("for"), "5s"))
	return duration
}
