package converge_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

// slow answers late, though its machine answers at once.
type slow struct{ converge.Node }

func (s slow) Observe(ctx context.Context, hints ...broker.Cookie) broker.Observation {
	time.Sleep(5 * time.Second)
	return s.Node.Observe(ctx, hints...)
}

// stalledVM is a node whose machine answers, and whose VM does not.
type stalledVM struct{ converge.Node }

func (stalledVM) Ping(context.Context) error { return nil }

func TestHowLongAPlanWaitsForANode(t *testing.T) {
	for name, c := range map[string]struct {
		event   string
		prepare func(*converge.Fleet)
		want    time.Duration
	}{
		"a frozen machine":         {"frozen c", func(*converge.Fleet) {}, 1500 * time.Millisecond},
		"a frozen VM":              {"frozen c", func(f *converge.Fleet) { f.Nodes["rabbit@c"] = stalledVM{f.Nodes["rabbit@c"]} }, 7 * time.Second},
		"one that its peers hear":  {"started c", func(f *converge.Fleet) { f.Nodes["rabbit@c"] = slow{f.Nodes["rabbit@c"]} }, 5 * time.Second},
		"a look before any change": {"frozen c", func(f *converge.Fleet) { f.Recent = nil }, 7 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			machines, nodes := sim.New(broker.Khepri), sim.Named("a", "b", "c")
			machines.Happen("cluster a b c", c.event)
			fleet := machines.Client().Fleet(nodes)
			fleet.Recent = &converge.Recent{}
			c.prepare(&fleet)
			began := time.Now()
			outcome := fleet.Preview(t.Context(), plan.Goal{Mode: plan.Refresh, Nodes: nodes, ClusterID: "id1"})
			if took := time.Since(began); took.Round(time.Second/2) != c.want || outcome.Cluster == nil || (len(outcome.Warnings) > 0) != (c.event == "frozen c") {
				t.Errorf("%s: after %s, want %s, got %+v", name, took, c.want, outcome)
			}
		})
	}
}
