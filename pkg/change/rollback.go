package change

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// A Rollback is the taking back of half a delivery, which a kill had left.
type Rollback struct {
	ID string // of the change, which is now a kept one
	// Edited holds its files that others have changed since. They may still have their part of it.
	Edited []string
}

// String says what was done, and what is left for the user to do.
func (r Rollback) String() string {
	text := "took back the part of " + r.ID + " that a kill had left; `agentctl accept " + r.ID + "` delivers the whole change"
	if len(r.Edited) > 0 {
		text += "; some of it may still be in " + someOf(r.Edited) + ", which changed since"
	}
	return text
}

// Rollbacks returns what [Begin] or [Open] had to take back first.
func (c *Change) Rollbacks() []Rollback { return c.rollbacks }

// rollBack undoes as much of a delivery as was made, and leaves alone what others have changed
// since. The record then counts as that of a kept change.
func (s *state) rollBack(ctx context.Context, record *history.Record) (Rollback, error) {
	top := s.topOf(record)
	for _, r := range slices.Backward(record.Repositories) {
		if err := s.rollBackRepository(ctx, top, r); err != nil {
			return Rollback{}, err
		}
	}
	edited, err := s.rollBackFiles(ctx, top, record.Files)
	if err != nil {
		return Rollback{}, err
	}
	record.Delivering = false
	record.Kept = true
	return Rollback{ID: record.ID, Edited: edited}, s.Save(record)
}

func (s *state) rollBackRepository(ctx context.Context, top string, r history.Repository) error {
	repository, found := git.At(filepath.Join(top, string(r.Top)))
	if !found {
		return nil
	}
	if _, err := s.rollBackFiles(ctx, repository.Dir, r.Operation); err != nil {
		return err
	}
	command := s.git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return err
	}
	back, _ := r.Reversed().Remaining(now)
	return command.Apply(ctx, repository.Top, back)
}

// rollBackFiles returns the files that it has left alone, because they are in neither state of their change.
func (s *state) rollBackFiles(ctx context.Context, dir string, changes []tree.Change) (edited []string, err error) {
	folder, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Root.Close()
	folder.RemoveScratch(changes)
	for {
		now, err := readPresent(ctx, s.Store, folder, changes)
		if err != nil {
			return nil, err
		}
		var back []tree.Change
		edited = nil
		for _, change := range changes {
			switch present := now[change.Path]; {
			case present.Same(change.Old):
			case present.Same(change.New), isHalfway(change, present):
				back = append(back, tree.Change{Path: change.Path, Old: present, New: change.Old})
			case present.IsFile():
				edited = append(edited, change.Path)
			}
		}
		if err := s.Replace(folder, back); !errors.Is(err, tree.ErrChanged) {
			return edited, err
		}
	}
}

// isHalfway reports whether present is a state that only a kill leaves: a file was removed to make
// way for a folder or the reverse, or a folder does not have its mode yet.
func isHalfway(change tree.Change, present tree.Entry) bool {
	return !present.IsFile() && (change.Old.Mode.IsDir() || change.New.Mode.IsDir())
}
