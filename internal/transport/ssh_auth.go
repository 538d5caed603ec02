package transport

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"

	"golang.org/x/crypto/ssh"
)

// credentials are the parsed secrets of an endpoint. Any may be absent.
type credentials struct {
	key         ssh.Signer
	certificate *ssh.Certificate
	identity    string // fingerprint of the agent key to offer
	password    string
}

// ValidateCredentials checks the credentials that are set, without connecting.
// Having none is valid here, since an agent may supply a key.
func (e SSHEndpoint) ValidateCredentials() error {
	_, err := e.credentials()
	return err
}

func (e SSHEndpoint) credentials() (credentials, error) {
	key, keyErr := parsePrivateKey(e.PrivateKey, e.Passphrase)
	certificate, certificateErr := parseCertificate(e.Certificate)
	identity, identityErr := parseAgentIdentity(e.AgentIdentity)
	if err := errors.Join(keyErr, certificateErr, identityErr); err != nil {
		return credentials{}, broker.Permanent(err)
	}
	if key != nil && certificate != nil && !sameKey(key.PublicKey(), certificate.Key) {
		return credentials{}, broker.Permanent(fmt.Errorf("the certificate is for the key %s, but the private key is %s",
			ssh.FingerprintSHA256(certificate.Key), ssh.FingerprintSHA256(key.PublicKey())))
	}
	return credentials{key, certificate, identity, e.Password}, nil
}

func parsePrivateKey(text, passphrase string) (ssh.Signer, error) {
	if text == "" {
		return nil, nil
	}
	pem := []byte(strings.Join(nonBlankLines(text), "\n") + "\n")
	key, err := ssh.ParsePrivateKey(pem)
	if errors.As(err, new(*ssh.PassphraseMissingError)) {
		if passphrase == "" {
			return nil, errors.New("the private key is encrypted: set its passphrase, or load it into an SSH agent instead")
		}
		key, err = ssh.ParsePrivateKeyWithPassphrase(pem, []byte(passphrase))
	}
	switch {
	case errors.Is(err, x509.IncorrectPasswordError):
		return nil, errors.New("the passphrase does not decrypt the private key")
	case err != nil:
		// The parser's own message may quote its input.
		return nil, errors.New("the private key is malformed: give the contents of an OpenSSH or PEM key file, not its path or its public half")
	}
	return key, nil
}

func parseCertificate(text string) (*ssh.Certificate, error) {
	if text == "" {
		return nil, nil
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey([]byte(text))
	certificate, ok := key.(*ssh.Certificate)
	if !ok || certificate.CertType != ssh.UserCert {
		return nil, errors.New("the certificate is not an SSH user certificate: give the contents of the -cert.pub file")
	}
	return certificate, nil
}

// nonBlankLines undoes what heredocs, Windows editors and secret stores do to keys.
func nonBlankLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// plainKey returns the key inside a certificate, or key itself.
func plainKey(key ssh.PublicKey) ssh.PublicKey {
	// An agent's keys are opaque until parsed again.
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	if certificate, ok := parsed.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

// authentication is what one login offers, in order.
type authentication struct {
	methods []ssh.AuthMethod
	summary string // for the message when all are rejected
}

// authentication gathers the ways to log in. The agent's keys work until ctx ends.
func (c credentials) authentication(ctx context.Context, useAgent bool) (authentication, error) {
	var keys []ssh.Signer
	var notes []string
	if c.key != nil {
		keys = append(keys, c.key)
		notes = append(notes, "offered the private key "+ssh.FingerprintSHA256(c.key.PublicKey()))
	}
	if useAgent {
		found, err := agentKeys(ctx, c.identity)
		if err != nil {
			notes = append(notes, err.Error())
		} else {
			keys = append(keys, found...)
			notes = append(notes, fmt.Sprintf("offered %d of the agent's keys", len(found)))
		}
		if len(found) > 1 {
			notes = append(notes, "servers allow few attempts, so select one with agent_identity")
		}
	}

	var methods []ssh.AuthMethod
	if len(keys) > 0 {
		// The client tries each kind of method once, so all keys share one.
		methods = append(methods, ssh.PublicKeys(c.withCertificate(keys)...))
	}
	if c.password != "" {
		methods = append(methods, ssh.Password(c.password), ssh.KeyboardInteractive(c.answer))
		notes = append(notes, "offered a password")
	}
	if len(methods) == 0 {
		notes = append(notes, "set a private key or a password, or use an SSH agent that holds a key")
		return authentication{}, broker.Permanent(errors.New("no credentials: " + strings.Join(notes, "; ")))
	}
	return authentication{methods, strings.Join(notes, "; ")}, nil
}

// withCertificate puts the certificate first, if one of keys can sign for it.
func (c credentials) withCertificate(keys []ssh.Signer) []ssh.Signer {
	if c.certificate == nil {
		return keys
	}
	for _, key := range keys {
		if certified, err := ssh.NewCertSigner(c.certificate, key); err == nil {
			return append([]ssh.Signer{certified}, keys...)
		}
	}
	return keys
}

// answer gives the password to hidden prompts only: a visible one asks for something else.
func (c credentials) answer(_, _ string, questions []string, visible []bool) ([]string, error) {
	answers := make([]string, len(questions))
	for i := range answers {
		if !visible[i] {
			answers[i] = c.password
		}
	}
	return answers, nil
}

// isRejection recognises failed authentication, for which x/crypto has no error type.
func isRejection(err error) bool {
	text := strings.ToLower(err.Error())
	return strings.Contains(text, "unable to authenticate") ||
		strings.Contains(text, "too many authentication") ||
		// sshd refused keyboard-interactive without asking anything.
		strings.Contains(text, "unexpected message type 51")
}
