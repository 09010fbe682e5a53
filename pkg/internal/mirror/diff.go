package mirror

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"time"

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
	diff := Diff{Now: now.Entries}
	for folder, paths := range c.manifest {
		if untouched[folder] {
			continue
		}
		for _, was := range paths {
			entry := now.Entries[was.path]
			if isCompared(was.source, deep) && !was.isUntouched(entry.Mode, entry.Stamp) {
				diff.Changes = append(diff.Changes, tree.Change{Path: was.path, Old: was.source, New: entry})
			}
		}
	}
	for name, entry := range now.Entries {
		if c.manifest.find(name) == nil && entry.Class != tree.Object {
			diff.Changes = append(diff.Changes, tree.Change{Path: name, New: entry})
		}
	}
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

// isUntouched reports whether a path of the copy is still as it was made.
func (c *copied) isUntouched(mode fs.FileMode, stamp tree.Stamp) bool {
	if c.source.Mode.IsDir() {
		return mode == folderMode(c.source.Mode)
	}
	return stamp != tree.Stamp{} && stamp == c.copy
}

// areUntouched reports whether a folder of the copy holds just what was copied to it.
func areUntouched(earlier []copied, present []tree.Item) bool {
	if len(earlier) != len(present) {
		return false
	}
	for i, item := range present {
		if path.Base(earlier[i].path) != item.Name || !earlier[i].isUntouched(item.Mode, item.Stamp) {
			return false
		}
	}
	return true
}

// untouchedFolders returns the folders in and below which nothing has changed. The top and git's
// folders are never among them.
func (c *Copy) untouchedFolders(ctx context.Context, top *os.Root, deep bool) (map[string]bool, error) {
	var mu sync.Mutex
	untouched := make(map[string]bool, len(c.manifest))
	var touched []string
	pool := tree.NewPool(ctx)
	var compare func(dir *os.Root, folder string) error
	compare = func(dir *os.Root, folder string) error {
		earlier := c.manifest[folder]
		present := tree.ReadItems(dir, ".")
		mu.Lock()
		untouched[folder] = true
		if !areUntouched(earlier, present) || slices.ContainsFunc(earlier, isInGit) {
			touched = append(touched, folder)
		}
		mu.Unlock()
		for _, was := range earlier {
			if !was.source.Mode.IsDir() || isInGit(was) || !isCompared(was.source, deep) {
				continue
			}
			// One that is now a link, or cannot be opened, is left to the listing.
			if item, _ := tree.FindItem(present, path.Base(was.path)); was.isUntouched(item.Mode, item.Stamp) {
				err := pool.Enter(dir, item.Name, func(inner *os.Root) error { return compare(inner, was.path) })
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := pool.Finish(compare(top, "."))
	for _, folder := range append(touched, ".") {
		for ; untouched[folder]; folder = folderOf(folder) {
			delete(untouched, folder)
		}
	}
	return untouched, err
}

func isInGit(c copied) bool { return c.source.Class == tree.Git }

// IsOverlaid reports whether a path is, or lies in, one that was not copied.
func (c *Copy) IsOverlaid(name string) bool {
	return slices.ContainsFunc(c.overlaid, func(folder string) bool { return fsutil.Within(name, folder) })
}

// DiffOverlaid returns the sorted changes at and below an overlaid path. If the user has changed a
// file there after began, when the copy was made, its Old state gets a zero stamp. That matches no
// file, so a delivery will not silently replace the user's edit.
func (c *Copy) DiffOverlaid(ctx context.Context, name string, began time.Time) ([]tree.Change, error) {
	original, err := os.OpenRoot(c.Top)
	if err != nil {
		return nil, err
	}
	defer original.Close()
	before, err := listAt(ctx, original, name)
	if err != nil {
		return nil, err
	}
	after, err := listAt(ctx, c.root, name)
	if err != nil {
		return nil, err
	}
	changes := slices.DeleteFunc(tree.Compare(before, after), func(change tree.Change) bool {
		_, err := os.Lstat(filepath.Join(c.Dir, change.Path))
		return change.New.IsFile() && err != nil // the original's own shows through
	})
	for i, change := range changes {
		if change.Old.IsFile() && change.Old.Changed > began.UnixNano() {
			changes[i].Old.Stamp = tree.Stamp{}
		}
	}
	return changes, nil
}

func listAt(ctx context.Context, root *os.Root, name string) (tree.Entries, error) {
	folder := tree.Folder{Root: root}
	entries := tree.Entries{}
	top := folder.Look([]tree.Change{{Path: name, New: tree.Entry{Class: tree.Bulk}}})[name]
	if top.Exists() {
		entries[name] = top
	}
	if top.Mode.Type() != fs.ModeDir {
		return entries, nil
	}
	return entries, folder.Walk(ctx, name, tree.Bulk, func(name string, entry tree.Entry) error {
		entries[name] = entry
		return nil
	})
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
