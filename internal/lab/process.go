package lab

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// cliTimeout ends a hung CLI while its output can still be shown.
const cliTimeout = 15 * time.Minute

// Output is what a run of the CLI left behind.
type Output struct {
	// Text is Raw on one line without box drawing, so that a diagnostic can be
	// matched wherever the CLI wrapped it.
	Text string
	// Raw is both streams as they were written.
	Raw    string
	Stdout string
	// ExitCode is -1 after a signal.
	ExitCode int
	Took     time.Duration
}

// Process is a running CLI, in a process group with its providers.
type Process struct {
	workspace    *Workspace
	cmd          *exec.Cmd
	both, stdout lockedBuffer
	done         chan struct{}
	took         time.Duration
}

// Start is Run without the wait.
func (w *Workspace) Start(args ...string) *Process {
	w.lab.t.Helper()
	if !w.initialized {
		w.initialized = true
		if !slices.Contains(args, "init") {
			w.succeeded(w.Run("init"))
		}
	}
	return w.start(w.CLI, args)
}

// Exec runs another program, such as Terragrunt, in the CLI's directory and environment.
func (w *Workspace) Exec(program string, args ...string) Output {
	w.lab.t.Helper()
	return w.start(program, args).Wait()
}

func (w *Workspace) start(program string, args []string) *Process {
	t := w.lab.t
	t.Helper()
	p := &Process{workspace: w, cmd: exec.Command(program, args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = w.Dir, w.Environ()
	p.cmd.Stdout, p.cmd.Stderr = io.MultiWriter(&p.both, &p.stdout), &p.both
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.WaitDelay = 5 * time.Second
	began := time.Now()
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code.
		p.took = time.Since(began)
		close(p.done)
	}()
	t.Cleanup(p.killGroup)
	return p
}

// Environ is the CLI's whole environment: Env, and what is left of this
// process's without the user's own Terraform settings, SSH agent and engine.
func (w *Workspace) Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "TF_LOG") ||
			name == "SSH_AUTH_SOCK" || strings.HasPrefix(name, "DOCKER_")
	})
	env = append(env, "TF_CLI_ARGS=-no-color", "DOCKER_HOST="+w.lab.DockerHost())
	return append(env, w.Env...)
}

// Printed is what the CLI has written so far, in the form of Output.Text.
func (p *Process) Printed() string { return Flatten(p.both.String()) }

// Exited reports whether the CLI has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Wait waits for the CLI to end.
func (p *Process) Wait() Output {
	t := p.workspace.lab.t
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(cliTimeout):
		p.killGroup()
		t.Fatalf("%s did not end within %s:\n%s", p.cmd, cliTimeout, p.both.String())
	}
	return Output{
		Text: p.Printed(), Raw: p.both.String(), Stdout: p.stdout.String(),
		ExitCode: p.cmd.ProcessState.ExitCode(), Took: p.took,
	}
}

// Interrupt presses Ctrl-C once, and does not wait.
func (p *Process) Interrupt() { p.signal(syscall.SIGINT) }

// Kill ends the CLI and its providers with SIGKILL, and clears the state lock.
func (p *Process) Kill() {
	w := p.workspace
	w.lab.t.Helper()
	p.killGroup()
	check(w.lab.t, os.RemoveAll(filepath.Join(w.Dir, ".terraform.tfstate.lock.info")))
}

func (p *Process) killGroup() {
	p.signal(syscall.SIGKILL)
	<-p.done
}

func (p *Process) signal(signal syscall.Signal) {
	// The ID of a group that has ended may be someone else's by now.
	if !p.Exited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

var boxDrawing = strings.NewReplacer("│", " ", "╷", " ", "╵", " ", "├", " ", "─", " ")

// Flatten undoes the wrapping and the boxes of a CLI's output.
func Flatten(text string) string { return strings.Join(strings.Fields(boxDrawing.Replace(text)), " ") }

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
