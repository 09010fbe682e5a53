package git

import (
	"context"
	"slices"
)

// Holdings are the versions of files that a repository has around a change.
type Holdings struct {
	// Committed are those of the commit that was checked out before it.
	Committed []Version
	// Removed are those that it takes out of the index, or drops with a stash.
	Removed []Version
	// Held are those that are staged after it, or in its commits and stashes.
	Held []Version
}

// Holdings reads what bears on paths, and on the stashes that change drops. The change need not have
// been made, but its objects must be there.
func (c Command) Holdings(ctx context.Context, change Change, paths []string) (h Holdings, err error) {
	for _, stash := range change.Dropped {
		versions, err := c.StashVersions(ctx, checkoutOf(stash.Commit+"^"), []Stash{stash})
		if err != nil {
			return h, err
		}
		h.Removed = append(h.Removed, slices.DeleteFunc(versions, func(v Version) bool { return v.Path == "" })...)
	}
	isWanted := map[Name]bool{}
	for _, path := range paths {
		isWanted[Name(path)] = true
	}
	for _, v := range h.Removed {
		isWanted[Name(v.Path)] = true
	}

	pathspecs := pathspecsOf(isWanted)
	committed, err := c.filesOf(ctx, change.Commit, pathspecs...)
	if err != nil {
		return h, err
	}
	staged, err := c.index(ctx, pathspecs...)
	if err != nil {
		return h, err
	}
	for _, u := range change.Index {
		staged[string(u.Name)] = u.New
		if isWanted[u.Name] {
			h.Removed = appendVersion(h.Removed, Update{Name: u.Name, New: u.Old}, false)
		}
	}
	for name := range isWanted {
		if file, found := committed[string(name)]; found && file.mode != submoduleMode {
			h.Committed = append(h.Committed, Version{Path: string(name), object: file.object})
		}
		h.Held = appendVersion(h.Held, Update{Name: name, New: staged[string(name)]}, false)
	}
	if err := c.read(ctx, h.Committed, h.Removed, h.Held); err != nil || change.IsEmpty() {
		return h, err
	}
	change.Refs = slices.Concat(change.Refs, asRefs(change.Stashed))
	added, err := c.NewVersions(ctx, checkoutOf(change.Commit), change)
	h.Held = append(h.Held, added...)
	return h, err
}

// pathspecsOf spares git from listing a large repository for a few names. It returns nil, which
// matches all, for more than are sure to fit on a command line.
func pathspecsOf(names map[Name]bool) (pathspecs []string) {
	const maxNames = 20
	if len(names) > maxNames {
		return nil
	}
	for name := range names {
		pathspecs = append(pathspecs, ":(literal)"+string(name))
	}
	return pathspecs
}

// checkoutOf returns a State that has nothing but commit, which may be "".
func checkoutOf(commit string) State {
	if commit == "" {
		return State{}
	}
	return State{Refs: map[string]string{head: commit}}
}
