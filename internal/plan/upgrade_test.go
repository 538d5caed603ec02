package plan

import (
	"errors"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
)

func TestUpgradeProblems(t *testing.T) {
	const name = "rabbit@a"
	disable := func(flag string) func(*Node) {
		return func(n *Node) { n.Flags[flag] = broker.Flag{Stability: broker.Stable} }
	}
	use := func(feature broker.Feature) func(*Node) {
		return func(n *Node) { n.Inventory.Deprecated = []broker.Use{{Feature: feature, Label: []byte("the user")}} }
	}
	transient := func(n *Node) { n.Inventory.Queues = []broker.Queue{{ID: broker.NewQueueID("/", "scratch")}} }
	for _, c := range []struct {
		from, erlang, to string
		change           func(*Node)
		want             string
	}{
		{"3.13.7", "26.2.5", "4.2.5", nil, ""},
		{"3.13.7", "26.2.5", "4.2.5", disable("khepri_db"), ""},
		{"4.2.5", "27.3", "4.2.1", nil, ""},
		{"4.2.5", "27", "4.3", nil, ""},
		{"3.13.7", "27.3", "4.3", nil, "cannot go straight to 4.3: upgrade to 4.2 first"},
		{"3.9.9", "26.2", "3.13.7", nil, "upgrade to 3.10 first"},
		{"3.11.2", "25.3", "3.12", nil, "upgrade to 3.11.18 or a later patch first"},
		{"4.2.5", "26.2", "3.13.7", nil, "cannot go back"},
		{"4.3.6", "27.3", "5.0", nil, "newer than this provider"},
		{"3.13.7", "26.2", "4.1.3", func(n *Node) { n.Store = broker.Khepri }, "the Khepri of RabbitMQ 3.13"},
		{"3.13.7", "26.2.5", "4.2", nil, "needs Erlang 27.0 or later, and would get 26.2.5"},
		{"3.13.7", "26.2.5", "4.2", func(n *Node) { n.Host = &broker.Host{Installed: broker.Release{Erlang: "27.1"}} }, ""},
		{"4.2.5", "28.1", "4.3.5", nil, "supports Erlang up to 27"},
		{"3.13.7", "26.2", "4.2.5", disable("message_containers"), "requires the feature flags message_containers"},
		{"4.2.5", "27.3", "4.3", disable("khepri_db"), "requires the feature flags khepri_db"},
		{"4.2.5", "27.3", "4.3", func(n *Node) { n.Flags = nil }, "flags cannot be read"},
		{"3.13.7", "26.2", "4.0.5", use(broker.Mirroring), "no mirrored classic queues (the user)"},
		{"3.12.13", "26.2", "3.13.7", use(broker.Mirroring), ""},
		{"3.13.7", "26.2", "4.2.5", func(n *Node) { n.Inventory.Deprecated = nil }, "policies of rabbit@a cannot be read"},
		{"4.2.5", "27.3", "4.3", use(broker.MasterLocator), "x-queue-master-locator"},
		{"4.2.5", "27.3", "4.3", use(broker.QueueVersion1), "x-queue-version 1"},
		{"4.1.3", "27.3", "4.2.5", transient, ""},
		{"4.2.5", "27.3", "4.3", transient, `(queue "scratch" in vhost "/")`},
		{"4.2.5", "27.3", "4.3", func(n *Node) { transient(n); n.Inventory.Queues[0].Exclusive = true }, ""},
		{"4.2.5", "27.3", "4.3", func(n *Node) { transient(n); n.Permitted = []broker.Feature{broker.TransientQueues} }, ""},
		{"4.2.5", "27.3", "4.3", func(n *Node) { n.RAMNodes = Names{name} }, "no RAM nodes"},
		{"4.2.5", "27.3", "4.3", func(n *Node) { n.Members = Names{name, "rabbit@b"} }, "rabbit@b cannot be checked"},
		{"4.2.5", "27.3", "4.3", func(n *Node) { n.Phase = broker.Down }, "form 0 clusters"},
		{"4.2.5", "27.3", "4.3", func(n *Node) { n.Inventory, n.InventoryProblem = nil, errors.New("late") }, "cannot be read: late"},
	} {
		node := Node{
			Observation: broker.Observation{
				Phase: broker.Running, Members: Names{name}, Version: c.from, ErlangVersion: c.erlang, Store: broker.Mnesia, Flags: map[string]broker.Flag{},
			},
			Inventory: &broker.Inventory{Deprecated: []broker.Use{}},
		}
		if c.change != nil {
			c.change(&node)
		}
		got := World{name: node}.UpgradeProblems(broker.Release{RabbitMQ: c.to})
		if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
			t.Errorf("%s on Erlang %s to %s has the problems %q, want %q", c.from, c.erlang, c.to, got, c.want)
		}
	}
}

func TestAFlagThatNeedsAHeldOneIsHeld(t *testing.T) {
	flag := func(needs ...string) broker.Flag { return broker.Flag{Stability: broker.Stable, DependsOn: needs} }
	world := World{"rabbit@a": {Observation: broker.Observation{
		Phase: broker.Running, Members: Names{"rabbit@a"}, ClusterID: "id",
		Flags: map[string]broker.Flag{"free": flag(), "held": flag("free"), "child": flag("held"), "grandchild": flag("child")},
	}, Inventory: &broker.Inventory{}}}
	var enabled []string
	for _, step := range Plan(world, Goal{Mode: Preview, Nodes: Names{"rabbit@a"}, ClusterID: "id", Flags: EnableFlags, HeldFlags: []string{"held"}}).Steps {
		if enable, is := step.(EnableFlag); is {
			enabled = append(enabled, enable.Flag)
		}
	}
	if strings.Join(enabled, " ") != "free" {
		t.Errorf("the plan enables %q", enabled)
	}
}
