package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestChecksBeforeAJoin(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	a := s.Launch(lab.Spec{}, "a")[0]
	a.Shell("echo 'hosts: files' >/etc/nsswitch.conf")
	b := s.Launch(lab.Spec{Name: "rabbit@Hidden", Files: map[string]string{
		"/etc/rabbitmq/inetrc": `{host, {127,0,0,1}, ["Hidden"]}.` + "\n{lookup, [file, native]}.\n",
	}, Env: map[string]string{"ERL_INETRC": "/etc/rabbitmq/inetrc"}}, "b")[0]
	a.AwaitBoot()
	s.eventually("the other has booted", func() bool { _, err := b.TryCtl("await_startup"); return err == nil })
	nodes := []*lab.Node{a, b}
	const seed = `seed_node = "rabbit@a"`
	resolveTo := func(address string) {
		a.Shell(fmt.Sprintf(`grep -v Hidden /etc/hosts >/tmp/hosts; echo "%s Hidden" >>/tmp/hosts; cat /tmp/hosts >/etc/hosts`, address))
	}
	fails := func(texts ...string) {
		t.Helper()
		s.expect(s.TryApply(), 1, append(texts, "Nodes cannot reach each other")...)
		b.Shell("! ls -d /var/lib/rabbitmq/mnesia/*.aside-*")
	}

	s.scene("a node answers under another name")
	s.Write(strings.ReplaceAll(s.clusterHCL(nodes), "rabbit@Hidden", "rabbit@hidden"))
	s.refused("Node answers under another name", "runs rabbit@Hidden")

	s.scene("a name does not resolve, or resolves to the wrong address")
	s.declare(nodes, seed, `timeouts = { create = "3s" }`)
	fails(`rabbit@a cannot resolve "Hidden"`)
	s.declare(nodes, seed)
	resolveTo("127.0.1.1")
	fails(`rabbit@a resolves "Hidden" to 127.0.1.1, and does not find rabbit@Hidden there`)

	s.scene("each port is blocked, in either direction")
	resolveTo(b.IP())
	b.Block("4369")
	a.Block("25672")
	fails("rabbit@a cannot connect to rabbit@Hidden at "+b.IP()+" on the epmd port, 4369",
		"rabbit@Hidden cannot connect to rabbit@a at "+a.IP()+" on the distribution port, 25672")
	a.Heal()
	b.Heal()
	b.Block("6000-6500")
	fails("on the stream replication ports, 6000 to 6500")
	b.Heal()

	s.scene("a name that appears late is waited for")
	resolveTo("#")
	apply := s.during("wait: Nothing was erased")
	resolveTo(b.IP())
	s.expect(apply.Wait(), 0)
	equal(t, "the members", strings.Join(membersOf(a), " "), "rabbit@Hidden rabbit@a")
	s.quiet()
}

// Neither kind of distribution takes erl_call, so this is also the test of the other carrier.
func TestIPv6WithLongNames(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t, lab.WithIPv6())
	s.joinAndLeave(s.start(lab.Spec{IPv6Distribution: true}, "a.mq.test", "b.mq.test"))
}

func TestTLSDistribution(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	certificate, key := selfSigned(t)
	const options = `[{certfile, "/etc/rabbitmq/tls.crt"}, {keyfile, "/etc/rabbitmq/tls.key"}, {verify, verify_none}]`
	const flags = "-proto_dist inet_tls -ssl_dist_optfile /etc/rabbitmq/tls.config"
	nodes := s.Launch(lab.Spec{
		Layout: lab.Package, Version: khepri,
		Env: map[string]string{"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": flags, "RABBITMQ_CTL_ERL_ARGS": flags},
		Files: map[string]string{
			"/etc/rabbitmq/tls.crt": certificate, "/etc/rabbitmq/tls.key": key,
			"/etc/rabbitmq/tls.config": "[{server, " + options + "}, {client, " + options + "}].\n",
		},
	}, "a", "b")
	s.joinAndLeave(nodes)
}

func (s *story) joinAndLeave(nodes []*lab.Node) {
	s.Helper()
	s.withCookie = []string{}
	s.declare(nodes)
	s.Apply()
	s.expectStatus(s.cluster().Status, nodes[0])
	equal(s, "the number of members", len(s.cluster().Members), len(nodes))
	s.quiet()
	s.declare(nodes[:1], "allow_majority_change = true")
	s.Apply()
	s.expectStatus(s.cluster().Status, nodes[0])
	equal(s, "the number of members", len(s.cluster().Members), 1)
}

func TestNodesOnOneHostWithoutRoot(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	machine := s.Launch(lab.Spec{Layout: lab.Tarball, Stopped: true}, "box")[0]
	install := machine.Install()
	var entries strings.Builder
	for i, prefix := range []string{"r1", "r2"} {
		fmt.Fprintf(&entries, "%q = %s\n", prefix+"@box", machine.HCL(
			fmt.Sprintf("cli_dir = %q", install.CLIDir),
			fmt.Sprintf("service_user = %q", install.User),
			fmt.Sprintf(`env = { PATH = %q, RABBITMQ_NODENAME = "%s@box", RABBITMQ_NODE_PORT = "%d" }`, install.Env["PATH"], prefix, 5672+i),
			`start_command = ["rabbitmq-server", "-detached"]`,
			`stop_command = ["rabbitmqctl", "shutdown"]`))
	}
	config := func(attribute string) {
		s.Write(fmt.Sprintf(`
locals {
  nodes = {
%s  }
}
resource "rabbitmq_erlang_cookie" "main" { nodes = local.nodes }
resource "rabbitmq_cluster" "main" {
  nodes      = local.nodes
  depends_on = [rabbitmq_erlang_cookie.main]
  timeouts   = { create = "2m", update = "2m" }
  %s
}`, &entries, attribute))
	}
	brokers := func() string { return machine.Shell("pgrep -f 'beam.* -s rabbit [b]oot'") }

	config("")
	s.Apply()
	equal(t, "the members", strings.Join(s.cluster().Members, " "), "r1@box r2@box")

	s.scene("the user's commands restart them")
	before := strings.Fields(brokers())
	config(`restart_triggers = { n = "1" }`)
	s.Apply()
	for _, pid := range strings.Fields(brokers()) {
		if pid == before[0] || pid == before[1] {
			t.Errorf("process %s was not restarted", pid)
		}
	}
	s.quiet()
}

func TestRAMNodes(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	nodes := s.start(lab.Spec{Version: mnesia}, "a", "b")
	s.extra["a"] = []string{"ram = true"}
	s.declare(nodes)
	s.converge()
	equal(t, "the RAM nodes", asJSON(s.cluster().Status["ram_nodes"]), `["rabbit@a"]`)
	s.expectStatus(s.cluster().Status, nodes[0])
	s.declare(nodes[:1], "allow_majority_change = true")
	s.refused("Only RAM nodes would remain")
	s.extra["a"] = []string{"ram = false"}
	s.declare(nodes)
	s.converge("change the node type of rabbit@a")
	equal(t, "the RAM nodes", asJSON(s.cluster().Status["ram_nodes"]), `[]`)

	s.Destroy()
	s.extra["d"] = []string{"ram = true"}
	s.declare(s.start(lab.Spec{Version: khepri}, "c", "d"))
	s.refused("RAM node is not possible", "runs on Khepri")
}

func TestFormationByDiscovery(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	s.Write(`
data "rabbitmq_peer_discovery_config" "main" {
  classic_config = { nodes = ["rabbit@a", "rabbit@b", "rabbit@c"] }
}
output "config" { value = data.rabbitmq_peer_discovery_config.main.config }`)
	s.Apply()
	spec := lab.Spec{Cookie: "shared", Config: s.Run("output", "-raw", "config").Stdout}
	const discovery = `formation = "discovery"`

	s.scene("the provider waits for the nodes, and joins none itself")
	nodes := s.Launch(spec, "a", "b", "c")
	s.declare(nodes, discovery)
	s.converge()
	equal(t, "the number of joins", s.timesLogged("join rabbit"), 0)

	s.scene("a node that booted apart is a split")
	s.declare(append(s.start(lab.Spec{Cookie: "shared"}, "d"), nodes...), discovery)
	s.refused("Nodes form separate clusters", "The side of rabbit@d is blank", "runs only at a node's first boot")

	s.scene("a removal warns of discovery, and a refresh of the node's return")
	s.declare(nodes[:2], discovery)
	s.expect(s.converge("forget rabbit@c"), 0, "Peer discovery may bring the node back")
	nodes[2].Stop()
	nodes[2].Boot()
	nodes[2].AwaitBoot()
	s.quiet("A removed node is a member again")
}

func TestDeadNodeWhoseNameTimesOut(t *testing.T) {
	needs(t, "WIDE")
	// Nothing answers at this resolver, so each lookup of the dead node stalls its peers.
	s, nodes := formed(t, lab.Spec{DNS: "127.0.0.1"}, "a", "b", "c")
	nodes[0].Publish("orders", 5)
	nodes[2].Remove()
	s.declare(nodes[:2], `timeouts = { update = "10m" }`)
	const resolver = `{inet_db:res_option(lookup), element(1, inet_hosts:gethostbyname("c")), whereis(terraform_cluster_names)}`
	before := nodes[0].Eval(resolver)
	s.converge("forget rabbit@c")
	equal(t, "the messages", nodes[1].Count("orders"), 5)
	for _, node := range nodes[:2] {
		s.eventually("the resolver is as it was", func() bool { return node.Eval(resolver) == before })
	}
}
