package plan

import (
	"fmt"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

const consentSettings = "allow_data_loss_on, or allow_data_loss on a membership"

// leaversToWake returns those on their way up or down, those that run unseen, those whose vote
// or only replica is needed to move a queue off them, and those that hold, or may hold, other data.
func (p *planner) leaversToWake() Names {
	groups := p.groups()
	if p.view.Store == broker.Mnesia {
		groups = groups[1:]
	}
	return p.leavers.Where(p.members.Has).Without(p.working()...).Without(p.replaced...).Without(p.emptied...).Without(p.skipped...).Where(func(name Name) bool {
		needed := slices.ContainsFunc(groups, func(g group) bool {
			givenUp := g.queue != nil && len(g.members.Without(p.goal.Consent.Where(p.leavers.Has)...)) == 0
			return g.members.Has(name) && !g.online.IsMajorityOf(g.members) && !givenUp
		})
		hasToHandOver := p.goal.Evacuating.Has(name) && len(p.livesAloneOn(name, nil, p.leavers)) > 0
		// Consent is the way past a node that cannot boot.
		needed = needed || (len(p.unreadPlugins(name)) > 0 || hasToHandOver) && !p.goal.Consent.Has(name) || hasToHandOver && p.up.Has(name)
		return p.world.In(broker.Starting, broker.Booting, broker.Stopping)(name) || p.runsUnseen(name) || needed && (p.up.Has(name) || p.world.startable(name))
	})
}

// runsUnseen is true if a look at a member has failed although the cluster sees it run or boot, so its replicas still count.
func (p *planner) runsUnseen(name Name) bool {
	byPeers := p.view.Peers[name]
	return p.mode.runs() && p.world.In(broker.Unreachable, broker.LockedOut)(name) && (byPeers == broker.Running || byPeers == broker.Booting)
}

func (p *planner) planWaking() {
	for _, name := range p.waking.Without(p.skipped...) {
		switch {
		case p.up.Has(name):
			p.add(Revive{name})
		case p.world.startable(name):
			p.start(Names{name})
		case p.runsUnseen(name):
			p.wait(Patience, Found(Unreachable, name, "The cluster sees %s run, but it cannot be read. It is not forgotten until it answers or has stopped.", name))
		default:
			p.wait(Patience, Found(WaitsForPeers, name, "%s is %s, and cannot be forgotten until it runs or has stopped.", name, p.world.Phase(name)))
		}
	}
}

// checkUnlisted keeps a short list of nodes from taking most of a cluster away.
func (p *planner) checkUnlisted() {
	unlisted := p.leavers.Without(p.goal.Leaving...)
	if p.mode.runs() || p.goal.AllowMajorityChange || p.goal.RecoverFrom != "" || len(unlisted) == 0 {
		return
	}
	if short := p.shortOfMajority(p.goal, p.leavers, nil); len(short) > 0 {
		p.skipped = p.skipped.With(unlisted...)
		p.object(Found(MajorityChange, "", "Forgetting the unlisted %s would leave no majority:%sList them in nodes, or set "+
			"allow_majority_change = true.", unlisted, Bullets(short)), len(unlisted.Where(p.scope.Nodes.Has)) > 0)
	}
}

// checkDepartures asks for consent for what lives on a node alone.
func (p *planner) checkDepartures() {
	for _, name := range p.leavers.Where(p.members.Has) {
		p.warnOfRediscovery(name)
	}
	// CheckMachines has been stricter with the machines that may go.
	for _, name := range p.leavers.With(p.outsiders...).Without(broker.NamesOf(p.goal.Machines)...) {
		items, plugins := p.stranded(name), p.unreadPlugins(name)
		switch {
		case p.goal.Consent.Has(name):
			for _, finding := range p.givenUpWith(name, items, true) {
				p.warn(finding)
			}
		case len(items) > 0 && p.evacuees().Has(name):
			p.refuse(Found(SoleHome, name, "These would be lost with %s:%sEmpty and delete them first, or give consent (%s).", name, Bullets(items), consentSettings))
		case len(items) > 0:
			p.refuse(p.soleHome(name, items))
		// The apply for a dropped entry may come after Terraform has destroyed the machine, and its plan has checked this.
		case len(plugins) > 0 && (p.mode == Preview || p.goal.Evacuating.Has(name)) && !p.waking.Has(name) && !p.emptied.Has(name):
			p.refuse(Found(CannotCheck, name, "%s", p.describeUnread(name, plugins)))
		}
	}
	staying := p.members.Without(p.leavers...).With(p.goal.Nodes...)
	isRAM := func(name Name) bool {
		wanted, declared := p.goal.RAM[name]
		return wanted || !declared && p.view.RAMNodes.Has(name)
	}
	if len(staying) > 0 && len(staying.Where(isRAM)) == len(staying) {
		p.refuseAll(Found(NoRAMNodes, "", "Only RAM nodes would remain (%s), and a cluster needs a disc node. Set ram = false on one.", staying))
	}
}

func (c *cluster) soleHome(name Name, items []string) Finding {
	if c.view.Peers[name] == broker.Silent {
		return Found(SoleHome, name, "These would be lost with %s, which is frozen or cut off:%sBring it back, and plan again.", name, Bullets(items))
	}
	way := "Bring the node back with its data."
	if c.seen.Phase(name) == broker.Running && !c.replaced.Has(name) {
		way = "Set retire = true on the node and apply that first, which moves them to the members that stay."
	}
	return Found(SoleHome, name, "These would be lost with %s:%s%s Or give consent (%s), which declares the durable queues again on "+
		"another member, empty and with their bindings.", name, Bullets(items), way, consentSettings)
}

// givenUpWith says what the consent for a member costs, if anything.
func (c *cluster) givenUpWith(name Name, items []string, machineMayStay bool) []Finding {
	if plugins := c.unreadPlugins(name); len(plugins) > 0 {
		items = append(items, "whatever these plugins keep there: "+strings.Join(plugins, ", "))
	}
	if len(items) == 0 {
		return nil
	}
	copies := "There is no copy of them."
	if machineMayStay && c.up.Has(name) {
		copies = "The node's data directory is moved aside, so a copy stays only as long as its machine does."
	} else if machineMayStay && c.hasDataOn(name) {
		copies = "There is no copy of them, other than on the node's own disk."
	}
	return []Finding{Found(GivesUpData, name, "These are given up with %s:%s%s", name, Bullets(items), copies)}
}

func (c *cluster) describeUnread(name Name, plugins []string) string {
	text := fmt.Sprintf("%s does not run, so what %s keeps on it cannot be counted. Bring it back first.", name, strings.Join(plugins, " or "))
	if c.isDead(name) {
		text += fmt.Sprintf(" If its machine is gone for good, so is that data, which takes consent (%s).", consentSettings)
	}
	return text
}

func (p *planner) warnOfRediscovery(name Name) {
	discovery := p.view.Discovery
	if own := p.world[name]; own.Phase.Answers() {
		discovery = own.Discovery
	}
	if discovery.Dynamic || len(discovery.Nodes.Without(name)) > 0 {
		p.warn(Found(Rediscovery, name, "%s is left stopped and blank, but peer discovery is configured, so it can join again when its "+
			"service restarts. Take it out of discovery, and disable the service or destroy the machine.", name))
	}
}

// planDeparture removes the first of some members, once no queue lists it.
func (p *planner) planDeparture(names Names) {
	if len(names) == 0 {
		return
	}
	name := names[0]
	if moves := p.decideMoves(p.dropGoneReplica); p.isGone(name) && !moves.settled() {
		p.planMoves(moves)
		return
	}
	for _, g := range []group{p.store(), p.coordinator()} {
		if rest := g.members.Without(name); p.up.Has(name) && g.members.Has(name) && !g.serving.IsMajorityOf(rest) {
			p.wait(Patience, Found(NoMajority, name, "Without %s, %s would have %d of %d replicas serving. Bring back %s.",
				name, g.label, len(g.serving.Without(name)), len(rest), rest.Without(g.serving...)))
			return
		}
	}
	through := p.up.Without(name)
	for _, better := range []Names{p.coordinator().online, p.up.Without(p.leavers...), p.working(), {p.anchor}} {
		if narrowed := through.Where(better.Has); len(narrowed) > 0 {
			through = narrowed
		}
	}
	if len(through) == 0 {
		p.refuse(Found(NoMajority, name, "%s is the last running member, so no other can forget it. To leave it as it is, set "+
			"on_destroy = \"abandon\".", name))
		return
	}
	p.add(Forget{through[0], broker.Removal{
		Leaver: name, Consent: p.goal.Consent.Has(name), AlsoLost: p.goal.Consent.Without(name).Where(p.isGone), Replaced: p.replaced.Has(name),
		Heirs: p.heirsAtRemoval(name),
	}})
}
