package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/history"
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
	rollbacks, err := s.recover(ctx)
	if err != nil {
		return nil, err
	}
	records, err := s.Records()
	if err != nil {
		return nil, err
	}
	var latest *history.Record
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
		latest = cmp.Or(latest, record)
		if record.Accepted {
			continue
		}
		c := &Change{options: Options{ID: id, Live: record.Snapshot != ""}, origin: w, state: s, store: s.Store, end: func() {}}
		c.setTop(s.topOf(record))
		c.found = &scan{Contents: record.Contents}
		c.isKept = latest.Kept
		c.rollbacks = rollbacks
		return c, c.reopenBranch(records)
	}
	return nil, fmt.Errorf("%.60q in %s: %w", id, w.Dir(), ErrNotFound)
}

// reopenBranch reloads a change for a branch from the record that kept it, since the record of its
// delivery has only the commit.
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
