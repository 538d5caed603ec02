package acceptance

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/lab"
	"terraform-provider-rabbitmq/internal/rabbitmq"
	"terraform-provider-rabbitmq/internal/transport"
)

const fiveRetained = `5 retained MQTT messages in vhost "/"`

// shippedPlugins are those of a release, without the ones for peer discovery.
func shippedPlugins(version string) []string {
	names := "amqp1_0 auth_backend_cache auth_backend_http auth_backend_ldap auth_backend_oauth2 auth_mechanism_ssl " +
		"consistent_hash_exchange event_exchange federation federation_management jms_topic_exchange management mqtt prometheus " +
		"random_exchange recent_history_exchange sharding shovel shovel_management stomp top tracing trust_store " +
		"web_mqtt web_mqtt_examples web_stomp web_stomp_examples"
	if !strings.HasPrefix(version, "3.8.") {
		names += " stream stream_management"
	}
	if strings.HasPrefix(version, "4.") {
		names += " auth_backend_internal_loopback federation_prometheus shovel_prometheus"
	}
	return strings.Fields("rabbitmq_" + strings.ReplaceAll(names, " ", " rabbitmq_"))
}

// driverOf is the provider's own way to a node of the Official layout.
func (s *story) driverOf(node *lab.Node) *rabbitmq.Node {
	pool := transport.NewPool()
	s.Cleanup(pool.Close)
	return rabbitmq.NewNode(broker.NodeName(node.Name), pool.Container(s.DockerHost(), node.Container), rabbitmq.Install{})
}

func (s *story) inventoryOf(node *lab.Node, scope broker.InventoryScope) *broker.Inventory {
	s.Helper()
	inventory, err := s.driverOf(node).Inventory(s.Context(), scope)
	if err != nil {
		s.Fatal(err)
	}
	return inventory
}

// part runs a subtest that can fail without the others.
func (s *story) part(t *testing.T, name string, test func(*story)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		own := *s
		own.TB = t
		test(&own)
	})
}

// change evaluates do on the node now, and undo when the test ends.
func (s *story) change(node *lab.Node, do, undo string) {
	s.Helper()
	evaluate := func(expr string) {
		if _, err := node.TryEval(expr); err != nil {
			s.Fatal(err)
		}
	}
	evaluate(do)
	s.Cleanup(func() { evaluate(undo) })
}

func (s *story) retain(node *lab.Node) {
	s.Helper()
	retainMQTT(s, node, "21 degrees")
	s.Cleanup(func() { retainMQTT(s, node, "") })
}

// plantFile writes a file into the data directory, and returns the entry's label.
func (s *story) plantFile(node *lab.Node) string {
	s.Helper()
	const dir = `Dir = filename:join(rabbit_mnesia:dir(), "ledger"), `
	s.change(node, dir+`ok = filelib:ensure_dir(Dir ++ "/2/1"), ok = file:write_file(Dir ++ "/2/1", "entry")`, dir+`ok = file:del_dir_r(Dir)`)
	return `"ledger" in the data directory`
}

// plantTable makes a table on this node alone. Like the delayed-message plugin,
// it starts Mnesia where Khepri is the store.
func (s *story) plantTable(node *lab.Node, name string, rows int) {
	s.Helper()
	table := fmt.Sprintf("Table = list_to_atom(%q), ", name)
	s.change(node, table+fmt.Sprintf(`ok = mnesia:start(), mnesia:change_table_copy_type(schema, node(), disc_copies),
		{atomic, ok} = mnesia:create_table(Table, [{record_name, delay_entry}, {attributes, [delay_key, delivery, ref]}, {type, bag}, {disc_copies, [node()]}]),
		[ok = mnesia:dirty_write(Table, {delay_entry, later, N, make_ref()}) || N <- lists:seq(1, %d)]`, rows),
		table+`ok = mnesia:start(), ok = mnesia:wait_for_tables([Table], 30000), {atomic, ok} = mnesia:delete_table(Table)`)
}

// plantDelayed makes the tables of the delayed-message plugin, which RabbitMQ's releases lack.
func (s *story) plantDelayed(node *lab.Node) string {
	s.Helper()
	s.plantTable(node, "rabbit_delayed_message"+node.Name, 3)
	s.plantTable(node, "rabbit_delayed_message"+node.Name+"_index", 1)
	return "3 delayed messages"
}

// plantForeignQueue loads a queue type that can only count, and records a queue of it.
func (s *story) plantForeignQueue(node *lab.Node) string {
	s.Helper()
	const name = `Name = rabbit_misc:r(<<"/">>, queue, <<"jobs">>), `
	s.change(node, name+`Forms = [element(2, erl_parse:parse_form(element(2, erl_scan:string(Form))))
			|| Form <- ["-module(ledger_type).", "-export([info/2]).", "info(_, Keys) -> [{Key, 7} || Key <- Keys]."]],
		{ok, Type, Code} = compile:forms(Forms), {module, _} = code:load_binary(Type, "", Code),
		ok = rabbit_db_queue:set(amqqueue:new(Name, {jobs, node()}, true, false, none, [], <<"/">>, #{}, Type))`,
		name+`rabbit_db_queue:delete(Name, normal)`)
	return `ledger_type queue "jobs" in vhost "/", with 7 messages`
}

// seedAndJoiner declares a seed with a queue, and a joiner with every shipped plugin.
func seedAndJoiner(t *testing.T, seed, joiner lab.Spec) (s *story, a, b *lab.Node) {
	t.Helper()
	s = newStory(t)
	a, b = s.Launch(seed, "a")[0], s.start(joiner, "b")[0]
	a.AwaitBoot()
	a.Declare("orders", lab.Classic, nil)
	a.Publish("orders", 1)
	s.declare([]*lab.Node{a, b})
	return s, a, b
}

// judgeJoiner gives a blank joiner one thing at a time, and leaves it blank.
func (s *story) judgeJoiner(t *testing.T, joiner *lab.Node, plugins []string) {
	t.Helper()
	blank := func(s *story) {
		s.eventually("the joiner's clients are gone", func() bool {
			return joiner.Eval("lists:sum([proplists:get_value(all_connections, maps:to_list(L)) || L <- maps:values(ranch:info())])") == "0"
		})
	}
	s.part(t, "idle plugins and HTTP clients leave a joiner blank", func(s *story) {
		dialWire(s, joiner, 15672).ask("GET /api/overview HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\n\r\n", " 200 ")
		dialWire(s, joiner, 15692).ask("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n", " 200 ")
		s.expect(s.Plan(), 2)
	})
	clients := protocolClients(plugins)
	for _, protocol := range slices.Sorted(maps.Keys(clients)) {
		s.part(t, "a joiner's client of "+protocol, func(s *story) {
			blank(s)
			clients[protocol](s, joiner)
			s.refused("1 client connection")
		})
	}
	s.part(t, "a joiner's retained messages", func(s *story) {
		s.retain(joiner)
		s.refused(fiveRetained)
	})
	s.part(t, "a joiner's policy", func(s *story) {
		s.change(joiner, `ok = rabbit_policy:set(<<"/">>, <<"short">>, <<".*">>, [{<<"max-length">>, 9}], 0, <<"all">>, <<"test">>)`,
			`ok = rabbit_policy:delete(<<"/">>, <<"short">>, <<"test">>)`)
		s.refused("the definition of policy short in /")
	})
	s.part(t, "a joiner's limits", func(s *story) {
		s.change(joiner, `ok = rabbit_auth_backend_internal:set_user_limits(<<"guest">>, #{<<"max-channels">> => 9}, <<"test">>)`,
			`ok = rabbit_auth_backend_internal:clear_user_limits(<<"guest">>, <<"all">>, <<"test">>)`)
		s.change(joiner, `ok = rabbit_vhost_limit:set(<<"/">>, [{<<"max-queues">>, 9}], <<"test">>)`, `ok = rabbit_vhost_limit:clear(<<"/">>, <<"test">>)`)
		s.refused("the definition of limits of user guest", "the definition of vhost-limits limits in /")
	})
	blank(s)
}

func TestAllDataCounts(t *testing.T) {
	spec := lab.Spec{Version: khepri, Plugins: shippedPlugins(khepri)}
	s, a, b := seedAndJoiner(t, spec, spec)
	s.judgeJoiner(t, b, spec.Plugins)
	s.part(t, "a joiner's vhost metadata", func(s *story) {
		const update = `ok = rabbit_vhost:update_metadata(<<"/">>, #{description => <<%q>>, tags => [%s], default_queue_type => <<%q>>}, <<"test">>)`
		s.change(b, fmt.Sprintf(update, "Billing", "eu", "quorum"), `rabbit_db_vhost:set_tags(<<"/">>, []), `+fmt.Sprintf(update, "Default virtual host", "", "classic"))
		s.refused("description of vhost /", "tags of vhost /", "default queue type of vhost /")
	})
	s.part(t, "a joiner's plugin data in Khepri", func(s *story) {
		const path = `[rabbitmq, vhosts, <<"/">>, ledger`
		s.change(b, `ok = rabbit_khepri:put(`+path+`, first], entry)`, `ok = rabbit_khepri:delete(`+path+`])`)
		s.refused("the Khepri path rabbitmq/vhosts///ledger")
	})

	s.scene("idle plugins do not stop a join")
	s.converge()
	s.declare([]*lab.Node{a}, "allow_majority_change = true")
	s.part(t, "a leaver's retained messages", func(s *story) {
		s.retain(b)
		s.refused(fiveRetained)
	})
	s.part(t, "a leaver's delayed messages", func(s *story) {
		label := s.plantDelayed(b)
		s.refused(label)
		b.Eval("stopped = mnesia:stop()")
		s.refused(label)
	})
	s.part(t, "a leaver's unknown table", func(s *story) {
		s.plantTable(b, "ledger", 2)
		s.refused(`2 records in the Mnesia table "ledger"`)
	})
	s.part(t, "a leaver's unknown file", func(s *story) { s.refused(s.plantFile(b)) })
	s.part(t, "a leaver's queue of an unknown type", func(s *story) { s.refused(s.plantForeignQueue(b)) })
	s.part(t, "a leaver's MQTT session", func(s *story) {
		_ = dialMQTT(s, b, false).subscribeMQTT(1).Close()
		s.Cleanup(func() { _ = dialMQTT(s, b, true).Close() })
		s.refused(`classic queue "mqtt-subscription-sensorqos1"`)
	})

	s.scene("idle plugins, leftovers and a QoS 0 subscriber do not stop a removal")
	b.Eval(`[begin Path = filename:join(rabbit:data_dir(), Name), ok = filelib:ensure_dir(Path), ok = file:write_file(Path, "x") end
		|| Name <- ["erl_crash.dump", "lost+found/1", "MnesiaCore.rabbit@b_1", "quorum.aside-1/wal"]]`)
	dialMQTT(t, b, true).subscribeMQTT(0)
	s.converge("forget rabbit@b")
}

func TestAllDataCountsOnEveryVersion(t *testing.T) {
	needs(t, "WIDE")
	for _, version := range []string{"3.8.19", "3.10.8", "3.12.13", mnesia, "4.1.3"} {
		t.Run(version, func(t *testing.T) {
			seed := lab.Spec{Version: version}
			if version == "3.10.8" {
				seed = lab.Spec{Layout: lab.Package}
			}
			joiner := seed
			joiner.Plugins = shippedPlugins(version)
			s, _, b := seedAndJoiner(t, seed, joiner)
			s.judgeJoiner(t, b, joiner.Plugins)
			s.part(t, "a joiner's plugin data", func(s *story) { s.refused(s.plantDelayed(b), s.plantFile(b)) })
		})
	}
}

func (s *story) expectLocal(node *lab.Node, want ...broker.LocalData) {
	s.Helper()
	if got := s.inventoryOf(node, broker.InventoryScope{}).Local; !slices.Equal(got, want) {
		s.Fatalf("%s alone holds %+v, want %+v", node.Name, got, want)
	}
}

func TestMoveToKhepriCountsLocalData(t *testing.T) {
	s := newStory(t)
	spec := lab.Spec{Version: khepri, Plugins: []string{"rabbitmq_mqtt"}, Env: map[string]string{"RABBITMQ_FEATURE_FLAGS": "-khepri_db"}}
	a := s.start(spec, "a")[0]
	dataSince := func() int64 { return *s.driverOf(a).Observe(t.Context()).DataSince }
	firstBoot := dataSince()
	s.declare([]*lab.Node{a})
	s.Apply()
	restartMQTT := func(between string) {
		a.Eval("ok = application:stop(rabbitmq_mqtt), " + between + ", ok = application:start(rabbitmq_mqtt)")
	}
	const useStore = "application:set_env(rabbitmq_mqtt, retained_message_store, rabbit_mqtt_retained_msg_store_%s)"

	s.part(t, "the move is refused", func(s *story) {
		s.retain(a)
		s.declare([]*lab.Node{a}, "enable_feature_flags = true")
		s.refused("Move to Khepri would lose data", fiveRetained)
	})
	s.part(t, "tables and files go with Mnesia", func(s *story) {
		s.expectLocal(a, broker.LocalData{Label: s.plantDelayed(a), LostWithMnesia: true}, broker.LocalData{Label: s.plantFile(a), LostWithMnesia: true})
	})
	for _, store := range []string{"ets", "dets"} {
		s.part(t, "retained messages in "+store, func(s *story) {
			restartMQTT(fmt.Sprintf(useStore, store))
			s.retain(a)
			s.expectLocal(a, broker.LocalData{Label: fiveRetained, LostWithMnesia: store == "dets"})
			s.change(a, "ok = application:stop(rabbitmq_mqtt)", "ok = application:start(rabbitmq_mqtt)")
			s.expectLocal(a, broker.LocalData{Label: fiveRetained, LostWithMnesia: true})
		})
	}
	s.part(t, "a damaged store", func(s *story) {
		const path = `Path = rabbit_mqtt_util:path_for(rabbit:data_dir(), <<"/">>), `
		s.change(a, path+`ok = file:write_file(Path, "damaged")`, path+"ok = file:delete(Path)")
		s.expectLocal(a, broker.LocalData{Label: `retained MQTT messages in vhost "/" that cannot be read`, LostWithMnesia: true})
	})

	s.scene("a node with nothing to lose moves, and keeps the time of its first boot")
	s.declare([]*lab.Node{a}, "enable_feature_flags = true")
	s.Apply()
	equal(t, "whether it runs on Khepri", a.Eval("rabbit_khepri:is_enabled()"), "true")
	a.Eval(`ok = rabbit_vhost:add(<<"other">>, <<"test">>), ok = rabbit_vhost:delete(<<"other">>, <<"test">>)`)
	a.Stop()
	a.Boot()
	a.AwaitBoot()
	held := s.inventoryOf(a, broker.InventoryScope{Definitions: true})
	equal(t, "what it alone holds", asJSON(held.Local), "[]")
	equal(t, "its plugins that keep data", asJSON(held.LocalPlugins), `["rabbitmq_mqtt"]`)
	for _, definition := range held.Definitions {
		equal(t, "whether a first boot made "+string(definition.Label), definition.Default, true)
	}
	equal(t, "the time of its first boot", dataSince(), firstBoot)
	a.Replace(lab.Spec{Version: khepri})
	a.AwaitBoot()
	if replaced := dataSince(); firstBoot == 0 || replaced <= firstBoot {
		t.Fatalf("a new machine first booted at %d, and the old one at %d", replaced, firstBoot)
	}
}

func TestInventoryOfASurvivor(t *testing.T) { onKhepriFirst(t, inventoryOfASurvivor) }

func inventoryOfASurvivor(t *testing.T, spec lab.Spec) {
	spec.Plugins = []string{"rabbitmq_mqtt"}
	s, nodes := formed(t, spec, "a", "b")
	a, b := nodes[0], nodes[1]
	a.Declare("lost", lab.Quorum, nil)
	a.Declare("lost-events", lab.Stream, nil)
	a.Declare("deleted", lab.Classic, nil)
	a.Eval(`{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<"deleted">>)), {ok, _} = rabbit_amqqueue:delete(Q, false, false, <<"test">>)`)
	for _, queue := range []string{"orders", "events", "lost", "lost-events"} {
		a.Publish(queue, 3)
	}
	retainMQTT(t, b, "21 degrees")
	want := "quorum lost on 2, quorum orders on 2, stream events on 2, stream lost-events on 2"
	expect := func(empty ...string) *broker.Inventory {
		t.Helper()
		held := s.inventoryOf(b, broker.InventoryScope{Catalog: true, Definitions: true, Recovery: true})
		var queues, emptyNames []string
		for _, queue := range held.Queues {
			_, name := queue.ID.Parts()
			queues = append(queues, fmt.Sprint(queue.Kind, " ", name, " on ", len(queue.Nodes)))
			if slices.Contains(held.EmptyReplicas, queue.ID) {
				emptyNames = append(emptyNames, name)
			}
		}
		slices.Sort(queues)
		slices.Sort(emptyNames)
		equal(t, "the queues", strings.Join(queues, ", "), want)
		equal(t, "the empty replicas", asJSON(emptyNames), asJSON(empty))
		equal(t, "what it alone holds", len(held.Local) == 1 && held.Local[0].Label == fiveRetained, true)
		equal(t, "its plugins that keep data", asJSON(held.LocalPlugins), `["rabbitmq_mqtt"]`)
		equal(t, "whether it can force queues and the coordinator", held.CanForceQueues && held.CanForceCoordinator, true)
		return held
	}
	caughtUp := func() bool {
		replicas := slices.Collect(maps.Values(s.inventoryOf(b, broker.InventoryScope{}).Replicas))
		return len(replicas) == 4 && !slices.ContainsFunc(replicas, func(r broker.Replica) bool {
			return !r.State.Serves() || r.Messages == nil || *r.Messages != 3
		})
	}
	s.eventually("every replica has caught up", caughtUp)
	expect()

	s.scene("it runs without a majority")
	a.Eval("ok = rabbit:stop()")
	equal(t, "whether it gives the definitions", len(expect().Definitions) > 0, true)
	a.Eval("ok = rabbit:start()")
	// A stream's election starts its replicas again, which would make a deleted directory anew.
	s.eventually("every replica serves again", caughtUp)
	const lookup = `{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, <<%q>>)), `
	dirs := b.Eval(fmt.Sprintf(lookup, "lost")+`ra_env:server_data_dir(quorum_queues, binary_to_list(ra_directory:uid_of(quorum_queues, element(1, amqqueue:get_pid(Q)))))`) + " " +
		b.Eval(fmt.Sprintf(lookup, "lost-events")+`unicode:characters_to_list(osiris_log:directory(maps:get(name, amqqueue:get_type_state(Q))))`)

	s.scene("it waits at boot after a crash, which came just after a declaration and lost two replicas")
	b.Eval("[dets:sync(Table) || Table <- dets:all()]")
	b.Shell("rm -r " + dirs)
	a.Declare("plain", lab.Classic, nil)
	want = "classic plain on 1, " + want
	b.Eval("disk_log:sync(latest_log)")
	b.Kill()
	a.Kill()
	b.Boot()
	s.eventually("it waits for its peer", func() bool {
		driver := s.driverOf(b)
		if driver.Observe(t.Context()).Phase != broker.Booting {
			return false
		}
		_, err := driver.Inventory(t.Context(), broker.InventoryScope{Recovery: true})
		if err != nil {
			t.Log(err)
		}
		return err == nil
	})
	expect("lost", "lost-events")
	equal(t, "its phase afterwards", s.driverOf(b).Observe(t.Context()).Phase, broker.Booting)

	s.scene("its store goes on alone, and it starts the lost replica again")
	if err := s.driverOf(b).Recover(t.Context(), broker.Recovery{Metadata: true}); err != nil {
		t.Fatal(err)
	}
	b.AwaitBoot()
	expect("lost", "lost-events")
}
