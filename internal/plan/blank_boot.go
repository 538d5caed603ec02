package plan

import (
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
)

// A blank node must not boot while a Khepri cluster lists its name and shares its
// cookie. A first boot clears the metadata store, which the cluster's leader may by
// then have made the cluster's own, and so every member loses its vhosts.
//
// The cluster's own emptied members are therefore forgotten before they are started.
// This file has the guards for every other way to such a boot.

func (w World) isOffAndBlank(name Name) bool {
	return w.Phase(name) == broker.Down && !w[name].HasData && w.startable(name)
}

// endangeredByBoot returns the running Khepri nodes that count a blank node as a member.
func (w World) endangeredByBoot(name Name) Names {
	return broker.NamesOf(w).Where(func(peer Name) bool {
		return w.isOffAndBlank(name) && w.Phase(peer) == broker.Running && w[peer].Store == broker.Khepri && w[peer].Members.Has(name)
	})
}

// checkBlankBoot refuses to start a node that a cluster in sight still lists.
func (p *planner) checkBlankBoot(name Name) {
	if endangered := p.world.endangeredByBoot(name); len(endangered) > 0 {
		p.refuse(Found(OtherCluster, name, "%s is down and has no data, and the cluster of %s still lists it. On Khepri, its first boot "+
			"could delete that cluster's vhosts. Run `rabbitmqctl forget_cluster_node %[1]s` there first.", name, endangered))
	}
}

// mayHideACluster reports whether a new resource lists a node that is about to answer,
// and may then turn out to count a blank node as a member.
func (p *planner) mayHideACluster() bool {
	return p.goal.ClusterID == "" && slices.ContainsFunc(p.goal.Nodes.Without(p.goal.Maintenance...).Without(p.skipped...), func(name Name) bool {
		return p.world.Phase(name) == broker.Unreachable ||
			p.world[name].HasData && (p.world.startable(name) || p.world.In(broker.Starting, broker.Booting)(name))
	})
}

// bootsBlankAmongPeers reports whether a node that is down has to get this cluster's cookie before its first boot: to
// discover its peers, or because its data was moved aside, and its cookie is that of an old cluster that may still list it.
func (p *planner) bootsBlankAmongPeers(name Name) bool {
	node := p.world[name]
	return !node.HasData && (p.goal.Discovery || len(node.Host.Copies) > 0)
}

// successorEndangersStore reports whether Terraform may boot a blank machine under a
// member's name. No plan can rule out that it has the cluster's cookie.
func (c *machineCheck) successorEndangersStore(name Name) bool {
	machine := c.goal.Machines[name]
	toCome := machine.Fate == ToBeReplaced || machine.Fate == Replaced && c.up.Has(name)
	return c.view.Store == broker.Khepri && toCome && !machine.Held && c.members.Has(name) && len(c.members.Without(c.goal.Consent...)) > 0
}

func stillMember(name Name) Finding {
	return Found(StillMember, name, "The plan replaces the machine of %s while the cluster lists that node. On Khepri, a blank node that "+
		"boots with a member's name and the cluster's cookie can delete the vhosts of all members. Set retire = true on the node, or take "+
		"it out of nodes if its machine is gone, and apply that first. Or give it a rabbitmq_node_membership with its instance_id, which "+
		"hands the machine over in one apply.", name)
}
