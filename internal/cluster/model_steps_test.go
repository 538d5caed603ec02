package cluster

import (
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// run does to the model what a step does to nodes. It fails where the step
// would fail on nodes, and where it breaks a safety rule.
func (m *model) run(step Step, goal Goal) error {
	db := func(through Name) *database { return m.machines[through].db }
	switch s := step.(type) {
	case Wait:
		m.tick()
	case Start:
		for _, name := range s.Nodes {
			if goal.Maintenance.Has(name) {
				return fmt.Errorf("%s is in maintenance", name)
			}
			m.start(name)
		}
		m.tick()
	case SetCookie:
		for _, name := range s.StageOnly {
			m.machines[name].staged = s.Cookie
		}
		for _, name := range s.Nodes {
			m.machines[name].live, m.machines[name].file, m.machines[name].staged = s.Cookie, s.Cookie, broker.Cookie{}
		}
		for _, name := range s.Reboot {
			m.stop(name)
			m.start(name)
		}
	case Erase:
		for _, name := range s.nodes() {
			if err := m.checkErasable(name, goal); err != nil {
				return err
			}
		}
		for _, name := range s.nodes() {
			m.dropData(name)
		}
	case Wipe:
		if err := m.checkErasable(s.Node, goal); err != nil {
			return err
		}
		m.stop(s.Node)
		m.dropData(s.Node)
	case Join:
		return m.join(s)
	case MoveReplicas:
		for _, move := range s.Moves {
			if err := m.move(db(s.Through), move); err != nil {
				return err
			}
		}
	case ResizeCoordinator:
		cluster := db(s.Through)
		cluster.coordinator, cluster.coordinating = cluster.coordinator.Where(cluster.members.Has).With(s.Nodes...), cluster.coordinating.With(s.Nodes...)
	case Forget:
		return m.forget(s.Through, s.Leaver, goal)
	case Recover:
		return m.recover(s, goal)
	case Drain:
		err := m.checkSpare(s.Node)
		db(s.Node).drained = db(s.Node).drained.With(s.Node)
		return err
	case Revive:
		db(s.Node).drained = db(s.Node).drained.Without(s.Node)
	case Restart:
		err := m.checkSpare(s.Node)
		m.stop(s.Node)
		m.start(s.Node)
		for _, q := range db(s.Node).queues {
			if len(q.Nodes) > 2 && q.copies.Has(s.Node) {
				q.syncing = q.syncing.With(s.Node)
			}
		}
		return err
	case Rename:
		db(s.Through).name = s.To
	case EnableFlag:
		for _, name := range db(s.Through).members {
			m.machines[name].flags[s.Flag] = broker.Flag{Enabled: true, Stability: broker.Stable, Core: true}
		}
	case SetClaims:
		db(s.Through).claims = s.Claims
	case Record:
		db(s.Through).journal = s.Journal.encode()
	case Finish:
		db(s.Through).journal = s.Rest.encode()
	case Rebalance:
	default:
		return fmt.Errorf("the model has no %T", step)
	}
	return nil
}

func (m *model) checkErasable(name Name, goal Goal) error {
	node := m.machines[name]
	if node.db == nil || goal.Consent.Has(name) {
		return nil
	}
	holds := slices.ContainsFunc(node.db.queues, func(q *queue) bool { return q.messages > 0 && q.copies.Has(name) })
	if holds || node.clients > 0 || !node.booted || node.db.id == goal.ClusterID && len(node.db.members) > 1 {
		return fmt.Errorf("%s is erased without consent", name)
	}
	return nil
}

func (m *model) join(s Join) error {
	node, through := m.machines[s.Node], m.machines[s.Through]
	db := through.db
	switch {
	case node.cut || through.cut:
		return errStuck
	case node.db != nil || node.app || db.members.Has(s.Node):
		return fmt.Errorf("%s joins without having been reset and forgotten", s.Node)
	case node.live != through.live:
		return fmt.Errorf("%s joins with another cookie", s.Node)
	case m.store == broker.Khepri && !m.running(db).IsMajorityOf(db.members):
		return errors.New("a join from a minority")
	}
	db.members, node.db, node.app, node.booted = db.members.With(s.Node), db, true, true
	return nil
}

func (m *model) move(db *database, move broker.Move) error {
	q := db.queues[slices.IndexFunc(db.queues, func(q *queue) bool { return q.ID == move.Queue })]
	if !m.serving(db, q).IsMajorityOf(q.Nodes) {
		return fmt.Errorf("%s is changed without a majority", q)
	}
	if move.Add {
		q.Nodes, q.syncing = Names(q.Nodes).With(move.Node), q.syncing.With(move.Node)
		return nil
	}
	q.Nodes, q.copies, q.syncing = Names(q.Nodes).Without(move.Node), q.copies.Without(move.Node), q.syncing.Without(move.Node)
	if !m.serving(db, q).IsMajorityOf(q.Nodes) {
		return fmt.Errorf("%s loses its majority with %s", q, move.Node)
	}
	return nil
}

func (m *model) forget(through, leaver Name, goal Goal) error {
	db := m.machines[through].db
	before, rest := m.running(db), db.members.Without(leaver)
	if m.store == broker.Khepri && (!before.IsMajorityOf(db.members) || !before.IsMajorityOf(rest)) {
		return fmt.Errorf("forgetting %s breaks the store's majority", leaver)
	}
	for _, q := range db.queues {
		if !slices.Contains(q.Nodes, leaver) {
			continue
		}
		if len(m.serving(db, q).Without(leaver)) > 0 || !goal.Consent.Has(leaver) && (q.Durable || q.messages > 0) {
			return fmt.Errorf("%s is forgotten while %s lives there", leaver, q)
		}
		if q.Nodes = Names(q.Nodes).Without(leaver); len(q.Nodes) == 0 {
			q.Nodes, q.copies, q.messages = Names{through}, Names{through}, 0
		}
	}
	if node := m.machines[leaver]; node.db == db && node.vm && !node.gone && !node.cut && db.members.Has(leaver) {
		m.dropData(leaver)
	}
	db.leaveCoordinator(leaver)
	m.unlist(db, leaver)
	return nil
}

func (m *model) recover(s Recover, goal Goal) error {
	if goal.RecoverFrom == "" {
		return errors.New("a recovery that nobody asked for")
	}
	db := m.machines[s.Node].db
	if db.forced = s.Metadata; s.Metadata && m.store == broker.Khepri {
		for _, other := range db.members.Without(s.Node) {
			m.unlist(db, other)
		}
	}
	if s.Coordinator {
		db.coordinator, db.coordinating = Names{s.Node}, Names{s.Node}
	}
	for _, q := range db.queues {
		if slices.Contains(s.Queues, q.ID) {
			q.Nodes, q.copies, q.syncing = Names{s.Node}, Names{s.Node}, nil
		}
	}
	m.tick()
	return nil
}

func (m *model) checkSpare(name Name) error {
	db := m.machines[name].db
	if len(db.members) > 2 && !m.running(db).Without(name).IsMajorityOf(db.members) {
		return fmt.Errorf("the cluster cannot spare %s", name)
	}
	for _, q := range db.queues {
		if len(q.Nodes) > 2 && slices.Contains(q.Nodes, name) && !db.drained.Has(name) && !m.serving(db, q).Without(name).IsMajorityOf(q.Nodes) {
			return fmt.Errorf("%s cannot spare %s", q, name)
		}
	}
	return nil
}

// decide is survey.decide for the model.
func (m *model) decide(addressed Names, plan func(World) Outcome) Outcome {
	if outcome := plan(m.observe(addressed, false)); !outcome.NeedsInventory {
		return outcome
	}
	return plan(m.observe(addressed, true))
}

func (g Goal) addressed() Names { return g.Nodes.With(g.Leaving...).With(g.Peers...) }

func (m *model) preview(goal Goal) Outcome {
	return m.decide(goal.addressed(), func(world World) Outcome { return Plan(world, goal) })
}

// errStuck is the end of a run's patience.
var errStuck = errors.New("the wait does not end")

// converge is Fleet.Converge for the model. It stops early after limit steps,
// as a killed run would.
func (m *model) converge(goal Goal, limit int, log func(Step)) (Outcome, error) {
	goal.Applying = true
	for waits, starts := 0, 0; ; limit-- {
		outcome := m.preview(goal)
		if len(outcome.Steps) == 0 || limit == 0 {
			return outcome, nil
		}
		step := outcome.Steps[0]
		if _, waiting := step.(Wait); !waiting {
			waits = 0
			if outcome.Cluster != nil {
				goal.ClusterID = outcome.Cluster.ID
			}
		} else if waits++; waits > 3 {
			return outcome, errStuck
		}
		if _, starting := step.(Start); !starting {
			starts = 0
		} else if starts++; starts > maxAttempts {
			return outcome, errStuck
		}
		if waits < 2 {
			log(step)
		}
		if err := m.run(step, goal); err != nil {
			return outcome, fmt.Errorf("%s: %w", describe(step), err)
		}
		goal = goal.after(step)
	}
}
