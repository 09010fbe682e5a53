package fsutil

import (
	"os"
	"path/filepath"
)

// RepositoryTop returns the nearest folder at or above dir that has a .git.
func RepositoryTop(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if top == filepath.Dir(top) {
			return dir, false
		}
	}
}
