package management

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
)

// Node is a cluster member. Of a stopped one, only the first four fields are known.
type Node struct {
	Name    string
	Type    NodeType
	Running bool
	// BeingDrained is nil before RabbitMQ 3.11.19.
	BeingDrained *bool

	// The answering node's versions are always known. The others' need
	// statistics, and their ErlangVersion also RabbitMQ 4.2.4.
	RabbitMQName    *string
	RabbitMQVersion *string
	ErlangVersion   *string

	// Partitions and CPUCores need statistics, which lag by some seconds.
	Partitions []string
	CPUCores   *int

	MemoryAlarm *bool
	DiskAlarm   *bool
}

// NodeType says where a node keeps its metadata.
type NodeType string

// The node types.
const (
	Disc NodeType = "disc"
	RAM  NodeType = "ram"
)

type nodeReply struct {
	Name            string   `json:"name"`
	Type            NodeType `json:"type"`
	Running         bool     `json:"running"`
	BeingDrained    *bool    `json:"being_drained"`
	RabbitMQVersion *string  `json:"rabbitmq_version"`
	ErlangVersion   *string  `json:"erlang_version"`
	Partitions      []string `json:"partitions"`
	Processors      *int     `json:"processors"`
	Applications    []struct {
		Name, Description, Version string
	} `json:"applications"`
}

const nodeColumns = "name,type,running,being_drained,rabbitmq_version,erlang_version,partitions,processors,applications"

func (e endpoint) nodes(ctx context.Context, overview overviewReply) ([]Node, error) {
	replies, err := get[[]nodeReply](ctx, e, "nodes", url.Values{"columns": {nodeColumns}})
	if err != nil {
		return nil, err
	}
	// Khepri lists no members when its store fails.
	if len(replies) == 0 {
		return nil, errors.New("GET /api/nodes: the node lists no members, not even itself")
	}
	// The health check is current and needs no statistics, unlike the alarms in /api/nodes.
	alarms, err := e.check(ctx, "alarms")
	if err != nil {
		return nil, err
	}
	nodes := make([]Node, len(replies))
	for i, reply := range replies {
		nodes[i] = reply.node(overview, alarms)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	return nodes, nil
}

func (r nodeReply) node(overview overviewReply, alarms *checkReply) Node {
	node := Node{Name: r.Name, Type: r.Type, Running: r.Running, BeingDrained: r.BeingDrained}
	if !r.Running {
		// Any statistics date from before it stopped.
		return node
	}
	node.Partitions = r.Partitions
	node.CPUCores = r.Processors
	node.ErlangVersion = r.ErlangVersion
	node.RabbitMQVersion = r.RabbitMQVersion
	for _, application := range r.Applications {
		if application.Name == "rabbit" {
			node.RabbitMQName = &application.Description
			node.RabbitMQVersion = cmp.Or(node.RabbitMQVersion, &application.Version)
		}
	}
	if r.Name == overview.Node {
		node.RabbitMQName = cmp.Or(overview.ProductName, node.RabbitMQName)
		node.RabbitMQVersion = cmp.Or(overview.ProductVersion, node.RabbitMQVersion)
		node.ErlangVersion = overview.ErlangVersion
	}
	if alarms != nil {
		node.MemoryAlarm = new(slices.Contains(alarms.Alarms, alarm{r.Name, "memory"}))
		node.DiskAlarm = new(slices.Contains(alarms.Alarms, alarm{r.Name, "disk space"}))
	}
	return node
}
