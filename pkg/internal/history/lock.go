package history

import (
	"context"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 5 * time.Millisecond

// Queue waits until no other delivery is under way, in any process.
func (h *History) Queue(ctx context.Context) (release func(), err error) {
	return wait(ctx, flock.New(h.path("queue")), true)
}

// Turn waits until no delivery or undo is writing the workspace. If alone is set, it also waits
// until nobody is copying the workspace, and keeps all others out until release.
func (h *History) Turn(ctx context.Context, alone bool) (release func(), err error) {
	return wait(ctx, flock.New(h.path("turn")), alone)
}

func wait(ctx context.Context, lock *flock.Flock, alone bool) (release func(), err error) {
	take := lock.TryRLockContext
	if alone {
		take = lock.TryLockContext
	}
	if _, err := take(ctx, lockPoll); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// claim makes a file that stays locked until it is released, or the process dies.
func claim(path string) (release func(), err error) {
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return func() {
		_ = os.Remove(lock.Path())
		lock.Close()
		_ = os.Remove(lock.Path()) // Windows removes no file that is open
	}, nil
}

// Begin marks a run as under way until end is called. If r is not nil, Begin saves it, and
// Survey finds it should the process die before end.
func (h *History) Begin(r *Record) (end func(), err error) {
	name := newName()
	release, err := claim(h.path("open", name))
	if err != nil {
		return nil, err
	}
	if r == nil {
		return release, nil
	}
	r.name = name
	if err := h.Save(r); err != nil {
		release()
		return nil, err
	}
	return sync.OnceFunc(release), nil
}

// Survey reports whether a run is under way, and returns the records of the runs
// that died while they wrote to the workspace.
func (h *History) Survey() (busy bool, abandoned []*Record, err error) {
	claims, err := os.ReadDir(h.path("open"))
	for _, file := range claims {
		lock := flock.New(h.path("open", file.Name()))
		if free, _ := lock.TryRLock(); !free {
			busy = true
			continue
		}
		record := &Record{name: file.Name()}
		if err := h.Load(record); err == nil && record.isWriting() {
			abandoned = append(abandoned, record)
		} else if isStale(file) {
			_ = os.Remove(lock.Path())
		}
		lock.Close()
	}
	return busy, abandoned, err
}

// isWriting reports whether r is of a delivery or a live run that has not ended.
func (r *Record) isWriting() bool { return r.Delivering || r.Snapshot != "" && !r.Ended }

// isStale reports whether an unlocked claim is too old to be one that is about to be locked.
func isStale(claim fs.DirEntry) bool {
	info, err := claim.Info()
	return err == nil && time.Since(info.ModTime()) > time.Minute
}
