package change

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// Keep records a change that was not delivered, as the last Scan found it, for [Open].
func (c *Change) Keep() error {
	if c.options.Live || c.contents().IsEmpty() {
		return nil
	}
	record := c.newRecord(c.contents())
	record.Kept = true
	record.Branch = c.branch.stored()
	if err := c.state.Save(record); err != nil {
		return fmt.Errorf("cannot keep the change: %w", fsutil.WithoutPath(err))
	}
	return nil
}

// ErrNotFound is in the error for an id that no change in the workspace has.
var ErrNotFound = errors.New("there is no such change, or it has expired")

// Open returns a change to w that was kept or delivered, or whose run was killed. It has no
// checks, so to Deliver it is to take a person's word.
func Open(ctx context.Context, w *workspace.Workspace, id string) (*Change, error) {
	s, err := stateOf(ctx, w)
	if err != nil {
		return nil, err
	}
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	records, err := s.Records()
	if err != nil {
		return nil, err
	}
	for _, record := range slices.Backward(records) {
		if record.ID != id {
			continue
		}
		if err := s.Load(record); err != nil {
			return nil, err
		}
		if record.IsEmpty() {
			continue
		}
		c := &Change{options: Options{ID: id, Live: record.Snapshot != ""}, origin: w, state: s, store: s.Store, end: func() {}}
		c.setTop(s.topOf(record))
		c.found = &scan{Contents: record.Contents}
		c.isKept = record.Kept
		return c, c.reopenBranch(records)
	}
	return nil, fmt.Errorf("%.60q in %s: %w", id, w.Dir(), ErrNotFound)
}

// reopenBranch takes a change for a branch from the record that kept it, since that of its delivery has only the commit.
func (c *Change) reopenBranch(records []*history.Record) error {
	for _, record := range slices.Backward(records) {
		if record.ID != c.ID() || record.Branch == nil {
			continue
		}
		err := c.state.Load(record)
		c.branch = &branch{Branch: *record.Branch}
		c.found = &scan{Contents: record.Contents}
		return err
	}
	return nil
}

// IsKept reports whether a change that [Open] found had not been delivered.
func (c *Change) IsKept() bool { return c.isKept }

// ChangesGit reports whether it has commits, or changes to refs or the index.
func (c *Change) ChangesGit() bool { return len(c.contents().Repositories) > 0 }

// recover sees to what killed runs have left. It takes back half a delivery, keeps the
// change in an abandoned copy, and ends the checkpoint of a live run.
func (s *state) recover(ctx context.Context) error {
	if _, abandoned, _ := s.Survey(); len(abandoned) > 0 {
		if err := s.recoverRecords(ctx); err != nil {
			return err
		}
	}
	for _, slot := range s.AbandonedSlots() {
		s.keepAbandoned(ctx, slot)
	}
	return ctx.Err()
}

func (s *state) recoverRecords(ctx context.Context) error {
	release, err := s.Turn(ctx, true)
	if err != nil {
		return err
	}
	defer release()
	_, abandoned, err := s.Survey() // another may have been first
	for _, record := range abandoned {
		if record.Delivering {
			if err := s.rollBack(ctx, record); err != nil {
				return fmt.Errorf("cannot take back the half of %s that a kill left: %w", record.ID, err)
			}
		} else if l, err := reopen(s, record); err == nil {
			_ = l.close() // Undo tries again, and says why it cannot
		}
	}
	return err
}

// keepAbandoned leaves the copy as it is if its change cannot be kept.
func (s *state) keepAbandoned(ctx context.Context, slot *history.Slot) {
	defer slot.Release()
	owner, _ := slot.Owner()
	c := &Change{options: Options{ID: owner.ID}, origin: s.workspace, state: s, store: s.Store}
	c.setTop(s.top(ctx))
	source, err := c.listSource(ctx)
	if err != nil {
		return
	}
	p := &privateCopy{Copy: mirror.Open(slot.Dir, source.Origin, owner.Mounted), source: source}
	if p.Mount() != nil {
		return
	}
	defer p.Close()
	found, err := p.scan(ctx, nil)
	if err != nil {
		return
	}
	// Without its mounts, the copy shows only a part of what was installed.
	found.Files = slices.DeleteFunc(found.Files, func(change tree.Change) bool { return change.Class() == tree.Bulk })
	record := c.newRecord(found.Contents)
	record.Group, record.Kept = owner.Group, true
	record.Branch = owner.Branch
	if owner.ID == "" || record.IsEmpty() || s.Save(record) == nil {
		_ = slot.Disown() // else it is kept twice, which does no harm
	}
}

// SecretsIn returns the kinds of the known secrets that a patch of the change holds.
func (c *Change) SecretsIn(patch []byte) []string { return c.origin.Secrets().Known(string(patch)) }

// patched returns the files that a patch holds: those that git does not ignore.
func (c *Change) patched() []tree.Change {
	return slices.DeleteFunc(slices.Clone(c.contents().Files), func(change tree.Change) bool {
		return change.Class() != tree.Plain || !isOfFile(change)
	})
}

// Patch returns the files of the change that git does not ignore, for `git apply`. Its
// paths lead from the top of the repository, and its hunks hold the files' own bytes.
func (c *Change) Patch(ctx context.Context) ([]byte, error) {
	repository, _ := git.Around(c.top)
	top, prefix := repository.Top, "."
	if site, isOpen := c.site.(*inPlace); isOpen { // the run may have removed its repository
		top = site.listing.Repository.Top
	}
	if c.options.Live && top != "" {
		prefix, _ = fsutil.Below(top, c.top)
	}
	var before, after []git.File
	for _, change := range c.patched() {
		before = c.appendFile(before, path.Join(prefix, change.Path), change.Old)
		after = c.appendFile(after, path.Join(prefix, change.Path), change.New)
	}
	if len(before)+len(after) == 0 {
		return nil, nil
	}
	patch, err := findGit(c.origin).Diff(ctx, repository, before, after)
	if err != nil {
		return nil, fmt.Errorf("cannot make the patch: %w", err)
	}
	return patch, nil
}

// SavePatch saves the Patch in the state folder under a name, and returns its path. If none
// can be made, that is of a folder with the files that were added or modified.
func (c *Change) SavePatch(ctx context.Context, name string) (string, error) {
	target, err := c.state.PatchPath(name)
	if err != nil {
		return "", err
	}
	if patch, err := c.Patch(ctx); err == nil {
		return target + ".patch", os.WriteFile(target+".patch", patch, 0o600)
	}
	if err := os.Mkdir(target, 0o700); err != nil {
		return "", err
	}
	var files []tree.Change
	for _, change := range c.patched() {
		if change.New.IsFile() {
			files = append(files, tree.Change{Path: filepath.ToSlash(change.Path), New: change.New})
		}
	}
	return target, c.state.writeFiles(target, files)
}
