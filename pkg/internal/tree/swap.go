package tree

import (
	"errors"
	"io/fs"
	"os"
)

// ErrChanged means that a path was not in its Old state at the moment of replacing it.
var ErrChanged = errors.New("somebody else has just changed it")

// swap puts the scratch file in the place of name. It returns ErrChanged if name is no longer in
// the state old.
func swap(dir *os.Root, name string, old Entry) error {
	if !old.IsFile() {
		return takeFreeName(dir, name)
	}
	if !isUnchanged(dir, name, old) {
		return ErrChanged
	}
	if err := exchange(dir, scratchName, name); err != nil { // the system or file system cannot
		return dir.Rename(scratchName, name)
	}
	// Nobody can open the old file by its name any more, so only a writer that already
	// has it open can get past this last check.
	if !isUnchanged(dir, scratchName, old) {
		return errors.Join(ErrChanged, exchange(dir, scratchName, name))
	}
	return dir.Remove(scratchName)
}

// takeFreeName moves the scratch file to name, unless that exists. It uses a hard link because a
// rename would replace an existing file.
func takeFreeName(dir *os.Root, name string) error {
	err := dir.Link(scratchName, name)
	if err == nil {
		return dir.Remove(scratchName)
	}
	if _, err := dir.Lstat(name); err == nil {
		return ErrChanged
	}
	return dir.Rename(scratchName, name) // the file system has no links
}

// removeIfUnchanged removes a file. It returns ErrChanged if the file is no longer in the state
// old.
func removeIfUnchanged(dir *os.Root, name string, old Entry) error {
	if !isUnchanged(dir, name, old) {
		return ErrChanged
	}
	if err := dir.Rename(name, scratchName); errors.Is(err, fs.ErrNotExist) {
		return ErrChanged
	} else if err != nil {
		return err
	}
	if !isUnchanged(dir, scratchName, old) {
		return errors.Join(ErrChanged, takeFreeName(dir, name))
	}
	return dir.Remove(scratchName)
}

// isUnchanged reports whether name still has the stamp of old. It ignores the change time, which a
// rename or a new hard link also moves.
func isUnchanged(dir *os.Root, name string, old Entry) bool {
	now := StampAt(dir, name)
	now.Changed = old.Changed
	return now == old.Stamp
}
