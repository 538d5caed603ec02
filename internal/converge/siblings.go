package converge

import "sync"

// Siblings are the runs of one process. When one ends, those that wait look again
// at once, since it may have held the lock or the turn.
type Siblings struct {
	mu    sync.Mutex
	ended chan struct{}
}

// nextEnd is closed when a run ends.
func (s *Siblings) nextEnd() <-chan struct{} {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended == nil {
		s.ended = make(chan struct{})
	}
	return s.ended
}

func (s *Siblings) announceEnd() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		close(s.ended)
		s.ended = nil
	}
}
