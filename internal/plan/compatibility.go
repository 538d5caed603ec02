package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"

	"github.com/hashicorp/go-version"
)

// checkCompatible names what would make a join fail, before anything is erased.
func (p *planner) checkCompatible(name Name) {
	joiner, cluster := p.world[name], p.view
	var reasons []string
	if name.IsLong() != p.anchor.IsLong() {
		reasons = append(reasons, fmt.Sprintf("short and long names cannot mix, and %s has the other kind: set RABBITMQ_USE_LONGNAME "+
			"alike on all nodes", p.anchor))
	}
	if joiner.Distribution != cluster.Distribution {
		reasons = append(reasons, fmt.Sprintf("its -proto_dist is %s and that of %s is %s: set it alike on all nodes",
			joiner.Distribution, p.anchor, cluster.Distribution))
	}
	reasons = append(reasons, flagConflicts(joiner.Observation, cluster.Observation)...)
	reasons = append(reasons, p.missingPlugins(name)...)
	if OlderSeries(cluster.Version, joiner.Version) {
		reasons = append(reasons, fatal(p.featureProblems(joiner.Version, name))...)
	}
	if len(reasons) > 0 {
		p.refuse(Found(Incompatible, name, "%s (RabbitMQ %s) cannot join %s (RabbitMQ %s on %s):%s",
			name, joiner.Version, p.anchor, cluster.Version, cluster.Store, Bullets(reasons)))
	}
	p.checkRAM(name)
	p.checkCookie(name)
}

// missingPlugins finds the exchanges through which the joiner's clients could not publish. RabbitMQ would join it all the same.
func (p *planner) missingPlugins(name Name) (reasons []string) {
	if p.world.Phase(name) != broker.Running {
		return nil
	}
	used := p.world.inventory(p.anchor).UsedExchangeTypes
	for _, kind := range slices.Sorted(maps.Keys(used)) {
		if !slices.Contains(p.world.inventory(name).ExchangeTypes, kind) {
			reasons = append(reasons, fmt.Sprintf("the cluster has exchanges of type %s: enable the plugin %s on it", kind, used[kind]))
		}
	}
	return reasons
}

func flagConflicts(joiner, cluster broker.Observation) []string {
	if joiner.Flags == nil || cluster.Flags == nil {
		return nil
	}
	flags := func(of broker.Observation, test func(string, broker.Flag) bool) []string {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(of.Flags)), func(name string) bool {
			return !of.Flags[name].Core || !test(name, of.Flags[name])
		})
	}
	unknownTo := func(other broker.Observation) func(string, broker.Flag) bool {
		return func(name string, flag broker.Flag) bool {
			_, supported := other.Flags[name]
			return flag.Enabled && !supported
		}
	}
	var reasons []string
	if names := flags(cluster, unknownTo(joiner)); len(names) > 0 {
		reasons = append(reasons, "it is too old for the cluster's feature flags "+strings.Join(names, ", ")+": upgrade it")
	}
	required := flags(joiner, func(name string, flag broker.Flag) bool {
		return flag.Stability == broker.Required && !cluster.Flags[name].Enabled
	})
	if slices.Contains(required, broker.KhepriFlag) {
		reasons = append(reasons, "it runs only on Khepri, so joining would migrate the cluster from Mnesia as a side effect: enable "+
			"khepri_db on the cluster first")
	}
	if len(required) > 0 {
		reasons = append(reasons, "it requires the feature flags "+strings.Join(required, ", ")+", which the cluster has not enabled: "+
			"set enable_feature_flags, and upgrade the cluster first if it lacks them")
	}
	// From 4.1, a join judges the joiner's flags as if it had been reset.
	if names := flags(joiner, unknownTo(cluster)); len(names) > 0 && olderThan(joiner.Version, "4.1") {
		reasons = append(reasons, "its first boot enabled the feature flags "+strings.Join(names, ", ")+", which the cluster lacks: "+
			"upgrade the cluster in place, or boot the node blank with RABBITMQ_FEATURE_FLAGS set to the cluster's flags")
	}
	return reasons
}

func olderThan(one, other string) bool {
	a, errA := version.NewVersion(one)
	b, errB := version.NewVersion(other)
	return errA == nil && errB == nil && a.Core().LessThan(b.Core())
}

// series cuts 4.2.5 down to 4.2.
func series(release string) string {
	parts := strings.SplitN(release, ".", 3)
	return strings.Join(parts[:min(2, len(parts))], ".")
}

// OlderSeries compares two versions by their first two numbers.
func OlderSeries(one, other string) bool { return olderThan(series(one), series(other)) }

// checkCookie skips a node that cannot be given the cluster's cookie for good.
func (p *planner) checkCookie(name Name) {
	if finding, blocked := p.world.cookieObstacle(name, p.view.LiveCookie); blocked {
		finding.Detail = fmt.Sprintf("%s has a different cookie from %s. %s", name, p.anchor, finding.Detail)
		p.refuse(finding)
	}
}
