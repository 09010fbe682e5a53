package outfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// maxBackup bounds the backup of a kept file, as the temporary folder may be memory.
const maxBackup = 64 << 20

// Keep makes each later write, and Close, first restore the file if it was removed,
// replaced or overwritten. Restoring an overwritten file needs a backup, which only
// a file of up to 64 MiB gets.
func (f *File) Keep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept || f.path == "" || runtime.GOOS == "windows" { // which keeps an open file by itself
		return
	}
	f.kept = true
	if backup, err := os.CreateTemp("", "agentctl-"); err == nil && os.Remove(backup.Name()) == nil {
		f.backup = backup
		f.copyToBackup(io.NewSectionReader(f.file, 0, f.size), 0)
	}
}

// copyToBackup writes the file's end to the backup at offset. It drops a backup that cannot be whole.
func (f *File) copyToBackup(end io.Reader, offset int64) {
	if f.backup == nil {
		return
	}
	if f.size > maxBackup {
		f.dropBackup()
	} else if _, err := io.Copy(io.NewOffsetWriter(f.backup, offset), end); err != nil {
		f.dropBackup()
	}
}

func (f *File) dropBackup() {
	if f.backup != nil {
		f.backup.Close()
		f.backup = nil
	}
}

func (f *File) isIntact() bool {
	open, err := f.file.Stat()
	return err == nil && open.Size() == f.size && isAt(f.path, open)
}

func isAt(path string, file os.FileInfo) bool {
	named, _ := os.Lstat(path) // SameFile is false for what is missing
	return os.SameFile(named, file)
}

func (f *File) restoreIfLost() error {
	if !f.kept || f.isIntact() {
		return nil
	}
	old, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.backup == nil && old.Size() != f.size {
		return fmt.Errorf("%s was overwritten while in use; keep it outside the workspace", f.path)
	}
	restored, err := putBack(f.path, old, io.NewSectionReader(cmp.Or(f.backup, f.file), 0, f.size))
	if err != nil {
		return err
	}
	f.file.Close()
	f.file = restored
	return nil
}

// KeepStream is Keep for a file that a shell has opened for us, such as stdout, at
// path. Others may write it too, so it is put back only by the function returned,
// and only if it has lost its name.
func KeepStream(path string) (finish func() error, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return func() error {
		defer file.Close()
		old, err := file.Stat()
		if err != nil {
			return err
		}
		if isAt(path, old) {
			return nil
		}
		restored, err := putBack(path, old, file)
		if err != nil {
			return err
		}
		return restored.Close()
	}, nil
}

// putBack makes a locked file of content, in place of whatever is at path now.
func putBack(path string, old os.FileInfo, content io.Reader) (_ *os.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s was removed or replaced while in use, and cannot be put back: %w", path, err)
		}
	}()
	folder, err := recreateFolder(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	name := filepath.Base(path)
	draft := ".agentctl-" + rand.Text()
	if now, err := folder.Lstat(name); err == nil && now.Mode().IsRegular() && !os.SameFile(now, old) {
		if other, err := folder.OpenFile(name, os.O_RDWR, 0); err == nil {
			defer other.Close()
			if err := lock(other); errors.Is(err, errLocked) {
				return nil, err
			}
		}
	}
	file, err := folder.OpenFile(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL, old.Mode().Perm())
	if err != nil {
		return nil, err
	}
	_ = lock(file) // nobody else knows its name
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = folder.Rename(draft, name)
	}
	if err != nil {
		file.Close()
		_ = folder.Remove(draft) // the first failure is the one to report
		return nil, err
	}
	return file, nil
}

// recreateFolder opens a folder, and makes those on the way to it that are gone. It follows
// no link: a sandboxed command may have left one, to have us write elsewhere.
func recreateFolder(dir string) (*os.Root, error) {
	top := filepath.VolumeName(dir) + string(filepath.Separator)
	folder, err := os.OpenRoot(top)
	for name := range strings.FieldsFuncSeq(dir[len(top):], func(r rune) bool { return r == filepath.Separator }) {
		if err != nil {
			break
		}
		parent := folder
		folder, err = enterFolder(parent, name)
		parent.Close()
	}
	return folder, err
}

func enterFolder(parent *os.Root, name string) (*os.Root, error) {
	if found, err := parent.Lstat(name); err == nil && found.Mode()&os.ModeSymlink != 0 {
		_ = parent.Remove(name) // the comparison below catches a failure
	}
	_ = parent.Mkdir(name, 0o777) // it usually exists already
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	named, _ := parent.Lstat(name)
	if opened, _ := folder.Stat("."); !os.SameFile(named, opened) {
		folder.Close()
		return nil, fmt.Errorf("%s has become a link", name)
	}
	return folder, nil
}
