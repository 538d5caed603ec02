package plan

import "terraform-provider-rabbitmq/internal/broker"

// checkVolumes stops at a node whose new machine was to have the old one's data,
// and lacks it. A blank one is not started either: its volume may yet be mounted.
func (p *planner) checkVolumes() {
	for _, name := range broker.NamesOf(p.goal.Kept).Where(p.members.Has).Without(p.goal.Consent...) {
		node := p.world[name]
		finding := Found(CameBackBlank, name, "%s has a new machine and the same volume_id, but not its data. The cluster still counts "+
			"on that data, so the node is left as it is. Mount the volume where RabbitMQ keeps its data, and restart the node. If the "+
			"data is gone, give consent (%s) that no earlier apply has used.", name, consentSettings)
		switch {
		case p.replaced.Has(name), p.up.Has(name) && node.HasOtherDataThan(p.goal.Kept[name]):
			p.refuse(finding)
		case node.Phase == broker.Down && !node.HasData:
			p.awaitNode(Patience, finding)
			p.skipped = p.skipped.With(name)
		}
	}
}

// checkKeptVolume treats the new machine as a restart, which drops only what is not on disk.
func (c *machineCheck) checkKeptVolume(name Name) {
	if !c.up.Has(name) {
		return
	}
	switch items := c.unsafeWithout(name, true); {
	case len(items) == 0:
	case c.goal.Consent.Has(name):
		c.Warnings = append(c.Warnings, Found(GivesUpData, name, "The volume of %s does not keep these, and there is no copy:%s", name, Bullets(items)))
	default:
		c.Refusals = append(c.Refusals, notOnVolume(name, items))
	}
}

func notOnVolume(name Name, items []string) Finding {
	return Found(SoleHome, name, "The plan replaces the machine of %s, and its volume does not keep these:%s", name, Bullets(items))
}

// checkHandover is checkKeptVolume for a membership. Its apply waits for those items instead.
func (p *planner) checkHandover() {
	h := p.goal.Handover
	if h == nil || h.Volume == "" || !p.up.Has(h.Node) {
		return
	}
	p.warnOfRestartLosses(h.Node)
	if p.mode.runs() || p.goal.Consent.Has(h.Node) {
		return
	}
	if items := p.unsafeWithout(h.Node, true); len(items) > 0 {
		p.refuse(notOnVolume(h.Node, items))
	}
}

// hasStoppedForHandover reports whether nothing is left to do for a node that keeps
// its volume. A cluster of two has no majority by then.
func (p *planner) hasStoppedForHandover() bool {
	h, turn := p.goal.Handover, p.journal.Turn
	return h != nil && h.Volume != "" && turn != nil && turn.Node == h.Node && turn.Volume != "" && p.world.Phase(h.Node) == broker.Down
}
