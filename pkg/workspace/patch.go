package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/tree"
)

// CanPatch reports whether git, which makes patches, is installed.
func (w *Workspace) CanPatch() bool { return w.git() != "" }

// listed returns the changes that Finish found and git would show.
func (c *Checkpoint) listed() []tree.Change {
	shown := map[string]bool{}
	for _, change := range c.described {
		shown[change.Path] = change.Listed()
	}
	return slices.DeleteFunc(slices.Clone(c.final), func(change tree.Change) bool { return !shown[change.Path] })
}

// Patch returns the Listed changes that Finish found, for `git apply`. Its paths
// lead from the top of the repository, and its hunks hold the files' own bytes.
func (c *Checkpoint) Patch(ctx context.Context) ([]byte, error) {
	var sides [2][]git.File
	for _, change := range c.listed() {
		for i, entry := range []tree.Entry{change.Old, change.New} {
			if entry.IsFile() {
				sides[i] = append(sides[i], git.File{
					Path: path.Join(c.before.Rules.Prefix, change.Path), Mode: entry.Mode, Size: entry.Size,
					WriteTo: func(w io.Writer) error { return c.store.CopyTo(w, entry) },
				})
			}
		}
	}
	if len(sides[0])+len(sides[1]) == 0 {
		return nil, nil
	}
	patch, err := c.listing.Git.Diff(ctx, sides[0], sides[1])
	if err != nil {
		return nil, fmt.Errorf("cannot make the patch: %w", err)
	}
	return patch, nil
}

// KeepPatch saves the Patch beside the checkpoint, and returns its path. If none
// can be made, that is of a folder with the files that were added or modified.
func (c *Checkpoint) KeepPatch(ctx context.Context, runID string) (string, error) {
	name, err := c.state.PatchPath(runID)
	if err != nil {
		return "", err
	}
	if patch, err := c.Patch(ctx); err == nil {
		return name + ".patch", os.WriteFile(name+".patch", patch, 0o600)
	}
	if err := os.Mkdir(name, 0o700); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(name)
	if err != nil {
		return "", err
	}
	var files []tree.Change
	for _, change := range c.listed() {
		if change.New.IsFile() && change.New.Whole() {
			files = append(files, tree.Change{Path: change.Path, New: change.New})
		}
	}
	return name, errors.Join(c.store.Write(tree.Folder{Root: root}, files), root.Close())
}
