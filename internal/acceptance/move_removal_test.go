package acceptance

import (
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// The queues are ones that clients declared after a plan had moved the rest.
func TestRemovalMovesQueuesToHeirs(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		spec.Plugins = []string{"rabbitmq_mqtt"}
		s := newStory(t)
		nodes := s.start(spec, "a", "b", "c")
		s.declare(nodes)
		s.Apply()
		leaver, first, second := nodes[0], nodes[1], nodes[2]
		dialMQTT(t, leaver, false).subscribeMQTT(1)
		m := moving{story: s}
		publishNews := func(payload string) { m.send(m.channel(first), "amq.topic", "news", persistent(payload)) }
		publishNews("before")
		leaver.Declare("late", lab.Classic, nil)
		sender := second.StartSender(lab.Load{Key: "late", Size: 100, Interval: pace})

		removal := broker.Removal{Leaver: broker.NodeName(leaver.Name)}
		if _, err := s.direct(first).Remove(t.Context(), removal); err == nil || !strings.Contains(err.Error(), "only home of") {
			t.Fatalf("a removal without heirs gave %v", err)
		}
		removal.Heirs = broker.Names{broker.NodeName(first.Name), broker.NodeName(second.Name)}
		if _, err := s.direct(first).Remove(t.Context(), removal); err != nil {
			t.Fatal(err)
		}
		equal(t, "the number of members", len(membersOf(first)), 2)
		for _, heir := range nodes[1:] {
			equal(t, "the number of queues on "+heir.Name, len(s.inventoryOf(heir, broker.InventoryScope{}).Replicas), 1)
		}
		equal(t, "the number of duplicates", first.StartReceiver("late", 0).Verify(sender), 0)

		publishNews("after")
		resume := mqttString("MQTT") + "\x04\xc0\x00\x00" + mqttString("sensor") + mqttString("guest") + mqttString("guest")
		// The session's messages are in turn, so the second one's packet ID shows that the first came.
		dialWire(t, second, 1883).ask(mqttPacket(0x10, resume), "news\x00\x02after")
	})
}
