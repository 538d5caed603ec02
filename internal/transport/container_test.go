package transport_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/transport"
)

type runnerFunc func(context.Context, []string, []byte) (transport.Result, error)

func (f runnerFunc) Run(ctx context.Context, argv []string, stdin []byte) (transport.Result, error) {
	return f(ctx, argv, stdin)
}

func TestAccContainer(t *testing.T) {
	l := lab.New(t)
	node := l.Machine("box")
	c := newPool(t).Container(l.DockerHost(), node.Container)
	volume := node.Install().Home
	wantRunning := func(want bool) {
		t.Helper()
		if state, err := c.State(t.Context()); err != nil || state.Running != want || !slices.Contains(state.Volumes, volume) {
			t.Fatalf("state %+v, error %v; want Running %t and %s", state, err, want, volume)
		}
	}

	t.Run("run", func(t *testing.T) {
		testRunner(t, c)
		testLimits(t, c)
		if got, err := c.Run(t.Context(), []string{"no-such-program"}, nil); err != nil || got.ExitCode < 126 {
			t.Errorf("a missing program: %+v, %v", got, err)
		}
	})
	t.Run("docker exec as a prefix", func(t *testing.T) {
		testRunner(t, transport.Exec([]string{"docker", "--host", l.DockerHost(), "exec", "-i", node.Container}))
	})
	t.Run("DOCKER_HOST", func(t *testing.T) {
		t.Setenv("DOCKER_HOST", l.DockerHost())
		wantOutput(t, newPool(t).Container("", node.Container), "box", "hostname")
	})
	t.Run("missing", func(t *testing.T) {
		err := try(t, newPool(t).Container(l.DockerHost(), node.Container+"-missing"), "true")
		wantTemporary(t, err, "not found")
		if errors.Is(err, transport.ErrContainerStopped) {
			t.Error("a missing container counts as stopped")
		}
	})

	node.Pause()
	wantTemporary(t, try(t, c, "true"), "paused")
	wantRunning(true)
	node.Unpause()

	interrupted := make(chan error)
	go func() { interrupted <- try(t, c, "sh", "-c", `echo kept >"$0"/file; sleep 30`, volume) }()
	wantOutput(t, c, "", "sh", "-c", `until [ -s "$0"/file ]; do sleep 0.02; done`, volume)
	if err := errors.Join(c.Stop(t.Context()), c.Stop(t.Context())); err != nil {
		t.Fatal(err)
	}
	wantRunning(false)
	for _, err := range []error{<-interrupted, try(t, c, "true")} {
		if !errors.Is(err, transport.ErrContainerStopped) {
			t.Errorf("got %v, want ErrContainerStopped", err)
		}
	}

	t.Run("beside", func(t *testing.T) {
		// A killed run has left this one.
		l.Docker("create", "--volumes-from", node.Container, "--label", "terraform-provider-rabbitmq.beside="+node.MachineID(),
			l.Docker("inspect", "--format", "{{.Image}}", node.Container), "true")
		time.Sleep(transport.LeftoverAge + time.Second)
		beside := runnerFunc(c.RunBeside)
		testRunner(t, beside)
		wantOutput(t, beside, "box C.UTF-8 kept 0", "sh", "-c",
			`echo $(hostname) $LANG $(cat "$0"/file) $(grep -c eth0 /proc/net/dev); echo changed >"$0"/file`, volume)
		wantDeadline(t, beside, "sleep", "30")
		wantTemporary(t, try(t, beside, "no-such-program"), "no-such-program")
	})
	if users := l.Docker("ps", "--all", "--filter", "volume="+node.Container, "--format", "{{.Names}}"); users != node.Container {
		t.Errorf("containers on the volume: %q", users)
	}

	if err := errors.Join(c.Start(t.Context()), c.Start(t.Context())); err != nil {
		t.Fatal(err)
	}
	wantRunning(true)
	wantOutput(t, c, "changed", "cat", volume+"/file")
}

func TestContainerWithoutEngine(t *testing.T) {
	pool := newPool(t)
	socket := "unix://" + filepath.Join(t.TempDir(), "s")
	for _, name := range []string{"", "..", "a/../b", "a?force=1", "a#b", "a%2Fb", " a"} {
		c := pool.Container(socket, name)
		wantPermanent(t, try(t, c, "true"), "not a container name")
		wantPermanent(t, c.Stop(t.Context()), "not a container name")
	}
	wantTemporary(t, try(t, pool.Container(socket, "mq"), "true"), `container "mq"`, socket)
	wantPermanent(t, try(t, pool.Container("nonsense", "mq"), "true"), "engine address")
	wantPermanent(t, try(t, pool.Container("ssh://127.0.0.1", "mq"), "true"), "Docker CLI")
}
