package transport_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"terraform-provider-rabbitmq/internal/transport"
)

type keyPair struct {
	raw crypto.PrivateKey
	ssh.Signer
}

func newKey() keyPair {
	_, raw, _ := ed25519.GenerateKey(nil)
	return keyPair{raw, must(ssh.NewSignerFromKey(raw))}
}

func (k keyPair) public() string      { return string(ssh.MarshalAuthorizedKey(k.PublicKey())) }
func (k keyPair) fingerprint() string { return ssh.FingerprintSHA256(k.PublicKey()) }

func (k keyPair) private() string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(k.raw, ""))))
}

func (k keyPair) encrypted(passphrase string) string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(k.raw, "", []byte(passphrase)))))
}

func (k keyPair) certify(key ssh.PublicKey, kind uint32, principal string) string {
	certificate := &ssh.Certificate{Key: key, CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	if err := certificate.SignCert(rand.Reader, k); err != nil {
		panic(err)
	}
	return string(ssh.MarshalAuthorizedKey(certificate))
}

// startAgent points SSH_AUTH_SOCK at an agent that holds keys.
func startAgent(t *testing.T, keys ...keyPair) {
	keyring := agent.NewKeyring()
	for _, key := range keys {
		if err := keyring.Add(agent.AddedKey{PrivateKey: key.raw}); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "s")
	listener := must(net.Listen("unix", path))
	t.Cleanup(func() { _ = listener.Close() })
	t.Setenv("SSH_AUTH_SOCK", path)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
}

func TestValidateCredentials(t *testing.T) {
	type endpoint = transport.SSHEndpoint
	key, authority := newKey(), newKey()
	encrypted := key.encrypted("open sesame")
	for name, test := range map[string]struct {
		endpoint endpoint
		refusal  string
	}{
		"nothing":             {},
		"untidy key":          {endpoint: endpoint{PrivateKey: "\n  " + strings.ReplaceAll(key.private(), "\n", "\r\n\r\n  ")}},
		"passphrase":          {endpoint: endpoint{PrivateKey: encrypted, Passphrase: "open sesame"}},
		"needless passphrase": {endpoint: endpoint{PrivateKey: key.private(), Passphrase: "open sesame"}},
		"no passphrase":       {endpoint{PrivateKey: encrypted}, "is encrypted"},
		"wrong passphrase":    {endpoint{PrivateKey: encrypted, Passphrase: "sesame"}, "does not decrypt"},
		"path":                {endpoint{PrivateKey: "~/.ssh/sesame"}, "not its path"},
		"public half":         {endpoint{PrivateKey: key.public()}, "malformed"},
		"key as certificate":  {endpoint{Certificate: key.public()}, "not an SSH user certificate"},
		"other's certificate": {endpoint{PrivateKey: key.private(), Certificate: authority.certify(authority.PublicKey(), ssh.UserCert, "ops")}, key.fingerprint()},
		"bad identity":        {endpoint{AgentIdentity: "sesame"}, "ssh-add"},
	} {
		t.Run(name, func(t *testing.T) {
			err := test.endpoint.ValidateCredentials()
			if test.refusal != "" {
				wantPermanent(t, err, test.refusal)
			} else if err != nil {
				t.Error(err)
			}
			if text := fmt.Sprint(err, test.endpoint); strings.Contains(text, "sesame") {
				t.Errorf("a secret is in %q", text)
			}
		})
	}
}

func TestUnusableCredentialsFailBeforeDialling(t *testing.T) {
	server := startProxy(t, "")
	target := transport.SSHTarget{SSHEndpoint: transport.SSHEndpoint{Host: "127.0.0.1", Port: server.port, User: "ops"}, UseAgent: true}
	t.Setenv("SSH_AUTH_SOCK", "")
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "no credentials", "SSH_AUTH_SOCK")
	startAgent(t)
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "no credentials", "holds no keys")
	startAgent(t, newKey())
	target.AgentIdentity = newKey().fingerprint()
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "does not hold", target.AgentIdentity)
	target.PrivateKey = newKey().encrypted("secret")
	wantPermanent(t, try(t, newPool(t).SSH(target), "true"), "passphrase")
	if n := server.accepted.Load(); n != 0 {
		t.Errorf("%d connections, want none", n)
	}
}
