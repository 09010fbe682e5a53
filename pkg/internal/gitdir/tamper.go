package gitdir

import (
	"path"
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
