package converge_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

// A lease is renewed while the lock is still being asked for elsewhere.
func TestASlowNodeDoesNotEndTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines, nodes := sim.New(broker.Khepri), sim.Named("a", "b")
		machines.Happen("cluster a b")
		machines.Inject("rabbit@b", "Lock", 1, sim.Stall)
		var run sync.WaitGroup
		defer run.Wait()
		run.Go(func() {
			apply(t.Context(), machines, plan.Goal{Mode: plan.Apply, Nodes: nodes, ClusterID: "id1", Name: "x"}, quiet)
		})
		time.Sleep(plan.Lease + 10*time.Second)
		if machines.Client().Node("rabbit@a").Observe(t.Context()).Lock == "" {
			t.Error("the lock has ended")
		}
	})
}

type unlockable struct{ converge.Node }

func (unlockable) Lock(context.Context, string, time.Duration) (bool, error) {
	return false, broker.Permanent(errors.New("the node answers as rabbit@z"))
}

func TestAHoldSaysWhyItCannotLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := sim.New(broker.Khepri)
		machines.Happen("alone a")
		fleet := machines.Client().Fleet(sim.Named("a"))
		fleet.Nodes["rabbit@a"] = unlockable{fleet.Nodes["rabbit@a"]}
		hold := fleet.Hold(t.Context())
		defer hold.Close(t.Context())
		if _, wait := hold.Look(t.Context()); wait == nil || !strings.Contains(wait.Detail, "rabbit@z") {
			t.Errorf("got %+v", wait)
		}
	})
}

// hooked runs a function before each request for the lock.
type hooked struct {
	converge.Node
	beforeLock func()
}

func (n hooked) Lock(ctx context.Context, token string, lease time.Duration) (bool, error) {
	n.beforeLock()
	return n.Node.Lock(ctx, token, lease)
}

func TestARunThatLosesTheFirstNodeLeavesTheRestToTheWinner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines := sim.New(broker.Khepri)
		machines.Happen("cluster a b")
		fleet := machines.Client().Fleet(sim.Named("a", "b"))
		fleet.Nodes["rabbit@a"] = hooked{fleet.Nodes["rabbit@a"], func() {
			_, _ = machines.Client().Node("rabbit@a").Lock(t.Context(), "winner", plan.Lease)
		}}
		fleet.Nodes["rabbit@b"] = hooked{fleet.Nodes["rabbit@b"], func() { t.Error("the loser asks for the second node") }}
		hold := fleet.Hold(t.Context())
		defer hold.Close(t.Context())
		if _, wait := hold.Look(t.Context()); wait == nil {
			t.Error("the loser has the lock")
		}
	})
}

func TestARunGoesOnAsSoonAsItsSiblingEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		machines, nodes, siblings := sim.New(broker.Khepri), sim.Named("a", "b"), &converge.Siblings{}
		machines.Happen("cluster a b")
		rename := func(name string, progress converge.Progress) time.Time {
			fleet := machines.Client().Fleet(nodes)
			fleet.Siblings = siblings
			if outcome := fleet.Converge(t.Context(), plan.Goal{Mode: plan.Apply, Nodes: nodes, ClusterID: "id1", Name: name}, progress); len(outcome.Refusals) > 0 {
				t.Errorf("got %+v", outcome.Refusals)
			}
			return time.Now()
		}
		began := time.Now()
		alone := rename("alone", logged(quiet)).Sub(began)
		first := make(chan time.Time)
		go func() { first <- rename("slow", logged(func(string) { time.Sleep(time.Minute) })) }()
		time.Sleep(time.Second)
		if took := rename("next", logged(quiet)).Sub(<-first); took > alone+time.Millisecond {
			t.Errorf("the second run ends %s after the first, and takes %s alone", took, alone)
		}
	})
}
