package acceptance

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// wire is a connection on which a test speaks a protocol by hand.
type wire struct {
	net.Conn
	t testing.TB
}

func dialWire(t testing.TB, node *lab.Node, port int) wire {
	t.Helper()
	conn, err := net.Dial("tcp", node.Address(port))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return wire{conn, t}
}

// ask sends a request, and reads until the answer contains want.
func (w wire) ask(request, want string) wire {
	w.t.Helper()
	_ = w.SetDeadline(time.Now().Add(30 * time.Second))
	if _, err := w.Write([]byte(request)); err != nil {
		w.t.Fatal(err)
	}
	var answer []byte
	for chunk := make([]byte, 4096); !bytes.Contains(answer, []byte(want)); {
		n, err := w.Read(chunk)
		if answer = append(answer, chunk[:n]...); err != nil {
			w.t.Fatalf("the answer %q lacks %q: %v", answer, want, err)
		}
	}
	return w
}

// mqttPacket takes a body of under 128 bytes.
func mqttPacket(kind byte, body string) string { return string([]byte{kind, byte(len(body))}) + body }

func mqttString(text string) string { return string([]byte{0, byte(len(text))}) + text }

func dialMQTT(t testing.TB, node *lab.Node, cleanSession bool) wire {
	t.Helper()
	flags := map[bool]string{true: "\xc2", false: "\xc0"}[cleanSession]
	connect := mqttString("MQTT") + "\x04" + flags + "\x00\x00" + mqttString("sensor") + mqttString("guest") + mqttString("guest")
	return dialWire(t, node, 1883).ask(mqttPacket(0x10, connect), "\x20\x02\x00\x00")
}

func (w wire) subscribeMQTT(qos byte) wire {
	w.t.Helper()
	return w.ask(mqttPacket(0x82, "\x00\x01"+mqttString("news")+string([]byte{qos})), "\x90\x03\x00\x01")
}

// retainMQTT has the node acknowledge a retained message on each of five
// topics. An empty payload clears them.
func retainMQTT(t testing.TB, node *lab.Node, payload string) {
	t.Helper()
	client := dialMQTT(t, node, true)
	for i := range byte(5) {
		id := string([]byte{0, i + 1})
		client.ask(mqttPacket(0x33, mqttString(fmt.Sprint("room/", i))+id+payload), "\x40\x02"+id)
	}
	client.ask(mqttPacket(0xe0, ""), "")
	_ = client.Close()
}

func amqp10Frame(kind byte, body string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(8+len(body)))) + string([]byte{2, kind, 0, 0}) + body
}

// amqp10List takes fields of under 255 bytes in all.
func amqp10List(descriptor string, fields ...string) string {
	body := strings.Join(fields, "")
	return descriptor + string([]byte{0xc0, byte(len(body) + 1), byte(len(fields))}) + body
}

const amqp10Begin, amqp10Attach, amqp10Detach, amqp10Close = "\x00\x53\x11", "\x00\x53\x12", "\x00\x53\x16", "\x00\x53\x18"

func (w wire) subscribeAMQP10(queue string) wire {
	w.t.Helper()
	const null, zero, hundred, receiver, source, target = "\x40", "\x43", "\x52\x64", "\x41", "\x00\x53\x28", "\x00\x53\x29"
	address := string([]byte{0xa1, byte(len("/queues/" + queue))}) + "/queues/" + queue
	return w.ask(amqp10Frame(0, amqp10List(amqp10Begin, null, zero, hundred, hundred)), amqp10Begin).
		ask(amqp10Frame(0, amqp10List(amqp10Attach, address, zero, receiver, null, null, amqp10List(source, address), amqp10List(target))), amqp10Attach)
}

func dialAMQP10(t testing.TB, node *lab.Node) wire {
	t.Helper()
	const saslInit, saslOutcome, open = "\x00\x53\x41", "\x00\x53\x44", "\x00\x53\x10"
	return dialWire(t, node, 5672).
		ask("AMQP\x03\x01\x00\x00", "PLAIN").
		ask(amqp10Frame(1, amqp10List(saslInit, "\xa3\x05PLAIN", "\xa0\x0c\x00guest\x00guest")), saslOutcome).
		ask("AMQP\x00\x01\x00\x00"+amqp10Frame(0, amqp10List(open, "\xa1\x04test")), open)
}

func dialWebSocket(t testing.TB, node *lab.Node, port int, protocol string) {
	t.Helper()
	dialWire(t, node, port).ask("GET /ws HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: MDEyMzQ1Njc4OWFiY2RlZg==\r\nSec-WebSocket-Protocol: "+protocol+"\r\n\r\n", " 101 ")
}

// protocolClients each open one connection, which lasts until the test ends.
func protocolClients(plugins []string) map[string]func(testing.TB, *lab.Node) {
	clients := map[string]func(testing.TB, *lab.Node){
		"AMQP 1.0": func(t testing.TB, node *lab.Node) { dialAMQP10(t, node) },
		"MQTT":     func(t testing.TB, node *lab.Node) { dialMQTT(t, node, true) },
		"STOMP": func(t testing.TB, node *lab.Node) {
			dialWire(t, node, 61613).ask("CONNECT\nlogin:guest\npasscode:guest\n\n\x00", "CONNECTED")
		},
		"Web MQTT":  func(t testing.TB, node *lab.Node) { dialWebSocket(t, node, 15675, "mqtt") },
		"Web STOMP": func(t testing.TB, node *lab.Node) { dialWebSocket(t, node, 15674, "v12.stomp") },
	}
	if slices.Contains(plugins, "rabbitmq_stream") {
		clients["stream"] = func(t testing.TB, node *lab.Node) {
			const peerProperties = "\x00\x00\x00\x0c\x00\x11\x00\x01\x00\x00\x00\x01\x00\x00\x00\x00"
			dialWire(t, node, 5552).ask(peerProperties, "RabbitMQ")
		}
	}
	return clients
}
