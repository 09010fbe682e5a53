package workspace

import (
	"context"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
)

// Branch returns the git branch that is checked out, or "" if there is none.
func (w *Workspace) Branch() (name string, inRepository bool) {
	repository, found := git.Around(w.Original().dir)
	if !found {
		return "", false
	}
	return strings.TrimPrefix(git.Branch(repository.Dir), "refs/heads/"), true
}

// Tracks reports whether git is known to track the file at name, a path in the original workspace.
func (w *Workspace) Tracks(ctx context.Context, name string) bool {
	if !filepath.IsLocal(name) {
		return false
	}
	file := filepath.Join(w.Original().dir, name)
	repository, found := git.Around(filepath.Dir(file))
	inside, isInside := fsutil.Below(repository.Top, file)
	if !found || !isInside {
		return false
	}
	command := git.Find(w.Original().dir).In(repository.Dir)
	return command.Line(ctx, "ls-files", "--", ":(top,literal)"+inside) != ""
}
