package plan

import "slices"

// The facts in this file are from RabbitMQ's guides to upgrades and to Erlang
// versions, and from the feature flags in the source of each series.

// upgradesFrom has, for each series, the oldest release of each series that can go straight to it.
var upgradesFrom = map[string][]string{
	"3.8":  {},
	"3.9":  {"3.8.0"},
	"3.10": {"3.9.0"},
	"3.11": {"3.10.0"},
	"3.12": {"3.11.18"},
	"3.13": {"3.12.0"},
	"4.0":  {"3.13.0"},
	"4.1":  {"3.13.0", "4.0.0"},
	"4.2":  {"3.13.0", "4.0.0", "4.1.0"},
	"4.3":  {"4.2.0"},
}

// requiredSince has the feature flags that have to be enabled before a series boots.
var requiredSince = map[string][]string{
	"3.11": {"implicit_default_bindings", "maintenance_mode_status", "quorum_queue", "user_limits", "virtual_host_metadata"},
	"3.12": {
		"classic_mirrored_queue_version", "classic_queue_type_delivery_support", "direct_exchange_routing_v2", "drop_unroutable_metric",
		"empty_basic_get_metric", "feature_flags_v2", "listener_records_in_ets", "stream_queue", "stream_single_active_consumer",
		"tracking_records_in_ets",
	},
	"4.0": {
		"delete_ra_cluster_mqtt_node", "message_containers", "mqtt_v5", "rabbit_mqtt_qos0_queue", "restart_streams", "stream_filtering",
		"stream_sac_coordinator_unblock_group", "stream_update_config_command",
	},
	"4.3": {
		"detailed_queues_endpoint", "khepri_db", "message_containers_deaths_v2", "quorum_queue_non_voters",
		"rabbit_exchange_type_local_random", "rabbitmq_4.0.0", "rabbitmq_4.1.0", "rabbitmq_4.2.0",
	},
}

// optionalFlags are those that no series requires yet.
var optionalFlags = []string{
	"rabbitmq_4.3.0", "tie_binding_to_dest_with_keep_while_cond", "topic_binding_projection_v4", "topic_binding_projection_v5",
	"track_qq_members_uids",
}

func requiredFlags(release string) (flags []string) {
	for since, required := range requiredSince {
		if !OlderSeries(release, since) {
			flags = append(flags, required...)
		}
	}
	slices.Sort(flags)
	return flags
}

func isKnownFlag(flag string) bool {
	for _, required := range requiredSince {
		if slices.Contains(required, flag) {
			return true
		}
	}
	return slices.Contains(optionalFlags, flag)
}

// erlangRange is the Erlang that RabbitMQ supports, from one of its releases on.
type erlangRange struct{ since, oldest, newestMajor string }

// erlangRanges is in the order of the releases.
var erlangRanges = []erlangRange{
	{"3.8.0", "21.3", "23"}, {"3.8.16", "23.2", "24"},
	{"3.9.22", "24.2", "24"}, {"3.9.28", "24.3", "25"},
	{"3.10.0", "23.2", "24"}, {"3.10.5", "23.2", "25"}, {"3.10.8", "24.2", "25"}, {"3.10.14", "24.3", "25"},
	{"3.11.0", "25.0", "25"}, {"3.12.0", "25.0", "26"}, {"3.13.0", "26.0", "26"},
	{"4.0.0", "26.2", "26"}, {"4.0.4", "26.2", "27"}, {"4.2.9", "27.0", "27"},
	{"4.3.0", "26.2", "27"}, {"4.3.3", "27.0", "27"}, {"4.3.6", "27.0", "28"}, {"4.3.7", "27.0", "29"},
}

func erlangFor(release string) (supported erlangRange) {
	for _, row := range erlangRanges {
		if !olderThan(release, row.since) {
			supported = row
		}
	}
	return supported
}
