package discovery

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

func wide() bool { return os.Getenv("RABBITMQ_CLUSTER_TEST_WIDE") == "1" }

// schemaVersions is in ascending order.
var schemaVersions = []string{"3.8.19", "3.10.8", "3.13.7", lab.DefaultVersion}

type schemaCase struct {
	name string
	// since is the first of schemaVersions that has all the keys, if not all do.
	since    string
	settings Settings
	// want holds parts of the Erlang term that RabbitMQ makes of the text.
	want []string
}

// schemaCases use every setting. The schemas insist that files exist.
func schemaCases(file *Text) []schemaCase {
	number := func(n int64) *int64 { return &n }
	text := func(s Text) *Text { return &s }
	secret := new(EnvVar("DISCOVERY_SECRET"))
	tls := []string{"{verify,verify_peer}", fmt.Sprintf("{cacertfile,%q}", *file), fmt.Sprintf("{certfile,%q}", *file), fmt.Sprintf("{keyfile,%q}", *file)}

	tags, readTags := map[string]Text{}, []string{}
	for i, value := range awkwardText {
		name := fmt.Sprintf("app.tag-%d", i)
		tags[name] = Text(value)
		readTags = append(readTags, fmt.Sprintf("{%q,%q}", name, value))
	}

	return []schemaCase{
		{"common", "", Settings{
			Backend:  ClassicConfig{Nodes: []NodeName{"rabbit@MQ-1.test"}},
			NodeType: new(NodeType("ram")), DiscoveryRetryLimit: number(1), DiscoveryRetryInterval: number(2),
			LockRetryLimit: number(3), LockRetryTimeout: number(4),
			NodeCleanup:                    &NodeCleanup{Interval: number(5), OnlyLogWarning: new(false)},
			MnesiaTableLoadingRetryTimeout: number(6), MnesiaTableLoadingRetryLimit: number(7),
			PartitionHandling: &PartitionHandling{Strategy: PauseIfAllDown, Nodes: []NodeName{"rabbit@a"}, Recover: new(Recovery("autoheal"))},
		}, []string{
			"rabbit_peer_discovery_classic_config", "{cluster_nodes,{['rabbit@MQ-1.test'],ram}}",
			"{discovery_retry_limit,1}", "{discovery_retry_interval,2}", "{lock_retry_limit,3}", "{lock_retry_timeout,4}",
			"{cleanup_interval,5}", "{cleanup_only_log_warning,false}",
			"{mnesia_table_loading_retry_timeout,6}", "{mnesia_table_loading_retry_limit,7}",
			"{cluster_partition_handling,{pause_if_all_down,[rabbit@a],autoheal}}",
		}},
		{"dns", "", Settings{Backend: DNS{Hostname: "mq.test"}, PartitionHandling: &PartitionHandling{Strategy: "pause_minority"}},
			[]string{"rabbit_peer_discovery_dns", `{hostname,<<"mq.test">>}`, "{cluster_partition_handling,pause_minority}"}},
		{"port and size", "3.10.8", Settings{Backend: DNS{Hostname: "mq.test"}, DistributionPort: number(25673), TargetClusterSizeHint: number(3)},
			[]string{"{inet_dist_listen_min,25673}", "{inet_dist_listen_max,25673}", "{target_cluster_size_hint,3}"}},
		{"aws", "", Settings{Backend: AWS{Region: text("eu-west-1"), UseAutoscalingGroup: new(true), UsePrivateIP: new(true), InstanceTags: tags}},
			append(readTags, "rabbit_peer_discovery_aws", `{aws_ec2_region,"eu-west-1"}`, "{aws_autoscaling,true}", "{aws_use_private_ip,true}")},
		{"aws keys", "", Settings{Backend: AWS{UseAutoscalingGroup: new(true), AccessKeyIDEnv: secret, SecretKeyEnv: secret}},
			[]string{`{aws_access_key,"s3#cret"}`, `{aws_secret_key,"s3#cret"}`}},
		{"kubernetes API", "", Settings{Backend: Kubernetes{
			Host: new(Host("api.test")), Port: number(6443), Scheme: new(Scheme("https")), TokenPath: file, CertPath: file, NamespacePath: file,
			ServiceName: text("mq"), AddressType: new(AddressType("hostname")), HostnameSuffix: text(".mq.test"),
		}}, []string{
			"rabbit_peer_discovery_k8s", `{k8s_host,"api.test"}`, "{k8s_port,6443}", `{k8s_scheme,"https"}`, "{k8s_token_path,", "{k8s_cert_path,",
			"{k8s_namespace_path,", `{k8s_service_name,"mq"}`, "{k8s_address_type,hostname}", `{k8s_hostname_suffix,".mq.test"}`,
		}},
		{"kubernetes ordinal", lab.DefaultVersion, Settings{Backend: Kubernetes{OrdinalStart: number(1)}}, []string{"{ordinal_start,1}"}},
		{"kubernetes seed", lab.DefaultVersion, Settings{Backend: Kubernetes{SeedNode: new(NodeName("rabbit@a"))}}, []string{`{seed_node,"rabbit@a"}`}},
		{"consul", "", Settings{Backend: Consul{
			Host: new(Host("consul.test")), Port: number(8501), ClusterName: text("orders"), Svc: text("mq"),
			SvcAddrAuto: new(true), SvcAddrUseNodename: new(true), SvcPort: number(5671), SvcTTL: number(1), SvcTags: []Text{"a b"},
			SvcMeta: map[string]Text{"k": "v"}, DeregisterAfter: number(2), UseLongname: new(true), DomainSuffix: new(Host("test")),
			LockPrefix: text("locks/mq"), LockTimeout: number(3), IncludeNodesWithWarnings: new(true),
		}}, []string{
			"rabbit_peer_discovery_consul", `{consul_host,"consul.test"}`, "{consul_port,8501}", `{cluster_name,"orders"}`, `{consul_svc,"mq"}`,
			"{consul_svc_addr_auto,true}", "{consul_svc_addr_nodename,true}", "{consul_svc_port,5671}", "{consul_svc_ttl,1}", `{consul_svc_tags,["a b"]}`,
			`{consul_svc_meta,[{<<"k">>,<<"v">>}]}`, "{consul_deregister_after,2}", "{consul_use_longname,true}", `{consul_domain,"test"}`,
			`{consul_lock_prefix,"locks/mq"}`, "{lock_wait_time,3}", "{consul_include_nodes_with_warnings,true}",
		}},
		{"consul token", "", Settings{Backend: Consul{ACLTokenEnv: secret, SvcAddr: new(Host("mq1"))}},
			[]string{`{consul_acl_token,"s3#cret"}`, `{consul_svc_addr,"mq1"}`}},
		{"consul TLS", "3.10.8", Settings{Backend: Consul{Scheme: new(Scheme("https")), CACertFile: file, CertFile: file, KeyFile: file, SvcAddrNIC: text("eth1")}},
			append([]string{`{consul_scheme,"https"}`, `{consul_svc_addr_nic,"eth1"}`}, tls...)},
		{"etcd", "", Settings{Backend: Etcd{
			Endpoints: []HostPort{"10.0.0.1:2379"}, CACertFile: file, CertFile: file, KeyFile: file,
			KeyPrefix: text("mq"), ClusterName: text("orders"), NodeTTL: number(1), LockTimeout: number(2),
		}}, append([]string{
			"rabbit_peer_discovery_etcd", `{endpoints,["10.0.0.1:2379"]}`, `{etcd_prefix,"mq"}`, `{cluster_name,"orders"}`, "{etcd_node_ttl,1}", "{lock_wait_time,2}",
		}, tls...)},
		{"etcd login", "", Settings{Backend: Etcd{Endpoints: []HostPort{"etcd:2379"}, Username: text("mq"), PasswordEnv: secret}},
			[]string{`{etcd_username,"mq"}`, `{etcd_password,"s3#cret"}`}},
	}
}

// TestAccSchemas has each release's own parser and schemas read the text. It
// boots no node: the AWS plugin would call the cloud's metadata address, and
// the Kubernetes plugin before 4.1 an API server.
func TestAccSchemas(t *testing.T) {
	if os.Getenv("TF_ACC") != "1" {
		t.Skip("needs RabbitMQ releases: set TF_ACC=1")
	}
	for i, version := range schemaVersions {
		t.Run(version, func(t *testing.T) {
			if version != lab.DefaultVersion && !wide() {
				t.Skip("set RABBITMQ_CLUSTER_TEST_WIDE=1")
			}
			cases := slices.DeleteFunc(schemaCases(new(Text(writeTemp(t, "")))), func(c schemaCase) bool {
				return slices.Index(schemaVersions, c.since) > i
			})
			var files []string
			for _, c := range cases {
				files = append(files, writeTemp(t, mustRender(t, c.settings).Config))
			}
			for j, term := range readConf(t, version, files) {
				for _, want := range cases[j].want {
					if !strings.Contains(term, want) {
						t.Errorf("%s: no %s in\n%s", cases[j].name, want, term)
					}
				}
			}
		})
	}
}

func readConf(t *testing.T, version string, files []string) []string {
	t.Helper()
	lib := filepath.Join(lab.Tool(t, "rabbitmq-server", version), "..", "lib")
	script, err := filepath.Abs("testdata/read_conf.escript")
	if err != nil {
		t.Fatal(err)
	}
	escript := exec.CommandContext(t.Context(), lib+"/erlang/bin/escript", append([]string{script, lib + "/rabbitmq/plugins"}, files...)...)
	escript.Dir = t.TempDir()
	escript.Env = append(os.Environ(), "DISCOVERY_SECRET=s3#cret", "PATH="+lib+"/erlang/bin:"+os.Getenv("PATH"))
	out, err := escript.CombinedOutput()
	terms := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(terms) != len(files) {
		t.Fatalf("%v: %s", err, out)
	}
	return terms
}

func writeTemp(t *testing.T, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func mustRender(t *testing.T, settings Settings) Files {
	t.Helper()
	files, err := Render(settings)
	if err != nil {
		t.Fatal(err)
	}
	return files
}
