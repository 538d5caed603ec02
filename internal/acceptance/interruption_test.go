package acceptance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// during starts an apply and returns once it has logged a step with the given text.
func (s *story) during(step string) *lab.Process {
	s.Helper()
	before := len(s.steps())
	apply := s.StartApply()
	for !slices.ContainsFunc(s.steps()[before:], func(line string) bool { return strings.Contains(line, " "+step) }) {
		if apply.Exited() {
			s.Fatalf("the apply ended before %q:\n%s", step, apply.Wait().Raw)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return apply
}

func (s *story) timesLogged(step string) int {
	return len(slices.DeleteFunc(s.steps(), func(line string) bool { return !strings.Contains(line, " "+step) }))
}

func TestInterruptions(t *testing.T) { onKhepriFirst(t, interruptions) }

func interruptions(t *testing.T, spec lab.Spec) {
	spec.Layout = lab.Package
	s, nodes := formed(t, spec, "a", "b", "c")
	d := s.start(spec, "d")[0]
	traffic := s.traffic(nodes[1], nodes[2])
	s.declare([]*lab.Node{nodes[1], nodes[2], d})

	s.scene("Terraform is interrupted during the reset")
	apply := s.during("reset rabbit@d")
	apply.Interrupt()
	equal(t, "the exit code", apply.Wait().ExitCode, 1)

	s.scene("it is killed during the join, which goes on and is not repeated")
	apply = s.during("join rabbit@d")
	s.eventually("the join runs", func() bool { return d.Eval("whereis(terraform_cluster_job)") != "undefined" })
	apply.Kill()

	s.scene("the connections drop during the removal")
	apply = s.during("forget rabbit@a")
	for _, node := range append(nodes, d) {
		dropSSH(node)
	}
	s.expect(apply.Wait(), 0)
	s.settled()
	equal(t, "the number of joins", s.timesLogged("join rabbit@d"), 1)
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(d)
}

func TestTerragruntUnitsTakeTurns(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, terragruntUnitsTakeTurns)
}

func terragruntUnitsTakeTurns(t *testing.T, spec lab.Spec) {
	s := newStory(t)
	nodes := s.start(spec, "mq1", "mq2", "mq3", "mq4")
	nodes[0].Declare("orders", lab.Quorum, nil)
	nodes[0].Declare("events", lab.Stream, nil)
	traffic := s.traffic(nodes[0])
	if err := os.CopyFS(s.Dir, os.DirFS("../../examples/terragrunt")); err != nil {
		t.Fatal(err)
	}
	s.Env = append(s.Env, "TG_TF_PATH="+s.CLI, "CONTAINER_PREFIX="+strings.TrimSuffix(nodes[0].Container, "mq1"))
	terragrunt := filepath.Join(lab.Tool(t, "terragrunt", "1.0.6"), "terragrunt")
	runAll := func(args ...string) lab.Output {
		return s.Exec(terragrunt, append([]string{"run", "--all", "--non-interactive", "--no-color", "--parallelism", "4", "--"}, args...)...)
	}

	s.expect(runAll("apply"), 0)
	for _, node := range nodes {
		equal(t, "the members", strings.Join(membersOf(node), " "), strings.Join(namesOf(nodes), " "))
	}
	if s.timesLogged("wait: Another run holds the cluster's lock") == 0 {
		t.Error("the two memberships did not meet at the lock")
	}
	s.expect(runAll("plan", "-detailed-exitcode"), 0)
	s.expect(runAll("destroy"), 0)
	equal(t, "the members", strings.Join(membersOf(nodes[0]), " "), strings.Join(namesOf(nodes[:2]), " "))
	traffic.Verify(nodes[1])
}

// dropSSH ends the sessions of the lab's own user. There may be none.
func dropSSH(node *lab.Node) {
	_, _ = node.TryShell("for session in $(pgrep -u ops -x sshd); do kill -KILL $session; done")
}
