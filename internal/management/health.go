package management

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
)

// EndpointHealth is what the node behind one endpoint says of itself.
type EndpointHealth struct {
	// Err says why the endpoint did not answer. Then the other fields are unset.
	Err  error
	Node string
	// QuorumCritical means that the node cannot be spared. A single node never says so.
	QuorumCritical bool
}

// Health asks all endpoints at once, and returns one entry for each, in their
// order. It is an error when none answers, or when any fails with
// ErrUnauthorized or ErrTLS.
func (c *Client) Health(ctx context.Context) ([]EndpointHealth, error) {
	results := make([]EndpointHealth, len(c.endpoints))
	failures := make([]error, len(c.endpoints))
	group, ctx := errgroup.WithContext(ctx)
	for i, base := range c.endpoints {
		group.Go(func() error {
			health, err := endpoint{c, base}.health(ctx)
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", base, err)
			}
			health.Err = err
			results[i] = health
			if isPermanent(err) {
				return failures[i]
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !slices.Contains(failures, nil) {
		return nil, errors.Join(failures...)
	}
	return results, nil
}

func (e endpoint) health(ctx context.Context) (EndpointHealth, error) {
	ctx, cancel := context.WithTimeout(ctx, endpointTimeout)
	defer cancel()

	// Without statistics, the overview names the node to any user and asks no peer for figures.
	overview, err := e.overview(ctx, url.Values{"disable_stats": {"true"}})
	if err != nil {
		return EndpointHealth{}, err
	}
	critical, err := e.check(ctx, "node-is-quorum-critical")
	if err != nil {
		return EndpointHealth{}, err
	}
	return EndpointHealth{Node: overview.Node, QuorumCritical: critical != nil && critical.Status == checkFailed}, nil
}

type checkStatus string

const (
	checkPassed checkStatus = "ok"
	checkFailed checkStatus = "failed"
)

type checkReply struct {
	Status checkStatus `json:"status"`
	// Alarms are those of the whole cluster, in the check of that name.
	Alarms []alarm `json:"alarms"`
}

type alarm struct {
	Node     string `json:"node"`
	Resource string `json:"resource"`
}

// check returns nil for a check that the version lacks.
func (e endpoint) check(ctx context.Context, name string) (*checkReply, error) {
	reply, err := get[checkReply](ctx, e, healthChecksPath+name, nil)
	if failure, ok := errors.AsType[*statusError](err); ok {
		switch failure.status {
		case http.StatusNotFound:
			return nil, nil
		case http.StatusServiceUnavailable:
			// A load balancer's own 503 says nothing about the check.
			if json.Unmarshal(failure.body, &reply) == nil && reply.Status == checkFailed {
				return &reply, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if reply.Status != checkPassed {
		return nil, fmt.Errorf("GET /api/%s%s: the reply is not a health check's", healthChecksPath, name)
	}
	return &reply, nil
}
