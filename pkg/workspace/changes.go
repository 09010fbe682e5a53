package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/history"
	"agentctl/pkg/workspace/internal/tree"
)

// A Change is a file or a link that differs from the checkpoint.
type Change struct {
	// Path leads from the top of the workspace. One that begins with a slash is
	// in a folder of git's that is outside it.
	Path   string `json:"path"`
	Status Status `json:"status"`

	Ignored bool `json:"-"` // by the rules of the checkpoint
	Hidden  bool `json:"-"` // added, and ignored only by rules that the run wrote
	Git     bool `json:"-"` // inside a .git
	ByCheck bool `json:"-"` // changed by nothing but a function given to Aside
}

// Listed reports whether git would show the change.
func (c Change) Listed() bool { return !c.Ignored && !c.Hidden && !c.Git }

// IsWork reports whether the change is what a task may have asked for: a Listed
// one that no check made, or a commit.
func (c Change) IsWork() bool {
	_, inGit := splitAtGit(c.Path)
	return !c.ByCheck && (c.Listed() || c.Git && isRef(inGit))
}

// Status says how a file changed.
type Status string

// A change of mode or of a link's target is Modified.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// Changes returns what differs from the checkpoint now, sorted by path.
func (c *Checkpoint) Changes(ctx context.Context) ([]Change, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, err := c.compare(ctx)
	return c.describe(changes), err
}

// Finish is Changes and End, with one look at the workspace.
func (c *Checkpoint) Finish(ctx context.Context) ([]Change, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, err := c.compare(ctx)
	if err != nil {
		return nil, err
	}
	c.final, c.described = changes, c.describe(changes)
	return slices.Clone(c.described), c.end(changes)
}

// compare is the one comparison that changes, patches, put-backs and deliveries come from.
func (c *Checkpoint) compare(ctx context.Context) ([]tree.Change, error) {
	now, err := c.listing.List(ctx)
	if err == nil {
		err = c.store.Keep(ctx, c.listing.Folder, now.Entries, append(c.unread(now.Entries, c.now), c.returned(now.Entries)...))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell what changed in the workspace: %w", err)
	}
	c.now = now.Entries
	own, others := c.w.ownBelow(c.w.dir), sync.OnceValue(c.othersRefs) // own files may have come since the checkpoint
	c.differences = slices.DeleteFunc(tree.Compare(c.before.Entries, c.now), func(change tree.Change) bool {
		return own[change.Path] || change.Class() == tree.Git && change.New.Exists() &&
			slices.ContainsFunc(others(), func(ref string) bool { return tree.Within(ref, change.Path) })
	})
	return c.differences, nil
}

func (c *Checkpoint) describe(changes []tree.Change) (files []Change) {
	hides := c.newRules(changes)
	for _, change := range changes {
		if file, isFile := describe(change); isFile {
			file.ByCheck, file.Hidden = c.isByCheck(change), file.Status == Added && file.Listed() && hides(file.Path)
			files = append(files, file)
		}
	}
	return files
}

func describe(change tree.Change) (file Change, isFile bool) {
	file = Change{Path: change.Path, Status: Modified, Git: change.InGit(), Ignored: change.Class() == tree.Ignored || change.Class() == tree.Bulk}
	if !change.Old.IsFile() {
		file.Status = Added
	} else if !change.New.IsFile() {
		file.Status = Deleted
	}
	return file, change.Old.IsFile() || change.New.IsFile()
}

// newRules returns what is ignored after the changes.
func (c *Checkpoint) newRules(changes []tree.Change) func(string) bool {
	rules := c.before.Rules
	rules.Ignores = maps.Clone(rules.Ignores)
	for _, change := range changes {
		if path.Base(change.Path) == ".gitignore" && !change.InGit() {
			rules.Ignores[path.Join(rules.Prefix, path.Dir(change.Path))] = fsutil.ReadSmall(c.w.root, change.Path)
		}
	}
	return rules.Matcher()
}

func (c *Checkpoint) isByCheck(change tree.Change) bool {
	left, found := c.byCheck[change.Path]
	return found && left.Same(change.New)
}

// Aside calls check, and marks what it alone changes as ByCheck. It is spared a look
// at the workspace if nothing can have changed since the last, as justLooked says.
func (c *Checkpoint) Aside(ctx context.Context, justLooked bool, check func()) (err error) {
	c.mu.Lock()
	if !justLooked {
		_, err = c.compare(ctx)
	}
	theirs := map[string]bool{}
	for _, change := range c.differences {
		theirs[change.Path] = !c.isByCheck(change)
	}
	if c.mu.Unlock(); err != nil {
		return err
	}
	check()

	c.mu.Lock()
	defer c.mu.Unlock()
	later, err := c.compare(ctx)
	if err != nil {
		return err
	}
	c.byCheck = tree.Entries{}
	for _, change := range later {
		if !theirs[change.Path] {
			c.byCheck[change.Path] = change.New
		}
	}
	return nil
}

// Restore puts paths back as they were, which removes those that did not exist.
// [Workspace.Undo] of savedID brings back what it replaced; that is empty if it
// replaced nothing. Files that were not kept stay, and give ErrNotKept.
func (c *Checkpoint) Restore(ctx context.Context, paths []string) (savedID string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, err := c.compare(ctx)
	if err != nil {
		return "", err
	}
	paths = slices.Sorted(slices.Values(paths))
	var back []tree.Change
	var lost error
	for _, change := range changes {
		// A folder above a path may have become a link, and a file a folder.
		if !tree.Holds(paths, change.Path) && !isBelowAny(change.Path, paths) {
			continue
		}
		if c.state == nil && change.Old.Exists() || !change.Old.Whole() {
			lost = fmt.Errorf("%s cannot be put back: %w", change.Path, ErrNotKept)
		} else {
			back = append(back, tree.Change{Path: change.Path, Old: change.New, New: change.Old})
		}
	}
	if len(back) == 0 {
		return "", lost
	} else if c.state == nil {
		return "", fmt.Errorf("%s cannot be removed: %w", back[0].Path, ErrNotKept)
	}
	back = c.listing.Clear(back)
	if savedID, err = c.state.saveReplaced(ctx, c.listing.Folder, back); err != nil {
		return "", err
	}
	return savedID, errors.Join(c.store.Write(c.listing.Folder, back), lost)
}

func isBelowAny(name string, sorted []string) bool {
	for name != "." && name != "/" {
		name = path.Dir(name)
		if _, found := slices.BinarySearch(sorted, name); found {
			return true
		}
	}
	return false
}

// saveReplaced keeps what changes are about to replace in folder, under an id of its own.
func (s *state) saveReplaced(ctx context.Context, folder tree.Folder, changes []tree.Change) (id string, err error) {
	record := &history.Record{ID: "saved_" + strings.ToLower(rand.Text()[:12]), Saved: true, GitDir: folder.GitDir, Changes: changes}
	if err = s.keepSide(ctx, folder, changes, func(c *tree.Change) *tree.Entry { return &c.Old }); err == nil {
		err = s.Save(record)
	}
	if err != nil {
		return "", fmt.Errorf("cannot save what would be replaced: %w", err)
	}
	return record.ID, nil
}

// keepSide sees to it that one side of each change, which is what folder holds, is in the store.
func (s *state) keepSide(ctx context.Context, folder tree.Folder, changes []tree.Change, side func(*tree.Change) *tree.Entry) error {
	entries := tree.Entries{}
	for i := range changes {
		if entry := *side(&changes[i]); !entry.Whole() {
			entries[changes[i].Path] = entry
		}
	}
	if err := s.Keep(ctx, folder, entries, slices.Collect(maps.Keys(entries))); err != nil {
		return err
	}
	for i, change := range changes {
		if entry, found := entries[change.Path]; found {
			if *side(&changes[i]) = entry; !entry.Whole() {
				return fmt.Errorf("%s cannot be read", change.Path)
			}
		}
	}
	return nil
}
