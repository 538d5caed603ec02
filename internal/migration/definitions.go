package migration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/plan"
)

// kind says how the definitions of one category are told apart and compared.
type kind struct {
	category broker.Category
	noun     string
	// identity are the fields that make two the same definition, and content those that can then differ.
	identity, content []string
}

// kinds is in the order of an import: each needs only those before it.
var kinds = []kind{
	{broker.Users, "user", []string{"name"}, []string{"tags"}},
	{broker.VHosts, "vhost", []string{"name"}, nil},
	{broker.Permissions, "permissions of", []string{"user", "vhost"}, []string{"configure", "write", "read"}},
	{broker.Exchanges, "exchange", []string{"name", "vhost"}, []string{"type", "durable", "auto_delete", "internal", "arguments"}},
	{broker.TopicPermissions, "topic permissions of", []string{"user", "exchange", "vhost"}, []string{"write", "read"}},
	{broker.GlobalParameters, "global parameter", []string{"name"}, []string{"value"}},
	{broker.Policies, "policy", []string{"name", "vhost"}, []string{"pattern", "apply-to", "priority", "definition"}},
	{broker.Queues, "queue", []string{"name", "vhost"}, []string{"type", "durable", "auto_delete", "arguments"}},
	{broker.Bindings, "binding to", []string{"destination", "destination_type", "source", "routing_key", "arguments", "vhost"}, nil},
	// A shovel starts at once, and would declare its queues itself.
	{broker.Parameters, "parameter", []string{"name", "component", "vhost"}, []string{"value"}},
}

// canonical gives equal values the same text, whichever version encoded them.
func canonical(raw json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	encoded, _ := json.Marshal(value)
	// RabbitMQ exports an empty table in either way.
	return textOrEmptyList.ReplaceAllStringFunc(string(encoded), func(token string) string {
		if token == "[]" {
			return "{}"
		}
		return token
	})
}

var textOrEmptyList = regexp.MustCompile(`"(\\.|[^"\\])*"|\[\]`)

func (k kind) key(object broker.Object) string {
	key := string(k.category)
	for _, field := range k.identity {
		key += "\n" + canonical(object[field])
	}
	return key
}

func (k kind) label(object broker.Object) string {
	label := fmt.Sprintf("%s %q", k.noun, object.Text(k.identity[0]))
	switch k.category {
	case broker.Parameters:
		label = fmt.Sprintf("%s %q", object.Text("component"), object.Text("name"))
	case broker.Bindings:
		label += fmt.Sprintf(" from %q", object.Text("source"))
	}
	if slices.Contains(k.identity, "vhost") {
		label += fmt.Sprintf(" in vhost %q", object.Text("vhost"))
	}
	return label
}

// differences names the fields in which two versions of one definition differ, and never their values.
func (k kind) differences(ours, theirs broker.Object) (fields []string) {
	if k.category == broker.Queues {
		ours, theirs = without(ours, "arguments", "x-queue-type"), without(theirs, "arguments", "x-queue-type")
	}
	for _, field := range k.content {
		if canonical(ours[field]) == canonical(theirs[field]) {
			continue
		}
		if field == "type" {
			field = fmt.Sprintf("type (%s, not %s)", theirs.Text(field), ours.Text(field))
		}
		fields = append(fields, field)
	}
	return fields
}

// comparison is what a target gets of a source's definitions. Its texts are items of lists.
type comparison struct {
	additions broker.Definitions
	added     []string
	// changed are added in another form, and leftOut not at all.
	changed, leftOut []string
	// conflicts stay as the target has them.
	conflicts []string
	// unsupported need something that the target lacks.
	unsupported []string
	// harmful could delete messages that the target has.
	harmful []string
}

// compare decides which of a source's definitions a target gets.
func compare(source broker.Export, target capabilities) comparison {
	c := comparison{additions: broker.Definitions{}}
	present := map[string]broker.Object{}
	for _, k := range kinds {
		for _, object := range target.Definitions[k.category] {
			present[k.key(object)] = object
		}
	}
	for _, k := range kinds {
		for _, original := range source.Definitions[k.category] {
			object, change := target.adapt(k.category, original)
			label := k.label(original)
			theirs, has := present[k.key(original)]
			switch why := omission(k.category, object, source, present); {
			case has:
				if fields := k.differences(object, theirs); len(fields) > 0 {
					c.conflicts = append(c.conflicts, label+": "+strings.Join(fields, ", "))
				}
			case why.omits:
				if why.reason != "" {
					c.leftOut = append(c.leftOut, label+": "+why.reason)
				}
			case target.lacks(k.category, object) != "":
				c.unsupported = append(c.unsupported, label+" needs "+target.lacks(k.category, object))
			case len(target.endangered(k.category, object)) > 0:
				c.harmful = append(c.harmful, label+" matches "+plan.FirstFew(target.endangered(k.category, object)))
			default:
				c.additions[k.category], c.added = append(c.additions[k.category], object), append(c.added, label)
				if present[k.key(object)] = object; change != "" {
					c.changed = append(c.changed, label+": "+change)
				}
			}
		}
	}
	for _, items := range [][]string{c.changed, c.leftOut, c.conflicts, c.unsupported, c.harmful} {
		slices.Sort(items)
	}
	return c
}

// omitted has no reason where nobody would expect the definition to be copied.
type omitted struct {
	omits  bool
	reason string
}

// omission is given what the target has, or gets before this definition.
func omission(category broker.Category, object broker.Object, source broker.Export, present map[string]broker.Object) omitted {
	has := func(category broker.Category, nameField string) bool {
		k := kinds[slices.IndexFunc(kinds, func(k kind) bool { return k.category == category })]
		return present[k.key(broker.Object{"name": object[nameField], "vhost": object["vhost"]})] != nil
	}
	switch category {
	case broker.Users:
		if object.Text("name") == "guest" && source.HasStockGuest {
			return omitted{true, "it has the password that every RabbitMQ starts with"}
		}
	case broker.Permissions, broker.TopicPermissions:
		return omitted{omits: !has(broker.Users, "user")}
	case broker.Exchanges, broker.Queues:
		return omitted{omits: isReserved(object.Text("name"))}
	case broker.Policies, broker.Parameters:
		if keys, isPolicy := policyKeys(category, object); isPolicy && len(keys) == 0 {
			return omitted{true, "it sets only what the target's version has dropped, so a policy of lower priority may apply instead"}
		}
	case broker.Bindings:
		destinations := broker.Category(object.Text("destination_type") + "s")
		switch {
		case !has(destinations, "destination"):
			return omitted{omits: true}
		// A new vhost comes with these.
		case !has(broker.Exchanges, "source") && !slices.Contains(stockExchanges, object.Text("source")):
			return omitted{true, "the target has no such exchange"}
		}
	}
	return omitted{}
}

var stockExchanges = []string{"amq.direct", "amq.fanout", "amq.headers", "amq.match", "amq.topic", "amq.rabbitmq.trace"}

// isReserved reports whether only RabbitMQ itself can give the name.
func isReserved(name string) bool { return strings.HasPrefix(name, "amq.") }

func (c comparison) refusal() *plan.Finding {
	switch {
	case len(c.unsupported) > 0:
		return new(plan.Found(plan.CannotMigrate, "", "The target cannot take these definitions:%sEnable the plugin there, delete the "+
			"definition on the source, or define one of that name on the target.", plan.Bullets(c.unsupported)))
	case len(c.harmful) > 0:
		return new(plan.Found(plan.CannotMigrate, "", "These would limit the length or age of queues that have messages on the target:%s"+
			"Delete the policy on the source, or define it on the target yourself.", plan.Bullets(c.harmful)))
	}
	return nil
}

// warnings are true both before and after the import.
func (c comparison) warnings() (findings []plan.Finding) {
	note := func(title plan.Title, items []string, format string) {
		if len(items) > 0 {
			findings = append(findings, plan.Found(title, "", format, plan.Bullets(items)))
		}
	}
	note(plan.DefinitionsAdded, c.added, "These are new to the target:%s")
	note(plan.DefinitionsAdded, c.changed, "These are changed to fit the target's version:%s")
	note(plan.DefinitionsDiffer, c.conflicts, "These stay as the target has them, and a queue gets the source's messages all the same:%s")
	note(plan.StaysOnSource, c.leftOut, "These definitions are not copied:%s")
	return findings
}
