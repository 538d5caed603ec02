package lab

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// SSH is how to log in to a machine.
type SSH struct {
	Host string
	Port int
	User string
	// PrivateKey is in OpenSSH's format. Every user of the machine accepts it, root too.
	PrivateKey string
	// HostKey is a line such as "ssh-ed25519 AAAA...".
	HostKey string
}

// SSH is the login of a machine in any layout but Official.
func (n *Node) SSH() SSH {
	address := netip.MustParseAddrPort(n.addresses[22])
	user := "ops"
	if n.spec.Layout == Tarball {
		user = n.Install().User
	}
	return SSH{
		Host: address.Addr().String(), Port: int(address.Port()), User: user,
		PrivateKey: n.lab.clientKey.private, HostKey: n.hostKey.public,
	}
}

// ReloadSSH makes sshd read its configuration again. Open connections survive.
// Files in /etc/ssh/sshd_config.d override the lab's settings.
func (n *Node) ReloadSSH() {
	n.lab.t.Helper()
	// The pause keeps the old listener from answering the check below.
	n.Shell("/usr/sbin/sshd -t && kill -HUP 1 && sleep 0.2")
	check(n.lab.t, n.awaitSSH())
}

// awaitSSH waits for the greeting, since Docker's proxy accepts connections
// before sshd does.
func (n *Node) awaitSSH() error {
	err := retry(time.Minute, func() error {
		conn, err := net.DialTimeout("tcp", n.addresses[22], time.Second)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := conn.SetDeadline(time.Now().Add(2 * time.Second)); err != nil {
			return err
		}
		_, err = io.ReadFull(conn, make([]byte, len("SSH-")))
		return err
	})
	if err != nil {
		return fmt.Errorf("waiting for sshd on %s: %w", n.Host, err)
	}
	return nil
}

type keyPair struct{ private, public string }

func newKeyPair() (keyPair, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return keyPair{}, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return keyPair{}, err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return keyPair{}, err
	}
	return keyPair{string(pem.EncodeToMemory(block)), strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))}, nil
}
