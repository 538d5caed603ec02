package acceptance

import (
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// TestUpgradeInPlace follows the guide to restarts and upgrades.
func TestUpgradeInPlace(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Layout: lab.Package, Version: mnesia, LaterVersion: newest}, "a", "b", "c")
	a, traffic := nodes[0], s.traffic(nodes...)
	s.copyExamples("data-sources/rabbitmq_upgrade_check/*.tf")
	check := func(version string, problems ...string) lab.Output {
		t.Helper()
		plan := s.expect(s.Plan("-var", "next_version="+version), 0, problems...)
		if len(problems) == 0 {
			s.omits(plan, "Check block assertion failed")
		}
		return plan
	}
	declare := func(version string, held string) {
		s.declare(nodes, `restart_triggers = { version = "`+version+`" }`, "enable_feature_flags = true", "hold_feature_flags = ["+held+"]", `timeouts = { update = "5m" }`)
	}
	roll := func(version string) {
		t.Helper()
		before := incarnation(a)
		s.converge()
		for _, node := range nodes {
			equal(t, "whether "+node.Name+" runs "+version, strings.HasPrefix(node.Eval("rabbit_misc:version()"), `"`+version), true)
		}
		equal(t, "the VM that had restarted already", incarnation(a), before)
		s.expectStatus(s.cluster().Status, a)
	}
	install := func(version string) {
		for _, node := range nodes {
			node.Upgrade(version)
		}
	}
	restartByPackage := func() {
		a.Stop()
		a.Boot()
		a.AwaitBoot()
	}

	s.scene("the check names a path that is too long, and a mirroring policy")
	a.Ctl("set_policy", "ha", "^mirrored", `{"ha-mode":"all"}`)
	s.printsAsShown(check("4.3", "RabbitMQ 3.13 cannot go straight to 4.3: upgrade to 4.2 first"), "restarts-and-upgrades", "Check block")
	check(khepri, `has no mirrored classic queues (policy "ha" in vhost "/")`)

	s.scene("a roll into a version that would not boot is refused")
	install(khepri)
	declare("4.2", `"khepri_db"`)
	s.refused("Version would not boot", "a restart would start 4.2.5", `policy "ha"`)
	a.Ctl("clear_policy", "ha")
	s.declare(nodes)
	check(khepri)

	s.scene("3.13 to 4.2, with Khepri held back")
	restartByPackage()
	declare("4.2", `"khepri_db"`)
	roll(khepri)
	equal(t, "whether the flag of 4.2 is on", a.Eval("rabbit_feature_flags:is_enabled('rabbitmq_4.2.0')"), "true")
	nodes[1].Eval(`rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>, queue, <<"scratch">>), false, false, [], none, <<"test">>), ok`)
	check("4.3", "requires the feature flags khepri_db", `neither durable nor exclusive (queue "scratch" in vhost "/")`)
	a.Ctl("delete_queue", "scratch")
	s.moveToKhepri(`restart_triggers = { version = "4.2" }`)

	s.scene("4.2 to 4.3")
	check("4.3")
	install(newest)
	restartByPackage()
	declare("4.3", "")
	roll(newest)
	report := traffic.Stop()
	t.Logf("%d confirmed, with a longest pause of %s", report.Confirmed, report.LongestPause)
	traffic.Verify(a)
}

func (s *story) moveToKhepri(attributes ...string) {
	s.Helper()
	s.scene("the feature flags are enabled on request, and not before")
	onKhepri := func() string { return s.declared[0].Eval("rabbit_khepri:is_enabled()") }
	equal(s, "whether Khepri is on", onKhepri(), "false")
	s.declare(s.declared, append(attributes, "enable_feature_flags = true")...)
	s.expect(s.Plan(), 2, "khepri_db (irreversible)")
	s.converge()
	equal(s, "whether Khepri is on", onKhepri(), "true")
}

func TestUpgradeByReplacement(t *testing.T) {
	needs(t, "WIDE")
	s, old := formed(t, lab.Spec{Version: mnesia}, "a", "b", "c")
	fresh := s.Launch(lab.Spec{Version: khepri}, "d", "e", "f")
	traffic := s.traffic(append(old, fresh...)...)

	s.scene("a node that would not boot beside a mirroring policy is refused")
	fresh[0].AwaitBoot()
	old[0].Ctl("set_policy", "ha", "^mirrored", `{"ha-mode":"all"}`)
	s.declare(append(old, fresh[0]))
	s.refused("Node cannot join this cluster", `has no mirrored classic queues (policy "ha" in vhost "/")`)
	old[0].Ctl("clear_policy", "ha")

	s.scene("4.2 nodes take over from 3.13, one in each apply")
	for swapped := 1; swapped <= len(old); swapped++ {
		s.declare(slices.Concat(fresh[:swapped], old[swapped:]))
		s.converge()
	}
	s.expectReplicas(3, "orders", "events")
	s.moveToKhepri()
	traffic.Verify(fresh[0])

	s.scene("an old node is then refused, with the flags named")
	late := s.start(lab.Spec{Version: mnesia}, "g")
	s.declare(append(fresh, late...))
	s.refused("Node cannot join this cluster", "rabbit@g (RabbitMQ 3.13.7) cannot join", "too old for the cluster's feature flags", "rabbitmq_4.2.0")
}

func TestMoveToKhepriCountsReplicatedTables(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Version: khepri, Env: map[string]string{"RABBITMQ_FEATURE_FLAGS": "-khepri_db"}}, "a", "b")
	nodes[0].Eval(`{atomic, ok} = mnesia:create_table(of_a_plugin, [{disc_copies, mnesia:system_info(db_nodes)}]),
		mnesia:dirty_write({of_a_plugin, key, value})`)
	s.declare(nodes, "enable_feature_flags = true")
	s.refused("Move to Khepri would lose data", `1 record in the Mnesia table "of_a_plugin"`)
	nodes[0].Eval("{atomic, ok} = mnesia:delete_table(of_a_plugin)")
	s.moveToKhepri()
}
