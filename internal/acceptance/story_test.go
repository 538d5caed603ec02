package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

const (
	khepri = "4.2.5"
	mnesia = "3.13.7"
	newest = "4.3"

	theCluster = "rabbitmq_cluster.main"
	theCookie  = "rabbitmq_erlang_cookie.main"
)

func needs(t testing.TB, variable string) {
	t.Helper()
	if os.Getenv("RABBITMQ_CLUSTER_TEST_"+variable) != "1" {
		t.Skipf("run by make %s", strings.ToLower(variable))
	}
}

func wide() bool { return os.Getenv("RABBITMQ_CLUSTER_TEST_WIDE") == "1" }

// onBothStores runs a test on Khepri and on Mnesia.
func onBothStores(t *testing.T, test func(*testing.T, lab.Spec)) {
	t.Helper()
	t.Run("khepri", func(t *testing.T) { test(t, lab.Spec{Version: khepri}) })
	t.Run("mnesia", func(t *testing.T) { test(t, lab.Spec{Version: mnesia}) })
}

// onKhepriFirst leaves Mnesia to make wide, to keep make test short.
func onKhepriFirst(t *testing.T, test func(*testing.T, lab.Spec)) {
	t.Helper()
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		if spec.Version == mnesia {
			needs(t, "WIDE")
		}
		test(t, spec)
	})
}

// story is an operator with one workspace and some machines.
type story struct {
	testing.TB
	*lab.Lab
	*lab.Workspace
	// extra holds more attributes for a node, by host.
	extra map[string][]string
	// withCookie also declares rabbitmq_erlang_cookie, with these attributes.
	withCookie []string
	declared   []*lab.Node
	log        string
	began      time.Time
}

func newStory(t testing.TB, options ...lab.Option) *story {
	t.Helper()
	l := lab.New(t, options...)
	s := &story{TB: t, Lab: l, extra: map[string][]string{}, began: time.Now(), log: filepath.Join(t.TempDir(), "provider.log")}
	s.newWorkspace()
	t.Cleanup(func() {
		if steps := s.steps(); t.Failed() {
			t.Logf("the provider's last steps:\n%s", strings.Join(steps[max(0, len(steps)-40):], "\n"))
		}
	})
	return s
}

// newWorkspace goes on in a directory with no state.
func (s *story) newWorkspace() {
	s.Workspace = s.Lab.Workspace()
	s.Env = append(s.Env, "TF_LOG_PROVIDER=INFO", "TF_LOG_PATH="+s.log)
}

var loggedStep = regexp.MustCompile(`(?m)^\S+T(\S+)Z \[INFO\] .* progress: \[[^]]+\] (?:step \d+[^:]*: )?(.*)$`)

// steps returns what the provider has logged, each line with its time.
func (s *story) steps() []string {
	text, _ := os.ReadFile(s.log)
	var steps []string
	for _, match := range loggedStep.FindAllStringSubmatch(string(text), -1) {
		steps = append(steps, match[1]+" "+match[2])
	}
	return steps
}

// scene marks a part of a story, which depends on the parts before it.
func (s *story) scene(title string) {
	s.Helper()
	s.Logf("[%3.0f s] %s", time.Since(s.began).Seconds(), title)
}

func (s *story) start(spec lab.Spec, hosts ...string) []*lab.Node {
	s.Helper()
	return s.Lab.Start(spec, hosts...)
}

func (s *story) nodesHCL(nodes []*lab.Node) string {
	var text strings.Builder
	for _, node := range nodes {
		fmt.Fprintf(&text, "    %q = %s\n", node.Name, node.HCL(s.extra[node.Host]...))
	}
	return "{\n" + text.String() + "  }"
}

func (s *story) clusterHCL(nodes []*lab.Node, attributes ...string) string {
	text := "locals {\n  nodes = " + s.nodesHCL(nodes) + "\n}\n"
	if s.withCookie != nil {
		text += "resource \"rabbitmq_erlang_cookie\" \"main\" {\n  nodes = local.nodes\n  " + strings.Join(s.withCookie, "\n  ") + "\n}\n"
		attributes = append(attributes, "depends_on = ["+theCookie+"]")
	}
	if !slices.ContainsFunc(attributes, func(a string) bool { return strings.HasPrefix(a, "timeouts") }) {
		attributes = append(attributes, `timeouts = { create = "100s", update = "100s", delete = "100s" }`)
	}
	return text + "resource \"rabbitmq_cluster\" \"main\" {\n  nodes = local.nodes\n  " + strings.Join(attributes, "\n  ") + "\n}\n"
}

// declare writes the configuration.
func (s *story) declare(nodes []*lab.Node, attributes ...string) {
	s.Helper()
	s.declared = slices.Clone(nodes)
	s.Write(s.clusterHCL(nodes, attributes...))
}

func consent(nodes ...*lab.Node) string {
	names, _ := json.Marshal(namesOf(nodes))
	return "allow_data_loss_on = " + string(names)
}

func namesOf(nodes []*lab.Node) []string {
	names := make([]string, len(nodes))
	for i, node := range nodes {
		names[i] = node.Name
	}
	slices.Sort(names)
	return names
}

func (s *story) expect(output lab.Output, exitCode int, texts ...string) lab.Output {
	s.Helper()
	if output.ExitCode != exitCode {
		s.Fatalf("exit code %d, want %d:\n%s", output.ExitCode, exitCode, output.Raw)
	}
	for _, text := range texts {
		if !strings.Contains(output.Text, text) {
			s.Fatalf("the output lacks %q:\n%s", text, output.Raw)
		}
	}
	return output
}

func (s *story) refused(texts ...string) { s.Helper(); s.expect(s.Plan(), 1, texts...) }

// quiet requires an empty plan, with any given warnings.
func (s *story) quiet(texts ...string) lab.Output { s.Helper(); return s.expect(s.Plan(), 0, texts...) }

// converge plans, requires the given operations, applies that plan, and checks
// the outcome. It returns what the apply printed.
func (s *story) converge(operations ...string) lab.Output {
	s.Helper()
	plan := s.expect(s.Plan(), 2)
	if planned := headlines(s.Operations(theCluster)); len(operations) > 0 && !slices.Equal(planned, operations) {
		s.Fatalf("operations are %q, want %q\n%s", planned, operations, plan.Raw)
	}
	applied := s.expect(s.Run("apply", lab.PlanFile), 0)
	s.settled()
	return applied
}

// headlines drops what operations say after their colon.
func headlines(operations []string) []string {
	for i, operation := range operations {
		operations[i], _, _ = strings.Cut(operation, ": ")
	}
	return operations
}

// settled requires the declared members, no replica on another node, and an empty plan.
func (s *story) settled() {
	s.Helper()
	want := namesOf(s.declared)
	for _, node := range s.declared {
		if got := membersOf(node); !slices.Equal(got, want) {
			s.Fatalf("%s has the members %v, want %v", node.Name, got, want)
		}
	}
	for queue, replicas := range replicasOf(s.declared[0]) {
		if strays := slices.DeleteFunc(replicas, func(name string) bool { return slices.Contains(want, name) }); len(strays) > 0 {
			s.Fatalf("%s has replicas on %v, which are not members", queue, strays)
		}
	}
	s.quiet()
}

var nodeName = regexp.MustCompile(`[\w-]+@[\w.-]+`)

func sortedNames(text string) []string {
	return slices.Sorted(slices.Values(nodeName.FindAllString(text, -1)))
}

func membersOf(node *lab.Node) []string {
	return sortedNames(node.Eval(`try rabbit_nodes:list_members() catch error:undef -> rabbit_mnesia:cluster_nodes(all) end`))
}

// replicasOf returns the replicas of each quorum queue and stream.
func replicasOf(node *lab.Node) map[string][]string {
	printed := node.Eval(`[lists:flatten(io_lib:format("<~s ~w>", [element(4, amqqueue:get_name(Q)),
		case amqqueue:get_type_state(Q) of #{nodes := #{} = Uids} -> maps:keys(Uids); #{nodes := Names} -> Names end]))
		|| Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) =/= rabbit_classic_queue]`)
	replicas := map[string][]string{}
	for _, match := range regexp.MustCompile(`<(\S+) ([^>]*)>`).FindAllStringSubmatch(printed, -1) {
		replicas[match[1]] = sortedNames(match[2])
	}
	return replicas
}

func (s *story) expectReplicas(size int, queues ...string) {
	s.Helper()
	replicas := replicasOf(s.declared[0])
	for _, queue := range queues {
		if len(replicas[queue]) != size {
			s.Fatalf("%s has the replicas %v, want %d", queue, replicas[queue], size)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func (s *story) eventually(what string, check func() bool) {
	s.Helper()
	for deadline := time.Now().Add(90 * time.Second); !check(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

// awaitStuckBoot waits until a plan says that the node waits for these peers, and why. Only
// its VM knows why. Before that listens, a plan names the peers from a file, and then for a
// moment it cannot name them.
func (s *story) awaitStuckBoot(node *lab.Node, peers ...*lab.Node) {
	s.Helper()
	waits := fmt.Sprintf("%s is booting, and waits for %s", node.Name, strings.Join(namesOf(peers), ", "))
	s.eventually(waits, func() bool { return strings.Contains(s.Plan().Text, waits+" (") })
}

// formed returns a story with a cluster, a quorum queue and a stream.
func formed(t testing.TB, spec lab.Spec, hosts ...string) (*story, []*lab.Node) {
	t.Helper()
	s := newStory(t)
	nodes := s.start(spec, hosts...)
	s.declare(nodes)
	s.Apply()
	nodes[0].Declare("orders", lab.Quorum, nil)
	nodes[0].Declare("events", lab.Stream, nil)
	return s, nodes
}

func (s *story) traffic(nodes ...*lab.Node) *lab.Publisher {
	s.Helper()
	return s.StartPublisher(nodes, "orders", "events")
}

func cookieOf(node *lab.Node) string { return node.Shell("cat " + node.Install().CookieFile) }

// incarnation changes when the VM or the application restarts.
func incarnation(node *lab.Node) string {
	return node.Eval(`{os:getpid(), pid_to_list(whereis(rabbit_sup))}`)
}

type clusterState struct {
	ID      string         `json:"id"`
	Members []string       `json:"members"`
	Status  map[string]any `json:"status"`
	// MovedAside has the size of each copy, by node.
	MovedAside map[string]map[string]int `json:"moved_aside"`
}

func (s *story) cluster() clusterState {
	s.Helper()
	var state clusterState
	s.State(theCluster, &state)
	return state
}
