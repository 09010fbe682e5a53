package change

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// SecretsIn returns the kinds of the known secrets that a patch of the change holds.
func (c *Change) SecretsIn(patch []byte) []string { return c.origin.Secrets().Known(string(patch)) }

// patched returns the files that a patch holds: those that git does not ignore.
func (c *Change) patched() []tree.Change {
	return slices.DeleteFunc(slices.Clone(c.contents().Files), func(change tree.Change) bool {
		return change.Class() != tree.Plain || !touchesFile(change)
	})
}

// Patch returns the files of the change that git does not ignore, for `git apply`. Its
// paths lead from the top of the repository, and its hunks hold the files' own bytes.
func (c *Change) Patch(ctx context.Context) ([]byte, error) {
	repository, _ := git.Around(c.top)
	top, prefix := repository.Top, "."
	if site, isOpen := c.site.(*inPlace); isOpen { // the run may have removed its repository
		top = site.listing.Repository.Top
	}
	if c.options.Live && top != "" {
		prefix, _ = fsutil.Below(top, c.top)
	}
	var before, after []git.File
	for _, change := range c.patched() {
		before = c.appendFile(before, path.Join(prefix, change.Path), change.Old)
		after = c.appendFile(after, path.Join(prefix, change.Path), change.New)
	}
	if len(before)+len(after) == 0 {
		return nil, nil
	}
	patch, err := findGit(c.origin).Diff(ctx, repository, before, after)
	if err != nil {
		return nil, fmt.Errorf("cannot make the patch: %w", err)
	}
	return patch, nil
}

// SavePatch saves the Patch in the state folder under a name, and returns its path. If no patch can
// be made, it saves the added and modified files in a folder, and returns the path of that.
func (c *Change) SavePatch(ctx context.Context, name string) (string, error) {
	target, err := c.state.PatchPath(name)
	if err != nil {
		return "", err
	}
	patch, err := c.Patch(ctx)
	if err != nil {
		return target, c.writeNewFiles(target)
	}
	return target + ".patch", os.WriteFile(target+".patch", patch, 0o600)
}

// writeNewFiles makes the folder dir, with the files that a patch would add or modify.
func (c *Change) writeNewFiles(dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	var files []tree.Change
	for _, change := range c.patched() {
		if change.New.IsFile() {
			files = append(files, tree.Change{Path: change.Path, New: change.New})
		}
	}
	return c.state.writeFiles(dir, files)
}

func (c *Change) appendFile(files []git.File, name string, entry tree.Entry) []git.File {
	if !entry.IsFile() {
		return files
	}
	writeTo := func(w io.Writer) error { return c.store.CopyTo(w, entry) }
	return append(files, git.File{Path: name, Mode: entry.Mode, Size: entry.Size, WriteTo: writeTo})
}
