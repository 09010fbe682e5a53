package change

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
)

// scan sorts all that differs in the copy into the change, and what stays behind.
func (p *privateCopy) scan(ctx context.Context, kept []string) (*scan, error) {
	p.isUnread = true
	diff, err := p.Diff(ctx, p.source, true)
	if err != nil {
		return nil, err
	}
	found := &scan{left: map[string]bool{}}
	if err := p.scanRepositories(ctx, diff, found); err != nil {
		return nil, err
	}
	for _, version := range found.versions {
		if version.Final && p.IsNamedIn(version.Path, version.Content) {
			found.faults = append(found.faults, version.Path+" is committed or staged with the path of the private copy, which "+
				"will be gone; make that path relative, or leave the file uncommitted")
		}
	}
	ordinary := slices.DeleteFunc(slices.Clone(diff.Changes), tree.Change.InGit)
	declared := declaredDependencies(ordinary, p.source.Entries)
	staged := stagedPaths(found.Repositories)
	ordinary, err = p.addOverlaid(ctx, ordinary, slices.Concat(kept, declared, staged))
	if err != nil {
		return nil, err
	}
	installed := installedAmong(declared, ordinary)

	parts := parts{kept: setOf(kept), installed: setOf(installed), staged: setOf(staged)}
	found.faults = append(found.faults, parts.hiddenIn(diff)...)
	var files, behind []tree.Change
	for _, change := range ordinary {
		if class, isPart := parts.classOf(change); isPart {
			files = append(files, withClass(change, class))
		} else {
			behind = append(behind, change)
		}
	}
	files, behind = sortOutFolders(files, behind)
	for _, change := range behind {
		top := p.ignoredTop(change.Path, diff.Now)
		found.left[top] = found.left[top] || touchesFile(change) && !isInCache(change.Path)
	}
	for _, name := range diff.Overlaid {
		if !parts.kept[name] && !parts.installed[name] && !diff.Now[name].Exists() { // it was removed
			found.left[name] = !isInCache(name)
		}
	}

	files, err = p.read(ctx, p.spareClosed(files, found))
	if err := found.noteUnreadable(err); err != nil {
		return nil, err
	}
	found.Bases = p.basesOf(files)
	found.Files = append(found.Files, files...)
	tree.Sort(found.Files)
	p.isUnread = false
	return found, nil
}

// parts holds the ignored paths that are part of a change, with all that is below them.
type parts struct{ kept, installed, staged map[string]bool }

func (p parts) classOf(change tree.Change) (_ tree.Class, isPart bool) {
	switch {
	case change.Old.Class == tree.Plain, change.New.Class == tree.Plain, p.staged[change.Path]:
		return tree.Plain, true
	case slices.Contains(strings.Split(change.Path, "/"), ".git"): // its settings could run code
		return 0, false
	case hasSelfOrParent(p.installed, change.Path): // Python trusts bytecode over its source, and makes it anew
		return tree.Bulk, !change.New.IsFile() || path.Base(path.Dir(change.Path)) != "__pycache__"
	case hasSelfOrParent(p.kept, change.Path):
		return tree.Ignored, true
	}
	return 0, false
}

// hiddenIn names the folders that cannot be read, though they may hold a part of the change.
func (p parts) hiddenIn(diff mirror.Diff) (faults []string) {
	kept := slices.Sorted(maps.Keys(p.kept))
	for _, name := range diff.Closed {
		_, isPart := p.classOf(tree.Change{Path: name, New: diff.Now[name]})
		if isPart || tree.Holds(kept, name) {
			faults = append(faults, "the folder "+name+" cannot be read; let its owner read and enter it, or remove it")
		}
	}
	return faults
}

func withClass(change tree.Change, class tree.Class) tree.Change {
	if change.Old.Exists() {
		change.Old.Class = class
	}
	if change.New.Exists() {
		change.New.Class = class
	}
	return change
}

// sortOutFolders lets a new folder follow what it holds: it is part of the change if
// anything in it is, and stays behind if it all does.
func sortOutFolders(files, behind []tree.Change) (newFiles, newBehind []tree.Change) {
	isNewFolder := func(change tree.Change) bool { return !change.Old.Exists() && change.New.Mode.IsDir() }
	withLeftovers := foldersAbove(behind)
	mayStay := func(change tree.Change) bool { return isNewFolder(change) && withLeftovers[change.Path] }
	withFiles := foldersAbove(slices.DeleteFunc(slices.Clone(files), mayStay))
	for _, change := range files {
		if !mayStay(change) || withFiles[change.Path] {
			newFiles = append(newFiles, change)
		}
	}
	for _, change := range behind {
		if !withFiles[change.Path] {
			newBehind = append(newBehind, change)
		} else if isNewFolder(change) {
			newFiles = append(newFiles, withClass(change, tree.Ignored))
		}
	}
	return newFiles, newBehind
}

// addOverlaid replaces what changes says of overlaid paths by a true comparison, for
// those that are wanted or that git no longer ignores.
func (p *privateCopy) addOverlaid(ctx context.Context, changes []tree.Change, wanted []string) ([]tree.Change, error) {
	unignored := map[string]bool{}
	for _, change := range changes {
		if change.New.Class == tree.Plain && change.New.IsFile() && p.IsOverlaid(change.Path) {
			unignored[change.Path] = true
			wanted = append(wanted, change.Path)
		}
	}
	compared := setOf(p.OverlaidParts(wanted))
	found, err := p.DiffOverlaid(ctx, compared, p.began)
	if err != nil {
		return nil, err
	}
	for i, change := range found {
		if unignored[change.Path] {
			found[i] = withClass(change, tree.Plain)
		}
	}
	changes = slices.DeleteFunc(changes, func(change tree.Change) bool {
		// A folder is made in the copy as soon as anything in it is written.
		return hasSelfOrParent(compared, change.Path) || change.New.Mode.IsDir() && p.IsOverlaid(change.Path)
	})
	return append(changes, found...), nil
}

// ignoredTop returns the highest folder above a path that git ignores, or else the path.
func (p *privateCopy) ignoredTop(name string, now tree.Entries) string {
	top := name
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		// A folder such as .pytest_cache ignores itself.
		ignoresItself := now[folder+"/.gitignore"].Class == tree.Ignored
		if now[folder].Class == tree.Bulk || p.Original(folder).Class == tree.Bulk || ignoresItself {
			top = folder
		}
	}
	return top
}

// read stores both sides of changes, and drops the files whose content is the same. With an
// unreadableError it still returns the other files.
func (p *privateCopy) read(ctx context.Context, changes []tree.Change) ([]tree.Change, error) {
	if err := p.Keep(ctx, changes); err != nil {
		return nil, err
	}
	if err := p.readOriginals(ctx, changes); err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change tree.Change) bool { return change.Old.Same(change.New) })
	return withoutUnreadable(changes)
}

// readOriginals fills in the old content of ignored files from the workspace, if it still has that.
func (p *privateCopy) readOriginals(ctx context.Context, changes []tree.Change) error {
	unread := slices.DeleteFunc(slices.Clone(changes), func(change tree.Change) bool { return change.Old.IsRestorable() })
	if len(unread) == 0 {
		return nil
	}
	folder, err := openFolder(p.Top)
	if err != nil {
		return err
	}
	defer folder.Root.Close()
	now, err := readPresent(ctx, p.Store, folder, unread)
	if err != nil {
		return fmt.Errorf("cannot read the workspace: %w", err)
	}
	for i, change := range changes {
		if present := now[change.Path]; !change.Old.IsRestorable() && isSameFile(folder, change, present) {
			changes[i].Old.Blob = present.Blob
		}
	}
	return nil
}

// isSameFile reports whether present is still the Old file of change. pnpm and uv link their files
// from a store, so an install anywhere else moves the change time of each.
func isSameFile(folder tree.Folder, change tree.Change, present tree.Entry) bool {
	stamp := present.Stamp
	if stamp.Changed != change.Old.Changed && tree.IsLinkedAt(folder.Root, change.Path) {
		stamp.Changed = change.Old.Changed
	}
	return present.IsFile() && stamp == change.Old.Stamp
}
