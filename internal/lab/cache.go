package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// cachePath names a file in the directory that the lab keeps between runs.
func cachePath(elem ...string) string {
	root, err := os.UserCacheDir()
	if err != nil {
		root = os.TempDir()
	}
	return filepath.Join(append([]string{root, "terraform-provider-rabbitmq"}, elem...)...)
}

// lock excludes other processes and goroutines. The kernel releases it when
// its holder dies.
func lock(name string) (unlock func(), err error) {
	if err := os.MkdirAll(cachePath("locks"), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(cachePath("locks", name), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		announce("waiting for the lock on %s", name)
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", name, err), file.Close())
	}
	return func() { _ = file.Close() }, nil
}

var turn struct {
	sync.Mutex
	holders int
	unlock  func()
}

// takeTurn waits until no other process runs nodes, since Raft elections time
// out on a starved machine. Labs of one process share a turn, and begin is
// called as it starts.
func takeTurn(begin func() error) (release func(), err error) {
	turn.Lock()
	defer turn.Unlock()
	if turn.holders == 0 {
		unlock, err := lock("nodes")
		if err != nil {
			return nil, err
		}
		if err := begin(); err != nil {
			unlock()
			return nil, err
		}
		turn.unlock = unlock
	}
	turn.holders++

	return func() {
		turn.Lock()
		defer turn.Unlock()
		if turn.holders--; turn.holders == 0 {
			turn.unlock()
		}
	}, nil
}
