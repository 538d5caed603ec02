package management

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

const clusterConfig = `cluster_name = orders
cluster_formation.classic_config.nodes.1 = rabbit@mq1
cluster_formation.classic_config.nodes.2 = rabbit@mq2
collect_statistics_interval = 500
management.path_prefix = /mq
management.ssl.port = 15671
management.ssl.cacertfile = /etc/rabbitmq/ca.pem
management.ssl.certfile = /etc/rabbitmq/cert.pem
management.ssl.keyfile = /etc/rabbitmq/key.pem
management.ssl.verify = verify_peer
management.ssl.fail_if_no_peer_cert = true
`

// release holds what differs between the versions under test.
type release struct {
	version string
	config  string
	store   MetadataStore
	tags    map[string]string
}

// cluster is two nodes behind mutual TLS. The second serves no statistics.
type cluster struct {
	release
	nodes  []*lab.Node
	config Config
}

func TestAccCluster(t *testing.T) {
	for _, r := range []release{
		{"4.2.5", "cluster_tags.region = north\n", Khepri, map[string]string{"region": "north"}},
		{"3.13.7", "", Mnesia, nil},
	} {
		t.Run(r.version, func(t *testing.T) {
			if r.version != lab.DefaultVersion {
				skipUnlessWide(t)
			}
			c := startCluster(t, r)
			t.Run("snapshot", c.testSnapshot)
			t.Run("without statistics", c.testWithoutStatistics)
			t.Run("monitoring user", c.testMonitoringUser)
			t.Run("refusals", c.testRefusals)
			t.Run("health", c.testHealth)
			t.Run("stopped node", c.testStoppedNode)
		})
	}
}

func skipUnlessWide(t *testing.T) {
	t.Helper()
	if os.Getenv("RABBITMQ_CLUSTER_TEST_WIDE") != "1" {
		t.Skip("set RABBITMQ_CLUSTER_TEST_WIDE=1")
	}
}

func startCluster(t *testing.T, r release) cluster {
	l := lab.New(t)
	ca := issue(t, "ca.test", nil)
	server, client := issue(t, "mq.test", ca), issue(t, "client.test", ca)
	spec := lab.Spec{
		Version: r.version,
		Cookie:  "MANAGEMENTTESTCOOKIE",
		Config:  clusterConfig + r.config,
		Plugins: []string{"rabbitmq_management"},
		Files:   map[string]string{"/etc/rabbitmq/ca.pem": ca.certPEM, "/etc/rabbitmq/cert.pem": server.certPEM, "/etc/rabbitmq/key.pem": server.keyPEM},
	}
	nodes := l.Launch(spec, "mq1")
	spec.Config += "management.disable_stats = true\n"
	nodes = append(nodes, l.Launch(spec, "mq2")...)

	crlf := strings.NewReplacer("\n", "\r\n").Replace
	config := Config{
		Username: "guest", Password: "guest", ServerName: "mq.test",
		CACertificate: crlf(ca.certPEM), ClientCertificate: crlf(client.certPEM), ClientKey: crlf(client.keyPEM),
	}
	for _, node := range nodes {
		node.AwaitBoot()
		config.Endpoints = append(config.Endpoints, "https://"+node.Address(15671)+"/mq")
	}
	nodes[0].Declare("a-classic", lab.Classic, nil)
	nodes[0].Declare("b-classic", lab.Classic, nil)
	nodes[0].Declare("c-quorum", lab.Quorum, nil)
	nodes[0].Declare("d-single", lab.Quorum, amqp.Table{"x-quorum-initial-group-size": 1})
	nodes[0].Declare("e-stream", lab.Stream, amqp.Table{"x-initial-cluster-size": 2})
	return cluster{r, nodes, config}
}

var (
	both       = []string{"rabbit@mq1", "rabbit@mq2"}
	wantQueues = []Queue{
		{VHost: "/", Name: "c-quorum", Type: Quorum, Node: both[0], Members: both, Online: both},
		{VHost: "/", Name: "d-single", Type: Quorum, Node: both[0], Members: both[:1], Online: both[:1], RequestedReplicas: new(1)},
		{VHost: "/", Name: "e-stream", Type: Stream, Node: both[0], Members: both, Online: both, RequestedReplicas: new(2)},
	}
)

// connect pages by two, so that the five queues take three pages.
func connect(t *testing.T, config Config) *Client {
	t.Helper()
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	client.pageSize = 2
	return client
}

// awaitSnapshot allows for statistics and alarms that arrive late.
func awaitSnapshot(t *testing.T, config Config, ready func(Snapshot) bool) Snapshot {
	t.Helper()
	client := connect(t, config)
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(200 * time.Millisecond) {
		snapshot, err := client.Snapshot(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if ready(snapshot) {
			return snapshot
		}
		if time.Now().After(deadline) {
			last, _ := json.Marshal(snapshot)
			t.Fatalf("gave up waiting at %s", last)
		}
	}
}

func atOnce(Snapshot) bool { return true }

func wantEqual[T any](t *testing.T, what string, got, want T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (c cluster) testSnapshot(t *testing.T) {
	got := awaitSnapshot(t, c.config, func(s Snapshot) bool {
		return !slices.ContainsFunc(s.Nodes, func(n Node) bool { return n.CPUCores == nil })
	})

	var status struct {
		Versions map[string]struct {
			Name    string `json:"rabbitmq_name"`
			Version string `json:"rabbitmq_version"`
			Erlang  string `json:"erlang_version"`
		}
		CPUCores     map[string]int `json:"cpu_cores"`
		FeatureFlags []FeatureFlag  `json:"feature_flags"`
		Listeners    map[string][]struct {
			Node, Protocol, Interface string
			Port                      int
		}
	}
	if err := json.Unmarshal([]byte(c.nodes[0].Ctl("cluster_status", "--formatter", "json")), &status); err != nil {
		t.Fatal(err)
	}
	want := Snapshot{
		ClusterID:   new(strings.Trim(c.nodes[0].Eval("binary_to_list(rabbit_nodes:persistent_cluster_id())"), `"`)),
		ClusterName: "orders", ClusterTags: c.tags, MetadataStore: &c.store,
		FeatureFlags: status.FeatureFlags, Queues: wantQueues, AllQueuesVisible: true,
	}
	for _, name := range both {
		versions := status.Versions[name]
		want.Nodes = append(want.Nodes, Node{
			Name: name, Type: Disc, Running: true, BeingDrained: new(false),
			RabbitMQName: &versions.Name, RabbitMQVersion: &versions.Version, ErlangVersion: &versions.Erlang,
			Partitions: []string{}, CPUCores: new(status.CPUCores[name]), MemoryAlarm: new(false), DiskAlarm: new(false),
		})
		for _, listener := range status.Listeners[name] {
			want.Listeners = append(want.Listeners, Listener(listener))
		}
	}
	if c.version == "3.13.7" {
		want.Nodes[1].ErlangVersion = nil
	}
	wantEqual(t, "snapshot", got, want,
		cmpopts.SortSlices(func(a, b Listener) bool { return fmt.Sprint(a) < fmt.Sprint(b) }),
		cmpopts.SortSlices(func(a, b FeatureFlag) bool { return a.Name < b.Name }))
}

func (c cluster) testWithoutStatistics(t *testing.T) {
	c.config.Endpoints = c.config.Endpoints[1:]
	got := awaitSnapshot(t, c.config, atOnce)
	wantEqual(t, "the other node", got.Nodes[0], Node{
		Name: both[0], Type: Disc, Running: true, BeingDrained: new(false), MemoryAlarm: new(false), DiskAlarm: new(false),
	})
	wantEqual(t, "the answering node's version", got.Nodes[1].RabbitMQVersion, &c.version)
	wantEqual(t, "listeners", got.Listeners, nil)
	wantEqual(t, "queues", got.Queues, wantQueues)
}

func (c cluster) testMonitoringUser(t *testing.T) {
	c.config.Username, c.config.Password = "watcher", password
	c.nodes[0].Eval(fmt.Sprintf(`ok = rabbit_auth_backend_internal:add_user(<<"watcher">>, <<%q>>, <<"test">>),
		ok = rabbit_auth_backend_internal:set_tags(<<"watcher">>, [monitoring], <<"test">>)`, password))
	got := awaitSnapshot(t, c.config, atOnce)
	wantEqual(t, "cluster ID", got.ClusterID, nil)
	wantEqual(t, "all queues visible", got.AllQueuesVisible, false)
	wantEqual(t, "nodes", len(got.Nodes), 2)
}

func (c cluster) testRefusals(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*Config)
		kind   error
		cause  string
	}{
		"wrong password":        {func(c *Config) { c.Password = password }, ErrUnauthorized, "401"},
		"unknown CA":            {func(c *Config) { c.CACertificate = issue(t, "other.test", nil).certPEM }, ErrTLS, "unknown authority"},
		"wrong name":            {func(c *Config) { c.ServerName = "other.test" }, ErrTLS, "not other.test"},
		"no client certificate": {func(c *Config) { c.ClientCertificate, c.ClientKey = "", "" }, ErrTLS, "remote error"},
	} {
		t.Run(name, func(t *testing.T) {
			config := c.config
			test.change(&config)
			_, snapshotErr := connect(t, config).Snapshot(t.Context())
			_, healthErr := connect(t, config).Health(t.Context())
			for _, err := range []error{snapshotErr, healthErr} {
				wantError(t, err, test.cause)
				if !errors.Is(err, test.kind) {
					t.Errorf("%v is not %v", err, test.kind)
				}
			}
		})
	}
}

func (c cluster) health(t *testing.T) []EndpointHealth {
	t.Helper()
	health, err := connect(t, c.config).Health(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return health
}

func (c cluster) testHealth(t *testing.T) {
	// Neither of two replicas can be spared.
	wantEqual(t, "health", c.health(t), []EndpointHealth{{Node: both[0], QuorumCritical: true}, {Node: both[1], QuorumCritical: true}})

	c.nodes[0].Eval("rabbit_disk_monitor:set_disk_free_limit(1 bsl 60)")
	c.nodes[1].Eval("vm_memory_monitor:set_vm_memory_high_watermark({absolute, 1000})")
	got := awaitSnapshot(t, c.config, func(s Snapshot) bool { return *s.Nodes[0].DiskAlarm && *s.Nodes[1].MemoryAlarm })
	wantEqual(t, "other alarms", *got.Nodes[0].MemoryAlarm || *got.Nodes[1].DiskAlarm, false)
}

func (c cluster) testStoppedNode(t *testing.T) {
	// The survivor takes seconds over each request that asks for its dead peer.
	skipUnlessWide(t)
	c.nodes[0].Kill()
	got := awaitSnapshot(t, c.config, func(s Snapshot) bool { return !s.Nodes[0].Running })
	wantEqual(t, "stopped node", got.Nodes[0], Node{Name: both[0], Type: Disc, BeingDrained: new(false)})
	wantEqual(t, "queue without its only replica", got.Queues[1], Queue{
		VHost: "/", Name: "d-single", Type: Quorum, Node: both[0], Members: both[:1], Online: []string{}, RequestedReplicas: new(1),
	})
	if health := c.health(t); health[0].Err == nil || health[1].Err != nil {
		t.Errorf("got %+v", health)
	}
}
