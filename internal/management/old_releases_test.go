package management

import (
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// These releases spell tags and queue types differently, and tell a stream's members only in statistics.
func TestAccOldReleases(t *testing.T) {
	skipUnlessWide(t)
	for version, kind := range map[string]lab.Kind{"3.8.19": lab.Quorum, "3.10.8": lab.Stream} {
		t.Run(version, func(t *testing.T) {
			node := lab.New(t).Start(lab.Spec{Version: version, Plugins: []string{"rabbitmq_management"}}, "mq1")[0]
			node.Declare("orders", kind, nil)
			config := Config{Endpoints: []string{"http://" + node.Address(15672)}, Username: "guest", Password: "guest"}

			got := awaitSnapshot(t, config, func(s Snapshot) bool {
				return s.Nodes[0].CPUCores != nil && len(s.Queues) == 1 && s.Queues[0].Members != nil
			})
			alone := []string{node.Name}
			wantEqual(t, "queue", got.Queues[0], Queue{VHost: "/", Name: "orders", Type: QueueType(kind), Node: node.Name, Members: alone, Online: alone})
			wantEqual(t, "version", got.Nodes[0].RabbitMQVersion, &version)
			wantEqual(t, "being drained", got.Nodes[0].BeingDrained, nil)
			wantEqual(t, "store", got.MetadataStore, new(Mnesia))
			wantEqual(t, "has a cluster ID", got.ClusterID != nil, true)
			wantEqual(t, "all queues visible", got.AllQueuesVisible, true)
			wantEqual(t, "health", cluster{config: config}.health(t), []EndpointHealth{{Node: node.Name}})
		})
	}
}
