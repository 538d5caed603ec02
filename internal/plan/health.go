package plan

import (
	"fmt"

	"terraform-provider-rabbitmq/internal/broker"
)

// warnOfAilments names what is wrong with a member before a restart meets it.
func (p *planner) warnOfAilments(name Name) {
	var items []string
	for _, vhost := range p.world.inventory(name).DownVHosts {
		items = append(items, fmt.Sprintf("vhost %q is down, so its classic queues cannot be checked: run `rabbitmqctl restart_vhost` for it there", vhost))
	}
	for _, alarm := range p.world[name].Alarms {
		items = append(items, fmt.Sprintf("it has a %s alarm, which blocks the publishers of every node, and which a restart may not end", alarm.Resource))
	}
	if len(items) > 0 {
		p.warn(Found(Unhealthy, name, "On %s:%s", name, Bullets(items)))
	}
}

// checkPauses judges the members that would stop themselves when a node's VM ends, as that is a restart for them too.
func (p *planner) checkPauses(name Name) {
	others := p.up.Without(name)
	if p.view.Store != broker.Mnesia || others.IsMajorityOf(p.members) {
		return
	}
	for _, other := range others.Where(func(other Name) bool { return p.world[other].PausesInMinority }) {
		cause := fmt.Sprintf("%s has cluster_partition_handling = pause_minority, so it stops serving while %s is away.", other, name)
		if items := p.unsafeWithout(other, true); len(items) > 0 && !p.goal.Consent.Has(other) {
			p.refuse(Found(CannotSpare, name, "%s It holds:%sWith a third running node it would not stop.", cause, Bullets(items)))
		} else {
			p.warn(Found(Unavailable, name, "%s", cause))
		}
	}
}
