package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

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
	nodes[2].Pause()
	idle.add("a frozen node", measured("plan", "-detailed-exitcode"))
	nodes[2].Unpause()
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
	grow := apply(nodes...)

	s.Destroy()
	for _, node := range nodes {
		node.Remove()
	}
	apply(s.start(benchSpec, strings.Fields("n1 n2 n3 n4 n5 n6 n7 n8 n9")...)...)
	plan("9 nodes")

	b.Log("A plan with nothing to do")
	idle.report(b, "3 nodes", "9 nodes", "10,000 queues", "a frozen node")
	b.Log("Swap a node")
	swap.report(b, "50 quorum queues", "500 quorum queues")
	b.Logf("Add a node beside 10,000 queues: %.1f s", grow.Seconds())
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
