// Package discovery turns typed peer discovery settings into rabbitmq.conf text
// and the plugins that it needs. It does no I/O.
//
// Fields are named after RabbitMQ's keys, and have their units. A nil field is
// left out, so that RabbitMQ's default applies and older versions, which refuse
// to boot with a key they lack, accept the rest.
package discovery

import (
	"errors"
	"slices"
	"strings"
)

// Settings that do not fit together.
var (
	ErrNoBackend     = errors.New("a peer discovery backend must be set")
	ErrPauseSettings = errors.New(`"pause_if_all_down" needs both nodes and recover, and no other strategy takes them`)
)

// Settings say how nodes find each other and behave at boot.
type Settings struct {
	Backend Backend

	NodeType               *NodeType
	TargetClusterSizeHint  *int64
	DiscoveryRetryLimit    *int64
	DiscoveryRetryInterval *int64
	LockRetryLimit         *int64
	LockRetryTimeout       *int64
	NodeCleanup            *NodeCleanup

	MnesiaTableLoadingRetryTimeout *int64
	MnesiaTableLoadingRetryLimit   *int64
	PartitionHandling              *PartitionHandling
	DistributionPort               *int64

	// AdditionalPlugins are enabled beside those that the settings need.
	AdditionalPlugins []Plugin
}

// NodeCleanup looks for members that are down and that the backend no longer lists.
type NodeCleanup struct {
	Interval       *int64
	OnlyLogWarning *bool
}

// PartitionHandling applies to clusters on Mnesia.
type PartitionHandling struct {
	Strategy Strategy
	Nodes    []NodeName
	Recover  *Recovery
}

// Files are what a node needs before its first boot.
type Files struct {
	// Config is text for rabbitmq.conf.
	Config string
	// Plugins is sorted.
	Plugins []Plugin
	// EnabledPlugins is the text of the enabled_plugins file.
	EnabledPlugins string
}

// Render writes the files, the same for the same settings. Its error joins every problem.
func Render(s Settings) (Files, error) {
	if s.Backend == nil {
		return Files{}, ErrNoBackend
	}
	c := &conf{}
	plugins := slices.Concat(s.Backend.write(c), s.AdditionalPlugins)

	set(c, "cluster_formation.node_type", s.NodeType)
	setScalar(c, "cluster_formation.target_cluster_size_hint", s.TargetClusterSizeHint)
	setScalar(c, "cluster_formation.discovery_retry_limit", s.DiscoveryRetryLimit)
	setScalar(c, "cluster_formation.discovery_retry_interval", s.DiscoveryRetryInterval)
	setScalar(c, "cluster_formation.lock_retry_limit", s.LockRetryLimit)
	setScalar(c, "cluster_formation.lock_retry_timeout", s.LockRetryTimeout)
	if cleanup := s.NodeCleanup; cleanup != nil {
		setScalar(c, "cluster_formation.node_cleanup.interval", cleanup.Interval)
		setScalar(c, "cluster_formation.node_cleanup.only_log_warning", cleanup.OnlyLogWarning)
		// The built-in backends do not bring this plugin along.
		plugins = append(plugins, "rabbitmq_peer_discovery_common")
	}
	setScalar(c, "mnesia_table_loading_retry_timeout", s.MnesiaTableLoadingRetryTimeout)
	setScalar(c, "mnesia_table_loading_retry_limit", s.MnesiaTableLoadingRetryLimit)
	if s.PartitionHandling != nil {
		s.PartitionHandling.write(c)
	}
	setScalar(c, "distribution.listener.port_range.min", s.DistributionPort)
	setScalar(c, "distribution.listener.port_range.max", s.DistributionPort)

	plugins = sortedSet(plugins)
	names := make([]string, len(plugins))
	for i, plugin := range plugins {
		check(c, "a plugin", plugin)
		names[i] = string(plugin)
	}
	if err := errors.Join(c.errs...); err != nil {
		return Files{}, err
	}
	return Files{
		Config:         c.text.String(),
		Plugins:        plugins,
		EnabledPlugins: "[" + strings.Join(names, ",") + "].\n",
	}, nil
}

func (p PartitionHandling) write(c *conf) {
	pauses := p.Strategy == PauseIfAllDown
	c.require(pauses == (len(p.Nodes) > 0) && pauses == (p.Recover != nil), ErrPauseSettings)
	set(c, "cluster_partition_handling", &p.Strategy)
	set(c, "cluster_partition_handling.pause_if_all_down.recover", p.Recover)
	setAll(c, "cluster_partition_handling.pause_if_all_down.nodes", p.Nodes)
}
