package lab

import (
	"errors"
	"os"

	"golang.org/x/sync/errgroup"
)

// Prepare gets the engine, the images and the CLI ready, which tests would
// otherwise do on first use.
func Prepare() error {
	var group errgroup.Group
	group.Go(func() error {
		e, err := sharedEngine()
		if err == nil {
			_, err = e.baseImage()
		}
		return err
	})
	group.Go(func() error {
		_, err := findTerraform()
		if err == nil {
			_, err = condaPrefix("rabbitmq-server", DefaultVersion)
		}
		return err
	})
	return group.Wait()
}

// CleanDemo removes the nodes of NewDemo.
func CleanDemo() error {
	var errs []error
	for _, e := range runningEngines() {
		errs = append(errs, e.removeAll(forDemo))
	}
	return errors.Join(errs...)
}

// Clean waits for running tests, then removes every lab, the private engine
// and the cache. Images on the user's own engine stay.
func Clean() error {
	unlock, err := lock("nodes")
	if err != nil {
		return err
	}
	defer unlock()
	for _, e := range runningEngines() {
		err := errors.Join(e.removeAll(forTests), e.removeAll(forDemo))
		if err == nil && e.private {
			err = stopPrivateEngine()
		}
		if err != nil {
			return err
		}
	}
	return os.RemoveAll(cachePath())
}

func runningEngines() []*engine {
	var engines []*engine
	if e, ok := usersEngine(); ok {
		engines = append(engines, e)
	}
	if e := privateEngine(); e.answers() {
		engines = append(engines, e)
	}
	return engines
}
