package provider

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

const discoveryTypeName = "rabbitmq_peer_discovery_config"

// discoveryEvaluate validates and reads a JSON configuration, with no provider settings.
func discoveryEvaluate(t *testing.T, configJSON string) (map[string]tftypes.Value, []*tfprotov6.Diagnostic) {
	t.Helper()
	server := providerserver.NewProtocol6(New("test")())()
	config := &tfprotov6.DynamicValue{JSON: []byte(configJSON)}
	validated, err := server.ValidateDataResourceConfig(t.Context(), &tfprotov6.ValidateDataResourceConfigRequest{TypeName: discoveryTypeName, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	if len(validated.Diagnostics) > 0 {
		return nil, validated.Diagnostics
	}
	read, err := server.ReadDataSource(t.Context(), &tfprotov6.ReadDataSourceRequest{TypeName: discoveryTypeName, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	if len(read.Diagnostics) > 0 {
		return nil, read.Diagnostics
	}
	state, err := read.State.Unmarshal(discoverySchema().Type().TerraformType(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	var attributes map[string]tftypes.Value
	if err := state.As(&attributes); err != nil {
		t.Fatal(err)
	}
	return attributes, nil
}

func TestDiscoveryConfigRenders(t *testing.T) {
	tests := map[string]struct{ config, want string }{
		"classic_config": {
			`{"classic_config": {"nodes": ["rabbit@b", "rabbit@a"]}, "node_type": "disc", "target_cluster_size_hint": 1,
			  "discovery_retry_limit": 2, "discovery_retry_interval": 3, "lock_retry_limit": 4, "lock_retry_timeout": 5,
			  "node_cleanup": {"interval": 6, "only_log_warning": true}, "distribution_port": 9,
			  "mnesia_table_loading_retry_timeout": 7, "mnesia_table_loading_retry_limit": 8,
			  "partition_handling": {"strategy": "pause_if_all_down", "nodes": ["rabbit@a"], "recover": "autoheal"}}`,
			`cluster_formation.peer_discovery_backend = classic_config
cluster_formation.classic_config.nodes.1 = rabbit@a
cluster_formation.classic_config.nodes.2 = rabbit@b
cluster_formation.node_type = disc
cluster_formation.target_cluster_size_hint = 1
cluster_formation.discovery_retry_limit = 2
cluster_formation.discovery_retry_interval = 3
cluster_formation.lock_retry_limit = 4
cluster_formation.lock_retry_timeout = 5
cluster_formation.node_cleanup.interval = 6
cluster_formation.node_cleanup.only_log_warning = true
mnesia_table_loading_retry_timeout = 7
mnesia_table_loading_retry_limit = 8
cluster_partition_handling = pause_if_all_down
cluster_partition_handling.pause_if_all_down.recover = autoheal
cluster_partition_handling.pause_if_all_down.nodes.1 = rabbit@a
distribution.listener.port_range.min = 9
distribution.listener.port_range.max = 9
`},
		"dns": {`{"dns": {"hostname": "mq.test"}}`, `cluster_formation.peer_discovery_backend = dns
cluster_formation.dns.hostname = mq.test
`},
		"aws": {`{"aws": {"instance_tags": {"role": "it's mq"}}}`, `cluster_formation.peer_discovery_backend = aws
cluster_formation.aws.instance_tags.role = it's mq
`},
		"kubernetes": {`{"kubernetes": {}}`, `cluster_formation.peer_discovery_backend = k8s
`},
		"consul": {`{"consul": {"acl_token_env": "TOKEN", "svc_tags": []}}`, `cluster_formation.peer_discovery_backend = consul
cluster_formation.consul.acl_token = $(TOKEN)
`},
		"etcd": {`{"etcd": {"endpoints": ["etcd:2379"]}}`, `cluster_formation.peer_discovery_backend = etcd
cluster_formation.etcd.endpoints.1 = etcd:2379
`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			state, diags := discoveryEvaluate(t, test.config)
			if len(diags) > 0 {
				t.Fatalf("%+v", diags[0])
			}
			var got string
			if err := state["config"].As(&got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if state["plugins"].IsNull() {
				t.Error("plugins is null")
			}
		})
	}
}

func TestDiscoveryConfigBlamesTheAttribute(t *testing.T) {
	// Each configuration maps to the last attribute name in the error's path.
	tests := map[string]string{
		`{"classic_config": {"nodes": ["mq1"]}}`:                                                "nodes",
		`{"classic_config": {"nodes": [null]}}`:                                                 "nodes",
		`{"classic_config": {"nodes": []}}`:                                                     "nodes",
		`{"dns": {"hostname": "a\nb = c"}}`:                                                     "hostname",
		`{"aws": {"use_autoscaling_group": false}}`:                                             "aws",
		`{"aws": {"instance_tags": {"a:b": "c"}}}`:                                              "instance_tags",
		`{"aws": {"instance_tags": {"a": "b#c"}}}`:                                              "instance_tags",
		`{"aws": {"instance_tags": {"a": null}}}`:                                               "instance_tags",
		`{"aws": {"use_autoscaling_group": true, "access_key_id_env": "A"}}`:                    "secret_key_env",
		`{"kubernetes": {"ordinal_start": 1, "seed_node": "rabbit@a"}}`:                         "seed_node",
		`{"consul": {"svc": "$(HOME)"}}`:                                                        "svc",
		`{"consul": {"acl_token_env": "hunter2"}}`:                                              "acl_token_env",
		`{"consul": {"svc_addr": "a", "svc_addr_auto": true}}`:                                  "svc_addr",
		`{"consul": {"svc_addr_use_nodename": true}}`:                                           "svc_addr_use_nodename",
		`{"consul": {"cacertfile": "/ca"}}`:                                                     "scheme",
		`{"consul": {"scheme": "https", "certfile": "/c"}}`:                                     "keyfile",
		`{"etcd": {"endpoints": []}}`:                                                           "endpoints",
		`{"etcd": {"endpoints": ["http://e:1"]}}`:                                               "endpoints",
		`{"etcd": {"endpoints": ["e:1"], "username": "u"}}`:                                     "password_env",
		`{"etcd": {"endpoints": ["e:1"], "certfile": "/c"}}`:                                    "keyfile",
		`{"kubernetes": {}, "partition_handling": {"strategy": "pause_if_all_down"}}`:           "partition_handling",
		`{"kubernetes": {}, "partition_handling": {"strategy": "ignore", "recover": "ignore"}}`: "partition_handling",
		`{"kubernetes": {}, "distribution_port": 0}`:                                            "distribution_port",
		`{"kubernetes": {}, "additional_plugins": ["a, b"]}`:                                    "additional_plugins",
	}
	for config, want := range tests {
		_, diags := discoveryEvaluate(t, config)
		if len(diags) != 1 {
			t.Errorf("%s: got %d errors, want one", config, len(diags))
			continue
		}
		var got tftypes.AttributeName
		for _, step := range diags[0].Attribute.Steps() {
			if name, ok := step.(tftypes.AttributeName); ok {
				got = name
			}
		}
		if string(got) != want || strings.Contains(diags[0].Detail, "hunter2") {
			t.Errorf("%s: blamed %q, want %q: %s", config, got, want, diags[0].Detail)
		}
	}
}

func TestDiscoveryConfigNeedsExactlyOneBackend(t *testing.T) {
	for _, config := range []string{`{}`, `{"kubernetes": {}, "consul": {}}`} {
		if _, diags := discoveryEvaluate(t, config); len(diags) != 1 || !strings.Contains(diags[0].Detail, "Exactly one") {
			t.Errorf("%s: got %+v", config, diags)
		}
	}
}
