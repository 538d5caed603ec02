package provider

import (
	"cmp"
	"errors"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/plan"
	"terraform-provider-rabbitmq/internal/rabbitmq"
	"terraform-provider-rabbitmq/internal/transport"
)

// pin is what is known of one machine: the host keys that accept-new first saw on the way to it, and where its node has things.
type pin struct {
	InstanceID string `json:"instance_id,omitempty"`
	Address    string `json:"address,omitempty"`
	HostKey    string `json:"host_key,omitempty"`
	Bastion    string `json:"bastion,omitempty"`
	BastionKey string `json:"bastion_key,omitempty"`
	// Claim stands in for the instance_id of a peer, which another membership holds.
	Claim  string           `json:"claim,omitempty"`
	Places *rabbitmq.Places `json:"places,omitempty"`
}

type pins map[broker.NodeName]pin

// of returns the pin that still holds. Without an instance_id, only another
// address can say that the machine is another.
func (p pins) of(name broker.NodeName, n node) pin {
	pinned, id := p[name], n.InstanceID.ValueString()
	sameMachine := pinned.Address == n.address()
	if pinned.InstanceID != "" && id != "" {
		sameMachine = pinned.InstanceID == id
	}
	if !sameMachine {
		return pinned.ofBastion()
	}
	return pinned
}

func (p pin) ofBastion() pin { return pin{Bastion: p.Bastion, BastionKey: p.BastionKey} }

// fleetOfPeers is the fleet of a membership. A peer may show a new host key once
// the cluster says that it has another machine. That changes pinned.
func (s *session) fleetOfPeers(nodes nodeSet, pinned pins, own broker.NodeName) converge.Fleet {
	fleet := s.fleet(nodes, pinned)
	fleet.Renew = func(name broker.NodeName, world plan.World) converge.Node {
		n, machine := nodes[name], world.MachineOf(name)
		old := pinned.of(name, n)
		if name == own || !errors.Is(world[name].Problem, transport.ErrHostKeyChanged) || machine == "" || machine == old.Claim {
			return nil
		}
		renewed := old.ofBastion()
		renewed.Address, renewed.Claim = n.address(), machine
		pinned[name] = renewed
		return s.fleet(nodeSet{name: n}, pinned).Nodes[name]
	}
	return fleet
}

// repin adds what was seen, and drops the nodes that are gone.
func (s *session) repin(nodes nodeSet, before pins, status *plan.Status) pins {
	if s.ssh == nil {
		return before
	}
	after, reached := pins{}, s.fleet(nodes, before).Nodes
	for name, n := range nodes {
		old, pinned := before.of(name, n), pin{}
		if ssh, ok := s.runner(n, old).(*transport.SSH); ok && s.ssh.HostKeyChecking == string(transport.AcceptNew) {
			seen := ssh.SeenHostKeys()
			if pinned = old.withKeys(seen); seen.Host != "" && status != nil {
				pinned.Claim = status.Claims[name]
			}
		}
		pinned.InstanceID, pinned.Address, pinned.Places = n.InstanceID.ValueString(), n.address(), old.Places
		if node, ok := reached[name].(realNode); ok {
			pinned.Places = node.Places()
		}
		if pinned != (pin{InstanceID: pinned.InstanceID, Address: pinned.Address}) {
			after[name] = pinned
		}
	}
	return after
}

func (p pin) withKeys(seen transport.SeenKeys) pin {
	p.HostKey = cmp.Or(seen.Host, p.HostKey)
	if seen.Bastion != "" {
		p.Bastion, p.BastionKey = seen.BastionHost, seen.Bastion
	}
	return p
}
