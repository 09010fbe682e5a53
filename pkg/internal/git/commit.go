package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// A Draft is a commit to be made.
type Draft struct {
	// Its tree is that of the commit Base, less Removed, plus the Written files, which are in Dir.
	Base             string
	Dir              string
	Removed, Written []string

	Parent, Message string
}

// Commit makes the commit d, and returns its id. If the tree equals that of d.Parent, it makes none
// and returns d.Parent. It runs no hook and signs nothing. c.Index must name a scratch file.
func (c Command) Commit(ctx context.Context, d Draft) (string, error) {
	c = c.inWorkTree(ctx, d.Dir)
	c.settings = append(c.settings, "core.splitIndex=false", "core.sparseCheckout=false", "core.safecrlf=false")
	if _, err := c.Run(ctx, "read-tree", d.Base); err != nil {
		return "", err
	}
	if _, err := c.withStdin(asFields(d.Removed)).Run(ctx, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	if err := c.refuseFilters(ctx, d.Written); err != nil {
		return "", err
	}
	if _, err := c.withStdin(asFields(d.Written)).Run(ctx, "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	tree, err := c.Run(ctx, "write-tree")
	if err != nil {
		return "", err
	}
	tree = strings.TrimSpace(tree)
	if tree == c.Line(ctx, "rev-parse", d.Parent+"^{tree}") {
		return d.Parent, nil
	}
	commit, err := c.withIdentity(ctx).withStdin(d.Message).Run(ctx, "commit-tree", tree, "-p", d.Parent)
	return strings.TrimSpace(commit), err
}

// refuseFilters returns an error if a file needs a filter, as those of LFS and git-crypt do. No
// filter runs here, so the file would be committed raw.
func (c Command) refuseFilters(ctx context.Context, names []string) error {
	listed, err := c.withStdin(asFields(names)).Run(ctx, "check-attr", "-z", "--stdin", "filter")
	for _, file := range parseFilters(listed) {
		err = errors.Join(err, fmt.Errorf("%s needs git's filter %q, which is never run here", file.path, file.filter))
	}
	return err
}

// withIdentity returns c with the user's name and address, or ours if git knows none.
func (c Command) withIdentity(ctx context.Context) Command {
	for _, variable := range os.Environ() {
		if strings.HasPrefix(variable, "GIT_AUTHOR_") || strings.HasPrefix(variable, "GIT_COMMITTER_") {
			c.variables = append(c.variables, variable)
		}
	}
	if c.Line(ctx, "var", "GIT_AUTHOR_IDENT") == "" || c.Line(ctx, "var", "GIT_COMMITTER_IDENT") == "" {
		c.settings = append(c.settings, "user.name=agentctl", "user.email=agentctl@localhost")
	}
	return c
}

// IndexUpdates returns the updates that take an index from one commit to another.
func (c Command) IndexUpdates(ctx context.Context, from, to string) ([]Update, error) {
	listed, err := c.Run(ctx, "diff-tree", "-z", "-r", "--no-renames", from, to)
	return parseDiff(listed), err
}
