package converge

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// checkPaths tells apart the faults that RabbitMQ reports alike. A name may
// take the whole timeout to appear in DNS; a blocked port gets one more try.
func (r *run) checkPaths(ctx context.Context, paths plan.Paths) error {
	if paths.Joiners = paths.Joiners.Without(r.checked...); len(paths.Joiners) == 0 {
		return nil
	}
	for retried := false; ; {
		faults, dnsOnly, err := r.probe(ctx, paths)
		switch {
		case err != nil:
			return err
		case len(faults) == 0:
			r.checked, r.waiting = r.checked.With(paths.Joiners...), waiting{}
			return nil
		}
		finding := plan.Found(plan.NoPath, paths.Joiners[0], "Nothing was erased, because a join would fail:%s", plan.Bullets(faults))
		if !dnsOnly && retried {
			return refusal(finding)
		}
		retried = retried || !dnsOnly
		if r.wait(ctx, plan.Wait{Finding: finding, Patience: plan.UntilTimeout}); !sleep(ctx, time.Second) {
			return ctx.Err()
		}
	}
}

func (r *run) probe(ctx context.Context, paths plan.Paths) (faults []string, dnsOnly bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	nodes := paths.Joiners.With(paths.Members...)
	targetsOf := func(name Name) Names {
		if paths.Joiners.Has(name) {
			return nodes.Without(name)
		}
		return paths.Joiners
	}

	endpoints, err := gather(nodes, func(name Name) (broker.Endpoint, error) {
		return r.seen.access[name].Listen(ctx, r.seen.world[name].Distribution, len(targetsOf(name)))
	})
	if err != nil {
		return nil, false, err
	}
	probed, err := gather(nodes, func(from Name) (map[Name]broker.Path, error) {
		ports := map[Name]int{}
		for _, to := range targetsOf(from) {
			if ports[to] = endpoints[to].StreamPort; paths.SkipStreams {
				ports[to] = 0
			}
		}
		return r.seen.access[from].Probe(ctx, r.seen.world[from].Distribution, ports)
	})

	dnsOnly = true
	for _, from := range nodes {
		for _, to := range broker.NamesOf(probed[from]) {
			if path := probed[from][to]; path.Stage != broker.StageReached {
				faults = append(faults, describeFault(from, to, path, endpoints[to]))
				dnsOnly = dnsOnly && path.Stage == broker.StageResolve
			}
		}
	}
	return faults, dnsOnly, err
}

func describeFault(from, to Name, path broker.Path, target broker.Endpoint) string {
	own := slices.DeleteFunc(slices.Clone(target.Addresses), func(text string) bool {
		address, err := netip.ParseAddr(text)
		return err != nil || address.IsLinkLocalUnicast() || address.IsLoopback() && from.Host() != to.Host()
	})
	blocked := fmt.Sprintf("%s cannot connect to %s at %s on", from, to, path.Address)
	switch {
	case path.Stage == broker.StageResolve:
		return fmt.Sprintf("%s cannot resolve %q, the host of %s. Add it to DNS or to the hosts file there.", from, to.Host(), to)
	case path.Stage == broker.StageIdentity || !slices.Contains(own, path.Address):
		return fmt.Sprintf("%s resolves %q to %s, and does not find %s there on port %d; that node's addresses are %v. Correct DNS or "+
			"the hosts file, or forward the port.", from, to.Host(), path.Address, to, path.Port, own)
	case path.Stage == broker.StageEpmd:
		return fmt.Sprintf("%s the epmd port, %d. Open it between the nodes.", blocked, path.Port)
	case path.Stage == broker.StageDistribution:
		return fmt.Sprintf("%s the distribution port, %d. Open it between the nodes.", blocked, path.Port)
	}
	return fmt.Sprintf("%s the stream replication ports, %d to %d (tried %d). Open them between the nodes, or set "+
		"check_stream_ports = false if the cluster will have no streams.", blocked, target.StreamRange[0], target.StreamRange[1], path.Port)
}
