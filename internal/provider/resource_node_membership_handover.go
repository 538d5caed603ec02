package provider

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// handover is what the plan of a replacement tells the Delete, which gets no configuration.
type handover struct {
	Successor    broker.NodeName `json:"successor,omitempty"`
	Volume       string          `json:"volume,omitempty"`
	Plain        bool            `json:"plain,omitempty"`
	Consent      bool            `json:"consent,omitempty"`
	SpentConsent bool            `json:"spent_consent,omitempty"`
	Timeout      time.Duration   `json:"timeout"`
	// Peers are the planned ones, since those in state may all be gone by this node's turn.
	Peers map[broker.NodeName]wayModel `json:"peers,omitempty"`
}

// replacedBy returns the attributes for which a change needs a new membership, beside its name.
func (m membershipModel) replacedBy(ctx context.Context, planned membershipModel, diags *diag.Diagnostics) path.Paths {
	old, now := decodeNode(ctx, m.Node, diags), decodeNode(ctx, planned.Node, diags)
	if m.OnDestroy.ValueString() != destroyLeave || now.InstanceID.IsNull() || !now.replaces(old) {
		return nil
	}
	return path.Paths{path.Root("node").AtName("instance_id"), path.Root("node").AtName("volume_id")}
}

// newHandover returns nil for a new name on machines that Terraform is not known to replace.
func newHandover(ctx context.Context, prior, planned membershipModel, diags *diag.Diagnostics) *handover {
	old, now := decodeNode(ctx, prior.Node, diags), decodeNode(ctx, planned.Node, diags)
	if now.InstanceID.IsNull() {
		return nil
	}
	timeout, invalid := planned.Timeouts.Delete(ctx, defaultTimeout)
	diags.Append(invalid...)
	h := &handover{
		Successor: planned.name(), Timeout: timeout, SpentConsent: planned.AllowDataLoss.ValueBool() && prior.AllowDataLoss.ValueBool(),
		Plain:   !slices.ContainsFunc([]types.Bool{now.Maintenance, now.Retire, now.RAM}, func(set types.Bool) bool { return set.ValueBool() || set.IsUnknown() }),
		Consent: planned.AllowDataLoss.ValueBool() && !prior.AllowDataLoss.ValueBool(), Peers: map[broker.NodeName]wayModel{},
	}
	if prior.Name.Equal(planned.Name) && now.keepsVolume(old) {
		h.Volume = now.VolumeID.ValueString()
	}
	for name, peer := range planned.peers(ctx, diags) {
		if peer.reachable() && peer.address() != "" {
			h.Peers[name] = peer.wayModel
		}
	}
	return h
}

// everyone adds the planned peers to the nodes in state. The old node keeps its old address.
func (h *handover) everyone(inState nodeSet, own broker.NodeName) nodeSet {
	nodes := maps.Clone(inState)
	for name, way := range h.Peers {
		if name != own && way.way() != nodes[name].way() {
			nodes[name] = node{nodeModel: nodeModel{wayModel: way}}
		}
	}
	return nodes
}

// fit turns the goal of a Delete into that of a handover. Consent that an earlier apply gave does not count.
func (h *handover) fit(goal plan.Goal) plan.Goal {
	own := goal.Claim.Node
	goal.Handover = &plan.Handover{
		Node: own, Successor: h.Successor, Volume: h.Volume, SpentConsent: h.SpentConsent, Plain: h.Plain, Patience: min(plan.TurnPatience, h.Timeout),
	}
	if goal.Consent = nil; h.Consent {
		goal.Consent = broker.Names{own}
	}
	if h.Volume != "" {
		goal.Leaving, goal.Evacuating = nil, nil
	}
	return goal
}

// predecessors tells a Create which cluster the handovers of its apply are about.
// When every name changes, none of its own peers is a member yet.
type predecessors struct {
	mu     sync.Mutex
	byPeer map[peerWay]predecessor
}

type peerWay struct {
	name broker.NodeName
	way  string
}

type predecessor struct {
	clusterID string
	nodes     nodeSet
}

func (p *predecessors) add(h *handover, from predecessor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byPeer == nil {
		p.byPeer = map[peerWay]predecessor{}
	}
	for name, way := range h.Peers {
		p.byPeer[peerWay{name, way.way()}] = from
	}
}

// of returns a handover that has one of these peers too.
func (p *predecessors) of(peers nodeSet) (predecessor, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range peers.names() {
		if from, found := p.byPeer[peerWay{name, peers[name].way()}]; found {
			return from, true
		}
	}
	return predecessor{}, false
}
