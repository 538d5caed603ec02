package acceptance

import (
	"context"
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// at has a node evaluate action when a move first calls one of its functions
// there. The caller, which action sees as Pid, is suspended meanwhile.
func at(node *lab.Node, function, action string) {
	node.Eval(fmt.Sprintf(`is_pid(spawn(fun() ->
		group_leader(whereis(init), self()),
		Find = fun Again() ->
			case [M || M <- erlang:loaded(), lists:prefix("terraform", atom_to_list(M)), erlang:module_loaded(M)] of
				[Found] -> Found;
				[] -> timer:sleep(5), Again()
			end
		end,
		Pattern = {Find(), %s, '_'},
		process_flag(priority, high),
		true = erlang:trace_pattern(Pattern, true, [{meta, self()}]) > 0,
		receive {trace_ts, Pid, call, _, _} -> catch erlang:suspend_process(Pid), %s end
	end))`, function, action))
}

// meanwhile moves a queue, and runs do while the move is paused after its first batch.
func (m moving) meanwhile(ctx context.Context, queue string, do func()) error {
	at(m.source, "progress", "register(paused_move, self()), receive go -> ok end")
	source, transfers, ended := m.direct(m.source), m.transfers(queue), make(chan error, 1)
	go func() {
		failures, err := source.MoveQueues(ctx, transfers)
		if len(failures) > 0 {
			err = fmt.Errorf("the move failed: %v", failures)
		}
		ended <- err
	}()
	m.eventually("the move is under way", func() bool { return m.source.Eval("is_pid(whereis(paused_move))") == "true" })
	do()
	m.source.Eval("paused_move ! go")
	return <-ended
}

// catchesUp changes a queue on disk behind the copy and ahead of it, across the index's segments.
func (m moving) catchesUp() {
	m.scene("a queue changes during its copy")
	const queue = "changing"
	m.source.Declare(queue, lab.Classic, amqp.Table{"x-queue-mode": "lazy"})
	channel := m.channel(m.source)
	m.put(channel, queue, "first")
	m.source.Publish(queue, 1500)
	before := m.source.StartSender(lab.Load{Key: queue, Size: 10, Count: 5000}).Wait()
	var after *lab.Sender
	m.must(m.meanwhile(m.Context(), queue, func() {
		first := m.get(channel, queue)
		for range 1500 {
			m.must(m.get(channel, queue).Ack(false))
		}
		m.must(first.Reject(true))
		after = m.source.StartSender(lab.Load{Key: queue, Size: 10, Count: 5000}).Wait()
	}))
	equal(m, "the number of messages", depth(m.target, queue), "10001")
	equal(m, "the first message", word(m.get(channel, queue)), "first*")
	equal(m, "the number of duplicates", m.target.StartReceiver(queue, 0).Verify(before, after), 0)
}

func halt(node *lab.Node) string {
	return fmt.Sprintf(`rpc:call('%s', erlang, halt, [137, [{flush, false}]])`, node.Name)
}

// interrupted breaks the move of a new queue, and requires that another finishes it with nothing lost.
func (m moving) interrupted(queue string, interrupt func()) {
	m.Helper()
	m.scene(queue)
	m.source.Declare(queue, lab.Classic, nil)
	small := m.source.StartSender(lab.Load{Key: queue, Size: 100, Count: 5000}).Wait()
	large := m.source.StartSender(lab.Load{Key: queue, Size: 20000, Count: 20}).Wait()
	publisher := m.StartPublisher([]*lab.Node{m.other}, queue)
	interrupt()
	m.move(queue)
	m.expectHome(m.target, queue)
	publisher.Verify(m.other)
	m.other.StartReceiver(queue, 0).Verify(small, large)
	m.expectNoLeftovers()
}

func (m moving) killed(victim, watched *lab.Node, function string) {
	m.Helper()
	queue := fmt.Sprintf("%s dies when %s is at %s", victim.Host, watched.Host, function)
	m.interrupted(queue, func() {
		at(watched, function, halt(victim))
		failures, err := m.tryMove(queue)
		m.Logf("the move gave %v and %v", failures, err)
		m.eventually(victim.Name+" is dead", func() bool { return m.Docker("inspect", "-f", "{{.State.Running}}", victim.Container) == "false" })
		victim.Boot()
		victim.AwaitBoot()
	})
}

func TestMoveSurvivesTheDeathOfItsSource(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		m := newMoving(t, spec.Version, spec.Version)
		m.killed(m.source, m.target, "sync_files")
		m.killed(m.source, m.target, "verify")
		m.killed(m.source, m.target, "take_over")
		m.killed(m.source, m.source, "discard")
	})
}

func TestMoveSurvivesTheDeathOfItsTarget(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		m := newMoving(t, spec.Version, spec.Version)
		m.killed(m.target, m.target, "sync_files")
		m.killed(m.target, m.source, "rename_owner")
		m.killed(m.target, m.source, "discard")
	})
}

func TestMoveUnderStrain(t *testing.T) {
	needs(t, "WIDE")
	m := newMoving(t, khepri, khepri)

	m.interrupted("the job is ended", func() {
		at(m.source, "caught_up", "terraform_cluster_job ! deadline, timer:sleep(200)")
		_, err := m.tryMove("the job is ended")
		expectPermanent(t, err, "did not finish")
		m.expectHome(m.source, "the job is ended")
		m.expectNoLeftovers()
	})

	m.interrupted("the caller goes", func() {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		equal(t, "whether the call failed", m.meanwhile(ctx, "the caller goes", cancel) != nil, true)
		m.eventually("the job has ended", func() bool { return m.source.Eval("whereis(terraform_cluster_job)") == "undefined" })
		m.expectHome(m.target, "the caller goes")
	})

	m.interrupted("the link breaks", func() {
		at(m.source, "ask", fmt.Sprintf("timer:sleep(200), disconnect_node('%[1]s'), timer:sleep(1000), net_adm:ping('%[1]s')", m.target.Name))
		m.expectRefusal("the link breaks", m.target.Name)
	})

	// The boot deletes a copy that the source has been told is whole.
	m.interrupted("the target restarts", func() {
		at(m.source, "ask", fmt.Sprintf("timer:sleep(200), rpc:call('%[1]s', rabbit, stop, []), rpc:call('%[1]s', rabbit, start, [])", m.target.Name))
		m.expectRefusal("the target restarts", m.target.Name)
	})

	m.interrupted("the target has no room", func() {
		const queue = "the target has no room"
		m.target.Eval("rabbit_disk_monitor:set_disk_free_limit(1 bsl 60)")
		equal(t, "whether a node under an alarm has room", m.inventoryOf(m.target, broker.InventoryScope{}).Room.Disk > 0, false)
		m.expectRefusal(queue, "disk alarm")
		m.target.Eval("rabbit_disk_monitor:set_disk_free_limit(50000000)")
	})

	m.scene("the queue is deleted")
	m.source.Declare("deleted", lab.Classic, nil)
	m.source.Publish("deleted", 100)
	at(m.source, "caught_up", `{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"deleted">>)), rabbit_amqqueue:delete(Q, false, false, <<"test">>)`)
	m.move("deleted")
	_, found := m.inventoryOf(m.target, broker.InventoryScope{}).Replicas[broker.NewQueueID("/", "deleted")]
	equal(t, "whether the deleted queue is back", found, false)
	m.expectNoLeftovers()

	m.scene("publishers do not pause")
	m.source.Declare("flooded", lab.Classic, nil)
	senders := []*lab.Sender{
		m.source.StartSender(lab.Load{Key: "flooded"}),
		m.other.StartSender(lab.Load{Key: "flooded", Unconfirmed: true}),
		m.target.StartSender(lab.Load{Key: "flooded", Transient: true}),
	}
	m.move("flooded")
	for _, sender := range senders {
		sender.Stop()
	}
	equal(t, "the number of duplicates", m.target.StartReceiver("flooded", 0).Verify(senders...), 0)
}

func TestMoveRefusals(t *testing.T) {
	needs(t, "WIDE")
	immovable := func(m moving, queue, reason string) {
		m.Helper()
		if why := m.inventoryOf(m.source, broker.InventoryScope{}).Replicas[broker.NewQueueID("/", queue)].Immovable; !strings.Contains(why, reason) {
			m.Fatalf("the inventory says %q of %s, want %q", why, queue, reason)
		}
		m.expectRefusal(queue, reason)
	}
	t.Run("queues", func(t *testing.T) {
		m := newMoving(t, mnesia, mnesia)
		m.source.CLI("rabbitmq-plugins", "enable", "rabbitmq_federation")
		m.source.Ctl("set_policy", "mirror", "^mirrored$", `{"ha-mode":"exactly","ha-params":1}`)
		m.source.Ctl("set_policy", "federate", "^federated$", `{"federation-upstream-set":"all"}`)
		m.source.Declare("mirrored", lab.Classic, nil)
		m.source.Declare("federated", lab.Classic, nil)
		_, err := m.channel(m.source).QueueDeclare("exclusive", false, false, true, false, amqp.Table{})
		m.must(err)
		immovable(m, "mirrored", "a policy mirrors it")
		immovable(m, "federated", "federation")
		immovable(m, "exclusive", "it ends with its connection")
	})
	t.Run("3.9", func(t *testing.T) {
		m := newMoving(t, "3.9.9", "3.9.9")
		m.source.Declare("old", lab.Classic, nil)
		immovable(m, "old", "runs 3.9.9")
	})
}
