package change

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// ErrMisfit is in the error for a [Portable] that cannot be made in this workspace.
var ErrMisfit = errors.New("does not fit the workspace")

// ErrPartial is in the error for a [Portable] that takes away uncommitted work, and lacks parts
// that may hold it.
var ErrPartial = errors.New("lacks parts that may hold uncommitted work")

// Import makes p in the private copy, before any other work there, and then scans. From
// then on p is part of the change, and judged with it. What the workspace has already is
// passed over. After an error the change can only be closed.
func (c *Change) Import(ctx context.Context, p Portable) error {
	private, isCopy := c.site.(*privateCopy)
	if !isCopy {
		return errors.New("a change can be imported only into a private copy")
	}
	err := c.importInto(ctx, private, p)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		c.found = nil
		return fmt.Errorf("%w (%s)", ErrMisfit, err.Error())
	}
	if paths := c.endangered(ctx, p.Lacks); len(paths) > 0 {
		c.found = nil
		return fmt.Errorf("%w (%s), and would remove that from %s", ErrPartial, someOf(p.Lacks), someOf(paths))
	}
	return nil
}

// endangered returns the paths whose uncommitted content may be only in the parts that an imported
// change lacks. Nobody could make those again.
func (c *Change) endangered(ctx context.Context, lacks []string) (paths []string) {
	if len(lacks) == 0 {
		return nil
	}
	if slices.Contains(lacks, lacksGit) { // what looks like an edit may follow a stash
		return c.replacedUncommitted(ctx)
	}
	c.Uncommitted(ctx)
	return c.Discarded(ctx)
}

func (c *Change) importInto(ctx context.Context, private *privateCopy, p Portable) (err error) {
	var plan history.Contents
	if plan.Files, err = c.planImport(ctx, p.Files); err != nil {
		return err
	}
	if plan.Repositories, err = c.planCommits(ctx, p.Commits); err != nil {
		return err
	}
	if err := c.writeToCopy(ctx, private, plan); err != nil {
		return err
	}
	if err := c.Scan(ctx); err != nil {
		return err
	}
	return c.checkImported(plan.Files)
}

// checkImported returns an error if the scan has not found just the files that were planned.
func (c *Change) checkImported(plan []tree.Change) error {
	isPlanned := map[string]bool{}
	for _, change := range plan {
		isPlanned[change.Path] = true
	}
	isJudged := map[string]bool{}
	for _, change := range c.patched() {
		isJudged[change.Path] = true
		if !isPlanned[change.Path] && !change.New.Exists() { // a file has taken the place of its folder
			return fmt.Errorf("%s is in the way", c.inWorkspace(change.Path))
		}
	}
	for _, change := range plan {
		// An ignored file would be there for the model's commands to run, and nobody would judge it.
		if !isJudged[change.Path] {
			return errIgnored(change.Path)
		}
	}
	return nil
}

func errIgnored(name string) error { return fmt.Errorf("%q is ignored here, or the run's own", name) }

// replacedUncommitted returns the uncommitted files that the change edits or removes, those of
// submodules included. Call it before the delivery.
func (c *Change) replacedUncommitted(ctx context.Context) (paths []string) {
	listed := map[git.Repository]map[string]bool{}
	for _, change := range c.contents().Files {
		file := filepath.Join(c.top, change.Path)
		repository, found := git.Around(filepath.Dir(file))
		if !found || !change.Old.IsFile() || c.branch != nil {
			continue
		}
		if listed[repository] == nil {
			listed[repository] = setOf(findGit(c.origin).Uncommitted(ctx, repository))
		}
		if name, _ := fsutil.Below(repository.Top, file); hasSelfOrParent(listed[repository], name) {
			paths = append(paths, c.inWorkspace(change.Path))
		}
	}
	return paths
}

// planImport returns what files do to the workspace as the change found it. A patch knows only the
// lines around each edit, so files that were kept here are merged from their record if they can be.
func (c *Change) planImport(ctx context.Context, files []PortableFile) ([]tree.Change, error) {
	lacking := slices.DeleteFunc(slices.Clone(files), c.has)
	if kept := c.findKept(lacking); kept != nil {
		if plan, fits := c.mergeWithOriginals(ctx, kept); fits {
			return plan, nil
		}
	}
	return c.planPatches(ctx, files)
}

// findKept returns the changes that files stand for, from the newest kept record that has them all,
// or nil. That may be another run's, so nothing else is taken from it.
func (c *Change) findKept(files []PortableFile) []tree.Change {
	if len(files) == 0 {
		return nil
	}
	isWanted := map[PortableFile]bool{}
	for _, file := range files {
		isWanted[file.outline()] = true
	}
	for record := range c.loadRecords(func(record *history.Record) bool { return record.Kept }) {
		changes := slices.DeleteFunc(plainFiles(record), func(change tree.Change) bool { return !isWanted[outlineOf(change)] })
		if len(changes) == len(files) {
			return changes
		}
	}
	return nil
}

// fittedPatch returns the patch of file, ready for git to apply to original.
func (c *Change) fittedPatch(file PortableFile, original tree.Entry) (string, error) {
	content, err := readOrEmpty(c.store, original)
	if err != nil {
		return "", err
	}
	patch := string(file.Patch)
	hasChanged := stateName(original) != file.Old
	if hasChanged && (file.Ambiguous || git.IsAmbiguous(patch, content)) {
		return "", errors.New("it has changed, and the lines around an edit are not enough to find its place")
	}
	return git.JoinHunks(patch, content)
}

// planPatches returns what the patches of files do to the workspace as the change found it.
func (c *Change) planPatches(ctx context.Context, files []PortableFile) ([]tree.Change, error) {
	var originals []git.File
	var patch strings.Builder
	results := tree.Entries{}
	for _, file := range files {
		name := string(file.Path)
		original := c.site.original(name)
		if original.IsFile() && original.Class != tree.Plain { // a patch could copy its content
			return nil, errIgnored(name)
		}
		if !c.has(file) {
			fitted, err := c.fittedPatch(file, original)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			originals = c.appendFile(originals, name, original)
			patch.WriteString(fitted)
			results[name] = tree.Entry{}
		}
	}
	if len(results) == 0 {
		return nil, nil
	}
	patched, err := findGit(c.origin).Patch(ctx, originals, patch.String())
	if err != nil {
		return nil, err
	}
	for _, file := range patched {
		if _, isListed := results[file.Path]; !isListed {
			return nil, fmt.Errorf("a patch writes %q, which it is not listed under", file.Path)
		}
		entry := tree.Entry{Class: tree.Plain, Mode: modeAfter(c.site.original(file.Path), file.Mode)}
		if err := c.store.Put(&entry, file.Content); err != nil {
			return nil, err
		}
		results[file.Path] = entry
	}
	var plan []tree.Change
	for name, entry := range results {
		original := c.site.original(name)
		if stateName(entry) == stateName(original) {
			continue
		}
		plan = append(plan, tree.Change{Path: name, Old: original, New: entry})
	}
	// A patch does not say that a folder takes the place of a file.
	holdsFiles := foldersAbove(slices.DeleteFunc(slices.Clone(plan), func(change tree.Change) bool { return !change.New.Exists() }))
	for i, change := range plan {
		if !change.New.Exists() && holdsFiles[change.Path] {
			plan[i].New = tree.Entry{Class: tree.Plain, Mode: fs.ModeDir | 0o755}
		}
	}
	tree.Sort(plan)
	return plan, nil
}

// modeAfter keeps the bits of a file's mode that a patch does not hold.
func modeAfter(original tree.Entry, patched fs.FileMode) fs.FileMode {
	const known = fs.ModeType | 0o100
	if original.IsFile() && original.Mode&known == patched&known {
		return original.Mode
	}
	return patched
}

func (c *Change) planCommits(ctx context.Context, commits *PortableCommits) ([]history.Repository, error) {
	if commits == nil {
		return nil, nil
	}
	if !commits.IsPortable() {
		return nil, errors.New("it does more to git than to commit, tag, stage and stash")
	}
	r := history.Repository{Top: ".", Change: commits.Change, Objects: tree.Entry{Class: tree.Git}}
	if err := c.store.Put(&r.Objects, commits.Pack); err != nil {
		return nil, err
	}
	plan, err := c.plan(ctx, history.Contents{Repositories: []history.Repository{r}})
	return plan.Repositories, err
}

// Lacks reports whether p has commits, or a file that the workspace does not have like that.
func (c *Change) Lacks(p Portable) bool {
	return p.Commits != nil || slices.ContainsFunc(p.Files, func(file PortableFile) bool { return !c.has(file) })
}

// has reports whether the workspace, as the change found it, has the new state of file.
func (c *Change) has(file PortableFile) bool {
	return stateName(c.site.original(string(file.Path))) == file.New
}
