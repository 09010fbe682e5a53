package sandbox

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"agentctl/pkg/internal/fsutil"
)

// A toolchain may record in the project where its cache is, and refuse to work with
// another, as pnpm does. So while any command runs such records name the sandbox's
// caches, and otherwise the user's. A rewrite changes the file's ctime, so nothing may
// take that for the time of an install.

func (s *linuxSandbox) commandStarted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running++
	if s.running == 1 {
		for _, ly := range s.recordedLayers() {
			relocateIn(s.place.Dir, ly.recordedIn, ly.path, ly.shownDir)
		}
	}
}

func (s *linuxSandbox) commandEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	if s.running == 0 {
		for _, ly := range s.recordedLayers() {
			relocateIn(s.place.Dir, ly.recordedIn, ly.shownDir, ly.path)
		}
	}
}

// recordedLayers returns the caches that have moved, and whose records we can rewrite.
func (l *layout) recordedLayers() (layers []layer) {
	if l.options.ReadOnly || l.place.Mounted {
		return nil
	}
	for _, ly := range l.layers {
		if ly.recordedIn != "" && !ly.isOverlay() {
			layers = append(layers, ly)
		}
	}
	return layers
}

// relocateIn replaces the path from by to in the file name of dir. It keeps the
// modification times of the file and its folder, by which make decides. If it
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
	if err != nil {
		return
	}
	after := fsutil.Relocate(string(before), from, to)
	if after == string(before) {
		return
	}
	if _, err := file.WriteAt([]byte(after), 0); err == nil {
		_ = file.Truncate(int64(len(after)))
		_ = root.Chtimes(name, time.Time{}, info.ModTime())
	}
}
