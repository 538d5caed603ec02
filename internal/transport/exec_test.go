package transport_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"terraform-provider-rabbitmq/internal/transport"
)

func needShell(tb testing.TB) {
	if _, err := exec.LookPath("sh"); err != nil {
		tb.Skip("needs sh")
	}
}

func TestExec(t *testing.T) {
	needShell(t)
	local := transport.Exec(nil)
	testRunner(t, local)
	testLimits(t, local)
	wantOutput(t, transport.Exec([]string{"env", "A=b c"}), "b c", "printenv", "A")
	wantTemporary(t, try(t, local, "sh", "-c", "kill -9 $$"), "killed")
}

func TestExecMissingProgram(t *testing.T) {
	for _, program := range []string{"no-such-program", filepath.Join(t.TempDir(), "missing")} {
		wantPermanent(t, try(t, transport.Exec([]string{program}), "true"), "cannot start "+program)
	}
}
