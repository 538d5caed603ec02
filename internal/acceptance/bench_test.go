package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// The baselines restart the service. Debian's init script needs the cookie that
// Ansible has just replaced, so they get one that signals, as systemd can.
var benchSpec = lab.Spec{Layout: lab.Package, Version: khepri, Files: map[string]string{"/etc/init.d/rabbitmq-server": `#!/bin/sh
[ "$1" = start ] || /lab/machine.sh signal_server TERM
[ "$1" = stop ] || /lab/machine.sh start_server
`}}

// timings holds the runs of each contender.
type timings map[string][]time.Duration

func (t timings) add(name string, took time.Duration) { t[name] = append(t[name], took) }

func (t timings) median(name string) float64 {
	return slices.Sorted(slices.Values(t[name]))[len(t[name])/2].Seconds()
}

func (t timings) report(b *testing.B, base string, others ...string) {
	b.Logf("%-28s %6.2f s of %v", base, t.median(base), t[base])
	for _, other := range others {
		b.Logf("%-28s %6.2f s, %.2fx that of %s", other, t.median(other), t.median(other)/t.median(base), base)
	}
}

// newBench returns a story that does not log, as users do not.
func newBench(b *testing.B) *story {
	s := newStory(b)
	s.withCookie = []string{}
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") })
	return s
}

func BenchmarkBesideThePeers(b *testing.B) {
	s := newBench(b)
	nodes := s.start(benchSpec, "rabbit1", "rabbit2", "rabbit3")
	playbook := filepath.Join(lab.Tool(b, "ansible-core", "2.20.3"), "ansible-playbook")
	peers := baselines{s, nodes, playbook}
	form, idle := timings{}, timings{}
	fresh := func() {
		for _, node := range nodes {
			node.Replace(benchSpec)
		}
		for _, node := range nodes {
			node.AwaitBoot()
		}
	}
	formed := func(took time.Duration) time.Duration {
		equal(b, "the number of members", len(membersOf(nodes[2])), 3)
		return took
	}
	for run := range 3 {
		if run > 0 {
			fresh()
		}
		s.declare(nodes)
		s.Run("state", "rm", theCluster, theCookie)
		form.add("provider", formed(s.Apply().Took))
		for range 3 {
			idle.add("provider", s.expect(s.Run("plan", "-detailed-exitcode"), 0).Took)
			idle.add("Terraform's own work", s.expect(s.Run("plan", "-detailed-exitcode", "-refresh=false"), 0).Took)
		}
		fresh()
		form.add("Ansible", formed(peers.ansible()))
		idle.add("Ansible", peers.ansible())
		fresh()
		form.add("remote-exec", formed(peers.remoteExec()))
		fresh()
		form.add("RabbitMQ's own work", formed(ownWork(nodes)))
	}
	b.Log("Form three nodes whose cookies differ")
	form.report(b, "provider", "Ansible", "remote-exec", "RabbitMQ's own work")
	b.Log("A plan with nothing to do")
	idle.report(b, "provider", "Ansible", "Terraform's own work")
}

// ownWork is a live cookie change and two joins in turn, timed inside the VMs.
func ownWork(nodes []*lab.Node) time.Duration {
	cookie := cookieOf(nodes[0])
	var total time.Duration
	for _, node := range nodes[1:] {
		micros, _ := strconv.Atoi(node.Eval(fmt.Sprintf(`element(1, timer:tc(fun() ->
			File = %q, ok = file:delete(File), ok = file:write_file(File, %q), ok = file:change_mode(File, 8#400),
			erlang:set_cookie(node(), '%[2]s'), ok = rabbit_db_cluster:join('%s', disc) end))`, node.Install().CookieFile, cookie, nodes[0].Name)))
		total += time.Duration(micros) * time.Microsecond
	}
	return total
}

type baselines struct {
	*story
	nodes    []*lab.Node
	playbook string
}

// workspace copies a baseline, with one more file.
func (b baselines) workspace(baseline, file, content string) *lab.Workspace {
	w := b.Lab.Workspace()
	if err := os.CopyFS(w.Dir, os.DirFS("testdata/"+baseline)); err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(w.Dir, file), []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
	return w
}

func (b baselines) ansible() time.Duration {
	inventory := "[rabbitmq]\n"
	for _, node := range b.nodes {
		inventory += fmt.Sprintf("%s ansible_host=%s ansible_port=%d ansible_user=ops\n", node.Host, node.SSH().Host, node.SSH().Port)
	}
	w := b.workspace("ansible", "inventory.ini", inventory)
	w.Env = append(w.Env, "RABBITMQ_COOKIE=benchmark", "LC_ALL=C.UTF-8", "ANSIBLE_HOST_KEY_CHECKING=False", "ANSIBLE_SSH_COMMON_ARGS=-o UserKnownHostsFile=/dev/null")
	return b.expect(w.Exec(b.playbook, "--private-key", w.KeyFile, "cluster.yml"), 0).Took
}

func (b baselines) remoteExec() time.Duration {
	variables := fmt.Sprintf("cookie = \"benchmark\"\nssh_key_file = %q\nnodes = {\n", b.KeyFile)
	for _, node := range b.nodes {
		variables += fmt.Sprintf("%s = { host = %q, port = %d, id = \"1\" }\n", node.Host, node.SSH().Host, node.SSH().Port)
	}
	return b.workspace("remote-exec", "terraform.tfvars", variables+"}\n").Apply().Took
}

func BenchmarkAtScale(b *testing.B) {
	s := newBench(b)
	nodes := s.start(benchSpec, "a", "b", "c", "d")
	peak := 0
	measured := func(args ...string) time.Duration {
		process := s.Workspace.Start(args...)
		for !process.Exited() {
			peak = max(peak, providerMemory())
			time.Sleep(50 * time.Millisecond)
		}
		return s.expect(process.Wait(), 0).Took
	}
	apply := func(nodes ...*lab.Node) time.Duration {
		s.declare(nodes, `timeouts = { update = "20m" }`)
		return measured("apply", "-auto-approve")
	}
	idle, swap := timings{}, timings{}
	plan := func(name string) {
		measured("plan")
		for range 5 {
			idle.add(name, s.expect(s.Run("plan", "-detailed-exitcode"), 0).Took)
		}
	}
	declare := func(kind lab.Kind, from, to int) {
		nodes[1].Eval(fmt.Sprintf(`Self = self(), Workers = [spawn_link(fun() -> [{new, _} = rabbit_amqqueue:declare(
			rabbit_misc:r(<<"/">>, queue, <<"%[1]s", (integer_to_binary(N))/binary>>), true, false, [{<<"x-queue-type">>, longstr, <<"%[1]s">>}], none, <<"bench">>)
			|| N <- lists:seq(%d + W, %d, 10)], Self ! done end) || W <- lists:seq(0, 9)], [receive done -> ok end || _ <- Workers]`, kind, from, to))
	}

	apply(nodes[:3]...)
	plan("3 nodes")
	declare(lab.Quorum, 1, 50)
	swap.add("50 quorum queues", apply(nodes[1:]...))
	for from := 51; from < 500; from += 50 {
		declare(lab.Quorum, from, from+49)
	}
	swap.add("500 quorum queues", apply(nodes[:3]...))
	s.settled()
	s.expectReplicas(3, "quorum1", "quorum500")
	for from := 1; from < 9500; from += 500 {
		declare(lab.Classic, from, from+499)
	}
	plan("10,000 queues")
	// A change reads every queue, which is the most memory that the provider needs.
	apply(nodes...)

	s.Destroy()
	for _, node := range nodes {
		node.Remove()
	}
	apply(s.start(benchSpec, strings.Fields("n1 n2 n3 n4 n5 n6 n7 n8 n9")...)...)
	plan("9 nodes")

	b.Log("A plan with nothing to do")
	idle.report(b, "3 nodes", "9 nodes", "10,000 queues")
	b.Log("Swap a node")
	swap.report(b, "50 quorum queues", "500 quorum queues")
	b.Logf("The provider's peak memory: %d MB", peak>>10)
}

var highWaterMark = regexp.MustCompile(`(?s)^Name:\s+terraform-provi.*VmHWM:\s+(\d+)`)

// providerMemory returns the most that a running provider has held, in KiB.
func providerMemory() (peak int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		status, _ := os.ReadFile(path)
		if match := highWaterMark.FindSubmatch(status); match != nil {
			size, _ := strconv.Atoi(string(match[1]))
			peak = max(peak, size)
		}
	}
	return peak
}
