package transport

import (
	"bytes"
	"time"
)

// SetTimings shortens the waits of a pool that has not connected yet.
func (p *Pool) SetTimings(silence, login, authGrace time.Duration) {
	p.timings = timings{silence, login, authGrace}
}

// Script is the wire format of one SSH command, for running without a server.
type Script struct {
	CommandLine, Input string
	loop               loop
	script             script
}

func NewScript(argv []string, stdin []byte) (Script, error) {
	s, err := newScript(argv, stdin)
	l := newLoop()
	return Script{l.commandLine(""), l.input(s), l, s}, err
}

// Decode reads what the command line printed, as if it arrived a byte at a time.
func (s Script) Decode(printed []byte) (Result, error) {
	_, printed, _ = bytes.Cut(printed, s.loop.ready())
	r := reply{script: s.script}
	for i := range printed {
		if done, err := r.add(printed[i : i+1]); err != nil {
			return Result{}, err
		} else if done {
			return s.script.parse(r.data)
		}
	}
	return Result{}, errSessionEnded
}

const LeftoverAge = leftoverAge
