package transport_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/transport"
)

// awkward holds what shells and terminals like to interpret.
const awkward = "a b\t'c' \"d\" $HOME `id` $(id) !! \\n \\\\ %s * ~ ; # é\r\n\x03\x04\x11\x13\x16\x1a\x7f\n\n"

// testRunner checks the contract that every Runner shares.
func testRunner(t *testing.T, r transport.Runner) {
	t.Helper()
	script := strings.Repeat("# it's a \"long\" script!\n", 400) + `printf '[%s]' "$@"; cat; printf 'oops\n\n' >&2; exit 3`
	stdin := strings.Repeat(awkward+"\xff", 30_000)
	got, err := r.Run(t.Context(), []string{"sh", "-c", script, "sh", awkward, "", "-n"}, []byte(stdin))
	if err != nil {
		t.Fatal(err)
	}
	if want := "[" + awkward + "][][-n]" + stdin; string(got.Stdout) != want {
		t.Errorf("stdout has %d bytes, want %d; it starts %.200q", len(got.Stdout), len(want), got.Stdout)
	}
	if string(got.Stderr) != "oops\n\n" || got.ExitCode != 3 {
		t.Errorf("stderr %q and exit code %d, want oops and 3", got.Stderr, got.ExitCode)
	}
	wantOutput(t, r, "", "cat")
	if got, err := r.Run(t.Context(), []string{"true"}, []byte(stdin)); err != nil || got.ExitCode != 0 || len(got.Stderr) > 0 {
		t.Errorf("with unread input: %+v, %v", got, err)
	}
}

// testLimits checks that a Runner gives up on commands that would never end.
func testLimits(t *testing.T, r transport.Runner) {
	t.Helper()
	wantDeadline(t, r, "sleep", "10")
	for _, redirect := range []string{"", ">&2"} {
		_, err := r.Run(t.Context(), []string{"sh", "-c", fmt.Sprintf("yes | head -c %d %s", 2*transport.MaxOutput, redirect)}, nil)
		wantPermanent(t, err, "more than 64 MiB")
	}
	wantPermanent(t, try(t, r, "echo", "a\x00b"), "NUL")
	wantPermanent(t, try(t, r, "echo", "\xff"), "UTF-8")
	wantPermanent(t, try(t, r), "empty")
	wantOutput(t, r, "ok", "echo", "ok")
}

func try(t *testing.T, r transport.Runner, argv ...string) error {
	_, err := r.Run(t.Context(), argv, nil)
	return err
}

func wantOutput(t *testing.T, r transport.Runner, want string, argv ...string) {
	t.Helper()
	got, err := r.Run(t.Context(), argv, nil)
	if err != nil || got.ExitCode != 0 || string(bytes.TrimSpace(got.Stdout)) != want {
		t.Errorf("%q: stdout %q, stderr %q, exit code %d, error %v; want %q", argv, got.Stdout, got.Stderr, got.ExitCode, err, want)
	}
}

func wantDeadline(t *testing.T, r transport.Runner, argv ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	began := time.Now()
	_, err := r.Run(ctx, argv, nil)
	if !errors.Is(err, context.DeadlineExceeded) || broker.IsPermanent(err) {
		t.Errorf("got %v, want the context's deadline", err)
	}
	// A runner that waited for the command would report the same error.
	if took := time.Since(began); took > 4*time.Second {
		t.Errorf("the call returned only after %s", took)
	}
}

func wantPermanent(t *testing.T, err error, phrases ...string) {
	t.Helper()
	wantError(t, err, true, phrases)
}

func wantTemporary(t *testing.T, err error, phrases ...string) {
	t.Helper()
	wantError(t, err, false, phrases)
}

func wantError(t *testing.T, err error, permanent bool, phrases []string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want one with %q", phrases)
		return
	}
	if broker.IsPermanent(err) != permanent {
		t.Errorf("broker.IsPermanent(%q) = %t", err, !permanent)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("error %q lacks %q", err, phrase)
		}
	}
}

func newPool(t *testing.T) *transport.Pool {
	pool := transport.NewPool()
	t.Cleanup(pool.Close)
	return pool
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
