package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
)

// deliverToBranch moves the branch to a commit with the change. If the workspace has that branch
// checked out, its files and index follow. The caller holds the delivery queue.
func (c *Change) deliverToBranch(ctx context.Context) error {
	b := c.branch
	if !b.canTake(c.contents()) {
		return errors.New(b.fault())
	}
	repository, found := git.At(c.top)
	if !found {
		return fmt.Errorf("%w, and is no longer a repository", ErrConflict)
	}
	contents, err := c.commitChange(ctx, repository)
	if err != nil {
		return fmt.Errorf("cannot commit the change to %s: %w", b.Name, err)
	}
	if contents.IsEmpty() {
		return nil
	}
	wanted := contents.Repositories[0].Refs
	plan, err := c.planForWorkspace(ctx, contents)
	if err != nil {
		return err
	}
	// Commits that were replayed on a new tip would never have been checked.
	if !slices.Equal(plan.Repositories[0].Refs, wanted) {
		return fmt.Errorf("%w, and the branch %s has moved", ErrConflict, b.Name)
	}
	if err := c.Keep(); err != nil { // the record of the delivery may have no files to show
		return err
	}
	err = c.write(ctx, plan)
	if errors.Is(err, tree.ErrChanged) {
		return fmt.Errorf("%w: %w", ErrConflict, err)
	}
	if err != nil {
		return err
	}
	b.commit = wanted[0].New
	return nil
}

// commitChange commits the change, and returns what to write to the workspace for it. That is empty
// if there is no new commit. It works in a scratch folder, so that the repository gains no objects
// yet.
func (c *Change) commitChange(ctx context.Context, repository git.Repository) (contents history.Contents, err error) {
	scratch, remove, err := tempdir.Make()
	if err != nil {
		return contents, err
	}
	defer remove() //nolint:errcheck // a later run removes it
	command := c.state.git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return contents, err
	}
	command.Index = filepath.Join(scratch, "index")
	command.Objects = filepath.Join(scratch, "objects")
	command.Alternates = []string{filepath.Join(repository.Common, "objects")}
	draft, made := c.draft(filepath.Join(scratch, "files"))
	if err := os.Mkdir(command.Objects, 0o700); err != nil {
		return contents, err
	}
	if err := c.writeNewFiles(draft.Dir); err != nil {
		return contents, err
	}
	if err := unpack(ctx, c.store, command, made.Objects); err != nil {
		return contents, err
	}
	commit, err := command.Commit(ctx, draft)
	if err != nil {
		return contents, err
	}
	if commit == c.branch.Base {
		return contents, nil
	}

	ref := git.BranchRef(c.branch.Name)
	move := git.Update{Name: git.Name(ref), New: commit}
	if c.branch.Existed {
		move.Old = c.branch.Base
	}
	r := history.Repository{Top: "."}
	r.Change = git.Change{Refs: []git.Update{move}, Head: now.Refs["HEAD"], Commit: now.Commit()}
	if git.Branch(repository.Dir) == ref {
		isIgnored := func(change tree.Change) bool { return change.Class() != tree.Plain }
		contents.Files = slices.DeleteFunc(slices.Clone(c.contents().Files), isIgnored)
		if r.Index, err = command.IndexUpdates(ctx, c.branch.Base, commit); err != nil {
			return contents, err
		}
	}
	r.Objects, err = storePack(ctx, c.store, command, now, r)
	contents.Repositories = []history.Repository{r}
	return contents, err
}

// draft describes the final commit, whose files are to be written to dir. It also returns what the
// model did to git. The commit's tree is made from the files that were checked, whatever the model
// has committed or staged.
func (c *Change) draft(dir string) (draft git.Draft, made history.Repository) {
	b := c.branch
	draft = git.Draft{Base: b.Base, Parent: b.Base, Dir: dir, Message: cmp.Or(b.Message, "Apply the change of "+c.ID()) + "\n"}
	if repositories := c.contents().Repositories; len(repositories) > 0 {
		made = repositories[0]
	}
	for _, u := range made.Refs {
		if string(u.Name) == git.BranchRef(b.Name) {
			draft.Parent = u.New
		}
	}
	for _, u := range made.Index {
		if u.New == "" { // as by `git rm --cached`
			draft.Removed = append(draft.Removed, string(u.Name))
		}
	}
	for _, change := range c.patched() {
		if change.New.IsFile() {
			draft.Written = append(draft.Written, change.Path)
		} else {
			draft.Removed = append(draft.Removed, change.Path)
		}
	}
	return draft, made
}
