package workspace

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/tree"
)

// committedBreaches judges what the run has staged or committed, since that is what a
// later step pushes, whatever the files hold by then. It is given the edits of those.
func (c *Checkpoint) committedBreaches(ctx context.Context, changes []tree.Change, edits []Edit) (all []Breach, err error) {
	if c.state == nil || c.listing.OnlyWanted || c.guard.rules.isEmpty() || !slices.ContainsFunc(changes, tree.Change.InGit) {
		return nil, nil
	}
	for _, repository := range c.repositories() {
		moved := c.movedIn(repository, changes)
		if len(moved) == 0 {
			continue
		}
		committed, err := c.committedEdits(ctx, repository)
		if err != nil {
			return nil, fmt.Errorf("cannot tell what the run has committed: %w", err)
		}
		// The other edits may excuse these, as a manifest does a dependency.
		others := slices.DeleteFunc(slices.Clone(edits), func(edit Edit) bool { return committed[edit.Path] != nil })
		for _, breach := range c.breachesOf(slices.Concat(append(slices.Collect(maps.Values(committed)), others)...)) {
			if committed[breach.Path] == nil || breach.Product {
				continue
			}
			top, _ := below(c.w.dir, repository.Top)
			breach.Why = "had " + breach.Path + " staged or committed, so the run's commits are taken back; their other changes are still in the files, to be committed again"
			breach.Path, breach.moved = path.Join(filepath.ToSlash(top), ".git"), moved
			all = append(all, breach)
			break
		}
	}
	return all, nil
}

// repositories returns the one that the workspace is in, and those that were inside it.
func (c *Checkpoint) repositories() (all []git.Repository) {
	if around := c.w.repository(); around.Top != "" {
		all = append(all, around)
	}
	for _, top := range slices.Sorted(maps.Keys(c.before.Rules.Excludes)) {
		if inside, found := below(c.before.Rules.Prefix, top); found && inside != "." {
			if repository, found := git.At(filepath.Join(c.w.dir, inside)); found {
				all = append(all, repository)
			}
		}
	}
	return all
}

// inGit returns how the paths in a folder of git's begin, if the checkpoint covers it.
func (c *Checkpoint) inGit(dir string) (prefix string, covered bool) {
	if inside, found := below(c.w.dir, dir); found {
		return filepath.ToSlash(inside) + "/", true
	}
	inside, found := below(c.listing.GitDir, dir)
	return strings.TrimSuffix(path.Join("/", filepath.ToSlash(inside)), "/") + "/", found
}

// movedIn returns the paths to restore for a repository to have its old refs and index.
func (c *Checkpoint) movedIn(repository git.Repository, changes []tree.Change) (paths []string) {
	for _, dir := range slices.Compact([]string{repository.Common, repository.Dir}) {
		prefix, covered := c.inGit(dir)
		for _, change := range changes {
			name, inside := strings.CutPrefix(change.Path, prefix)
			// A repository that the run made stays one.
			isNeeded := !change.Old.Exists() && (name == "HEAD" || change.New.Mode.IsDir())
			isPruned := change.Class() == tree.Object && !change.New.Exists()
			if covered && inside && !isNeeded && (isRef(name) || name == "index" || isPruned) {
				paths = append(paths, change.Path)
			}
		}
	}
	return paths
}

// committedEdits returns, by path, the versions that are new to a repository and are not the checkpoint's.
func (c *Checkpoint) committedEdits(ctx context.Context, repository git.Repository) (map[string][]Edit, error) {
	scratch, err := os.MkdirTemp("", "agentctl-git-")
	if err != nil {
		return nil, err
	}
	defer fsutil.RemoveAll(scratch) //nolint:errcheck // it is temporary
	if err := c.writeOldGit(repository, scratch); err != nil {
		return nil, err
	}
	own, _ := filepath.Rel(repository.Common, repository.Dir)
	now, before := c.w.git().In(repository.Dir), c.w.git().In(filepath.Join(scratch, own))
	before.Objects = filepath.Join(repository.Common, "objects")

	edits := map[string][]Edit{}
	for _, version := range now.NewVersions(ctx, before, repository.OthersBranches()) {
		name, inside := below(c.w.dir, filepath.Join(repository.Top, version.Path))
		if name = filepath.ToSlash(name); !inside || c.w.isOwn(name) || c.isByCheck(tree.Change{Path: name, New: c.now[name]}) {
			continue
		}
		edit := Edit{Path: name, Status: Added, Ignored: c.Ignored(name), Read: func() ([]byte, error) { return now.Read(ctx, version) }}
		switch old, unkept := c.ReadFile(name); {
		case version.Blob == "" && !c.Has(name), unkept == nil && version.Holds(old):
			continue
		case version.Blob == "":
			edit.Status, edit.Read = Deleted, nil
		case c.Has(name):
			edit.Status = Modified
		}
		edits[name] = append(edits[name], edit)
	}
	return edits, ctx.Err()
}

// writeOldGit fills dir with a repository's folder as it was, without its objects.
func (c *Checkpoint) writeOldGit(repository git.Repository, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var files []tree.Change
	prefix, _ := c.inGit(repository.Common)
	for name, entry := range c.before.Entries {
		if name, inside := strings.CutPrefix(name, prefix); inside && entry.Class == tree.Git && entry.Whole() && !tree.Within(name, "modules") && !tree.Within(name, "logs") {
			files = append(files, tree.Change{Path: name, New: entry})
		}
	}
	tree.Sort(files)
	return c.store.Write(tree.Folder{Root: root}, files)
}

// othersRefs returns the paths of the branches that other working trees have checked
// out. The history is shared with those, and what they commit is not the run's doing.
func (c *Checkpoint) othersRefs() (paths []string) {
	repository := c.listing.Repository
	prefix, _ := c.inGit(repository.Common)
	for _, branch := range repository.OthersBranches() {
		paths = append(paths, prefix+branch, prefix+"logs/"+branch)
	}
	return paths
}
