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

	"terraform-provider-rabbitmq/internal/lab"
)

func numberFromEnv(name string, byDefault uint64) uint64 {
	number, _ := strconv.ParseUint(os.Getenv("RABBITMQ_CLUSTER_TEST_"+name), 10, 64)
	return cmp.Or(number, byDefault)
}

// TestChaos makes random changes with a fault during each, in one batch for each version and
// shape. The seed fixes the changes and the faults, though not where in a step each fault lands.
func TestChaos(t *testing.T) {
	needs(t, "CHAOS")
	seed, batch := numberFromEnv("SEED", rand.Uint64N(1e9)), uint64(0)
	for _, version := range []string{khepri, mnesia, newest} {
		spec := lab.Spec{Version: version, Plugins: []string{"rabbitmq_mqtt"}}
		if version == mnesia {
			// By default a partition of Mnesia outlasts its cause, until an operator restarts one side.
			spec.Config = "cluster_partition_handling = autoheal\n"
		}
		for _, kind := range []struct {
			name string
			form func(*testing.T, lab.Spec) (*story, shape)
		}{{"list", formList}, {"machines", formMachines}} {
			batch++
			random := rand.New(rand.NewPCG(seed, batch))
			t.Run(version+"/"+kind.name, func(t *testing.T) {
				t.Logf("repeat with RABBITMQ_CLUSTER_TEST_SEED=%d", seed)
				c := &chaos{random: random}
				c.story, c.shape = kind.form(t, spec)
				c.run(numberFromEnv("ROUNDS", 50))
			})
		}
	}
}

// shape is one way to declare a cluster.
type shape interface {
	// change draws a change, and writes its configuration.
	change(random *rand.Rand) change
	// nodes are all that the story has, whether members or not.
	nodes() []*lab.Node
	// undisturbed runs act while Terraform makes and destroys no machine.
	undisturbed(act func())
}

type change struct {
	label string
	// steps is about how many the change takes.
	steps int
	// home is a member that gets classic queues and a retained message before the change.
	home *lab.Node
	// involved are the nodes that a fault can hit.
	involved []*lab.Node
	// verify may be nil. It checks what only this change does.
	verify func()
}

type chaos struct {
	*story
	shape             shape
	random            *rand.Rand
	confirmed, landed int
}

func (c *chaos) run(rounds uint64) {
	c.declareReplicatedQueues()
	c.plantLoss()
	long := 0
	for round := range rounds {
		lasts := time.Duration(500+c.random.IntN(2500)) * time.Millisecond
		if round%10 == 4 {
			lasts, long = longOutage, long+1
		}
		c.round(round+1, lasts)
	}
	c.Logf("%d rounds, %d with a long outage; %d faults landed while the apply ran; %d confirmed messages, none lost or out of order",
		rounds, long, c.landed, c.confirmed)
}

func (c *chaos) round(number uint64, lasts time.Duration) {
	change := c.shape.change(c.random)
	fault := c.drawFault(change, lasts)
	steps := 1 + c.random.IntN(change.steps)
	c.scene(fmt.Sprintf("round %d: %s, with queues on %s; %s at step %d", number, change.label, change.home.Host, fault, steps))
	clients := c.startClients(change.home, lasts)

	c.expect(c.Plan(), 2)
	// The log is read many times a second, so it holds this round alone.
	if err := os.Truncate(c.log, 0); err != nil {
		c.Fatal(err)
	}
	apply := c.Workspace.Start("apply", lab.PlanFile)
	for len(c.steps()) < steps && !apply.Exited() {
		time.Sleep(20 * time.Millisecond)
	}
	if !apply.Exited() {
		c.landed++
	}
	c.suffer(fault, apply)
	if first := apply.Wait(); first.ExitCode > 0 {
		c.Logf("the apply failed with %q", errorTitle.FindAllString(first.Raw, -1))
	}
	c.awaitRecovery(fault)

	// One apply has to finish the change, with no consent and nothing else added.
	if plan := c.Plan(); plan.ExitCode != 0 {
		c.expect(plan, 2)
		c.expect(c.Run("apply", lab.PlanFile), 0)
	}
	c.settled()
	if i := slices.IndexFunc(c.declared, func(node *lab.Node) bool { return !node.Running() }); i >= 0 {
		c.Fatalf("%s does not run", c.declared[i].Name)
	}
	c.expectReplicas(3, replicatedQueues...)
	c.confirmed += clients.verify()
	if change.verify != nil {
		change.verify()
	}
}

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

func without(nodes []*lab.Node, node *lab.Node) []*lab.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(other *lab.Node) bool { return other == node })
}
