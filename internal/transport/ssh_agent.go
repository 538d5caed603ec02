package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

var fingerprintPattern = regexp.MustCompile(`^(?:(SHA256:[A-Za-z0-9+/]{43})=?|(?:MD5:)?((?:[0-9a-f]{2}:){15}[0-9a-f]{2}))$`)

// parseAgentIdentity returns the fingerprint that a public key or fingerprint stands for.
func parseAgentIdentity(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if match := fingerprintPattern.FindStringSubmatch(strings.TrimSpace(text)); match != nil {
		return match[1] + match[2], nil
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	if err != nil {
		return "", errors.New("the agent identity is neither a public key nor a fingerprint: take one from `ssh-add -L` or `ssh-add -l`")
	}
	return ssh.FingerprintSHA256(plainKey(key)), nil
}

// agentKeys returns the agent's keys with the given fingerprint, or all of
// them when it is empty. They can sign until ctx ends.
func agentKeys(ctx context.Context, fingerprint string) ([]ssh.Signer, error) {
	conn, err := dialAgent(ctx)
	if err != nil {
		return nil, fmt.Errorf("no SSH agent is available (%w)", err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	keys, err := agent.NewClient(conn).Signers()
	switch {
	case err != nil:
		return nil, fmt.Errorf("the SSH agent did not list its keys (%w)", err)
	case len(keys) == 0:
		return nil, errors.New("the SSH agent holds no keys")
	case fingerprint == "":
		return keys, nil
	}
	keys = slices.DeleteFunc(keys, func(signer ssh.Signer) bool {
		key := plainKey(signer.PublicKey())
		return fingerprint != ssh.FingerprintSHA256(key) && fingerprint != ssh.FingerprintLegacyMD5(key)
	})
	if len(keys) == 0 {
		return nil, fmt.Errorf("the SSH agent does not hold the key %s", fingerprint)
	}
	return keys, nil
}

func dialAgent(ctx context.Context) (io.ReadWriteCloser, error) {
	const windowsPipes = `\\.\pipe\`
	path := os.Getenv("SSH_AUTH_SOCK")
	if path == "" && runtime.GOOS == "windows" {
		path = windowsPipes + "openssh-ssh-agent"
	}
	switch {
	case path == "":
		return nil, errors.New("SSH_AUTH_SOCK is not set")
	case strings.HasPrefix(path, windowsPipes):
		return os.OpenFile(path, os.O_RDWR, 0)
	}
	return new(net.Dialer).DialContext(ctx, "unix", path)
}
