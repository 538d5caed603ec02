package transport

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"terraform-provider-rabbitmq/internal/broker"
)

var (
	errNeedsTerminal = errors.New("sudo needs a terminal")
	errWrongPassword = broker.Permanent(errors.New("sudo rejected the password: check sudo_password"))
)

type sudoConfig struct {
	link     *link
	password string
}

// sudoer remembers how sudo behaves for one login. A nil sudoer means no sudo.
type sudoer struct {
	password      string
	needsTerminal atomic.Bool // requiretty
	wrongPassword atomic.Bool
}

// sudoer returns the pool's sudoer for config. The caller holds p.mu.
func (p *Pool) sudoer(config sudoConfig) *sudoer {
	if p.sudoers[config] == nil {
		p.sudoers[config] = &sudoer{password: config.password}
	}
	return p.sudoers[config]
}

// knownRefusal keeps a wrong password from being tried until the account locks.
func (s *sudoer) knownRefusal() error {
	switch {
	case s == nil:
		return nil
	case strings.ContainsAny(s.password, "\r\n"):
		return broker.Permanent(errors.New("the sudo password holds a line break: trim it, for example with chomp()"))
	case s.wrongPassword.Load():
		return errWrongPassword
	}
	return nil
}

func (s *sudoer) mayPrompt() bool    { return s != nil && s.password != "" }
func (s *sudoer) usesTerminal() bool { return s != nil && s.needsTerminal.Load() }

// sudoPrompt is what sudo prints for the -p of commandLine. It differs from
// that argument, so that a trace of the command line is not taken for it.
func sudoPrompt(l loop) string { return l.marker + "%:" }

// commandLine is what the login shell runs.
func (s *sudoer) commandLine(l loop, terminal bool) string {
	if s == nil {
		return l.commandLine("")
	}
	options := "-n"
	if s.mayPrompt() {
		options = "-S -p '" + l.marker + "%%:'"
	}
	// LC_ALL is for sudo's messages alone: the RabbitMQ CLI wants UTF-8.
	setup := "unset LC_ALL; "
	if terminal {
		setup += "stty raw -echo -iexten; "
	}
	return "env LC_ALL=C sudo " + options + " -- " + l.commandLine(setup)
}

// explain interprets the output of a login that never reached the command.
// It returns nil when sudo is not known to be the cause.
func (s *sudoer) explain(output string, terminal bool) error {
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if strings.Contains(output, phrase) {
				return true
			}
		}
		return false
	}
	switch {
	case s == nil:
		return nil
	case says("must have a tty") && !terminal:
		s.needsTerminal.Store(true)
		return errNeedsTerminal
	case says("incorrect password"):
		s.wrongPassword.Store(true)
		return errWrongPassword
	case says("password is required", "authentication is required"):
		return broker.Permanent(errors.New("sudo asks for a password: set sudo_password, or give the user NOPASSWD in sudoers"))
	case says("not in the sudoers", "not allowed to", "may not run sudo", "I'm afraid I can't do that"):
		return broker.Permanent(fmt.Errorf("sudo does not let the user run sh as root: allow that, or log in as root or the service's user. It said: %q", output))
	case says("sudo': No such file", "sudo: No such file"):
		return broker.Permanent(errors.New("sudo is not installed: install it, or log in as root or the service's user"))
	}
	return nil
}
