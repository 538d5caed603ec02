package transport

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"terraform-provider-rabbitmq/internal/broker"
)

var errTooMuchOutput = broker.Permanent(fmt.Errorf("the command printed more than %d MiB", MaxOutput>>20))

// output collects one stream of a command, up to MaxOutput.
type output struct {
	data  []byte
	abort func(error)
}

func (o *output) Write(p []byte) (int, error) {
	if len(o.data)+len(p) > MaxOutput {
		o.abort(errTooMuchOutput)
		return 0, errTooMuchOutput
	}
	o.data = append(o.data, p...)
	return len(p), nil
}

// checkArgv refuses what some transport could not pass on unchanged. The Engine
// API, for one, carries arguments as JSON and would replace invalid UTF-8.
func checkArgv(argv []string) error {
	if len(argv) == 0 || argv[0] == "" {
		return broker.Permanent(errors.New("the command is empty"))
	}
	if slices.ContainsFunc(argv, func(arg string) bool { return strings.Contains(arg, "\x00") || !utf8.ValidString(arg) }) {
		return broker.Permanent(errors.New("an argument of the command holds a NUL byte or invalid UTF-8"))
	}
	return nil
}
