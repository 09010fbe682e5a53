package change

import (
	"context"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
)

// Uncommitted returns the paths in the workspace that differ from the last commit. It looks only
// once, so call it before anything is written there.
func (c *Change) Uncommitted(ctx context.Context) (paths []string) {
	repository, found := git.Around(c.top)
	if !found || c.branch != nil {
		return nil
	}
	if c.uncommitted == nil {
		c.uncommitted = setOf(findGit(c.origin).Uncommitted(ctx, repository))
	}
	own := c.origin.OwnBelow(c.origin.Dir())
	for name := range c.uncommitted {
		if inside, found := fsutil.Below(c.origin.Dir(), filepath.Join(repository.Top, name)); found && !own[inside] {
			paths = append(paths, inside)
		}
	}
	slices.Sort(paths)
	return paths
}

// wasUncommitted reports whether a path from the top of the repository differed from the last commit.
func (c *Change) wasUncommitted(ctx context.Context, name string) bool {
	if c.uncommitted == nil {
		c.Uncommitted(ctx)
	}
	return hasSelfOrParent(c.uncommitted, name)
}
