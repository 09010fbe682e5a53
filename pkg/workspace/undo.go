package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/workspace/internal/history"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

// Undone says what [Workspace.Undo] did.
type Undone struct {
	ID string // of the run, or of its group
	// Changes are those that the undo made.
	Changes []Change
	// SavedID is for undoing the undo. It is empty if nothing was replaced.
	SavedID string
	// Lost holds the ignored folders and large ignored files that the run deleted
	// or changed, which no checkpoint keeps.
	Lost []string
}

// Undo puts back the files, index and refs that a run or a group changed: by
// default the last one here. Unless force is set, it changes nothing if one of them
// has changed since, or a run is under way.
func (w *Workspace) Undo(ctx context.Context, id string, force bool) (Undone, error) {
	s, err := w.state(ctx)
	if err != nil {
		return Undone{}, fmt.Errorf("cannot read the checkpoints: %w", err)
	}
	if busy, _, _ := s.Survey(); busy && !force {
		return Undone{}, fmt.Errorf("a run is under way in %s; wait for it to end, or add %s", w.dir, option.Name("Force"))
	}
	release, err := w.turn(ctx, s, Write)
	if err != nil {
		return Undone{}, err
	}
	defer release()

	u := undo{state: s, folder: tree.Folder{Root: w.root}, made: map[string]tree.Change{}, own: w.ownBelow(w.dir)}
	records, err := u.find(w, id)
	for _, record := range records {
		if err == nil {
			err = u.add(ctx, w, record)
		}
	}
	if err != nil {
		return Undone{}, err
	}
	back, err := u.plan(ctx)
	if err != nil {
		return Undone{}, err
	} else if len(u.newer) > 0 && !force {
		slices.Sort(u.newer)
		return Undone{}, fmt.Errorf("%s changed after %s did; nothing was undone; add %s to undo it all the same, which saves what it replaces",
			someOf(slices.Compact(u.newer)), u.ID, option.Name("Force"))
	}
	u.folder.RemoveScratch(slices.Collect(maps.Values(u.made)))
	if len(back) == 0 {
		return u.Undone, nil
	}
	if u.SavedID, err = s.saveReplaced(ctx, u.folder, back); err != nil {
		return Undone{}, err
	}
	for _, change := range back {
		if file, isFile := describe(change); isFile {
			u.Changes = append(u.Changes, file)
		}
	}
	return u.Undone, s.Write(u.folder, back)
}

type undo struct {
	*state
	Undone
	folder tree.Folder
	own    map[string]bool
	made   map[string]tree.Change // by all the records together
	newer  []string               // the paths that someone else has changed since
}

// find returns the records to undo, the oldest first.
func (u *undo) find(w *Workspace, id string) ([]*history.Record, error) {
	records, err := u.Records()
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		if id == "" && record.Version == 0 && record == records[len(records)-1] {
			return nil, u.Load(record) // to pass over it would undo another run
		} else if !record.Saved {
			u.ID = record.Key()
		}
	}
	if u.ID = cmp.Or(id, u.ID); u.ID == "" {
		return nil, fmt.Errorf("no run has written in %s, or its checkpoint has expired; undo it in the workspace of that run", w.dir)
	}
	records = slices.DeleteFunc(records, func(r *history.Record) bool { return r.ID != u.ID && r.Group != u.ID })
	if len(records) == 0 {
		return nil, fmt.Errorf("%.60q has changed nothing in %s, or its checkpoint has expired; check the id and the workspace", id, w.dir)
	}
	return records, nil
}

// add takes in the changes of the next record.
func (u *undo) add(ctx context.Context, w *Workspace, record *history.Record) error {
	if err := u.Load(record); err != nil {
		return err
	} else if record.Unkept {
		return fmt.Errorf("%s ran with %s, so it cannot be undone", u.ID, option.Name("NoCheckpoint"))
	}
	if record.Snapshot != "" && !record.Ended { // it was killed, so all that differs counts as its work
		c, err := w.reopen(u.state, record)
		if err != nil {
			return err
		}
		if err := c.End(ctx); err != nil {
			return err
		}
	}
	u.folder.GitDir = cmp.Or(record.GitDir, u.folder.GitDir)
	for _, change := range record.Changes {
		earlier, again := u.made[change.Path]
		switch {
		case u.own[change.Path], change.Old.Class == tree.Git && strings.HasSuffix(change.Path, ".lock"): // another git was at work
			continue
		case !change.Old.Whole() || record.Snapshot != "" && change.Class() == tree.Bulk:
			if len(u.Lost) == 0 || !tree.Within(change.Path, u.Lost[len(u.Lost)-1]) {
				u.Lost = append(u.Lost, change.Path)
			}
			if !change.Old.Mode.IsDir() || !change.New.IsFile() {
				continue
			}
			change.Old = tree.Entry{} // the file in its place can go all the same
		case again && change.Class() == tree.Plain && !earlier.New.Same(change.Old): // between two runs of a group
			u.newer = append(u.newer, change.Path)
		}
		if again {
			change.Old = earlier.Old
		}
		u.made[change.Path] = change
	}
	return nil
}

// plan returns what to write, and notes what has changed since.
func (u *undo) plan(ctx context.Context) (back []tree.Change, err error) {
	made := slices.Collect(maps.Values(u.made))
	tree.Sort(made)
	now := u.folder.Look(made)
	if err := u.Keep(ctx, u.folder, now, slices.Collect(maps.Keys(now))); err != nil {
		return nil, err
	}
	for _, change := range made {
		present := now[change.Path]
		dotGit, _ := splitAtGit(change.Path)
		whole, touched := u.made[dotGit]
		switch isNew := touched && !whole.Old.Exists(); {
		case u.same(ctx, change.Path, present, change.Old), u.same(ctx, change.Path, change.New, change.Old):
			continue
		case change.Class() == tree.Object:
			if !change.Old.Exists() && !isNew { // the history keeps what it has gained
				continue
			}
		case u.same(ctx, change.Path, present, change.New):
		case !present.IsFile() && (change.Old.Mode.IsDir() || change.New.Mode.IsDir()): // as a kill can leave it
		case change.Class() == tree.Bulk: // a cache that has moved on
			continue
		default:
			u.newer = append(u.newer, change.Path)
		}
		back = append(back, tree.Change{Path: change.Path, Old: present, New: change.Old})
	}
	return u.folder.Clear(back), nil
}

func (u *undo) same(ctx context.Context, name string, a, b tree.Entry) bool {
	if a.Same(b) || path.Base(name) != "index" || a.Class != tree.Git || !a.IsFile() || !b.IsFile() {
		return a.Same(b)
	}
	gitDir := u.folder.Root.Name()
	if strings.HasPrefix(name, "/") {
		gitDir = u.folder.GitDir
	}
	first, _ := u.Read(a) // what cannot be read is no index
	second, _ := u.Read(b)
	return u.git.SameIndex(ctx, filepath.Join(gitDir, path.Dir(name)), first, second)
}
