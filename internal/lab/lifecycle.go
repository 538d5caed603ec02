package lab

import (
	"fmt"
	"time"
)

const (
	bootTimeout = 2 * time.Minute
	// bootedExpr is true later than rabbit:is_running/0 and than an open port.
	bootedExpr = "rabbit_boot_state:get() =:= ready"
)

// AwaitBoot waits until RabbitMQ has fully booted.
func (n *Node) AwaitBoot() {
	n.lab.t.Helper()
	check(n.lab.t, n.awaitBoot())
}

func (n *Node) awaitBoot() error {
	booted := n.evalScript(bootedExpr) + " 2>&1 | grep -Eqx '(.ok, )?true.?'"
	if n.cookieOverride() == "" {
		// The CLI would race the server to create the file.
		booted = "[ -s " + n.Install().CookieFile + " ] && " + booted
	}
	// Polling inside the container spares the booting nodes a docker exec each time.
	// The machine's first start moves erl_call, so the shell must not remember it.
	poll := "until " + booted + "; do sleep 0.2; hash -r; done"
	if _, err := n.asService("timeout", fmt.Sprint(bootTimeout.Seconds()), "sh", "-c", poll).run(); err != nil {
		return fmt.Errorf("%s did not boot: %w", n.Name, err)
	}
	return nil
}

// Running reports whether RabbitMQ is fully booted now. It is false after stop_app.
func (n *Node) Running() bool {
	out, err := n.eval(bootedExpr, 20*time.Second)
	return err == nil && out == "true"
}

// Boot starts the server, and its container if need be, and does not wait.
func (n *Node) Boot() {
	n.lab.t.Helper()
	if n.containerRuns() && n.spec.Layout != Official {
		n.machine("start_server")
		return
	}
	check(n.lab.t, n.startContainer())
}

// Stop shuts the server down cleanly and waits. For Official that stops the container.
func (n *Node) Stop() {
	n.lab.t.Helper()
	if n.spec.Layout == Official {
		n.lab.Docker("stop", "-t", "120", n.Container)
		return
	}
	n.machine("signal_server", "TERM")
}

// Kill ends the Erlang VM with SIGKILL. For Official that stops the container.
func (n *Node) Kill() {
	n.lab.t.Helper()
	if n.spec.Layout == Official {
		n.PowerOff()
		return
	}
	n.machine("signal_server", "KILL")
}

// PowerOff kills the whole machine and keeps its disk. Boot brings it back.
func (n *Node) PowerOff() {
	n.lab.t.Helper()
	n.lab.Docker("kill", n.Container)
	n.lab.Docker("wait", n.Container)
}

// Pause freezes the machine. Its connections stay open and say nothing.
func (n *Node) Pause() {
	n.lab.t.Helper()
	n.lab.Docker("pause", n.Container)
}

// Unpause undoes Pause.
func (n *Node) Unpause() {
	n.lab.t.Helper()
	n.lab.Docker("unpause", n.Container)
}

// Remove destroys the machine and its disk.
func (n *Node) Remove() {
	n.lab.t.Helper()
	check(n.lab.t, n.remove())
}

// Replace puts a blank machine in this one's place, and does not wait for the
// boot. Host, container name and addresses stay. The SSH host key changes.
func (n *Node) Replace(spec Spec) {
	n.lab.t.Helper()
	from, err := n.lab.engine.source(spec)
	check(n.lab.t, err)
	hostKey, err := newKeyPair()
	check(n.lab.t, err)
	n.Remove()
	n.spec, n.source, n.hostKey = spec, from, hostKey
	check(n.lab.t, n.create())
}

// Rename restarts the machine under another host name with the same data, and
// does not wait for the boot. Host and Name change.
func (n *Node) Rename(host string) {
	n.lab.t.Helper()
	if n.containerRuns() {
		n.Stop()
	}
	check(n.lab.t, n.removeContainer())
	n.Host, n.spec.Stopped = host, false
	check(n.lab.t, n.create())
}

// Upgrade installs another version on a Package node. A running server keeps
// the old one until it restarts.
func (n *Node) Upgrade(version string) {
	n.lab.t.Helper()
	if n.spec.Layout != Package {
		n.lab.t.Fatalf("lab: cannot upgrade %s in the %s layout", n.Name, n.spec.Layout)
	}
	prefix := releasePrefix
	if version != n.spec.LaterVersion {
		var err error
		prefix, err = condaPrefix("rabbitmq-server", version)
		check(n.lab.t, err)
	}
	n.machine("switch_package", version, prefix)
	n.spec.Version, n.source.prefix = version, prefix
}

// machine calls a function of machine.sh.
func (n *Node) machine(args ...string) {
	n.lab.t.Helper()
	n.lab.Docker(append([]string{"exec", n.Container, machineScriptPath}, args...)...)
}
