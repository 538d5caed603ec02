package migration

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// Address is where a target takes AMQP 0-9-1 connections.
type Address struct {
	Host string
	Port int
	TLS  bool
}

// ParseAddress accepts amqp://host[:port] and amqps://host[:port]. Its error never quotes text, which may have a password.
func ParseAddress(text string) (Address, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	invalid := errors.New("an address is amqp://host:port or amqps://host:port, with no user and no vhost")
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" {
		return Address{}, invalid
	}
	address := Address{parsed.Hostname(), map[string]int{"amqp": 5672, "amqps": 5671}[parsed.Scheme], parsed.Scheme == "amqps"}
	if address.Port != 0 && parsed.Port() != "" {
		address.Port, _ = strconv.Atoi(parsed.Port())
	}
	if address.Port < 1 || address.Port > 65535 {
		return Address{}, invalid
	}
	return address, nil
}

// addressOf prefers TLS, and a listener that other machines can reach.
func addressOf(name broker.NodeName, listeners []broker.Listener) (address Address, found bool) {
	best := -1
	for _, listener := range listeners {
		if listener.Protocol != "amqp" && listener.Protocol != "amqp/ssl" {
			continue
		}
		candidate, rank := Address{name.Host(), int(listener.Port), listener.Protocol == "amqp/ssl"}, 0
		bound, err := netip.ParseAddr(strings.Trim(listener.Interface, "[]"))
		if err == nil && !bound.IsUnspecified() {
			candidate.Host = bound.String()
		}
		if !bound.IsLoopback() {
			rank += 2
		}
		if candidate.TLS {
			rank++
		}
		if rank > best {
			address, best = candidate, rank
		}
	}
	return address, best >= 0
}
