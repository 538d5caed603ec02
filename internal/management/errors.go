package management

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// Waiting cures neither of these, so they are not retried on any endpoint.
var (
	// ErrUnauthorized means that the login was refused, or that the user lacks a tag.
	ErrUnauthorized = errors.New("not authorized")
	// ErrTLS means that one side refused the other's certificate or protocol.
	ErrTLS = errors.New("TLS failed")
)

// statusError is a reply with a status other than 200.
type statusError struct {
	path   string
	status int
	reason string
	body   []byte
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("GET /api/%s: %d %s", e.path, e.status, http.StatusText(e.status))
	if e.reason != "" {
		text += fmt.Sprintf(": %.200q", e.reason)
	}
	switch {
	case e.Is(ErrUnauthorized):
		text += "; check the username and password, and that the user has the monitoring or administrator tag"
	case e.status == http.StatusNotFound:
		text += "; check the endpoint's path prefix, and leave /api out of it"
	case e.status/100 == 3:
		text += "; redirects are not followed, so set the endpoint to the final URL"
	}
	return text
}

func (e *statusError) Is(target error) bool {
	return target == ErrUnauthorized && (e.status == http.StatusUnauthorized || e.status == http.StatusForbidden)
}

func hasStatus(err error, status int) bool {
	reply, ok := errors.AsType[*statusError](err)
	return ok && reply.status == status
}

func isPermanent(err error) bool {
	return errors.Is(err, ErrUnauthorized) || errors.Is(err, ErrTLS)
}

func isTLSFailure(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	// crypto/tls has no exported type for an alert that the server sent.
	op, ok := errors.AsType[*net.OpError](err)
	alert := ok && op.Op == "remote error"
	return unverified || notTLS || alert || errors.Is(err, http.ErrSchemeMismatch)
}
