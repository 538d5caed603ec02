package lab

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
)

// source is what a machine is made from.
type source struct {
	image string
	// official marks the real image, which has neither nft nor conda's builds.
	official bool
	// prefix is the build to install, from conda or releaseImage. Empty keeps the image's RabbitMQ.
	prefix string
}

func (e *engine) source(spec Spec) (source, error) {
	if spec.Layout == Official && spec.Imitates == "" && !e.private {
		image, err := e.officialImage(spec.version())
		return source{image: image, official: true}, err
	}
	if suite, ok := debianSuites[spec.series()]; ok {
		image, err := e.releaseImage(suite, spec.Version)
		if spec.Layout == Package {
			return source{image: image}, err
		}
		return source{image: image, prefix: releasePrefix}, err
	}
	base := e.baseImage
	if spec.LaterVersion != "" {
		base = func() (string, error) { return e.releaseImage(debianSuites[spec.LaterVersion], spec.LaterVersion) }
	}
	image, err := base()
	if err != nil {
		return source{}, err
	}
	if spec.version() == "" {
		return source{image: image}, os.MkdirAll(cachePath("conda"), 0o755)
	}
	if runtime.GOOS != "linux" {
		return source{}, fmt.Errorf("RabbitMQ %s in the %s layout is mounted from this machine, which must run Linux", spec.version(), spec.Layout)
	}
	prefix, err := condaPrefix("rabbitmq-server", spec.version())
	return source{image: image, prefix: prefix}, err
}

// create makes the container and starts it. A volume that exists is reused.
func (n *Node) create() error {
	if err := n.createStopped(); err != nil || n.spec.Layout == Official && n.spec.Stopped {
		return err
	}
	return n.startContainer()
}

func (n *Node) createStopped() error {
	e := n.lab.engine
	n.Name = n.spec.nodeName(n.Host)
	if _, err := e.docker(append(n.createArgs(), n.source.image, n.firstCommand())...); err != nil {
		return err
	}
	archive, err := n.provisioning(n.source.prefix)
	if err != nil {
		return err
	}
	if _, err = e.command(archive, "cp", "-", n.Container+":/").run(); err != nil || n.spec.UID == 0 {
		return err
	}
	return n.recreateUnprivileged()
}

func (n *Node) firstCommand() string {
	if n.spec.UID != 0 {
		return "provision"
	}
	return "main"
}

// recreateUnprivileged lets root set the container up, and makes it again from the outcome.
func (n *Node) recreateUnprivileged() error {
	image := n.lab.name + ":" + randomID()
	for _, args := range [][]string{
		{"start", "--attach", n.Container}, {"commit", n.Container, image}, {"rm", n.Container},
		append(n.createArgs(), "--user", n.Install().User, image, "main"),
	} {
		if _, err := n.lab.engine.docker(args...); err != nil {
			return err
		}
	}
	n.lab.mu.Lock()
	defer n.lab.mu.Unlock()
	n.lab.images = append(n.lab.images, image)
	return nil
}

func (n *Node) startContainer() error {
	if _, err := n.lab.engine.docker("start", n.Container); err != nil || n.spec.Layout == Official {
		return err
	}
	return n.awaitSSH()
}

func (n *Node) createArgs() []string {
	label := n.lab.purpose.label()
	args := []string{
		"create", "--name", n.Container, "--hostname", n.Host, "--label", label, "--network", n.lab.name,
		"--mount", fmt.Sprintf(`type=volume,source=%s,target=%s,volume-nocopy=%t,"volume-label=%s"`, n.Container, n.spec.volume(), n.spec.UID != 0, label),
		"--entrypoint", machineScriptPath,
	}
	aliases := []string{n.Host}
	if _, host, _ := strings.Cut(n.Name, "@"); host != "" && host != n.Host && host != "localhost" {
		aliases = append(aliases, host)
	}
	for _, alias := range aliases {
		args = append(args, "--network-alias", alias)
	}
	args = append(args, n.RunOptions()...)

	for _, path := range n.spec.Disks {
		args = append(args, "--mount", "type=volume,target="+path)
	}
	for path, size := range n.spec.Tmpfs {
		args = append(args, "--tmpfs", path+":size="+size)
	}
	if n.spec.AutoRemove {
		args = append(args, "--rm")
	}
	if n.spec.Systemd {
		args = append(args, "--cap-add", "SYS_ADMIN", "--tmpfs", "/run", "--tmpfs", "/run/lock")
	}

	env := map[string]string{"LANG": "C.UTF-8"}
	if n.spec.Layout == Official {
		env["HOME"] = n.Install().Home
		if !n.source.official {
			env["PATH"] = imagePaths[n.spec.Imitates] + standardPath
		}
		maps.Copy(env, n.spec.environment(n.Host))
	}
	for name, value := range env {
		args = append(args, "--env", name+"="+value)
	}
	return args
}

func (n *Node) containerRuns() bool {
	out, _ := n.lab.engine.docker("inspect", "--format", "{{.State.Running}}", n.Container)
	return out == "true"
}

func (n *Node) removeContainer() error {
	_, err := n.lab.engine.docker("rm", "--force", "--volumes", n.Container)
	if err != nil && strings.Contains(err.Error(), "No such container") {
		return nil
	}
	return err
}

func (n *Node) remove() error {
	if err := n.removeContainer(); err != nil {
		return err
	}
	_, err := n.lab.engine.docker("volume", "rm", "--force", n.Container)
	return err
}

func (n *Node) logTail() string {
	const lines = "40"
	c := n.lab.engine.command(nil, "logs", "--tail", lines, n.Container)
	c.argv = append([]string{"sh", "-c", `exec "$@" 2>&1`, "sh"}, c.argv...)
	tail, _ := c.run()
	if n.spec.Layout != Official {
		files, _ := n.TryShell(fmt.Sprintf("cd %s && tail -n %s -- *@*.log startup_err", n.Install().LogDir, lines))
		tail = cmp.Or(files, tail)
	}
	return tail
}
