package change

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
)

// maxCompared is how much Discarded reads of each side of a change. Each file has an equal share, and a
// larger one is known only by its size.
const maxCompared = 64 << 20

// Discarded returns the paths whose uncommitted content, in a file, the index or a stash, is in
// none of those and in no commit after the change. Only [Undo] still has it then. Lines that were
// rewritten in their place count as edited, and not as discarded.
//
// It may be called before or after the delivery, but needs an earlier call of Uncommitted.
func (c *Change) Discarded(ctx context.Context) (paths []string) {
	repository, found := git.Around(c.top)
	if !found || c.uncommitted == nil {
		return nil
	}
	files, r := c.partIn(repository)
	touched := c.touchedUncommitted(files, r)
	if len(touched)+len(r.Dropped) == 0 {
		return nil
	}
	holdings, err := c.holdings(ctx, repository, r, touched)
	if err != nil { // a broken repository cannot say what was committed
		return nil
	}
	replaced := versionsByPath(holdings.Removed)
	left := versionsByPath(holdings.Held)
	maxSize := min(git.MaxVersion, maxCompared/int64(len(files)+len(replaced)+1))
	for _, name := range touched {
		if old := files[name].Old; old.IsFile() {
			replaced[name] = append(replaced[name], c.versionOf(old, maxSize))
		}
	}
	maps.Copy(files, c.readUnchanged(ctx, repository, files, replaced))
	for name, change := range files {
		if change.New.IsFile() {
			left[name] = append(left[name], c.versionOf(change.New, maxSize))
		}
	}
	for _, name := range lostPaths(versionsByPath(holdings.Committed), replaced, left) {
		relative, _ := filepath.Rel(c.origin.Dir(), filepath.Join(repository.Top, name))
		paths = append(paths, filepath.ToSlash(relative))
	}
	return sortedSet(paths)
}

// partIn returns the changed files, by their paths from the top of repository, and the change to its state.
func (c *Change) partIn(repository git.Repository) (files map[string]tree.Change, part history.Repository) {
	prefix, _ := fsutil.Below(repository.Top, c.top)
	files = map[string]tree.Change{}
	for _, change := range c.contents().Files {
		if !change.InGit() && change.Class() != tree.Bulk {
			files[path.Join(prefix, change.Path)] = change
		}
	}
	for _, r := range c.contents().Repositories {
		if filepath.Join(c.top, string(r.Top)) == repository.Top {
			part = r
		}
	}
	return files, part
}

// touchedUncommitted returns the uncommitted paths whose file or staged version is replaced.
func (c *Change) touchedUncommitted(files map[string]tree.Change, r history.Repository) (names []string) {
	for name, change := range files {
		if change.Old.IsFile() && change.Old.Class == tree.Plain {
			names = append(names, name)
		}
	}
	for _, update := range r.Index {
		if update.Old != "" {
			names = append(names, string(update.Name))
		}
	}
	return slices.DeleteFunc(sortedSet(names), func(name string) bool { return !hasSelfOrParent(c.uncommitted, name) })
}

// holdings unpacks the objects of r in a scratch folder, so that the repository gains none.
func (c *Change) holdings(ctx context.Context, repository git.Repository, r history.Repository, paths []string) (git.Holdings, error) {
	scratch, remove, err := tempdir.Make()
	if err != nil {
		return git.Holdings{}, err
	}
	defer remove() //nolint:errcheck // a later run removes it
	command := findGit(c.origin).In(repository.Dir)
	command.Objects = scratch
	command.Alternates = []string{filepath.Join(repository.Common, "objects")}
	if err := unpack(ctx, c.store, command, r.Objects); err != nil {
		return git.Holdings{}, err
	}
	if r.Top == "" { // the change leaves git's state alone
		r.Commit = command.Line(ctx, "rev-parse", "-q", "--verify", "HEAD")
	}
	return command.Holdings(ctx, r.Change, paths)
}

// readUnchanged returns the files at the paths of replaced that are not among changed. One may
// still have what was staged or stashed.
func (c *Change) readUnchanged(
	ctx context.Context, repository git.Repository, changed map[string]tree.Change, replaced versions,
) map[string]tree.Change {
	var wanted []tree.Change
	for name := range replaced {
		if _, isChanged := changed[name]; !isChanged {
			wanted = append(wanted, tree.Change{Path: name, New: tree.Entry{Class: tree.Plain}})
		}
	}
	folder, err := openFolder(repository.Top)
	if err != nil {
		return nil
	}
	defer folder.Root.Close()
	now, _ := readPresent(ctx, c.store, folder, wanted) // what cannot be read is known by its size
	unchanged := map[string]tree.Change{}
	for _, file := range wanted {
		unchanged[file.Path] = tree.Change{Path: file.Path, New: now[file.Path]}
	}
	return unchanged
}

func (c *Change) versionOf(entry tree.Entry, maxSize int64) git.Version {
	version := git.Version{Size: entry.Size}
	if entry.IsRestorable() && entry.Size <= maxSize {
		version.Content, _ = c.store.Read(entry) // what cannot be read is known by its size
	}
	return version
}

// discardedOfGroup names the files in which the change throws away what an earlier change of its
// group has delivered, and which has been reported as done.
func (c *Change) discardedOfGroup(ctx context.Context) (faults []string) {
	group := c.origin.Options().Group
	if group == "" || c.options.Live || c.work == nil {
		return nil
	}
	c.Uncommitted(ctx)
	discarded := setOf(c.Discarded(ctx))
	if len(discarded) == 0 {
		return nil
	}
	records, _ := c.state.Records() // without them there is only the warning
	for _, record := range records {
		if record.Group != group || record.Kept {
			continue
		}
		_ = c.state.Load(record) // one that cannot be read has no files
		for _, change := range record.Files {
			name := c.inWorkspace(change.Path)
			if discarded[name] && !c.showsAnyOf(ctx, []tree.Change{change}) {
				faults = append(faults, name+" has lost the work of another task of this batch; bring that back")
			}
		}
	}
	return faults
}
