package converge

import (
	"errors"
	"fmt"
	"sync"
)

// gather calls work for all names at once. Its error names the nodes on which that failed.
func gather[Result any](names Names, work func(Name) (Result, error)) (map[Name]Result, error) {
	results, failures := make([]Result, len(names)), make([]error, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() {
			if results[i], failures[i] = work(name); failures[i] != nil {
				failures[i] = fmt.Errorf("%s: %w", name, failures[i])
			}
		})
	}
	group.Wait()
	byName := make(map[Name]Result, len(names))
	for i, name := range names {
		byName[name] = results[i]
	}
	return byName, errors.Join(failures...)
}

// each is gather for work that cannot fail.
func each[Result any](names Names, work func(Name) Result) map[Name]Result {
	results, _ := gather(names, func(name Name) (Result, error) { return work(name), nil })
	return results
}

// all is gather for work with no result.
func all(names Names, work func(Name) error) error {
	_, err := gather(names, func(name Name) (struct{}, error) { return struct{}{}, work(name) })
	return err
}
