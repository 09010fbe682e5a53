package change

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// othersRefs returns the paths of the branches that other working trees have checked
// out. The history is shared with those, and what they commit is not the run's doing.
func (l *inPlace) othersRefs() map[string]bool {
	prefix := ".git/"
	if l.listing.GitDir != "" {
		prefix = "/"
	}
	paths := map[string]bool{}
	for _, branch := range l.listing.Repository.OthersBranches() {
		paths[prefix+branch] = true
		paths[prefix+"logs/"+branch] = true
	}
	return paths
}

// scanRepository finds nothing in a repository that is gone or broken, which undo can mend.
func (l *inPlace) scanRepository(ctx context.Context, found *scan) {
	repository := l.listing.Repository
	command := l.listing.Git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return
	}
	top, _ := filepath.Rel(l.workspace.Dir(), repository.Top)
	r := history.Repository{Top: git.Name(filepath.ToSlash(top)), Change: git.Compare(*l.gitBefore, now)}
	others := repository.OthersBranches()
	r.Refs = slices.DeleteFunc(r.Refs, func(u git.Update) bool { return slices.Contains(others, string(u.Name)) })
	if r.IsEmpty() {
		return
	}
	versions, _ := command.NewVersions(ctx, *l.gitBefore, r.Change)
	found.addRepository(r, versions)
	// If the workspace is a subfolder, these paths lead up to the repository's top and back in.
	dir := l.workspace.Dir()
	for i, version := range found.versions {
		inside, isInside := fsutil.Below(dir, filepath.Join(dir, version.Path))
		if isInside && version.Path != "" {
			found.versions[i].Path = inside
		}
	}
}

// restoreGitSettings puts back the settings and hooks that could make the user's git run
// the model's code. In a copy they would have stayed behind.
func (l *inPlace) restoreGitSettings(ctx context.Context) error {
	if l.listing.Repository.Dir != "" && !l.now[".git"].Exists() && l.listing.GitDir == "" {
		return nil // there is no repository left to obey them
	}
	tampered := slices.DeleteFunc(slices.Clone(l.changes), func(change tree.Change) bool { return !l.tampers(change) })
	if len(tampered) == 0 {
		return nil
	}
	back := l.listing.WithDisplaced(tree.Reversed(tampered))
	if l.state != nil {
		record := &history.Record{ID: newID("saved_"), Contents: history.Contents{Files: back}}
		if err := l.state.saveReplaced(ctx, l.listing.Folder, record); err != nil {
			return err
		}
	}
	if err := l.store.Write(l.listing.Folder, back); err != nil {
		return err
	}
	for _, change := range tampered {
		l.restored = append(l.restored, ".git"+strings.TrimPrefix(change.Path, ".git"))
	}
	return l.compare(ctx)
}

// tampers reports whether a change in git's own folder could run code or redirect a push.
func (l *inPlace) tampers(change tree.Change) bool {
	name, inGit := strings.CutPrefix(strings.TrimPrefix(change.Path, ".git"), "/")
	switch {
	case !touchesFile(change) || !change.InGit():
		return false
	case !inGit || change.Old.IsLink() || change.New.IsLink():
		return inGit || change.Path == ".git" && change.New.Exists() // either says where the real thing is
	}
	return gitdir.Tampers(name, func() (before, after string, known bool) {
		old, oldErr := readOrEmpty(l.store, change.Old)
		now, newErr := readOrEmpty(l.store, change.New)
		return string(old), string(now), errors.Join(oldErr, newErr) == nil
	})
}
