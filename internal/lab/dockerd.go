package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// runDir is short because the path of a Unix socket holds about 100 bytes.
const runDir = "/run/terraform-provider-rabbitmq"

func privateEngine() *engine {
	return &engine{host: "unix://" + runDir + "/docker.sock", private: true}
}

// startPrivateEngine starts a dockerd that outlives this process, unless an
// earlier run did. It leaves the machine's firewall alone, so its containers
// have no route out.
func startPrivateEngine() (*engine, error) {
	unlock, err := lock("engine")
	if err != nil {
		return nil, err
	}
	defer unlock()

	e := privateEngine()
	if e.answers() {
		return e, nil
	}
	if err := installEngine(); err != nil {
		return nil, err
	}
	announce("no Docker engine with the official images: starting a private one at %s", e.host)

	if err := errors.Join(os.MkdirAll(cachePath("engine"), 0o700), os.MkdirAll(runDir, 0o700)); err != nil {
		return nil, err
	}
	config := cachePath("engine", "daemon.json")
	if err := os.WriteFile(config, []byte("{}"), 0o600); err != nil {
		return nil, err
	}
	log, err := os.Create(cachePath("engine", "dockerd.log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command("dockerd", "--host", e.host, "--config-file", config,
		"--data-root", cachePath("engine", "data"), "--exec-root", runDir, "--pidfile", runDir+"/docker.pid",
		"--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bridge=none")
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }()

	return e, retry(time.Minute, func() error {
		if !e.answers() {
			return fmt.Errorf("the private engine does not answer: see %s", log.Name())
		}
		return nil
	})
}

func installEngine() error {
	root := os.Geteuid() == 0
	if root && onPath("dockerd") && onPath("docker") && onPath("debootstrap") {
		return nil
	}
	if !root || !onPath("apt-get") {
		return errors.New("no Docker engine can run the rabbitmq image: start one, or run as root on Linux with dockerd and debootstrap installed")
	}
	install := []string{"apt-get", "install", "--yes", "debootstrap"}
	if !onPath("dockerd") || !onPath("docker") {
		install = append(install, "docker.io")
	}
	announce("running %s", strings.Join(install, " "))
	// One unreachable third-party source fails the update, so let the install decide.
	_, updateErr := run("apt-get", "update")
	_, err := command{argv: install, env: []string{"DEBIAN_FRONTEND=noninteractive"}, timeout: installTimeout}.run()
	if err != nil {
		return errors.Join(updateErr, err)
	}
	return nil
}

// stopPrivateEngine must only be called while the engine answers, which shows
// that its PID file is current.
func stopPrivateEngine() error {
	text, err := os.ReadFile(runDir + "/docker.pid")
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return fmt.Errorf("reading the private engine's PID: %w", err)
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	return retry(time.Minute, func() error {
		if exists(runDir + "/docker.pid") {
			return fmt.Errorf("the private engine (PID %d) does not stop", pid)
		}
		return nil
	})
}
