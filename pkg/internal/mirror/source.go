// Package mirror makes private copies of a working tree. A copy outlasts its process,
// and is brought up to date for the next use, which is quicker than making another.
//
//	DIR/
//		tree/...   the copy, under the last names of the original's path
//		manifest   what was copied, with the stamps of both sides
//		layers/    the changes to the folders that are overlaid, and not copied
package mirror

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// MaxSize is the most that a copy may hold.
const MaxSize = 10 << 30

// An ignored folder past either limit is overlaid, where that can be done.
const (
	maxCopiedFiles = 500
	maxCopiedBytes = 16 << 20
)

// An Origin is a folder to copy.
type Origin struct {
	Top string // absolute, without links
	// Alias is another path of Top that its files may hold, or "".
	Alias string
	// Omit holds the paths to leave out.
	Omit  map[string]bool
	Git   git.Program
	Store *tree.Store // that gets the content of the files which git does not ignore
}

// A Source is an Origin as it was at one time.
type Source struct {
	Origin
	// Snapshot lacks what is in ignored folders and in git's folders of objects.
	tree.Snapshot
	// grafts says where the items of a .git are, if the repository is kept outside Top.
	grafts map[string]string

	tracked func(name string) bool
	whole   map[bool]*selection // by whether folders may be overlaid
}

// A selection is what one copy takes of a Source.
type selection struct {
	entries tree.Entries
	// children has the same entries by the folder that they are in.
	children map[string][]child
	// overlaid are the large ignored paths, and objects the large folders of objects.
	overlaid, objects []string
}

type child struct {
	name string
	tree.Entry
}

// List returns the origin as it is now.
func (o Origin) List(ctx context.Context) (*Source, error) {
	root, err := os.OpenRoot(o.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	s := &Source{Origin: o, grafts: map[string]string{}, whole: map[bool]*selection{}}
	s.Snapshot, err = tree.Listing{Folder: tree.Folder{Root: root}, Git: o.Git, Skip: o.Omit, NoObjects: true}.List(ctx)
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

// graft puts a .git folder in the place of a pointer that leads out of the copy, as
// that of a linked worktree does.
func (s *Source) graft(ctx context.Context, dotGit string) error {
	repository, found := git.At(filepath.Join(s.Top, path.Dir(dotGit)))
	if _, inside := fsutil.Below(s.Top, repository.Dir); !found || inside && repository.Dir == repository.Common {
		return nil
	}
	s.Entries[dotGit] = tree.Entry{Class: tree.Git, Mode: fs.ModeDir | 0o755}
	shared := func(name string) bool { return repository.Shares(name) && name != "worktrees" && name != "modules" }
	if err := s.graftFrom(ctx, dotGit, repository.Common, shared); err != nil || repository.Dir == repository.Common {
		return err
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
	listing := tree.Listing{Folder: tree.Folder{Root: root}, InGit: true, NoObjects: true, Skip: map[string]bool{}}
	for _, item := range tree.ReadItems(root, ".") {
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

// locate returns where a path of the source is.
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

// selectAll returns what a copy takes. It asks mayOverlay only if that would help.
func (s *Source) selectAll(ctx context.Context, mayOverlay func() bool) (*selection, error) {
	if mayOverlay != nil {
		light, err := s.selectWith(ctx, true)
		if err != nil || len(light.overlaid)+len(light.objects) == 0 || mayOverlay() {
			return light, err
		}
	}
	return s.selectWith(ctx, false)
}

func (s *Source) selectWith(ctx context.Context, overlays bool) (*selection, error) {
	if known := s.whole[overlays]; known != nil {
		return known, nil
	}
	all := &selection{entries: make(tree.Entries, len(s.Entries))}
	for name, entry := range s.Entries {
		if entry.Class == tree.Git && path.Ext(name) == ".lock" { // another git is at work
			continue
		}
		all.entries[name] = entry
		if entry.Class == tree.Bulk || entry.Class == tree.Object {
			if err := s.selectBelow(ctx, all, name, overlays); err != nil {
				return nil, err
			}
		}
	}
	size := int64(0)
	all.children = map[string][]child{}
	for name, entry := range all.entries {
		size += entry.Size
		folder := folderOf(name)
		all.children[folder] = append(all.children[folder], child{name, entry})
	}
	if size > MaxSize {
		return nil, fmt.Errorf("that would take %.1f GiB, and the limit is %d", float64(size)/(1<<30), MaxSize>>30)
	}
	s.whole[overlays] = all
	return all, nil
}

// selectBelow adds what is in a folder that the Snapshot does not enter, or else has it overlaid.
func (s *Source) selectBelow(ctx context.Context, all *selection, name string, overlays bool) error {
	top := all.entries[name]
	var inside []tree.Change
	size := top.Size
	isLarge := func() bool { return overlays && (len(inside) > maxCopiedFiles || size > maxCopiedBytes) }
	if top.Mode.IsDir() {
		root, err := os.OpenRoot(s.locate(name))
		if err != nil {
			return nil // nor could a command read it in place
		}
		defer root.Close()
		err = tree.Folder{Root: root}.Walk(ctx, ".", top.Class, func(below string, entry tree.Entry) error {
			below = name + "/" + below
			if s.Omit[below] {
				return fs.SkipDir
			}
			inside = append(inside, tree.Change{Path: below, New: entry})
			size += entry.Size
			if isLarge() {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	switch {
	case !isLarge():
		for _, found := range inside {
			all.entries[found.Path] = found.New
		}
	case top.Class == tree.Object:
		all.objects = append(all.objects, name)
	default:
		all.overlaid = append(all.overlaid, name)
		delete(all.entries, name)
	}
	return nil
}
