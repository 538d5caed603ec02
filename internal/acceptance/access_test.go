package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// The transports have their own tests. These cover what the provider adds.
func TestWaysToReachANode(t *testing.T) {
	s := newStory(t)
	spec := lab.Spec{Layout: lab.Package}
	nodes := s.start(spec, "a", "b")
	a, b := nodes[0], nodes[1]
	bastion := s.Machine("jump").SSH()
	a.Shell(`echo 'Defaults requiretty' >/etc/sudoers.d/tty; echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops; echo ops:secret | chpasswd
		chsh -s /usr/bin/fish ops; echo 'echo welcome' >>/etc/fish/config.fish`)
	config := func(checking, generation, instance string) {
		s.Write(fmt.Sprintf(`
resource "terraform_data" "key" {
  input            = file(%q)
  triggers_replace = %q
}
provider "rabbitmq" {
  ssh = {
    user              = "ops"
    private_key       = replace(terraform_data.key.output, "\n", "\r\n")
    sudo_password     = "secret"
    host_key_checking = %q
    known_hosts_file  = "${path.module}/missing"
    bastion           = { host = %q, port = %d, host_key = %q }
  }
}
resource "terraform_data" "host" { input = "a" }
resource "rabbitmq_cluster" "main" {
  nodes = {
    "rabbit@a" = { ssh = { host = terraform_data.host.output }, instance_id = %q }
    "rabbit@b" = { exec = { command = ["docker", "exec", "-i", %q] } }
  }
  allow_majority_change = %t
  timeouts              = { create = "2m", update = "2m" }
}`, s.KeyFile, generation, checking, bastion.Host, bastion.Port, bastion.HostKey, instance, b.Container, instance != "i-1"))
	}

	s.scene("an unknown host key fails at once")
	config("strict", "1", "i-1")
	s.expect(s.TryApply(), 1, "Node cannot be reached", "SHA256:")

	s.scene("through a bastion, with sudo's password and a terminal, beside exec")
	config("accept-new", "1", "i-1")
	s.Apply()
	equal(t, "the members", strings.Join(membersOf(b), " "), "rabbit@a rabbit@b")

	s.scene("unknown provider settings keep state")
	config("accept-new", "2", "i-1")
	s.expect(s.TryApply(), 0, "1 added, 0 changed, 1 destroyed")

	s.scene("the pinned key holds until instance_id changes")
	a.Replace(spec)
	s.quiet("Node cannot be reached", "SHA256:")
	config("accept-new", "2", "i-2")
	s.Apply()
	equal(t, "the members", strings.Join(membersOf(a), " "), "rabbit@a rabbit@b")
	s.quiet()
}

func TestMemberWithoutAShell(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Layout: lab.Package}, "a", "b", "c")
	a, c := nodes[0], nodes[2]

	s.scene("an answer that cannot be parsed changes nothing")
	before := incarnation(c)
	c.Shell(`printf '#!/bin/sh\necho reply:H4sIAAAA\n' >/usr/local/bin/erl_call; chmod +x /usr/local/bin/erl_call`)
	s.quiet("rabbit@c: the node's reply is damaged")
	c.Shell("rm /usr/local/bin/erl_call")
	equal(t, "the node", incarnation(c), before)

	s.scene("a list of queues that is over the limit is refused")
	c.Shell(`cat >/usr/local/bin/erl_call <<-'END'
		#!/bin/sh
		program=$(cat)
		case $program in
		*list_explicit*) head -c 70M /dev/zero | gzip | base64 -w0 | sed s/^/reply:/ ;;
		*) printf '%s\n' "$program" | /usr/bin/erl_call "$@" ;;
		esac
	END
	chmod +x /usr/local/bin/erl_call`)
	s.declare(nodes[:2])
	s.refused("Machines could not be checked", "rabbit@c cannot be read: the node's reply is over the limit of 64 MiB")
	c.Shell("rm /usr/local/bin/erl_call")
	s.declare(nodes)

	s.scene("a running member whose SSH is down is removed through its peers")
	traffic := s.traffic(c, a)
	c.Shell("echo 'ListenAddress 127.0.0.1' >/etc/ssh/sshd_config.d/local.conf; kill -HUP 1")
	s.quiet("Node cannot be reached")
	equal(t, "the running nodes", asJSON(s.cluster().Status["running_nodes"]), asJSON(namesOf(nodes)))
	s.declare(nodes[:2])
	s.converge("forget rabbit@c")
	equal(t, "whether the leaver runs", c.Running(), false)
	traffic.Verify(a)

	s.scene("when all are gone, abandoning needs no node")
	s.declare(nodes[:2], `on_destroy = "dissolve"`)
	s.Apply()
	a.Remove()
	nodes[1].Remove()
	s.declare(nodes[:2], `on_destroy = "abandon"`)
	s.Apply()
	s.Destroy()
}
