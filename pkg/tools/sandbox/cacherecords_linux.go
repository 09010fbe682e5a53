package sandbox

import (
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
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
			s.relocateRecords(ly, ly.path, ly.shownDir)
		}
	}
}

func (s *linuxSandbox) commandEnded() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
	if s.running == 0 {
		for _, ly := range s.recordedLayers() {
			s.relocateRecords(ly, ly.shownDir, ly.path)
		}
	}
}

// recordedLayers returns the caches that have moved, and whose records we can rewrite.
func (l *layout) recordedLayers() (layers []layer) {
	if l.options.ReadOnly {
		return nil
	}
	for _, ly := range l.layers {
		if ly.recordedIn != "" && !ly.isOverlay() {
			layers = append(layers, ly)
		}
	}
	return layers
}

// relocateRecords replaces the path from by to in the record of each project in the workspace.
// If that fails, the toolchain says itself that the project must be installed again.
func (s *linuxSandbox) relocateRecords(ly layer, from, to string) {
	if s.hasNoRecords[ly.recordedIn] && isEmptyFolder(ly.ownDir) { // only an install makes one, and that fills the cache
		return
	}
	root, err := s.openWorkspace()
	if err != nil {
		return
	}
	defer root.Close()
	records := findRecords(os.DirFS(root.Name()), ly.recordedIn) // root.FS would stat every file
	s.hasNoRecords[ly.recordedIn] = len(records) == 0
	for _, name := range records {
		relocateIn(root, name, from, to)
	}
}

func isEmptyFolder(dir string) bool {
	entries, err := os.ReadDir(dir)
	return err == nil && len(entries) == 0
}

// openWorkspace opens the files that commands work on.
func (l *layout) openWorkspace() (*os.Root, error) {
	if l.place.Root == nil {
		return os.OpenRoot(l.place.Dir)
	}
	inside, _ := fsutil.Below(l.place.Copy, l.place.Dir)
	return l.place.Root.OpenRoot(inside)
}

// findRecords returns the plain files named record, such as node_modules/.modules.yaml, in the
// workspace and its nearer subfolders. It runs around every command, so it does not search them all.
func findRecords(files fs.FS, record string) (found []string) {
	const maxDepth = 3
	installed := path.Dir(record)
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || name == "." {
			return nil //nolint:nilerr // what cannot be listed is passed over
		}
		if entry.Name() == installed {
			candidate := path.Join(path.Dir(name), record)
			if info, err := fs.Lstat(files, candidate); err == nil && info.Mode().IsRegular() {
				found = append(found, candidate)
			}
			return fs.SkipDir
		}
		if entry.Name() == ".git" || strings.Count(name, "/") == maxDepth {
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// relocateIn replaces the path from by to in a file. It keeps the modification times of
// the file and its folder, by which make decides.
func relocateIn(root *os.Root, name, from, to string) {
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
