// Package linefile is a file of JSON lines that one process at a time appends
// to, and that survives a kill or a full disk at any byte.
package linefile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// A File is an open, locked file of lines. It is safe for concurrent use.
type File struct {
	file *os.File

	mu   sync.Mutex
	size int64 // of the lines that count
	// mend means that there are bytes past size.
	mend, lacksNewline bool
}

// Open creates or opens path, locks it, and calls read with each line that is
// not blank. The line is valid only during the call.
//
// A last line that has no newline and is not JSON was torn by a crash. It is
// given to mayBeTorn instead, and if that agrees the next Append overwrites it.
// Open itself changes nothing, so a file that read refuses stays as it was.
func Open(path string, read func(line []byte) error, mayBeTorn func(line []byte) bool) (*File, error) {
	path, err := filepath.Abs(path) // Append looks it up again
	if err != nil {
		return nil, err
	}
	// O_RDWR also keeps the opening of a FIFO from blocking.
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.load(read, mayBeTorn); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) load(read func([]byte) error, mayBeTorn func([]byte) bool) error {
	if info, err := f.file.Stat(); err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errors.New("not a regular file; name a file on disk")
	}
	if err := lock(f.file); err != nil {
		return err
	}
	reader := bufio.NewReaderSize(f.file, 256<<10)
	for number := 1; ; number++ {
		raw, err := reader.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		// After a power cut, a file can end in zeros where its data never arrived.
		if last && !json.Valid(line) && mayBeTorn(bytes.TrimRight(line, "\x00")) {
			f.mend = len(raw) > 0
			return nil
		}
		if len(line) > 0 {
			if err := read(line); err != nil {
				return fmt.Errorf("line %d: %w", number, err)
			}
		}
		f.size += int64(len(raw))
		if last {
			f.lacksNewline = len(raw) > 0
			return nil
		}
	}
}

// Append adds lines, each ended by a newline, and returns when they are on
// disk. If it fails, the file keeps the lines that it had.
func (f *File) Append(lines []byte) error {
	if err := f.write(lines); err != nil {
		return err
	}
	return f.file.Sync() // outside the lock, so that concurrent appends share the wait
}

func (f *File) write(lines []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := StillThere(f.file, f.size); err != nil {
		return err
	}
	if f.mend {
		if err := f.file.Truncate(f.size); err != nil {
			return err
		}
	}
	if f.lacksNewline {
		lines = append([]byte("\n"), lines...)
	}
	if _, err := f.file.WriteAt(lines, f.size); err != nil {
		f.mend = f.file.Truncate(f.size) != nil
		return fmt.Errorf("%w; make room, then resume", err)
	}
	f.size += int64(len(lines))
	f.mend, f.lacksNewline = false, false
	return nil
}

// StillThere returns an error if an open file has lost its name, or some of
// its first size bytes, as to a tool that ran `git clean`.
func StillThere(file *os.File, size int64) error {
	open, err := file.Stat()
	if err != nil || !open.Mode().IsRegular() {
		return err
	}
	if named, err := os.Stat(file.Name()); err != nil || !os.SameFile(open, named) || open.Size() < size {
		return fmt.Errorf("%s was removed or replaced while in use; keep it outside the workspace", file.Name())
	}
	return nil
}

// Close releases the file and its lock.
func (f *File) Close() error { return f.file.Close() }

var errLocked = errors.New("another process is using it; wait for that to end, or name another file")
