package change

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// A scan is a change as it was read from its site. The class of a file says why it is
// part of it: Plain, Ignored if it was kept by name, Bulk if it is an installed
// dependency, and Git or Object in a new repository.
type scan struct {
	history.Contents
	// versions are the files and messages that it commits or stages.
	versions []git.Version
	// stashed are those in its stashes, by their paths in their repository.
	stashed []git.Version
	// sideBranches have new commits, and are not checked out.
	sideBranches []string
	// left holds the paths that were changed and stay behind, each with whether that is more than caches.
	left map[string]bool
	// faults say what about it can never be delivered.
	faults []string
}

// Scan stops the jobs that run in the Checkout, and reads the change as it is now.
func (c *Change) Scan(ctx context.Context) error {
	if c.site == nil {
		return nil
	}
	if c.work != nil {
		c.work.StopJobs()
	}
	found, err := c.site.scan(ctx, c.keptPaths())
	if err != nil {
		return fmt.Errorf("cannot tell what the run has changed: %w", err)
	}
	c.restrictToBranch(found)
	c.noteAddedByChecks(found)
	c.found = found
	found.faults = slices.Concat(found.faults, c.halfCheckouts(ctx), c.discardedOfGroup(ctx))
	return nil
}

// keptPaths returns the paths that tools have made part of the change, even if git ignores them.
func (c *Change) keptPaths() (kept []string) {
	if c.work == nil {
		return nil
	}
	for _, name := range c.work.Kept() {
		kept = append(kept, c.fromTop(name))
	}
	return kept
}

// contents returns what the last Scan found.
func (c *Change) contents() history.Contents {
	if c.found == nil {
		return history.Contents{}
	}
	return c.found.Contents
}

// IsEmpty reports whether the last Scan found no work, other than what checks wrote.
func (c *Change) IsEmpty() bool {
	contents := c.contents()
	isWork := func(change tree.Change) bool { return !c.isByChecks(change) }
	return len(contents.Repositories) == 0 && !slices.ContainsFunc(contents.Files, isWork)
}

// Files returns the files that the last Scan found, sorted by path.
func (c *Change) Files() []workspace.Change {
	files := []workspace.Change{}
	for _, change := range c.contents().Files {
		switch class := change.Class(); {
		case class == tree.Bulk:
			files = c.appendInstalled(files, change)
		case !change.InGit() && touchesFile(change):
			files = append(files, workspace.Change{
				Path:    c.inWorkspace(change.Path),
				Status:  statusOf(change),
				Ignored: class == tree.Ignored,
			})
		}
	}
	return files
}

// appendInstalled lists a folder of dependencies once, at the first change in it.
func (c *Change) appendInstalled(files []workspace.Change, change tree.Change) []workspace.Change {
	folder, _ := dependencyFolder(change.Path)
	listed := workspace.Change{Path: c.inWorkspace(folder), Status: workspace.Modified, Ignored: true}
	if slices.ContainsFunc(files, func(file workspace.Change) bool { return file.Path == listed.Path }) {
		return files
	}
	if change.Path == folder && !change.Old.Exists() {
		listed.Status = workspace.Added
	}
	return append(files, listed)
}

func touchesFile(change tree.Change) bool { return change.Old.IsFile() || change.New.IsFile() }

func statusOf(change tree.Change) workspace.Status {
	switch {
	case !change.Old.Exists(), change.New.IsFile() && !change.Old.IsFile():
		return workspace.Added
	case !change.New.Exists(), change.Old.IsFile() && !change.New.IsFile():
		return workspace.Deleted
	}
	return workspace.Modified
}

// Left returns what was changed in the private copy, and is no part of the change. A path in an
// ignored folder is named by that folder. Notable is the same without caches.
func (c *Change) Left() (all, notable []string) {
	if c.found == nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(c.found.left)) {
		all = append(all, c.inWorkspace(name))
		if c.found.left[name] {
			notable = append(notable, c.inWorkspace(name))
		}
	}
	return all, notable
}

// Stashes returns the subjects of the stashes that the change adds. One may hold the user's
// uncommitted work.
func (c *Change) Stashes() (subjects []string) {
	for _, r := range c.contents().Repositories {
		for _, stash := range r.Stashed {
			subjects = append(subjects, stash.Subject)
		}
	}
	return subjects
}

// UncheckedBranches returns the branches whose new commits the checks have not run on, since the
// work has left another one checked out. Without checks there are none.
func (c *Change) UncheckedBranches() []string {
	if c.found == nil || len(c.options.Checks) == 0 {
		return nil
	}
	return c.found.sideBranches
}

func isInCache(name string) bool { return slices.ContainsFunc(strings.Split(name, "/"), isCache) }

// isCache reports whether a file or folder of this name is a tool's cache. Leaving one behind needs no warning.
func isCache(name string) bool {
	if strings.Contains(strings.ToLower(name), "cache") {
		return true
	}
	// .modules.yaml is pnpm's note of where its cache is, which the sandbox rewrites.
	names := []string{".coverage", ".gradle", ".hypothesis", ".modules.yaml", ".nyc_output", ".turbo", ".vite", ".vite-temp"}
	extensions := []string{".pyc", ".tsbuildinfo"}
	return slices.Contains(names, name) || slices.Contains(extensions, path.Ext(name))
}

// fingerprint is the same for two contents that lead to the same files and refs.
func fingerprint(contents history.Contents) string {
	var text []byte
	for _, change := range contents.Files {
		text = fmt.Appendf(text, "%q %o %x\n", change.Path, change.New.Mode, change.New.Sum)
		if change.New.Sum == (tree.Sum{}) && change.New.IsFile() {
			text = fmt.Appendln(text, change.New.Stamp)
		}
	}
	return string(text) + gitFingerprint(contents)
}

func gitFingerprint(contents history.Contents) string {
	var text []byte
	for _, r := range contents.Repositories {
		text = fmt.Appendln(text, r.Top, r.Refs, r.Index, r.Stashed, r.Dropped, fingerprint(history.Contents{Files: r.Operation}))
	}
	return string(text)
}
