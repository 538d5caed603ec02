package provider

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/management"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/rabbitmq"
	"terraform-provider-rabbitmq/internal/transport"
)

type dockerSettings struct {
	Host string `tfsdk:"host"`
}

type managementSettings struct {
	Endpoints         []string `tfsdk:"endpoints"`
	Username          string   `tfsdk:"username"`
	Password          string   `tfsdk:"password"`
	CACertificate     string   `tfsdk:"ca_certificate"`
	ClientCertificate string   `tfsdk:"client_certificate"`
	ClientKey         string   `tfsdk:"client_key"`
	ServerName        string   `tfsdk:"server_name"`
}

// session is a configured provider. It connects lazily, and settings that are
// not known yet are nil rather than defaults.
type session struct {
	ssh    *sshSettings
	docker *dockerSettings
	// sshFile is empty unless config_file is set.
	sshFile transport.SSHConfig
	// management returns why there is no client, if there is none.
	management func() (*management.Client, error)

	connect      connector
	pool         *transport.Pool
	recent       converge.Recent
	siblings     converge.Siblings
	departures   departures
	predecessors predecessors
	// refreshed means that this process makes a plan, rather than applying one.
	refreshed atomic.Bool
	// handsOver means that this process applies a handover, so machines come and go under its plans.
	handsOver atomic.Bool

	mu    sync.Mutex
	nodes map[string]converge.Node
	// warned keeps a refresh and the plan after it from saying the same twice.
	warned map[plan.Finding]bool
}

func decodeSettings[Settings any](ctx context.Context, config tfsdk.Config, name string, diags *diag.Diagnostics) *Settings {
	var object types.Object
	diags.Append(config.GetAttribute(ctx, path.Root(name), &object)...)
	if diags.HasError() || !isKnown(ctx, object) {
		return nil
	}
	settings := new(Settings)
	diags.Append(object.As(ctx, settings, emptyIfAbsent)...)
	return settings
}

func newSession(ctx context.Context, config tfsdk.Config, connect connector, diags *diag.Diagnostics) *session {
	s := &session{
		ssh:     decodeSettings[sshSettings](ctx, config, "ssh", diags),
		docker:  decodeSettings[dockerSettings](ctx, config, "docker", diags),
		connect: connect, pool: transport.NewPool(), nodes: map[string]converge.Node{}, warned: map[plan.Finding]bool{},
	}
	if s.ssh != nil && s.ssh.ConfigFile != "" {
		var err error
		if s.sshFile, err = transport.ReadSSHConfig(s.ssh.ConfigFile); err != nil {
			diags.AddAttributeError(path.Root("ssh").AtName("config_file"), "Invalid SSH configuration file", sentence(err))
		}
	}
	if s.ssh != nil {
		if err := s.ssh.endpoint().ValidateCredentials(); err != nil {
			diags.AddAttributeError(path.Root("ssh"), "Invalid SSH credentials", err.Error())
		}
		if bastion := s.bastion(); bastion != nil && !diags.HasError() {
			if err := bastion.ValidateCredentials(); err != nil {
				diags.AddAttributeError(path.Root("ssh").AtName("bastion"), "Invalid SSH credentials", err.Error())
			}
		}
	}

	if _, _, err := rabbitmq.JobTimeout(); err != nil {
		diags.AddError("Invalid job timeout", sentence(err))
	}

	api := decodeSettings[managementSettings](ctx, config, "management", diags)
	s.management = sync.OnceValues(func() (*management.Client, error) {
		switch {
		case api == nil:
			return nil, errors.New("the provider's management settings are not known yet: give the data source a depends_on for what they come from")
		case len(api.Endpoints) == 0:
			return nil, errors.New("set nodes on the data source, or management on the provider")
		}
		return management.New(management.Config(*api))
	})
	return s
}

// runner returns nil while the way to the machine is not known.
func (s *session) runner(n node, pinned pin) transport.Runner {
	switch {
	case !n.reachable():
	case n.SSH != nil && s.ssh != nil:
		target, err := s.sshTarget(n, pinned)
		if err != nil {
			return transport.Failing(err)
		}
		return s.pool.SSH(target)
	case n.Docker != nil && s.docker != nil:
		return s.pool.Container(s.docker.Host, n.Docker.Container)
	case n.Exec != nil:
		return transport.Exec(n.Exec.Command)
	}
	return nil
}

// fleet returns the nodes that can be contacted. Resources that list the same
// node share its client.
func (s *session) fleet(nodes nodeSet, pinned pins) converge.Fleet {
	s.mu.Lock()
	defer s.mu.Unlock()
	fleet := converge.Fleet{Nodes: map[broker.NodeName]converge.Node{}, Recent: &s.recent, Siblings: &s.siblings, RunID: rand.Text()}
	for name, n := range nodes {
		runner := s.runner(n, pinned.of(name, n))
		if runner == nil {
			continue
		}
		key := fmt.Sprintf("%q %s %q", name, n.way(), s.login(n, pinned.of(name, n)))
		if s.nodes[key] == nil {
			s.nodes[key] = s.connect(name, runner, n.install())
		}
		if node, ok := s.nodes[key].(realNode); ok {
			node.Remind(pinned.of(name, n).Places)
		}
		fleet.Nodes[name] = s.nodes[key]
	}
	return fleet
}

// configured is embedded by whatever needs the session.
type configured struct{ *session }

func (c *configured) use(providerData any) { c.session, _ = providerData.(*session) }

// connector returns the node at the end of a runner. Tests give a simulated one.
type connector func(broker.NodeName, transport.Runner, rabbitmq.Install) converge.Node

func connectReal(name broker.NodeName, runner transport.Runner, install rabbitmq.Install) converge.Node {
	return realNode{rabbitmq.NewNode(name, runner, install)}
}

// realNode lets the loop drive a real node without importing its package.
type realNode struct{ *rabbitmq.Node }

func (n realNode) Peer(name broker.NodeName) converge.Node { return realNode{n.Node.Peer(name)} }
