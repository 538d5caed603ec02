package acceptance

import (
	"fmt"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestMigrationFaults(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	certificate, key := selfSigned(t)
	from := s.Launch(lab.Spec{Plugins: []string{"rabbitmq_shovel", "rabbitmq_random_exchange"}}, "old")
	to := s.start(lab.Spec{
		Files:  map[string]string{"/etc/rabbitmq/tls.pem": certificate + key},
		Config: "listeners.ssl.default = 5671\nssl_options.certfile = /etc/rabbitmq/tls.pem\nssl_options.keyfile = /etc/rabbitmq/tls.pem\nmax_message_size = 4096\n",
	}, "new")
	source, target := from[0], to[0]
	source.AwaitBoot()
	s.declare(to)
	s.Apply()
	const briefly = `timeouts = { create = "8s" }`

	s.scene("the reason not to use the shovel: it loses a quorum queue's messages to a target that rejects them")
	source.Declare("shovelled", lab.Quorum, nil)
	source.Declare("full", lab.Classic, amqp.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	source.Publish("shovelled", 10)
	source.Ctl("set_parameter", "shovel", "s", `{"src-uri":"amqp://","src-queue":"shovelled","dest-uri":"amqp://","dest-queue":"full","ack-mode":"on-confirm"}`)
	s.eventually("the shovel has run", func() bool { return source.Count("full") == 1 })

	s.scene("definitions that need a plugin are refused")
	onChannel(t, source, func(channel *amqp.Channel) error {
		return channel.ExchangeDeclare("dice", "x-random", true, false, false, false, nil)
	})
	s.migrate(from)
	s.refused("Migration is not possible", `exchange "dice" in vhost "/" needs the exchange type "x-random"`, `shovel "s" in vhost "/" needs the plugin`)
	onChannel(t, source, func(channel *amqp.Channel) error { return channel.ExchangeDelete("dice", false, false) })
	source.Ctl("clear_parameter", "shovel", "s")
	equal(t, "what the shovel has left of 10 messages", source.Count("shovelled")+source.Count("full"), 1)
	s.deleteQueues(source, "full")

	s.scene("so is a policy that would delete messages on the target")
	target.Declare("live", lab.Classic, nil)
	target.Publish("live", 3)
	source.Ctl("set_policy", "short", ".*", `{"max-length":1}`)
	s.refused("would limit the length or age", `policy "short" in vhost "/" matches "live"`)
	source.Ctl("clear_policy", "short")

	s.scene("a closed port fails at once, and TLS is the default")
	source.Declare("fragile", lab.Quorum, amqp.Table{"x-delivery-limit": 0})
	source.Publish("fragile", 10)
	s.migrate(from, `to_address = "amqp://new:5999"`)
	s.expect(s.TryApply(), 1, "rabbit@old cannot connect to the target at new:5999 (econnrefused)", "to_address")
	s.leftNothing(target)

	s.scene("a queue that would drop messages gets no more than fits")
	source.Declare("limited", lab.Classic, nil)
	source.Publish("limited", 10)
	target.Declare("limited", lab.Quorum, amqp.Table{"x-max-length": 4})
	s.scene("and a message that is too large stays, with those behind it, though it may never be returned")
	onChannel(t, source, func(channel *amqp.Channel) error {
		return publishOne(channel, "", "fragile", amqp.Publishing{Body: []byte(strings.Repeat(secretBody, 1000))})
	})
	source.Publish("fragile", 5)
	s.migrate(from, briefly)
	s.omits(s.expect(s.TryApply(), 1, "Messages remain on the source", "is at its max-length", "raise the target's max_message_size"), secretBody)
	equal(t, "the messages of limited", fmt.Sprint(source.Count("limited"), target.Count("limited")), "6 4")
	equal(t, "the messages of fragile", source.Count("fragile")+target.Count("fragile"), 16)
	equal(t, "whether it came over TLS", strings.Contains(s.Docker("logs", target.Container), ":5671 - terraform migration"), true)
	target.Eval(`application:set_env(rabbit, max_message_size, 100000), persistent_term:put(max_message_size, 100000)`)
	onChannel(t, source, func(channel *amqp.Channel) error { _, err := channel.QueuePurge("limited", false); return err })
	s.migrate(from)
	s.Apply()
	equal(t, "the messages of fragile", target.Count("fragile"), 16)

	s.scene("the target dies in the middle, and then the source")
	source.Declare("orders", lab.Quorum, nil)
	sent := source.StartSender(lab.Load{Key: "orders", Size: 1024, Count: 60000}).Wait()
	s.migrate(from, `triggers = { run = 2 }`)
	apply, arrived := s.StartApply(), 0
	for _, victim := range []*lab.Node{target, source} {
		s.awaitDuring(apply, "more messages arrive", func() bool {
			return target.Eval(`rabbit_amqqueue:exists(rabbit_misc:r(<<"/">>, queue, <<"orders">>))`) == "true" && target.Count("orders") > arrived+3000
		})
		victim.Kill()
		victim.Boot()
		victim.AwaitBoot()
		s.eventually("the target's queue has a leader", func() bool { return target.Count("orders") > 0 })
		arrived = target.Count("orders")
	}
	s.expect(apply.Wait(), 0)
	t.Logf("%d duplicates", target.StartReceiverOfRepeats("orders").Verify(sent))
	s.leftNothing(target)
}
