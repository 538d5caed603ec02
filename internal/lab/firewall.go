package lab

import (
	"strings"
)

// Each change declares the table again, which nft allows.
const firewallTable = `table inet lab {
	chain input { type filter hook input priority 0; }
	chain output { type filter hook output priority 0; }
}
`

// Cut silently drops all traffic between this machine and the others, until Heal.
func (n *Node) Cut(others ...*Node) {
	n.lab.t.Helper()
	var rules []string
	drop := func(family, address string) {
		rules = append(rules,
			"add rule inet lab input "+family+" saddr "+address+" drop",
			"add rule inet lab output "+family+" daddr "+address+" drop")
	}
	for _, other := range others {
		drop("ip", other.IP())
		if n.lab.ipv6 {
			drop("ip6", other.IPv6())
		}
	}
	n.firewall(rules...)
}

// Block silently drops what arrives from outside the machine for TCP ports such
// as "4369" or "6000-6500", until Heal. The test itself is outside too.
func (n *Node) Block(ports string) {
	n.lab.t.Helper()
	n.firewall(`add rule inet lab input iifname != "lo" tcp dport { ` + ports + " } drop")
}

// Heal undoes every Cut and Block that was called on this node.
func (n *Node) Heal() {
	n.lab.t.Helper()
	n.firewall("delete table inet lab")
}

func (n *Node) firewall(commands ...string) {
	n.lab.t.Helper()
	e := n.lab.engine
	args := []string{"exec", "--interactive", n.Container}
	if n.source.official {
		image, err := e.baseImage()
		check(n.lab.t, err)
		args = []string{"run", "--rm", "--interactive", "--cap-add", "NET_ADMIN", "--network", "container:" + n.Container, image}
	}
	script := strings.NewReader(firewallTable + strings.Join(commands, "\n") + "\n")
	n.must(e.command(script, append(args, "nft", "--file", "-")...).run())
}
