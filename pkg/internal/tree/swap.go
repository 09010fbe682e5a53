package tree

import (
	"errors"
	"io/fs"
	"os"
)

// ErrChanged means that a path was not in its Old state at the moment of replacing it.
var ErrChanged = errors.New("somebody else has just changed it")

// swap puts Scratch in the place of name, unless that is no longer old.
func swap(dir *os.Root, name string, old Entry) error {
	if !old.IsFile() {
		return takeFreeName(dir, name)
	}
	if !isStill(dir, name, old) {
		return ErrChanged
	}
	if exchange(dir, Scratch, name) != nil {
		return dir.Rename(Scratch, name)
	}
	// The old file is now out of everybody's way, so a last look at it is final.
	if !isStill(dir, Scratch, old) {
		return errors.Join(ErrChanged, exchange(dir, Scratch, name))
	}
	return dir.Remove(Scratch)
}

// takeFreeName moves Scratch to a name that nothing has. Unlike a rename, a link replaces nothing.
func takeFreeName(dir *os.Root, name string) error {
	err := dir.Link(Scratch, name)
	if err == nil {
		return dir.Remove(Scratch)
	}
	if _, missing := dir.Lstat(name); missing == nil {
		return ErrChanged
	}
	return dir.Rename(Scratch, name) // the file system has no links
}

// removeIfStill removes a file, unless it is no longer old.
func removeIfStill(dir *os.Root, name string, old Entry) error {
	if !isStill(dir, name, old) {
		return ErrChanged
	}
	if err := dir.Rename(name, Scratch); errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	} else if err != nil {
		return err
	}
	if !isStill(dir, Scratch, old) {
		return errors.Join(ErrChanged, takeFreeName(dir, name))
	}
	return dir.Remove(Scratch)
}

// isStill leaves out the time of change, which a rename or another link moves.
func isStill(dir *os.Root, name string, old Entry) bool {
	now := StampAt(dir, name)
	now.Changed = old.Changed
	return now == old.Stamp
}
