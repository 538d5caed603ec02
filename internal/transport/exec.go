package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
)

// Exec returns a Runner that starts the local process prefix+argv. An empty
// prefix means this machine.
func Exec(prefix []string) Runner { return execRunner{slices.Clone(prefix)} }

type execRunner struct{ prefix []string }

func (r execRunner) Run(ctx context.Context, argv []string, stdin []byte) (Result, error) {
	full := slices.Concat(r.prefix, argv)
	if err := errors.Join(checkArgv(argv), checkArgv(full)); err != nil {
		return Result{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)

	stdout, stderr := &output{abort: abort}, &output{abort: abort}
	cmd := exec.CommandContext(ctx, full[0], full[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(stdin), stdout, stderr
	// A daemon that the command starts may hold the pipes open for good.
	cmd.WaitDelay = time.Second

	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return Result{}, fmt.Errorf("running %s: %w", full[0], context.Cause(ctx))
	case errors.As(err, new(*exec.Error)), errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return Result{}, broker.Permanent(fmt.Errorf("cannot start %s on the machine that runs Terraform: %w", full[0], err))
	case cmd.ProcessState == nil || !cmd.ProcessState.Exited():
		return Result{}, fmt.Errorf("running %s: %w", full[0], err)
	}
	return Result{Stdout: stdout.data, Stderr: stderr.data, ExitCode: cmd.ProcessState.ExitCode()}, nil
}
