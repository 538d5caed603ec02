package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/management"
	"terraform-provider-rabbitmq/internal/plan"
)

func viewThroughAPI(ctx context.Context, client *management.Client) (view, error) {
	snapshot, err := client.Snapshot(ctx)
	var checks []management.EndpointHealth
	if err == nil {
		checks, err = client.Health(ctx)
	}
	if errors.Is(err, management.ErrUnauthorized) || errors.Is(err, management.ErrTLS) {
		return view{}, broker.Permanent(err)
	} else if err != nil {
		return view{}, err
	}

	// Only an administrator sees the queues of every vhost.
	v := view{found: true, queuesUnknown: !snapshot.AllQueuesVisible}
	v.ClusterName, v.ID, v.ClusterTags = snapshot.ClusterName, snapshot.ClusterID, snapshot.ClusterTags
	v.MetadataStore = (*string)(snapshot.MetadataStore)
	v.DiskNodes, v.RAMNodes, v.RunningNodes, v.Alarms, v.Versions = []string{}, []string{}, []string{}, []alarmModel{}, map[string]versionsModel{}
	for _, node := range snapshot.Nodes {
		v.addNode(node)
	}
	for _, listener := range snapshot.Listeners {
		put(&v.Listeners, listener.Node, append(v.Listeners[listener.Node], listenerModel{listener.Protocol, listener.Interface, int64(listener.Port)}))
	}
	for _, flag := range snapshot.FeatureFlags {
		v.FeatureFlags = append(v.FeatureFlags, featureFlagModel{flag.Name, string(flag.State), string(flag.Stability)})
	}
	for _, queue := range snapshot.Queues {
		v.addQueue(queue)
	}
	v.responding, v.unseen = slices.Clone(v.RunningNodes), v.Partitions
	for _, check := range checks {
		if check.QuorumCritical {
			v.critical = append(v.critical, check.Node)
		}
		if check.Err == nil && !slices.Contains(v.members(), check.Node) {
			v.problems = append(v.problems, fmt.Sprintf("A separate cluster runs on %s.", check.Node))
		}
	}
	return v.ordered(), nil
}

// put leaves a map nil, which is unknown, until something is known.
func put[Value any](into *map[string]Value, key string, value Value) {
	if *into == nil {
		*into = map[string]Value{}
	}
	(*into)[key] = value
}

func (v *view) addNode(node management.Node) {
	if node.Type == management.RAM {
		v.RAMNodes = append(v.RAMNodes, node.Name)
	} else {
		v.DiskNodes = append(v.DiskNodes, node.Name)
	}
	if !node.Running {
		return
	}
	v.RunningNodes = append(v.RunningNodes, node.Name)
	v.Versions[node.Name] = versionsModel{node.RabbitMQName, node.RabbitMQVersion, node.ErlangVersion}
	if node.BeingDrained != nil {
		put(&v.MaintenanceStatus, node.Name, maintenanceStatus(*node.BeingDrained))
	}
	if node.CPUCores != nil {
		put(&v.CPUCores, node.Name, int64(*node.CPUCores))
	}
	if node.Partitions != nil {
		put(&v.Partitions, node.Name, node.Partitions)
		if len(node.Partitions) == 0 {
			delete(v.Partitions, node.Name)
		}
	}
	for resource, raised := range map[string]*bool{"memory": node.MemoryAlarm, "disk": node.DiskAlarm} {
		if raised != nil && *raised {
			v.Alarms = append(v.Alarms, alarmModel{node.Name, "resource_limit", resource})
		}
	}
}

func (v *view) addQueue(queue management.Queue) {
	if queue.Members == nil || queue.Online == nil {
		v.queuesUnknown = true
		return
	}
	names := func(texts []string) (names broker.Names) {
		for _, text := range texts {
			names = names.With(broker.NodeName(text))
		}
		return names
	}
	health := plan.QueueHealth{
		Queue:   broker.Queue{ID: broker.NewQueueID(queue.VHost, queue.Name), Kind: broker.QueueKind(queue.Type)},
		Members: names(queue.Members), Online: names(queue.Online),
	}
	// The API goes on naming a leader that is down.
	if slices.Contains(queue.Online, queue.Node) {
		health.Leader = broker.NodeName(queue.Node)
	}
	if queue.RequestedReplicas != nil {
		health.Queue.Asked = *queue.RequestedReplicas
	}
	v.queues = append(v.queues, health)
}
