package rabbitmq

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	redacted = "(cookie)"
	// A piece of a secret is hidden from this length on, wherever it stands.
	// Shorter ones would match ordinary words of a cookie that a person chose.
	shortestPiece = 10
	// The start of a secret is hidden from this length on, where a cut follows.
	shortestStart = 3
)

// secrets are the cookies that a node has been seen with or sent. All text
// that comes back from the node passes through redact before it is quoted.
type secrets struct {
	mu sync.Mutex
	// forms are the ways in which Erlang and RabbitMQ print those cookies.
	forms []string
}

func (s *secrets) add(cookies ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cookie := range cookies {
		if cookie = strings.TrimRight(cookie, "\r\n"); cookie == "" || slices.Contains(s.forms, cookie) {
			continue
		}
		// The handshake needs only the cookie, but its hash lets a weak one be guessed.
		sum := md5.Sum([]byte(cookie))
		escaped := strings.ReplaceAll(cookie, `\`, `\\`)
		s.forms = append(s.forms, cookie, strings.ReplaceAll(escaped, `"`, `\"`), strings.ReplaceAll(escaped, `'`, `\'`),
			string(sum[:]), base64.StdEncoding.EncodeToString(sum[:]), hex.EncodeToString(sum[:]), strings.ToUpper(hex.EncodeToString(sum[:])))
	}
}

var (
	integerList = regexp.MustCompile(`\d+(\s*,\s*\d+)*`)
	cutShort    = regexp.MustCompile(`^(\\?["']?\.\.\.|\s*$)`)
	// A log can have the hash of a cookie that is no longer in any file.
	labelledHash = regexp.MustCompile(`(?i)(cookie hash\s*:\s*)\S+`)
)

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	// A term can be printed as a list of character codes, over several lines.
	text = integerList.ReplaceAllStringFunc(text, func(list string) string {
		var decoded []byte
		for number := range strings.SplitSeq(list, ",") {
			code, _ := strconv.ParseUint(strings.TrimSpace(number), 10, 8)
			decoded = append(decoded, byte(code))
		}
		if len(decoded) > 1 && slices.Contains(s.find(string(decoded)), true) {
			return redacted
		}
		return list
	})
	var clean strings.Builder
	hidden := s.find(text)
	for i := range hidden {
		if !hidden[i] {
			clean.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			clean.WriteString(redacted)
		}
	}
	return labelledHash.ReplaceAllString(clean.String(), "${1}"+redacted)
}

// find marks the bytes of text that belong to a secret.
func (s *secrets) find(text string) []bool {
	hidden := make([]bool, len(text))
	hideEach := func(piece string, applies func(rest string) bool) {
		for from := 0; ; from++ {
			offset := strings.Index(text[from:], piece)
			if offset < 0 {
				return
			}
			if from += offset; applies(text[from+len(piece):]) {
				for i := range len(piece) {
					hidden[from+i] = true
				}
			}
		}
	}
	for _, form := range s.forms {
		width := min(len(form), shortestPiece)
		for start := 0; start+width <= len(form); start++ {
			hideEach(form[start:start+width], func(string) bool { return true })
		}
		for length := shortestStart; length < width; length++ {
			hideEach(form[:length], cutShort.MatchString)
		}
	}
	return hidden
}

// excerpt is the start of some output, on one line. Redacting comes first,
// since a secret that is cut or reflowed is harder to find.
func (s *secrets) excerpt(output string) string {
	// erl_call prints the whole program when it loses the VM.
	output, _, _ = strings.Cut(output, ": Args = ")
	output = replyChunk.ReplaceAllString(output, "")
	return shorten(s.redact(output[:min(len(output), 64<<10)]))
}

func shorten(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[:min(len(text), 300)], "?")
}

// redactedError keeps its cause for errors.Is and errors.As, and never prints it.
type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }

func (s *secrets) redactError(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{s.redact(err.Error()), err}
}
