package migration

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// capabilities is what a target defines, and what it could.
type capabilities struct {
	broker.Export
	version string
	store   broker.Store
	// filled are its queues that have messages, or may have.
	filled []broker.QueueID
}

var mirroringKeys = []string{"ha-mode", "ha-params", "ha-sync-mode", "ha-sync-batch-size", "ha-promote-on-shutdown", "ha-promote-on-failure"}

const operatorPolicy = "operator_policy"

func with[Value string | bool | broker.Object](object broker.Object, field string, value Value) broker.Object {
	changed := broker.Object{}
	maps.Copy(changed, object)
	changed[field], _ = json.Marshal(value)
	return changed
}

// without drops keys from a field that is an object.
func without(object broker.Object, field string, keys ...string) broker.Object {
	child := object.Child(field)
	for _, key := range keys {
		delete(child, key)
	}
	return with(object, field, child)
}

func policyKeys(category broker.Category, object broker.Object) (keys []string, isPolicy bool) {
	if category == broker.Parameters && object.Text("component") == operatorPolicy {
		object = object.Child("value")
	} else if category != broker.Policies {
		return nil, false
	}
	return slices.Sorted(maps.Keys(object.Child("definition"))), true
}

// adapt returns a definition in the form that the target takes, and what that changes.
func (c capabilities) adapt(category broker.Category, object broker.Object) (adapted broker.Object, change string) {
	if category == broker.Queues {
		return c.adaptQueue(object)
	}
	keys, _ := policyKeys(category, object)
	dropped := slices.DeleteFunc(keys, func(key string) bool {
		mirrors := plan.OlderSeries(c.version, "4.0") && c.store == broker.Mnesia
		return (mirrors || !slices.Contains(mirroringKeys, key)) && (key != "queue-master-locator" || plan.OlderSeries(c.version, "4.3"))
	})
	if len(dropped) == 0 {
		return object, ""
	}
	change = "without " + strings.Join(dropped, ", ")
	if category == broker.Parameters {
		return with(object, "value", without(object.Child("value"), "definition", dropped...)), change
	}
	return without(object, "definition", dropped...), change
}

func (c capabilities) adaptQueue(queue broker.Object) (broker.Object, string) {
	var changes []string
	// An import goes by the arguments alone. A classic queue may become the target's default type.
	if kind := queue.Text("type"); kind == string(broker.Quorum) || kind == string(broker.Stream) {
		queue = with(queue, "arguments", with(queue.Child("arguments"), "x-queue-type", kind))
	}
	if !queue.Is("durable") && !c.PermitsTransient {
		queue, changes = with(queue, "durable", true), append(changes, "durable")
	}
	for _, key := range []string{"x-queue-master-locator", "x-queue-version"} {
		if value, has := queue.Child("arguments")[key]; has && string(value) != "2" && !plan.OlderSeries(c.version, "4.3") {
			queue, changes = without(queue, "arguments", key), append(changes, "without "+key)
		}
	}
	return queue, strings.Join(changes, ", ")
}

// lacks names what the target would need for a definition.
func (c capabilities) lacks(category broker.Category, object broker.Object) string {
	switch kind := object.Text("type"); {
	case category == broker.Exchanges && !slices.Contains(c.ExchangeTypes, kind):
		return fmt.Sprintf("the exchange type %q", kind)
	case category == broker.Parameters && !slices.Contains(c.Components, object.Text("component")):
		return fmt.Sprintf("the plugin for %q", object.Text("component"))
	case category == broker.Queues && kind == string(broker.Stream) && plan.OlderSeries(c.version, "3.9"):
		return "RabbitMQ 3.9"
	case category == broker.Policies:
		for _, key := range slices.Sorted(maps.Keys(object.Child("definition"))) {
			if !slices.Contains(c.PolicyKeys, key) {
				return fmt.Sprintf("the policy key %q", key)
			}
		}
	}
	return ""
}

// droppingKeys are the keys of a policy that delete messages which a queue already has.
var droppingKeys = []string{"expires", "max-age", "max-length", "max-length-bytes", "message-ttl"}

// endangered returns the target's queues whose messages a new policy could delete.
func (c capabilities) endangered(category broker.Category, object broker.Object) (queues []string) {
	keys, _ := policyKeys(category, object)
	policy := object
	if category == broker.Parameters {
		policy = object.Child("value")
	}
	if policy.Text("apply-to") == "exchanges" || !slices.ContainsFunc(keys, func(key string) bool { return slices.Contains(droppingKeys, key) }) {
		return nil
	}
	// RabbitMQ knows more patterns than Go does, and one of those may match anything.
	pattern, err := regexp.Compile(policy.Text("pattern"))
	for _, id := range c.filled {
		if vhost, name := id.Parts(); vhost == object.Text("vhost") && (err != nil || pattern.MatchString(name)) {
			queues = append(queues, strconv.Quote(name))
		}
	}
	return queues
}

// neededBy cuts definitions down to some queues, their vhosts and their bindings.
func neededBy(definitions broker.Definitions, queues map[broker.QueueID]bool) broker.Definitions {
	needed, vhosts := broker.Definitions{}, map[string]bool{}
	for id := range queues {
		vhost, _ := id.Parts()
		vhosts[vhost] = true
	}
	for category, isNeeded := range map[broker.Category]func(broker.Object) bool{
		broker.VHosts: func(vhost broker.Object) bool { return vhosts[vhost.Text("name")] },
		broker.Queues: func(queue broker.Object) bool { return queues[queueID(queue)] },
		broker.Bindings: func(binding broker.Object) bool {
			return binding.Text("destination_type") == "queue" && queues[broker.NewQueueID(binding.Text("vhost"), binding.Text("destination"))]
		},
	} {
		needed[category] = slices.DeleteFunc(slices.Clone(definitions[category]), func(object broker.Object) bool { return !isNeeded(object) })
	}
	return needed
}

func queueID(queue broker.Object) broker.QueueID {
	return broker.NewQueueID(queue.Text("vhost"), queue.Text("name"))
}

func queueIDs(definitions broker.Definitions) map[broker.QueueID]broker.QueueKind {
	kinds := map[broker.QueueID]broker.QueueKind{}
	for _, queue := range definitions[broker.Queues] {
		kinds[queueID(queue)] = broker.QueueKind(queue.Text("type"))
	}
	return kinds
}
