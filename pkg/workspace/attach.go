package workspace

import (
	"errors"
	"slices"
	"sync"
)

// Attach returns what w keeps under key, such as a sandbox or a server. The first
// call for a key runs open, whose release, if not nil, runs when w is closed.
// Concurrent calls wait for it. A failure is not kept, so a later call tries again.
func Attach[T any](w *Workspace, key any, open func() (value T, release func() error, err error)) (T, error) {
	found, _ := w.resources.slots.LoadOrStore(key, new(slot[T]))
	s := found.(*slot[T])
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.filled {
		return s.value, nil
	}
	value, release, err := open()
	if err != nil {
		return value, err
	}
	s.value = value
	s.filled = true
	if release != nil {
		w.resources.mu.Lock()
		defer w.resources.mu.Unlock()
		w.resources.releases = append(w.resources.releases, release)
	}
	return value, nil
}

type slot[T any] struct {
	mu     sync.Mutex
	value  T
	filled bool
}

type resources struct {
	slots sync.Map // a key to its *slot

	mu       sync.Mutex
	releases []func() error
}

// close releases in reverse order, since a resource may depend on an earlier one.
func (r *resources) close() (err error) {
	r.mu.Lock()
	releases := r.releases
	r.releases = nil
	r.mu.Unlock()
	for _, release := range slices.Backward(releases) {
		err = errors.Join(err, release())
	}
	r.slots.Clear()
	return err
}
