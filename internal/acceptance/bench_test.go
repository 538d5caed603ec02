package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"terraform-provider-rabbitmq/internal/lab"
)

// The baselines restart the service. Debian's init script needs the cookie that
// Ansible has just replaced, so they get one that signals, as systemd can.
var benchSpec = lab.Spec{Layout: lab.Package, Version: khepri, Files: map[string]string{"/etc/init.d/rabbitmq-server": `#!/bin/sh
[ "$1" = start ] || /lab/machine.sh signal_server TERM
[ "$1" = stop ] || /lab/machine.sh start_server
`}}

// timings holds the runs of each contender.
type timings map[string][]time.Duration

func (t timings) add(name string, took time.Duration) { t[name] = append(t[name], took) }

func (t timings) median(name string) float64 {
	return slices.Sorted(slices.Values(t[name]))[len(t[name])/2].Seconds()
}

func (t timings) report(b *testing.B, base string, others ...string) {
	b.Logf("%-28s %6.2f s of %v", base, t.median(base), t[base])
	for _, other := range others {
		b.Logf("%-28s %6.2f s, %.2fx that of %s", other, t.median(other), t.median(other)/t.median(base), base)
	}
}

// newBench returns a story that does not log, as users do not.
func newBench(b *testing.B) *story {
	s := newStory(b)
	s.withCookie = []string{}
	s.Env = slices.DeleteFunc(s.Env, func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") })
	return s
}
