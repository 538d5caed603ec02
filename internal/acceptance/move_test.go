package acceptance

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// pace is the time between a steady sender's messages.
const pace = 4 * time.Millisecond

// moving is a cluster in which queues go from one node to another.
type moving struct {
	*story
	source, target, other *lab.Node
}

func specFor(version string) lab.Spec {
	spec := lab.Spec{Version: version}
	if version == "4.3" {
		spec.Config = "deprecated_features.permit.transient_nonexcl_queues = true\n"
	}
	return spec
}

func newMoving(t testing.TB, from, to string) moving {
	t.Helper()
	s := newStory(t)
	var nodes []*lab.Node
	if from == to {
		nodes = s.start(specFor(from), "a", "c", "b")
	} else {
		nodes = s.start(specFor(from), "a", "c")
		flags := nodes[0].Eval(`string:join([atom_to_list(F) || F <- maps:keys(rabbit_feature_flags:list(enabled))], ",")`)
		newer := specFor(to)
		newer.Env = map[string]string{"RABBITMQ_FEATURE_FLAGS": strings.Trim(flags, `"`)}
		nodes = append(nodes, s.start(newer, "b")...)
	}
	s.declare(nodes)
	s.Apply()
	return moving{story: s, source: nodes[0], other: nodes[1], target: nodes[2]}
}

func (m moving) back() moving { return moving{m.story, m.target, m.source, m.other} }

func (m moving) transfers(queues ...string) []broker.Transfer {
	transfers := make([]broker.Transfer, len(queues))
	for i, queue := range queues {
		transfers[i] = broker.Transfer{Queue: broker.NewQueueID("/", queue), To: broker.NodeName(m.target.Name)}
	}
	return transfers
}

func (m moving) tryMove(queues ...string) (map[broker.QueueID]string, error) {
	return m.direct(m.source).MoveQueues(m.Context(), m.transfers(queues...))
}

func (m moving) move(queues ...string) {
	m.Helper()
	if failures, err := m.tryMove(queues...); err != nil || len(failures) > 0 {
		m.Fatalf("the move failed: %v %v", failures, err)
	}
}

func (m moving) expectRefusal(queue, reason string) {
	m.Helper()
	failures, err := m.tryMove(queue)
	if why := failures[broker.NewQueueID("/", queue)]; err != nil || !strings.Contains(why, reason) {
		m.Fatalf("the move of %s gave %q and %v, want %q", queue, why, err, reason)
	}
	m.expectHome(m.source, queue)
}

func (m moving) expectHome(node *lab.Node, queues ...string) {
	m.Helper()
	replicas := m.inventoryOf(node, broker.InventoryScope{}).Replicas
	for _, queue := range queues {
		equal(m, "the state of "+queue+" on "+node.Name, replicas[broker.NewQueueID("/", queue)].State, broker.Leader)
	}
}

// leftovers lists a node's modules of a move, and its queue processes and directories that no record accounts for.
const leftovers = `begin
	Own = [Q || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) =:= rabbit_classic_queue, amqqueue:qnode(Q) =:= node()],
	Parts = lists:sum([case rabbit_misc:table_lookup(amqqueue:get_arguments(Q), <<"x-max-priority">>) of {_, Max} -> Max + 1; _ -> 1 end || Q <- Own]),
	{ok, Sup} = rabbit_amqqueue_sup_sup:find_for_vhost(<<"/">>),
	Directories = filelib:wildcard(rabbit_vhost:msg_store_dir_path(<<"/">>) ++ "/queues/*"),
	[M || {M, _} <- code:all_loaded(), lists:prefix("terraform", atom_to_list(M))] ++
		[processes || length(supervisor:which_children(Sup)) > length(Own)] ++ [directories || length(Directories) > Parts]
end`

func (m moving) expectNoLeftovers() {
	m.Helper()
	for _, node := range m.declared {
		for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(200 * time.Millisecond) {
			left := node.Eval(leftovers)
			if left == "[]" {
				break
			}
			if time.Now().After(deadline) {
				m.Fatalf("%s is left with %s", node.Name, left)
			}
		}
	}
}

var crashReport = regexp.MustCompile(`(?i).*(crasher:|Generic server .* terminating|Restarting crashed).*(\n.*){0,12}`)

func (m moving) expectNoCrash() {
	m.Helper()
	for _, node := range m.declared {
		if report := crashReport.FindString(m.Docker("logs", node.Container)); report != "" {
			m.Fatalf("%s logged a crash:\n%s", node.Name, report)
		}
	}
}

func TestMoveQueues(t *testing.T) {
	m := newMoving(t, khepri, khepri)
	m.keepsEverything()
	m.underTraffic(2)
	m.expectNoLeftovers()
	m.expectNoCrash()
}

func TestMoveQueuesOnOtherVersions(t *testing.T) {
	needs(t, "WIDE")
	for _, versions := range [][2]string{
		{"3.10.8", "3.10.8"}, {"3.12.13", mnesia}, {mnesia, mnesia}, {mnesia, "4.0.5"}, {"4.1.3", khepri}, {khepri, "4.3"}, {"4.3", "4.3"},
	} {
		t.Run(versions[0]+"-"+versions[1], func(t *testing.T) {
			m := newMoving(t, versions[0], versions[1])
			m.keepsEverything()
			if versions[0] == versions[1] {
				m.underTraffic(2)
			} else {
				m.underTraffic(1)
			}
			m.expectNoLeftovers()
			m.catchesUp()
			m.expectNoCrash()
			m.outlivesRestart()
			if versions[0] == versions[1] {
				m.retiresTarget()
			}
		})
	}
}

// underTraffic moves queues there and back while clients on every node use them.
func (m moving) underTraffic(moves int) {
	m.scene("under traffic")
	queues := []string{"backlog", "drained", "large"}
	for _, queue := range queues {
		m.source.Declare(queue, lab.Classic, nil)
	}
	// One publish reaches two queues of a node by another way than it reaches one.
	channel := m.channel(m.source)
	m.must(channel.QueueBind("backlog", "", "amq.fanout", false, nil))
	m.must(channel.QueueBind("drained", "", "amq.fanout", false, nil))

	both := m.other.StartSender(lab.Load{Exchange: "amq.fanout", Size: 10, Interval: pace})
	senders := map[string][]*lab.Sender{
		"backlog": {both, m.source.StartSender(lab.Load{Key: "backlog", Size: 1024, Count: 10000}).Wait()},
		"drained": {both},
		"large":   {m.source.StartSender(lab.Load{Key: "large", Size: 20000, Count: 300}).Wait()},
	}
	for _, node := range m.declared {
		senders["backlog"] = append(senders["backlog"], node.StartSender(lab.Load{Key: "backlog", Size: 100, Interval: pace, Transient: node == m.other}))
		senders["drained"] = append(senders["drained"], node.StartSender(lab.Load{Key: "drained", Size: 100, Interval: pace, Unconfirmed: node != m.target}))
	}
	senders["large"] = append(senders["large"], m.target.StartSender(lab.Load{Key: "large", Size: 20000, Interval: 3 * pace}))
	receivers := map[string]*lab.Receiver{
		"backlog": m.other.StartReceiver("backlog", pace/4),
		"drained": m.target.StartReceiver("drained", 0),
		"large":   m.source.StartReceiver("large", 5*pace),
	}

	for way := m; moves > 0; way, moves = way.back(), moves-1 {
		way.move(queues...)
		way.expectHome(way.target, queues...)
		m.scene("moved to " + way.target.Name)
	}
	for _, queue := range queues {
		for _, sender := range senders[queue] {
			sender.Stop()
		}
	}
	for _, queue := range queues {
		m.Logf("%s delivered %d messages twice", queue, receivers[queue].Verify(senders[queue]...))
		m.eventually(queue+" is empty", func() bool { return depth(m.other, queue) == "0" })
	}
}

// depth counts a queue's messages, also those that are not acknowledged.
func depth(node *lab.Node, queue string) string {
	return node.Eval(fmt.Sprintf(`begin {ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<%q>>)),
		[{messages, Count}] = rabbit_amqqueue:info(Q, [messages]), Count end`, queue))
}

// outlivesRestart also has the target start the queues that were moved and then emptied.
func (m moving) outlivesRestart() {
	m.scene("a restart of the new home")
	m.source.Declare("kept", lab.Classic, nil)
	small := m.source.StartSender(lab.Load{Key: "kept", Size: 100, Count: 5000}).Wait()
	large := m.source.StartSender(lab.Load{Key: "kept", Size: 20000, Count: 50}).Wait()
	m.move("kept")
	m.target.Eval("rabbit:stop(), rabbit:start()")
	equal(m, "the number of duplicates", m.target.StartReceiver("kept", 0).Verify(small, large), 0)
}

// retiresTarget has Terraform move every queue that the target has been given.
func (m moving) retiresTarget() {
	m.scene("the new home retires")
	m.target.Declare("last", lab.Classic, nil)
	backlog := m.other.StartSender(lab.Load{Key: "last", Size: 1024, Count: 2000}).Wait()
	steady := m.other.StartSender(lab.Load{Key: "last", Size: 100, Interval: 5 * pace})
	m.extra[m.target.Host] = []string{"retire = true"}
	m.declare(m.declared)
	m.Apply()
	equal(m, "the number of members", len(membersOf(m.source)), 2)
	equal(m, "the number of duplicates", m.source.StartReceiver("last", 0).Verify(backlog, steady), 0)
	m.quiet()
}
