package plan

import (
	"fmt"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// checkMachines finds the declared nodes that waiting cannot bring within reach.
func (p *planner) checkMachines() {
	for _, name := range p.goal.Nodes.Without(p.goal.Replacing...) {
		if finding, lasting := p.world.Trouble(name); lasting {
			p.block(finding)
		} else if finding.Title != "" && !p.goal.Maintenance.Has(name) {
			p.warn(finding)
		}
	}
	for _, name := range p.goal.Peers {
		if finding, _ := p.world.Trouble(name); finding.Title != "" {
			p.warn(finding)
		}
	}
}

// trouble says why a node's machine is of no use, and whether that will last.
func (w World) Trouble(name Name) (finding Finding, lasting bool) {
	switch node := w[name]; {
	case node.AnswersAs != "":
		return Found(WrongNode, name, "The machine given for %s runs %s. Correct the address, or use the name that the node has: "+
			"it is case-sensitive, and a short name differs from a long one.", name, node.AnswersAs), true
	case node.Phase == broker.LockedOut:
		return Found(LockedOut, name, "%s runs, but accepts neither the cookie in %s nor that of another node (%v). If the file "+
			"changed after the node started, restart its service. If it uses TLS or IPv6 for distribution, give its CLI the same "+
			"settings, in rabbitmq-env.conf or in env.", name, node.Host.CookieFile.Path, node.Problem), true
	case node.Problem != nil:
		return Found(Unreachable, name, "%s: %v. Nothing is removed for being unreachable; if the machine is gone for good, take it "+
			"out of the configuration.", name, node.Problem), broker.IsPermanent(node.Problem)
	}
	return Finding{}, false
}

// patienceWith is the whole timeout for a machine that may be booting. A
// container, though, exists from the moment that it is made.
func (w World) patienceWith(name Name) time.Duration {
	if w[name].NoMachine {
		return 5 * time.Second
	}
	return 0
}

// job finds a command that still runs, which is waited for and not repeated.
func (w World) job() (Finding, bool) {
	for _, name := range broker.NamesOf(w) {
		if label := w[name].Job; label != "" {
			return Found(Busy, name, "%s still runs %s.", name, label), true
		}
	}
	return Finding{}, false
}

// await waits for a node that is on its way, if the change is about it.
func (p *planner) await(name Name) {
	var finding Finding
	var limit time.Duration
	switch node := p.world[name]; p.world.Phase(name) {
	case broker.Unreachable:
		if finding, _ = p.world.Trouble(name); finding.Title == "" {
			finding = Found(Unreachable, name, "%s is not known yet.", name)
			p.stepIfInScope(name, Wait{Finding: finding})
			return
		}
		limit = p.world.patienceWith(name)
	case broker.Paused:
		finding, limit = Found(Partitioned, name, "%s has paused itself because of a partition, and resumes when that ends.", name), Patience
	case broker.Down:
		if node.Host.Controllable {
			return
		}
		finding, limit = Found(CannotControl, name, "%s does not run, and its machine has neither systemd nor RabbitMQ's init "+
			"script. Start it, or set its start_command and stop_command.", name), Patience
	case broker.Starting, broker.Stopping, broker.Booting:
		finding = Found(WaitsForPeers, name, "%s is %s.", name, node.Phase)
		if awaited := p.awaited(name); len(awaited) > 0 && len(p.up) == 0 {
			finding.Detail = fmt.Sprintf("%s is booting, and waits for %s (%s). It keeps its data. Bring them back. If they are gone "+
				"for good, take them out of nodes and set recover_from.", name, awaited, bootWait(node.Store))
			limit = Patience
		}
	default:
		return
	}
	if !p.held.Has(name) {
		p.warn(finding)
		p.stepIfInScope(name, Wait{finding, limit})
	}
}

func (p *planner) stepIfInScope(name Name, step Step) {
	if p.goal.Scope.Has(name) || p.journal.restarting(name) {
		p.step(step)
	}
}

// awaited are the members that a booting node has not found.
func (p *planner) awaited(name Name) Names {
	return Names(p.world[name].Members).Without(name).Where(func(peer Name) bool {
		return !p.world.In(broker.Booting, broker.Running)(peer) || !Names(p.world[peer].Members).Has(name)
	})
}

func bootWait(store broker.Store) string {
	if store == broker.Khepri {
		return "Khepri needs a majority to elect a leader"
	}
	return "timeout_waiting_for_tables: Mnesia needs the node that stopped last"
}

func (p *planner) canControl(name Name) bool {
	node := p.world[name]
	if node.Host != nil && node.Host.Controllable {
		return true
	}
	if finding, _ := p.world.Trouble(name); node.Host == nil && finding.Title != "" {
		p.block(finding)
	} else if node.Host != nil {
		p.block(Found(CannotControl, name, "The service of %s has to be stopped and started, and its machine has neither systemd nor "+
			"RabbitMQ's init script. Set its start_command and stop_command.", name))
	}
	return false
}
