package acceptance

import (
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestFormGrowAndShrink(t *testing.T) {
	onBothStores(t, formGrowAndShrink)
	t.Run("debian", func(t *testing.T) {
		needs(t, "WIDE")
		formGrowAndShrink(t, lab.Spec{Layout: lab.Package})
	})
}

var copyNote, asidePath = regexp.MustCompile(`is now at .*? on its machine`), regexp.MustCompile(`/\S+\.aside-\S+Z`)

// copiesNamedBy returns where an apply says that it has moved data aside to.
func copiesNamedBy(applied lab.Output) []string {
	return asidePath.FindAllString(strings.Join(copyNote.FindAllString(applied.Text, -1), " "), -1)
}

func formGrowAndShrink(t *testing.T, spec lab.Spec) {
	s := newStory(t)
	nodes := s.start(spec, "a", "b", "c", "d")
	a, b, c, d := nodes[0], nodes[1], nodes[2], nodes[3]
	s.withCookie = []string{}

	s.scene("the side with data survives the formation, though it is not the first by name")
	b.Declare("orders", lab.Quorum, nil)
	b.Declare("events", lab.Stream, nil)
	b.Declare("single", lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 1})
	b.Publish("single", 5)
	seedBefore, traffic := incarnation(b), s.traffic(b, a, c)
	s.declare(nodes[:3], `name = "orders; $(x) 'ü'"`)
	s.converge()
	equal(t, "the seed", incarnation(b), seedBefore)
	s.expectReplicas(3, "orders", "events")
	s.expectReplicas(1, "single")
	s.expectStatus(s.cluster().Status, a)
	equal(t, "the name", s.cluster().Status["cluster_name"], any("orders; $(x) 'ü'"))
	equal(t, "the cookie", cookieOf(a), cookieOf(b))

	s.scene("a joiner with messages is refused, and keeps even its cookie")
	d.Declare("precious", lab.Classic, nil)
	d.Publish("precious", 7)
	ownCookie := cookieOf(d)
	s.declare(nodes)
	s.expect(s.TryApply(), 1, "Joining would erase data", `classic queue "precious" in vhost "/", with 7 messages`)
	equal(t, "the joiner's cookie", cookieOf(d), ownCookie)
	equal(t, "the joiner's messages", d.Count("precious"), 7)

	s.scene("the home of a classic queue is refused, and so is that of a sole replica")
	b.Declare("local", lab.Classic, nil)
	bind(t, b, "local", "amq.direct", "key")
	b.Publish("local", 3)
	s.declare([]*lab.Node{a, c, d}, consent(d))
	s.refused("Queues would be lost with the node", `"local" in vhost "/", with 3 messages`, "Change touches a majority", `"single" in vhost "/" keeps 0 of 1`)

	s.scene("with consent, one apply joins one node and forgets another")
	s.declare([]*lab.Node{a, c, d}, consent(b, d), "allow_majority_change = true")
	applied := s.converge("join rabbit@d", "forget rabbit@b", "give up data on rabbit@b", "give up data on rabbit@d")
	copies := copiesNamedBy(applied)
	equal(t, "the number of copies", len(copies), 2)
	for _, path := range copies {
		holder := map[bool]*lab.Node{true: b, false: d}[strings.Contains(path, b.Name)]
		holder.Shell("test -d " + path + "/msg_stores")
	}
	equal(t, "whether the leaver runs", b.Running(), false)
	s.expectReplicas(3, "orders", "events")
	s.expectReplicas(1, "single")
	equal(t, "the sole replica's messages", a.Count("single"), 5)
	equal(t, "the classic queue's messages", a.Count("local"), 0)
	equal(t, "its bindings", a.Eval(`[K || {binding, _, K, _, _} <- rabbit_binding:list_explicit()] =:= [<<"key">>]`), "true")
	a.Eval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"local">>)), rabbit_amqqueue:delete(Q, false, false, <<"test">>)`)
	s.quiet("Consent has been used up")
	traffic.Verify(d)

	s.scene("a dead node is forgotten, and a removed one joins again")
	dead := c
	if replicasOf(a)["single"][0] == c.Name {
		dead = d
	}
	alive := map[*lab.Node]*lab.Node{c: d, d: c}[dead]
	traffic = s.traffic(a, alive)
	dead.Remove()
	s.quiet("Node cannot be reached")
	s.declare([]*lab.Node{a, b, alive})
	s.converge("join rabbit@b", "forget "+dead.Name)
	s.expectReplicas(3, "orders", "events")
	traffic.Verify(b)

	s.scene("destroy leaves the cluster alone, and a new state adopts it untouched")
	before, id, cookie := incarnation(a)+incarnation(b), s.cluster().ID, cookieOf(a)
	s.Destroy()
	s.converge()
	equal(t, "the nodes", incarnation(a)+incarnation(b), before)
	equal(t, "the ID", s.cluster().ID, id)
	equal(t, "the cookie", cookieOf(a), cookie)

	s.scene("an import leads to the same")
	s.expect(s.Run("state", "rm", theCluster), 0)
	s.expect(s.Run("import", theCluster, id), 0)
	s.converge()
	equal(t, "the nodes", incarnation(a)+incarnation(b), before)
}

func bind(t *testing.T, node *lab.Node, queue, exchange, key string) {
	t.Helper()
	connection := node.Dial()
	defer func() { _ = connection.Close() }()
	channel, err := connection.Channel()
	if err == nil {
		err = channel.QueueBind(queue, key, exchange, false, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestMirroredQueues(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	nodes := s.start(lab.Spec{Version: mnesia}, "a", "b", "c")
	a, b := nodes[0], nodes[1]
	s.declare(nodes[:2])
	s.Apply()
	a.Declare("mirrored", lab.Classic, nil)
	a.Publish("mirrored", 5)
	a.Ctl("set_policy", "ha", "^mirrored$", `{"ha-mode":"all"}`)

	s.scene("a mirror that has not synchronised is no copy")
	s.declare(nodes[1:], "allow_majority_change = true")
	s.refused("Queues would be lost with the node", `"mirrored" in vhost "/", with 5 messages`)

	s.scene("one that has takes over")
	a.Ctl("sync_queue", "mirrored")
	s.converge("join rabbit@c", "forget rabbit@a")
	equal(t, "the messages", b.Count("mirrored"), 5)
}

func TestReplicasWaitForAnAbsentMember(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{}, "a", "b", "c")
	d := s.start(lab.Spec{}, "d")[0]
	s.declare(append(nodes, d))
	s.Apply()
	s.extra["d"] = []string{"maintenance = true"}
	s.declare(append(nodes, d))
	s.Apply()
	staying := []*lab.Node{nodes[0], nodes[1], d}

	s.declare(staying, "allow_majority_change = true")
	s.converge("forget rabbit@c")
	s.quiet("Queues have too few replicas", "These wait for rabbit@d", `"orders" in vhost "/" has 2 of 3`)

	clear(s.extra)
	s.declare(staying)
	s.converge("revive rabbit@d")
	s.expectReplicas(3, "orders", "events")
	equal(t, "the journal", d.Eval("rabbit_runtime_parameters:value_global(terraform_cluster_journal)"), "not_found")
}

// Each member cleans up after a node that stops, and with many queues takes long over it.
func TestQueuesThatAreDeclaredAgainOutliveTheCleanUp(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	nodes := s.start(lab.Spec{Layout: lab.Package}, "a", "b", "c")
	s.declare(nodes)
	s.Apply()
	nodes[2].Eval(`[rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>, queue, integer_to_binary(N)), true, false, [], none, <<"test">>)
		|| N <- lists:seq(1, 500)], ok`)
	s.declare(nodes[:2], consent(nodes[2]))
	s.converge()
	equal(t, "the number of queues", nodes[0].Eval("length(rabbit_amqqueue:list())"), "500")
}
