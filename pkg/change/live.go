package change

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// inPlace is the site of a live change: the workspace itself, and a checkpoint of how it was. The
// checkpoint holds the files that git does not ignore, the small ignored ones outside ignored
// folders, the protected ones, and git's own folder.
type inPlace struct {
	workspace *workspace.Workspace
	state     *state // nil if nothing is kept for undo
	store     *tree.Store
	listing   tree.Listing
	before    tree.Snapshot
	// isKept picks the files whose content is needed.
	isKept func(name string, entry tree.Entry) bool
	// gitBefore is nil outside a repository.
	gitBefore *git.State

	record  *history.Record // nil without state
	release func()
	now     tree.Entries  // at the last look
	changes []tree.Change // from before to now
	// restored holds the settings and hooks of git's that were put back.
	restored []string
}

func (c *Change) openInPlace(ctx context.Context) (view workspace.View, err error) {
	w := c.origin
	l := &inPlace{workspace: w, listing: listingOf(w), release: func() {}}
	c.site = l
	// Installed dependencies are watched, if a check could pass because of an edit there.
	l.listing.Deep = slices.ContainsFunc(c.options.Checks, func(check Check) bool { return check.Dependencies != nil })
	if w.Options().NoCheckpoint {
		err = l.checkpointForChecks(ctx)
	} else {
		err = l.checkpointForUndo(ctx, c.state, c.ID())
	}
	if err != nil {
		return view, err
	}
	c.store = l.store
	if repository := l.listing.Repository; repository.Dir != "" {
		if state, err := l.listing.Git.In(repository.Dir).State(ctx); err == nil {
			l.gitBefore = &state
		}
	}
	return workspace.View{Secrets: w.Secrets(), Ignores: l.before.IgnoredFunc()}, nil
}

func listingOf(w *workspace.Workspace) tree.Listing {
	l := tree.Listing{Folder: tree.Folder{Root: w.Root()}, Git: findGit(w), Skip: w.OwnBelow(w.Dir()), Wanted: w.Guarded()}
	l.Repository, _ = git.Around(w.Dir())
	if _, inside := fsutil.Below(w.Dir(), l.Repository.Common); !inside {
		l.GitDir = l.Repository.Common
	}
	return l
}

// checkpointForUndo takes a checkpoint in the history, which outlasts the process.
func (l *inPlace) checkpointForUndo(ctx context.Context, s *state, id string) (err error) {
	l.state = s
	l.store = s.Store
	l.isKept = func(string, tree.Entry) bool { return true }
	latest, name := s.Latest()
	maps.DeleteFunc(latest.Entries, func(_ string, entry tree.Entry) bool { return entry.Pack != "" && !s.Has(entry) })
	if err := l.checkpoint(ctx, latest.Entries); err != nil {
		return err
	}
	if name == "" || !l.before.Equal(latest) {
		if name, err = s.SaveSnapshot(l.before); err != nil {
			return err
		}
	}
	record := s.newRecord(id)
	record.Snapshot = name
	record.GitDir = l.listing.GitDir
	release, err := s.Begin(record)
	if err != nil {
		return err
	}
	l.record = record
	l.release = release
	return nil
}

// checkpointForChecks takes a temporary checkpoint of only the files that a verdict needs.
func (l *inPlace) checkpointForChecks(ctx context.Context) error {
	dir, remove, err := tempdir.Make()
	if err != nil {
		return err
	}
	l.store = tree.NewStore(dir)
	l.release = func() {
		l.store.Close()
		_ = remove() // a later run tries again
	}
	l.isKept = func(name string, entry tree.Entry) bool {
		mayJudge := l.listing.Deep && entry.Class == tree.Plain && entry.Size <= tree.MaxPacked
		return mayJudge || l.listing.Wanted(name, false)
	}
	return l.checkpoint(ctx, nil)
}

func (l *inPlace) unread(entries, earlier tree.Entries) []string {
	return slices.DeleteFunc(tree.Reuse(entries, earlier), func(name string) bool { return !l.isKept(name, entries[name]) })
}

// reopen returns the checkpoint of a run that was killed.
func reopen(s *state, record *history.Record) (_ *inPlace, err error) {
	l := &inPlace{
		workspace: s.workspace,
		state:     s,
		store:     s.Store,
		listing:   listingOf(s.workspace),
		isKept:    func(string, tree.Entry) bool { return true },
		record:    record,
		release:   func() {},
	}
	if l.before, err = s.Snapshot(record.Snapshot); err != nil {
		return nil, fmt.Errorf("the checkpoint of %s is lost: %w", record.ID, err)
	}
	l.now = l.before.Entries
	l.listing.Base = &l.before
	l.listing.Deep = l.before.Deep
	l.listing.GitDir = record.GitDir
	l.listing.Skip = l.before.Skipped // that run's own files
	// What that run protected in ignored folders is watched as it was then.
	wanted := l.listing.Wanted
	l.listing.Wanted = func(name string, isFolder bool) bool {
		wasWatched := l.before.Entries[name].Class == tree.Ignored || l.before.Entered[name]
		return wasWatched || !isFolder && wanted(name, false)
	}
	return l, nil
}

// compare brings now and changes up to date.
func (l *inPlace) compare(ctx context.Context) error {
	now, err := l.listing.List(ctx)
	if err != nil {
		return err
	}
	if err := l.store.Keep(ctx, l.listing.Folder, now.Entries, l.unread(now.Entries, l.now)); err != nil {
		return err
	}
	own := l.workspace.OwnBelow(l.workspace.Dir()) // more may have come since the checkpoint
	others := sync.OnceValue(l.othersRefs)
	l.now = now.Entries
	l.changes = slices.DeleteFunc(tree.Compare(l.before.Entries, l.now), func(change tree.Change) bool {
		isOthersCommit := change.Class() == tree.Git && change.New.Exists() && hasSelfOrParent(others(), change.Path)
		return own[change.Path] || isOthersCommit || l.before.Hides(change.Path)
	})
	return nil
}

func (l *inPlace) scan(ctx context.Context, kept []string) (*scan, error) {
	if err := l.compare(ctx); err != nil {
		return nil, err
	}
	if err := l.restoreGitSettings(ctx); err != nil {
		return nil, err
	}
	found := &scan{left: setOf(l.restored)}
	isHidden := l.newRules()
	named := setOf(kept)
	for _, change := range l.changes {
		folder, _ := dependencyFolder(change.Path)
		switch {
		case change.InGit():
		case change.Class() == tree.Plain && (change.Old.Exists() || !isHidden(change.Path)):
			found.Files = append(found.Files, change)
		case hasSelfOrParent(named, change.Path) || l.listing.Wanted(change.Path, false):
			found.Files = append(found.Files, withClass(change, tree.Ignored))
		case folder != "" && change.New.IsFile() && !inToolCache(change.Path):
			found.Files = append(found.Files, withClass(change, tree.Bulk))
		}
	}
	if l.gitBefore != nil && slices.ContainsFunc(l.changes, tree.Change.InGit) {
		l.scanRepository(ctx, found)
	}
	return found, nil
}

// newRules returns a function that reports whether git ignores a path under the changed .gitignore
// files.
func (l *inPlace) newRules() func(string) bool {
	files := map[string]string{}
	for _, change := range l.changes {
		if isGitignore(change.Path) && !change.InGit() {
			files[change.Path] = fsutil.ReadSmall(l.workspace.Root(), change.Path)
		}
	}
	return l.rules().With(files).Matcher()
}

func readOrEmpty(store *tree.Store, entry tree.Entry) ([]byte, error) {
	if !entry.IsFile() {
		return nil, nil
	}
	return store.Read(entry)
}

func (l *inPlace) original(name string) tree.Entry { return l.before.Entries[name] }

func (l *inPlace) originals(yield func(string, tree.Entry) bool) { maps.All(l.before.Entries)(yield) }

func (l *inPlace) rules() tree.Rules { return l.before.Rules }

// close records what has changed, for Undo.
func (l *inPlace) close() error {
	defer l.release()
	if l.record == nil {
		return nil
	}
	if err := l.compare(context.Background()); err != nil {
		return err
	}
	l.record.Ended = true
	listed := map[string]bool{}
	for _, change := range l.changes {
		if change.Class() == tree.Bulk {
			if !change.Old.Exists() { // new dependencies and build products stay
				continue
			}
			for dir := path.Dir(change.Path); l.before.Entries[dir].Class == tree.Bulk; dir = path.Dir(dir) {
				change = tree.Change{Path: dir, Old: l.before.Entries[dir], New: l.now[dir]} // Undo only names it
			}
		}
		if !listed[change.Path] {
			listed[change.Path] = true
			l.record.Files = append(l.record.Files, change)
		}
	}
	if err := l.state.Save(l.record); err != nil {
		return fmt.Errorf("cannot record what the run changed: %w", fsutil.WithoutPath(err))
	}
	return nil
}
