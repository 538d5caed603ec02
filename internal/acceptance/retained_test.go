package acceptance

import (
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
)

// mqttClient publishes and reads retained messages. Its packets are under 128 bytes.
type mqttClient struct {
	wire
	v5 bool
}

// connectMQTT takes the user's name, which may start with a vhost and a colon.
func connectMQTT(t testing.TB, node *lab.Node, user string, v5 bool) mqttClient {
	t.Helper()
	c := mqttClient{dialWire(t, node, 1883), v5}
	level := map[bool]string{false: "\x04", true: "\x05"}[v5]
	c.send(0x10, mqttString("MQTT")+level+"\xc2\x00\x00"+c.properties("")+mqttString(fmt.Sprint(time.Now().UnixNano()))+mqttString(user)+mqttString("guest"))
	equal(t, "the answer to CONNECT", c.receive(0x20)[1], 0)
	return c
}

func (c mqttClient) properties(encoded string) string {
	if !c.v5 {
		return ""
	}
	return string([]byte{byte(len(encoded))}) + encoded
}

func (c mqttClient) send(kind byte, body string) { c.t.Helper(); c.ask(mqttPacket(kind, body), "") }

func (c mqttClient) next() (kind byte, body string) {
	c.t.Helper()
	read := func(size int) []byte {
		buffer := make([]byte, size)
		if _, err := io.ReadFull(c, buffer); err != nil {
			c.t.Fatal(err)
		}
		return buffer
	}
	header := read(2)
	return header[0], string(read(int(header[1])))
}

func (c mqttClient) receive(want byte) string {
	c.t.Helper()
	kind, body := c.next()
	equal(c.t, "the type of the packet", kind, want)
	return body
}

// retain returns once the message is acknowledged. An empty payload clears the topic.
func (c mqttClient) retain(topic, payload, properties string) {
	c.t.Helper()
	c.send(0x33, mqttString(topic)+"\x00\x01"+c.properties(properties)+payload)
	c.receive(0x40)
}

// retained returns what a new subscriber gets after the topic: in MQTT 5 the
// properties, and then the payload. It is empty if nothing is retained.
func (c mqttClient) retained(topic string) string {
	c.t.Helper()
	c.send(0x82, "\x00\x01"+c.properties("")+mqttString(topic)+"\x00")
	c.receive(0x90)
	c.send(0xa2, "\x00\x02"+c.properties("")+mqttString(topic))
	kind, body := c.next()
	if kind == 0xb0 {
		return ""
	}
	equal(c.t, "the type of the packet", kind, 0x31)
	c.receive(0xb0)
	return strings.TrimPrefix(body, mqttString(topic))
}

func (s *story) expectRetained(node *lab.Node, user string, want map[string]string) {
	s.Helper()
	client := connectMQTT(s, node, user, false)
	for topic, payload := range want {
		equal(s, fmt.Sprintf("the retained message of %q on %s", topic, node.Name), client.retained(topic), payload)
	}
	// Before 3.12, a subscriber has a classic queue for as long as it is connected.
	_ = client.Close()
	s.eventually("the subscriber's queue is gone", func() bool {
		return !strings.Contains(node.Eval("[binary_to_list(element(4, Name)) || Name <- rabbit_amqqueue:list_local_names()]"), "qos0")
	})
}

func mqttSpec(version, store string) lab.Spec {
	return lab.Spec{Version: version, Plugins: []string{"rabbitmq_mqtt"}, Env: map[string]string{
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-rabbitmq_mqtt retained_message_store rabbit_mqtt_retained_msg_store_" + store,
	}}
}

// mqttCluster forms a, b and c. The last is the seed, so it may be older.
func mqttCluster(t *testing.T, specs ...lab.Spec) (s *story, a, b, c *lab.Node) {
	t.Helper()
	s = newStory(t)
	c = s.Launch(specs[2], "c")[0]
	// A first boot of 3.13 enables flags that 3.12 lacks.
	if specs[0].Version == mnesia {
		c.AwaitBoot()
		flags := strings.Trim(c.Eval(`lists:concat(lists:join(",", maps:keys(rabbit_feature_flags:list(enabled))))`), `"`)
		specs[0].Env["RABBITMQ_FEATURE_FLAGS"], specs[1].Env["RABBITMQ_FEATURE_FLAGS"] = flags, flags
	}
	a, b = s.Launch(specs[0], "a")[0], s.Launch(specs[1], "b")[0]
	for _, node := range []*lab.Node{a, b, c} {
		node.AwaitBoot()
	}
	s.declare([]*lab.Node{a, b, c}, `seed_node = "rabbit@c"`)
	s.Apply()
	return s, a, b, c
}

// handOver has the first heir remove the leaver, with no consent.
func (s *story) handOver(leaver *lab.Node, heirs ...*lab.Node) error {
	removal := broker.Removal{Leaver: broker.NodeName(leaver.Name)}
	for _, heir := range heirs {
		removal.Heirs = append(removal.Heirs, broker.NodeName(heir.Name))
	}
	_, err := s.driverOf(heirs[0]).Remove(s.Context(), removal)
	return err
}

func (s *story) expectHandOver(leaver *lab.Node, heirs ...*lab.Node) {
	s.Helper()
	if err := s.handOver(leaver, heirs...); err != nil {
		s.Fatal(err)
	}
}

func (s *story) expectNoHandOver(text string, leaver *lab.Node, heirs ...*lab.Node) {
	s.Helper()
	if err := s.handOver(leaver, heirs...); err == nil || !strings.Contains(err.Error(), text) {
		s.Fatalf("the removal ended with %v, want a failure with %q", err, text)
	}
	s.expectInService(leaver)
}

// crash takes the nodes in turn. Of two Mnesia nodes that boot together, one can fail
// in RabbitMQ's own consistency check, and the other then waits for it.
func crash(nodes ...*lab.Node) {
	for _, node := range nodes {
		node.Kill()
		node.Boot()
		node.AwaitBoot()
	}
}

func TestRetainedMessagesAreHandedOver(t *testing.T) {
	needs(t, "WIDE")
	for _, versions := range []struct{ leaver, store, heirs string }{
		{"3.10.8", "ets", "3.10.8"}, {"3.12.13", "dets", mnesia}, {khepri, "dets", "4.3"},
	} {
		t.Run(versions.leaver+" to "+versions.heirs, func(t *testing.T) {
			s, a, b, c := mqttCluster(t, mqttSpec(versions.heirs, "dets"), mqttSpec(versions.heirs, "ets"), mqttSpec(versions.leaver, versions.store))
			c.Eval(`ok = rabbit_vhost:add(<<"plant">>, <<"test">>), ok = rabbit_auth_backend_internal:set_permissions(
				<<"guest">>, <<"plant">>, <<".*">>, <<".*">>, <<".*">>, <<"test">>)`)
			// More than one batch, in a vhost for which the heirs have started no retainer.
			onC := connectMQTT(t, c, "plant:guest", false)
			for i := range 520 {
				onC.retain(fmt.Sprint("meter/", i), fmt.Sprint(i), "")
			}
			onC.retain(`zähler/"x`, "\x00\xff", "")
			retainMQTT(t, c, "first")
			connectMQTT(t, a, "guest", false).retain("room/0", "own", "")

			s.scene("every heir gets them, keeps its own, and still has them after a crash")
			s.expectHandOver(c, a, b)
			crash(a, b)
			for _, heir := range []*lab.Node{a, b} {
				if held := asJSON(s.inventoryOf(heir, broker.InventoryScope{}).Local); !strings.Contains(held, "521 retained MQTT messages") {
					t.Fatalf("%s holds %s, want 521 messages", heir.Name, held)
				}
				s.expectRetained(heir, "plant:guest", map[string]string{"meter/0": "0", "meter/99": "99", `zähler/"x`: "\x00\xff"})
			}
			s.expectRetained(a, "guest", map[string]string{"room/0": "own", "room/1": "first", "room/9": ""})
			s.expectRetained(b, "guest", map[string]string{"room/0": "first", "room/1": "first"})

			s.scene("a message of unknown age is not given up, and one published since the handover wins")
			connectMQTT(t, a, "guest", false).retain("room/2", "later on a", "")
			connectMQTT(t, b, "guest", false).retain("room/1", "later on b", "")
			s.expectNoHandOver(`1 retained MQTT message in vhost "/" for which every heir has another of unknown age ("room/0")`, b, a)
			s.expectRetained(a, "guest", map[string]string{"room/1": "first"})
			connectMQTT(t, b, "guest", false).retain("room/0", "", "")
			s.expectHandOver(b, a)
			a.Stop()
			a.Boot()
			a.AwaitBoot()
			s.expectRetained(a, "guest", map[string]string{"room/0": "own", "room/1": "later on b", "room/2": "later on a", "room/3": "first"})
		})
	}
}

func expiresIn(seconds uint32) string {
	return string(binary.BigEndian.AppendUint32([]byte{0x02}, seconds))
}

func TestAHandoverOfMQTT5(t *testing.T) {
	needs(t, "WIDE")
	s, a, b, c := mqttCluster(t, mqttSpec(khepri, "ets"), mqttSpec(khepri, "noop"), mqttSpec(khepri, "dets"))
	const contentType = "\x03\x00\x04text"
	onA, onC := connectMQTT(t, a, "guest", true), connectMQTT(t, c, "guest", true)
	onA.retain("newer/on/c", "older", expiresIn(600))
	onC.retain("newer/on/a", "older", expiresIn(600))
	onC.retain("typed", "first", contentType)
	time.Sleep(3 * time.Second)
	onA.retain("newer/on/a", "newer", expiresIn(600))
	onC.retain("newer/on/c", "newer", expiresIn(600))
	published := time.Now()

	s.scene("a node without a store, or without the plugin, takes none")
	const three = `3 retained MQTT messages in vhost "/"`
	s.expectLocal(c, broker.LocalData{Label: three, Movable: true})
	s.expectNoHandOver(three, c, b)
	a.Eval("ok = application:stop(rabbitmq_mqtt)")
	s.expectLocal(c, broker.LocalData{Label: three})
	s.expectNoHandOver(three, c, a, b)
	a.Eval("ok = application:start(rabbitmq_mqtt)")

	s.scene("an heir that cannot save them stops the removal")
	const draft = `Draft = filename:join(rabbit:data_dir(), "retained.TMP"), `
	a.Eval(draft + "ok = file:make_dir(Draft)")
	s.expectNoHandOver("the store of retained MQTT messages on rabbit@a failed", c, a, b)
	a.Eval(draft + "ok = file:del_dir(Draft)")

	s.scene("retiring brings what was published since, a session, and the wills of the clients that it closes")
	onC = connectMQTT(t, c, "guest", true)
	onC.retain("typed", "second", contentType)
	onC.retain("brief", "soon gone", expiresIn(20))
	dialWire(t, c, 1883).ask(mqttPacket(0x10, mqttString("MQTT")+"\x04\xe6\x00\x00"+mqttString("device")+
		mqttString("status")+mqttString("offline")+mqttString("guest")+mqttString("guest")), "\x20\x02\x00\x00")
	const lastsLong, willDelay = "\x11\x00\x00\x02\x58", "\x18\x00\x00\x00\x0a"
	dialWire(t, c, 1883).ask(mqttPacket(0x10, mqttString("MQTT")+"\x05\xce\x00\x00"+onC.properties(lastsLong)+mqttString("patient")+
		onC.properties(willDelay)+mqttString("news")+mqttString("lost contact")+mqttString("guest")+mqttString("guest")), "\x20")
	_ = dialMQTT(t, c, false).subscribeMQTT(1).Close()
	onC.ask(mqttPacket(0x32, mqttString("news")+"\x00\x01\x00headline"), "\x40")
	s.extra["c"] = []string{"retire = true"}
	s.declare([]*lab.Node{a, b, c}, `seed_node = "rabbit@a"`, "allow_majority_change = true")
	s.Apply()
	equal(t, "the members", asJSON(membersOf(a)), `["rabbit@a","rabbit@b"]`)
	s.expectLocal(a, broker.LocalData{Label: `5 retained MQTT messages in vhost "/"`})
	s.expectRetained(a, "guest", map[string]string{"newer/on/a": "newer", "newer/on/c": "newer", "brief": "soon gone", "status": "offline"})
	onA = connectMQTT(t, a, "guest", true)
	equal(t, "the message with a content type", onA.retained("typed"), onA.properties(contentType)+"second")
	s.eventually("the brief message expires", func() bool { return onA.retained("brief") == "" })
	s.eventually("the session has its message and the will", func() bool { return a.Count("mqtt-subscription-sensorqos1") == 2 })
	dialWire(t, a, 1883).ask(mqttPacket(0x10, mqttString("MQTT")+"\x04\xc0\x00\x00"+mqttString("sensor")+mqttString("guest")+mqttString("guest")), "lost contact")
	left := binary.BigEndian.Uint32([]byte(onA.retained("newer/on/c")[2:]))
	if want := 600 - time.Since(published).Seconds(); float64(left) < want-2 || float64(left) > want+2 {
		t.Fatalf("the message expires in %d s, want %.0f s", left, want)
	}
}
