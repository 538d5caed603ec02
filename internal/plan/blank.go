package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// stock reads inventories, and remembers whether one was missing. Inventories
// are costly, so a plan that turns out to need them is made again with them.
type stock struct {
	world  World
	wanted bool
}

func (s *stock) of(name Name) *broker.Inventory {
	if inventory := s.world[name].Inventory; inventory != nil {
		return inventory
	}
	s.wanted = true
	return &broker.Inventory{}
}

// shared returns the inventory that has the side's queues and definitions.
func (s *stock) shared(its side) *broker.Inventory {
	for _, name := range its.nodes {
		if inventory := s.world[name].Inventory; inventory != nil && inventory.Queues != nil {
			return inventory
		}
	}
	return s.of(its.anchor)
}

// contents lists what erasing one node of a side would lose, given the side
// that survives. A node with none is blank.
func (s *stock) contents(name Name, its, survivor side) []string {
	var items []string
	if absent := its.members.Without(its.nodes...); len(absent) > 0 {
		items = append(items, fmt.Sprintf("membership of a cluster with %s, whose data cannot be read", absent))
	}
	held := s.of(name)
	if held.Clients > 0 {
		items = append(items, count(held.Clients, "client connection"))
	}
	for _, queue := range sortedQueues(s.shared(its).Queues) {
		replica := held.Replicas[queue.ID]
		if slices.Contains(queue.Nodes, name) && (replica.Messages == nil || *replica.Messages > 0) {
			items = append(items, withMessages(queue, replica))
		}
	}
	for _, local := range held.Local {
		items = append(items, local.Label)
	}
	return append(items, s.ownDefinitions(its, survivor)...)
}

func (s *stock) ownDefinitions(its, survivor side) []string {
	kept := map[string]bool{}
	key := func(d broker.Definition) string { return fmt.Sprint(string(d.Label), d.Digest) }
	for _, definition := range s.shared(survivor).Definitions {
		kept[key(definition)] = true
	}
	own := map[string]bool{}
	for _, definition := range s.shared(its).Definitions {
		if !definition.Default && !kept[key(definition)] {
			own["the definition of "+strings.ToValidUTF8(string(definition.Label), "?")] = true
		}
	}
	return slices.Sorted(maps.Keys(own))
}

func (s *stock) isBlank(its, survivor side) bool {
	return len(its.nodes.Where(func(name Name) bool { return len(s.contents(name, its, survivor)) > 0 })) == 0
}

// describeSide says what a side holds that other lacks.
func (s *stock) describeSide(its, other side) string {
	var items []string
	for _, name := range its.nodes {
		for _, item := range s.contents(name, its, other) {
			if len(items) < 100 && !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
	}
	if len(items) == 0 {
		return fmt.Sprintf("The side of %s is blank.\n", its.nodes)
	}
	return fmt.Sprintf("The side of %s holds:%s", its.nodes, Bullets(items))
}

func withMessages(queue broker.Queue, replica broker.Replica) string {
	if replica.Messages == nil {
		return queue.String() + ", with messages that cannot be counted now"
	}
	return fmt.Sprintf("%s, with %s", queue, count(*replica.Messages, "message"))
}

func sortedQueues(queues []broker.Queue) []broker.Queue {
	return slices.SortedFunc(slices.Values(queues), func(a, b broker.Queue) int { return strings.Compare(string(a.ID), string(b.ID)) })
}
