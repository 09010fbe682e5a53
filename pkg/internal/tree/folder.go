package tree

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// A Folder is a working tree. The git folder of a subfolder or of a linked worktree lies outside
// it. Paths in such an outside git folder begin with a slash.
type Folder struct {
	Root   *os.Root
	GitDir string // only if it is outside
}

// open opens a subfolder of f. No link can lead it out of f.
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

// An Item is one file, link or subfolder in a folder.
type Item struct {
	Name string
	Mode fs.FileMode
	Stamp
}

func (i Item) entry(class Class) Entry { return Entry{Class: class, Mode: i.Mode, Stamp: i.Stamp} }

func itemOf(info fs.FileInfo) Item {
	found := Item{Name: info.Name(), Mode: info.Mode()}
	if !info.IsDir() {
		found.Stamp = stampOf(info)
	}
	return found
}

// IsSpecial reports whether i is a pipe, a socket or a device. Those are never listed or copied.
func (i Item) IsSpecial() bool { return i.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 }

// items is ReadItems for a subfolder of f.
func (f Folder) items(name string) []Item {
	if !strings.HasPrefix(name, "/") {
		return ReadItems(f.Root, name)
	}
	dir, err := f.open(name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	return ReadItems(dir, ".")
}

// ReadItems returns what a folder holds, by name. What cannot be read is left out.
func ReadItems(root *os.Root, name string) []Item {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	infos, _ := file.Readdir(-1)
	items := make([]Item, len(infos))
	for i, info := range infos {
		items[i] = itemOf(info)
	}
	slices.SortFunc(items, func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	return items
}

// FindItem looks a name up in what ReadItems returned.
func FindItem(items []Item, name string) (Item, bool) {
	i, found := slices.BinarySearchFunc(items, name, func(i Item, name string) int { return strings.Compare(i.Name, name) })
	if !found {
		return Item{}, false
	}
	return items[i], true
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

// Look returns the present state of the paths of changes, and of the folders above
// them. No link is followed, so nothing exists below one, and a name matches only
// in its own case.
func (f Folder) Look(changes []Change) Entries {
	entries := Entries{}
	folders := map[string][]Item{}
	var look func(name string, class Class) Entry
	look = func(name string, class Class) Entry {
		if name == "." || name == "/" {
			return Entry{Class: class, Mode: fs.ModeDir}
		}
		entry, seen := entries[name]
		if seen {
			return entry
		}
		dir := path.Dir(name)
		if _, listed := folders[dir]; !listed {
			if parent := look(dir, class); parent.Mode.IsDir() {
				folders[dir] = f.items(dir)
			}
		}
		if found, exists := FindItem(folders[dir], path.Base(name)); exists {
			waitPastTick(found.Changed)
			entry = found.entry(class)
		}
		entries[name] = entry
		return entry
	}
	for _, change := range changes {
		look(change.Path, change.Class())
	}
	return entries
}

// WithDisplaced returns the sorted changes, plus the removal of everything else in each folder that
// they replace by a file.
func (f Folder) WithDisplaced(changes []Change) (all []Change) {
	planned := map[string]bool{}
	for _, change := range changes {
		planned[change.Path] = true
	}
	var empty func(name string, class Class)
	empty = func(name string, class Class) {
		for _, item := range f.items(name) {
			child := join(name, item.Name)
			if !planned[child] && !item.IsSpecial() {
				all = append(all, Change{Path: child, Old: item.entry(class)})
			}
			if item.Mode.IsDir() {
				empty(child, class)
			}
		}
	}
	for _, change := range changes {
		all = append(all, change)
		if change.Old.Mode.IsDir() && change.New.IsFile() {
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
