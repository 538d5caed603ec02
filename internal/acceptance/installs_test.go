package acceptance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

const shortTimeouts = `timeouts = { create = "40s", update = "40s" }`

// declareAs declares one node that is reached in another way than the lab's.
func (s *story) declareAs(node *lab.Node, way string) {
	s.newWorkspace()
	s.declared = []*lab.Node{node}
	s.Write(strings.Replace(s.clusterHCL(s.declared, shortTimeouts), node.HCL(), "{ "+way+" }", 1))
}

func TestUnusualInstalls(t *testing.T) {
	s := newStory(t)
	pair := s.Launch(lab.Spec{Layout: lab.Package, Version: mnesia, Stopped: true, Env: map[string]string{"ERL_EPMD_PORT": "4380"}}, "a", "b")
	wrapped := s.Launch(lab.Spec{Layout: lab.Tarball, Files: map[string]string{
		"/usr/local/bin/rabbitmqctl": "#!/bin/sh\nPATH=/home/app/erlang/bin:$PATH exec /home/app/rabbitmq/sbin/rabbitmqctl \"$@\"\n",
	}}, "wrapped")[0]
	plain := s.Machine("plain")
	for _, node := range pair {
		node.Shell(`printf 'STORE=/var/lib/rabbitmq/store\nMNESIA_DIR=$STORE/db\n' >>/etc/rabbitmq/rabbitmq-env.conf`)
		node.Boot()
	}
	plain.Shell("echo distribution.listener.interface = " + plain.IP() + " >/etc/rabbitmq/rabbitmq.conf")
	plain.Boot()
	for _, node := range append(pair, wrapped, plain) {
		node.AwaitBoot()
	}

	s.part(t, "epmd has another port", func(s *story) {
		s.declare(pair, shortTimeouts)
		s.expect(s.converge(), 0, "What this apply did", "join rabbit@b through rabbit@a")
	})

	s.part(t, "a variable leads to the data directory", func(s *story) {
		pair[1].Stop()
		equal(s, "whether a first look finds data", s.direct(pair[1]).Observe(s.Context()).HasData, true)
		s.declared = pair
		s.converge("start rabbit@b")
		for path := range s.cluster().MovedAside["rabbit@b"] {
			equal(s, "the copy's place", strings.HasPrefix(path, "/var/lib/rabbitmq/store/db.aside-"), true)
		}
		equal(s, "the copies", len(s.cluster().MovedAside["rabbit@b"]), 1)
	})

	s.part(t, "only a wrapper knows where Erlang is", func(s *story) {
		s.newWorkspace()
		s.extra[wrapped.Host] = []string{
			`service_user = "app"`, `stop_command = ["rabbitmqctl", "shutdown"]`,
			`start_command = ["env", "PATH=/home/app/erlang/bin:/usr/bin:/bin", "/home/app/rabbitmq/sbin/rabbitmq-server", "-detached"]`,
		}
		s.declare([]*lab.Node{wrapped}, shortTimeouts)
		s.converge()
		wrapped.Stop()
		s.newWorkspace()
		s.declare([]*lab.Node{wrapped}, shortTimeouts)
		s.converge()
	})

	s.part(t, "exec splits the arguments again, as ssh does", func(s *story) {
		s.declareAs(plain, fmt.Sprintf(`exec = { command = ["docker", "exec", "-i", %q, "sh", "-c", "eval \"$*\"", "sh"] }`, plain.Container))
		s.expect(s.TryApply(), 1, "splits its arguments")
	})

	s.part(t, "RabbitMQ is a service in its container", func(s *story) {
		s.declareAs(plain, fmt.Sprintf(`docker = { container = %q }`, plain.Container))
		s.converge()
		plain.Stop()
		plain.Shell("chmod -x /etc/init.d/rabbitmq-server")
		s.expect(s.TryApply(), 1, "start_command")
		plain.Shell("chmod +x /etc/init.d/rabbitmq-server")
		s.converge("start rabbit@plain")
	})

	s.part(t, "the fast route finds an erl_call like the RPM's, and a private address", func(s *story) {
		if !plain.Running() {
			plain.Boot()
			plain.AwaitBoot()
		}
		plain.Shell(`cd /usr/lib/erlang; cp -L /usr/bin/erl_call /tmp; find /usr -name erl_call -delete
			install -D /tmp/erl_call lib/erl_interface-5/bin/erl_call; install /bin/false /usr/local/bin/rabbitmqctl`)
		equal(s, "the phase with no rabbitmqctl to help", s.direct(plain).Observe(s.Context()).Phase, broker.Running)
	})
}

func TestADropInNamesTheDataDirectory(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	a := s.start(lab.Spec{Layout: lab.Package, Systemd: true, Files: map[string]string{
		"/etc/systemd/system/rabbitmq-server.service.d/data.conf": "[Service]\nEnvironment=\"NOTE=a b\" RABBITMQ_MNESIA_BASE=/var/lib/rabbitmq/data\n",
	}}, "a")[0]
	a.Shell("systemctl stop rabbitmq-server")
	place, err := s.direct(a).SetAside(s.Context())
	if err != nil || !strings.HasPrefix(place, "/var/lib/rabbitmq/data/rabbit@a.aside-") {
		t.Errorf("the data went to %q: %v", place, err)
	}
}

// Each container runs as a user that has no name, and has a cookie of its own.
func TestOtherImages(t *testing.T) {
	s := newStory(t)
	operator := s.Launch(lab.Spec{
		UID: 999, Imitates: lab.Alpine, Env: map[string]string{"RABBITMQ_ENABLED_PLUGINS_FILE": "/operator/enabled_plugins"},
		Files: map[string]string{"/operator/enabled_plugins": "[]."},
	}, "a")[0]
	official := s.Launch(lab.Spec{UID: 1234}, "b")[0]
	alpine := s.Launch(lab.Spec{UID: 999, Imitates: lab.Alpine}, "c")[0]
	bitnami := s.Launch(lab.Spec{UID: 1001, Imitates: lab.Bitnami}, "d")[0]
	s.declared = []*lab.Node{operator, official, alpine, bitnami}
	for _, node := range s.declared {
		node.AwaitBoot()
	}
	byExec := fmt.Sprintf(`{ exec = { command = ["docker", "exec", "-i", %q] } }`, operator.Container)
	s.Write(strings.Replace(s.clusterHCL(s.declared, `seed_node = "rabbit@a"`), operator.HCL(), byExec, 1))
	s.converge()
	copies := slices.Collect(maps.Keys(s.cluster().MovedAside[bitnami.Name]))
	if len(copies) != 1 || !strings.HasPrefix(copies[0], "/bitnami/rabbitmq/mnesia/rabbit@d.aside-") {
		t.Errorf("the copies on Bitnami's image are %q", copies)
	}

	s.scene("the directory that a node showed is remembered while it is down")
	bitnami.Stop()
	alpine.Stop()
	s.Docker("run", "--rm", "--network", "none", "--volumes-from", bitnami.Container, "--entrypoint", "/usr/bin/find",
		s.Docker("inspect", "--format", "{{.Image}}", bitnami.Container), "/bitnami/rabbitmq/mnesia", "-mindepth", "1", "-delete")
	s.expect(s.Plan(), 2, "start rabbit@c", "rejoin rabbit@d")
	s.converge()
}
