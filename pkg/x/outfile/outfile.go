// Package outfile opens a file that a run writes, such as a log. [Open] refuses one that
// holds something else or that another run is writing. After [File.Keep], the file is
// restored if a command such as `git clean` removes it.
package outfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

var errLocked = errors.New("another process is using it; wait for that to end, or name another file")

// A File is written at its end. It is safe for concurrent use.
type File struct {
	path    string // absolute, without links; empty for a pipe or a device
	created bool   // by Open, so Close removes it if it is still empty

	mu     sync.RWMutex
	file   *os.File
	size   int64
	kept   bool
	backup *os.File // of a kept file; may be nil
}

// A Kind is what a file may already hold.
type Kind struct {
	Name  string // such as "a log"
	Start string // of every such file; if empty, the caller judges
}

// Open creates or opens path and locks it, but changes nothing in it. An empty
// file, a pipe and a device are of every kind. Opening a pipe waits for its reader.
func Open(path string, kind Kind) (*File, error) {
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || isDescriptor(path)) {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
		return &File{file: file}, err
	}
	f := &File{created: errors.Is(err, fs.ErrNotExist)}
	if f.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	if err := f.claim(path, kind); err != nil {
		f.file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// isDescriptor reports whether path stands for a stream that the caller has set up.
func isDescriptor(path string) bool {
	return strings.HasPrefix(path, "/dev/std") || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// claim locks the file, checks that it is of kind, and moves to its end.
func (f *File) claim(path string, kind Kind) (err error) {
	if err := lock(f.file); errors.Is(err, errLocked) { // some file systems have no locks
		return err
	}
	head, err := io.ReadAll(io.LimitReader(f.file, int64(len(kind.Start))))
	if err != nil {
		return err
	}
	if !bytes.HasPrefix([]byte(kind.Start), head) { // a kill may have left only part of it
		return fmt.Errorf("it holds something other than %s; remove it, or name another file", kind.Name)
	}
	if f.size, err = f.file.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	f.path, err = filepath.EvalSymlinks(absolute)
	return err
}

// Size returns how much the file holds, which is 0 for a pipe or a device.
func (f *File) Size() int64 {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.size
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.file.ReadAt(p, offset)
}

// Write adds p at the end.
func (f *File) Write(p []byte) (int, error) {
	if f.path == "" { // without the lock, since a pipe may block until Close
		return f.file.Write(p)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.restoreIfLost(); err != nil {
		return 0, err
	}
	n, err := f.file.Write(p)
	f.size += int64(n)
	f.copyToBackup(bytes.NewReader(p[:n]), f.size-int64(n))
	return n, err
}

// Heed keeps a pipe that nobody reads from holding up an interrupted run: until
// stop is called, writes to it fail from a second after ctx ends.
func (f *File) Heed(ctx context.Context) (stop func() bool) {
	if f.path != "" {
		return func() bool { return true }
	}
	_ = f.file.SetWriteDeadline(time.Time{}) // a device has none, and does not block
	return context.AfterFunc(ctx, func() { _ = f.file.SetWriteDeadline(time.Now().Add(time.Second)) })
}

// Truncate cuts the file to its first size bytes. It leaves a pipe or a device alone.
func (f *File) Truncate(size int64) error {
	if f.path == "" {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.restoreIfLost(); err != nil {
		return err
	}
	if err := f.file.Truncate(size); err != nil {
		return err
	}
	f.size = size
	f.created = false
	_, err := f.file.Seek(size, io.SeekStart)
	return err
}

// Replace empties the file for a run's new content, which only its owner may read.
func (f *File) Replace() error {
	err := f.Truncate(0)
	if err == nil && f.path != "" {
		f.mu.RLock()
		defer f.mu.RUnlock()
		_ = f.file.Chmod(0o600) // some file systems have no modes
	}
	return err
}

// DropPartLine cuts off a last line that a kill left without its newline.
func (f *File) DropPartLine() error {
	block := make([]byte, 64<<10)
	for end := f.Size(); end > 0; {
		start := max(0, end-int64(len(block)))
		if _, err := f.ReadAt(block[:end-start], start); err != nil {
			return err
		}
		if i := bytes.LastIndexByte(block[:end-start], '\n'); i >= 0 {
			return f.Truncate(start + int64(i) + 1)
		}
		end = start
	}
	return f.Truncate(0)
}

// Sync returns when all that was written is on disk. Concurrent calls share the wait.
func (f *File) Sync() error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.file.Sync()
}

// Close releases the file and its lock, and reports a file that has been lost. If
// Open made the file and nothing was to go in it, it is removed.
func (f *File) Close() error {
	if f.path == "" {
		return f.file.Close()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.dropBackup()
	if f.created && f.size == 0 {
		if f.isIntact() {
			defer os.Remove(f.path)
		}
		return f.file.Close()
	}
	if !f.kept && !f.isIntact() {
		f.file.Close()
		return fmt.Errorf("%s was removed or changed while in use; name a file that nothing else writes", f.path)
	}
	restoreErr := f.restoreIfLost()
	closeErr := f.file.Close()
	return cmp.Or(restoreErr, closeErr)
}
