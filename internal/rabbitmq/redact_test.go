package rabbitmq

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

const someCookie = `QX7"MZ4\KW2RJ9VD5HB8NC3TG6`

func characterCodes(text, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprintf("%d", []byte(text)), "[]"), " ", separator)
}

func TestEveryPrintedFormOfACookieIsRedacted(t *testing.T) {
	sum := md5.Sum([]byte(someCookie))
	var s secrets
	s.add(someCookie + "\n")
	for _, test := range []struct{ before, secret, after string }{
		{"cookie ", someCookie, " refused"},
		{`{exit,<<"`, `QX7\"MZ4\\KW2RJ9VD5HB8NC3TG6`, `">>}`},
		{`{set_cookie,'`, `QX7"MZ4\\KW2RJ9VD5HB8NC3TG6`, `'}`},
		{`<<"`, `QX7\"M`, `"...>>`},
		{"output that ends in ", someCookie[:5], ""},
		{"", someCookie[9:], " starts the tail of a log"},
		{"[", characterCodes(someCookie, ",\n   "), "]"},
		{"[", characterCodes(someCookie[:4], ","), "|...]"},
		{"#Bin<", characterCodes(someCookie[:20], ","), ",...>"},
		{"<<", characterCodes(string(sum[:]), ","), ">>"},
		{"hash ", base64.StdEncoding.EncodeToString(sum[:]), "\n"},
		{"md5 ", fmt.Sprintf("%x", sum), "."},
		{"md5 ", fmt.Sprintf("%X", sum), "."},
		{" * Erlang cookie hash: ", "b2YgYW5vdGhlciBjb29raWU=", "\n"},
	} {
		if got, want := s.redact(test.before+test.secret+test.after), test.before+redacted+test.after; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const ordinary = `{badrpc,{'EXIT',{timeout,[rabbit@QX7,5000,{127,0,0,1}]}}}`
	if got := s.redact(ordinary); got != ordinary {
		t.Errorf("an ordinary error becomes %q", got)
	}
}

func FuzzRedaction(f *testing.F) {
	f.Add("a  b\\c'd e f g h", strings.Repeat("x", 290), "tail")
	f.Add("0123456789,12", "1,", ",2")
	f.Fuzz(func(t *testing.T, text, before, after string) {
		cookie, err := broker.ParseCookie(text)
		if text = cookie.Reveal(); err != nil || len(text) < shortestPiece || strings.ContainsAny(text, "()") {
			t.Skip()
		}
		var s secrets
		s.add(text)
		if got := s.redact(before + text + after); strings.Contains(got, text[:shortestPiece]) {
			t.Errorf("%q is left in %q", text, got)
		}
	})
}

// printer is a machine that answers every command with the same output.
type printer transport.Result

func (p printer) Run(context.Context, []string, []byte) (transport.Result, error) {
	return transport.Result(p), nil
}

func TestNoFailureQuotesACookie(t *testing.T) {
	const cookie = "QX7MZ4KW2RJ9VD5HB8NC3TG6"
	reply := func(key string, value any) string {
		document, _ := json.Marshal(map[string]any{key: value})
		return string(printedReply(document)) + "\n@end=yes\n"
	}
	for name, printed := range map[string]string{
		"a program's error":  reply("error", "BOOT FAILED "+cookie),
		"a carrier's output": "BOOT FAILED\n" + cookie + "\n@end=yes\n",
		"a cut in excerpt":   strings.Repeat("x", 292) + cookie + "\n@end=yes\n",
		"an early end":       cookie,
		"a fatal fact":       "@fatal=" + cookie + "\n",
		"a service's output": "@failed=" + cookie + "\n",
		"a failed move":      reply("result", map[string]string{"queue": cookie}),
	} {
		t.Run(name, func(t *testing.T) {
			node := NewNode("rabbit@a", printer{Stdout: []byte("@vm=listening\n@cookie=" + cookie + "\n" + printed)}, Install{})
			failures, err := node.MoveReplicas(t.Context(), nil)
			if err == nil && len(failures) == 0 {
				t.Fatal("nothing failed")
			}
			all := fmt.Sprint(failures, err, node.Observe(t.Context()).Problem, node.StartService(t.Context()),
				node.Peer("rabbit@b").Revive(t.Context()), node.BootLog(t.Context()))
			if strings.Contains(all, cookie[:5]) {
				t.Errorf("the cookie is in %s", all)
			}
		})
	}
}
