package discovery

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// conf collects the lines of a rabbitmq.conf, and the reasons not to use them.
// Users' strings get in only through the functions here, which check them.
type conf struct {
	text strings.Builder
	errs []error
}

func (c *conf) line(key, value string) {
	fmt.Fprintf(&c.text, "%s = %s\n", key, value)
}

func (c *conf) require(holds bool, otherwise error) {
	if !holds {
		c.errs = append(c.errs, otherwise)
	}
}

func check[V Value](c *conf, key string, value V) {
	if err := value.Check(); err != nil {
		c.errs = append(c.errs, fmt.Errorf("%s %w", key, err))
	}
}

func set[V Value](c *conf, key string, value *V) {
	if value != nil {
		check(c, key, *value)
		c.line(key, string(*value))
	}
}

func setScalar[T bool | int64](c *conf, key string, value *T) {
	if value != nil {
		c.line(key, fmt.Sprint(*value))
	}
}

func setSecret(c *conf, key string, variable *EnvVar) {
	if variable != nil {
		check(c, key, *variable)
		c.line(key, "$("+string(*variable)+")")
	}
}

// setAll sorts, since a change to the text often replaces machines.
func setAll[V Value](c *conf, key string, values []V) {
	for i, value := range sortedSet(values) {
		set(c, fmt.Sprintf("%s.%d", key, i+1), &value)
	}
}

func setNamed(c *conf, key string, values map[string]Text) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		check(c, "a name in "+key, Key(name))
		set(c, key+"."+strings.ReplaceAll(name, ".", `\.`), new(values[name]))
	}
}

func sortedSet[V Value](values []V) []V {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func isTrue(flag *bool) bool {
	return flag != nil && *flag
}
