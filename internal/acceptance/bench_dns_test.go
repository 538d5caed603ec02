package acceptance

import (
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// BenchmarkDeadNode removes a node whose machine is gone, with a resolver that says so and with one that is silent.
func BenchmarkDeadNode(b *testing.B) {
	for name, resolver := range map[string]string{"DNS answers": "", "DNS times out": "127.0.0.1"} {
		b.Run(name, func(b *testing.B) {
			s, nodes := formed(b, lab.Spec{DNS: resolver}, "a", "b", "c")
			nodes[2].Remove()
			s.declare(nodes[:2], `timeouts = { update = "10m" }`)
			began := time.Now()
			s.expect(s.Plan(), 2)
			planned := time.Now()
			s.expect(s.Run("apply", lab.PlanFile), 0)
			b.Logf("the plan took %.1f s, and the apply %.1f s: %q", planned.Sub(began).Seconds(), time.Since(planned).Seconds(), s.steps()[4:])
			s.settled()
		})
	}
}
