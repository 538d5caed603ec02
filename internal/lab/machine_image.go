package lab

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Network is the name of the lab's network. A machine's container is named <network>-<host>.
func (l *Lab) Network() string { return l.name }

// Image makes an image for Terraform to run machines from. Each has an SSH host key of its own.
func (l *Lab) Image(spec Spec, tag string) string {
	l.t.Helper()
	template, name := l.Reserve(spec, "image")[0], l.name+":"+tag
	check(l.t, template.createStopped())
	l.Docker("commit", template.Container, name)
	check(l.t, template.remove())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes = slices.DeleteFunc(l.nodes, func(n *Node) bool { return n == template })
	l.images = append(l.images, name)
	return name
}

// RunOptions are what docker run needs, beside a name, the network and an Image, to make this machine.
func (n *Node) RunOptions() []string {
	options := []string{"--dns", cmp.Or(n.spec.DNS, n.lab.resolver), "--dns-search", "."}
	for _, port := range slices.Sorted(maps.Keys(n.addresses)) {
		options = append(options, "--publish", fmt.Sprintf("%s:%d", n.addresses[port], port))
	}
	if !n.source.official {
		options = append(options, "--cap-add", "NET_ADMIN", "--volume", cachePath("conda")+":"+cachePath("conda")+":ro")
	}
	return options
}

// MachineID changes when the machine is replaced, and is empty while there is none.
func (n *Node) MachineID() string {
	id, _ := n.lab.engine.docker("container", "inspect", "--format", "{{.Id}}", n.Container)
	return id
}
