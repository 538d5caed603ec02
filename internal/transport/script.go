package transport

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"

	"terraform-provider-rabbitmq/internal/broker"

	"al.essio.dev/pkg/shellescape"
)

// maxFraming bounds what a script prints beside the command's two streams.
const maxFraming = 256

// script carries one command to a remote sh, as text on its input. The reply is
// a single stream, which is all that a terminal offers, with a random marker M
// to set its parts apart:
//
//	stdout M:part stderr M:part code M:end\n
type script struct {
	marker string
	text   string
}

func newScript(argv []string, stdin []byte) (script, error) {
	if err := checkArgv(argv); err != nil {
		return script{}, err
	}
	if bytes.IndexByte(stdin, 0) >= 0 {
		return script{}, broker.Permanent(errors.New("the input of a remote command cannot hold a NUL byte"))
	}
	// The braces make a script that was cut short a syntax error, so no command
	// sees half of its input. printf is built in, so stdin is no process's
	// argument. exec rules out keywords, functions and assignments.
	const format = `{ set -- "$({ printf %%s %[2]s | exec %[3]s 2>&1 >&3 3>&-; echo "%[1]s:part$?"; } | head -c %[4]d)"
printf '%%s\n' "%[1]s:part$1%[1]s:end"; } 3>&1 2>/dev/null`
	marker := rand.Text()
	return script{marker, fmt.Sprintf(format, marker, shellescape.Quote(string(stdin)), shellescape.QuoteCommand(argv), MaxOutput+maxFraming/2)}, nil
}

func (s script) end() []byte { return []byte(s.marker + ":end\n") }

// parse reads what came before end.
func (s script) parse(reply []byte) (Result, error) {
	parts := bytes.Split(reply, []byte(s.marker+":part"))
	for _, part := range parts {
		if len(part) > MaxOutput {
			return Result{}, errTooMuchOutput
		}
	}
	if len(parts) == 3 {
		if code, err := strconv.Atoi(string(parts[2])); err == nil {
			return Result{Stdout: parts[0], Stderr: parts[1], ExitCode: code}, nil
		}
	}
	return Result{}, errors.New("the command reported no exit status, so its outcome is unknown")
}

// reply accumulates what a script prints.
type reply struct {
	script   script
	data     []byte
	inStderr bool
}

// add appends chunk, and reports whether the reply is complete or too long.
func (r *reply) add(chunk []byte) (done bool, err error) {
	// Search only the new bytes, and a marker that straddles two chunks.
	from := max(0, len(r.data)-maxFraming)
	r.data = append(r.data, chunk...)
	if i := bytes.Index(r.data[from:], r.script.end()); i >= 0 {
		r.data = r.data[:from+i]
		return true, nil
	}
	r.inStderr = r.inStderr || bytes.Contains(r.data[from:], []byte(r.script.marker))
	limit := MaxOutput + maxFraming
	if r.inStderr {
		limit *= 2
	}
	if len(r.data) > limit {
		return true, errTooMuchOutput
	}
	return false, nil
}
