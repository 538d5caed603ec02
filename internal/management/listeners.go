package management

import (
	"cmp"
	"slices"
	"strings"
)

// Listener is a port on which a node accepts connections.
type Listener struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	// Interface is an address as cluster_status writes it: "0.0.0.0" or "[::]".
	Interface string `json:"ip_address"`
	Port      int    `json:"port"`
}

func normalizeListeners(listeners []Listener) []Listener {
	for i, listener := range listeners {
		if strings.Contains(listener.Interface, ":") {
			listeners[i].Interface = "[" + listener.Interface + "]"
		}
	}
	slices.SortFunc(listeners, func(a, b Listener) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Interface, b.Interface))
	})
	return listeners
}
