package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// wakeLeavers brings back a leaver whose vote or only replica is needed to
// move a queue off it. It reports whether none has to be waited for.
func (p *planner) wakeLeavers() bool {
	ready := true
	for _, name := range p.leavers.Where(p.cluster.members.Has).Without(p.working()...).Without(p.strangers...).Without(p.held...) {
		needed := slices.ContainsFunc(p.groups(), func(g group) bool {
			givenUp := g.queue != nil && len(g.members.Without(p.goal.Consent.Where(p.leavers.Has)...)) == 0
			mnesia := g.label == p.store().label && p.anchor().Store == broker.Mnesia
			return g.members.Has(name) && !g.online.IsMajorityOf(g.members) && !givenUp && !mnesia
		})
		switch {
		case p.world.In(broker.Starting, broker.Booting, broker.Stopping)(name):
			if p.task(TaskForget, name) {
				p.wait(Patience, Found(WaitsForPeers, name, "%s is %s, and cannot be forgotten until it runs or has stopped.", name, p.world.Phase(name)))
			}
		case !needed || !p.up.Has(name) && !p.world.startable(name) || !p.task(TaskForget, name):
			continue
		case p.up.Has(name):
			p.step(Revive{name})
		default:
			p.start(Names{name})
		}
		ready = false
	}
	return ready
}

// livesAloneOn lists the queues that cannot outlive a node's data.
func (p *planner) livesAloneOn(name Name) []string {
	var held map[broker.QueueID]broker.Replica
	if p.up.Has(name) {
		held = p.stock.of(name).Replicas
	}
	doomed := func(holder Name) bool {
		return p.goal.Replacing.Has(holder) || p.strangers.Has(holder) || !p.cluster.members.Has(holder) ||
			p.leavers.Has(holder) && !p.working().Has(holder)
	}
	safeMirror := func(mirror Name) bool { return p.up.Has(mirror) && !doomed(mirror) && !p.leavers.Has(mirror) }

	var items []string
	if p.up.Has(name) {
		for _, local := range p.stock.of(name).Local {
			items = append(items, local.Label)
		}
	}
	for _, queue := range sortedQueues(p.catalog()) {
		replica := held[queue.ID]
		switch {
		case !slices.Contains(queue.Nodes, name) || queue.Exclusive:
		case queue.Kind.IsReplicated():
			if len(Names(queue.Nodes).Where(doomed)) == len(queue.Nodes) {
				items = append(items, withMessages(queue, replica))
			}
		case slices.ContainsFunc(queue.SyncedMirrors, safeMirror):
		case queue.Durable || replica.MayBeVolatile():
			items = append(items, withMessages(queue, replica))
		}
	}
	return items
}

// checkDepartures asks for consent for what lives on a node alone (rule 1).
func (p *planner) checkDepartures(names Names) {
	for _, name := range names {
		if p.leavers.Has(name) && p.cluster.members.Has(name) {
			p.warnOfRediscovery(name)
		}
		if items := p.livesAloneOn(name); len(items) > 0 && !p.goal.Consent.Has(name) {
			p.block(Found(SoleHome, name, "These live on %s alone:%sMove them first: a shovel into a quorum queue does that without "+
				"loss. Or give consent (allow_data_loss_on, or allow_data_loss on a membership), which declares them again on "+
				"another member, empty and with their bindings.", name, Bullets(items)))
		}
	}
	staying := p.cluster.members.Without(p.leavers...).With(p.goal.Nodes...)
	isRAM := func(name Name) bool {
		wanted, declared := p.goal.RAM[name]
		return wanted || !declared && slices.Contains(p.anchor().RAMNodes, name)
	}
	if len(staying) > 0 && len(staying.Where(isRAM)) == len(staying) {
		p.blockAll(Found(NoRAMNodes, "", "Only RAM nodes would remain (%s), and a cluster needs a disc node. Set ram = false on one.", staying))
	}
}

// warnOfRediscovery is rule 12.
func (p *planner) warnOfRediscovery(name Name) {
	discovery := p.anchor().Discovery
	if own := p.world[name]; own.Phase.Answers() {
		discovery = own.Discovery
	}
	if discovery.Dynamic || len(Names(discovery.Nodes).Without(name)) > 0 {
		p.warn(Found(Rediscovery, name, "%s is left stopped and blank, but peer discovery is configured, so it can join again when its "+
			"service restarts. Take it out of discovery, and disable the service or destroy the machine.", name))
	}
}

// planDepartures removes the first of some members, once no queue lists it.
func (p *planner) planDepartures(names Names) {
	if len(names) == 0 {
		return
	}
	name := names[0]
	if p.gone(name) && p.planMoves(p.dropGoneReplica) {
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
	for _, better := range []Names{p.coordinator().online, p.up.Without(p.leavers...), p.working(), {p.cluster.anchor}} {
		if narrowed := through.Where(better.Has); len(narrowed) > 0 {
			through = narrowed
		}
	}
	if len(through) == 0 {
		p.block(Found(NoMajority, name, "%s is the last running member, so no other can forget it. To leave it as it is, set "+
			"on_destroy = \"abandon\".", name))
		return
	}
	p.step(Forget{through[0], broker.Removal{
		Leaver:   name,
		Consent:  p.goal.Consent.Has(name),
		AlsoLost: p.goal.Consent.Without(name).Where(p.gone),
		Replaced: p.strangers.Has(name),
	}})
}
