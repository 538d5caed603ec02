package discovery

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// specFor gives a node the rendered files and nothing else that could form a cluster.
func specFor(t *testing.T, settings Settings) lab.Spec {
	t.Helper()
	files := mustRender(t, settings)
	return lab.Spec{
		Cookie: "DISCOVERYTESTCOOKIE",
		Config: files.Config,
		Files:  map[string]string{"/etc/rabbitmq/enabled_plugins": files.EnabledPlugins},
	}
}

func wantOneCluster(t *testing.T, nodes []*lab.Node) {
	t.Helper()
	for _, node := range nodes {
		running := node.Eval("rabbit_nodes:list_running()")
		for _, peer := range nodes {
			if !strings.Contains(running, peer.Name) {
				t.Errorf("%s runs with %s, without %s", node.Name, running, peer.Name)
			}
		}
	}
}

func wideLab(t *testing.T) *lab.Lab {
	t.Helper()
	if !wide() {
		t.Skip("set RABBITMQ_CLUSTER_TEST_WIDE=1")
	}
	return lab.New(t)
}

// startDaemon leaves a server running on a machine, and waits until ready succeeds.
func startDaemon(machine *lab.Node, server, ready string) {
	machine.Shell(fmt.Sprintf(`%s >/tmp/daemon.log 2>&1 &
		for i in $(seq 100); do %s && exit; sleep 0.2; done; cat /tmp/daemon.log; exit 1`, server, ready))
}

func TestAccFormsFromConfigFile(t *testing.T) {
	nodes := lab.New(t).Start(specFor(t, Settings{
		Backend:                      ClassicConfig{Nodes: []NodeName{"rabbit@mq1", "rabbit@mq2"}},
		DistributionPort:             new(int64(25999)),
		MnesiaTableLoadingRetryLimit: new(int64(3)),
		PartitionHandling:            &PartitionHandling{Strategy: "autoheal"},
		NodeCleanup:                  &NodeCleanup{Interval: new(int64(30))},
	}), "mq1", "mq2")

	wantOneCluster(t, nodes)
	if got := nodes[0].Eval(`element(2, erl_epmd:port_please("rabbit", "mq2"))`); got != "25999" {
		t.Errorf("the distribution port is %s", got)
	}
}

func TestAccFormsFromDNS(t *testing.T) {
	l := wideLab(t)
	// The records need the machines' addresses, so the nodes boot later.
	spec := specFor(t, Settings{Backend: DNS{Hostname: "mq.test"}})
	spec.Layout, spec.Version, spec.Stopped = lab.Package, lab.DefaultVersion, true
	nodes := l.Launch(spec, "mq1", "mq2")

	dnsmasq := "dnsmasq --no-resolv --no-hosts --local=/#/"
	for _, node := range nodes {
		dnsmasq += fmt.Sprintf(" --host-record=%s,%[2]s --address=/mq.test/%[2]s", node.Host, node.IP())
	}
	nodes[0].Shell(dnsmasq)
	for _, node := range nodes {
		// Docker's resolver would answer reverse lookups with container names.
		node.Shell("echo nameserver " + nodes[0].IP() + " >/etc/resolv.conf")
		node.Boot()
	}
	for _, node := range nodes {
		node.AwaitBoot()
	}
	wantOneCluster(t, nodes)
}

func TestAccFormsFromKubernetesOrdinals(t *testing.T) {
	l := wideLab(t)
	spec := specFor(t, Settings{Backend: Kubernetes{OrdinalStart: new(int64(1))}})
	// Never lower this below 4.1, whose plugin is the first not to call an API server.
	spec.Version = "4.2.5"
	wantOneCluster(t, l.Start(spec, "mq-1", "mq-2"))
}

func TestAccFormsFromKubernetesAPI(t *testing.T) {
	const token, account = "the-service-account-token", "/var/run/secrets/kubernetes.io/serviceaccount/"
	l := wideLab(t)
	etcd, kubernetes := lab.Tool(t, "etcd", "3.4.16"), lab.Tool(t, "kubernetes-server", "1.34.3")
	// The certificate that the API server makes for itself has this name.
	machine := l.Machine("kubernetes")
	startDaemon(machine, etcd+"/etcd --data-dir /tmp/etcd", etcd+"/etcdctl endpoint health")
	machine.Shell("openssl genrsa -out /tmp/signing.key 2048 && echo " + token + ",rabbitmq,1 >/tmp/tokens")
	// The nodes go by the host names, and never use the addresses.
	const createEndpoints = `python3 -c '
import json, ssl, urllib.request as http
pods = [{"ip": "192.0.2.%d" % n, "hostname": "mq%d" % n} for n in (1, 2)]
body = {"metadata": {"name": "mq"}, "subsets": [{"notReadyAddresses": pods, "ports": [{"port": 5672}]}]}
headers = {"Authorization": "Bearer ` + token + `", "Content-Type": "application/json"}
request = http.Request("https://localhost:6443/api/v1/namespaces/default/endpoints", json.dumps(body).encode(), headers)
http.urlopen(request, context=ssl.create_default_context(cafile="/tmp/certificates/apiserver.crt"))' 2>/dev/null`
	startDaemon(machine, kubernetes+"/kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir /tmp/certificates --token-auth-file /tmp/tokens "+
		"--service-account-key-file /tmp/signing.key --service-account-signing-key-file /tmp/signing.key --service-account-issuer https://kubernetes "+
		"--service-cluster-ip-range 198.51.100.0/24 --advertise-address "+machine.IP(), createEndpoints)
	authority := machine.Shell("cat /tmp/certificates/apiserver.crt") + "\n"

	for _, version := range []string{"3.13.7", "4.0"} {
		spec := specFor(t, Settings{Backend: Kubernetes{
			Host: new(Host("kubernetes")), Port: new(int64(6443)), ServiceName: new(Text("mq")), AddressType: new(AddressType("hostname")),
		}})
		spec.Version = version
		maps.Copy(spec.Files, map[string]string{
			account + "token": token, account + "namespace": "default", account + "ca.crt": authority, "/etc/ssl/certs/ca-certificates.crt": authority,
		})
		nodes := l.Start(spec, "mq1", "mq2")
		wantOneCluster(t, nodes)
		for _, node := range nodes {
			node.Remove()
		}
	}
}

func TestAccFormsFromConsul(t *testing.T) {
	const token = "3f1c2b7e-5a44-4c1d-9d0e-6b8a7c2f9e10"
	l := wideLab(t)
	consul := lab.Tool(t, "consul", "1.7.3") + "/consul"
	startDaemon(l.Machine("consul"),
		consul+` agent -dev -client 0.0.0.0 -hcl 'disable_update_check = true' `+
			`-hcl 'acl { enabled = true, default_policy = "deny", tokens { master = "`+token+`", agent = "`+token+`" } }'`,
		consul+" kv put -token "+token+" ready yes")

	spec := specFor(t, Settings{Backend: Consul{
		Host: new(Host("consul")), ACLTokenEnv: new(EnvVar("DISCOVERY_TOKEN")), SvcAddrAuto: new(true), ClusterName: new(Text("orders")),
	}})
	spec.Env = map[string]string{"DISCOVERY_TOKEN": token}
	// Erlang's HTTP client crashes without a system CA bundle, even for plain HTTP.
	bundle, err := os.ReadFile(lab.Tool(t, "rabbitmq-server", lab.DefaultVersion) + "/../ssl/cacert.pem")
	if err != nil {
		t.Fatal(err)
	}
	spec.Files["/etc/ssl/certs/ca-certificates.crt"] = string(bundle)
	wantOneCluster(t, l.Start(spec, "mq1", "mq2"))
}

func TestAccFormsFromEtcd(t *testing.T) {
	const password = "pass#word"
	l := wideLab(t)
	bin := lab.Tool(t, "etcd", "3.4.16")
	machine := l.Machine("etcd")
	startDaemon(machine,
		bin+"/etcd --data-dir /tmp/etcd --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://etcd:2379",
		bin+"/etcdctl endpoint health")
	machine.Shell(fmt.Sprintf("%[1]s/etcdctl user add 'root:%[2]s' && %[1]s/etcdctl auth enable", bin, password))

	spec := specFor(t, Settings{Backend: Etcd{
		Endpoints: []HostPort{"etcd:2379"}, Username: new(Text("root")), PasswordEnv: new(EnvVar("DISCOVERY_PASSWORD")),
	}})
	spec.Env = map[string]string{"DISCOVERY_PASSWORD": password}
	wantOneCluster(t, l.Start(spec, "mq1", "mq2"))
}
