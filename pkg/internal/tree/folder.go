package tree

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A Folder is a working tree. The git folder of a subfolder or of a linked worktree lies outside
// it. Paths in such an outside git folder begin with a slash.
type Folder struct {
	Root   *os.Root
	GitDir string // only if it is outside
	// Survey, if set, remembers the subfolders that are listed or walked.
	Survey *Survey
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

// openDir is open for a subfolder that is to be listed.
func (f Folder) openDir(name string) (*Dir, error) {
	if !strings.HasPrefix(name, "/") {
		return OpenDir(f.Root, name)
	}
	root, err := f.open(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return OpenDir(root, ".")
}

// Items returns what a subfolder holds, by name. What cannot be read is left out.
func (f Folder) Items(name string) []Item {
	dir, err := f.openDir(name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	return dir.Read().Items
}

// note tells the Survey what a subfolder holds.
func (f Folder) note(name string, reading Reading) {
	if f.Survey == nil {
		return
	}
	top := f.Root.Name()
	if strings.HasPrefix(name, "/") {
		top = f.GitDir
	}
	f.Survey.note(surveyed{filepath.Join(top, name), reading})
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
				folders[dir] = f.Items(dir)
			}
		}
		if found, exists := FindItem(folders[dir], path.Base(name)); exists {
			waitPastTick(found.Changed)
			entry = found.Entry(class)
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
		for _, item := range f.Items(name) {
			child := join(name, item.Name)
			if !planned[child] && !item.IsSpecial() {
				all = append(all, Change{Path: child, Old: item.Entry(class)})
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

// IsLinkedAt reports whether the file at a path is hard-linked.
func IsLinkedAt(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && HasOtherNames(info)
}
