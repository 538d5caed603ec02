package provider

import (
	"context"
	"crypto/rand"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/migration"
	"terraform-provider-rabbitmq/internal/rabbitmq"
)

// reached are the nodes of one side of a migration.
type reached map[broker.NodeName]*rabbitmq.Node

// reach also reports whether the way to every node is known.
func (s *session) reach(ctx context.Context, value types.Map, diags *diag.Diagnostics) (reached, bool) {
	nodes := decodeNodes(ctx, value, diags)
	active, found := nodes.without(nodes.retired()...), reached{}
	// A retired node is alone, and may be the very one to migrate from.
	if len(active) == 0 {
		active = nodes
	}
	for name, n := range active {
		if runner := s.runner(n, pins(nil).of(name, n)); runner != nil {
			found[name] = rabbitmq.NewNode(name, runner, n.install())
		}
	}
	return found, len(found) > 0 && len(found) == len(active)
}

func (nodes reached) cluster() migration.Cluster {
	cluster := migration.Cluster{
		Fleet: converge.Fleet{Nodes: map[broker.NodeName]converge.Node{}, RunID: rand.Text()}, Nodes: map[broker.NodeName]migration.Node{},
	}
	for name, n := range nodes {
		cluster.Fleet.Nodes[name], cluster.Nodes[name] = realNode{n}, n
	}
	return cluster
}

func (m migrationModel) directory(from reached) migration.Directory {
	return realDirectory{from[broker.NamesOf(from)[0]].Restoration(m.FromDirectory.ValueString(), m.WorkDirectory.ValueString())}
}

// realDirectory lets a migration open a real directory without importing its package.
type realDirectory struct{ *rabbitmq.Restoration }

func (d realDirectory) Open(ctx context.Context, writer broker.NodeName) (migration.TemporaryNode, error) {
	return d.Restoration.Open(ctx, writer)
}
