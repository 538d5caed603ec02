package discovery

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// Value is a kind of string with rules of its own. Check's error continues a
// sentence that starts with the setting's name, and never repeats the value,
// which may be a secret given by mistake.
type Value interface {
	~string
	Check() error
}

// Text is free text that every version reads back unchanged.
type Text string

// Check refuses what rabbitmq.conf cannot carry. Quoting is no way out: older
// versions keep the quotes as part of the value, and newer ones strip them.
func (t Text) Check() error {
	s := string(t)
	switch {
	case s == "":
		return errors.New("must not be empty")
	case strings.ContainsAny(s, "\r\n"):
		return errors.New("must not contain a line break, which would start another setting")
	case strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }):
		return errors.New("must be printable ASCII, which is all that every RabbitMQ version reads alike")
	case strings.Contains(s, "#"):
		return errors.New(`must not contain "#", which starts a comment in rabbitmq.conf`)
	case strings.Contains(s, "$("):
		return errors.New(`must not contain "$(", which RabbitMQ replaces with another setting or an environment variable`)
	case strings.HasPrefix(s, "'"):
		return errors.New("must not start with a single quote, which some RabbitMQ versions strip and others keep")
	case strings.TrimSpace(s) != s:
		return errors.New("must not start or end with a space, which RabbitMQ strips")
	}
	return nil
}

const hostPattern = `[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)*`

var (
	hostName   = regexp.MustCompile(`^` + hostPattern + `\.?$`)
	nodeName   = regexp.MustCompile(`^[A-Za-z0-9_-]+@` + hostPattern + `$`)
	keyName    = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
	envName    = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)
	pluginName = regexp.MustCompile(`^[a-z][A-Za-z0-9_]*$`)
)

// maxAtomLength is Erlang's limit, and node and plugin names are atoms.
const maxAtomLength = 255

// NodeName is a full Erlang node name.
type NodeName string

// Check wants a prefix and a host.
func (n NodeName) Check() error {
	if !nodeName.MatchString(string(n)) || len(n) > maxAtomLength {
		return fmt.Errorf(`must be a full node name of up to %d characters, such as "rabbit@mq1"`, maxAtomLength)
	}
	return nil
}

// Host is a host name or an IP address.
type Host string

// Check refuses URLs and ports.
func (h Host) Check() error {
	if address, err := netip.ParseAddr(string(h)); err == nil && address.Zone() == "" || hostName.MatchString(string(h)) {
		return nil
	}
	return errors.New("must be a host name or an IP address, without a scheme or a port")
}

// HostPort is a host and a port.
type HostPort string

// Check refuses URLs, which etcd's own tools take but RabbitMQ does not.
func (h HostPort) Check() error {
	host, port, splitErr := net.SplitHostPort(string(h))
	number, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil || number == 0 || !hostName.MatchString(host) {
		return errors.New(`must be a host name or IPv4 address and a port, such as "etcd1:2379", without a scheme`)
	}
	return nil
}

// Key is a name that becomes part of a setting's key, such as a tag's.
type Key string

// Check allows what the grammar of rabbitmq.conf allows in a key.
func (k Key) Check() error {
	if !keyName.MatchString(string(k)) {
		return errors.New(`must have only letters, digits, "_", "-" and ".", since it becomes part of a key in rabbitmq.conf`)
	}
	return nil
}

// EnvVar names an environment variable that RabbitMQ reads a secret from at boot.
type EnvVar string

// Check wants upper case. That catches most secrets pasted in place of the
// name, and RabbitMQ would prefer a setting to a variable of the same name.
func (e EnvVar) Check() error {
	if !envName.MatchString(string(e)) {
		return errors.New(`must be the upper-case name of an environment variable, such as "DISCOVERY_TOKEN", not the secret itself`)
	}
	return nil
}

// Plugin is the name of a RabbitMQ plugin.
type Plugin string

// Check wants a name that Erlang reads as a bare atom.
func (p Plugin) Check() error {
	if !pluginName.MatchString(string(p)) || len(p) > maxAtomLength {
		return errors.New(`must be a plugin's name, such as "rabbitmq_management"`)
	}
	return nil
}
