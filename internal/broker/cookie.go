package broker

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Cookie is an Erlang cookie. It never prints its value.
type Cookie struct{ value string }

// ParseCookie accepts what Erlang accepts from a cookie file, where line
// endings after the value do not count.
func ParseCookie(text string) (Cookie, error) {
	value := strings.TrimRight(text, "\r\n")
	switch {
	case value == "":
		return Cookie{}, errors.New("the cookie is empty")
	case strings.ContainsAny(value, "\r\n"):
		return Cookie{}, errors.New("the cookie has a line break before its end")
	case strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }):
		return Cookie{}, errors.New("the cookie has a character that is not printable ASCII")
	case len(value) > 255:
		return Cookie{}, fmt.Errorf("the cookie has %d characters, and Erlang accepts at most 255", len(value))
	}
	return Cookie{value}, nil
}

// NewCookie returns a cookie with 256 random bits.
func NewCookie() Cookie { return Cookie{rand.Text() + rand.Text()} }

// Reveal returns the secret.
func (c Cookie) Reveal() string { return c.value }

// IsZero reports whether there is no cookie.
func (c Cookie) IsZero() bool { return c.value == "" }

func (c Cookie) String() string { return "(cookie)" }

// GoString keeps the secret out of %#v.
func (c Cookie) GoString() string { return c.String() }

// UnmarshalJSON takes a node's word for its cookie.
func (c *Cookie) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &c.value) }

// CookieFile is the file that a node reads at its next start.
type CookieFile struct {
	Path string
	// Cookie is zero when the file is missing or Erlang would reject it.
	Cookie Cookie
	// Private means owned by the service's user, and closed to all others.
	Private bool
	// Mounted files cannot be replaced from inside the machine.
	Mounted bool
	// Staged is the cookie that an unfinished change left beside the file.
	Staged Cookie
}

// CookieOverride is a setting that wins over the file at the next start.
type CookieOverride struct {
	Source string `json:"source"`
	Cookie Cookie `json:"cookie"`
}
