package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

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
