package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"terraform-provider-rabbitmq/internal/broker"

	"golang.org/x/crypto/ssh"
)

const (
	maxNoise  = 1 << 20 // that login scripts may print
	maxQuoted = 1 << 10 // of that noise, in an error
)

// staleSessionError means that a session died without a word, before the
// script was sent. Trying again is safe.
type staleSessionError struct{ error }

func (e staleSessionError) Unwrap() error { return e.error }

// session runs scripts on one channel, one at a time.
type session struct {
	conn    *connection
	channel ssh.Channel

	loop loop
	sudo *sudoer
	// ended is closed with the session.
	ended          chan struct{}
	chunks         chan chunk // nil before the login, and closed when the server has sent everything
	stdout, stderr []byte     // printed before the loop was ready
}

type chunk struct {
	data   []byte
	stderr bool
}

// run leaves the session to the next caller if it succeeds, and closes it if not.
func (s *session) run(ctx context.Context, script script, sudo *sudoer, loginLimit time.Duration) (result Result, err error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	defer context.AfterFunc(s.conn.ctx, func() { abort(context.Cause(s.conn.ctx)) })()
	defer func() {
		if err == nil {
			s.conn.keep(s)
		} else {
			go s.terminate()
		}
	}()

	terminal := sudo.usesTerminal()
	if s.stdout, s.stderr = nil, nil; s.chunks != nil {
		s.send(wake)
	} else {
		s.sudo = sudo
		s.listen()
		go func() {
			if err := s.start(sudo.commandLine(s.loop, terminal), terminal); broker.IsPermanent(err) {
				abort(err)
			}
		}()
	}

	login, cancel := context.WithTimeoutCause(ctx, loginLimit,
		fmt.Errorf("the command did not start within %s: a login script or sudo may be waiting for input", loginLimit))
	defer cancel()
	if err := s.awaitReady(login); err != nil {
		return Result{}, s.explain(err, terminal)
	}
	// Any earlier, sudo could take the script for a password, a login script
	// could read it, or a frozen machine could run it when nobody expects that.
	s.send(s.loop.input(script))
	return s.awaitReply(ctx, script)
}

func (s *session) start(commandLine string, terminal bool) error {
	if terminal {
		granted, err := s.channel.SendRequest("pty-req", true, rawTerminalRequest())
		if err != nil {
			return fmt.Errorf("requesting a terminal: %w", err)
		}
		if !granted {
			return broker.Permanent(errors.New("sudo needs a terminal and sshd grants none: drop requiretty from sudoers, or set PermitTTY"))
		}
	}
	if _, err := s.channel.SendRequest("exec", false, ssh.Marshal(struct{ Command string }{commandLine})); err != nil {
		return fmt.Errorf("starting the command: %w", err)
	}
	return nil
}

// rawTerminalRequest asks for a terminal that changes no byte (RFC 4254, 6.2 and 8).
func rawTerminalRequest() []byte {
	var modes []byte
	for _, off := range []byte{ssh.ECHO, ssh.ICANON, ssh.ISIG, ssh.IEXTEN, ssh.ICRNL, ssh.IXON, ssh.OPOST} {
		modes = append(modes, off, 0, 0, 0, 0)
	}
	return ssh.Marshal(struct {
		Term                         string
		Columns, Rows, Width, Height uint32
		Modes                        []byte
	}{Term: "dumb", Columns: 80, Rows: 24, Modes: append(modes, 0)})
}

// send does not wait, since writes block on a dead link. One that fails needs
// no report: reading then ends too.
func (s *session) send(text string) {
	go func() { _, _ = io.WriteString(s.channel, text) }()
}

// terminate also ends the command, which closing the channel would leave running.
func (s *session) terminate() {
	_, _ = s.channel.SendRequest("signal", false, ssh.Marshal(struct{ Signal ssh.Signal }{ssh.SIGTERM}))
	s.close()
}

func (s *session) close() {
	close(s.ended)
	_ = s.channel.Close()
}

func (s *session) listen() {
	s.chunks = make(chan chunk)
	forward := func(stream io.Reader, stderr bool) {
		buffer := make([]byte, 32<<10)
		for {
			n, err := stream.Read(buffer)
			if err != nil {
				return
			}
			select {
			case s.chunks <- chunk{bytes.Clone(buffer[:n]), stderr}:
			case <-s.ended:
				return
			}
		}
	}
	var streams sync.WaitGroup
	streams.Go(func() { forward(s.channel, false) })
	streams.Go(func() { forward(s.channel.Stderr(), true) })
	go func() {
		streams.Wait()
		close(s.chunks)
	}()
}

var errSessionEnded = errors.New("the session ended or the connection was lost")

func (s *session) next(ctx context.Context) (chunk, error) {
	select {
	case c, ok := <-s.chunks:
		if ok {
			return c, nil
		}
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return chunk{}, context.Cause(ctx)
	}
	return chunk{}, errSessionEnded
}

// awaitReady skips noise and answers sudo.
func (s *session) awaitReady(ctx context.Context) error {
	prompt := []byte(sudoPrompt(s.loop))
	answered := false
	for len(s.stdout)+len(s.stderr) <= maxNoise {
		c, err := s.next(ctx)
		if err != nil {
			return err
		}
		if c.stderr {
			s.stderr = append(s.stderr, c.data...)
		} else {
			s.stdout = append(s.stdout, c.data...)
		}
		if bytes.Contains(s.stdout, s.loop.ready()) {
			return nil
		}
		if !s.sudo.mayPrompt() {
			continue
		}
		switch prompts := bytes.Count(s.stdout, prompt) + bytes.Count(s.stderr, prompt); {
		case prompts > 1:
			s.sudo.wrongPassword.Store(true)
			return errWrongPassword
		case prompts == 1 && !answered:
			answered = true
			s.send(s.sudo.password + "\n")
		}
	}
	return broker.Permanent(fmt.Errorf("the login scripts printed more than %d MiB", maxNoise>>20))
}

func (s *session) awaitReply(ctx context.Context, script script) (Result, error) {
	reply := reply{script: script}
	for {
		c, err := s.next(ctx)
		if err != nil {
			return Result{}, fmt.Errorf("the outcome of the command is unknown: %w", err)
		}
		if c.stderr {
			continue // The command's own stderr is part of the reply.
		}
		if done, err := reply.add(c.data); err != nil {
			return Result{}, err
		} else if done {
			return script.parse(reply.data)
		}
	}
}

// explain adds what the login printed to the reason why it never became ready.
func (s *session) explain(err error, terminal bool) error {
	if broker.IsPermanent(err) {
		return err
	}
	var output string
	for _, stream := range [][]byte{s.stdout, s.stderr} {
		text := strings.ReplaceAll(string(stream), sudoPrompt(s.loop), "")
		if s.sudo.mayPrompt() {
			text = strings.ReplaceAll(text, s.sudo.password, "***")
		}
		output += text[max(0, len(text)-maxQuoted):]
	}
	output = strings.TrimSpace(output)
	if errors.Is(err, errSessionEnded) {
		if refusal := s.sudo.explain(output, terminal); refusal != nil {
			return refusal
		}
	}
	switch {
	case output != "":
		return fmt.Errorf("%w; the login printed %q", err, output)
	case errors.Is(err, errSessionEnded), s.conn.ctx.Err() != nil:
		return staleSessionError{err}
	}
	return err
}
