package acceptance

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// list is one rabbitmq_cluster over SSH, with three or four of four nodes as its members.
type list struct {
	*story
	spec lab.Spec
	all  []*lab.Node
	// outsider is nil while all four are members.
	outsider                        *lab.Node
	rotations, restarts, migrations int
}

func formList(t *testing.T, spec lab.Spec) (*story, shape) {
	spec.Layout = lab.Package
	l := &list{story: newStory(t), spec: spec}
	l.all = l.start(spec, "a", "b", "c", "d")
	l.outsider = l.all[3]
	l.write(nil)
	l.Apply()
	return l.story, l
}

func (l *list) nodes() []*lab.Node { return l.all }

func (*list) undisturbed(act func()) { act() }

// write declares the members, and also the node that retires, if one does.
func (l *list) write(retiring *lab.Node, attributes ...string) {
	var listed []*lab.Node
	for i, node := range l.all {
		// The init script takes several seconds more for each restart.
		l.extra[node.Host] = []string{
			`start_command = ["/lab/machine.sh", "start_server"]`, `stop_command = ["/lab/machine.sh", "signal_server", "TERM"]`,
			fmt.Sprintf(`zone = "z%d"`, i%3), fmt.Sprintf("retire = %t", node == retiring),
		}
		if node != l.outsider || node == retiring {
			listed = append(listed, node)
		}
	}
	l.withCookie = []string{fmt.Sprintf(`rotation_id = "%d"`, l.rotations), `timeouts = { update = "100s" }`}
	l.declare(listed, append(attributes, fmt.Sprintf(`restart_triggers = { n = "%d" }`, l.restarts))...)
	l.declared = without(l.all, l.outsider)
}

func (l *list) change(random *rand.Rand) change {
	l.dropMigrations()
	members, joiner := l.declared, l.outsider
	chosen := pick(random, members)
	other := pick(random, without(members, chosen))
	switch dice := random.IntN(20); {
	case dice < 1:
		l.restarts++
		l.write(nil)
		return change{label: "restart", steps: 15, home: chosen, involved: members}
	case dice < 3:
		l.rotations++
		l.write(nil)
		return change{label: "rotate", steps: 1, home: chosen, involved: members}
	case dice < 5:
		chosen.Replace(l.spec)
		chosen.AwaitBoot()
		l.write(nil)
		return change{label: "rejoin " + chosen.Host + ", replaced outside Terraform", steps: 8, home: other, involved: members}
	case joiner == nil && dice < 10, joiner != nil && dice < 7:
		l.outsider = chosen
		l.write(nil)
		return change{label: "remove " + chosen.Host + joining(joiner), steps: 7, home: other, involved: l.all}
	case joiner == nil, dice < 11:
		l.outsider = chosen
		l.write(chosen)
		return change{label: "retire " + chosen.Host + joining(joiner), steps: 9, home: chosen, involved: l.all}
	case dice < 14:
		return l.migration(chosen)
	case dice < 16:
		l.outsider = nil
		l.write(nil)
		return change{label: "add " + joiner.Host, steps: 5, home: chosen, involved: l.all}
	}
	l.outsider = nil
	l.write(nil, `placement = "balanced"`)
	return change{label: "add " + joiner.Host + " and place replicas", steps: 9, home: chosen, involved: l.all}
}

func joining(node *lab.Node) string {
	if node == nil {
		return ""
	}
	return " and add " + node.Host
}

// migration brings a queue of the outsider into the cluster.
func (l *list) migration(home *lab.Node) change {
	source := l.outsider
	source.Replace(l.spec)
	source.AwaitBoot()
	l.migrations++
	queue := fmt.Sprint("imported", l.migrations)
	source.Declare(queue, lab.Quorum, nil)
	sent := source.StartSender(lab.Load{Key: queue, Size: 1024, Count: 10000}).Wait()
	l.write(nil)
	l.migrate([]*lab.Node{source}, `timeouts = { create = "100s" }`, fmt.Sprintf("triggers = { run = %d }", l.migrations))
	return change{label: "migrate from " + source.Host, steps: 3, home: home, involved: l.all, verify: func() {
		receiver := home.StartReceiverOfRepeats(queue)
		receiver.Verify(sent)
		l.deleteQueues(home, queue)
		l.deleteQueues(source, queue)
		l.leftNothing(l.declared...)
	}}
}
