package transport_test

import (
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/transport"
)

const password = `it's a $ecret`

// sshdSetup makes one user for each behaviour, so that sshd is reloaded once.
const sshdSetup = `set -e
add() { useradd --create-home --shell "$(command -v "${2:-bash}")" --password "$hash" "$1"; }
add chatty; add zsh zsh; add tcsh tcsh; add fish fish
for user in counted reader stuck typed term termtyped nopty single strict interactive barred; do add $user; done
mkdir -p ~fish/.config/fish && chown -R fish ~fish
for rc in ~chatty/.bashrc ~zsh/.zshenv ~tcsh/.tcshrc ~fish/.config/fish/config.fish; do
	echo "sh -c 'printf welcome; echo warning >&2'" >$rc
done
echo "trap 'echo goodbye' EXIT" >>~chatty/.bashrc
echo 'timeout 0.3 cat; echo no entry; exit' >~reader/.bashrc
echo 'echo login >>logins' >~counted/.bashrc
echo 'echo Continue?; sleep 20' >~stuck/.bashrc
cat >/etc/sudoers.d/test <<END
Defaults:term,termtyped,nopty requiretty
Defaults:term !use_pty
term,nopty ALL=(ALL) NOPASSWD: ALL
typed,termtyped,chatty,zsh,tcsh,fish ALL=(ALL) ALL
END
sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth
ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ssh_host_ecdsa_key
ssh-keygen -q -t rsa -b 2048 -N '' -f /etc/ssh/ssh_host_rsa_key
cat >/etc/ssh/sshd_config.d/test.conf <<END
HostKey /etc/ssh/ssh_host_ecdsa_key
HostKey /etc/ssh/ssh_host_rsa_key
HostCertificate /etc/ssh/host-cert.pub
TrustedUserCAKeys /etc/ssh/authority.pub
KbdInteractiveAuthentication yes
Match User nopty
	PermitTTY no
Match User single
	MaxSessions 1
Match User strict
	MaxAuthTries 2
Match User interactive
	PasswordAuthentication no
Match User barred
	AllowTcpForwarding no
END
`

// sshServer is a machine set up by sshdSetup.
type sshServer struct {
	*lab.Node
	userKey   keyPair // authorised for every user
	authority keyPair // signs for users and for the host
}

func startSSHServer(l *lab.Lab) sshServer {
	s := sshServer{l.Machine("host"), newKey(), newKey()}
	s.Shell(fmt.Sprintf("printf '\\n%%s' %s >>/etc/ssh/authorized_keys; echo %s >/etc/ssh/authority.pub; echo %s >/etc/ssh/host-cert.pub; hash=$(openssl passwd -6 %s)\n%s",
		shellescape.Quote(s.userKey.public()), shellescape.Quote(s.authority.public()),
		shellescape.Quote(s.authority.certify(parseKey(s.SSH().HostKey), ssh.HostCert, s.SSH().Host)),
		shellescape.Quote(password), sshdSetup))
	s.ReloadSSH()
	return s
}

func targetOf(node *lab.Node, user string) transport.SSHTarget {
	login := node.SSH()
	return transport.SSHTarget{SSHEndpoint: transport.SSHEndpoint{
		Host: login.Host, Port: login.Port, User: user, HostKey: login.HostKey, PrivateKey: login.PrivateKey,
	}}
}

func (s sshServer) as(user string) transport.SSHTarget { return targetOf(s.Node, user) }

func (s sshServer) sudoAs(user, password string) transport.SSHTarget {
	target := s.as(user)
	target.Sudo, target.SudoPassword = true, password
	return target
}

// throughProxy reroutes endpoint.
func throughProxy(t *testing.T, endpoint *transport.SSHEndpoint) *proxy {
	p := startProxy(t, net.JoinHostPort(endpoint.Host, strconv.Itoa(endpoint.Port)))
	endpoint.Port = p.port
	return p
}

func TestAccSSH(t *testing.T) {
	l := lab.New(t)
	s := startSSHServer(l)
	bastion := l.Machine("bastion")
	bastion.Shell("useradd --shell /usr/sbin/nologin --password '*' jump")

	t.Run("shells", s.testShells)
	t.Run("sudo", s.testSudo)
	t.Run("secrets", s.testSecrets)
	t.Run("authentication", s.testAuthentication)
	t.Run("agent", s.testAgent)
	t.Run("pinned host keys", s.testPinnedHostKeys)
	t.Run("known_hosts", s.testKnownHosts)
	t.Run("accept-new", func(t *testing.T) { s.testAcceptNew(t, bastion) })
	t.Run("bastion", func(t *testing.T) { s.testBastion(t, bastion) })
	t.Run("sharing", s.testSharing)
	t.Run("lost connection", s.testLostConnection)
	t.Run("reuse", s.testReuse)
	t.Run("limits", func(t *testing.T) { testLimits(t, newPool(t).SSH(s.as("ops"))) })
}

func (s sshServer) testShells(t *testing.T) {
	for _, user := range []string{"chatty", "zsh", "tcsh", "fish"} {
		t.Run(user, func(t *testing.T) {
			pool := newPool(t)
			testRunner(t, pool.SSH(s.as(user)))
			wantOutput(t, pool.SSH(s.sudoAs(user, password)), "root", "whoami")
		})
	}
	pool := newPool(t)
	pool.SetTimings(time.Minute, 2*time.Second, 0)
	wantTemporary(t, try(t, pool.SSH(s.as("stuck")), "true"), "waiting for input", "Continue?")
}

func (s sshServer) testSudo(t *testing.T) {
	for name, target := range map[string]transport.SSHTarget{
		"no password":                   s.sudoAs("ops", ""),
		"needless password":             s.sudoAs("ops", password),
		"password":                      s.sudoAs("typed", password),
		"requiretty":                    s.sudoAs("term", ""),
		"requiretty, use_pty, password": s.sudoAs("termtyped", password),
	} {
		t.Run(name, func(t *testing.T) {
			r := newPool(t).SSH(target)
			wantOutput(t, r, "root", "sh", "-c", "whoami; echo $LC_ALL")
			testRunner(t, r)
		})
	}

	pool := newPool(t)
	for _, test := range []struct{ user, password, refusal string }{
		{"typed", "", "set sudo_password"},
		{"termtyped", "", "set sudo_password"},
		{"typed", "wrong", "rejected the password"},
		{"termtyped", "wrong", "rejected the password"},
		{"typed", password + "\n", "line break"},
		{"single", password, "does not let the user"},
		{"nopty", "", "PermitTTY"},
	} {
		wantPermanent(t, try(t, pool.SSH(s.sudoAs(test.user, test.password)), "true"), test.refusal)
	}

	target := s.sudoAs("typed", "wrong")
	link := throughProxy(t, &target.SSHEndpoint)
	wantPermanent(t, try(t, pool.SSH(target), "true"), "rejected the password")
	link.frozen.Store(true) // A password known to be wrong needs no server.
	wantPermanent(t, try(t, pool.SSH(target), "true"), "rejected the password")
}

func (s sshServer) testSecrets(t *testing.T) {
	const cookie = "TOPSECRETCOOKIE"
	pool := newPool(t)
	// More than a pipe holds, so that its writer is alive while ps looks.
	stdin := []byte(strings.Repeat(cookie, 6000))
	got, err := pool.SSH(s.sudoAs("typed", password)).Run(t.Context(), []string{"ps", "axeww"}, stdin)
	if list := string(got.Stdout); err != nil || !strings.Contains(list, "sudo") || strings.Contains(list, cookie) || strings.Contains(list, "$ecret") {
		t.Errorf("error %v, processes:\n%s", err, list)
	}
	_, err = pool.SSH(s.as("reader")).Run(t.Context(), []string{"cat"}, stdin)
	wantTemporary(t, err, "no entry")
	if strings.Contains(fmt.Sprint(err), cookie) {
		t.Errorf("from a login script that echoes its input: %v", err)
	}
}

func (s sshServer) testAuthentication(t *testing.T) {
	stranger := newKey()
	login := func(pool *transport.Pool, e transport.SSHEndpoint) *transport.SSH {
		e.Host, e.Port, e.HostKey = s.SSH().Host, s.SSH().Port, s.SSH().HostKey
		return pool.SSH(transport.SSHTarget{SSHEndpoint: e})
	}
	for name, endpoint := range map[string]transport.SSHEndpoint{
		"CRLF":                 {User: "ops", PrivateKey: strings.ReplaceAll(s.userKey.private(), "\n", "\r\n\r\n")},
		"passphrase":           {User: "ops", PrivateKey: s.userKey.encrypted(password), Passphrase: password},
		"certificate":          {User: "ops", PrivateKey: stranger.private(), Certificate: s.authority.certify(stranger.PublicKey(), ssh.UserCert, "ops")},
		"password after key":   {User: "typed", PrivateKey: stranger.private(), Password: password},
		"keyboard-interactive": {User: "interactive", Password: password},
	} {
		t.Run(name, func(t *testing.T) { wantOutput(t, login(newPool(t), endpoint), endpoint.User, "whoami") })
	}

	const grace = 200 * time.Millisecond
	pool := newPool(t)
	pool.SetTimings(time.Minute, time.Minute, grace)
	late := login(pool, transport.SSHEndpoint{User: "app", PrivateKey: stranger.private()})
	wantTemporary(t, try(t, late, "true"), "authentication was rejected", stranger.fingerprint())
	time.Sleep(grace)
	wantPermanent(t, try(t, late, "true"), "authentication was rejected")
	wantOutput(t, pool.SSH(s.as("app")), "", "sh", "-c", `mkdir -p .ssh && echo "$0" >.ssh/authorized_keys`, stranger.public())
	wantOutput(t, late, "app", "whoami")
	wantTemporary(t, try(t, login(pool, transport.SSHEndpoint{User: "typed", Password: "wrong"}), "true"), "authentication was rejected")
}

func (s sshServer) testAgent(t *testing.T) {
	certified := newKey()
	startAgent(t, newKey(), newKey(), newKey(), certified, s.userKey)
	pool := newPool(t)
	target := s.as("strict")
	target.UseAgent = true
	wantOutput(t, pool.SSH(target), "strict", "whoami")

	target.PrivateKey = ""
	wantTemporary(t, try(t, pool.SSH(target), "true"), "offered 5 of the agent's keys", "agent_identity")
	for _, target.AgentIdentity = range []string{s.userKey.public(), s.userKey.fingerprint(), "MD5:" + ssh.FingerprintLegacyMD5(s.userKey.PublicKey())} {
		wantOutput(t, pool.SSH(target), "strict", "whoami")
	}
	target.AgentIdentity, target.Certificate = "", s.authority.certify(certified.PublicKey(), ssh.UserCert, "strict")
	wantOutput(t, pool.SSH(target), "strict", "whoami")
	target.User, target.Certificate = "ops", ""
	wantOutput(t, pool.SSH(target), "ops", "whoami")
}

func (s sshServer) testBastion(t *testing.T, bastion *lab.Node) {
	jump := targetOf(bastion, "jump").SSHEndpoint
	link := throughProxy(t, &jump)
	pool := newPool(t)
	behind := func(host string, port int) *transport.SSH {
		target := s.as("ops")
		target.Host, target.Port, target.PrivateKey, target.Bastion = host, port, s.userKey.private(), new(jump)
		return pool.SSH(target)
	}
	r := behind(s.Host, 0)
	testRunner(t, r)
	wantOutput(t, behind(s.IP(), 22), s.Host, "hostname")
	wantTemporary(t, try(t, behind(s.Host, 23), "true"), "cannot reach the host")
	wantConnections(t, link, 1)
	if seen := r.SeenHostKeys(); seen.Host != s.SSH().HostKey || seen.Bastion != bastion.SSH().HostKey {
		t.Errorf("saw %q", seen)
	}

	link.cut()
	wantOutput(t, r, s.Host, "hostname")
	wantConnections(t, link, 2)

	jump.HostKey = s.SSH().HostKey
	wantPermanent(t, try(t, behind(s.Host, 22), "true"), "bastion jump@", "host key mismatch")
	jump = s.as("barred").SSHEndpoint
	wantPermanent(t, try(t, behind("127.0.0.1", 22), "true"), "AllowTcpForwarding")
}

func wantConnections(t *testing.T, p *proxy, want int32) {
	t.Helper()
	if got := p.accepted.Load(); got != want {
		t.Errorf("%d connections, want %d", got, want)
	}
}

func (s sshServer) testSharing(t *testing.T) {
	for _, user := range []string{"ops", "single"} {
		t.Run(user, func(t *testing.T) {
			pool, target := newPool(t), s.as(user)
			link := throughProxy(t, &target.SSHEndpoint)
			var runs sync.WaitGroup
			for i := range 15 {
				runs.Go(func() { wantOutput(t, pool.SSH(target), strconv.Itoa(i), "echo", strconv.Itoa(i)) })
			}
			runs.Wait()
			wantConnections(t, link, 1)

			// sshd counts an abandoned command against MaxSessions until it exits.
			wantDeadline(t, pool.SSH(target), "sh", "-c", "trap '' TERM; sleep 20")
			wantOutput(t, pool.SSH(target), user, "whoami")

			pool.Close()
			wantPermanent(t, try(t, pool.SSH(target), "true"), "closed")
		})
	}
}

func (s sshServer) testLostConnection(t *testing.T) {
	const silence = time.Second
	pool, target := newPool(t), s.as("ops")
	pool.SetTimings(silence, time.Minute, 0)
	link := throughProxy(t, &target.SSHEndpoint)
	r := pool.SSH(target)
	wantOutput(t, r, "", "sleep", fmt.Sprint(1.5*silence.Seconds()))
	wantConnections(t, link, 1)

	for reason, fault := range map[string]func(){"lost": link.cut, "silent": func() { link.frozen.Store(true) }} {
		failed := make(chan error)
		go func() { failed <- try(t, r, "sh", "-c", `touch "$0"; sleep 20`, reason) }()
		wantOutput(t, r, "", "sh", "-c", `until [ -e "$0" ]; do sleep 0.02; done`, reason)
		fault()
		wantTemporary(t, <-failed, "unknown", reason)
		link.frozen.Store(false)
		wantOutput(t, r, "ops", "whoami")
	}
	link.cut()
	wantOutput(t, r, "ops", "whoami")
	link.frozen.Store(true)
	wantDeadline(t, r, "true")
}

func (s sshServer) testReuse(t *testing.T) {
	pool := newPool(t)
	r := pool.SSH(s.as("counted"))
	for range 3 {
		wantOutput(t, r, "login", "cat", "logins")
	}
	// A session that has ended while it waited is no reason to fail.
	s.Shell("kill -KILL $(pgrep -u counted -x sh)")
	wantOutput(t, r, "login\nlogin", "cat", "logins")

	for range 2 {
		wantOutput(t, pool.SSH(s.sudoAs("ops", "")), "root", "whoami")
		wantOutput(t, pool.SSH(s.as("ops")), "ops", "whoami")
	}
}

func TestUnresponsiveServer(t *testing.T) {
	server := startProxy(t, "")
	target := transport.SSHTarget{
		SSHEndpoint:    transport.SSHEndpoint{Host: "127.0.0.1", Port: server.port, User: "ops", Password: password},
		KnownHostsFile: filepath.Join(t.TempDir(), "missing"),
	}
	wantDeadline(t, newPool(t).SSH(target), "true")

	pool := newPool(t)
	pool.SetTimings(200*time.Millisecond, time.Minute, 0)
	wantTemporary(t, try(t, pool.SSH(target), "true"), "silent")
	_ = server.listener.Close()
	wantTemporary(t, try(t, pool.SSH(target), "true"), "refused")
}
