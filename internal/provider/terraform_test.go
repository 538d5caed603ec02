package provider

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"terraform-provider-rabbitmq/internal/broker"
	"terraform-provider-rabbitmq/internal/converge"
	"terraform-provider-rabbitmq/internal/rabbitmq"
	"terraform-provider-rabbitmq/internal/sim"
	"terraform-provider-rabbitmq/internal/transport"
)

// The tests of this package play Terraform's part, over its own protocol, against
// simulated nodes: a refresh and a plan in one process, and then the same plan
// again and the apply in another.

// object is a block or an object of a configuration. A value is a string, bool,
// int, []string, object or unknown.
type object map[string]any

// unknown is known after apply, when it turns out to be later.
type unknown struct{ later any }

// with returns a copy with some attributes set.
func (o object) with(more object) object {
	merged := object{}
	maps.Copy(merged, o)
	maps.Copy(merged, more)
	return merged
}

// toValue leaves unknowns so, unless the configuration is the final one.
func toValue(kind tftypes.Type, given any, final bool) tftypes.Value {
	switch value := given.(type) {
	case unknown:
		if final {
			return toValue(kind, value.later, final)
		}
		return tftypes.NewValue(kind, tftypes.UnknownValue)
	case []string:
		elements := []tftypes.Value{}
		for _, text := range value {
			elements = append(elements, tftypes.NewValue(tftypes.String, text))
		}
		return tftypes.NewValue(kind, elements)
	case object:
		elements := map[string]tftypes.Value{}
		if byKey, isMap := kind.(tftypes.Map); isMap {
			for key, element := range value {
				elements[key] = toValue(byKey.ElementType, element, final)
			}
			return tftypes.NewValue(kind, elements)
		}
		for key, attribute := range kind.(tftypes.Object).AttributeTypes {
			elements[key] = toValue(attribute, value[key], final)
		}
		return tftypes.NewValue(kind, elements)
	}
	return tftypes.NewValue(kind, given)
}

func attributesOf(value tftypes.Value) map[string]tftypes.Value {
	attributes := map[string]tftypes.Value{}
	if !value.IsNull() {
		check(value.As(&attributes))
	}
	return maps.Clone(attributes)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func encode(value tftypes.Value) *tfprotov6.DynamicValue {
	return new(must(tfprotov6.NewDynamicValue(value.Type(), value)))
}

// failer is a test or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Logf(format string, args ...any)
}

// workspace is the state of one resource.
type workspace struct {
	failer
	*sim.Sim
	resource string
	state    tftypes.Value
	private  []byte
	// lostAddresses lead nowhere. Any other leads to the node that it is given for.
	lostAddresses []string
}

var (
	testProvider = &rabbitmqProvider{version: "test"}
	testServer   = providerserver.NewProtocol6(testProvider)()
)

var schemas = sync.OnceValue(func() *tfprotov6.GetProviderSchemaResponse {
	return must(testServer.GetProviderSchema(context.Background(), &tfprotov6.GetProviderSchemaRequest{}))
})

func newWorkspace(t failer, s *sim.Sim, resource string) *workspace {
	return &workspace{failer: t, Sim: s, resource: resource, state: tftypes.NewValue(schemas().ResourceSchemas[resource].ValueType(), nil)}
}

// process starts the provider, as each Terraform command does. Configuring it makes
// a new session, so one server stands for all, and builds its schemas only once.
func (w *workspace) process() (tfprotov6.ProviderServer, *sim.Client) {
	client := w.Client()
	testProvider.connect = func(name broker.NodeName, runner transport.Runner, _ rabbitmq.Install) converge.Node {
		if slices.ContainsFunc(w.lostAddresses, func(lost string) bool { return reflect.DeepEqual(runner, transport.Exec([]string{lost})) }) {
			return client.Node("rabbit@nowhere")
		}
		return client.Node(name)
	}
	must(testServer.ConfigureProvider(context.Background(), &tfprotov6.ConfigureProviderRequest{Config: encode(toValue(schemas().Provider.ValueType(), object{}, true))}))
	return testServer, client
}

// result is a plan, or the outcome of an apply.
type result struct {
	config           object
	prior, planned   tftypes.Value
	private          []byte
	failed, replaces bool
	// text is the diagnostics, each as "Error: title: detail" or "Warning: ...".
	text string
}

func (r *result) note(diagnostics []*tfprotov6.Diagnostic) {
	for _, diagnostic := range diagnostics {
		severity := "Warning"
		if diagnostic.Severity == tfprotov6.DiagnosticSeverityError {
			severity, r.failed = "Error", true
		}
		r.text += fmt.Sprintf("%s: %s: %s\n", severity, diagnostic.Summary, diagnostic.Detail)
	}
}

// operations returns nil while they are unknown.
func (r result) operations() []string {
	var elements []tftypes.Value
	if value := attributesOf(r.planned)["operations"]; value.IsKnown() && !value.IsNull() {
		check(value.As(&elements))
	}
	var lines []string
	for _, element := range elements {
		var line string
		check(element.As(&line))
		lines = append(lines, line)
	}
	return lines
}

func (r result) isEmpty() bool { return !r.failed && r.planned.Equal(r.prior) }

// plan refreshes and plans. A nil configuration destroys.
func (w *workspace) plan(config object) result {
	server, _ := w.process()
	return w.planOn(server, config)
}

func (w *workspace) null() tftypes.Value { return tftypes.NewValue(w.state.Type(), nil) }

func (w *workspace) planOn(server tfprotov6.ProviderServer, config object) result {
	r := result{config: config, prior: w.state, private: w.private}
	if config != nil {
		r.note(must(server.ValidateResourceConfig(context.Background(), &tfprotov6.ValidateResourceConfigRequest{
			TypeName: w.resource, Config: encode(toValue(w.state.Type(), config, false)),
			ClientCapabilities: &tfprotov6.ValidateResourceConfigClientCapabilities{WriteOnlyAttributesAllowed: true},
		})).Diagnostics)
	}
	if !w.state.IsNull() && !r.failed {
		read := must(server.ReadResource(context.Background(), &tfprotov6.ReadResourceRequest{TypeName: w.resource, CurrentState: encode(w.state), Private: w.private}))
		r.note(read.Diagnostics)
		r.prior, r.private = must(read.NewState.Unmarshal(w.state.Type())), read.Private
	}
	if r.failed {
		return r
	}
	var private []byte
	if r.planned, private = w.planOnce(server, &r, false); r.replaces {
		// Terraform plans the create too, and hands the Delete the private state of that.
		create := result{config: config, prior: w.null(), private: private}
		r.planned, private = w.planOnce(server, &create, false)
		r.failed, r.text = create.failed, r.text+create.text
	}
	if r.replaces || config == nil {
		r.private = private
	}
	return r
}

func (r result) configValue(final bool) tftypes.Value {
	if r.config == nil {
		return tftypes.NewValue(r.prior.Type(), nil)
	}
	return toValue(r.prior.Type(), r.config, final)
}

func (w *workspace) planOnce(server tfprotov6.ProviderServer, r *result, final bool) (tftypes.Value, []byte) {
	config := r.configValue(final)
	proposed := config
	if r.config != nil && !r.prior.IsNull() {
		attributes := attributesOf(config)
		for _, attribute := range schemas().ResourceSchemas[w.resource].Block.Attributes {
			if attribute.Computed && attributes[attribute.Name].IsNull() {
				attributes[attribute.Name] = attributesOf(r.prior)[attribute.Name]
			}
		}
		proposed = tftypes.NewValue(config.Type(), attributes)
	}
	response := must(server.PlanResourceChange(context.Background(), &tfprotov6.PlanResourceChangeRequest{
		TypeName: w.resource, Config: encode(config), PriorState: encode(r.prior), ProposedNewState: encode(proposed), PriorPrivate: r.private,
	}))
	if r.note(response.Diagnostics); r.failed {
		return proposed, nil
	}
	r.replaces = len(response.RequiresReplace) > 0
	return must(response.PlannedState.Unmarshal(config.Type())), response.PlannedPrivate
}

// apply applies a saved plan. The process is killed after the given time, if any.
func (w *workspace) apply(saved result, killAfter ...time.Duration) result {
	w.Helper()
	server, client := w.process()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for _, after := range killAfter {
		defer time.AfterFunc(after, func() { client.Kill(); cancel() }).Stop()
	}
	return w.applyOn(ctx, server, saved)
}

func (w *workspace) applyOn(ctx context.Context, server tfprotov6.ProviderServer, saved result) result {
	w.Helper()
	if saved.replaces {
		w.Fatalf("a replacement needs an estate")
	}
	w.state, w.private = saved.prior, saved.private
	r := result{config: saved.config, prior: saved.prior, private: saved.private, planned: saved.planned}
	if saved.isEmpty() {
		return r
	}
	private := saved.private
	if saved.config != nil {
		if r.planned, private = w.planOnce(server, &r, true); r.failed {
			return r
		}
		w.requireConsistent("final plan", saved.planned, r.planned)
	}
	response := must(server.ApplyResourceChange(ctx, &tfprotov6.ApplyResourceChangeRequest{
		TypeName: w.resource, Config: encode(r.configValue(true)), PriorState: encode(r.prior), PlannedState: encode(r.planned), PlannedPrivate: private,
	}))
	if r.note(response.Diagnostics); !r.failed {
		w.state, w.private = must(response.NewState.Unmarshal(w.state.Type())), response.Private
		w.requireConsistent("result", r.planned, w.state)
	}
	return r
}

func (w *workspace) requireConsistent(what string, earlier, later tftypes.Value) {
	w.Helper()
	for name, value := range attributesOf(earlier) {
		if now := attributesOf(later)[name]; value.IsFullyKnown() && !value.Equal(now) {
			w.Fatalf("inconsistent %s: %s was %s, and is %s", what, name, value, now)
		}
	}
}

func (w *workspace) importState(id string) {
	server, _ := w.process()
	imported := must(server.ImportResourceState(context.Background(), &tfprotov6.ImportResourceStateRequest{TypeName: w.resource, ID: id})).ImportedResources[0]
	w.state, w.private = must(imported.State.Unmarshal(w.state.Type())), imported.Private
}

// expect requires success or failure, and texts in the diagnostics or the
// operations. One that starts with ! must be in neither.
func (w *workspace) expect(r result, fails bool, texts ...string) result {
	w.Helper()
	all := r.text
	if !r.failed {
		all += "operations:\n" + strings.Join(r.operations(), "\n") + "\n"
	}
	if r.failed != fails {
		w.Fatalf("failed is %t:\n%s", r.failed, all)
	}
	for _, text := range texts {
		if absent, banned := strings.CutPrefix(text, "!"); strings.Contains(all, absent) == banned {
			w.Fatalf("want %q in:\n%s", text, all)
		}
	}
	return r
}

func (w *workspace) refuses(config object, texts ...string) {
	w.Helper()
	w.expect(w.plan(config), true, texts...)
}

func (w *workspace) passes(config object, texts ...string) result {
	w.Helper()
	return w.expect(w.plan(config), false, texts...)
}

// applies plans and applies, and requires texts of the plan.
func (w *workspace) applies(config object, texts ...string) result {
	w.Helper()
	return w.expect(w.apply(w.passes(config, texts...)), false)
}

// settles requires that nothing is left to plan, and that nothing else was lost.
func (w *workspace) settles(config object, lost ...string) {
	w.Helper()
	if r := w.plan(config); !r.isEmpty() {
		w.Fatalf("the next plan is not empty: %q\n%s", r.operations(), r.text)
	}
	w.lostOnly(lost...)
}

func (w *workspace) lostOnly(lost ...string) {
	w.Helper()
	var got []string
	for _, loss := range w.Losses() {
		got = append(got, loss.What)
	}
	if violations := w.Violations(); !slices.Equal(got, lost) || len(violations) > 0 {
		w.Fatalf("lost %q, want %q; violations: %q", got, lost, violations)
	}
}

// machine is a node whose machine has the ID 1.
func machine(host string) object {
	return object{"exec": object{"command": []string{host}}, "instance_id": "1"}
}

// machines is a nodes map, with changes to some hosts' attributes.
func machines(hosts string, changes object) object {
	nodes := object{}
	for _, host := range strings.Fields(hosts) {
		changed, _ := changes[host].(object)
		nodes["rabbit@"+host] = machine(host).with(changed)
	}
	return nodes
}

func cluster(hosts string, changes object) object { return object{"nodes": machines(hosts, changes)} }

func consent(hosts ...string) object {
	return object{"allow_data_loss_on": sim.Named(hosts...).Strings()}
}

// story runs a test on both stores, with a state that has adopted the cluster of some hosts.
func story(t *testing.T, name, hosts string, test func(w *workspace)) {
	t.Helper()
	storyOn(t, []broker.Store{broker.Khepri, broker.Mnesia}, name, hosts, test)
}

func storyOn(t *testing.T, stores []broker.Store, name, hosts string, test func(w *workspace)) {
	t.Helper()
	for _, store := range stores {
		t.Run(name+" on "+string(store), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorkspace(t, sim.New(store), "rabbitmq_cluster")
				if hosts != "" {
					w.Happen("cluster "+hosts, "quorum orders "+hosts[:min(len(hosts), 5)])
					w.applies(cluster(hosts, nil))
				}
				test(w)
			})
		})
	}
}
