package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"agentctl/pkg/internal/fsutil"
)

// countCommands notes that a command starts (1) or has ended (-1). A toolchain may
// record in the project where its cache is, and refuse to work with another. So while
// commands run such records name the sandbox's caches, and otherwise the user's.
func (s *linuxSandbox) countCommands(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wasIdle := s.running == 0
	s.running += change
	if s.options.ReadOnly || s.place.Mounted {
		return
	}
	for _, y := range s.layers {
		switch {
		case y.recordedIn == "" || y.shown == y.users:
		case wasIdle:
			relocateIn(s.place.Dir, y.recordedIn, y.path, y.shown)
		case s.running == 0:
			relocateIn(s.place.Dir, y.recordedIn, y.shown, y.path)
		}
	}
}

// relocateIn leaves the times of the file and its folder, by which make decides. If it
// fails, the toolchain says itself that the project must be installed again.
func relocateIn(dir, name, from, to string) {
	if path := filepath.Join(dir, name); realPath(path) != path {
		return
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return
	}
	defer file.Close()
	const maxSize = 16 << 20
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return
	}
	before, err := io.ReadAll(io.LimitReader(file, maxSize))
	after := fsutil.Relocate(string(before), from, to)
	if err != nil || after == string(before) {
		return
	}
	if _, err := file.WriteAt([]byte(after), 0); err == nil {
		_ = file.Truncate(int64(len(after)))
		_ = root.Chtimes(name, time.Time{}, info.ModTime())
	}
}
