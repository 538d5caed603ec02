package discovery

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRender(t *testing.T) {
	tests := map[string]struct {
		settings Settings
		want     Files
	}{
		"nodes are sorted and listed once": {
			Settings{Backend: ClassicConfig{Nodes: []NodeName{"rabbit@b", "rabbit@a", "rabbit@b"}}},
			Files{
				Config: `cluster_formation.peer_discovery_backend = classic_config
cluster_formation.classic_config.nodes.1 = rabbit@a
cluster_formation.classic_config.nodes.2 = rabbit@b
`,
				EnabledPlugins: "[].\n",
			},
		},
		"cleanup brings its plugin": {
			Settings{
				Backend:           DNS{Hostname: "mq.example.com"},
				NodeCleanup:       &NodeCleanup{OnlyLogWarning: new(false)},
				DistributionPort:  new(int64(25673)),
				AdditionalPlugins: []Plugin{"rabbitmq_management"},
			},
			Files{
				Config: `cluster_formation.peer_discovery_backend = dns
cluster_formation.dns.hostname = mq.example.com
cluster_formation.node_cleanup.only_log_warning = false
distribution.listener.port_range.min = 25673
distribution.listener.port_range.max = 25673
`,
				Plugins:        []Plugin{"rabbitmq_management", "rabbitmq_peer_discovery_common"},
				EnabledPlugins: "[rabbitmq_management,rabbitmq_peer_discovery_common].\n",
			},
		},
		"dots in names are escaped and secrets are references": {
			Settings{Backend: AWS{
				InstanceTags:   map[string]Text{"role": "mq", "app.name": "orders"},
				AccessKeyIDEnv: new(EnvVar("KEY_ID")),
				SecretKeyEnv:   new(EnvVar("KEY")),
			}},
			Files{
				Config: `cluster_formation.peer_discovery_backend = aws
cluster_formation.aws.instance_tags.app\.name = orders
cluster_formation.aws.instance_tags.role = mq
cluster_formation.aws.access_key_id = $(KEY_ID)
cluster_formation.aws.secret_key = $(KEY)
`,
				Plugins:        []Plugin{"rabbitmq_peer_discovery_aws"},
				EnabledPlugins: "[rabbitmq_peer_discovery_aws].\n",
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			got, err := Render(test.settings)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestRenderNeedsBackend(t *testing.T) {
	if _, err := Render(Settings{}); !errors.Is(err, ErrNoBackend) {
		t.Errorf("got %v", err)
	}
}

func TestRenderChecksEveryValue(t *testing.T) {
	files, err := Render(Settings{
		Backend: Consul{
			Svc:         new(Text("mq\nloopback_users = none")),
			SvcTags:     []Text{"a#b"},
			SvcMeta:     map[string]Text{"a b": "c", "d": "$(HOME)"},
			ACLTokenEnv: new(EnvVar("hunter2")),
		},
		AdditionalPlugins: []Plugin{"a]."},
	})
	if err == nil || files.Config != "" {
		t.Fatalf("rendered %q", files.Config)
	}
	for _, setting := range []string{"consul.svc must", "svc_tags.1 must", "svc_meta must", "svc_meta.d must", "acl_token must", "a plugin must"} {
		if !strings.Contains(err.Error(), setting) {
			t.Errorf("no %q in:\n%v", setting, err)
		}
	}
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the error repeats a secret:\n%v", err)
	}
}
