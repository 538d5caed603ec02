package plan

import (
	"maps"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// setCookie plans step, and the way back for the members that cookies kept apart.
func (p *planner) setCookie(step SetCookie) {
	for _, name := range broker.NamesOf(p.world) {
		switch node := p.world[name]; {
		case node.Host == nil || node.Phase == broker.Stopped:
		// Mnesia never looks again for peers that refused it at boot, and connecting
		// it by hand leaves it with stale tables.
		case node.Phase == broker.Booting && node.Store == broker.Mnesia:
			if p.world.letIn(name, step) && node.Host.Controllable && !p.goal.Maintenance.Has(name) && p.task(TaskStart, name) {
				step.Reboot = append(step.Reboot, name)
			}
		case slices.Contains(slices.Collect(maps.Values(node.Peers)), broker.Disconnected):
			step.Reconnect = append(step.Reconnect, name)
		}
	}
	p.step(step)
}

// letIn reports whether step ends a peer's refusal of the node's cookie.
func (w World) letIn(name Name, step SetCookie) bool {
	getsIt := func(member Name) bool { return step.Nodes.Has(member) || w[member].LiveCookie == step.Cookie }
	return getsIt(name) && slices.ContainsFunc(w[name].Members, func(peer Name) bool {
		refuses := w[name].Peers[peer] == broker.Disconnected && w.Phase(peer).Answers() && w[peer].LiveCookie != w[name].LiveCookie
		return refuses && getsIt(peer)
	})
}
