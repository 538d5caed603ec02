package plan

import (
	"cmp"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// evacuees are the running leavers that hand over what lives on them alone.
func (p *planner) evacuees() Names {
	return p.leavers.Where(p.goal.Evacuating.Has).Where(p.up.Has).Without(p.skipped...)
}

// stranded lists what would be lost with a node, once all that can be moved has been.
func (p *planner) stranded(name Name) []string {
	held := p.belongings(name, p.lostLeavers(), p.leavers)
	if !p.goal.Evacuating.Has(name) || p.lostLeavers().Has(name) {
		return labelsOf(held)
	}
	var items []string
	for _, item := range held {
		// What a node that does not run can hand over shows once it has been woken.
		if p.up.Has(name) && item.immovable != "" {
			items = append(items, item.label+", which cannot be moved: "+item.immovable)
		}
	}
	return items
}

// home is a node that classic queues are placed on.
type home struct {
	name Name
	// queues is shared by all homes.
	queues tally
	bytes  int64
	room   broker.Room
}

func lessLoaded(a, b *home) int {
	return cmp.Or(a.queues.compare(a.name, b.name), cmp.Compare(a.bytes, b.bytes))
}

// homes returns every member that stays in service. One that cannot tell its room has none.
func (p *planner) homes() (homes []*home) {
	queues := newTally(p.zones())
	for _, name := range p.working().Without(p.leavers...).Without(p.goal.Maintenance...) {
		held := p.world.inventory(name)
		h := &home{name: name, queues: queues, room: *cmp.Or(held.Room, &broker.Room{})}
		for _, queue := range p.world.inventory(p.anchor).Queues {
			if queue.Kind == broker.Classic && queue.Nodes.Has(name) {
				h.take(held.Replicas[queue.ID].Bytes)
			}
		}
		homes = append(homes, h)
	}
	return homes
}

func (h *home) take(bytes int64) {
	h.queues.add(h.name, 1)
	h.bytes += bytes
}

// heirsOf returns the homes that can take a node's data, the least loaded first. An
// older series could not read all that a newer one stores.
func (p *planner) heirsOf(name Name, homes []*home) []*home {
	heirs := where(homes, func(h *home) bool { return !OlderSeries(p.world[h.name].Version, p.world[name].Version) })
	slices.SortStableFunc(heirs, lessLoaded)
	return heirs
}

// place spreads queues over homes, the largest first, and returns those that fit nowhere.
func place(queues []belonging, homes []*home) (transfers []broker.Transfer, homeless []belonging) {
	for _, item := range slices.SortedStableFunc(slices.Values(queues), func(a, b belonging) int { return cmp.Compare(b.bytes, a.bytes) }) {
		roomy := where(homes, func(h *home) bool { return h.room.Memory > 0 && h.room.Disk > item.bytes })
		if len(roomy) == 0 {
			homeless = append(homeless, item)
			continue
		}
		h := slices.MinFunc(roomy, lessLoaded)
		h.take(item.bytes)
		h.room.Disk -= item.bytes
		transfers = append(transfers, broker.Transfer{Queue: item.classic, To: h.name})
	}
	return transfers, homeless
}

func (p *planner) movableOn(name Name) []belonging {
	return where(p.belongings(name, p.lostLeavers(), p.leavers), func(item belonging) bool { return item.immovable == "" })
}

func classicQueues(items []belonging) []belonging {
	return where(items, func(item belonging) bool { return item.classic != "" })
}

// checkEvacuations says what will be moved, and refuses if it has nowhere to go.
func (p *planner) checkEvacuations() {
	if len(p.evacuees()) == 0 {
		return
	}
	// A node that has yet to join or start may bring the room that is missing.
	settled := len(p.outsiders.Without(p.skipped...))+len(p.Steps) == 0
	// Room that one leaver takes is gone for the next.
	homes := p.homes()
	for _, name := range p.evacuees() {
		movable := p.movableOn(name)
		if len(movable) == 0 {
			continue
		}
		heirs := p.heirsOf(name, homes)
		switch _, homeless := place(classicQueues(movable), heirs); {
		case settled && len(heirs) == 0:
			p.refuse(Found(NoRoom, name, "These live on %s alone, and no member that stays can take them:%sThat needs a running member, out "+
				"of maintenance, on RabbitMQ %s or later.", name, Bullets(labelsOf(movable)), series(p.world[name].Version)))
		case settled && len(homeless) > 0:
			p.refuse(Found(NoRoom, name, "These live on %s alone, and no other member has room for them:%sThe room before an alarm is:%s"+
				"Free some, consume the messages, or add a node.", name, Bullets(labelsOf(homeless)), Bullets(p.describeRoom(heirs))))
		case !p.mode.runs():
			p.warn(Found(MovesData, name, "These move from %s to the members that stay:%sThe consumers of a queue that moves are "+
				"cancelled, and have to subscribe again.", name, Bullets(labelsOf(movable))))
		}
	}
}

func (p *planner) describeRoom(homes []*home) (items []string) {
	for _, h := range homes {
		if room := p.world.inventory(h.name).Room; room == nil {
			items = append(items, fmt.Sprintf("%s: unknown", h.name))
		} else {
			items = append(items, fmt.Sprintf("%s: %s of disk and %s of memory", h.name, Size(room.Disk), Size(room.Memory)))
		}
	}
	return items
}

// planEvacuations moves each leaver's classic queues once, with its clients at
// work. The removal moves those that they declare later, when they are gone.
func (p *planner) planEvacuations() {
	for _, name := range p.evacuees().Without(p.goal.Swept...) {
		if transfers, _ := place(classicQueues(p.movableOn(name)), p.heirsOf(name, p.homes())); len(transfers) > 0 {
			p.add(MoveQueues{name, transfers})
		}
	}
}

// heirsAtRemoval is empty for a leaver that hands nothing over.
func (p *planner) heirsAtRemoval(name Name) (heirs Names) {
	if p.evacuees().Has(name) {
		for _, h := range p.heirsOf(name, p.homes()) {
			heirs = append(heirs, h.name)
		}
	}
	return heirs
}

// checkLastHome lets every member go only if the cluster holds nothing, or that is
// given up. The last one has no cluster to leave, so it is left as it is.
func (p *planner) checkLastHome() {
	going := p.leavers.Where(p.members.Has)
	if len(p.goal.Nodes) > 0 || len(going) < len(p.members) {
		return
	}
	var items []string
	for _, name := range going {
		items = append(items, p.livesAloneOn(name, going, going)...)
	}
	items = append(slices.Compact(slices.Sorted(slices.Values(items))), p.world.ownDefinitions(p.side, nil)...)
	switch lacking := going.Without(p.goal.Consent...); {
	case len(items) == 0:
	case len(lacking) == 0:
		p.warn(Found(GivesUpData, going[0], "No member stays, so these are kept only as long as the last machine is:%s", Bullets(items)))
	default:
		p.refuseAll(Found(SoleHome, lacking[0], "No member would stay to take these:%sKeep a membership, or delete them. To give them up, "+
			"apply allow_data_loss = true on the membership of %s first. If the machines stay, apply on_destroy = \"abandon\" instead.",
			Bullets(items), lacking))
	}
	p.leavers = p.leavers.Without(going...)
}
