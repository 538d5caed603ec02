package acceptance

import (
	"path/filepath"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

type combination struct {
	name string
	spec lab.Spec
	// toKhepri moves the seed to Khepri before the formation.
	toKhepri bool
	// cli is a conda-forge package, its version and its program.
	cli [3]string
	env []string
}

func TestMatrix(t *testing.T) {
	needs(t, "MATRIX")
	for _, c := range []combination{
		{name: "3.8", spec: lab.Spec{Version: "3.8.19"}},
		{name: "3.9-by-cli", spec: lab.Spec{Version: "3.9.9"}},
		{name: "3.10-terraform-1.5", spec: lab.Spec{Layout: lab.Package}, cli: [3]string{"terraform", "1.5.7", "terraform"}},
		{name: "3.12", spec: lab.Spec{Version: "3.12.13"}},
		{name: "3.13-mnesia-opentofu", spec: lab.Spec{Version: mnesia}, cli: [3]string{"opentofu", "1.11.5", "tofu"}},
		{name: "3.13-khepri", spec: lab.Spec{Version: mnesia}, toKhepri: true},
		{name: "4.0", spec: lab.Spec{Version: "4.0.5"}},
		{name: "4.1-mnesia", spec: lab.Spec{Version: "4.1.3"}},
		{name: "4.1-khepri", spec: lab.Spec{Version: "4.1.3"}, toKhepri: true},
		{name: "4.2-mnesia", spec: lab.Spec{Version: khepri, Env: map[string]string{"RABBITMQ_FEATURE_FLAGS": "-khepri_db"}}},
		{name: "4.2-khepri", spec: lab.Spec{Version: khepri}},
		{name: "4.2-khepri-by-cli", spec: lab.Spec{Version: khepri}, env: []string{"RABBITMQ_CLUSTER_USE_CLI=1"}},
		{name: "4.3", spec: lab.Spec{Version: "4.3"}},
	} {
		t.Run(c.name, c.run)
	}
	t.Run("4.2-khepri-terragrunt", func(t *testing.T) { terragruntUnitsTakeTurns(t, lab.Spec{Version: khepri}) })
}

func (c combination) run(t *testing.T) {
	s := newStory(t)
	s.Env = append(s.Env, c.env...)
	if c.cli[0] != "" {
		s.CLI = filepath.Join(lab.Tool(t, c.cli[0], c.cli[1]), c.cli[2])
	}
	nodes := s.start(c.spec, "a", "b", "c")
	a, b := nodes[0], nodes[1]
	if c.toKhepri {
		equal(t, "enabling Khepri", a.Eval("rabbit_feature_flags:enable(khepri_db)"), "ok")
	}
	queues := []string{"orders"}
	a.Declare("orders", lab.Quorum, nil)
	if c.spec.Version != "3.8.19" {
		a.Declare("events", lab.Stream, nil)
		queues = append(queues, "events")
	}
	traffic := s.StartPublisher([]*lab.Node{a, b}, queues...)

	s.scene("form")
	s.withCookie = []string{}
	s.declare(nodes, `name = "matrix"`)
	s.converge()
	s.expectReplicas(3, queues...)
	s.expectStatus(s.cluster().Status, b)
	onKhepri := b.Eval("(catch rabbit_khepri:is_enabled()) =:= true") == "true"
	equal(t, "whether it runs on Khepri", onKhepri, c.toKhepri || c.spec.Version == "4.3" || c.spec.Version == khepri && c.spec.Env == nil)

	s.scene("rotate the cookie and drain a node")
	old := cookieOf(a)
	s.withCookie, s.extra["c"] = []string{`rotation_id = "1"`}, []string{"maintenance = true"}
	s.declare(nodes)
	s.Apply()
	if cookieOf(b) == old || !drained(nodes[2]) {
		t.Fatal("the cookie is the same, or the node is not drained")
	}
	clear(s.extra)
	s.declare(nodes)
	s.Apply()

	s.scene("replace a machine")
	nodes[2].Replace(c.spec)
	nodes[2].AwaitBoot()
	s.declare(nodes)
	s.converge()
	s.expectReplicas(3, queues...)

	s.scene("remove the seed")
	s.declare(nodes[1:])
	s.converge("forget rabbit@a")
	traffic.Verify(nodes[2])
}
