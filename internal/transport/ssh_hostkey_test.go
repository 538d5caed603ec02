package transport_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/transport"
)

func parseKey(line string) ssh.PublicKey {
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	return must(key, err)
}

func TestValidateHostKey(t *testing.T) {
	key := newKey()
	line := strings.TrimSpace(key.public())
	for text, valid := range map[string]bool{
		line:                           true,
		line + " root@mq1\n":           true,
		"mq1,192.0.2.1 " + line:        true,
		"[mq1]:2222 " + line:           true,
		"|1|c2FsdA==|aGFzaA== " + line: true,
		"# mq1:22\r\nmq1 " + line + "\r\n\r\n" + line: true,
		"":                          false,
		"# comment":                 false,
		key.fingerprint():           false,
		key.private():               false,
		line[:40]:                   false,
		line + "\nnonsense":         false,
		"@revoked mq1 " + line:      false,
		"@cert-authority * " + line: false,
	} {
		if err := transport.ValidateHostKey(text); (err == nil) != valid {
			t.Errorf("ValidateHostKey(%q) = %v", text, err)
		}
	}
}

func (s sshServer) hostKey(t *testing.T, kind string) string {
	key, err := s.TryShell("ssh-keygen -y -f /etc/ssh/ssh_host_" + kind + "_key | cut -d' ' -f1,2")
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func (s sshServer) fingerprint() string { return ssh.FingerprintSHA256(parseKey(s.SSH().HostKey)) }

// withKnownHosts returns an unpinned target. In lines, HOST stands for the server.
func (s sshServer) withKnownHosts(t *testing.T, lines string) transport.SSHTarget {
	target := s.as("ops")
	target.HostKey, target.KnownHostsFile = "", filepath.Join(t.TempDir(), "known_hosts")
	lines = strings.ReplaceAll(lines, "HOST ", fmt.Sprintf("[%s]:%d ", target.Host, target.Port))
	if err := os.WriteFile(target.KnownHostsFile, []byte(lines), 0o600); err != nil {
		t.Fatal(err)
	}
	return target
}

func wantHostKey(t *testing.T, r *transport.SSH, want string) {
	t.Helper()
	wantOutput(t, r, "", "true")
	if seen := r.SeenHostKeys(); seen != (transport.SeenKeys{Host: want}) {
		t.Errorf("saw %q, want %q alone", seen, want)
	}
}

func (s sshServer) testPinnedHostKeys(t *testing.T) {
	other := newKey()
	target := s.withKnownHosts(t, "HOST "+other.public())
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		target.HostKey = s.hostKey(t, kind)
		wantHostKey(t, newPool(t).SSH(target), target.HostKey)
	}
	target.HostKey = other.public() + "host " + s.SSH().HostKey + "\r\n"
	wantHostKey(t, newPool(t).SSH(target), s.SSH().HostKey)

	target = s.withKnownHosts(t, "HOST "+s.SSH().HostKey)
	target.HostKey, target.HostKeyChecking = other.public(), transport.AcceptNew
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "mismatch", s.fingerprint(), other.fingerprint(), "host_key")
}

func (s sshServer) testKnownHosts(t *testing.T) {
	rsa := s.hostKey(t, "rsa")
	wantHostKey(t, newPool(t).SSH(s.withKnownHosts(t, "HOST "+rsa)), rsa)
	wantHostKey(t, newPool(t).SSH(s.withKnownHosts(t, "@cert-authority HOST "+s.authority.public())), s.SSH().HostKey)
	wantPermanent(t, try(t, newPool(t).SSH(s.withKnownHosts(t, "nonsense")), "true"), "reading", "line 1")

	for lines, refusal := range map[string]string{"HOST " + newKey().public(): "ssh-keygen -R", "@revoked * " + s.SSH().HostKey: "revoked"} {
		target := s.withKnownHosts(t, lines)
		for _, target.HostKeyChecking = range []transport.HostKeyChecking{transport.Strict, transport.AcceptNew} {
			wantPermanent(t, try(t, newPool(t).SSH(target), "true"), refusal, s.fingerprint())
		}
	}

	home := t.TempDir()
	t.Setenv("HOME", home)
	target := s.withKnownHosts(t, "HOST "+rsa)
	directory := filepath.Dir(target.KnownHostsFile)
	target.KnownHostsFile = ""
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "unknown host key", s.fingerprint(), "accept-new")
	if err := os.Rename(directory, filepath.Join(home, ".ssh")); err != nil {
		t.Fatal(err)
	}
	wantHostKey(t, newPool(t).SSH(target), rsa)
}

func (s sshServer) testAcceptNew(t *testing.T, other *lab.Node) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	target := s.as("ops")
	target.HostKey, target.HostKeyChecking = "", transport.AcceptNew
	link := throughProxy(t, &target.SSHEndpoint)
	pool := newPool(t)
	wantHostKey(t, pool.SSH(target), s.SSH().HostKey)
	if files := must(os.ReadDir(home)); len(files) > 0 {
		t.Errorf("wrote %v", files)
	}

	link.upstream.Store(other.Address(22))
	link.cut()
	wantPermanent(t, try(t, pool.SSH(target), "true"), "earlier in this run", s.fingerprint())
	wantHostKey(t, newPool(t).SSH(target), other.SSH().HostKey)
}
