package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/sim"
)

func TestMain(m *testing.M) {
	sim.Seed(200)
	os.Exit(m.Run())
}

type cluster struct {
	nodes broker.Names
	zones plan.Zones
	sets  []plan.ReplicaSet
}

func drawCluster(t *rapid.T, zones int) cluster {
	c := cluster{zones: plan.Zones{}}
	for i := range rapid.IntRange(1, 9).Draw(t, "nodes") {
		name := broker.NodeName(fmt.Sprint("rabbit@", i))
		if c.nodes = append(c.nodes, name); zones > 0 {
			c.zones[name] = fmt.Sprint(rapid.IntRange(1, zones).Draw(t, "zone"))
		}
	}
	used := c.nodes[:rapid.IntRange(1, len(c.nodes)).Draw(t, "nodes in use")]
	for range rapid.IntRange(0, 30).Draw(t, "queues") {
		on := rapid.Permutation(used).Draw(t, "hosts")[:rapid.IntRange(1, min(5, len(used))).Draw(t, "replicas")]
		c.sets = append(c.sets, plan.ReplicaSet{Nodes: on.With(), Size: rapid.SampledFrom([]int{0, 3, 5}).Draw(t, "size")})
	}
	return c
}

// crowding is the most replicas that one zone's loss takes.
func (c cluster) crowding(on broker.Names) (most int) {
	for _, name := range on {
		most = max(most, len(on.Where(func(other broker.NodeName) bool { return c.zones[other] == c.zones[name] })))
	}
	return most
}

// leastCrowding tries every choice of nodes.
func (c cluster) leastCrowding(size int) int {
	least := size
	for choice := range 1 << len(c.nodes) {
		if on := c.nodes.Where(func(name broker.NodeName) bool { return choice>>slices.Index(c.nodes, name)&1 == 1 }); len(on) == size {
			least = min(least, c.crowding(on))
		}
	}
	return least
}

func (c cluster) after(shift plan.Shift) cluster {
	c.sets = slices.Clone(c.sets)
	c.sets[shift.Set].Nodes = c.sets[shift.Set].Nodes.Without(shift.From).With(shift.To)
	return c
}

func (c cluster) place() []plan.Shift { return plan.Place(c.nodes, c.zones, c.sets) }

func (c cluster) loads() map[broker.NodeName]int {
	loads := map[broker.NodeName]int{}
	for _, name := range c.nodes {
		loads[name] = 0
	}
	for _, set := range c.sets {
		for _, name := range set.Nodes {
			loads[name]++
		}
	}
	return loads
}

func TestPlacementSpreadsOverZones(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t, rapid.IntRange(1, 4).Draw(t, "zones"))
		shifts := c.place()
		if shuffled := rapid.Permutation(c.nodes).Draw(t, "order"); !slices.Equal(shifts, plan.Place(shuffled, maps.Clone(c.zones), c.sets)) {
			t.Fatal("the same cluster gives other shifts")
		}
		for _, shift := range shifts {
			before := c.sets[shift.Set].Nodes
			c = c.after(shift)
			between, now := before.With(shift.To), c.sets[shift.Set].Nodes
			switch survives := len(c.zones.Stopping(before, before)) == 0; {
			case before.Has(shift.To) || shift.From != "" && !before.Has(shift.From):
				t.Fatalf("%v cannot be done on %s", shift, before)
			case shift.From != "" && c.crowding(now) > c.crowding(before):
				t.Fatalf("%v crowds %s", shift, before)
			case survives && 2*c.crowding(between) > len(between):
				t.Fatalf("during %v, one zone has a majority of %s", shift, between)
			}
		}
		for _, set := range c.sets {
			if size := len(set.Nodes); size < min(set.Size, len(c.nodes)) || c.crowding(set.Nodes) > max((size-1)/2, c.leastCrowding(size)) {
				t.Fatalf("%+v could be spread better over %v", set, c.zones)
			}
		}
		if again := c.place(); len(again) > 0 {
			t.Fatalf("a second plan has %v", again)
		}
	})
}

func TestPlacementLevelsWithTheFewestShifts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t, 0)
		total := 0
		for i, set := range c.sets {
			c.sets[i].Size, total = 0, total+len(set.Nodes)
		}
		// The fullest nodes keep the replicas that do not divide evenly.
		needed := 0
		for i, load := range slices.Backward(slices.Sorted(maps.Values(c.loads()))) {
			needed += max(0, load-(total+i)/len(c.nodes))
		}
		shifts := c.place()
		for _, shift := range shifts {
			c = c.after(shift)
		}
		if loads := slices.Collect(maps.Values(c.loads())); slices.Max(loads)-slices.Min(loads) > 1 || len(shifts) != needed {
			t.Fatalf("%d shifts, where %d are needed, end at %v", len(shifts), needed, c.loads())
		}
	})
}

// Nine nodes in three zones, whose queues were all declared at random on the first six.
func BenchmarkPlacement(b *testing.B) {
	for _, queues := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(queues), func(b *testing.B) {
			c, random := cluster{zones: plan.Zones{}}, rand.New(rand.NewPCG(1, 1))
			for i := range 9 {
				c.nodes = append(c.nodes, broker.NodeName(fmt.Sprint("rabbit@", i)))
				c.zones[c.nodes[i]] = fmt.Sprint(i % 3)
			}
			for range queues {
				on := random.Perm(6)
				c.sets = append(c.sets, plan.ReplicaSet{Nodes: broker.Names{}.With(c.nodes[on[0]], c.nodes[on[1]], c.nodes[on[2]]), Size: 3})
			}
			for b.Loop() {
				b.ReportMetric(float64(len(c.place())), "shifts")
			}
		})
	}
}
