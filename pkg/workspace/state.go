package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/history"
	"agentctl/pkg/workspace/internal/tree"
)

// What is kept for undo expires.
const (
	maxStateAge  = 14 * 24 * time.Hour
	maxStateSize = 10 << 30
)

// DefaultStateDir returns the Options.StateDir of the command: agentctl in
// $XDG_STATE_HOME or ~/.local/state, or else a private temporary folder. It makes the folder.
func DefaultStateDir() string { return stateDir(makePrivate) }

// ExistingStateDir is DefaultStateDir for a run that keeps nothing. It is empty if there is none yet.
func ExistingStateDir() string {
	isOurs := func(dir string) error {
		if info, err := os.Lstat(dir); err != nil || !tree.IsOurs(info) {
			return os.ErrNotExist
		}
		return nil
	}
	if dir := stateDir(isOurs); isOurs(dir) == nil {
		return dir
	}
	return ""
}

func stateDir(usable func(dir string) error) string {
	base := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); !filepath.IsAbs(base) && err == nil {
		base = filepath.Join(home, ".local", "state")
	}
	if dir := filepath.Join(base, "agentctl"); filepath.IsAbs(dir) && usable(dir) == nil {
		return dir
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("agentctl-state-%d", os.Getuid()))
}

// makePrivate makes a folder that only this user can enter.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Anyone may have put something in the place of a folder in /tmp.
	if info, err := os.Lstat(dir); err != nil || !tree.IsOurs(info) {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return os.Chmod(dir, 0o700)
}

// A state is what a workspace and its private copies keep outside the folder.
type state struct {
	*history.History
	dir string
	git git.Program

	mu       sync.Mutex
	recorded bool // the Options.Group has a record
	// latest is the newest snapshot in the history, once it has been read.
	latest     *tree.Snapshot
	latestName string
}

func (w *Workspace) state(ctx context.Context) (*state, error) {
	if w.origin != nil {
		return w.origin.state(ctx)
	}
	type key struct{}
	return Attach(w, key{}, func() (_ *state, _ func() error, err error) {
		if w.root == nil {
			return nil, nil, ErrNoFolder
		}
		s := &state{dir: w.options.StateDir, git: w.git()}
		if s.dir == "" {
			s.dir, err = os.MkdirTemp("", "agentctl-state-")
		} else if s.dir, err = filepath.Abs(s.dir); err == nil {
			err = makePrivate(s.dir)
		}
		if err == nil {
			s.History, err = history.Open(ctx, s.dir, w.dir)
		}
		if err != nil {
			return nil, nil, err
		}
		w.AddOwn(s.dir)
		return s, func() error {
			err := s.Close()
			if w.options.StateDir == "" {
				return errors.Join(err, fsutil.RemoveAll(s.dir))
			}
			history.Expire(s.dir, history.Limits{Age: maxStateAge, Size: maxStateSize})
			return err
		}, nil
	})
}

// git is looked for once, before a run could put another on the PATH.
func (w *Workspace) git() git.Program {
	if w.origin != nil {
		return w.origin.git()
	}
	type key struct{}
	program, _ := Attach(w, key{}, func() (git.Program, func() error, error) { return git.Find(w.dir), nil, nil })
	return program
}

// newest returns the last snapshot that was saved, which must not be changed.
func (s *state) newest() (tree.Snapshot, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil {
		latest, name := s.Latest()
		saved := len(latest.Entries)
		if s.Adopt(latest.Entries); len(latest.Entries) == saved {
			s.latestName = name
		}
		s.latest = &latest
	}
	return *s.latest, s.latestName
}

func (s *state) save(snapshot tree.Snapshot) (name string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name, err = s.SaveSnapshot(snapshot); err == nil {
		s.latest, s.latestName = &snapshot, name
	}
	return name, err
}

// Begin notes that a writing run is under way until end is called. It is then
// the last run for [Workspace.Undo], even if it changes nothing.
func (w *Workspace) Begin(ctx context.Context, runID string) (end func()) {
	s, err := w.state(ctx)
	if err != nil {
		return func() {} // the checkpoint says so, if one is needed
	}
	record := w.newRecord(runID)
	s.mu.Lock()
	if s.recorded {
		record = nil
	}
	s.recorded = w.options.Group != ""
	s.mu.Unlock()
	if end, err = s.Begin(record); err != nil {
		return func() {}
	}
	return end
}

func (w *Workspace) newRecord(id string) *history.Record {
	return &history.Record{ID: id, Group: w.options.Group, Unkept: w.options.NoCheckpoint}
}

// AddOwn adds to Options.Own.
func (w *Workspace) AddOwn(paths ...string) {
	w.own.Lock()
	defer w.own.Unlock()
	for _, path := range slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" }) {
		path, _ = filepath.Abs(path)
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, _ := filepath.EvalSymlinks(path)
		w.own.paths = append(w.own.paths, path, target)
	}
}

// ownBelow returns the own files that are below dir, as paths from there.
func (w *Workspace) ownBelow(dir string) map[string]bool {
	w.own.Lock()
	defer w.own.Unlock()
	own := map[string]bool{}
	for _, path := range w.own.paths {
		if inside, found := below(dir, path); found {
			own[filepath.ToSlash(inside)] = true
		}
	}
	return own
}

// isOwn reports whether a path of the workspace is, or is inside, one of the own files.
func (w *Workspace) isOwn(name string) bool {
	for own := range w.ownBelow(w.dir) {
		if tree.Within(name, own) {
			return true
		}
	}
	return false
}
