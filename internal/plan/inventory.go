package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// Request names the inventories to take.
type Request map[Name]broker.InventoryScope

// request reads what a side's members share from its anchor alone. A recovery
// does not know yet whose view will count.
func (w World) request(sides []side, goal Goal) Request {
	request, recovering := Request{}, goal.RecoverFrom != ""
	// Definitions are data where a side may be erased, or no member may stay.
	definitions := len(sides) > 1 || len(goal.Nodes) == 0 && len(goal.Leaving) > 0
	for _, name := range broker.NamesOf(w) {
		anchor := slices.ContainsFunc(sides, func(its side) bool { return its.anchor == name })
		switch {
		case recovering && w.In(broker.Running, broker.Booting)(name):
			request[name] = broker.InventoryScope{Catalog: true, Definitions: w.Phase(name) == broker.Running, Recovery: true}
		case w.Phase(name) == broker.Running:
			request[name] = broker.InventoryScope{Catalog: anchor, Definitions: anchor && definitions, Bookmarks: len(sides) > 1}
		}
	}
	return request
}

// missingInventory ends a decision, so that no decision takes it for an empty one.
type missingInventory struct {
	node Name
	// problem is nil if nobody has tried to read it.
	problem error
}

// inventory may be called only under withInventories.
func (w World) inventory(name Name) *broker.Inventory {
	if w[name].Inventory == nil {
		panic(&missingInventory{name, w[name].InventoryProblem})
	}
	return w[name].Inventory
}

// withInventories runs decide up to the first inventory that is missing, if any is.
func withInventories(decide func()) (missing *missingInventory) {
	defer func() {
		cause := recover()
		if missing, _ = cause.(*missingInventory); cause != nil && missing == nil {
			panic(cause)
		}
	}()
	decide()
	return nil
}

// contents lists what erasing one node of a side would lose, given the side
// that survives. A node with none is blank.
func (w World) contents(name Name, its, survivor side) []string {
	var items []string
	if absent := its.members.Without(its.nodes...); len(absent) > 0 {
		items = append(items, fmt.Sprintf("membership of a cluster with %s, whose data cannot be read", absent))
	}
	held := w.inventory(name)
	if held.Clients > 0 {
		items = append(items, Count(held.Clients, "client connection"))
	}
	for _, queue := range w.queuesOf(its) {
		if messages, known := held.Replicas[queue.ID].Lacking(survivor.id); queue.Nodes.Has(name) && (!known || messages > 0) {
			items = append(items, withMessages(queue, held.Replicas[queue.ID]))
		}
	}
	return slices.Concat(items, labels(held.Local), w.ownDefinitions(its, w.inventory(survivor.anchor).Definitions))
}

func (w World) ownDefinitions(its side, surviving []broker.Definition) []string {
	kept := map[string]bool{}
	key := func(d broker.Definition) string { return fmt.Sprint(string(d.Label), d.Digest) }
	for _, definition := range surviving {
		kept[key(definition)] = true
	}
	own := map[string]bool{}
	for _, definition := range w.inventory(its.anchor).Definitions {
		if !definition.Default && !kept[key(definition)] {
			own["the definition of "+strings.ToValidUTF8(string(definition.Label), "?")] = true
		}
	}
	return slices.Sorted(maps.Keys(own))
}

// withData returns the nodes of a side that are not blank.
func (w World) withData(its, survivor side) Names {
	return its.nodes.Where(func(name Name) bool { return len(w.contents(name, its, survivor)) > 0 })
}

func (w World) isBlank(its, survivor side) bool { return len(w.withData(its, survivor)) == 0 }

func (w World) queuesOf(its side) []broker.Queue {
	return slices.SortedFunc(slices.Values(w.inventory(its.anchor).Queues), func(a, b broker.Queue) int { return cmp.Compare(a.ID, b.ID) })
}

func withMessages(queue broker.Queue, replica broker.Replica) string {
	if replica.VHostDown {
		return queue.String() + ", with messages that cannot be counted until `rabbitmqctl restart_vhost` has run there, since its vhost is down"
	}
	if replica.Messages == nil {
		return queue.String() + ", with messages that cannot be counted now"
	}
	return fmt.Sprintf("%s, with %s", queue, Count(*replica.Messages, "message"))
}

func labels(data []broker.LocalData) (items []string) {
	for _, local := range data {
		items = append(items, local.Label)
	}
	return items
}
