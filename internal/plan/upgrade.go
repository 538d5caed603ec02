package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// upgradeProblem stands between a cluster and a later version.
type upgradeProblem struct {
	text string
	// isFatal means that a node of that version would not boot, or is not known to.
	isFatal bool
}

func blocking(format string, args ...any) []upgradeProblem {
	return []upgradeProblem{{fmt.Sprintf(format, args...), true}}
}

func harmful(format string, args ...any) []upgradeProblem {
	return []upgradeProblem{{fmt.Sprintf(format, args...), false}}
}

func fatal(problems []upgradeProblem) (texts []string) {
	for _, problem := range where(problems, func(problem upgradeProblem) bool { return problem.isFatal }) {
		texts = append(texts, problem.text)
	}
	return texts
}

// UpgradeProblems returns all that stands in the way of an upgrade, given the inventories
// of ReportNeeds. A target with no Erlang runs on what each machine has installed.
func (w World) UpgradeProblems(target broker.Release) []string {
	sides := w.sides(nil)
	if len(sides) != 1 {
		return []string{fmt.Sprintf("the nodes that run form %s, where the check needs one", Count(len(sides), "cluster"))}
	}
	c := w.cluster(sides[0])
	var texts []string
	if absent := c.members.With(broker.NamesOf(w)...).Without(c.nodes...); len(absent) > 0 {
		texts = append(texts, fmt.Sprintf("%s cannot be checked: every member has to run and be reached", absent))
	}
	if missing := withInventories(func() {
		for _, name := range c.nodes {
			erlang := cmp.Or(target.Erlang, w[name].installed().Erlang, w[name].ErlangVersion)
			for _, problem := range c.upgradeProblems(name, broker.Release{RabbitMQ: target.RabbitMQ, Erlang: erlang}) {
				if !slices.Contains(texts, problem.text) {
					texts = append(texts, problem.text)
				}
			}
		}
	}); missing != nil {
		texts = append(texts, fmt.Sprintf("the queues of %s cannot be read: %v", missing.node, missing.problem))
	}
	return texts
}

// upgradeProblems returns what stands in the way of one member's start as another release.
func (c *cluster) upgradeProblems(name Name, target broker.Release) []upgradeProblem {
	node := c.seen[name].Observation
	problems := slices.Concat(pathProblems(node, target.RabbitMQ), erlangProblems(target))
	if OlderSeries(node.Version, target.RabbitMQ) {
		problems = slices.Concat(problems, flagProblems(node, target.RabbitMQ), c.featureProblems(target.RabbitMQ, name))
	}
	return problems
}

func pathProblems(node broker.Observation, target string) []upgradeProblem {
	from, to := series(node.Version), series(target)
	sources, known := upgradesFrom[to]
	oldest, direct := first(sources, func(source string) bool { return series(source) == from })
	switch {
	case from == to:
		return nil
	case OlderSeries(to, from):
		return blocking("RabbitMQ %s cannot go back to %s: migrate to a new cluster", from, to)
	case !known:
		return harmful("RabbitMQ %s is newer than this provider, which does not know what it requires", to)
	case from == "3.13" && node.Store == broker.Khepri:
		return blocking("the Khepri of RabbitMQ 3.13 cannot be upgraded: migrate to a new cluster")
	case !direct:
		return blocking("RabbitMQ %s cannot go straight to %s: upgrade to %s first, or migrate to a new cluster", from, to, furthestStep(from, to))
	case olderThan(node.Version, oldest):
		return blocking("RabbitMQ %s cannot go straight to %s: upgrade to %s or a later patch first", node.Version, to, oldest)
	}
	return nil
}

// furthestStep returns the newest series on the way to another that one upgrade reaches.
func furthestStep(from, to string) string {
	step := from
	for _, next := range slices.Sorted(maps.Keys(upgradesFrom)) {
		reached := slices.ContainsFunc(upgradesFrom[next], func(source string) bool { return series(source) == from })
		if reached && OlderSeries(step, next) && OlderSeries(next, to) {
			step = next
		}
	}
	return step
}

func erlangProblems(target broker.Release) []upgradeProblem {
	release := target.RabbitMQ
	if release == series(release) {
		// A series alone stands for its latest patch.
		release += ".999"
	}
	supported := erlangFor(release)
	major, minor, _ := strings.Cut(target.Erlang, ".")
	switch _, known := upgradesFrom[series(release)]; {
	case !known || target.Erlang == "":
	case olderThan(major+"."+cmp.Or(minor, "999"), supported.oldest):
		return blocking("RabbitMQ %s needs Erlang %s or later, and would get %s", target.RabbitMQ, supported.oldest, target.Erlang)
	case olderThan(supported.newestMajor, major):
		return harmful("RabbitMQ %s supports Erlang up to %s, and would get %s", target.RabbitMQ, supported.newestMajor, target.Erlang)
	}
	return nil
}

func flagProblems(node broker.Observation, target string) []upgradeProblem {
	if node.Flags == nil {
		return blocking("the feature flags cannot be read")
	}
	disabled := where(requiredFlags(target), func(name string) bool {
		flag, supported := node.Flags[name]
		return supported && !flag.Enabled && flag.Stability == broker.Stable
	})
	if len(disabled) > 0 {
		return blocking("RabbitMQ %s requires the feature flags %s: set enable_feature_flags, and do not hold these", series(target),
			strings.Join(disabled, ", "))
	}
	return nil
}

// deprecation is a feature that a series no longer has, or denies unless it is permitted.
type deprecation struct {
	feature        broker.Feature
	since          string
	canBePermitted bool
	stopsBoot      bool
	what, cure     string
}

var deprecations = []deprecation{
	{broker.Mirroring, "4.0", false, true, "has no mirrored classic queues",
		"move those queues to quorum queues and delete the policies, or migrate to a new cluster"},
	{broker.TransientQueues, "4.3", true, true, "denies queues that are neither durable nor exclusive", "delete them"},
	{broker.MasterLocator, "4.3", true, false, "refuses clients that declare x-queue-master-locator", "use x-queue-leader-locator"},
	{broker.QueueVersion1, "4.3", false, false, "refuses clients that declare x-queue-version 1", "drop that argument"},
}

// featureProblems returns what the cluster uses, and a node of a later version with name's configuration would lack.
func (c *cluster) featureProblems(target string, name Name) (problems []upgradeProblem) {
	for _, gone := range deprecations {
		if OlderSeries(target, gone.since) || !OlderSeries(c.view.Version, gone.since) && !OlderSeries(c.seen[name].Version, gone.since) {
			continue
		}
		cure := gone.cure
		if gone.canBePermitted {
			if slices.Contains(c.seen[name].Permitted, gone.feature) {
				continue
			}
			cure += fmt.Sprintf(", or first restart every node with deprecated_features.permit.%s = true", gone.feature)
		}
		if users, known := c.usersOf(gone.feature); !known {
			problems = append(problems, blocking("the policies of %s cannot be read", c.anchor)...)
		} else if len(users) > 0 {
			text := fmt.Sprintf("RabbitMQ %s %s (%s): %s", series(target), gone.what, FirstFew(users), cure)
			problems = append(problems, upgradeProblem{text, gone.stopsBoot})
		}
	}
	if !OlderSeries(target, "4.3") && len(c.view.RAMNodes) > 0 {
		problems = append(problems, blocking("RabbitMQ %s has no RAM nodes (%s): set ram = false", series(target), c.view.RAMNodes)...)
	}
	return problems
}

func (c *cluster) usersOf(feature broker.Feature) (labels []string, known bool) {
	held := c.seen.inventory(c.anchor)
	for _, use := range where(held.Deprecated, func(use broker.Use) bool { return use.Feature == feature }) {
		labels = append(labels, strings.ToValidUTF8(string(use.Label), "?"))
	}
	for _, queue := range held.Queues {
		if feature == broker.TransientQueues && !queue.Durable && !queue.Exclusive {
			labels = append(labels, "queue "+queue.ID.String())
		}
	}
	slices.Sort(labels)
	return labels, held.Deprecated != nil
}
