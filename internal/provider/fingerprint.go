package provider

import (
	"crypto/rand"
	"encoding/hex"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"

	"golang.org/x/crypto/argon2"
)

const fingerprintScheme = "argon2id:"

// fingerprint is salted and slow, because a cookie that Erlang made is weak
// enough to guess from a fast hash.
func fingerprint(cookie broker.Cookie, salt string) string {
	return fingerprintScheme + salt + ":" + hex.EncodeToString(argon2.IDKey([]byte(cookie.Reveal()), []byte(salt), 2, 19<<10, 1, 16))
}

func newFingerprint(cookie broker.Cookie) string { return fingerprint(cookie, rand.Text()) }

// recogniser returns the test for the cookie behind a fingerprint, or nil if there is none.
func recogniser(recorded string) func(broker.Cookie) bool {
	salt, _, found := strings.Cut(strings.TrimPrefix(recorded, fingerprintScheme), ":")
	if !found {
		return nil
	}
	answers := map[broker.Cookie]bool{}
	return func(cookie broker.Cookie) bool {
		if _, asked := answers[cookie]; !asked {
			answers[cookie] = fingerprint(cookie, salt) == recorded
		}
		return answers[cookie]
	}
}
