package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	commandTimeout = 5 * time.Minute
	installTimeout = 20 * time.Minute
)

// command is a program to run on this machine.
type command struct {
	argv    []string
	dir     string
	env     []string // Added to this process's environment.
	stdin   io.Reader
	timeout time.Duration // Zero means commandTimeout.
}

// run returns the trimmed standard output. Its error holds both streams.
func (c command) run() (string, error) {
	if c.timeout == 0 {
		c.timeout = commandTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()

	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, c.argv[0], c.argv[1:]...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), c.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.stdin, &stdout, &stderr
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()

	out := strings.TrimSpace(stdout.String())
	if err != nil {
		if ctx.Err() != nil {
			err = fmt.Errorf("no end after %s", c.timeout)
		}
		return out, fmt.Errorf("%.300s: %w\n%s", strings.Join(c.argv, " "), err, strings.TrimSpace(out+"\n"+stderr.String()))
	}
	return out, nil
}

func run(argv ...string) (string, error) { return command{argv: argv}.run() }

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
