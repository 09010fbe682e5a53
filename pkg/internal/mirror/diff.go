package mirror

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// A Diff is how a copy differs from what was copied, by stamps alone.
type Diff struct {
	// Changes have the original's state as Old, and the copy's as New. They are sorted.
	Changes []tree.Change
	// Overlaid are the overlaid paths in which anything was done. Changes has only
	// the files that were written there, as if they were new.
	Overlaid []string
	// Now is what the copy holds in git's folders, and in the folders at and above each change.
	Now tree.Entries
	// Closed are the folders that cannot be read. Changes has nothing of what is in them.
	Closed []string
}

// Diff compares the copy, which was made from source. Unless deep is set, it leaves out
// what is in ignored folders. It always leaves out git's objects.
func (c *Copy) Diff(ctx context.Context, source *Source, deep bool) (Diff, error) {
	root, err := os.OpenRoot(c.Dir)
	if err != nil {
		return Diff{}, err
	}
	defer root.Close()
	// A quick walk finds the folders that are as they were. Only the others are
	// listed, which takes applying git's rules to each path.
	untouched, err := c.untouchedFolders(ctx, root, deep)
	if err != nil {
		return Diff{}, err
	}
	now, err := tree.Listing{
		Folder:    tree.Folder{Root: root},
		Base:      &source.Snapshot,
		Reread:    true,
		Deep:      deep,
		NoObjects: true,
		Skip:      c.Omit,
		Shallow:   untouched,
	}.List(ctx)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Now: now.Entries, Closed: slices.Sorted(maps.Keys(now.Closed))}
	for name, folder := range c.manifest {
		if untouched[name] {
			continue
		}
		for i, was := range folder.paths {
			made, entry := folder.made.Items[i], now.Entries[was.path]
			isUntouched := entry.Mode == made.Mode && entry.Stamp == made.Stamp
			if isCompared(was.source, deep) && !isUntouched {
				diff.Changes = append(diff.Changes, tree.Change{Path: was.path, Old: was.source, New: entry})
			}
		}
	}
	for name, entry := range now.Entries {
		if c.manifest.find(name) == nil && entry.Class != tree.Object {
			diff.Changes = append(diff.Changes, tree.Change{Path: name, New: entry})
		}
	}
	diff.Changes = slices.DeleteFunc(diff.Changes, func(change tree.Change) bool { return now.Hides(change.Path) })
	tree.Sort(diff.Changes)
	for _, name := range c.overlaid {
		if _, err := root.Lstat(name); err == nil {
			diff.Overlaid = append(diff.Overlaid, name)
		}
	}
	return diff, nil
}

func isCompared(original tree.Entry, deep bool) bool {
	return original.Class != tree.Object && (deep || original.Class != tree.Bulk)
}

// untouchedFolders returns the folders in and below which nothing has changed. The top and git's
// folders are never among them.
func (c *Copy) untouchedFolders(ctx context.Context, root *os.Root, deep bool) (map[string]bool, error) {
	top, err := tree.OpenDir(root, ".")
	if err != nil {
		return nil, err
	}
	defer top.Close()
	w := &comparison{manifest: c.manifest, deep: deep, pool: tree.NewPool(ctx), isSame: make(map[string]bool, len(c.manifest))}
	err = w.pool.Finish(w.compare(top, "."))
	untouched := maps.Clone(w.isSame)
	for folder, isSame := range w.isSame {
		for ; !isSame && folder != "."; folder = folderOf(folder) {
			delete(untouched, folder)
		}
	}
	delete(untouched, ".")
	return untouched, err
}

// A comparison is one walk of a copy beside its manifest.
type comparison struct {
	manifest manifest
	deep     bool
	pool     tree.Pool

	mu sync.Mutex
	// isSame says of each folder that was reached whether it holds just what was copied to it.
	isSame map[string]bool
}

func (w *comparison) compare(dir *tree.Dir, name string) error {
	earlier := w.manifest[name]
	_, isSame := dir.Reread(earlier.made)
	w.note(name, isSame && !slices.ContainsFunc(earlier.paths, isInGit))
	for i, was := range earlier.paths {
		if !was.source.Mode.IsDir() || isInGit(was) || !isCompared(was.source, w.deep) {
			continue
		}
		w.note(was.path, false) // one that cannot be entered is left to the listing
		err := w.pool.EnterIfReadable(dir, earlier.made.Items[i].Name, func(inner *tree.Dir) error { return w.compare(inner, was.path) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *comparison) note(folder string, isSame bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isSame[folder] = isSame
}

func isInGit(c copied) bool { return c.source.Class == tree.Git }

// IsOverlaid reports whether a path is, or lies in, one that was not copied.
func (c *Copy) IsOverlaid(name string) bool {
	return slices.ContainsFunc(c.overlaid, func(folder string) bool { return fsutil.Within(name, folder) })
}

// OverlaidParts returns, sorted, the paths that are overlaid and are at or below one of names.
func (c *Copy) OverlaidParts(names []string) (parts []string) {
	for _, name := range names {
		if c.IsOverlaid(name) {
			parts = append(parts, name)
			continue
		}
		for _, overlaid := range c.overlaid {
			if fsutil.Within(overlaid, name) {
				parts = append(parts, overlaid)
			}
		}
	}
	slices.Sort(parts)
	return parts
}
