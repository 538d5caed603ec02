package acceptance

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

const theMigration = "rabbitmq_migration.from_old"

type migrationState struct {
	Definitions, Messages int
	Queues                []struct {
		VHost, Name string
		Messages    int
	}
}

// migrate adds the guide's migration into the declared cluster, with more attributes.
func (s *story) migrate(from []*lab.Node, attributes ...string) {
	s.Helper()
	s.copyExamples("resources/rabbitmq_migration/*.tf")
	s.writeFile("old.auto.tfvars", "old_nodes = "+s.nodesHCL(from)+"\n")
	if len(attributes) == 0 || !strings.HasPrefix(attributes[0], "timeouts") {
		attributes = append(attributes, `timeouts = { create = "3m" }`)
	}
	s.writeFile("migration_override.tf", "resource \"rabbitmq_migration\" \"from_old\" {\n"+strings.Join(attributes, "\n")+"\n}\n")
}

func (s *story) dropMigrations() {
	s.Helper()
	for _, pattern := range []string{"*migration*.tf", "restore-*.tf", "*.auto.tfvars"} {
		for _, path := range must(filepath.Glob(filepath.Join(s.Dir, pattern))) {
			if err := os.Remove(path); err != nil {
				s.Fatal(err)
			}
		}
	}
}

func (s *story) migrated(address string) (state migrationState) {
	s.Helper()
	s.State(address, &state)
	return state
}

// migrationLeftovers counts what a migration makes or starts for a while.
func migrationLeftovers(node *lab.Node) string {
	return node.Eval(`length([U || [{user, U} | _] <- rabbit_auth_backend_internal:list_users(), U =:= <<"terraform-migration">>] ++
		[X || {resource, _, _, <<"terraform", _/binary>> = X} <- rabbit_exchange:list_names()] ++
		[A || {amqp_client = A, _, _} <- application:which_applications()])`)
}

func (s *story) leftNothing(nodes ...*lab.Node) {
	s.Helper()
	for _, node := range nodes {
		equal(s, "the number of things that the migration left on "+node.Name, migrationLeftovers(node), "0")
	}
}

func onChannel(t testing.TB, node *lab.Node, use func(*amqp.Channel) error) {
	t.Helper()
	conn := node.Dial()
	defer conn.Close()
	channel := must(conn.Channel())
	if err := cmp.Or(channel.Confirm(false), use(channel)); err != nil {
		t.Fatal(err)
	}
}

func (s *story) deleteQueues(through *lab.Node, queues ...string) {
	s.Helper()
	for _, queue := range queues {
		onChannel(s, through, func(channel *amqp.Channel) error {
			_, err := channel.QueueDelete(queue, false, false, false)
			return err
		})
	}
}

func publishOne(channel *amqp.Channel, exchange, key string, message amqp.Publishing) error {
	message.DeliveryMode = amqp.Persistent
	if !must(channel.PublishWithDeferredConfirm(exchange, key, false, false, message)).Wait() {
		return fmt.Errorf("%s/%s was not confirmed", exchange, key)
	}
	return nil
}

const secretBody, secretPassword = "the-body-of-a-message", "the-password-of-app"

// furnish gives a node one of everything. The names have what a URI or a shell would trip over.
func furnish(t testing.TB, node *lab.Node, kinds ...lab.Kind) {
	t.Helper()
	for _, kind := range kinds {
		node.Declare(string(kind), kind, nil)
		node.Publish(string(kind), 100)
	}
	node.Eval(fmt.Sprintf(`V = <<"a/b %%2F?'">>, U = <<"app">>, T = <<"test">>,
		ok = rabbit_vhost:add(V, T),
		ok = rabbit_auth_backend_internal:add_user(U, <<%q>>, T),
		ok = rabbit_auth_backend_internal:set_tags(U, [monitoring, policymaker], T),
		ok = rabbit_auth_backend_internal:set_permissions(U, V, <<".*">>, <<".*">>, <<".*">>, T),
		ok = rabbit_policy:set(<<"/">>, <<"ttl">>, <<"^nothing">>, [{<<"message-ttl">>, 5}], 0, <<"queues">>, T),
		ok = rabbit_policy:set_op(<<"/">>, <<"cap">>, <<"^nothing">>, [{<<"max-length">>, 5}], 0, <<"queues">>, T),
		ok = rabbit_runtime_parameters:set(V, <<"vhost-limits">>, <<"limits">>, [{<<"max-queues">>, 50}], T),
		ok = rabbit_runtime_parameters:set_global(<<"region">>, [{<<"name">>, <<"north">>}], T),
		rabbit_amqqueue:declare(rabbit_misc:r(V, queue, <<"q">>), true, false, [], none, T),
		rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>, queue, <<"copied">>), true, false, [], none, T), ok`, secretPassword))
	onChannel(t, node, func(channel *amqp.Channel) error {
		_, err := channel.QueueDeclare("routed", true, true, false, false, amqp.Table{"x-max-length": int16(500)})
		return cmp.Or(err,
			channel.ExchangeDeclare("front", "topic", true, false, false, false, nil),
			channel.ExchangeDeclare("inner", "fanout", true, false, true, false, nil),
			channel.ExchangeBind("inner", "order.#", "front", false, nil),
			channel.QueueBind("routed", "", "inner", false, nil),
			publishOne(channel, "front", "order.paid", amqp.Publishing{
				Body: []byte(secretBody), UserId: "guest", CorrelationId: "7", Headers: amqp.Table{"CC": []any{"copied"}, "trace": "abc"},
			}))
	})
}

// expectFurnished consumes the routed message.
func (s *story) expectFurnished(node *lab.Node, kinds ...lab.Kind) {
	s.Helper()
	for _, kind := range kinds {
		equal(s, "the messages of "+string(kind), node.Count(string(kind)), 100)
	}
	equal(s, "the messages that a CC header has sent again", node.Count("copied"), 0)
	equal(s, "whether app can log in", node.Eval(fmt.Sprintf(`element(1, rabbit_access_control:check_user_pass_login(<<"app">>, <<%q>>))`, secretPassword)), "ok")
	equal(s, "whether it has its tags", node.Eval(`{ok, U} = rabbit_auth_backend_internal:lookup_user(<<"app">>), internal_user:get_tags(U) =:= [monitoring, policymaker]`), "true")
	onChannel(s, node, func(channel *amqp.Channel) error {
		got, found, err := channel.Get("routed", true)
		equal(s, "the routed message", fmt.Sprint(found, " ", string(got.Body), " ", got.RoutingKey, " ", got.UserId, " ", got.CorrelationId, " ",
			got.Headers["trace"], " ", got.Headers["x-source-exchange"], " ", got.DeliveryMode), "true "+secretBody+" order.paid guest 7 abc front 2")
		return err
	})
}

var allKinds = []lab.Kind{lab.Classic, lab.Quorum, lab.Stream}

func TestMigrateJoinAndRestore(t *testing.T) {
	onKhepriFirst(t, func(t *testing.T, spec lab.Spec) {
		s := newStory(t)
		nodes := s.start(spec, "a", "b")
		a, b := nodes[0], nodes[1]
		s.declare(nodes[:1])
		s.Apply()
		furnish(t, b, allKinds...)
		s.declare(nodes)
		s.refused("Joining would erase data", "rabbitmq_migration")

		s.scene("a cluster is no source for itself")
		s.declare(nodes[:1])
		s.migrate(nodes[:1])
		s.refused("Migration is not possible", "the same cluster")

		s.scene("the node is migrated into the cluster")
		s.migrate(nodes[1:])
		plan := s.expect(s.Plan(), 2, `user "app"`, `quorum queue "quorum" in vhost "/", with 100 messages`)
		equal(t, "the queues after a plan", a.Eval("length(rabbit_amqqueue:list())"), "0")
		applied := s.expect(s.Run("apply", lab.PlanFile), 0)
		equal(t, "the count in state", s.migrated(theMigration).Messages, 301)
		s.expectFurnished(a, allKinds...)
		equal(t, "what the source's queues have left", b.Count("classic")+b.Count("quorum"), 0)
		s.leftNothing(a, b)
		hash := strings.Trim(b.Eval(`{ok, U} = rabbit_auth_backend_internal:lookup_user(<<"app">>), binary_to_list(base64:encode(internal_user:get_password_hash(U)))`), `"`)
		s.omits(lab.Output{Text: plan.Raw + applied.Raw + string(must(os.ReadFile(s.log))) + string(must(os.ReadFile(filepath.Join(s.Dir, "terraform.tfstate"))))}, secretBody, hash)

		s.scene("what reaches its stream afterwards keeps it from joining, until a second run copies just that")
		b.Publish("stream", 1)
		s.declare(nodes)
		s.refused("Joining would erase data", `stream "stream"`)
		s.declare(nodes[:1])
		s.migrate(nodes[1:], `triggers = { run = 2 }`)
		s.Apply()
		equal(t, "the count of the second run", s.migrated(theMigration).Messages, 1)
		s.declare(nodes)
		s.converge("join rabbit@b")
		equal(t, "the messages of the stream", b.Count("stream"), 101)
		s.dropMigrations()

		s.scene("the wrong node is given up")
		b.Declare("payments", lab.Classic, nil)
		b.Publish("payments", 50)
		s.declare(nodes[:1], "allow_majority_change = true", consent(b))
		aside := copiesNamedBy(s.Apply())[0]
		equal(t, "the messages that the cluster has left", a.Count("payments"), 0)
		a.Ctl("delete_user", "app")

		s.scene("and its messages come back, under traffic")
		traffic := s.StartPublisher(nodes[:1], "quorum")
		s.restore(b, aside+"-misspelt")
		s.refused("from_directory cannot be opened", "finds no directory")
		s.restoreUntouched(b, aside)
		equal(t, "the messages that came back", a.Count("payments"), 50)
		equal(t, "the messages of a stream that never left", a.Count("stream"), 101)
		equal(t, "whether a deleted user came back", a.Eval(`element(1, rabbit_auth_backend_internal:lookup_user(<<"app">>))`), "error")
		traffic.Verify(a)
		s.leftNothing(a)

		s.scene("a refresh reports the copies on a member's machine")
		s.declare(nodes)
		s.Apply()
		copies := s.cluster().MovedAside[b.Name]
		equal(t, "whether the copy has a size", copies[aside] > 1000, true)
		b.Shell("rm -r " + aside)
		s.Apply("-refresh-only")
		equal(t, "the number of copies", len(s.cluster().MovedAside[b.Name]), len(copies)-1)
	})
}

// TestBlueGreen follows the guide to migration.
func TestBlueGreen(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	blue := s.start(lab.Spec{Version: "3.10.8", Cookie: "blue"}, "a", "b", "c")
	s.declare(blue)
	s.Apply()
	blue[0].Ctl("set_policy", "ha", "^(orders|mail)$", `{"ha-mode":"all","ha-sync-mode":"automatic","max-length":1000000}`)
	blue[0].Ctl("set_policy", "only-ha", "^audit$", `{"ha-mode":"all"}`)
	blue[0].Declare("orders", lab.Classic, nil)
	blue[1].Declare("mail", lab.Classic, amqp.Table{"x-queue-master-locator": "client-local"})
	blue[2].Declare("events", lab.Stream, nil)
	furnish(t, blue[1], allKinds...)
	backlog := blue[0].StartSender(lab.Load{Key: "mail", Size: 1024, Count: 30000}).Wait()

	s.newWorkspace()
	green := s.start(lab.Spec{Version: newest, Cookie: "green"}, "d", "e", "f")
	s.declare(green)
	s.Apply()
	green[0].Declare("orders", lab.Quorum, nil)
	onBlue := s.StartPublisher(blue, "orders", "events")

	s.scene("the plan names what differs")
	s.migrate(blue)
	plan := s.expect(s.Plan(), 2, `policy "ha" in vhost "/": without ha-mode, ha-sync-mode`,
		`policy "only-ha"`, "without x-queue-master-locator", `on the target: - "mail"`)
	s.printsAsShown(plan, "migration", `queue "orders" in vhost "/": type (quorum, not classic)`)

	s.scene("an apply that is killed leaves nothing behind")
	apply := s.Workspace.Start("apply", lab.PlanFile)
	s.awaitDuring(apply, "messages arrive", func() bool {
		count, err := green[0].TryEval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"mail">>)), rabbit_amqqueue:info(Q, [messages]) > [{messages, 0}]`)
		return err == nil && count == "true"
	})
	apply.Kill()
	s.eventually("the target has removed the user", func() bool { return migrationLeftovers(green[0]) == "0" })

	s.scene("the next one follows the publishers until they have moved")
	apply = s.StartApply()
	logged := len(s.steps())
	s.awaitDuring(apply, "it has made three rounds", func() bool { return strings.Count(strings.Join(s.steps()[logged:], "\n"), " moved ") >= 3 })
	onGreen := s.StartPublisher(green, "orders", "events")
	onBlue.Stop()
	stopped := time.Now()
	s.expect(apply.Wait(), 0)
	t.Logf("the apply ended %s after the last publisher had moved:\n%s", time.Since(stopped), strings.Join(s.steps()[logged:], "\n"))
	onBlue.Verify(green[1])
	onGreen.Verify(green[1])
	equal(t, "the duplicates", green[0].StartReceiver("mail", 0).Verify(backlog), 0)
	s.expectFurnished(green[2], allKinds...)
	equal(t, "what blue's queues have left", blue[0].Count("orders")+blue[0].Count("mail"), 0)
	s.leftNothing(append(blue, green...)...)
	s.quiet()
	s.Destroy()
	equal(t, "the messages after a destroy", green[0].Count("quorum"), 100)
}

// Each cluster is the source of the next, so every version is a source and a target.
func TestMigrationBetweenVersions(t *testing.T) {
	needs(t, "WIDE")
	s := newStory(t)
	from := s.start(lab.Spec{Version: "3.9.9"}, "first")
	furnish(t, from[0], allKinds...)
	kinds := allKinds
	for i, version := range []string{"4.0.5", "3.12.13", newest, "3.10.8", "4.1.3", "3.8.19", "3.9.9"} {
		s.scene("to " + version)
		to := s.start(lab.Spec{Version: version}, fmt.Sprint("n", i))
		s.newWorkspace()
		s.declare(to)
		s.migrate(from)
		if version == "3.8.19" {
			s.refused("Migration is not possible", `queue "stream" in vhost "/" needs RabbitMQ 3.9`)
			equal(t, "the messages of the stream", from[0].Count("stream"), 100)
			from[0].Ctl("delete_queue", "stream")
			kinds = kinds[:2]
		}
		s.Apply()
		equal(t, "the count in state", s.migrated(theMigration).Messages, 100*len(kinds)+1)
		s.leftNothing(from[0], to[0])
		from[0].Remove()
		from = to
	}
	s.expectFurnished(from[0], kinds...)
}
