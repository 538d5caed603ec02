package sim

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// change is do for work that has no parts and cannot fail.
func (n *node) change(ctx context.Context, method string, where place, work func(m *machine)) error {
	return n.do(ctx, method, where, func(m *machine, _ bool) error {
		work(m)
		return nil
	})
}

func (n *node) StartService(ctx context.Context) error {
	return n.change(ctx, "StartService", onMachine, func(m *machine) {
		if !m.vm {
			n.checkBlankBoot(m)
			n.start(n.name)
		}
	})
}

// checkBlankBoot notes what a first boot with a member's name and cookie can do on Khepri.
func (n *node) checkBlankBoot(m *machine) {
	for peer, other := range n.machines {
		if n.store == broker.Khepri && m.db == nil && other.db != nil && other.db.members.Has(n.name) && other.db.members.Has(peer) && other.app && other.live == m.file {
			n.lose(Loss{What: "the cluster's metadata, to the first boot of " + string(n.name)})
			return
		}
	}
}

func (n *node) StartApp(ctx context.Context) error {
	return n.change(ctx, "StartApp", inVM, func(*machine) { n.start(n.name) })
}

func (n *node) StopService(ctx context.Context, _ broker.Phase) error {
	return n.change(ctx, "StopService", onMachine, func(m *machine) {
		if m.stopDeletes {
			n.destroy(n.name)
		}
		if m.booted {
			n.checkStop(n.name)
			n.loseVolatile(m)
		}
		m.stop()
	})
}

func (n *node) loseVolatile(m *machine) {
	for _, q := range m.db.queues {
		if !q.Durable && q.messages > 0 && q.copies.Has(n.name) {
			n.lose(Loss{Node: n.name, What: q.String()})
			q.messages = 0
		}
	}
	n.loseLocal(n.name, func(local broker.LocalData) bool { return local.Volatile })
}

func (s *Sim) loseLocal(of name, lost func(broker.LocalData) bool) {
	s.machines[of].local = slices.DeleteFunc(s.machines[of].local, func(local broker.LocalData) bool {
		if lost(local) {
			s.lose(Loss{Node: of, What: local.Label})
		}
		return lost(local)
	})
}

func (n *node) SetAside(ctx context.Context) (path string, err error) {
	err = n.do(ctx, "SetAside", onMachine, func(m *machine, _ bool) error {
		if m.vm {
			return broker.Permanent(errors.New("the node still runs"))
		}
		n.lose(Loss{Node: n.name, What: "a data directory that was not read"})
		n.loseData(n.name)
		path = aside(n.name)
		return nil
	})
	return path, err
}

func aside(of name) string { return "/data/" + string(of) + ".aside" }

func (n *node) StageCookie(ctx context.Context, cookie broker.Cookie) error {
	return n.change(ctx, "StageCookie", onMachine, func(m *machine) { m.staged = cookie })
}

func (n *node) SwitchCookie(ctx context.Context, _ broker.CookieFile, _ broker.Cookie) error {
	return n.change(ctx, "SwitchCookie", inVM, func(m *machine) { m.live = cmp.Or(m.staged, m.live) })
}

func (n *node) InstallCookie(ctx context.Context) error {
	return n.change(ctx, "InstallCookie", onMachine, func(m *machine) { m.file, m.staged = cmp.Or(m.staged, m.file), broker.Cookie{} })
}

func (n *node) Reconnect(ctx context.Context) error {
	return n.change(ctx, "Reconnect", inVM, func(*machine) {})
}
