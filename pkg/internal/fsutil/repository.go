package fsutil

import (
	"io"
	"os"
	"path/filepath"
	"strings"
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

// Branch returns the branch that is checked out at top, or "". It runs no git,
// which would obey the repository's settings.
func Branch(top string) string {
	gitDir := filepath.Join(top, ".git")
	if linked, ok := strings.CutPrefix(firstLine(top, ".git"), "gitdir: "); ok {
		if gitDir = linked; !filepath.IsAbs(linked) {
			gitDir = filepath.Join(top, linked)
		}
	}
	branch, ok := strings.CutPrefix(firstLine(gitDir, "HEAD"), "ref: refs/heads/")
	if !ok || branch == ".invalid" { // what HEAD says where the refs are in a table
		return ""
	}
	return branch
}

func firstLine(dir, name string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	file, _, err := OpenRegular(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 4096))
	line, _, _ := strings.Cut(string(start), "\n")
	return strings.TrimSpace(line)
}
