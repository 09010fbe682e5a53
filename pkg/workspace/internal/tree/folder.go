package tree

import (
	"context"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Folder is a working tree. If its repository's folder is outside it, as that
// of a subfolder or a linked worktree is, the paths in there begin with a slash.
type Folder struct {
	Root   *os.Root
	GitDir string // only if it is outside
}

// open opens a folder of f's. No link leads it out.
func (f Folder) open(dir string) (*os.Root, error) {
	inside, isGit := strings.CutPrefix(dir, "/")
	if !isGit {
		return f.Root.OpenRoot(dir)
	}
	root, err := os.OpenRoot(f.GitDir)
	if err != nil || inside == "" {
		return root, err
	}
	defer root.Close()
	return root.OpenRoot(inside)
}

// An item is a name in a folder.
type item struct {
	name string
	mode fs.FileMode
	Stamp
}

func itemOf(info fs.FileInfo) item {
	found := item{name: info.Name(), mode: info.Mode()}
	if !info.IsDir() {
		found.Stamp = stampOf(info)
	}
	return found
}

// isSpecial reports a pipe, a socket or a device, which is not ours to keep.
func (i item) isSpecial() bool { return i.mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// items returns what a folder of f's holds.
func (f Folder) items(name string) []item {
	if !strings.HasPrefix(name, "/") {
		return readItems(f.Root, name)
	}
	dir, err := f.open(name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	return readItems(dir, ".")
}

// readItems returns what a folder holds, by name. What cannot be read is left out.
func readItems(root *os.Root, name string) []item {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	infos, _ := file.Readdir(-1)
	items := make([]item, len(infos))
	for i, info := range infos {
		items[i] = itemOf(info)
	}
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(a.name, b.name) })
	return items
}

func findItem(items []item, name string) (item, bool) {
	if i, found := slices.BinarySearchFunc(items, name, func(i item, name string) int { return strings.Compare(i.name, name) }); found {
		return items[i], true
	}
	return item{}, false
}

// settle waits until the file system's clock, which moves in ticks, is past the
// time of a change. From then on no write can leave the file's Stamp as it is.
func settle(changed int64) {
	tick := 12 * time.Millisecond
	if changed%int64(time.Second) == 0 {
		tick += time.Second
	}
	if age := time.Since(time.Unix(0, changed)); -tick < age && age < tick {
		time.Sleep(tick - age)
	}
}

func join(dir, name string) string {
	switch dir {
	case ".":
		return name
	case "/":
		return dir + name
	}
	return dir + "/" + name
}

// A crew shares work among the processors. Work may add more.
type crew struct {
	ctx   context.Context
	group *errgroup.Group
}

func newCrew(ctx context.Context) crew {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	return crew{ctx, group}
}

// do hands work to a free member, or else does it now.
func (c crew) do(work func() error) error {
	if err := c.ctx.Err(); err != nil || c.group.TryGo(work) {
		return err
	}
	return work()
}

// finish waits for the rest, given the outcome of the caller's own share.
func (c crew) finish(err error) error {
	if failed := c.group.Wait(); failed != nil {
		return failed
	}
	return err
}

// Look returns the present state of the paths of changes, and of the folders above
// them. No link is followed, so nothing exists below one, and a name matches only
// in its own case.
func (f Folder) Look(changes []Change) Entries {
	entries, folders := Entries{}, map[string][]item{}
	var look func(name string, class Class) Entry
	look = func(name string, class Class) Entry {
		entry, seen := entries[name]
		if name == "." || name == "/" {
			return Entry{Class: class, Mode: fs.ModeDir}
		} else if seen {
			return entry
		}
		dir := path.Dir(name)
		if _, listed := folders[dir]; !listed && look(dir, class).Mode.IsDir() {
			folders[dir] = f.items(dir)
		}
		if found, exists := findItem(folders[dir], path.Base(name)); exists {
			settle(found.Changed)
			entry = Entry{Class: class, Mode: found.mode, Stamp: found.Stamp}
		}
		entries[name] = entry
		return entry
	}
	for _, change := range changes {
		look(change.Path, change.Class())
	}
	return entries
}

// Clear adds to the sorted changes the removal of whatever else is in a folder
// that one of them replaces by a file.
func (f Folder) Clear(changes []Change) (all []Change) {
	planned := map[string]bool{}
	for _, change := range changes {
		planned[change.Path] = true
	}
	var empty func(name string, class Class)
	empty = func(name string, class Class) {
		for _, item := range f.items(name) {
			child := join(name, item.name)
			if !planned[child] && !item.isSpecial() {
				all = append(all, Change{Path: child, Old: Entry{Class: class, Mode: item.mode, Stamp: item.Stamp}})
			}
			if item.mode.IsDir() {
				empty(child, class)
			}
		}
	}
	for _, change := range changes {
		if all = append(all, change); change.Old.Mode.IsDir() && change.New.IsFile() {
			empty(change.Path, change.Old.Class)
		}
	}
	Sort(all)
	return all
}

// StampAt returns the stamp of a path, or the zero one if nothing is there.
func StampAt(root *os.Root, name string) Stamp {
	info, err := root.Lstat(name)
	if err != nil {
		return Stamp{}
	}
	return stampOf(info)
}
