package acceptance

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"terraform-provider-rabbitmq/internal/lab"
)

// restore adds the guide's restore into the declared cluster.
func (s *story) restore(machine *lab.Node, path string) {
	s.Helper()
	s.copyExamples("restore/*.tf")
	s.writeFile("copy.auto.tfvars", fmt.Sprintf("copy = {\n  nodes = %s\n  path = %q\n}\n", s.nodesHCL([]*lab.Node{machine}), path))
}

// restoreUntouched applies a restore, which must leave the machine as it was.
func (s *story) restoreUntouched(machine *lab.Node, path string) lab.Output {
	s.Helper()
	snapshot := func() string {
		return machine.Shell("cd " + path + " && find . -printf '%p %s %T@\n' | sort | cksum; ls " + machine.Install().Home + "; pgrep -c -x epmd; pgrep -c beam || true")
	}
	before := snapshot()
	s.restore(machine, path)
	applied := s.Apply()
	equal(s, "the directory and its machine", snapshot(), before)
	return applied
}

func TestRestore(t *testing.T) {
	needs(t, "WIDE")
	onBothStores(t, func(t *testing.T, spec lab.Spec) {
		spec.Layout = lab.Package
		s, nodes := formed(t, spec, "a", "b", "c")
		a, c := nodes[0], nodes[2]
		furnish(t, c, allKinds...)
		a.Declare("elsewhere", lab.Classic, nil)

		s.scene("a cold copy of one member is taken")
		c.Stop()
		c.Shell("mkdir /backup && cd /var/lib/rabbitmq/mnesia && cp -R rabbit@c /backup/monday && chown -R rabbitmq /backup && chmod -R a-w /backup/monday")
		s.restore(c, "/backup/monday")
		s.refused("/backup/monday-feature_flags is missing")
		c.Shell("install -o rabbitmq /var/lib/rabbitmq/mnesia/rabbit@c-feature_flags /backup/monday-feature_flags")
		c.Boot()
		c.AwaitBoot()
		s.restore(c, "/var/lib/rabbitmq/mnesia/rabbit@c")
		s.refused("is in use by the node that runs there")

		s.scene("in its own cluster, beside the node of the same name, only what lived there alone comes back")
		c.Ctl("purge_queue", "classic")
		c.Ctl("purge_queue", "routed")
		before, traffic := incarnation(c), s.traffic(nodes...)
		a.Shell(`nft add table inet watch; nft 'add chain inet watch in { type filter hook input priority 0; }'
			nft add rule inet watch in ip saddr ` + c.IP() + ` 'tcp dport { 26000-31999 } tcp flags syn counter'`)
		s.expect(s.restoreUntouched(c, "/backup/monday"), 0, "has an old replica of these", `quorum queue "quorum"`)
		s.expectFurnished(a, allKinds...)
		equal(t, "the tries to reach an old peer", a.Shell("nft list table inet watch | grep -o 'packets [0-9]*'"), "packets 0")
		equal(t, "the member on that machine", incarnation(c), before)
		traffic.Verify(a)
		s.settled()

		s.scene("another cluster gets everything, through a machine with another name")
		a.Remove()
		nodes[1].Remove()
		c.Stop()
		c.Shell("rm -r /var/lib/rabbitmq/mnesia/*")
		other := s.start(spec, "other")
		s.newWorkspace()
		s.declare(other)
		c.Name = "rabbit@renamed"
		c.Shell(`cp -R /backup/monday /backup/broken && echo '[a_flag_of_the_future].' >/backup/broken-feature_flags && chown -R rabbitmq /backup`)
		s.restore(c, "/backup/broken")
		s.expect(s.TryApply(), 1, "does not boot on it", "feature")
		c.Shell("rm -r /var/lib/rabbitmq/terraform-restore-*")

		s.scene("a restore that fails stops its node, and the next one goes on from its copy")
		s.restore(c, "/backup/monday")
		other[0].Declare("classic", lab.Classic, amqp.Table{"x-max-length": 40})
		apply := s.StartApply()
		s.awaitDuring(apply, "a part has arrived", func() bool { return other[0].Count("classic") == 40 })
		apply.Interrupt()
		s.expect(apply.Wait(), 1, "The apply was interrupted", "It uses the working copy at /var/lib/rabbitmq/terraform-restore-")
		equal(t, "the VMs on the machine", c.Shell("pgrep -c beam || true"), "0")
		other[0].Ctl("delete_queue", "classic")
		s.Apply()
		other[0].Publish("classic", 40)
		s.expectFurnished(other[0], allKinds...)
	})
}
