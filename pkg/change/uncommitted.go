package change

import (
	"context"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
)

// Uncommitted returns the paths that differ from the last commit. Call it before the work begins.
func (c *Change) Uncommitted(ctx context.Context) []string {
	c.uncommitted = c.listUncommitted(ctx)
	return c.uncommitted
}

// Discarded returns the paths of Uncommitted that the delivered change has put back to the last
// commit, or removed, as `git reset --hard` and `git clean` do. Only [Undo] still has their
// content.
func (c *Change) Discarded(ctx context.Context) (paths []string) {
	savesWork := func(r history.Repository) bool { return len(r.Refs)+len(r.Stashed) > 0 }
	if slices.ContainsFunc(c.contents().Repositories, savesWork) {
		return nil
	}
	earlier := setOf(c.uncommitted)
	for _, change := range c.contents().Files {
		if name := c.inWorkspace(change.Path); change.Old.IsFile() && hasSelfOrParent(earlier, name) {
			paths = append(paths, name)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	now := setOf(c.listUncommitted(ctx, c.uncommitted...))
	return slices.DeleteFunc(paths, func(name string) bool { return hasSelfOrParent(now, name) })
}

// listUncommitted may leave out the paths that are not among the given ones, if any are given.
func (c *Change) listUncommitted(ctx context.Context, among ...string) (paths []string) {
	repository, found := git.Around(c.top)
	if !found || c.branch != nil {
		return nil
	}
	var absolute []string
	for _, name := range among {
		absolute = append(absolute, filepath.Join(c.origin.Dir(), name))
	}
	own := c.origin.OwnBelow(c.origin.Dir())
	for _, name := range findGit(c.origin).Uncommitted(ctx, repository, absolute...) {
		if inside, found := fsutil.Below(c.origin.Dir(), filepath.Join(repository.Top, name)); found && !own[inside] {
			paths = append(paths, inside)
		}
	}
	return paths
}
