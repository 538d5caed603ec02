package plan

import "terraform-provider-rabbitmq/internal/broker"

// needsWipe reports whether a node that is no member has to give up data that
// it cannot boot with, or that it has consent to give up unread.
func (p *planner) needsWipe(name Name) bool {
	return !p.members.Has(name) && !p.isOutside(name) && !p.inMaintenance(name) &&
		(p.remembers(name) || p.goal.Consent.Has(name) && p.world[name].HasData && p.world.startable(name))
}

func (p *planner) checkWipes() {
	for _, name := range p.goal.Nodes.Where(p.needsWipe) {
		if !p.goal.Consent.Has(name) {
			p.refuse(Found(Forgotten, name, "%s thinks it's clustered with %s, but they disagree: it was forgotten while it kept its data. "+
				"On Mnesia its boot fails with inconsistent_cluster, and on Khepri it waits for a leader for ever. Its data cannot be read "+
				"in this state. To move it aside and rejoin, list the node in allow_data_loss_on.", name, p.world[name].Members.Without(name)))
		} else if p.world.In(broker.Down, broker.Booting)(name) {
			p.checkControl(name)
		}
		p.schedule(DoRejoin, name)
	}
}

func (p *planner) planWipes() {
	for _, name := range p.goal.Nodes.Where(p.needsWipe).Without(p.skipped...) {
		switch {
		case p.world.Phase(name) == broker.Stopped:
			p.add(Erase{Sides: []broker.Erasure{{Nodes: Names{name}, Consented: Names{name}}}})
		case p.world.In(broker.Down, broker.Booting)(name):
			p.add(Wipe{name})
		default:
			p.await(name)
		}
	}
}

// checkControl skips a node whose service cannot be stopped and started again.
func (p *planner) checkControl(name Name) {
	switch host := p.world[name].Host; {
	case host == nil:
		finding, troubled := p.world.Trouble(name)
		if !troubled {
			finding = Found(NotChecked, name, "The way to the machine of %s is not known yet.", name)
		}
		p.skipped = p.skipped.With(name)
		p.object(finding, troubled && p.scope.Nodes.Has(name))
	case !host.Controllable:
		p.refuse(Found(CannotControl, name, "The service of %s has to be stopped and started, and its machine has neither systemd nor "+
			"RabbitMQ's init script. Set its start_command and stop_command.", name))
	case host.StopDeletes:
		p.refuse(Found(StopDeletes, name, "%s has to be stopped and started, and the stop would delete its data: its container was started "+
			"with --rm, or keeps the data on a tmpfs. Replace it with one whose data outlives a stop.", name))
	}
}
