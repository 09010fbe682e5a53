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

// scratchName is the name under which a file is written before it takes its place. Writers take
// turns, so one name is enough, and it is known what to remove after a kill.
const scratchName = ".agentctl-writing"

// Write gives each path of the sorted changes its New state. Each file is replaced in one step. A
// folder that is to be removed stays if it is not empty. Write goes on after a failure, and its
// error names the first path that failed.
func (s *Store) Write(folder Folder, changes []Change) error {
	return newWriter(s, folder).write(changes)
}

// Replace is Write for a folder that others may be writing too. It stops at the first
// failure, which is ErrChanged if a file no longer has the stamp of its Old state.
func (s *Store) Replace(folder Folder, changes []Change) error {
	w := newWriter(s, folder)
	w.checksOld = true
	return w.write(changes)
}

type writer struct {
	*Store
	folder    Folder
	checksOld bool                   // a file is replaced only if it is still in its Old state
	modes     map[string]fs.FileMode // that folders get once they are filled
	ready     map[string]bool        // folders that exist and can be written
	failures  []error
}

func newWriter(s *Store, folder Folder) *writer {
	return &writer{Store: s, folder: folder, modes: map[string]fs.FileMode{}, ready: map[string]bool{".": true}}
}

func (w *writer) write(changes []Change) error {
	w.removeOld(changes)
	w.writeNew(changes)
	w.setFolderModes()
	if len(w.failures) > 1 {
		return fmt.Errorf("%w, nor %d other paths", w.failures[0], len(w.failures)-1)
	}
	return errors.Join(w.failures...)
}

// removeOld removes the paths that go or change their kind, each before the folder that it is in.
func (w *writer) removeOld(changes []Change) {
	for _, change := range slices.Backward(changes) {
		changesKind := !change.New.Exists() || change.Old.Mode.IsDir() != change.New.Mode.IsDir()
		if change.Old.Exists() && changesKind && w.shouldContinue() {
			w.note(change.Path, w.remove(change))
		}
	}
}

func (w *writer) writeNew(changes []Change) {
	for _, change := range changes {
		switch {
		case !w.shouldContinue():
			return
		case change.New.Mode.IsDir():
			w.note(change.Path, w.prepare(change.Path))
			w.modes[change.Path] = change.New.Mode
		case change.New.Exists():
			err := w.in(change.Path, func(dir *os.Root, name string) error { return w.replace(dir, name, change) })
			w.note(change.Path, err)
		}
	}
}

// setFolderModes comes last and goes from the inside out, since a mode may forbid writing.
func (w *writer) setFolderModes() {
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(w.modes))) {
		if w.ready[name] {
			err := w.in(name, func(dir *os.Root, base string) error { return dir.Chmod(base, w.modes[name]) })
			w.note(name, err)
		}
	}
}

func (w *writer) shouldContinue() bool { return !w.checksOld || len(w.failures) == 0 }

func (w *writer) note(name string, err error) {
	if err != nil {
		w.failures = append(w.failures, fmt.Errorf("cannot write %s: %w", name, fsutil.WithoutPath(err)))
	}
}

// in prepares and opens the parent folder of name, and calls act with it.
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

// prepare makes sure that a folder exists and can be written.
func (w *writer) prepare(name string) (err error) {
	switch {
	case w.ready[name]:
	case name == "/":
		err = os.MkdirAll(w.folder.GitDir, 0o777)
	default:
		err = w.in(name, func(dir *os.Root, base string) error {
			switch info, err := dir.Lstat(base); {
			case err != nil:
				defer matchOwner(dir, base, ".")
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
		if w.checksOld && change.Old.IsFile() {
			return removeIfUnchanged(dir, name, change.Old)
		}
		if change.Old.Class == Bulk && change.Old.Mode.IsDir() {
			// Python would import a package of which only the bytecode's folder is left.
			_ = dir.RemoveAll(name + "/__pycache__")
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
	_ = dir.Remove(scratchName)
	defer func() {
		if err != nil {
			_ = dir.Remove(scratchName)
		}
	}()
	outwaitBytecode(dir, change)
	if err := w.create(dir, change.New); err != nil {
		return err
	}
	matchOwner(dir, scratchName, name)
	if w.checksOld {
		return swap(dir, name, change.Old)
	}
	return dir.Rename(scratchName, name)
}

// outwaitBytecode waits until Python can tell a source file from the one that it replaces. Python
// trusts its bytecode while the source has the same size, and the same date in whole seconds.
func outwaitBytecode(dir *os.Root, change Change) {
	if path.Ext(change.Path) != ".py" || change.Old.Size != change.New.Size {
		return
	}
	if _, err := dir.Lstat("__pycache__"); err == nil {
		waitPastTick(time.Unix(0, change.Old.Modified).Truncate(time.Second).UnixNano())
	}
}

func (w *writer) create(dir *os.Root, entry Entry) error {
	if entry.IsLink() {
		target, err := w.Read(entry)
		if err != nil {
			return err
		}
		return dir.Symlink(string(target), scratchName)
	}
	file, err := dir.OpenFile(scratchName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = w.CopyTo(file, entry)
	if err := errors.Join(err, file.Chmod(entry.Mode), file.Close()); err != nil {
		return err
	}
	if entry.Class != Git || entry.Modified == 0 {
		return nil // the user's files are dated now, so that make builds from them again
	}
	// Git's own files keep their dates. Git rereads each file that is as new as its index.
	return dir.Chtimes(scratchName, time.Time{}, time.Unix(0, entry.Modified))
}

// matchOwner gives name the owner of the file that it replaces, or else the owner of its folder.
func matchOwner(dir *os.Root, name, replaced string) {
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
				_ = dir.Remove(scratchName) // most have none
				dir.Close()
			}
		}
	}
}
