// Package linefile is a file of JSON lines that one process at a time appends
// to, and that survives a kill or a full disk at any byte, and its own removal.
// [Open] reads and locks it for [File.Append]. [Read] only reads.
package linefile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"agentctl/pkg/x/outfile"
)

// A File is an open, locked file of lines. It is safe for concurrent use.
type File struct {
	file *outfile.File

	mu           sync.Mutex
	size         int64 // of the lines that count
	hasTornEnd   bool  // there are bytes past size, which the next write cuts off
	lacksNewline bool  // the last line is whole, but has no newline
}

// Open creates or opens path, locks it, and calls read with each line that is
// not blank. The line is valid only during the call.
//
// A last line that has no newline and is not JSON was torn by a crash. It is
// given to mayBeTorn instead, and if that agrees the next Append overwrites it.
// Open itself changes nothing, so a file that read refuses stays as it was.
func Open(path string, read func(line []byte) error, mayBeTorn func(line []byte) bool) (*File, error) {
	if err := checkRegular(path); err != nil {
		return nil, err
	}
	file, err := outfile.Open(path, outfile.Kind{})
	if err != nil {
		return nil, err
	}
	f := &File{file: file}
	if err := f.load(io.NewSectionReader(file, 0, file.Size()), read, mayBeTorn); err != nil {
		file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file.Keep()
	return f, nil
}

// Read is Open for a file that another process may be writing. It takes no lock,
// and keeps nothing open.
func Read(path string, read func(line []byte) error, mayBeTorn func(line []byte) bool) error {
	if err := checkRegular(path); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := new(File).load(file, read, mayBeTorn); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// checkRegular refuses a pipe, a device or a folder. A missing file is fine.
func checkRegular(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: not a regular file; name a file on disk", path)
	}
	return nil
}

func (f *File) load(content io.Reader, read func([]byte) error, mayBeTorn func([]byte) bool) error {
	reader := bufio.NewReaderSize(content, 256<<10)
	for number := 1; ; number++ {
		raw, err := reader.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		line := bytes.TrimSpace(bytes.TrimPrefix(raw, []byte("\uFEFF")))
		// After a power cut, a file can end in zeros where its data never arrived.
		if last && !json.Valid(line) && mayBeTorn(bytes.TrimRight(line, "\x00")) {
			f.hasTornEnd = len(raw) > 0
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
	if err := f.Write(lines); err != nil {
		return err
	}
	return f.file.Sync() // outside the lock, so that concurrent appends share the wait
}

// Write is Append without the wait for the disk. The lines outlast a kill, but not a power cut.
func (f *File) Write(lines []byte) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hasTornEnd {
		if err := f.file.Truncate(f.size); err != nil {
			return err
		}
	}
	if f.lacksNewline {
		lines = append([]byte("\n"), lines...)
	}
	if _, err := f.file.Write(lines); err != nil {
		f.hasTornEnd = f.file.Truncate(f.size) != nil
		return fmt.Errorf("%w; make room, then resume", err)
	}
	f.size += int64(len(lines))
	f.hasTornEnd, f.lacksNewline = false, false
	return nil
}

// Close releases the file and its lock.
func (f *File) Close() error { return f.file.Close() }
