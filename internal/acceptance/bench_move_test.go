package acceptance

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

func newMoveBench(b *testing.B) moving {
	s := newStory(b)
	nodes := s.start(lab.Spec{Version: khepri, Plugins: []string{"rabbitmq_shovel"}}, "a", "b")
	s.declare(nodes)
	s.Apply()
	return moving{story: s, source: nodes[0], target: nodes[1]}
}

func (m moving) timedMove(queues ...string) time.Duration {
	began := time.Now()
	m.move(queues...)
	return time.Since(began)
}

// watchMemory returns a function that gives the most MB that the node's VM has had since, above what it has now.
func (m moving) watchMemory(node *lab.Node) func() int {
	node.Eval(`begin [erlang:garbage_collect(P) || P <- processes()], Before = erlang:memory(total),
		Watch = fun Again(Most) -> receive {tell, To} -> To ! {most, Most - Before} after 20 -> Again(max(Most, erlang:memory(total))) end end,
		register(memory_watch, spawn(fun() -> Watch(Before) end)) end`)
	return func() int {
		megabytes, err := strconv.Atoi(node.Eval(`begin memory_watch ! {tell, self()}, receive {most, Bytes} -> Bytes div 1000000 end end`))
		m.must(err)
		return megabytes
	}
}

func BenchmarkMoveBacklog(b *testing.B) {
	m := newMoveBench(b)
	m.source.Declare("backlog", lab.Classic, nil)
	filled := 0
	var took time.Duration
	for _, size := range []int{100_000, 1_000_000} {
		filling := m.watchMemory(m.source)
		m.source.StartSender(lab.Load{Key: "backlog", Size: 1024, Count: size - filled}).Wait()
		filled = size
		published, source, target := filling(), m.watchMemory(m.source), m.watchMemory(m.target)
		took = m.timedMove("backlog")
		b.Logf("%7d messages: %5.1f s, +%d MB on the source and +%d MB on the target; publishing them took +%d MB",
			size, took.Seconds(), source(), target(), published)
		equal(b, "the number of messages", depth(m.target, "backlog"), strconv.Itoa(size))
		m = m.back()
	}
	shovelled := m.shovel("backlog", "shovelled", filled)
	b.Logf("the shovel: %.1f s, %.1fx that of the move", shovelled.Seconds(), shovelled.Seconds()/took.Seconds())
	m.back().pauses("shovelled")
}

// shovel runs on the source with its defaults, over direct connections, which spare it the protocol.
func (m moving) shovel(from, to string, count int) time.Duration {
	m.target.Declare(to, lab.Classic, nil)
	began := time.Now()
	m.source.Eval(fmt.Sprintf(`ok = rabbit_runtime_parameters:set(<<"/">>, <<"shovel">>, <<"bench">>, [{<<"src-uri">>, <<"amqp://">>},
		{<<"src-queue">>, <<%q>>}, {<<"dest-uri">>, <<"amqp://">>}, {<<"dest-queue">>, <<%q>>}], none)`, from, to))
	for depth(m.target, to) != strconv.Itoa(count) {
		if time.Since(began) > 10*time.Minute {
			m.Fatal("the shovel did not finish")
		}
		time.Sleep(time.Second / 2)
	}
	return time.Since(began)
}

// pauses moves a queue while it, and another queue of each node, are published to.
func (m moving) pauses(queue string) {
	load := func(key string) lab.Load { return lab.Load{Key: key, Size: 1024, Interval: 5 * time.Millisecond} }
	m.source.Declare("on the source", lab.Classic, nil)
	m.target.Declare("on the target", lab.Classic, nil)
	moved := m.target.StartSender(load(queue))
	source, target := m.target.StartSender(load("on the source")), m.source.StartSender(load("on the target"))
	took := m.timedMove(queue)
	m.Logf("under publishers: %.1f s; the longest wait for a confirm was %.2f s, and %.2f s on other queues",
		took.Seconds(), moved.Stop().Seconds(), max(source.Stop(), target.Stop()).Seconds())
}

func BenchmarkMoveManyQueues(b *testing.B) {
	m := newMoveBench(b)
	channel := m.channel(m.source)
	for _, count := range []int{1, 100, 1000} {
		queues := make([]string, count)
		for i := range queues {
			queues[i] = fmt.Sprintf("%d of %d", i, count)
			_, err := channel.QueueDeclare(queues[i], true, false, false, false, nil)
			m.must(err)
			m.put(channel, queues[i], "0 1 2 3 4 5 6 7 8 9")
		}
		b.Logf("%4d queues: %.1f s", count, m.timedMove(queues...).Seconds())
		m.expectHome(m.target, queues...)
	}
}
