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

// maxSpare bounds the private copy, as the temporary folder may be memory.
const maxSpare = 64 << 20

// Keep has each later write, and Close, first put the file back if it was removed,
// replaced or overwritten. The last needs a private copy, which only a file of up
// to 64 MiB gets.
func (f *File) Keep() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept || f.path == "" || runtime.GOOS == "windows" { // which keeps an open file by itself
		return
	}
	f.kept = true
	if spare, err := os.CreateTemp("", "agentctl-"); err == nil && os.Remove(spare.Name()) == nil {
		f.spare = spare
		f.copyToSpare(io.NewSectionReader(f.file, 0, f.size), 0)
	}
}

// copyToSpare takes the file's end, from offset on. It gives up a copy that cannot be whole.
func (f *File) copyToSpare(end io.Reader, offset int64) {
	if f.spare == nil {
		return
	}
	if f.size > maxSpare {
		f.dropSpare()
	} else if _, err := io.Copy(io.NewOffsetWriter(f.spare, offset), end); err != nil {
		f.dropSpare()
	}
}

func (f *File) dropSpare() {
	if f.spare != nil {
		f.spare.Close()
		f.spare = nil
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

func (f *File) mend() error {
	if !f.kept || f.isIntact() {
		return nil
	}
	old, err := f.file.Stat()
	if err != nil {
		return err
	}
	if f.spare == nil && old.Size() != f.size {
		return fmt.Errorf("%s was overwritten while in use; keep it outside the workspace", f.path)
	}
	renewed, err := putBack(f.path, old, io.NewSectionReader(cmp.Or(f.spare, f.file), 0, f.size))
	if err == nil {
		f.file.Close()
		f.file = renewed
	}
	return err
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
		if err != nil || isAt(path, old) {
			return err
		}
		renewed, err := putBack(path, old, file)
		if err != nil {
			return err
		}
		return renewed.Close()
	}, nil
}

// putBack makes a locked file of content, in place of whatever is at path now.
func putBack(path string, old os.FileInfo, content io.Reader) (_ *os.File, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s was removed or replaced while in use, and cannot be put back: %w", path, err)
		}
	}()
	folder, err := remake(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	name, draft := filepath.Base(path), ".agentctl-"+rand.Text()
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
		return nil, cmp.Or(err, file.Close(), folder.Remove(draft))
	}
	return file, nil
}

// remake opens a folder, and makes those on the way to it that are gone. It follows
// no link: a sandboxed command may have left one, to have us write elsewhere.
func remake(dir string) (*os.Root, error) {
	top := filepath.VolumeName(dir) + string(filepath.Separator)
	folder, err := os.OpenRoot(top)
	for name := range strings.FieldsFuncSeq(dir[len(top):], func(r rune) bool { return r == filepath.Separator }) {
		if err != nil {
			break
		}
		parent := folder
		folder, err = enter(parent, name)
		parent.Close()
	}
	return folder, err
}

func enter(parent *os.Root, name string) (*os.Root, error) {
	if found, err := parent.Lstat(name); err == nil && found.Mode()&os.ModeSymlink != 0 {
		_ = parent.Remove(name) // the comparison below tells
	}
	_ = parent.Mkdir(name, 0o777) // it is mostly there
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
