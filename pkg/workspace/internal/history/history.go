// Package history keeps, for one workspace, what its runs found and what they changed.
//
//	STATE/workspaces/KEY/
//		records/NAME   one for each checkpoint, delivery and put-back; names sort by time
//		open/NAME      locked while that record's work is under way
//		content/       the tree.Store, and the snapshots that records name
//		latest         names the newest snapshot, which spares the next one its reading
//		damage         protected files that could not be put back
//		patches/       of the runs that were not delivered
//		copies/        private copies
//		use, turn      locks
package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/tree"
)

const lockPoll = 5 * time.Millisecond

// A History is safe for concurrent use, by several processes too.
type History struct {
	*tree.Store
	dir string
	use *flock.Flock // shared; while it is held, nothing here expires
}

// Open opens the history of a workspace in the folder state, and makes it if need be.
func Open(ctx context.Context, state, workspace string) (*History, error) {
	dir := folderOf(state, workspace)
	h := &History{Store: tree.NewStore(filepath.Join(dir, "content")), dir: dir, use: flock.New(filepath.Join(dir, "use"))}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := h.use.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	for _, name := range []string{"records", "open", "content"} {
		if err := os.MkdirAll(h.path(name), 0o700); err != nil {
			return nil, errors.Join(err, h.use.Close())
		}
	}
	return h, nil
}

func folderOf(state, workspace string) string {
	sum := sha256.Sum256([]byte(workspace))
	return filepath.Join(state, "workspaces", fmt.Sprintf("%x", sum[:12]))
}

// Close ends the use of the history.
func (h *History) Close() error {
	h.removeAbandonedCopies()
	return errors.Join(h.Store.Close(), h.use.Close())
}

func (h *History) path(names ...string) string { return filepath.Join(h.dir, filepath.Join(names...)) }

// Turn waits until no other process writes the workspace from its history, and,
// if alone is set, until none copies it either.
func (h *History) Turn(ctx context.Context, alone bool) (release func(), err error) {
	lock := flock.New(h.path("turn"))
	take := lock.TryRLockContext
	if alone {
		take = lock.TryLockContext
	}
	if _, err := take(ctx, lockPoll); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// write makes a file appear whole.
func (h *History) write(path string, content []byte) error {
	file, err := os.CreateTemp(h.path("content"), "new-")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// SaveSnapshot stores s as the latest, and returns its name.
func (h *History) SaveSnapshot(s tree.Snapshot) (string, error) {
	name := "snapshot-" + newName()
	if err := h.write(h.path("content", name), tree.AppendSnapshot(nil, s)); err != nil {
		return "", err
	}
	return name, h.write(h.path("latest"), []byte(name))
}

// Snapshot returns one that was saved.
func (h *History) Snapshot(name string) (tree.Snapshot, error) {
	path := h.path("content", filepath.Base(name))
	text, err := os.ReadFile(path)
	if err != nil {
		return tree.Snapshot{}, err
	}
	s, err := tree.ParseSnapshot(string(text))
	if err != nil {
		return s, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return s, nil
}

// Latest returns the newest snapshot and its name, or else an empty one.
func (h *History) Latest() (s tree.Snapshot, name string) {
	text, _ := os.ReadFile(h.path("latest"))
	s, err := h.Snapshot(string(text))
	if err != nil {
		return s, ""
	}
	return s, string(text)
}

// PatchPath returns where a run that was not delivered keeps its work.
func (h *History) PatchPath(runID string) (string, error) {
	return h.path("patches", filepath.Base(runID)), os.MkdirAll(h.path("patches"), 0o700)
}

// NewCopyFolder makes an empty folder. If the process dies before it calls remove, a later one removes it.
func (h *History) NewCopyFolder() (dir string, remove func() error, err error) {
	dir = h.path("copies", newName())
	if err := os.MkdirAll(filepath.Dir(dir), 0o700); err != nil {
		return "", nil, err
	}
	release, err := claim(dir + ".lock")
	if err != nil {
		return "", nil, err
	}
	remove = func() error { defer release(); return fsutil.RemoveAll(dir) }
	if err = os.Mkdir(dir, 0o700); err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		release()
	}
	return dir, remove, err
}

func (h *History) removeAbandonedCopies() {
	copies, _ := os.ReadDir(h.path("copies"))
	for _, folder := range copies {
		if dir := h.path("copies", folder.Name()); folder.IsDir() {
			if release, taken := take(dir + ".lock"); taken {
				_ = fsutil.RemoveAll(dir) // it is tried again the next time
				release()
			}
		}
	}
}

// claim makes a file that stays locked until it is released, or the process dies.
func claim(path string) (release func(), err error) {
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	return releaser(lock), nil
}

// take takes over a claim whose process has died.
func take(path string) (release func(), taken bool) {
	lock := flock.New(path)
	taken, _ = lock.TryLock()
	return releaser(lock), taken
}

func releaser(lock *flock.Flock) func() {
	return func() {
		_ = os.Remove(lock.Path())
		lock.Close()
		_ = os.Remove(lock.Path()) // Windows removes no file that is open
	}
}
