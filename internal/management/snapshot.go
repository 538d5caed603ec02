package management

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Snapshot is the cluster as one endpoint sees it. Its lists are sorted.
type Snapshot struct {
	// ClusterID needs the policymaker or administrator tag.
	ClusterID   *string
	ClusterName string
	// ClusterTags is nil before RabbitMQ 4.0.4.
	ClusterTags map[string]string
	// MetadataStore is nil when FeatureFlags is, and during a migration.
	MetadataStore *MetadataStore
	Nodes         []Node
	// Listeners needs statistics.
	Listeners []Listener
	// FeatureFlags needs the administrator tag on older versions.
	FeatureFlags []FeatureFlag

	// Queues are the quorum queues and streams that the user may see.
	Queues []Queue
	// AllQueuesVisible is true for an administrator. Other users see only the
	// virtual hosts in which they have permissions.
	AllQueuesVisible bool
}

// Snapshot reads the cluster from the first endpoint that answers every
// request. Endpoints are never mixed, since those of a split cluster disagree.
func (c *Client) Snapshot(ctx context.Context) (Snapshot, error) {
	var failures []error
	for _, base := range c.endpoints {
		snapshot, err := endpoint{c, base}.snapshot(ctx)
		if err == nil {
			return snapshot, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", base, err))
		if isPermanent(err) || ctx.Err() != nil {
			break
		}
	}
	return Snapshot{}, errors.Join(failures...)
}

func (e endpoint) snapshot(ctx context.Context) (Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()

	overview, err := e.overview(ctx, nil)
	if err != nil {
		return Snapshot{}, err
	}
	s := Snapshot{
		ClusterName: overview.ClusterName,
		ClusterTags: overview.ClusterTags,
		Listeners:   normalizeListeners(overview.Listeners),
	}
	if s.Nodes, err = e.nodes(ctx, overview); err != nil {
		return Snapshot{}, err
	}
	if s.ClusterID, err = e.clusterID(ctx); err != nil {
		return Snapshot{}, err
	}
	if s.FeatureFlags, err = e.featureFlags(ctx); err != nil {
		return Snapshot{}, err
	}
	s.MetadataStore = metadataStore(s.FeatureFlags)
	if s.Queues, err = e.queues(ctx, overview); err != nil {
		return Snapshot{}, err
	}
	if s.AllQueuesVisible, err = e.isAdministrator(ctx); err != nil {
		return Snapshot{}, err
	}
	return s, nil
}

// overviewReply's versions are the answering node's.
type overviewReply struct {
	Node           string         `json:"node"`
	ClusterName    string         `json:"cluster_name"`
	ClusterTags    object[string] `json:"cluster_tags"`
	ProductName    *string        `json:"product_name"`
	ProductVersion *string        `json:"product_version"`
	ErlangVersion  *string        `json:"erlang_version"`
	DisableStats   bool           `json:"disable_stats"`
	Listeners      []Listener     `json:"listeners"`
}

func (e endpoint) overview(ctx context.Context, query url.Values) (overviewReply, error) {
	overview, err := get[overviewReply](ctx, e, "overview", query)
	if err == nil && overview.ErlangVersion == nil {
		err = errors.New("GET /api/overview: the reply is not the management API's")
	}
	return overview, err
}

func (e endpoint) clusterID(ctx context.Context) (*string, error) {
	parameter, err := get[struct{ Value *string }](ctx, e, "global-parameters/internal_cluster_id", nil)
	if isWithheld(err) {
		return nil, nil
	}
	return parameter.Value, err
}

// isWithheld tells, once the login is known to work, that the user's tags or
// the version do not offer a path.
func isWithheld(err error) bool {
	return errors.Is(err, ErrUnauthorized) || hasStatus(err, http.StatusNotFound)
}
