package migration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

func targetOf(version string) capabilities {
	return capabilities{
		Export: broker.Export{
			Definitions: broker.Definitions{}, ExchangeTypes: []string{"direct", "topic"}, Components: []string{operatorPolicy},
			PolicyKeys: append([]string{"max-length", "queue-master-locator"}, mirroringKeys...), PermitsTransient: plan.OlderSeries(version, "4.3"),
		},
		version: version, store: broker.Mnesia,
	}
}

// TestCompare reads lines of "source" or "target", a category, and a definition. Rewrite it with -rewrite.
func TestCompare(t *testing.T) {
	datadriven.RunTest(t, "testdata/compare.txt", func(t *testing.T, d *datadriven.TestData) string {
		var version string
		d.ScanArgs(t, "to", &version)
		source, target := broker.Export{Definitions: broker.Definitions{}, HasStockGuest: d.HasArg("stock-guest")}, targetOf(version)
		if d.HasArg("filled") {
			target.filled = []broker.QueueID{broker.NewQueueID("/", "orders")}
		}
		for line := range strings.Lines(d.Input) {
			parts := strings.SplitN(line, " ", 3)
			var object broker.Object
			if err := json.Unmarshal([]byte(parts[2]), &object); err != nil {
				d.Fatalf(t, "%s: %v", line, err)
			}
			side := map[string]broker.Definitions{"source": source.Definitions, "target": target.Definitions}[parts[0]]
			side[broker.Category(parts[1])] = append(side[broker.Category(parts[1])], object)
		}
		compared := compare(source, target)
		if refusal := compared.refusal(); refusal != nil {
			return "refused: " + refusal.Detail
		}
		var text strings.Builder
		for _, k := range kinds {
			for _, object := range compared.additions[k.category] {
				encoded, _ := json.Marshal(object)
				fmt.Fprintf(&text, "add %s %s\n", k.category, encoded)
			}
		}
		for _, warning := range compared.warnings() {
			text.WriteString(warning.Detail)
		}
		return text.String()
	})
}

func drawDefinitions(t *rapid.T, label string) broker.Definitions {
	name := rapid.SampledFrom([]string{"a", "b", "guest", "amq.gen-1"})
	definitions := broker.Definitions{}
	for _, k := range kinds {
		seen := map[string]bool{}
		for range rapid.IntRange(0, 4).Draw(t, label+" "+string(k.category)) {
			object := with(with(broker.Object{}, "durable", rapid.Bool().Draw(t, "durable")), "password_hash", "the-secret")
			for _, field := range k.identity {
				object = with(object, field, name.Draw(t, field))
			}
			keys := with(broker.Object{}, rapid.SampledFrom([]string{"ha-mode", "max-length"}).Draw(t, "key"), "the-secret")
			object = with(with(with(object, "type", "topic"), "destination_type", "queue"), "component", operatorPolicy)
			object = with(with(object, "definition", keys), "value", with(broker.Object{}, "definition", keys))
			if !seen[k.key(object)] {
				seen[k.key(object)], definitions[k.category] = true, append(definitions[k.category], object)
			}
		}
	}
	return definitions
}

func TestOneImportIsEnoughAndReplacesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := broker.Export{Definitions: drawDefinitions(t, "source"), HasStockGuest: rapid.Bool().Draw(t, "stock guest")}
		target := targetOf(rapid.SampledFrom([]string{"3.13.7", "4.2.5", "4.3.6"}).Draw(t, "version"))
		target.Definitions = drawDefinitions(t, "target")
		compared := compare(source, target)
		if told := fmt.Sprint(compared.warnings(), compared.refusal()); strings.Contains(told, "the-secret") {
			t.Fatalf("a value is quoted: %s", told)
		}
		for _, k := range kinds {
			for _, added := range compared.additions[k.category] {
				for _, theirs := range target.Definitions[k.category] {
					if k.key(added) == k.key(theirs) {
						t.Fatalf("%s is replaced", k.label(added))
					}
				}
				target.Definitions[k.category] = append(target.Definitions[k.category], added)
			}
		}
		if again := compare(source, target); len(again.added) > 0 || len(again.conflicts) != len(compared.conflicts) {
			t.Fatalf("a second run adds %q, and finds the conflicts %q after %q", again.added, again.conflicts, compared.conflicts)
		}
	})
}

func TestNamesThatLookLikeTablesStayApart(t *testing.T) {
	for one, other := range map[string]string{`"a[]"`: `"a{}"`, "9007199254740992": "9007199254740993"} {
		if canonical([]byte(one)) == canonical([]byte(other)) {
			t.Errorf("%s and %s count as equal", one, other)
		}
	}
	if one, other := canonical([]byte(`{"b": [[]], "a": []}`)), canonical([]byte(`{"a": {}, "b": [{}]}`)); one != other {
		t.Errorf("%s differs from %s", one, other)
	}
}

// stocked is a node that has these queues, and no definition.
type stocked struct {
	Node
	held broker.Inventory
}

func (s stocked) Inventory(context.Context, broker.InventoryScope) (*broker.Inventory, error) {
	return &s.held, nil
}

func (stocked) Export(context.Context) (broker.Export, error) { return broker.Export{}, nil }

func TestEveryQueueWithMessagesIsGuardedFromPolicies(t *testing.T) {
	held := broker.Inventory{Replicas: map[broker.QueueID]broker.Replica{}}
	var want []broker.QueueID
	for _, queue := range []broker.Queue{
		{ID: broker.NewQueueID("/", "own"), Kind: broker.Classic, Exclusive: true},
		{ID: broker.NewQueueID("/", "amq.gen-1"), Kind: broker.Classic},
		{ID: broker.NewQueueID("/", "plugin's"), Kind: broker.Foreign},
	} {
		held.Queues, want = append(held.Queues, queue), append(want, queue.ID)
		held.Replicas[queue.ID] = broker.Replica{State: broker.Leader, Messages: new(1)}
	}
	empty := broker.NewQueueID("/", "empty")
	held.Queues, held.Replicas[empty] = append(held.Queues, broker.Queue{ID: empty}), broker.Replica{State: broker.Leader, Messages: new(0)}

	target := Cluster{Nodes: map[broker.NodeName]Node{"rabbit@a": stocked{held: held}}}
	can, err := target.capabilities(t.Context(), view{anchor: "rabbit@a", running: broker.Names{"rabbit@a"}})
	if err != nil || !slices.Equal(can.filled, want) {
		t.Errorf("guarded are %v (%v), want %v", can.filled, err, want)
	}
}
