// Package gitdir finds a checkout's git folder, and what in it can make git run
// code. It runs no git, which would obey that very folder.
package gitdir

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Of returns the folder that holds the history of the checkout whose top is top, or
// "". Whoever wrote the checkout chose where a .git file points, so a worktree or
// submodule counts only if its folder points back. The path top must have no links.
func Of(top string) string {
	dotGit := filepath.Join(top, ".git")
	if info, err := os.Lstat(dotGit); err != nil {
		return ""
	} else if info.IsDir() {
		return dotGit
	}
	target, isPointer := strings.CutPrefix(read(dotGit), "gitdir: ")
	own := resolve(top, target)
	if !isPointer || own == "" {
		return ""
	}
	if parent := filepath.Dir(own); filepath.Base(parent) == "worktrees" && resolve(own, read(filepath.Join(own, "gitdir"))) == dotGit {
		if common := filepath.Dir(parent); resolve(common, "objects") != "" {
			return common
		}
	}
	settings, _ := parse(read(filepath.Join(own, "config")))
	for _, s := range settings {
		if s.key() == "core.worktree" && resolve(own, s.value) == top {
			return own
		}
	}
	return ""
}

// Controls returns the files and folders, existing or not, by which the checkout
// at top can make git run code or push elsewhere.
func Controls(top string) (paths []string) {
	dotGit, folder := filepath.Join(top, ".git"), Of(top)
	if folder != dotGit {
		paths = append(paths, dotGit) // it says where the real folder is
	}
	if folder != "" {
		paths = append(paths, controlsIn(folder)...)
	}
	return paths
}

func controlsIn(folder string) (paths []string) {
	for _, name := range []string{"config", "config.worktree", "commondir", "hooks"} {
		paths = append(paths, filepath.Join(folder, name))
	}
	for _, worktree := range subfolders(filepath.Join(folder, "worktrees")) {
		paths = append(paths, filepath.Join(worktree, "config.worktree"), filepath.Join(worktree, "commondir"))
	}
	// A submodule's name may have slashes.
	for queue := subfolders(filepath.Join(folder, "modules")); len(queue) > 0; queue = queue[1:] {
		if _, err := os.Lstat(filepath.Join(queue[0], "HEAD")); err == nil {
			paths = append(paths, controlsIn(queue[0])...)
		} else {
			queue = append(queue, subfolders(queue[0])...)
		}
	}
	return paths
}

func subfolders(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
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

// resolve returns the real path of name from dir, or "" if it is missing.
func resolve(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	path, _ := filepath.EvalSymlinks(name)
	return path
}
