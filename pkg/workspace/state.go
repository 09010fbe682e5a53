package workspace

import (
	"fmt"
	"os"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/history"
)

// DefaultStateDir returns the Options.StateDir of the command: agentctl in
// $XDG_STATE_HOME or ~/.local/state, or else a private temporary folder. It makes the folder.
func DefaultStateDir() string {
	base := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); !filepath.IsAbs(base) && err == nil {
		base = filepath.Join(home, ".local", "state")
	}
	if dir := filepath.Join(base, "agentctl"); filepath.IsAbs(dir) && history.MakePrivate(dir) == nil {
		return dir
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("agentctl-state-%d", os.Getuid()))
}

// AddOwn adds to Options.Own.
func (w *Workspace) AddOwn(paths ...string) {
	w.own.Lock()
	defer w.own.Unlock()
	for _, path := range paths {
		if path == "" {
			continue
		}
		path, _ = filepath.Abs(path)
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, _ := filepath.EvalSymlinks(path)
		w.own.paths = append(w.own.paths, path, target)
	}
}

// OwnBelow returns the paths of Options.Own that lie in dir, relative to dir.
func (w *Workspace) OwnBelow(dir string) map[string]bool {
	w.own.Lock()
	defer w.own.Unlock()
	own := map[string]bool{}
	for _, path := range w.own.paths {
		if inside, found := fsutil.Below(dir, path); found {
			own[inside] = true
		}
	}
	return own
}

// isOwn reports whether a path of the workspace is, or is inside, one of the own files.
func (w *Workspace) isOwn(name string) bool {
	for own := range w.OwnBelow(w.dir) {
		if fsutil.Within(name, own) {
			return true
		}
	}
	return false
}
