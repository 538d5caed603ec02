package acceptance

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// longOutage is more than Erlang takes to drop a silent connection.
const longOutage = 90 * time.Second

var errorTitle = regexp.MustCompile(`(?m)^Error: .*`)

type faultKind string

const (
	killNode      faultKind = "kill"
	cutOff        faultKind = "cut off"
	freeze        faultKind = "freeze"
	killTerraform faultKind = "kill Terraform"
	dropLogins    faultKind = "drop SSH"
)

type fault struct {
	kind faultKind
	// victim is nil unless the fault is the outage of a node.
	victim *lab.Node
	lasts  time.Duration
}

func (f fault) String() string {
	if f.victim == nil {
		return string(f.kind)
	}
	return fmt.Sprintf("%s %s for %s", f.kind, f.victim.Host, f.lasts)
}

func (c *chaos) drawFault(change change, lasts time.Duration) fault {
	outages := []faultKind{killNode, cutOff, freeze}
	kinds := outages
	if lasts < longOutage {
		kinds = append(kinds, killTerraform)
		if _, overSSH := c.shape.(*list); overSSH {
			kinds = append(kinds, dropLogins)
		}
	}
	kind := pick(c.random, kinds)
	if !slices.Contains(outages, kind) {
		return fault{kind: kind}
	}
	return fault{kind, pick(c.random, change.involved), lasts}
}

// suffer causes a fault, and heals it.
func (c *chaos) suffer(f fault, apply *lab.Process) {
	switch f.kind {
	case killTerraform:
		c.shape.undisturbed(apply.Kill)
	case dropLogins:
		for _, node := range c.shape.nodes() {
			dropSSH(node)
		}
	case killNode:
		c.outage(f, f.victim.Kill, f.victim.Boot)
	case freeze:
		c.outage(f, f.victim.Pause, f.victim.Unpause)
	case cutOff:
		c.outage(f, func() {
			f.victim.Cut(slices.DeleteFunc(without(c.shape.nodes(), f.victim), func(node *lab.Node) bool { return node.MachineID() == "" })...)
		}, f.victim.Heal)
	}
}

// outage leaves alone a machine that the apply has destroyed.
func (c *chaos) outage(f fault, begin, end func()) {
	var machine string
	c.shape.undisturbed(func() {
		if machine = f.victim.MachineID(); machine != "" {
			begin()
		}
	})
	time.Sleep(f.lasts)
	c.shape.undisturbed(func() {
		if machine != "" && machine == f.victim.MachineID() {
			end()
		}
	})
}

// awaitRecovery gives RabbitMQ the time to boot a node and connect it again. It may
// never do so, as with a node that was killed while it joined: that is for the next apply.
func (c *chaos) awaitRecovery(f fault) {
	if !slices.Contains(c.declared, f.victim) && !c.hasYetToLeave(f.victim) {
		return
	}
	const whole = `rabbit_boot_state:get() =:= ready andalso rabbit_nodes:list_members() -- rabbit_nodes:list_running() =:= [] andalso
		(rabbit_khepri:is_enabled() orelse rabbit_node_monitor:partitions() =:= [])`
	for deadline := time.Now().Add(40 * time.Second); time.Now().Before(deadline); time.Sleep(time.Second / 2) {
		if answer, _ := f.victim.TryEval(whole); answer == "true" {
			return
		}
	}
	c.Logf("%s has not recovered by itself", f.victim.Name)
}

// hasYetToLeave is true of a leaver that a failed apply has left in the cluster.
func (c *chaos) hasYetToLeave(victim *lab.Node) bool {
	return victim != nil && victim.MachineID() != "" && slices.ContainsFunc(c.declared, func(member *lab.Node) bool {
		answer, _ := member.TryEval(fmt.Sprintf("lists:member('%s', rabbit_nodes:list_members())", victim.Name))
		return answer == "true"
	})
}
