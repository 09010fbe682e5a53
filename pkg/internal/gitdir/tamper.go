package gitdir

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Tampers reports whether a change to name, a file in a git folder, could run code
// or redirect a push. It asks for the two texts only if they matter; that of a
// missing file is empty.
func Tampers(name string, texts func() (before, after string, known bool)) bool {
	folders := strings.Split(name, "/")
	file, folders := folders[len(folders)-1], folders[:len(folders)-1]
	ofSubmodule := strings.HasPrefix(name, "modules/")
	// A branch may have any name, and so may a submodule.
	isHistory := func(folder string) bool { return folder == "refs" || folder == "logs" || folder == "objects" }
	if i := slices.IndexFunc(folders, isHistory); i == 0 || i > 1 && slices.Contains(folders[i:], "refs") {
		return false
	}
	if slices.Contains(folders, "hooks") {
		return path.Ext(file) != ".sample"
	}
	if file != "config" && file != "config.worktree" && file != "commondir" {
		return false
	}
	before, after, known := texts()
	if file == "commondir" { // a new worktree's leads back to this folder
		return !known || after != "" && (strings.TrimSpace(after) != "../.." || len(folders) < 2 || folders[len(folders)-2] != "worktrees")
	}
	return !known || potent(before, ofSubmodule) != potent(after, ofSubmodule)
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
