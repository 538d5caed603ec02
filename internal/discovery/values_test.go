package discovery

import (
	"strings"
	"testing"
)

// awkwardText is accepted, and the schema test has RabbitMQ's parser read it back.
var awkwardText = []string{`it's`, `ends'`, `"quoted"`, `a = b`, `back\slash\n`, `trailing\`, `$HOME ${x} $ (y)`, `[a, b]`, `%% {x}.`, `two  spaces`, `42`, `none`}

func testValue[V Value](t *testing.T, good, bad []string) {
	t.Helper()
	for _, value := range good {
		if err := V(value).Check(); err != nil {
			t.Errorf("%T(%q) %v", V(value), value, err)
		}
	}
	// No kind of value may reach beyond its own setting.
	for _, value := range append(bad, "", "a\nb = c", "a\n", "a\rb", "a#b", "$(HOME)", "'a'", " a", "a ", "a\tb", "a\x00", "Zürich") {
		if V(value).Check() == nil {
			t.Errorf("%T(%q) is accepted", V(value), value)
		}
	}
}

func TestValues(t *testing.T) {
	testValue[Text](t, awkwardText, []string{"a$(b", "'''"})
	testValue[NodeName](t,
		[]string{"rabbit@mq1", "hare_2@MQ-1.example.com", "rabbit@10.0.0.1"},
		[]string{"mq1", "@mq1", "rabbit@", "a@b@c", "rabbit@mq1..x", "rabbit@" + strings.Repeat("x", 249)})
	testValue[Host](t, []string{"mq", "mq.example.com.", "10.0.0.1", "fd00::1"}, []string{"http://mq", "mq:8500", "fe80::1%a#b"})
	testValue[HostPort](t, []string{"etcd1:2379", "10.0.0.1:2379"}, []string{"etcd1", "http://etcd1:2379", ":2379", "e:0", "e:65536", "e:+1"})
	testValue[Key](t, []string{"Name", "app.example-1_x"}, []string{"aws:autoscaling:groupName", "a/b", "a b", `a\.b`, "a=b"})
	testValue[EnvVar](t, []string{"CONSUL_TOKEN", "_X1"}, []string{"hunter2", "1A", "A)", "A.B"})
	testValue[Plugin](t, []string{"rabbitmq_amqp1_0"}, []string{"Rabbit", "a,b", "a]."})
	testValue[Strategy](t, []string{"autoheal"}, []string{"pause-minority"})
}
