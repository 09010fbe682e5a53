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

// readPresent returns the present state of the paths of changes, and puts their content in the
// store.
func readPresent(ctx context.Context, store *tree.Store, folder tree.Folder, changes []tree.Change) (tree.Entries, error) {
	now := folder.Look(changes)
	return now, store.Keep(ctx, folder, now, slices.Collect(maps.Keys(now)))
}

// plan returns what must be written to the workspace, as it is now, to give it contents. It writes
// nothing itself. The checks' copies and the delivery get the same plan.
func (c *Change) plan(ctx context.Context, contents history.Contents) (history.Contents, error) {
	if c.branch != nil { // each copy shows the commit that it was made on
		return contents, nil
	}
	return c.planForWorkspace(ctx, contents)
}

// planForWorkspace merges contents with the workspace's present files and repositories. The error
// is an ErrConflict if they do not merge.
func (c *Change) planForWorkspace(ctx context.Context, contents history.Contents) (plan history.Contents, err error) {
	if err := c.checkBases(contents.Bases); err != nil {
		return plan, err
	}
	plan.Bases = contents.Bases
	var conflicts []string
	if plan.Files, conflicts, err = c.planFiles(ctx, c.top, contents.Files); err != nil {
		return plan, err
	}
	if c.branch != nil && len(conflicts) > 0 {
		return plan, uncommittedError(someOf(conflicts))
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

// planFiles merges our changes with the files that are now in dir. The Old side of each step of the
// plan is the file as it was found, so that a later edit is noticed.
func (c *Change) planFiles(ctx context.Context, dir string, ours []tree.Change) (plan []tree.Change, conflicts []string, err error) {
	if len(ours) == 0 {
		return nil, nil, nil
	}
	folder, err := openFolder(dir)
	if err != nil {
		return nil, nil, err
	}
	defer folder.Root.Close()
	now, err := readPresent(ctx, c.store, folder, ours)
	if err != nil {
		return nil, nil, err
	}
	return c.mergeFiles(ctx, func(name string) tree.Entry { return now[name] }, ours)
}

// mergeFiles merges our changes with the files that present describes, whose content must be in the store.
func (c *Change) mergeFiles(
	ctx context.Context, present func(name string) tree.Entry, ours []tree.Change,
) (plan []tree.Change, conflicts []string, err error) {
	for _, change := range ours {
		theirs := present(change.Path)
		step := tree.Change{Path: change.Path, Old: theirs, New: change.New}
		switch {
		case theirs.Same(change.New), isSettledFolder(change, theirs):
			continue
		case change.Class() == tree.Bulk && isDisposable(change.Path) && !theirs.Same(change.Old): // their cache is in use
			continue
		case !theirs.IsRestorable():
			return nil, nil, fmt.Errorf("%s cannot be read, and so is not replaced", change.Path)
		case theirs.Same(change.Old), change.Old.Mode.IsDir() && theirs.Mode.IsDir(): // there is nothing to merge
		case change.Class() == tree.Bulk && isInventory(change.Path):
		default:
			if merged := c.merge(ctx, change.Old, &step); !merged {
				conflicts = append(conflicts, change.Path)
			}
		}
		plan = append(plan, step)
	}
	return plan, conflicts, nil
}

// isSettledFolder reports whether others have already made the folder that change makes,
// or removed the one that it removes.
func isSettledFolder(change tree.Change, theirs tree.Entry) bool {
	if touchesFile(change) {
		return false
	}
	if change.New.Exists() {
		return !change.Old.Exists() && theirs.Mode.IsDir()
	}
	return !theirs.Mode.IsDir()
}

// merge does a three-way merge of step.New and step.Old from base, and puts the result in step.New.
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
	rebasing := rebasedByOthers(repository, r)
	for _, update := range plan.Refs {
		if slices.Contains(inUse, string(update.Name)) {
			return plan, nil, checkedOutError(update.Name)
		}
		if string(update.Name) == rebasing {
			return plan, nil, fmt.Errorf("%w, and %s is being rebased", ErrConflict, rebasing)
		}
	}
	conflicts = append(conflicts, unmerged...)
	if len(conflicts) == 0 && !clashing.IsEmpty() {
		plan.Objects, err = storePack(ctx, c.store, command, now, plan)
	}
	return plan, conflicts, err
}

// rebasedByOthers returns the branch that is being rebased in repository, or "" if there is none or
// the rebase is part of r.
func rebasedByOthers(repository git.Repository, r history.Repository) string {
	if len(r.Operation) > 0 {
		return ""
	}
	return git.Rebasing(repository.Dir)
}
