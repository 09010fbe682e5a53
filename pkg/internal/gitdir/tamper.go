package gitdir

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Tampers reports whether a change to name, a file in a git folder, could run code or redirect
// a push. It calls texts for the old and new content only if those matter. The content of a
// missing file is empty.
func Tampers(name string, texts func() (before, after string, known bool)) bool {
	parts := strings.Split(name, "/")
	folders, file := parts[:len(parts)-1], parts[len(parts)-1]
	if isHistory(folders) {
		return false
	}
	if slices.Contains(folders, "hooks") {
		return path.Ext(file) != ".sample"
	}
	if !slices.Contains([]string{"config", "config.worktree", "commondir"}, file) {
		return false
	}
	before, after, known := texts()
	if !known {
		return true
	}
	if file == "commondir" {
		isOfWorktree := len(folders) >= 2 && folders[len(folders)-2] == "worktrees"
		leadsBack := isOfWorktree && strings.TrimSpace(after) == "../.." // as `git worktree add` writes it
		return after != "" && !leadsBack
	}
	ofSubmodule := strings.HasPrefix(name, "modules/")
	return dangerousPart(before, ofSubmodule) != dangerousPart(after, ofSubmodule)
}

// isHistory reports whether the folders of a path lead to refs, reflogs or objects. A branch
// may be called config or hooks/x, and a submodule may be called refs.
func isHistory(folders []string) bool {
	i := slices.IndexFunc(folders, func(name string) bool { return name == "refs" || name == "logs" || name == "objects" })
	return i == 0 || i > 1 && slices.Contains(folders[i:], "refs")
}

// Controls returns the files and folders, existing or not, by which the checkout
// at top can make git run code or push elsewhere.
func Controls(top string) (paths []string) {
	dotGit := filepath.Join(top, ".git")
	folder := Of(top)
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
