package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
)

// A Repository is where git keeps the state of one working tree.
type Repository struct {
	Top    string // of the working tree
	Dir    string // has its HEAD and index
	Common string // has the rest; it differs from Dir in a linked worktree
}

// At returns the repository whose working tree has its top at top.
func At(top string) (_ Repository, found bool) {
	dir, common := gitdir.Locate(top)
	// A run may have written .git, and pointed it at any folder.
	if dir == "" || Read(filepath.Join(dir, "HEAD")) == "" {
		return Repository{}, false
	}
	if objects, err := os.Stat(filepath.Join(common, "objects")); err != nil || !objects.IsDir() {
		return Repository{}, false
	}
	return Repository{Top: top, Dir: dir, Common: common}, true
}

// Around returns the repository that dir is in.
func Around(dir string) (_ Repository, found bool) {
	for ; ; dir = filepath.Dir(dir) {
		if repository, found := At(dir); found || dir == filepath.Dir(dir) {
			return repository, found
		}
	}
}

// Read returns the text of one of git's small files, or "".
func Read(path string) string {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return ""
	}
	defer root.Close()
	return fsutil.ReadSmall(root, filepath.Base(path))
}

// Shares reports whether name, a path in Common, is part of this working tree's state. It is not if
// it belongs to another worktree of the same repository.
func (r Repository) Shares(name string) bool {
	first, _, _ := strings.Cut(name, "/")
	if r.Dir == r.Common {
		return first != "worktrees"
	}
	if own := "worktrees/" + filepath.Base(r.Dir); first == "worktrees" {
		return name == first || fsutil.Within(name, own)
	}
	shared := []string{"config", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "reftable", "shallow"}
	return name != "logs/HEAD" && slices.Contains(shared, first)
}

// Tracked returns the paths in the index, sorted. Without git there are none.
func (p Program) Tracked(ctx context.Context, r Repository) []string {
	printed, _ := p.In(r.Dir).Run(ctx, "ls-files", "-z")
	return fields(printed)
}

// Uncommitted returns the paths that `git status` shows. A folder stands for all in it.
func (p Program) Uncommitted(ctx context.Context, r Repository) []string {
	git := p.In(r.Dir).inWorkTree(ctx, r.Top)
	printed, _ := git.Run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal", "--ignore-submodules=dirty")
	return parseStatus(printed)
}

// Staged returns the paths in the working tree of r that differ from its last commit, and are staged as they are.
func (p Program) Staged(ctx context.Context, r Repository) []string {
	git := p.In(r.Dir).inWorkTree(ctx, r.Top)
	printed, _ := git.Run(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	return parseStaged(printed)
}

// Ignores reports whether the rules of r ignore a folder of its working tree, in which nothing is tracked.
func (p Program) Ignores(ctx context.Context, r Repository, dir string) bool {
	git := p.In(r.Dir)
	git.WorkTree = r.Top
	_, err := git.Run(ctx, "check-ignore", "--quiet", dir)
	return err == nil
}

// Excludes returns the ignore patterns that hold before any .gitignore.
func (p Program) Excludes(ctx context.Context, r Repository) string {
	global := p.In(r.Dir).Line(ctx, "config", "--path", "core.excludesFile")
	if global == "" {
		settings := os.Getenv("XDG_CONFIG_HOME")
		if home, _ := os.UserHomeDir(); settings == "" {
			settings = filepath.Join(home, ".config")
		}
		global = filepath.Join(settings, "git", "ignore")
	}
	if !filepath.IsAbs(global) {
		global = filepath.Join(r.Top, global)
	}
	global, _ = filepath.EvalSymlinks(global)
	return Read(global) + "\n" + Read(filepath.Join(r.Common, "info", "exclude"))
}
