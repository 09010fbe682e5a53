package secret

import (
	"os"
	"path/filepath"

	"agentctl/pkg/internal/gitdir"
)

// trackedFiles tells which files git tracks. It reads each index once, and runs no git.
type trackedFiles struct {
	searched map[string]bool // folders
	files    map[string]bool
}

func newTrackedFiles() *trackedFiles {
	return &trackedFiles{searched: map[string]bool{}, files: map[string]bool{}}
}

func (t *trackedFiles) has(file string) bool {
	for dir := filepath.Dir(file); !t.searched[dir]; dir = filepath.Dir(dir) {
		t.searched[dir] = true
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		for _, entry := range gitdir.Index(dir) {
			if isSettings(entry.Name) {
				t.files[filepath.Join(dir, entry.Name)] = true
			}
		}
		break
	}
	return t.files[file]
}
