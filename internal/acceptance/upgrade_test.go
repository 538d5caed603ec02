package acceptance

import (
	"slices"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestUpgradeInPlace(t *testing.T) {
	needs(t, "WIDE")
	s, nodes := formed(t, lab.Spec{Layout: lab.Package, Version: mnesia}, "a", "b", "c")
	traffic := s.traffic(nodes...)

	s.scene("the new version is installed, and a roll through the init script starts it")
	for _, node := range nodes {
		node.Upgrade(khepri)
	}
	s.declare(nodes, `restart_triggers = { version = "4.2" }`, `timeouts = { update = "5m" }`)
	s.converge("restart rabbit@a", "restart rabbit@b", "restart rabbit@c")
	s.expectStatus(s.cluster().Status, nodes[0])
	equal(t, "the version", nodes[0].Eval("rabbit_misc:version()"), `"`+khepri+`"`)
	t.Logf("longest pause in confirms during the roll: %s", traffic.Stop().LongestPause)
	migration := s.traffic(nodes...)
	s.moveToKhepri(`restart_triggers = { version = "4.2" }`)
	t.Logf("longest pause in confirms during the move to Khepri: %s", migration.Stop().LongestPause)
	migration.Verify(nodes[0])
	traffic.Verify(nodes[0])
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
