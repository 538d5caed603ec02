package migration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
)

func queueOn(name string, kind broker.QueueKind, nodes ...broker.NodeName) broker.Queue {
	return broker.Queue{ID: broker.NewQueueID("/", name), Kind: kind, Nodes: nodes}
}

func TestASourceIsEmptyOnlyIfEveryQueueSaysSo(t *testing.T) {
	leads := func(messages int) broker.Replica { return broker.Replica{State: broker.Leader, Messages: &messages} }
	copied := func(to string, left int) broker.Replica {
		return broker.Replica{State: broker.Leader, Messages: new(9), Uncopied: map[string]int{to: left}}
	}
	for title, c := range map[string]struct {
		queue broker.Queue
		a, b  broker.Replica
		want  string
	}{
		"empty":                      {queueOn("q", broker.Classic), leads(0), broker.Replica{}, "0 pending, 0 unreadable, 0 staying"},
		"counted by its leader":      {queueOn("q", broker.Quorum), broker.Replica{State: broker.Ready, Messages: new(0)}, leads(3), "3 pending, 0 unreadable, 0 staying"},
		"with no leader":             {queueOn("q", broker.Quorum), broker.Replica{State: broker.Ready, Messages: new(0)}, broker.Replica{}, "0 pending, 1 unreadable, 0 staying"},
		"with two leaders":           {queueOn("q", broker.Quorum), leads(0), leads(0), "0 pending, 1 unreadable, 0 staying"},
		"with no count":              {queueOn("q", broker.Classic), broker.Replica{State: broker.Leader}, broker.Replica{}, "0 pending, 1 unreadable, 0 staying"},
		"a stream that was copied":   {queueOn("q", broker.Stream), copied("target", 0), broker.Replica{}, "0 pending, 0 unreadable, 0 staying"},
		"copied to another cluster":  {queueOn("q", broker.Stream), copied("other", 0), broker.Replica{}, "9 pending, 0 unreadable, 0 staying"},
		"named by the server":        {queueOn("amq.gen-1", broker.Classic), leads(1), broker.Replica{}, "0 pending, 0 unreadable, 1 staying"},
		"of a type from some plugin": {queueOn("q", broker.Foreign), leads(1), broker.Replica{}, "0 pending, 0 unreadable, 1 staying"},
	} {
		left := assess([]broker.Queue{c.queue}, inventories{
			"a": {Replicas: map[broker.QueueID]broker.Replica{c.queue.ID: c.a}}, "b": {Replicas: map[broker.QueueID]broker.Replica{c.queue.ID: c.b}},
		}, "target")
		if got := fmt.Sprintf("%d pending, %d unreadable, %d staying", left.messages(), len(left.unreadable), len(left.staying)); got != c.want {
			t.Errorf("%s: %s, want %s", title, got, c.want)
		}
	}
}

func TestNoQueueGetsMoreThanFits(t *testing.T) {
	var left backlog
	for _, name := range []string{"free", "half", "full", "failing"} {
		left.pending = append(left.pending, pending{queueOn(name, broker.Classic), "a", 10})
	}
	id := func(name string) broker.QueueID { return broker.NewQueueID("/", name) }
	got := left.consign(map[broker.QueueID]broker.Capacity{id("half"): {Messages: new(int64(5))}, id("full"): {Messages: new(int64(0))}},
		func(queue broker.QueueID) bool { return queue != id("failing") })
	if want := []broker.Consignment{{Queue: id("free"), Messages: 10}, {Queue: id("half"), Messages: 5}}; !slices.Equal(got["a"], want) {
		t.Errorf("the consignments are %v, want %v", got, want)
	}
}

func TestWhatADirectoryIsTheSourceOf(t *testing.T) {
	held := &broker.Inventory{Queues: []broker.Queue{
		queueOn("own", broker.Classic, "a"), queueOn("elsewhere", broker.Classic, "b"), queueOn("sole", broker.Quorum, "a"),
		queueOn("shared", broker.Quorum, "a", "b"), queueOn("deleted", broker.Stream, "a", "b"), queueOn("hollow", broker.Quorum, "a"),
	}}
	held.EmptyReplicas = []broker.QueueID{held.Queues[5].ID}
	if old := choose("a", held, broker.Names{"a", "b"}, false, nil); len(old.stuck) != 2 || len(old.recovery.Gone) > 0 {
		t.Errorf("a version that cannot force a group leaves out %q, and gives up %s", old.stuck, old.recovery.Gone)
	}
	held.CanForceQueues, held.CanForceCoordinator = true, true
	for isOwn, want := range map[bool]string{true: "own sole deleted, forcing 1", false: "own sole shared deleted, forcing 2"} {
		chosen := choose("a", held, broker.Names{"a", "b"}, isOwn, map[broker.QueueID]broker.QueueKind{held.Queues[2].ID: broker.Quorum, held.Queues[3].ID: broker.Quorum})
		var names []string
		for _, queue := range (&restored{skipped: chosen.skipped}).pick(held.Queues) {
			_, name := queue.ID.Parts()
			names = append(names, name)
		}
		if got := fmt.Sprintf("%s, forcing %d", strings.Join(names, " "), len(chosen.recovery.Queues)); got != want || len(chosen.absent) != 1 {
			t.Errorf("into its own cluster (%t): %s, want %s; absent are %q", isOwn, got, want, chosen.absent)
		}
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		"amqp://mq1": "{mq1 5672 false}", "amqps://[::1]/\r\n": "{::1 5671 true}", "amqp://10.0.0.1:5000": "{10.0.0.1 5000 false}",
		"mq1:5672": "", "http://mq1:80": "", "amqp://user:secret@mq1": "", "amqp://mq1/vhost": "", "amqp://mq1:70000": "", "": "",
	} {
		address, err := ParseAddress(text)
		if want == "" && (err == nil || strings.Contains(err.Error(), "secret")) || want != "" && fmt.Sprint(address) != want {
			t.Errorf("%q gives %v and %v, want %q", text, address, err, want)
		}
	}
	plain, local := broker.Listener{Protocol: "amqp", Interface: "[::]", Port: 5672}, broker.Listener{Protocol: "amqp/ssl", Interface: "127.0.0.1", Port: 5671}
	for want, listeners := range map[string][]broker.Listener{
		"{mq1 5672 false}":     {local, plain, {Protocol: "mqtt", Interface: "0.0.0.0", Port: 1883}},
		"{10.0.0.1 5671 true}": {plain, {Protocol: "amqp/ssl", Interface: "10.0.0.1", Port: 5671}},
	} {
		if got, _ := addressOf("rabbit@mq1", listeners); fmt.Sprint(got) != want {
			t.Errorf("%v gives %v, want %s", listeners, got, want)
		}
	}
}
