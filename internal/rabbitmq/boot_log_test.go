package rabbitmq

import (
	"testing"
)

func TestTheTellingLinesOfALog(t *testing.T) {
	entry := func(level, text string) string {
		return "\x1b[38;5;160m2026-01-02 03:04:05.678+00:00 [" + level + "] <0.1.0> " + text + "\x1b[0m\n"
	}
	failure := func(cause string) string {
		return entry("info", " Starting RabbitMQ 4.2.5") + entry("error", cause) +
			entry("error", "    ancestors_of_a_crash: []") + entry("error", "BOOT FAILED") + entry("error", "===========") +
			entry("error", "Error during startup: {error,") + entry("error", "      no}") + entry("error", "    rabbit:start/2, line 9") +
			"BOOT FAILED\n===========\nError during startup: {error,\n      no}\n"
	}
	const crashed = "\n\n\n\n\n\nCrash dump is being written to: erl_crash.dump\n"
	booted := entry("info", "Server startup complete; 0 plugins started.")
	for name, test := range map[string]struct{ log, want string }{
		"the last of two failures": {failure("first") + crashed + failure("second") + crashed, "second\nError during startup: {error,no}"},
		"a failure that is over":   {failure("first") + crashed + booted, ""},
		"a boot that waits":        {booted + entry("info", "Waiting for Mnesia tables") + entry("info", "other"), "Waiting for Mnesia tables"},
		"the second of two logs":   {entry("warning", "old") + logSeparator + failure("cause"), "cause\nError during startup: {error,no}"},
	} {
		node := NewNode("rabbit@a", printer{Stdout: []byte(test.log + "@end=yes\n")}, Install{})
		if got := node.BootLog(t.Context()); got != test.want {
			t.Errorf("%s gives %q, want %q", name, got, test.want)
		}
	}
}
