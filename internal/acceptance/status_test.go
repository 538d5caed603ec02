package acceptance

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"terraform-provider-rabbitmq/internal/lab"
)

var colour = regexp.MustCompile(`\\u001[bB]\[[0-9;]*m`)

// expectStatus holds status against the node's own cluster_status.
func (s *story) expectStatus(status map[string]any, node *lab.Node) {
	s.Helper()
	var printed map[string]any
	// Before 3.12.13, the maintenance status has colour codes.
	if err := json.Unmarshal([]byte(colour.ReplaceAllString(node.Ctl("-q", "cluster_status", "--formatter", "json"), "")), &printed); err != nil {
		s.Fatal(err)
	}
	// 4.1.2 and 4.1.3 print the running nodes as one string.
	if glued, ok := printed["running_nodes"].(string); ok {
		var names []any
		for _, name := range namesOf(s.declared) {
			if strings.Contains(glued, name) {
				names = append(names, name)
			}
		}
		printed["running_nodes"] = names
	}
	// 4.3 has no RAM nodes, and prints no list of them.
	if _, listed := printed["ram_nodes"]; !listed {
		printed["ram_nodes"] = []any{}
	}
	for _, key := range []string{"cluster_name", "disk_nodes", "ram_nodes", "running_nodes", "versions", "partitions", "alarms", "maintenance_status"} {
		// The CLI prints an empty object as [].
		if slices.Contains([]string{"{}", "[]"}, asJSON(printed[key])) && slices.Contains([]string{"{}", "[]"}, asJSON(status[key])) {
			continue
		}
		if diff := cmp.Diff(printed[key], status[key], cmpopts.SortSlices(func(a, b any) bool { return asJSON(a) < asJSON(b) })); diff != "" {
			s.Fatalf("status.%s differs from cluster_status (-cluster_status +status):\n%s", key, diff)
		}
	}
}

func asJSON(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
