package rabbitmq

import (
	"context"
	"strings"
)

// BootLog returns the telling lines of the node's log about its last failed
// boot, or "" if none can be had.
func (n *Node) BootLog(ctx context.Context) string {
	output, err := n.runHost(ctx, "", "log")
	if err != nil {
		return ""
	}
	log := string(output.rest)
	start := strings.LastIndex(log, "BOOT FAILED")
	if start < 0 {
		return ""
	}
	return excerpt([]byte(log[start:]))
}
