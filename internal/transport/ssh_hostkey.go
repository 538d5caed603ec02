package transport

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

// HostKeyChecking says what to do with a host whose key is not on record.
type HostKeyChecking string

const (
	// Strict refuses the host.
	Strict HostKeyChecking = "strict"
	// AcceptNew trusts the first key seen for the life of the Pool. It writes no file.
	AcceptNew HostKeyChecking = "accept-new"
)

// ErrHostKeyChanged means that a server has another key than the one that was pinned, or first seen.
var ErrHostKeyChanged = errors.New("host key mismatch")

const defaultKnownHosts = "~/.ssh/known_hosts"

// plainAlgorithms follow those of the keys on record, so that a server with
// none of them is still refused with its fingerprint.
var plainAlgorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
	ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

// ValidateHostKey checks that text holds one or more public keys, each as a
// line of a .pub file, of known_hosts or of ssh-keyscan's output.
func ValidateHostKey(text string) error {
	_, err := parseHostKeys(text)
	return err
}

func parseHostKeys(text string) ([]ssh.PublicKey, error) {
	var keys []ssh.PublicKey
	for _, line := range nonBlankLines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if strings.HasPrefix(line, "@") {
			return nil, errors.New("a host key cannot be a @cert-authority or @revoked line: put that in a known_hosts file")
		}
		// The host field of a known_hosts line parses as authorized_keys options.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return nil, errors.New(`the host key is malformed: give lines like "ssh-ed25519 AAAA...", from the host's .pub file or ssh-keyscan`)
		}
		keys = append(keys, plainKey(key))
	}
	if len(keys) == 0 {
		return nil, errors.New("the host key is empty")
	}
	return keys, nil
}

// hostKeyPolicy decides which key one server may present.
type hostKeyPolicy struct {
	preferred []string // algorithms of the keys on record
	check     ssh.HostKeyCallback
}

// route identifies a server. Private addresses repeat behind different bastions.
type route struct{ bastion, address, machine string }

func (l *link) hostKeyPolicy() (hostKeyPolicy, error) {
	if l.endpoint.HostKey != "" {
		return pinnedPolicy(l.endpoint.HostKey)
	}
	file := cmp.Or(l.knownHosts, defaultKnownHosts)
	db, err := readKnownHosts(file)
	if err != nil {
		return hostKeyPolicy{}, fmt.Errorf("reading %s: %w", file, err)
	}
	address := l.endpoint.address()
	preferred := db.HostKeyAlgorithms(address)
	if first, ok := l.pool.firstKeys.Load(l.route()); ok {
		preferred = append(preferred, algorithms(first.(ssh.PublicKey))...)
	}
	return hostKeyPolicy{preferred, func(_ string, remote net.Addr, key ssh.PublicKey) error {
		err := db.HostKeyCallback()(address, remote, key)
		switch {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err):
			return l.checkUnknown(key, file)
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("host key mismatch: the server presented %s, but %s lists another key. "+
				"If the machine was rebuilt, remove the old key with `ssh-keygen -R '%s'` or set host_key; otherwise the connection may be intercepted",
				describeKey(key), file, knownhosts.Normalize(address))
		}
		return fmt.Errorf("%s rules out the host key %s: %w", file, describeKey(key), err)
	}}, nil
}

func pinnedPolicy(text string) (hostKeyPolicy, error) {
	pinned, err := parseHostKeys(text)
	if err != nil {
		return hostKeyPolicy{}, err
	}
	var preferred, expected []string
	for _, key := range pinned {
		preferred = append(preferred, algorithms(key)...)
		expected = append(expected, describeKey(key))
	}
	return hostKeyPolicy{preferred, func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if slices.ContainsFunc(pinned, func(p ssh.PublicKey) bool { return sameKey(p, key) }) {
			return nil
		}
		return fmt.Errorf("%w: the server presented %s, but %s is pinned. "+
			"If the machine was rebuilt, verify the fingerprint and set host_key = %q; otherwise the connection may be intercepted",
			ErrHostKeyChanged, describeKey(key), strings.Join(expected, " or "), authorizedKey(key))
	}}, nil
}

func (l *link) checkUnknown(key ssh.PublicKey, file string) error {
	if l.checking != AcceptNew {
		return fmt.Errorf("unknown host key %s. Verify the fingerprint, then set host_key = %q or add the key to %s; "+
			"or set host_key_checking = %q to trust the first key seen", describeKey(key), authorizedKey(key), file, AcceptNew)
	}
	stored, _ := l.pool.firstKeys.LoadOrStore(l.route(), key)
	if first := stored.(ssh.PublicKey); !sameKey(first, key) {
		return fmt.Errorf("%w: the server presented %s, but %s earlier in this run. "+
			"If the machine was rebuilt meanwhile, run again; otherwise the connection may be intercepted", ErrHostKeyChanged, describeKey(key), describeKey(first))
	}
	return nil
}

func (l *link) route() route {
	r := route{address: l.endpoint.address(), machine: l.endpoint.Machine}
	if l.bastion != nil {
		r.bastion = l.bastion.endpoint.address()
	}
	return r
}

// readKnownHosts takes a missing file or home directory, as on CI runners, for an empty file.
func readKnownHosts(path string) (*knownhosts.HostKeyDB, error) {
	db, err := knownhosts.NewDB(inHome(path))
	if errors.Is(err, fs.ErrNotExist) {
		return knownhosts.NewDB()
	}
	return db, err
}

// inHome expands a leading ~, if there is a home directory.
func inHome(path string) string {
	rest, isRelative := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); isRelative && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func algorithms(key ssh.PublicKey) []string {
	if key.Type() == ssh.KeyAlgoRSA {
		return []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}

func describeKey(key ssh.PublicKey) string {
	key = plainKey(key)
	return key.Type() + " " + ssh.FingerprintSHA256(key)
}

func authorizedKey(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(plainKey(key))))
}
