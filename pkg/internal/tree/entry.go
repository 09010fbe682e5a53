package tree

import (
	"io/fs"
	"slices"
	"strings"
)

// A Class says what a path is to git, and so how it is kept. Its value is stored.
type Class byte

// The zero Class is that of a path that does not exist.
const (
	Plain   Class = 'p' // tracked, or untracked and not ignored
	Ignored Class = 'i' // ignored, and kept all the same
	Bulk    Class = 'b' // ignored, and not kept: a large file, or a folder and all in it
	Git     Class = 'g' // inside a .git
	Object  Class = 'o' // inside a .git, and named after its content
)

// An Entry is the state of one path. The zero value is a path that does not exist.
type Entry struct {
	Class Class
	Mode  fs.FileMode
	Stamp
	Blob // of a file's content or a link's target
}

// A Stamp changes whenever a file does.
type Stamp struct {
	Size              int64
	Modified, Changed int64 // mtime and ctime, in nanoseconds
	Inode             uint64
}

// A Blob is content in a [Store].
type Blob struct {
	Sum    Sum    // zero if the content was not read
	Pack   string // empty if it was not kept
	Offset int64
}

// A Sum identifies a content: it is the first half of its SHA-256.
type Sum [16]byte

// Exists reports whether there is anything at the path.
func (e Entry) Exists() bool { return e.Class != 0 }

// IsFile reports whether e is a file or a link.
func (e Entry) IsFile() bool { return e.Exists() && !e.Mode.IsDir() }

// IsIgnored reports whether git ignores the path, be it kept or not.
func (e Entry) IsIgnored() bool { return e.Class == Ignored || e.Class == Bulk }

// IsLink reports whether e is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// IsRestorable reports whether e can be written back. A file can only if its content is in the
// store.
func (e Entry) IsRestorable() bool { return !e.IsFile() || e.Pack != "" }

// Same reports whether e and other have the same kind, mode and content. Where a content was not
// read, the stamps are compared in its place.
func (e Entry) Same(other Entry) bool {
	switch {
	case !e.IsFile() || !other.IsFile():
		return e.Exists() == other.Exists() && e.Mode == other.Mode
	case e.Class == Object:
		return e.Size == other.Size
	case e.Sum != Sum{} && other.Sum != Sum{}:
		return e.Mode == other.Mode && e.Sum == other.Sum
	}
	return e.Mode == other.Mode && e.Stamp == other.Stamp
}

// Entries holds paths from the top of a [Folder], with forward slashes.
type Entries map[string]Entry

// A Change is a path that went from one state to another.
type Change struct {
	Path string `json:"path"`
	Old  Entry  `json:"old"`
	New  Entry  `json:"new"`
}

// Reversed returns the changes that undo the given ones.
func Reversed(changes []Change) []Change {
	back := make([]Change, len(changes))
	for i, change := range changes {
		back[i] = Change{Path: change.Path, Old: change.New, New: change.Old}
	}
	return back
}

// Class returns the class of the path: the old one if the path existed, and else the new one.
func (c Change) Class() Class {
	if c.Old.Exists() {
		return c.Old.Class
	}
	return c.New.Class
}

// InGit reports whether the path is inside a .git.
func (c Change) InGit() bool { return c.Class() == Git || c.Class() == Object }

// Compare returns what differs, sorted by path.
func Compare(before, after Entries) (changes []Change) {
	found := 0
	for path, old := range before {
		now, exists := after[path]
		if exists {
			found++
		}
		if !old.Same(now) {
			changes = append(changes, Change{path, old, now})
		}
	}
	if found < len(after) {
		for path, now := range after {
			if _, existed := before[path]; !existed {
				changes = append(changes, Change{Path: path, New: now})
			}
		}
	}
	Sort(changes)
	return changes
}

// Sort puts changes in the order of their paths, and so a folder before what it holds.
func Sort(changes []Change) {
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
}
