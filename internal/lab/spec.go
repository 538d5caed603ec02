package lab

import (
	"cmp"
	"maps"
	"strconv"
	"strings"
)

// DefaultVersion is the RabbitMQ of an Official or Tarball node that names none.
const DefaultVersion = "4.2.5"

// Layout is a way to install RabbitMQ.
type Layout int

const (
	// Official is the Docker image: the server is the container's main process.
	Official Layout = iota
	// Package is Debian's package behind sshd. The user ops has sudo.
	Package
	// Tarball is a release archive in the home of the user app, who has no sudo.
	Tarball
)

func (l Layout) String() string { return [...]string{"official", "package", "tarball"}[l] }

// Imitation is another image that an Official node is laid out like. It needs a UID.
type Imitation string

const (
	// Alpine has BusyBox for its shell and its tools.
	Alpine Imitation = "alpine"
	// Bitnami keeps its data where only its entry point says, and its cookie on no volume.
	Bitnami Imitation = "bitnami"
)

// Spec describes a node. The zero value is a default node in the Official layout.
type Spec struct {
	Layout Layout
	// UID is the --user of an Official container, unless it is 0.
	UID      int
	Imitates Imitation
	// Version defaults to Debian's own for Package, and else to DefaultVersion.
	// 4.0 and 4.3 come from newer suites of Debian, and cannot run under Systemd.
	// Debian's 4.3 keeps changing, so ask for it as "4.3".
	Version string
	// LaterVersion is the one of those two, if any, that a Package node will be upgraded to.
	LaterVersion string
	// Cookie is left to the node when empty.
	Cookie string
	// Config is the text of rabbitmq.conf.
	Config string
	// Env reaches the server and the CLI: through the container for Official,
	// and else through rabbitmq-env.conf.
	Env map[string]string
	// Files maps absolute paths to contents. One that starts with #! is executable.
	Files   map[string]string
	Plugins []string
	// Disks are paths that each get a volume of their own.
	Disks []string
	// Tmpfs maps paths to the size of a disk in memory, such as 16m.
	Tmpfs map[string]string
	// AutoRemove has the engine delete the container when it stops.
	AutoRemove bool
	// Systemd runs the services of a Package machine, which is slower to boot.
	Systemd bool
	// Stopped leaves the server, or for Official the container, never started.
	Stopped bool
	// Name defaults to rabbit@<host>. A dot in its host part turns long names on.
	Name string
	// DNS is the resolver for names that are not the lab's.
	DNS string
	// IPv6Distribution makes Erlang use IPv6 only. It needs WithIPv6.
	IPv6Distribution bool
}

// Install says where a node's RabbitMQ is.
type Install struct {
	User       string
	Home       string
	CookieFile string
	CLIDir     string
	ConfigDir  string
	LogDir     string
	// Env is what the CLI needs beyond the environment of a login.
	Env map[string]string
}

const standardPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func (s Spec) install() Install {
	install := Install{User: "rabbitmq", Home: "/var/lib/rabbitmq", ConfigDir: "/etc/rabbitmq", LogDir: "/var/log/rabbitmq"}
	switch s.Layout {
	case Official:
		install.CLIDir = "/opt/rabbitmq/sbin"
	case Package:
		install.CLIDir = "/usr/sbin"
	case Tarball:
		const root = "/home/app/rabbitmq"
		install = Install{
			User: "app", Home: "/home/app",
			CLIDir: root + "/sbin", ConfigDir: root + "/etc/rabbitmq", LogDir: root + "/var/log/rabbitmq",
			Env: map[string]string{"PATH": "/home/app/erlang/bin:" + standardPath},
		}
	}
	if s.Imitates == Bitnami {
		const root = "/opt/bitnami/rabbitmq"
		install = Install{Home: root + "/.rabbitmq", CLIDir: root + "/sbin", ConfigDir: root + "/etc/rabbitmq", LogDir: root + "/var/log/rabbitmq"}
	}
	if s.UID != 0 {
		install.User = strconv.Itoa(s.UID)
	}
	install.CookieFile = install.Home + "/.erlang.cookie"
	return install
}

// volume is where the machine's lasting disk is mounted.
func (s Spec) volume() string {
	if s.Imitates == Bitnami {
		return "/bitnami/rabbitmq/mnesia"
	}
	return s.install().Home
}

var imagePaths = map[Imitation]string{
	"":      "/opt/rabbitmq/sbin:/opt/erlang/bin:",
	Alpine:  "/opt/rabbitmq/sbin:/opt/erlang/bin:/busybox:",
	Bitnami: "/opt/bitnami/erlang/bin:/opt/bitnami/rabbitmq/sbin:",
}

func (s Spec) version() string {
	if s.Layout == Package {
		return s.Version
	}
	return cmp.Or(s.Version, DefaultVersion)
}

// series is the version's first two numbers.
func (s Spec) series() string {
	major, rest, _ := strings.Cut(s.Version, ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}

func (s Spec) nodeName(host string) string { return cmp.Or(s.Name, "rabbit@"+host) }

func isLongName(name string) bool {
	_, host, _ := strings.Cut(name, "@")
	return strings.Contains(host, ".")
}

// environment is the RabbitMQ environment of the node on a host.
func (s Spec) environment(host string) map[string]string {
	// Nodes share a few cores, so schedulers neither spin nor bind to one.
	serverArgs := "+sbwt none +sbwtdcpu none +sbwtdio none -rabbit loopback_users []"
	env := map[string]string{"RABBITMQ_SCHEDULER_BIND_TYPE": "u"}

	name := s.nodeName(host)
	if isLongName(name) {
		env["RABBITMQ_USE_LONGNAME"] = "true"
	}
	if isLongName(name) || s.Name != "" {
		env["RABBITMQ_NODENAME"] = name
	}
	if s.IPv6Distribution {
		serverArgs += " -proto_dist inet6_tcp"
		env["RABBITMQ_CTL_ERL_ARGS"] = "-proto_dist inet6_tcp"
		env["ERL_INETRC"] = s.install().ConfigDir + "/erl_inetrc"
	}
	if s.Layout == Official {
		env["RABBITMQ_LOGS"] = "-"
	}
	maps.Copy(env, s.Env)

	const argsVariable = "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS"
	env[argsVariable] = strings.TrimSpace(serverArgs + " " + s.Env[argsVariable])
	return env
}
