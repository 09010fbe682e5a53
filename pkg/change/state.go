package change

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/workspace"
)

// maxStateSize is the room that what is kept between runs may take.
const maxStateSize = 10 << 30

// A state is what all changes to one workspace share: its history, its store and its git. It is
// safe for concurrent use.
type state struct {
	*history.History
	workspace *workspace.Workspace
	git       git.Program

	mu       sync.Mutex
	recorded string // the id or group that was last given a record by begin
}

func stateOf(ctx context.Context, w *workspace.Workspace) (*state, error) {
	type key struct{}
	return workspace.Attach(w, key{}, func() (*state, func() error, error) {
		dir, tidy, err := openStateDir(w.Options().StateDir)
		if err != nil {
			return nil, nil, err
		}
		s := &state{workspace: w, git: findGit(w)}
		if s.History, err = history.Open(ctx, dir, w.Dir()); err != nil {
			return nil, nil, errors.Join(err, tidy())
		}
		w.AddOwn(dir)
		return s, func() error { return errors.Join(s.Close(), tidy()) }, nil
	})
}

// openStateDir makes the state folder, which is temporary if dir is empty. Tidy removes what need not last.
func openStateDir(dir string) (_ string, tidy func() error, err error) {
	if dir == "" {
		return tempdir.Make()
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", nil, err
	}
	expire := func() error {
		history.Expire(dir, history.Limits{Age: history.MaxAge, Size: maxStateSize})
		return nil
	}
	return dir, expire, history.MakePrivate(dir)
}

// findGit looks once, before a run could put another git on the PATH.
func findGit(w *workspace.Workspace) git.Program {
	type key struct{}
	program, _ := workspace.Attach(w, key{}, func() (git.Program, func() error, error) { return git.Find(w.Dir()), nil, nil })
	return program
}

// checkGit refuses a git that is too old. It asks once for all changes to w.
func checkGit(ctx context.Context, w *workspace.Workspace) error {
	type key struct{}
	program := findGit(w)
	_, err := workspace.Attach(w, key{}, func() (struct{}, func() error, error) { return struct{}{}, nil, program.CheckRelease(ctx) })
	return err
}

// CanPatch reports whether git, which makes patches, is installed.
func CanPatch(w *workspace.Workspace) bool { return findGit(w) != "" }

func (s *state) newRecord(id string) *history.Record {
	options := s.workspace.Options()
	return &history.Record{ID: id, Group: options.Group, Unkept: options.NoCheckpoint}
}

// begin notes that a change is under way until end is called. It is then the last
// one for Undo, even if it comes to nothing.
func (s *state) begin(id string) (end func(), err error) {
	record := s.newRecord(id)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recorded == record.Key() {
		return s.Begin(nil)
	}
	end, err = s.Begin(record)
	if err != nil {
		return nil, err
	}
	s.recorded = record.Key()
	return end, nil
}

// turn waits for a turn to read or write the workspace. A writer excludes other writers and those
// who copy the workspace, in any process.
func (s *state) turn(ctx context.Context, access workspace.Access) (release func(), err error) {
	_, unlock, err := s.workspace.Lock(ctx, access)
	if err != nil {
		return nil, err
	}
	releaseOthers, err := s.Turn(ctx, access == workspace.Write)
	if err != nil {
		unlock()
		return nil, err
	}
	return func() {
		releaseOthers()
		unlock()
	}, nil
}

// top returns the folder to copy: the top of the repository that the workspace is part of, or else
// the workspace.
func (s *state) top(ctx context.Context) string {
	dir := s.workspace.Dir()
	repository, found := git.Around(dir)
	if !found || repository.Top == dir {
		return dir
	}
	// A repository of dotfiles is not that of every folder in the home folder.
	if home, _ := os.UserHomeDir(); repository.Top == filepath.Clean(home) || s.git.Ignores(ctx, repository, dir) {
		return dir
	}
	return repository.Top
}

// originAt says how to copy top.
func (s *state) originAt(top string) mirror.Origin {
	w := s.workspace
	origin := mirror.Origin{Top: top, Omit: w.OwnBelow(top), Git: s.git, Store: s.Store}
	if alias, found := strings.CutSuffix(w.Opened(), w.Dir()[len(top):]); found && alias != top {
		origin.Alias = alias
	}
	return origin
}
