package lab

import (
	"io"
	"strings"
	"sync"
	"time"
)

// engine is a Docker engine, driven through its CLI.
type engine struct {
	host string
	// private marks the engine that the lab runs itself. It never pulls.
	private bool
}

var sharedEngine = sync.OnceValues(func() (*engine, error) {
	if e, ok := usersEngine(); ok {
		if _, err := e.officialImage(DefaultVersion); err == nil {
			return e, nil
		}
		announce("%s cannot get the official RabbitMQ image", e.host)
	}
	return startPrivateEngine()
})

func usersEngine() (*engine, bool) {
	host, err := run("docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	e := &engine{host: host}
	// After the demo, DOCKER_HOST may name the private engine.
	return e, err == nil && host != privateEngine().host && e.answers()
}

func (e *engine) answers() bool {
	c := e.command(nil, "version")
	c.timeout = 20 * time.Second
	_, err := c.run()
	return err == nil
}

func (e *engine) command(stdin io.Reader, args ...string) command {
	return command{argv: append([]string{"docker", "--host", e.host}, args...), stdin: stdin}
}

func (e *engine) docker(args ...string) (string, error) { return e.command(nil, args...).run() }

// purpose keeps the clean-up after tests away from a running demo.
type purpose string

const (
	forTests purpose = "tests"
	forDemo  purpose = "demo"
)

// label holds the cache's path because the lock on nodes lives there: another
// user of the same engine has another lock, and so must have another label.
func (p purpose) label() string {
	return "terraform-provider-rabbitmq." + string(p) + "=" + cachePath()
}

// removeAll removes what labs made for a purpose, such as a killed run's nodes.
func (e *engine) removeAll(p purpose) error {
	for _, kind := range []struct{ list, remove []string }{
		{[]string{"container", "ls", "--all"}, []string{"container", "rm", "--force", "--volumes"}},
		{[]string{"volume", "ls"}, []string{"volume", "rm"}},
		{[]string{"image", "ls"}, []string{"image", "rm", "--force"}},
		{[]string{"network", "ls"}, []string{"network", "rm"}},
	} {
		ids, err := e.docker(append(kind.list, "--quiet", "--filter", "label="+p.label())...)
		if err == nil && kind.list[0] == "volume" {
			err = e.removeUsersOf(strings.Fields(ids)...)
		}
		if err == nil && ids != "" {
			_, err = e.docker(append(kind.remove, strings.Fields(ids)...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removeUsersOf removes the containers that have some of the lab's volumes. A provider
// that is killed while it reads a stopped node's files leaves one.
func (e *engine) removeUsersOf(volumes ...string) error {
	for _, volume := range volumes {
		ids, err := e.docker("container", "ls", "--all", "--quiet", "--filter", "volume="+volume)
		if err == nil && ids != "" {
			_, err = e.docker(append([]string{"container", "rm", "--force"}, strings.Fields(ids)...)...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
