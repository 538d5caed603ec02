package cluster

import (
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// Name is a node's name.
type Name = rabbitmq.NodeName

// Names is a set of nodes, kept in order so that plans are repeatable.
type Names []Name

// NamesOf returns the keys of a map.
func NamesOf[V any](byName map[Name]V) Names { return slices.Sorted(maps.Keys(byName)) }

// Has reports whether name is in the set.
func (n Names) Has(name Name) bool { return slices.Contains(n, name) }

// With returns the union.
func (n Names) With(others ...Name) Names {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(n, others))))
}

// Without returns the difference.
func (n Names) Without(others ...Name) Names {
	return n.Where(func(name Name) bool { return !slices.Contains(others, name) })
}

// Where returns the names that pass test.
func (n Names) Where(test func(Name) bool) Names {
	var passed Names
	for _, name := range n {
		if test(name) {
			passed = append(passed, name)
		}
	}
	return passed
}

// Strings returns the names as text.
func (n Names) Strings() []string {
	texts := make([]string, len(n))
	for i, name := range n {
		texts[i] = string(name)
	}
	return texts
}

func (n Names) String() string {
	if len(n) == 0 {
		return "none"
	}
	return strings.Join(n.Strings(), ", ")
}

func (n Names) isMajorityOf(group Names) bool { return 2*len(n.Where(group.Has)) > len(group) }
