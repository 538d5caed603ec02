package transport_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"terraform-provider-rabbitmq/internal/transport"
)

func runInShell(t *testing.T, commandLine, input string) []byte {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", commandLine)
	cmd.Dir = t.TempDir()
	cmd.Stdin = strings.NewReader(input)
	printed, _ := cmd.Output()
	return printed
}

func FuzzQuoting(f *testing.F) {
	needShell(f)
	for _, seed := range []string{"", "'", `\`, "-n", "a=b", ")", `")"`, "}\n", "\x01\x81\x88", "\x00", awkward} {
		f.Add(strings.ToValidUTF8(seed, ""), seed)
	}
	f.Fuzz(func(t *testing.T, arg, stdin string) {
		if len(arg) > 64<<10 {
			t.Skip("near the kernel's limit on one argument")
		}
		script, err := transport.NewScript([]string{"sh", "-c", `cat; printf %s "$1" >&2; exit 7`, "sh", arg}, []byte(stdin))
		if strings.Contains(arg+stdin, "\x00") || !utf8.ValidString(arg) {
			wantPermanent(t, err, "NUL")
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		got, err := script.Decode(runInShell(t, script.CommandLine, script.Input))
		if err != nil || string(got.Stdout) != stdin || string(got.Stderr) != arg || got.ExitCode != 7 {
			t.Errorf("stdout %q, stderr %q, exit code %d, error %v", got.Stdout, got.Stderr, got.ExitCode, err)
		}
	})
}

func TestProgramNameIsNotSyntax(t *testing.T) {
	needShell(t)
	for _, name := range []string{"a=b", "if", "exit", "true; true"} {
		script := must(transport.NewScript([]string{name}, nil))
		if got, err := script.Decode(runInShell(t, script.CommandLine, script.Input)); err != nil || got.ExitCode != 127 {
			t.Errorf("%q: exit code %d, error %v; want 127", name, got.ExitCode, err)
		}
	}
}

func TestIncompleteScriptRunsNothing(t *testing.T) {
	needShell(t)
	file := filepath.Join(t.TempDir(), "cookie")
	script := must(transport.NewScript([]string{"tee", file}, []byte("first\nsecond\n")))
	for cut := 1; cut < strings.LastIndex(script.Input, "}"); cut += 3 {
		runInShell(t, script.CommandLine, script.Input[:cut])
		runInShell(t, script.CommandLine, script.Input[cut:])
		if _, err := os.Stat(file); err == nil {
			t.Fatalf("the command ran from a script cut at byte %d", cut)
		}
	}
}
