package converge

import (
	"errors"
	"fmt"
	"sync"
)

// each calls work for all names at once, and returns the results by name.
func each[Result any](names Names, work func(Name) Result) map[Name]Result {
	results := make([]Result, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { results[i] = work(name) })
	}
	group.Wait()
	byName := make(map[Name]Result, len(names))
	for i, name := range names {
		byName[name] = results[i]
	}
	return byName
}

// gather is each for work that can fail. Its error names the nodes on which it did.
func gather[Result any](names Names, work func(Name) (Result, error)) (map[Name]Result, error) {
	type attempt struct {
		result Result
		err    error
	}
	attempts := each(names, func(name Name) attempt {
		result, err := work(name)
		return attempt{result, err}
	})
	results := make(map[Name]Result, len(names))
	var failures []error
	for _, name := range names {
		if results[name] = attempts[name].result; attempts[name].err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, attempts[name].err))
		}
	}
	return results, errors.Join(failures...)
}

// all is gather for work with no result.
func all(names Names, work func(Name) error) error {
	_, err := gather(names, func(name Name) (struct{}, error) { return struct{}{}, work(name) })
	return err
}
