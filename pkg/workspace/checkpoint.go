package workspace

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/git"
	"agentctl/pkg/workspace/internal/history"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

// ErrNotKept is why a file that the checkpoint only watches cannot be read or put back.
var ErrNotKept = tree.ErrNotKept

// CheckpointOptions say what a checkpoint is for.
type CheckpointOptions struct {
	// RunID is what [Workspace.Undo] knows it by.
	RunID string
	// OnlyProtected leaves out all but the protected files, and is not for Undo.
	OnlyProtected bool
}

// A Checkpoint is a workspace as it was before a run changed it: the tracked and
// untracked files, the ignored ones of up to 10 MiB outside ignored folders, the
// protected ones, and git's own folder. It is safe for concurrent use.
type Checkpoint struct {
	w       *Workspace
	state   *state // nil if nothing is kept
	store   *tree.Store
	listing tree.Listing
	before  tree.Snapshot
	record  *history.Record // nil if it is not for Undo
	release func()
	guard   guard
	// dependencies are the files that it keeps though their folders are ignored.
	dependencies []string

	filesOnce sync.Once
	files     []string // for Intact

	mu          sync.Mutex
	now         tree.Entries  // at the last look
	differences []tree.Change // between before and now
	byCheck     tree.Entries  // the paths that only checks changed, as they left them
	// What Finish found.
	final     []tree.Change
	described []Change
}

// Checkpoint takes one. Call its End when the run is over.
func (w *Workspace) Checkpoint(ctx context.Context, options CheckpointOptions) (*Checkpoint, error) {
	c, err := w.checkpoint(ctx, options, nil, nil)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("cannot keep the workspace as it is: %w; mend that, or go without undo with %s", err, option.Name("NoCheckpoint"))
	}
	return c, err
}

// checkpoint reads no file whose stamp is as it was in earlier, or else in the newest snapshot.
func (w *Workspace) checkpoint(ctx context.Context, options CheckpointOptions, earlier tree.Entries, fresh *tree.Mirror) (_ *Checkpoint, err error) {
	if w.root == nil {
		return nil, ErrNoFolder
	}
	c := &Checkpoint{w: w, store: tree.NewStore(""), release: func() {}}
	var newest tree.Snapshot
	var name string
	var loading sync.WaitGroup
	if !w.options.NoCheckpoint {
		if c.state, err = w.state(ctx); err != nil {
			return nil, err
		}
		c.store = c.state.Store
		loading.Go(func() { newest, name = c.state.newest() })
	}
	c.listing = w.listing()
	// Ignored folders are watched too where they are delivered, or hold what a check depends on.
	c.listing.Deep, c.listing.OnlyWanted = !options.OnlyProtected && (w.origin != nil || w.rules.Checks != nil), options.OnlyProtected
	c.listing.Fresh = fresh
	c.before, err = c.listing.List(ctx)
	c.listing.Fresh = nil
	if loading.Wait(); err != nil {
		return nil, err
	}
	if earlier == nil {
		earlier = newest.Entries
	}
	unread := c.unread(c.before.Entries, earlier)
	if err := checkSize(c.before.Entries, slices.Values(unread)); err != nil {
		return nil, err
	}
	if c.state != nil && w.options.Judge != nil && w.rules.Checks != nil {
		c.dependencies = c.smallDependencies()
		unread = append(unread, slices.DeleteFunc(slices.Clone(c.dependencies), func(name string) bool { return c.before.Entries[name].Whole() })...)
	}
	if err := c.store.Keep(ctx, c.listing.Folder, c.before.Entries, unread); err != nil {
		return nil, err
	}
	c.listing.Base, c.now = &c.before, c.before.Entries
	if options.OnlyProtected {
		c.arm(rules{Protect: w.rules.Protect})
	} else {
		c.arm(w.rules)
	}
	w.guarded.Store(c)
	if c.state == nil || options.OnlyProtected || w.origin != nil {
		return c, nil
	}

	if name == "" || len(unread) > 0 || !c.before.Equal(newest) {
		if name, err = c.state.save(c.before); err != nil {
			return nil, err
		}
	}
	c.record = w.newRecord(options.RunID)
	c.record.Snapshot, c.record.GitDir = name, c.listing.GitDir
	c.record.Rules, _ = json.Marshal(w.rules) // strings always encode
	c.release, err = c.state.Begin(c.record)
	return c, err
}

func (w *Workspace) listing() tree.Listing {
	l := tree.Listing{Folder: tree.Folder{Root: w.root}, Git: w.git(), Repository: w.repository(), Skip: w.ownBelow(w.dir), Wanted: w.wanted()}
	if _, inside := below(w.dir, l.Repository.Common); !inside {
		l.GitDir = l.Repository.Common
	}
	return l
}

// repository returns the one that the workspace is in, if any.
func (w *Workspace) repository() git.Repository {
	if w.origin != nil { // one around the copies is none of theirs
		found, _ := git.At(w.top)
		return found
	}
	found, _ := git.Around(w.dir)
	return found
}

// unread returns the files whose content is needed and not known from earlier.
func (c *Checkpoint) unread(entries, earlier tree.Entries) (needed []string) {
	for _, name := range tree.Reuse(entries, earlier) {
		if c.state != nil || c.listing.Wanted(name, false) {
			needed = append(needed, name)
		}
	}
	return needed
}

func checkSize(entries tree.Entries, names iter.Seq[string]) error {
	size := int64(0)
	for name := range names {
		if entries[name].Class != tree.Object {
			size += entries[name].Size
		}
	}
	if size > maxStateSize {
		return fmt.Errorf("that would take %.1f GiB, and the limit is %d", float64(size)/(1<<30), maxStateSize>>30)
	}
	return nil
}

// killed returns the checkpoints of the earlier runs here that never ended, the
// oldest first. Each is returned until its End is called.
func (w *Workspace) killed(ctx context.Context) (killed []*Checkpoint, err error) {
	s, err := w.state(ctx)
	if err != nil {
		return nil, nil // then no earlier run could write either
	}
	_, records, err := s.Survey()
	for _, record := range records {
		c, err := w.reopen(s, record)
		if err != nil {
			return nil, err
		}
		killed = append(killed, c)
	}
	return killed, err
}

func (w *Workspace) reopen(s *state, record *history.Record) (_ *Checkpoint, err error) {
	c := &Checkpoint{w: w, state: s, store: s.Store, listing: w.listing(), record: record, release: func() {}}
	if c.before, err = s.Snapshot(record.Snapshot); err != nil {
		return nil, fmt.Errorf("the checkpoint of %s is lost: %w", record.ID, err)
	}
	c.listing.Skip = c.before.Skipped // that run's own files
	c.listing.Base, c.listing.Deep, c.listing.GitDir, c.now = &c.before, c.before.Deep, record.GitDir, c.before.Entries
	// What that run protected in ignored folders is watched as it was then.
	wanted := c.listing.Wanted
	c.listing.Wanted = func(name string, isFolder bool) bool {
		return c.before.Entries[name].Class == tree.Ignored || c.before.Entered[name] || wanted(name, isFolder) && !isFolder
	}
	return c, nil
}

// End records what the run changed, for Undo.
func (c *Checkpoint) End(ctx context.Context) error {
	_, err := c.Finish(ctx)
	return err
}

func (c *Checkpoint) end(changes []tree.Change) error {
	if c.record == nil || c.record.Ended {
		return nil
	}
	c.record.Ended = true
	touched := map[string]bool{}
	for _, change := range changes {
		if change.Class() == tree.Bulk {
			if !change.Old.Exists() { // new dependencies and build products stay
				continue
			}
			for dir := path.Dir(change.Path); c.before.Entries[dir].Class == tree.Bulk; dir = path.Dir(dir) {
				change = tree.Change{Path: dir, Old: c.before.Entries[dir], New: c.now[dir]} // Undo only names it
			}
		}
		if !touched[change.Path] {
			touched[change.Path], c.record.Changes = true, append(c.record.Changes, change)
		}
	}
	if err := c.state.Save(c.record); err != nil {
		return fmt.Errorf("cannot record what the run changed: %w", fsutil.WithoutPath(err))
	}
	c.release()
	return nil
}

// Paths returns the files and links that there were, outside git's own folder, in no order.
func (c *Checkpoint) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range maps.Keys(c.before.Entries) {
			if c.Has(name) && !yield(name) {
				return
			}
		}
	}
}

// Has reports whether path is among the Paths.
func (c *Checkpoint) Has(path string) bool {
	entry := c.before.Entries[path]
	return entry.IsFile() && entry.Class != tree.Git && entry.Class != tree.Object
}

// Ignored reports whether git ignored a file at path, or would have.
func (c *Checkpoint) Ignored(path string) bool {
	if entry := c.before.Entries[path]; entry.Exists() {
		return entry.Class == tree.Ignored || entry.Class == tree.Bulk
	}
	return !strings.HasPrefix(path, "/") && c.before.Rules.Matcher()(path)
}

// ReadFile returns what a file held, or the target of a link.
func (c *Checkpoint) ReadFile(path string) ([]byte, error) {
	if entry := c.before.Entries[path]; entry.IsFile() {
		return c.store.Read(entry)
	}
	return nil, fs.ErrNotExist
}
