package management

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"golang.org/x/sync/errgroup"
)

// EndpointHealth holds the health checks of the node behind one endpoint.
// A check that its version lacks is nil.
type EndpointHealth struct {
	Endpoint string
	// Err says why the endpoint did not answer. Then the fields below are unset.
	Err error

	Node string
	// InService passes on a node that is fully booted and not drained. It needs RabbitMQ 4.1.
	InService *Check
	// Alarms covers the whole cluster.
	Alarms *AlarmsCheck
	// QuorumCritical fails when the node cannot be spared. It always passes on a single node.
	QuorumCritical *QuorumCheck
}

// Check is the outcome of a health check, with RabbitMQ's reason if it gave one.
type Check struct {
	Passed bool
	Reason string
}

// AlarmsCheck fails while any alarm is in effect.
type AlarmsCheck struct {
	Check
	Alarms []Alarm
}

// Alarm says that a node is short of a resource.
type Alarm struct {
	Node     string   `json:"node"`
	Resource Resource `json:"resource"`
}

// Resource is what an alarm is about.
type Resource string

// The resources that raise alarms.
const (
	Memory          Resource = "memory"
	Disk            Resource = "disk space"
	FileDescriptors Resource = "file descriptors"
)

// QuorumCheck lists what would lose its majority if the node stopped.
type QuorumCheck struct {
	Check
	Queues []CriticalQueue
	// Components are RabbitMQ's own Raft groups, such as "rabbitmq_metadata".
	Components []string
}

// CriticalQueue names a quorum queue or a stream.
type CriticalQueue struct {
	VHost string
	Name  string
}

// Health runs the health checks on all endpoints at once, and returns one entry
// for each, in their order. A failed check is a result. It is an error when no
// endpoint answers, or when any fails with ErrUnauthorized or ErrTLS.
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
			health.Endpoint, health.Err = base.String(), err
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
	health := EndpointHealth{Node: overview.Node}
	inService, err := e.check(ctx, "is-in-service")
	if err != nil {
		return EndpointHealth{}, err
	}
	if inService != nil {
		health.InService = new(inService.outcome())
	}
	if health.Alarms, err = e.alarms(ctx); err != nil {
		return EndpointHealth{}, err
	}
	if health.QuorumCritical, err = e.quorumCritical(ctx); err != nil {
		return EndpointHealth{}, err
	}
	return health, nil
}

func (e endpoint) alarms(ctx context.Context) (*AlarmsCheck, error) {
	reply, err := e.check(ctx, "alarms")
	if reply == nil {
		return nil, err
	}
	alarms := append([]Alarm{}, reply.Alarms...)
	slices.SortFunc(alarms, func(a, b Alarm) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Resource, b.Resource))
	})
	return &AlarmsCheck{Check: reply.outcome(), Alarms: alarms}, nil
}

func (e endpoint) quorumCritical(ctx context.Context) (*QuorumCheck, error) {
	reply, err := e.check(ctx, "node-is-quorum-critical")
	if reply == nil {
		return nil, err
	}
	check := &QuorumCheck{Check: reply.outcome(), Queues: []CriticalQueue{}, Components: []string{}}
	for _, queue := range reply.Queues {
		if queue.Type == "process" {
			check.Components = append(check.Components, queue.Name)
		} else {
			check.Queues = append(check.Queues, CriticalQueue{VHost: queue.VHost, Name: queue.Name})
		}
	}
	slices.Sort(check.Components)
	slices.SortFunc(check.Queues, func(a, b CriticalQueue) int {
		return cmp.Or(cmp.Compare(a.VHost, b.VHost), cmp.Compare(a.Name, b.Name))
	})
	return check, nil
}

type checkReply struct {
	Status string  `json:"status"`
	Reason string  `json:"reason"`
	Alarms []Alarm `json:"alarms"`
	Queues []struct {
		VHost string `json:"virtual_host"`
		Name  string `json:"name"`
		Type  string `json:"type"`
	} `json:"queues"`
}

func (r checkReply) outcome() Check {
	return Check{Passed: r.Status == "ok", Reason: r.Reason}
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
			if json.Unmarshal(failure.body, &reply) == nil && reply.Status == "failed" {
				return &reply, nil
			}
		}
	}
	if err != nil {
		return nil, err
	}
	if reply.Status != "ok" {
		return nil, fmt.Errorf("GET /api/%s%s: the reply is not a health check's", healthChecksPath, name)
	}
	return &reply, nil
}
