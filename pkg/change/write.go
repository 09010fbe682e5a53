package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// write carries out a plan in the workspace: all of it, or after an error none. The plan is
// recorded first, so that the next command can roll back what a kill leaves.
func (c *Change) write(ctx context.Context, plan history.Contents) error {
	release, err := c.state.turn(ctx, workspace.Write)
	if err != nil {
		return err
	}
	defer release()
	ctx = context.WithoutCancel(ctx)

	record := c.newRecord(plan)
	record.Accepted = c.site == nil
	record.Delivering = true
	end, err := c.state.Begin(record)
	if err != nil {
		return fmt.Errorf("cannot record the delivery: %w", err)
	}
	defer end()
	if err := c.state.replace(ctx, c.top, plan); err != nil {
		return c.abortWrite(ctx, record, err)
	}
	record.Delivering = false
	if err := c.state.Save(record); err != nil {
		return c.abortWrite(ctx, record, err)
	}
	c.delivered = plan.Repositories
	return nil
}

// abortWrite rolls back a delivery that failed with cause, and returns the error to report.
func (c *Change) abortWrite(ctx context.Context, record *history.Record, cause error) error {
	if _, err := c.state.rollBack(ctx, record); err != nil {
		// The cause is not wrapped, or the caller might try again on top of half a delivery.
		return fmt.Errorf("%s; part of the change is in place (%w), so undo the run %s", cause.Error(), err, c.ID())
	}
	if errors.Is(cause, fs.ErrExist) {
		return obstacleError{cause}
	}
	return cause
}

// replace writes contents below top, and stops if a file or ref is no longer in its Old state.
func (s *state) replace(ctx context.Context, top string, contents history.Contents) error {
	if err := s.replaceFiles(top, contents.Files); err != nil {
		return err
	}
	for _, r := range contents.Repositories {
		repository, found := git.At(filepath.Join(top, string(r.Top)))
		if !found {
			return fmt.Errorf("%w, and %s is no longer a repository", ErrConflict, r.Top)
		}
		if err := s.apply(ctx, s.git.In(repository.Dir), repository, filepath.Join(repository.Common, lfsObjects), r); err != nil {
			return err
		}
	}
	return nil
}

func (s *state) replaceFiles(dir string, changes []tree.Change) error {
	if len(changes) == 0 {
		return nil
	}
	folder, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Root.Close()
	return s.Replace(folder, changes)
}

// apply makes r in a repository, whose LFS content is in the folder lfs.
func (s *state) apply(ctx context.Context, command git.Command, repository git.Repository, lfs string, r history.Repository) error {
	if err := unpack(ctx, s.Store, command, r.Objects); err != nil {
		return err
	}
	if len(r.LFS) > 0 {
		if err := os.MkdirAll(lfs, 0o777); err != nil {
			return err
		}
		if err := s.writeFiles(lfs, r.LFS); err != nil {
			return err
		}
	}
	if err := command.Apply(ctx, repository.Top, r.Change); err != nil {
		return fmt.Errorf("%w, or git cannot take the change: %w", tree.ErrChanged, err)
	}
	return s.writeFiles(repository.Dir, r.Operation)
}

func (s *state) writeFiles(dir string, changes []tree.Change) error {
	folder, err := openFolder(dir)
	if err != nil {
		return err
	}
	defer folder.Root.Close()
	return s.Write(folder, changes)
}

func unpack(ctx context.Context, store *tree.Store, command git.Command, pack tree.Entry) error {
	if !pack.Exists() {
		return nil
	}
	content, err := store.Read(pack)
	if err != nil {
		return err
	}
	return command.Unpack(ctx, bytes.NewReader(content), pack.Size)
}

func (s *state) topOf(record *history.Record) string {
	if record.Top != "" {
		return string(record.Top)
	}
	return s.workspace.Dir()
}
