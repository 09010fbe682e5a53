// Package fsutil reads and removes files that a model may have made, and which so
// cannot be trusted to be plain, small or writable: see [OpenRegular], [ReadSmall] and [RemoveAll].
// It also says whether a path lies in a folder: see [Below] and [Within].
package fsutil

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The errors of OpenRegular for a path that is not a plain file.
var (
	ErrFolder  = errors.New("it is a folder; see what it holds with list_files")
	ErrSpecial = errors.New("it is a pipe, socket or device, not a file")
)

// OpenRegular opens a plain file for reading, and never waits on a pipe.
func OpenRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = ErrFolder
	case !info.Mode().IsRegular():
		err = ErrSpecial
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

// ReadFolder returns a folder's entries by name.
func ReadFolder(root *os.Root, name string) ([]fs.DirEntry, error) {
	folder, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Interruptible returns a reader that fails once ctx has ended.
func Interruptible(ctx context.Context, reader io.Reader) io.Reader {
	return interruptible{ctx, reader}
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}

// RemoveAll also removes the read-only folders that tools such as go leave behind.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Chmod(dir, 0o700) // OpenRoot says if that did not help
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return root.Chmod(filepath.FromSlash(path), 0o700)
	})
	return errors.Join(err, os.RemoveAll(dir))
}

// WithoutPath drops the system call and path, for a message that names the file itself.
func WithoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

// ReadSmall returns the first MiB of a plain file, without a byte order mark, or "".
func ReadSmall(root *os.Root, name string) string {
	file, _, err := OpenRegular(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return strings.TrimPrefix(string(content), "\uFEFF")
}
