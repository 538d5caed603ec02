package lab

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
)

// Shell runs a sh script as root and returns its trimmed standard output.
func (n *Node) Shell(script string) string {
	n.lab.t.Helper()
	return n.must(n.TryShell(script))
}

// TryShell is Shell that returns failure, with both streams in the error.
func (n *Node) TryShell(script string) (string, error) {
	return n.lab.engine.docker("exec", "--user", "0", n.Container, "sh", "-c", script)
}

// Ctl runs rabbitmqctl and returns its trimmed standard output.
func (n *Node) Ctl(args ...string) string {
	n.lab.t.Helper()
	return n.must(n.TryCtl(args...))
}

// TryCtl is Ctl that returns failure.
func (n *Node) TryCtl(args ...string) (string, error) { return n.TryCLI("rabbitmqctl", args...) }

// CLI is Ctl for another of RabbitMQ's tools, such as rabbitmq-queues.
func (n *Node) CLI(tool string, args ...string) string {
	n.lab.t.Helper()
	return n.must(n.TryCLI(tool, args...))
}

// TryCLI is CLI that returns failure.
func (n *Node) TryCLI(tool string, args ...string) (string, error) {
	return n.asService(append([]string{n.Install().CLIDir + "/" + tool}, args...)...).run()
}

// Eval evaluates Erlang expressions on the node, and returns the printed term.
// The final dot is optional. erl_call prints long binaries cut short, so return
// a string instead.
func (n *Node) Eval(expr string) string {
	n.lab.t.Helper()
	return n.must(n.TryEval(expr))
}

// TryEval is Eval that returns failure, an exception included.
func (n *Node) TryEval(expr string) (string, error) { return n.eval(expr, commandTimeout) }

func (n *Node) eval(expr string, timeout time.Duration) (string, error) {
	c := n.asService("sh", "-c", n.evalScript(expr))
	c.timeout = timeout
	out, err := c.run()
	if err != nil || !n.erlCallConnects() {
		return out, err
	}
	term, ok := strings.CutPrefix(out, "{ok, ")
	if !ok {
		return "", fmt.Errorf("evaluating %s on %s: %s", expr, n.Name, out)
	}
	return strings.TrimSuffix(term, "}"), nil
}

// evalScript prefers erl_call, which answers in milliseconds where the CLI
// takes a second.
func (n *Node) evalScript(expr string) string {
	expr = strings.TrimSuffix(strings.TrimSpace(expr), ".") + "."
	if !n.erlCallConnects() {
		return shellescape.QuoteCommand([]string{n.Install().CLIDir + "/rabbitmqctl", "eval", expr})
	}

	call := []string{"erl_call", "-R", "-e", "-sname", n.Name}
	if isLongName(n.Name) {
		call = []string{"erl_call", "-R", "-e", "-name", n.Name}
	}
	if cookie := n.cookieOverride(); cookie != "" {
		call = append(call, "-c", cookie)
	}
	return `printf '%s\n' ` + shellescape.Quote(expr) + " | " + shellescape.QuoteCommand(call)
}

var setCookieFlag = regexp.MustCompile(`-setcookie\s+(\S+)`)

// cookieOverride is the cookie that the server takes instead of its file's, if any.
func (n *Node) cookieOverride() string {
	if flag := setCookieFlag.FindStringSubmatch(n.serverArgs()); flag != nil {
		return flag[1]
	}
	return n.spec.Env["RABBITMQ_ERLANG_COOKIE"]
}

// erlCallConnects is false for distribution over TLS or IPv6.
func (n *Node) erlCallConnects() bool { return !strings.Contains(n.serverArgs(), "-proto_dist") }

func (n *Node) serverArgs() string {
	env := n.spec.environment(n.Host)
	return env["RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS"] + " " + env["RABBITMQ_SERVER_START_ARGS"] + " " + env["ERL_FLAGS"]
}

// asService avoids root, whose CLI would create a missing cookie file that the
// server cannot read.
func (n *Node) asService(argv ...string) command {
	install := n.Install()
	args := []string{"exec", "--user", install.User, "--workdir", install.Home, "--env", "HOME=" + install.Home}
	for name, value := range install.Env {
		args = append(args, "--env", name+"="+value)
	}
	if port := n.spec.Env["ERL_EPMD_PORT"]; port != "" {
		args = append(args, "--env", "ERL_EPMD_PORT="+port)
	}
	return n.lab.engine.command(nil, append(append(args, n.Container), argv...)...)
}

func (n *Node) must(out string, err error) string {
	n.lab.t.Helper()
	check(n.lab.t, err)
	return out
}
