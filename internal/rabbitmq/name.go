// Package rabbitmq observes one node and runs one operation on it. Every
// difference between RabbitMQ's versions ends here.
package rabbitmq

import (
	"errors"
	"fmt"
	"regexp"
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
