package rabbitmq

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"terraform-provider-rabbitmq/internal/broker"
)

func TestCookieFilesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{"secret", "secret\n", "secret\r\n", "secret\n\n", "secret\r\n\r\n"} {
		if cookie, err := broker.ParseCookie(text); err != nil || cookie.Reveal() != "secret" {
			t.Errorf("%q gives %q, %v", text, cookie.Reveal(), err)
		}
		printed := "@cookie=" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n@cookie=") + "\n"
		if got := parseHostOutput([]byte(printed)).cookieFile().Cookie.Reveal(); got != "secret" {
			t.Errorf("a file with %q gives %q", text, got)
		}
	}
}

func TestCookiesDoNotPrint(t *testing.T) {
	marker, _ := broker.ParseCookie("marker")
	seen := broker.Observation{LiveCookie: marker, CookieOverride: &broker.CookieOverride{Cookie: marker}}
	encoded, err := json.Marshal(seen)
	if printed := fmt.Sprintf("%v %+v %#v %s", seen, *seen.CookieOverride, seen, encoded); err != nil || strings.Contains(printed, "marker") {
		t.Errorf("%v: %s", err, printed)
	}
}

func printedReply(document []byte) []byte {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write(document)
	_ = writer.Close()
	return []byte(`{ok, ["reply:` + base64.StdEncoding.EncodeToString(zipped.Bytes()) + `"]}`)
}

func TestAReplyThatIsCutShortIsAnError(t *testing.T) {
	whole := printedReply([]byte(`{"result":{"members":["rabbit@a"]}}`))
	if reply, err := parseReply[broker.Observation](append([]byte("locale warning\n"), whole...)); err != nil || len(reply.Result.Members) != 1 {
		t.Fatalf("the whole reply gives %+v, %v", reply, err)
	}
	for length := range len(whole) - len(`"]}`) {
		if _, err := parseReply[broker.Observation](whole[:length]); err == nil {
			t.Errorf("%q is accepted", whole[:length])
		}
	}
}

func TestAReplyOverTheLimitIsRefused(t *testing.T) {
	if _, err := parseReply[broker.Observation](printedReply(make([]byte, MaxReply+1))); !broker.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
}

func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"result":{"phase":"running"}}`))
	f.Add([]byte(`{"error":"x"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, output := range [][]byte{data, printedReply(data)} {
			if reply, err := parseReply[broker.Observation](output); err == nil && reply.Result == nil && reply.Error == "" && reply.AnswersAs == "" {
				t.Errorf("%q is accepted, and says nothing", data)
			}
		}
	})
}

func FuzzHostOutput(f *testing.F) {
	f.Add("motd\n@cookie=abc\r\n@cookie_stat=-r-------- 1 5 5 3\n@service_uid=5\n@remembered={[a@b],[]}.\n")
	f.Fuzz(func(t *testing.T, printed string) {
		output := parseHostOutput([]byte(printed))
		if regexp.MustCompile(`(?m)^@cookie=`).Match(output.rest) {
			t.Errorf("a cookie is left in %q, which messages quote", output.rest)
		}
		node := NewNode("rabbit@a", nil, Install{})
		if seen := node.observeFiles(output, node.describeHost(output)); seen.Phase.Answers() {
			t.Errorf("files alone give the phase %s", seen.Phase)
		}
	})
}

func FuzzCookie(f *testing.F) {
	f.Add("a b\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		cookie, err := broker.ParseCookie(text)
		if value := cookie.Reveal(); err == nil && (!regexp.MustCompile(`^[ -~]{1,255}$`).MatchString(value) || !strings.HasPrefix(text, value)) {
			t.Errorf("%q gives %q", text, value)
		}
	})
}

func FuzzNodeName(f *testing.F) {
	f.Add("rabbit@mq-1.example.com")
	f.Add("-n@a b")
	f.Fuzz(func(t *testing.T, text string) {
		name, err := broker.ParseNodeName(text)
		if err == nil && (text[0] == '-' || strings.ContainsAny(text, " \t\r\n'\"`$\\/;") || name.Prefix()+"@"+name.Host() != text) {
			t.Errorf("%q is accepted", text)
		}
	})
}

var argumentLiteral = regexp.MustCompile(`base64:decode\("([A-Za-z0-9+/=]*)"\)`)

// Whatever a name is, the source around the arguments is the same.
func FuzzNamesStayOutOfErlang(f *testing.F) {
	f.Add(`"), halt(), ("`)
	f.Add("ü\\\n%")
	f.Fuzz(func(t *testing.T, text string) {
		plain, _ := bind(manageProgram, "a@b", Install{}, job{Label: "x"})
		bound, err := bind(manageProgram, broker.NodeName(text), Install{CLIDir: text, Env: map[string]string{text: text}}, job{Label: text})
		if err != nil || argumentLiteral.ReplaceAllString(bound.printing(), "") != argumentLiteral.ReplaceAllString(plain.printing(), "") {
			t.Fatalf("%q changes the source: %v", text, err)
		}
		var arrived job
		document, _ := base64.StdEncoding.DecodeString(argumentLiteral.FindAllStringSubmatch(bound.printing(), 2)[1][1])
		if err := json.Unmarshal(document, &arrived); err != nil || utf8.ValidString(text) && arrived.Label != text {
			t.Errorf("%q arrives as %q: %v", text, arrived.Label, err)
		}
		if vhost, name := broker.NewQueueID(text, text+" ").Parts(); vhost != text || name != text+" " {
			t.Errorf("the queue %q comes back as %q in %q", text, name, vhost)
		}
	})
}
