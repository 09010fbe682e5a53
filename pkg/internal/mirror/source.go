package mirror

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// An Origin is a folder to copy.
type Origin struct {
	Top string // absolute, without links
	// Alias is another path of Top that its files may hold, or "".
	Alias string
	// Omit holds the paths to leave out.
	Omit map[string]bool
	Git  git.Program
	// Store gets the content of the files that git does not ignore, as the base for diffs and merges.
	Store *tree.Store
}

// A Source is an Origin as it was at one time.
type Source struct {
	Origin
	// Snapshot lacks what is in ignored folders and in git's folders of objects.
	tree.Snapshot
	// grafts maps a path to where it is copied from, if that is not its place below Top.
	grafts map[string]string

	tracked    func(name string) bool
	selections map[bool]*selection // by whether folders may be overlaid
	// survey has the folders of the Snapshot. It is nil if that no longer describes them.
	survey *tree.Survey
	// former are the selections of an earlier Source with the same Snapshot.
	former map[bool]*selection
	// wasOverlaid means that a trial has shown that the origin can be overlaid.
	wasOverlaid bool
}

// Relist is List for an origin that is likely to be as it was in earlier, which may be nil.
func (o Origin) Relist(ctx context.Context, earlier *Source) (*Source, error) {
	isComparable := earlier != nil && earlier.Top == o.Top && maps.Equal(earlier.Omit, o.Omit)
	if !isComparable || !earlier.survey.IsCurrent(ctx) {
		return o.List(ctx)
	}
	now := *earlier
	now.former = earlier.selections
	now.selections = map[bool]*selection{}
	return &now, nil
}

// List returns the origin as it is now.
func (o Origin) List(ctx context.Context) (*Source, error) {
	root, err := os.OpenRoot(o.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := &Source{Origin: o, grafts: map[string]string{}, selections: map[bool]*selection{}, survey: &tree.Survey{}}
	folder := tree.Folder{Root: root, Survey: s.survey}
	s.Snapshot, err = tree.Listing{Folder: folder, Git: o.Git, Skip: o.Omit, NoObjects: true}.List(ctx)
	if err != nil {
		return nil, err
	}
	var pointers []string
	for name, entry := range s.Entries {
		if entry.Class == tree.Git && entry.IsFile() && path.Base(name) == ".git" {
			pointers = append(pointers, name)
		}
	}
	for _, name := range pointers {
		if err := s.graft(ctx, name); err != nil {
			return nil, err
		}
	}
	s.tracked = trackedIn(o)
	for name := range s.Closed {
		if s.tracked(name) { // in a copy, git would take its files for deleted
			return nil, &fs.PathError{Op: "read", Path: name, Err: fs.ErrPermission}
		}
	}
	return s, nil
}

func trackedIn(o Origin) func(name string) bool {
	index := sync.OnceValue(func() []string {
		repository, found := git.At(o.Top)
		if !found {
			return nil
		}
		return o.Git.Tracked(context.Background(), repository)
	})
	return func(name string) bool { return tree.Holds(index(), name) }
}

// graft replaces a .git file that points out of the copy, as that of a linked worktree does, by a
// .git folder with the content of its target.
func (s *Source) graft(ctx context.Context, dotGit string) error {
	repository, found := git.At(filepath.Join(s.Top, path.Dir(dotGit)))
	if !found {
		return nil
	}
	if _, inside := fsutil.Below(s.Top, repository.Dir); inside && repository.Dir == repository.Common { // a submodule
		return nil
	}
	s.Entries[dotGit] = tree.Entry{Class: tree.Git, Mode: fs.ModeDir | 0o755}
	shared := func(name string) bool { return repository.Shares(name) && name != "worktrees" && name != "modules" }
	if err := s.graftFrom(ctx, dotGit, repository.Common, shared); err != nil {
		return err
	}
	if repository.Dir == repository.Common {
		return nil
	}
	return s.graftFrom(ctx, dotGit, repository.Dir, func(name string) bool {
		return !repository.Shares(name) && !slices.Contains([]string{"commondir", "gitdir", "locked", "modules"}, name)
	})
}

func (s *Source) graftFrom(ctx context.Context, dotGit, dir string, wanted func(name string) bool) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	folder := tree.Folder{Root: root, Survey: s.survey}
	listing := tree.Listing{Folder: folder, InGit: true, NoObjects: true, Skip: map[string]bool{}}
	for _, item := range folder.Items(".") {
		if wanted(item.Name) {
			s.grafts[path.Join(dotGit, item.Name)] = filepath.Join(dir, item.Name)
		} else {
			listing.Skip[item.Name] = true
		}
	}
	listed, err := listing.List(ctx)
	for name, entry := range listed.Entries {
		s.Entries[path.Join(dotGit, name)] = entry
	}
	return err
}

// locate returns the absolute path from which a path of the source is to be copied.
func (s *Source) locate(name string) string {
	for above := name; len(s.grafts) > 0 && above != "."; above = path.Dir(above) {
		if dir, found := s.grafts[above]; found {
			return dir + filepath.FromSlash(name[len(above):])
		}
	}
	return filepath.Join(s.Top, name)
}

// Differences returns the files that are not as in earlier, other than git's own and those in ignored folders.
func (s *Source) Differences(earlier *Source) []tree.Change {
	return slices.DeleteFunc(tree.Compare(earlier.Entries, s.Entries), func(change tree.Change) bool {
		return change.InGit() || !change.Old.IsFile() && !change.New.IsFile()
	})
}

// Tracks reports whether git tracks a path.
func (s *Source) Tracks(name string) bool { return s.tracked(name) }
