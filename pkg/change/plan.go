package change

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
)

func openFolder(dir string) (tree.Folder, error) {
	root, err := os.OpenRoot(dir)
	return tree.Folder{Root: root}, err
}

// look returns the present state of the paths of changes, with their content in the store.
func look(ctx context.Context, store *tree.Store, folder tree.Folder, changes []tree.Change) (tree.Entries, error) {
	now := folder.Look(changes)
	return now, store.Keep(ctx, folder, now, slices.Collect(maps.Keys(now)))
}

// plan returns what to write for the workspace, as it is now, to have contents. It writes
// nothing there. The checks and the delivery get the same plan.
func (c *Change) plan(ctx context.Context, contents history.Contents) (history.Contents, error) {
	if c.branch != nil { // each copy shows the commit that it was made on
		return contents, nil
	}
	return c.planHere(ctx, contents)
}

// planHere is plan for the workspace itself, whatever copies show.
func (c *Change) planHere(ctx context.Context, contents history.Contents) (plan history.Contents, err error) {
	var conflicts []string
	if plan.Files, conflicts, err = c.planFiles(ctx, c.top, contents.Files); err != nil {
		return plan, err
	}
	for _, r := range contents.Repositories {
		rebased, more, err := c.planRepository(ctx, r)
		if err != nil {
			return plan, err
		}
		plan.Repositories = append(plan.Repositories, rebased)
		conflicts = append(conflicts, more...)
	}
	if len(conflicts) > 0 {
		return plan, fmt.Errorf("%w, and the changes to %s cannot be merged", ErrConflict, someOf(conflicts))
	}
	return plan, nil
}

func (c *Change) planFiles(ctx context.Context, dir string, ours []tree.Change) (plan []tree.Change, conflicts []string, err error) {
	if len(ours) == 0 {
		return nil, nil, nil
	}
	folder, err := openFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Root.Close()
	now, err := look(ctx, c.store, folder, ours)
	if err != nil {
		return nil, nil, err
	}
	for _, change := range ours {
		theirs := now[change.Path]
		step := tree.Change{Path: change.Path, Old: theirs, New: change.New}
		switch {
		case theirs.Same(change.New), isSettledFolder(change, theirs):
			continue
		case !theirs.IsRestorable():
			return nil, nil, fmt.Errorf("%s cannot be read, and so is not replaced", change.Path)
		case theirs.Same(change.Old), change.Old.Mode.IsDir() && theirs.Mode.IsDir():
		case change.Class() == tree.Bulk: // dependencies are replaced whole
		case !c.merge(ctx, change.Old, &step):
			conflicts = append(conflicts, change.Path)
		}
		plan = append(plan, step)
	}
	return plan, conflicts, nil
}

// isSettledFolder reports whether others have already made the folder that change makes,
// or removed the one that it removes.
func isSettledFolder(change tree.Change, theirs tree.Entry) bool {
	if isOfFile(change) {
		return false
	}
	if change.New.Exists() {
		return !change.Old.Exists() && theirs.Mode.IsDir()
	}
	return !theirs.Mode.IsDir()
}

// merge adds to the New side of step what its Old side changed since base.
func (c *Change) merge(ctx context.Context, base tree.Entry, step *tree.Change) (merged bool) {
	var texts [][]byte
	for _, entry := range []tree.Entry{step.New, base, step.Old} {
		text, err := c.store.Read(entry)
		if err != nil || !entry.Mode.IsRegular() {
			return false
		}
		texts = append(texts, text)
	}
	text, err := c.state.git.Merge(ctx, texts[0], texts[1], texts[2])
	if err != nil {
		return false
	}
	if step.New.Mode == base.Mode {
		step.New.Mode = step.Old.Mode
	}
	return c.store.Put(&step.New, text) == nil
}

// planRepository rebases r in a scratch folder of objects, so that the repository gains none.
func (c *Change) planRepository(ctx context.Context, r history.Repository) (plan history.Repository, conflicts []string, err error) {
	repository, found := git.At(filepath.Join(c.top, string(r.Top)))
	if !found {
		return plan, []string{filepath.Join(string(r.Top), ".git")}, nil
	}
	command := c.state.git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return plan, nil, err
	}
	plan = r
	if plan.Operation, conflicts, err = c.planFiles(ctx, repository.Dir, r.Operation); err != nil {
		return plan, nil, err
	}
	if len(r.Operation) > 0 && now.Commit() != r.Commit {
		return plan, []string{"HEAD"}, nil
	}
	scratch, remove, err := tempdir.Make()
	if err != nil {
		return plan, nil, err
	}
	defer remove() //nolint:errcheck // a later run removes it
	command.Objects = scratch
	command.Alternates = []string{filepath.Join(repository.Common, "objects")}

	_, clashing := r.Remaining(now)
	if !clashing.IsEmpty() {
		if err := unpack(ctx, c.store, command, r.Objects); err != nil {
			return plan, nil, err
		}
	}
	var unmerged []string
	plan.Change, unmerged = command.Rebase(ctx, r.Change, now)
	inUse := repository.OthersBranches()
	for _, update := range plan.Refs {
		if slices.Contains(inUse, string(update.Name)) {
			return plan, nil, checkedOutError(update.Name)
		}
	}
	if conflicts = append(conflicts, unmerged...); len(conflicts) == 0 && !clashing.IsEmpty() {
		plan.Objects, err = storePack(ctx, c.store, command, now, plan)
	}
	return plan, conflicts, err
}
