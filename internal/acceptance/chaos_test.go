package acceptance

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func numberFromEnv(name string, byDefault uint64) uint64 {
	number, _ := strconv.ParseUint(os.Getenv("RABBITMQ_CLUSTER_TEST_"+name), 10, 64)
	return cmp.Or(number, byDefault)
}

// TestChaos makes random changes with a fault during each. The seed fixes the
// changes and the faults, though not where in a step each fault lands.
func TestChaos(t *testing.T) {
	needs(t, "CHAOS")
	seed := numberFromEnv("SEED", rand.Uint64N(1e9))
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		t.Logf("repeat with RABBITMQ_CLUSTER_TEST_SEED=%d", seed)
		spec.Layout = lab.Package
		c := newChaos(t, spec, rand.New(rand.NewPCG(seed, uint64(len(spec.Version)))))
		c.plantLoss()
		for round := range numberFromEnv("ROUNDS", 50) {
			c.round(round + 1)
		}
		t.Logf("%d confirmed messages, none lost; %d faults landed while the apply ran", c.confirmed, c.landed)
	})
}

type chaos struct {
	*story
	spec   lab.Spec
	random *rand.Rand
	// spares are outside the cluster.
	members, spares     []*lab.Node
	rotations, restarts int
	confirmed, landed   int
}

var chaosQueues = []string{"orders", "payments", "events"}

func newChaos(t *testing.T, spec lab.Spec, random *rand.Rand) *chaos {
	s := newStory(t)
	nodes := s.start(spec, "a", "b", "c", "d")
	c := &chaos{story: s, spec: spec, random: random, members: nodes[:3:3], spares: nodes[3:]}
	for _, node := range nodes {
		// The init script takes several seconds more for each restart.
		s.extra[node.Host] = []string{`start_command = ["/lab/machine.sh", "start_server"]`, `stop_command = ["/lab/machine.sh", "signal_server", "TERM"]`}
	}
	c.write()
	s.Apply()
	nodes[0].Declare("orders", lab.Quorum, nil)
	nodes[1].Declare("payments", lab.Quorum, nil)
	nodes[2].Declare("events", lab.Stream, nil)
	return c
}

func (c *chaos) write() {
	c.withCookie = []string{fmt.Sprintf(`rotation_id = "%d"`, c.rotations), `timeouts = { update = "100s" }`}
	c.declare(c.members, fmt.Sprintf(`restart_triggers = { n = "%d" }`, c.restarts))
}

func (c *chaos) purge() {
	c.members[0].Eval(`[{ok, _} = rabbit_amqqueue:purge(Q) || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) =:= rabbit_quorum_queue]`)
}

// plantLoss shows that the check of each round can fail.
func (c *chaos) plantLoss() {
	traffic := c.StartPublisher(c.members, chaosQueues...)
	traffic.Stop()
	c.purge()
	if missing := traffic.Missing(c.members[0]); len(missing["orders"]) == 0 || len(missing["events"]) > 0 {
		c.Fatalf("after a purge of the quorum queues, the checker misses %v", missing)
	}
}

func (c *chaos) round(number uint64) {
	traffic := c.StartPublisher(slices.Concat(c.members, c.spares), chaosQueues...)
	change := c.change()
	victim := c.members[c.random.IntN(len(c.members))]
	fault := []string{"kill Terraform", "kill", "partition", "freeze", "drop SSH"}[c.random.IntN(5)]
	steps, lasts := 1+c.random.IntN(change.steps), time.Duration(500+c.random.IntN(2500))*time.Millisecond
	c.scene(fmt.Sprintf("round %d: %s; %s (%s) at step %d", number, change.label, fault, victim.Host, steps))

	c.write()
	before := len(c.steps())
	apply := c.StartApply()
	for len(c.steps()) < before+steps && !apply.Exited() {
		time.Sleep(20 * time.Millisecond)
	}
	if !apply.Exited() {
		c.landed++
	}
	c.inject(fault, victim, apply, lasts)
	if apply.Wait().ExitCode != 0 || fault == "kill" {
		c.Apply()
	}
	c.eventually("every member runs", func() bool { return !slices.ContainsFunc(c.members, func(n *lab.Node) bool { return !n.Running() }) })
	// Replicas that waited for the node are added now.
	if fault == "kill" {
		c.Apply()
	}
	c.settled()
	c.expectReplicas(3, chaosQueues...)
	c.confirmed += traffic.Stop().Confirmed
	// A stream is read only through a node that has a replica.
	reader := replicasOf(c.members[0])["events"][c.random.IntN(3)]
	traffic.Verify(c.members[slices.IndexFunc(c.members, func(n *lab.Node) bool { return n.Name == reader })])
	// A quorum queue drops a message that has been read and put back 20 times.
	c.purge()
	// A stream cannot be purged, and a long one makes each new replica slow.
	if number%10 == 0 {
		c.members[0].Eval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"events">>)), rabbit_amqqueue:delete(Q, false, false, <<"test">>)`)
		c.members[0].Declare("events", lab.Stream, amqp.Table{"x-initial-cluster-size": 3})
	}
}

type change struct {
	label string
	// steps is about how many the change takes.
	steps int
}

func (c *chaos) change() change {
	join := func() *lab.Node {
		node := c.spares[0]
		c.members, c.spares = append(c.members, node), c.spares[1:]
		return node
	}
	leave := func(among int) *lab.Node {
		i := c.random.IntN(among)
		node := c.members[i]
		c.members, c.spares = slices.Delete(slices.Clone(c.members), i, i+1), append(c.spares, node)
		return node
	}
	switch dice := c.random.IntN(20); {
	case dice < 1:
		c.restarts++
		return change{"restart", 15}
	case dice < 5:
		c.rotations++
		return change{"rotate", 1}
	case dice < 8:
		node := c.members[c.random.IntN(len(c.members))]
		node.Replace(c.spec)
		node.AwaitBoot()
		return change{"replace " + node.Host, 8}
	case len(c.spares) == 0:
		return change{"remove " + leave(4).Host, 5}
	case dice < 14:
		return change{"add " + join().Host, 5}
	}
	return change{"swap in " + join().Host + " for " + leave(3).Host, 9}
}

// inject causes a fault, and heals it.
func (c *chaos) inject(fault string, victim *lab.Node, apply *lab.Process, lasts time.Duration) {
	everyone := slices.Concat(c.members, c.spares)
	switch fault {
	case "kill Terraform":
		apply.Kill()
	case "kill":
		victim.Kill()
		time.Sleep(lasts)
		victim.Boot()
	case "partition":
		victim.Cut(slices.DeleteFunc(everyone, func(n *lab.Node) bool { return n == victim })...)
		time.Sleep(lasts)
		victim.Heal()
	case "freeze":
		victim.Pause()
		time.Sleep(lasts)
		victim.Unpause()
	case "drop SSH":
		for _, node := range everyone {
			dropSSH(node)
		}
	}
}
