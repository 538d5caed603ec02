// Package broker is plain data about RabbitMQ nodes: names, cookies, what a node
// reports, and what it can be asked to change.
package broker

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// NodeName is a full, case-sensitive Erlang node name, such as rabbit@mq1.
type NodeName string

var nodeNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*@[A-Za-z0-9_][A-Za-z0-9_-]*(\.[A-Za-z0-9_-]+)*$`)

// ParseNodeName accepts the names that an Erlang node can have.
func ParseNodeName(text string) (NodeName, error) {
	switch {
	case len(text) > 255:
		return "", errors.New("a node name has at most 255 characters")
	case strings.TrimSpace(text) != text:
		return "", fmt.Errorf("%q starts or ends with white space", text)
	case !strings.Contains(text, "@"):
		return "", fmt.Errorf("%q has no @: give the full name, such as %q", text, "rabbit@"+text)
	case !nodeNamePattern.MatchString(text):
		return "", fmt.Errorf("%q is not prefix@host, made of letters, digits, _, - and dots between the host's parts", text)
	}
	return NodeName(text), nil
}

// Host is the part after the @.
func (n NodeName) Host() string {
	_, host, _ := strings.Cut(string(n), "@")
	return host
}

// Prefix is the part before the @.
func (n NodeName) Prefix() string {
	prefix, _, _ := strings.Cut(string(n), "@")
	return prefix
}

// IsLong reports whether the node runs with long names.
func (n NodeName) IsLong() bool { return strings.Contains(n.Host(), ".") }

// Names is a set of nodes, kept in order so that plans are repeatable.
type Names []NodeName

// NamesOf returns the keys of a map.
func NamesOf[V any](byName map[NodeName]V) Names { return slices.Sorted(maps.Keys(byName)) }

// Has reports whether name is in the set.
func (n Names) Has(name NodeName) bool { return slices.Contains(n, name) }

// With returns the union.
func (n Names) With(others ...NodeName) Names {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(n, others))))
}

// Without returns the difference.
func (n Names) Without(others ...NodeName) Names {
	return n.Where(func(name NodeName) bool { return !slices.Contains(others, name) })
}

// Where returns the names that pass test.
func (n Names) Where(test func(NodeName) bool) Names {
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

// IsMajorityOf reports whether the set has more than half of group.
func (n Names) IsMajorityOf(group Names) bool { return 2*len(n.Where(group.Has)) > len(group) }
