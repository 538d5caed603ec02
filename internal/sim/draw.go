package sim

import (
	"errors"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
)

// Seed makes a package's properties repeatable. For other cases, or more, pass
// -rapid.seed and -rapid.checks.
func Seed(checks int) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", strconv.Itoa(checks)), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}

// OneIn draws true about one time in n, and shrinks to false.
func OneIn(t *rapid.T, n int, label string) bool {
	// Draws of integers favour small ones, and a permutation does not.
	return rapid.Permutation(append(make([]bool, n-1), true)).Draw(t, label)[0]
}

// Some draws about one in n of some hosts.
func Some(t *rapid.T, n int, label string, hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !OneIn(t, n, label+" "+host) })
}

// DrawStore draws a metadata store.
func DrawStore(t *rapid.T) broker.Store {
	return rapid.SampledFrom([]broker.Store{broker.Khepri, broker.Mnesia}).Draw(t, "store")
}

// DrawData draws the events that put queues and other data on the members of one cluster.
func DrawData(t *rapid.T, hosts []string) (events []string) {
	for i := range rapid.IntRange(0, 3).Draw(t, "queues") {
		kind := rapid.SampledFrom([]string{"quorum", "stream", "quorum", "classic", "transient", "foreign", "retained"}).Draw(t, "kind")
		on := rapid.Permutation(hosts).Draw(t, "hosts")
		switch kind {
		case "retained":
			events = append(events, "mqtt "+strings.Join(hosts, " "), "retained "+on[0])
			continue
		case "quorum", "stream":
			on = on[:len(on)-rapid.IntRange(0, len(on)-1).Draw(t, "fewer")]
		default:
			on = on[:1]
		}
		event := fmt.Sprintf("%s %s%d %s messages=%d", kind, hosts[0], i, strings.Join(on, " "), rapid.IntRange(0, 2).Draw(t, "messages"))
		if kind == "quorum" && len(on) >= 3 && OneIn(t, 8, "idle, with an emptied replica") {
			event += " idle=yes lost=" + on[len(on)-1]
		}
		events = append(events, event)
	}
	return events
}

// DrawFaults injects faults into some calls on some hosts.
func (s *Sim) DrawFaults(t *rapid.T, hosts []string) {
	methods := reflect.TypeFor[converge.Node]()
	for range rapid.IntRange(0, 6).Draw(t, "faults") {
		method := rapid.SampledFrom([]string{
			methods.Method(rapid.IntRange(0, methods.NumMethod()-1).Draw(t, "any method")).Name,
			"Observe", "Inventory", "Erase", "Join", "Remove", "MoveReplicas", "MoveQueues",
		}).Draw(t, "method")
		fault := rapid.SampledFrom([]Fault{Fail, Halfway, Stall, Late, Ignore}).Draw(t, "fault")
		nth := rapid.IntRange(1, 3).Draw(t, "nth")
		if method == "Observe" {
			nth = rapid.IntRange(1, 20).Draw(t, "nth look")
		}
		for _, name := range Named(Some(t, 2, "fault on", hosts)...) {
			s.mu.Lock()
			s.faults[call{name, method, s.calls[call{name, method, 0}] + nth}] = fault
			s.mu.Unlock()
		}
	}
}

// Unpermitted returns the violations, and the losses that nobody agreed to.
func (s *Sim) Unpermitted(consent broker.Names, majority bool) []string {
	var givenUp names
	if majority {
		givenUp = consent
	}
	found := s.violationsBeyond(givenUp)
	for _, loss := range s.Losses() {
		if !consent.Has(loss.Node) && (!loss.Majority || !majority) {
			found = append(found, fmt.Sprintf("%s was lost with %s", loss.What, loss.Node))
		}
	}
	return found
}

// Tally counts the kinds of case that a property has seen, to fail if it tests too little.
type Tally map[string]int

// Require returns the kinds that are rarer than their percentage of the kind "case".
func (t Tally) Require(percent map[string]int) error {
	var rare []error
	for kind, least := range percent {
		if 100*t[kind] < least*t["case"] || t[kind] == 0 {
			rare = append(rare, fmt.Errorf("only %d of %d cases are of the kind %q", t[kind], t["case"], kind))
		}
	}
	return errors.Join(rare...)
}
