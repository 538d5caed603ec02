package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/kevinburke/ssh_config"
	"golang.org/x/crypto/ssh"
)

const maxJumps = 8

// SSHConfig is an OpenSSH client configuration. The zero value is an empty one.
type SSHConfig struct {
	path  string
	hosts ssh_config.Config
}

// ReadSSHConfig reads a file and those that it includes.
func ReadSSHConfig(path string) (SSHConfig, error) {
	text, err := os.ReadFile(inHome(path))
	if err != nil {
		return SSHConfig{}, err
	}
	if slices.Contains(text, 0) {
		return SSHConfig{}, fmt.Errorf("%s is not UTF-8 text", path)
	}
	hosts, err := ssh_config.Decode(strings.NewReader(strings.NewReplacer("\ufeff", "", "\r\n", "\n", "\r", "\n").Replace(string(text)) + "\n"))
	if err != nil {
		return SSHConfig{}, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	return SSHConfig{path, *hosts}, nil
}

// values fails only for an Include that did not parse, which ReadSSHConfig has refused.
func (c SSHConfig) values(host, keyword string) []string {
	values, _ := c.hosts.GetAll(host, keyword)
	return values
}

// value is the first that the file gives, as in OpenSSH.
func (c SSHConfig) value(host, keyword string) string {
	if value := strings.TrimSpace(append(c.values(host, keyword), "")[0]); !strings.EqualFold(value, "none") {
		return value
	}
	return ""
}

// Complete fills in what the target leaves open. The user defaults to the local one.
func (c SSHConfig) Complete(target SSHTarget) (SSHTarget, error) {
	target.KnownHostsFile = cmp.Or(target.KnownHostsFile, firstFile(c.value(target.Host, "UserKnownHostsFile")))
	hops := []SSHEndpoint{target.SSHEndpoint}
	if target.Bastion != nil {
		hops = slices.Insert(hops, 0, *target.Bastion)
	}
	// The way to the first hop is the file's to say, and may lead through further ones.
	given := len(hops)
	for target.ProxyCommand == nil && c.value(hops[0].Host, "ProxyJump") != "" {
		jumps, err := parseJumps(c.value(hops[0].Host, "ProxyJump"))
		if hops = append(jumps, hops...); err == nil && len(hops) > maxJumps {
			err = errors.New("its ProxyJump settings go round in a circle")
		}
		if err != nil {
			return target, fmt.Errorf("%s: %w", c.path, err)
		}
	}
	command := c.value(hops[0].Host, "ProxyCommand")
	for i, hop := range hops {
		hop.Passphrase = cmp.Or(hop.Passphrase, target.Passphrase)
		hop, err := c.complete(hop)
		if err != nil {
			return target, fmt.Errorf("%s: %w", c.path, err)
		}
		// Like a bastion, a jump host with no key of its own gets the nodes'.
		if i < len(hops)-given && hop.PrivateKey == "" {
			hop.PrivateKey, hop.Certificate, hop.AgentIdentity = target.PrivateKey, target.Certificate, target.AgentIdentity
		}
		hops[i] = hop
	}
	if target.ProxyCommand == nil && command != "" {
		// The file's command is a line for a shell, so only plain words may go into it.
		for token, value := range map[string]string{"%h": hops[0].Host, "%r": hops[0].User} {
			if strings.Contains(command, token) && shellescape.Quote(value) != value {
				return target, fmt.Errorf("%s: %q cannot stand for %s in a ProxyCommand, which a shell reads", c.path, value, token)
			}
		}
		target.ProxyCommand = []string{"sh", "-c", "exec " + command}
	}
	last := len(hops) - 1
	if target.SSHEndpoint = hops[last]; last > 0 {
		target.Bastion, target.Jumps = &hops[last-1], hops[:last-1]
	}
	return target, nil
}

// firstFile takes a list of paths. The parser drops the quotes at both ends of a value, so only the next path shows where one ends.
func firstFile(list string) string {
	list = strings.TrimPrefix(list, `"`)
	if end := pathEnd.FindStringIndex(list); end != nil {
		return list[:end[0]]
	}
	return list
}

var pathEnd = regexp.MustCompile(`"|\s+[~/]`)

func parseJumps(list string) (jumps []SSHEndpoint, err error) {
	for text := range strings.SplitSeq(list, ",") {
		jump, err := url.Parse("ssh://" + strings.TrimPrefix(strings.TrimSpace(text), "ssh://"))
		if err != nil || jump.Hostname() == "" {
			return nil, fmt.Errorf("%q in ProxyJump is not [user@]host[:port]", text)
		}
		port, _ := strconv.Atoi(jump.Port())
		jumps = append(jumps, SSHEndpoint{Host: jump.Hostname(), Port: port, User: jump.User.Username()})
	}
	return jumps, nil
}

func (c SSHConfig) complete(e SSHEndpoint) (SSHEndpoint, error) {
	alias := e.Host
	e.Host = e.tokens().Replace(cmp.Or(c.value(alias, "HostName"), "%h"))
	if e.User = cmp.Or(e.User, c.value(alias, "User")); e.User == "" {
		if local, err := user.Current(); err == nil {
			e.User = local.Username
		}
	}
	if text := c.value(alias, "Port"); e.Port == 0 && text != "" {
		port, err := strconv.ParseUint(text, 10, 16)
		if err != nil {
			return e, fmt.Errorf("the Port of %s is %q", alias, text)
		}
		e.Port = int(port)
	}
	// As in OpenSSH, a key that is missing or locked is left to the agent.
	for _, file := range c.values(alias, "IdentityFile") {
		if e.PrivateKey != "" {
			break
		}
		key, _ := os.ReadFile(inHome(e.tokens().Replace(strings.TrimSpace(file))))
		_, err := ssh.ParseRawPrivateKey(key)
		if err == nil || e.Passphrase != "" && errors.As(err, new(*ssh.PassphraseMissingError)) {
			e.PrivateKey = string(key)
		}
	}
	return e, nil
}
