// Package gitdir reads a checkout's git folder without running git, which would obey the
// settings and hooks in that very folder.
//
// [Top] finds the checkout around a folder, and [Locate] finds its git folder. [Of] is Locate
// for a caller that will grant access to the result. [Controls] and [Tampers] say which files
// and edits there could make git run code, and [Index] lists the tracked files.
//
// A git setting that a run may safely write goes in harmlessKeys, in config.go.
package gitdir

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Top returns the nearest folder at or above dir that has a .git. If there is none, it returns dir.
func Top(dir string) (top string, found bool) {
	for top = dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top, true
		}
		if top == filepath.Dir(top) {
			return dir, false
		}
	}
}

// Locate returns the git folders of the checkout at top, or "" if there are none. The folder
// own has its HEAD and index, and common has the rest. They differ only in a linked worktree.
// Like git, Locate believes whatever a .git file says.
func Locate(top string) (own, common string) {
	own = filepath.Join(top, ".git")
	if target, isPointer := ParsePointer(top, read(own)); isPointer {
		own = target
	}
	own, err := filepath.EvalSymlinks(own)
	if err != nil {
		return "", ""
	}
	return own, absolute(own, read(filepath.Join(own, "commondir")))
}

// ParsePointer returns the folder that is named by text, the content of a .git file in top.
// Linked worktrees and submodules have such a file in place of a .git folder.
func ParsePointer(top, text string) (target string, isPointer bool) {
	target, isPointer = strings.CutPrefix(text, "gitdir:")
	if !isPointer {
		return "", false
	}
	return absolute(top, strings.TrimSpace(target)), true
}

// Of returns the folder that holds the history of the checkout at top, or "". Whoever wrote
// the checkout chose where a .git file points, so a worktree or submodule counts only if its
// git folder points back at it. The path top must have no links.
func Of(top string) string {
	dotGit := filepath.Join(top, ".git")
	info, err := os.Lstat(dotGit)
	if err != nil {
		return ""
	}
	if info.IsDir() {
		return dotGit
	}
	own, _ := Locate(top)
	if own == "" {
		return ""
	}
	if common, isWorktree := worktreeParent(own, dotGit); isWorktree {
		return common
	}
	settings, _ := parse(read(filepath.Join(own, "config")))
	for _, s := range settings {
		if s.key() == "core.worktree" && resolve(own, s.value) == top { // as a submodule's config says
			return own
		}
	}
	return ""
}

// worktreeParent returns COMMON if own is COMMON/worktrees/NAME and points back at dotGit.
func worktreeParent(own, dotGit string) (common string, found bool) {
	worktrees := filepath.Dir(own)
	common = filepath.Dir(worktrees)
	pointsBack := resolve(own, read(filepath.Join(own, "gitdir"))) == dotGit
	return common, filepath.Base(worktrees) == "worktrees" && pointsBack && resolve(common, "objects") != ""
}

// read returns the trimmed start of a file, and never waits on a pipe.
func read(path string) string {
	const maxSize = 1 << 20
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, maxSize))
	return strings.TrimSpace(string(content))
}

// absolute returns the path that name means in dir.
func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// resolve is absolute with links followed. It returns "" if the path is missing.
func resolve(dir, name string) string {
	path, _ := filepath.EvalSymlinks(absolute(dir, name))
	return path
}
