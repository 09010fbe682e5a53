package mirror

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"agentctl/pkg/internal/tree"
)

// A Diff is how a copy differs from what was copied, by stamps alone.
type Diff struct {
	// Changes have the original's state as Old, and the copy's as New. They are sorted.
	Changes []tree.Change
	// Overlaid are the overlaid paths in which anything was done. Changes has only
	// the files that were written there, as if they were new.
	Overlaid []string
	// Now is all that the copy holds.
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
	now, err := tree.Listing{Folder: tree.Folder{Root: root}, Base: &source.Snapshot, Reread: true, Deep: deep, NoObjects: true, Skip: c.Omit}.List(ctx)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Now: now.Entries}
	for name, was := range c.manifest {
		entry := now.Entries[name]
		unlisted := was.source.Class == tree.Object || was.source.Class == tree.Bulk && !deep
		if !unlisted && !was.is(entry) {
			diff.Changes = append(diff.Changes, tree.Change{Path: name, Old: was.source, New: entry})
		}
	}
	for name, entry := range now.Entries {
		if _, known := c.manifest[name]; !known && entry.Class != tree.Object {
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

// is reports whether a path of the copy is still as it was made.
func (c copied) is(now tree.Entry) bool {
	if c.source.Mode.IsDir() {
		return now.Mode == folderMode(c.source.Mode)
	}
	return now.IsFile() && now.Stamp == c.copy
}

// IsOverlaid reports whether a path is, or lies in, one that was not copied.
func (c *Copy) IsOverlaid(name string) bool {
	return slices.ContainsFunc(c.overlaid, func(folder string) bool { return tree.Within(name, folder) })
}

// DiffOverlaid returns the sorted changes at and below a path that IsOverlaid. An Old
// state that dates from after began, when the copy was made, has a stamp that no file has.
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
			if tree.Within(overlaid, name) {
				parts = append(parts, overlaid)
			}
		}
	}
	slices.Sort(parts)
	return parts
}
