package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"agentctl/pkg/internal/fsutil"
)

// Scratch is the name under which a file is written before it takes its place.
// Writers take turns, so one is enough, and what a kill leaves behind is known.
const Scratch = ".agentctl-writing"

// Write gives each path of the sorted changes its New state. Each file is replaced
// in one step. A folder that still holds something is left, and so is a path that
// fails; the error names the first of those.
func (s *Store) Write(folder Folder, changes []Change) error {
	return newWriter(s, folder).write(changes)
}

// Replace is Write for a folder that others may be writing too. It stops at the first
// failure, which is ErrChanged if a file no longer has the stamp of its Old state.
func (s *Store) Replace(folder Folder, changes []Change) error {
	w := newWriter(s, folder)
	w.careful = true
	return w.write(changes)
}

type writer struct {
	*Store
	folder   Folder
	careful  bool
	modes    map[string]fs.FileMode // that folders get once they are filled
	ready    map[string]bool        // folders that exist and can be written
	failures []error
}

func newWriter(s *Store, folder Folder) *writer {
	return &writer{Store: s, folder: folder, modes: map[string]fs.FileMode{}, ready: map[string]bool{".": true}}
}

func (w *writer) write(changes []Change) error {
	for _, change := range slices.Backward(changes) {
		changesKind := !change.New.Exists() || change.Old.Mode.IsDir() != change.New.Mode.IsDir()
		if change.Old.Exists() && changesKind && w.goesOn() {
			w.note(change.Path, w.remove(change))
		}
	}
	for _, change := range changes {
		switch {
		case !w.goesOn():
		case change.New.Mode.IsDir():
			w.note(change.Path, w.prepare(change.Path))
			w.modes[change.Path] = change.New.Mode
		case change.New.Exists():
			w.note(change.Path, w.in(change.Path, func(dir *os.Root, name string) error { return w.replace(dir, name, change) }))
		}
	}
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(w.modes))) {
		if w.ready[name] {
			w.note(name, w.in(name, func(dir *os.Root, base string) error { return dir.Chmod(base, w.modes[name]) }))
		}
	}
	if len(w.failures) > 1 {
		return fmt.Errorf("%w, nor %d other paths", w.failures[0], len(w.failures)-1)
	}
	return errors.Join(w.failures...)
}

func (w *writer) goesOn() bool { return !w.careful || len(w.failures) == 0 }

func (w *writer) note(name string, err error) {
	if err != nil {
		w.failures = append(w.failures, fmt.Errorf("cannot write %s: %w", name, fsutil.WithoutPath(err)))
	}
}

// in calls act with the folder that name is in, made ready.
func (w *writer) in(name string, act func(dir *os.Root, base string) error) error {
	if err := w.prepare(path.Dir(name)); err != nil {
		return err
	}
	dir, err := w.folder.open(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.Close()
	return act(dir, path.Base(name))
}

func (w *writer) prepare(name string) (err error) {
	switch {
	case w.ready[name]:
	case name == "/":
		err = os.MkdirAll(w.folder.GitDir, 0o777)
	default:
		err = w.in(name, func(dir *os.Root, base string) error {
			switch info, err := dir.Lstat(base); {
			case err != nil:
				defer adopt(dir, base, ".")
				return dir.Mkdir(base, 0o777)
			case !info.IsDir():
				return fmt.Errorf("%s is no folder: %w", name, fs.ErrExist)
			case info.Mode()&0o700 != 0o700:
				w.modes[name] = info.Mode()
				return dir.Chmod(base, info.Mode()|0o700)
			}
			return nil
		})
	}
	w.ready[name] = err == nil
	return err
}

func (w *writer) remove(change Change) error {
	return w.in(change.Path, func(dir *os.Root, name string) error {
		if w.careful && change.Old.IsFile() {
			return removeIfStill(dir, name, change.Old)
		}
		switch err := dir.Remove(name); {
		case err == nil || errors.Is(err, fs.ErrNotExist):
			delete(w.ready, change.Path)
			delete(w.modes, change.Path)
		case change.Old.IsFile() || change.New.Exists():
			return err
		}
		return nil
	})
}

func (w *writer) replace(dir *os.Root, name string, change Change) (err error) {
	_ = dir.Remove(Scratch)
	defer func() {
		if err != nil {
			_ = dir.Remove(Scratch)
		}
	}()
	if err := w.create(dir, change.New); err != nil {
		return err
	}
	adopt(dir, Scratch, name)
	if w.careful {
		return swap(dir, name, change.Old)
	}
	return dir.Rename(Scratch, name)
}

func (w *writer) create(dir *os.Root, entry Entry) error {
	if entry.IsLink() {
		target, err := w.Read(entry)
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), Scratch)
	}
	file, err := dir.OpenFile(Scratch, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(w.CopyTo(file, entry), file.Chmod(entry.Mode), file.Close()); err != nil || entry.Class != Git || entry.Modified == 0 {
		return err // a file of the user's is dated now, so that make builds from it again
	}
	// By the date of its index, git knows which files it must read to be sure.
	return dir.Chtimes(Scratch, time.Time{}, time.Unix(0, entry.Modified))
}

// adopt gives name the owner of the file that it replaces, or else that of its folder.
func adopt(dir *os.Root, name, replaced string) {
	for _, model := range []string{replaced, "."} {
		if info, err := dir.Lstat(model); err == nil {
			inheritOwner(dir, name, info)
			return
		}
	}
}

// RemoveScratch removes what a killed Write of the changes may have left.
func (f Folder) RemoveScratch(changes []Change) {
	seen := map[string]bool{}
	for _, change := range changes {
		if name := path.Dir(change.Path); !seen[name] {
			seen[name] = true
			if dir, err := f.open(name); err == nil {
				_ = dir.Remove(Scratch) // most have none
				dir.Close()
			}
		}
	}
}
