package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// Undone says what [Undo] did.
type Undone struct {
	ID    string // of the change, or of its group
	Files int    // how many were put back
	Git   bool   // whether refs or the index were
	// SavedID is for undoing the undo. It is empty if nothing was replaced.
	SavedID string
	// Lost holds the ignored folders and large ignored files that a live change deleted
	// or modified, which no checkpoint keeps.
	Lost []string
	// Staged holds the files that were put back, but that are still staged as the change left them.
	Staged []string
	// Rollbacks are the deliveries that a kill had left half made, and that were taken back first.
	Rollbacks []Rollback
}

// MarkGroup makes the group of w's options the last thing to Undo there, though its changes
// are to other workspaces that share w's state folder.
func MarkGroup(ctx context.Context, w *workspace.Workspace) error {
	s, err := stateOf(ctx, w)
	if err != nil {
		return err
	}
	record := s.newRecord(w.Options().Group)
	record.Elsewhere = true
	return s.Save(record)
}

// Undo puts back the files, index and refs that a change or a group has altered: by
// default the last one in w. Unless force is set, it alters nothing if one of them has
// changed since, or a run is under way.
func Undo(ctx context.Context, w *workspace.Workspace, id string, force bool) (Undone, error) {
	own, err := planUndo(ctx, w, id, force)
	if err != nil {
		return Undone{}, err
	}
	defer own.close()
	plans := []*undo{own}
	for _, dir := range own.elsewhere() {
		other, err := workspace.Open(dir, workspace.Options{StateDir: w.Options().StateDir})
		if err != nil {
			return Undone{}, err
		}
		defer other.Close()
		plan, err := planUndo(ctx, other, own.id, force)
		if err != nil {
			return Undone{}, fmt.Errorf("in %s: %w", dir, err)
		}
		defer plan.close()
		plans = append(plans, plan)
	}
	for _, plan := range plans {
		err := plan.complete(ctx, plans, force)
		if err != nil && plan != own {
			err = fmt.Errorf("in %s: %w", plan.workspace.Dir(), err)
		}
		if err != nil {
			return Undone{}, err
		}
	}

	undone := Undone{ID: own.id, Rollbacks: own.rollbacks}
	savedID := newID("saved_")
	for _, plan := range plans {
		undone.Lost = append(undone.Lost, plan.lost...)
		undone.Staged = append(undone.Staged, plan.stayStaged(ctx)...)
		if err := plan.execute(ctx, savedID, len(plans) > 1, &undone); err != nil {
			return undone, err
		}
	}
	return undone, nil
}

// An undo is the plan to take back a change or a group in one workspace.
type undo struct {
	*state
	id      string
	records []*history.Record // the oldest first
	folder  tree.Folder
	release func()

	made  map[string]tree.Change // what all the records together did to each path
	back  history.Contents       // what to write
	newer []string               // what somebody else has changed since
	lost  []string
	// onlyCopies are new files that may be all that is left of lost.
	onlyCopies []string

	rollbacks []Rollback
}

// planUndo plans the undo of the files in one workspace. It holds the turn to write until its result is closed.
func planUndo(ctx context.Context, w *workspace.Workspace, id string, force bool) (*undo, error) {
	s, err := stateOf(ctx, w)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoints: %w", err)
	}
	busy, _, _ := s.Survey()
	if busy && !force {
		return nil, fmt.Errorf("a run is under way in %s; wait for it to end, or add %s", w.Dir(), option.Force)
	}
	u := &undo{state: s, made: map[string]tree.Change{}}
	if u.rollbacks, err = s.recover(ctx); err != nil {
		return nil, err
	}
	if u.release, err = s.turn(ctx, workspace.Write); err != nil {
		return nil, err
	}
	if err := u.plan(ctx, id); err != nil {
		u.close()
		return nil, err
	}
	return u, nil
}

// complete adds the repositories to the plan, which is one of all, and says if it may not be carried out.
func (u *undo) complete(ctx context.Context, all []*undo, force bool) error {
	if err := u.planRepositories(ctx, all); err != nil {
		return err
	}
	if len(u.newer) > 0 && !force {
		return fmt.Errorf("%s changed after %s did; nothing was undone; add %s to undo it all the same, which saves what it replaces",
			someOf(u.newer), u.id, option.Force)
	}
	onlyCopies := setOf(u.onlyCopies)
	removesOnlyCopy := func(change tree.Change) bool { return onlyCopies[change.Path] }
	if slices.ContainsFunc(u.back.Files, removesOnlyCopy) && !force {
		return fmt.Errorf("%s may have been moved from %s, which cannot be put back; nothing was undone; move that back first, or add %s",
			someOf(u.onlyCopies), someOf(u.lost), option.Force)
	}
	return nil
}

func (u *undo) close() {
	if u.folder.Root != nil {
		u.folder.Root.Close()
	}
	u.release()
}

// elsewhere returns the other workspaces of a group.
func (u *undo) elsewhere() []string {
	if !slices.ContainsFunc(u.records, func(r *history.Record) bool { return r.Elsewhere }) {
		return nil
	}
	all := history.Workspaces(u.workspace.Options().StateDir, u.id)
	return slices.DeleteFunc(all, func(dir string) bool { return dir == u.workspace.Dir() })
}

func (u *undo) plan(ctx context.Context, id string) (err error) {
	if err := u.find(id); err != nil {
		return err
	}
	top, gitDir := u.workspace.Dir(), ""
	for _, record := range u.records {
		if err := u.add(record); err != nil {
			return err
		}
		top = cmp.Or(string(record.Top), top)
		gitDir = cmp.Or(record.GitDir, gitDir)
	}
	if u.folder, err = openFolder(top); err != nil {
		return err
	}
	u.folder.GitDir = gitDir
	u.back.Files, err = u.planFiles(ctx, u.folder, u.made)
	return err
}

func (u *undo) find(id string) error {
	records, err := u.Records()
	if err != nil {
		return err
	}
	if len(records) > 0 && id == "" && records[len(records)-1].Version == 0 {
		return u.Load(records[len(records)-1]) // to pass over it would undo another run
	}
	for _, record := range records {
		if !record.Saved && !record.Kept {
			u.id = record.Key()
		}
	}
	dir := u.workspace.Dir()
	u.id = cmp.Or(id, u.id)
	if u.id == "" {
		return fmt.Errorf("no run has written in %s, or its checkpoint has expired; undo it in the workspace of that run", dir)
	}
	if !slices.ContainsFunc(records, u.isAbout) {
		return fmt.Errorf("%.60q has changed nothing in %s, or its checkpoint has expired; check the id and the workspace", id, dir)
	}
	u.records = u.deliveriesAmong(records)
	return nil
}

func (u *undo) isAbout(record *history.Record) bool { return record.ID == u.id || record.Group == u.id }

// deliveriesAmong returns the records to take back. Of a change that was undone and then accepted
// again, only the later delivery counts.
func (u *undo) deliveriesAmong(records []*history.Record) (deliveries []*history.Record) {
	undoneBy := ""
	for _, record := range records {
		switch {
		case u.isAbout(record) && !record.Kept:
			if undoneBy != "" && record.Group != u.id {
				deliveries = nil
			}
			deliveries = append(deliveries, record)
			undoneBy = ""
		case record.Undoes == "" || len(deliveries) == 0:
		case record.Undoes == undoneBy:
			undoneBy = ""
		case record.Undoes == u.id || record.Undoes == deliveries[0].Group:
			undoneBy = record.ID
		}
	}
	return deliveries
}

// add adds the files of the next record to u.made.
func (u *undo) add(record *history.Record) error {
	if err := u.Load(record); err != nil {
		return err
	}
	if record.Unkept {
		return fmt.Errorf("%s ran with %s, so it cannot be undone", u.id, option.NoCheckpoint)
	}
	if record.Snapshot != "" && !record.Ended { // it was killed, so all that differs counts as its work
		l, err := reopen(u.state, record)
		if err != nil {
			return err
		}
		if err := l.close(); err != nil {
			return err
		}
	}
	own := u.workspace.OwnBelow(u.topOf(record))
	u.onlyCopies = append(u.onlyCopies, onlyCopiesIn(record)...)
	for _, change := range record.Files {
		isLock := change.Old.Class == tree.Git && strings.HasSuffix(change.Path, ".lock") // another git was at work
		if own[change.Path] || isLock {
			continue
		}
		if isLost(record, change) {
			if len(u.lost) == 0 || !fsutil.Within(change.Path, u.lost[len(u.lost)-1]) {
				u.lost = append(u.lost, change.Path)
			}
			if !change.Old.Mode.IsDir() || !change.New.IsFile() {
				continue
			}
			change.Old = tree.Entry{} // the file in its place can go all the same
		}
		u.accumulate(u.made, change)
	}
	return nil
}

// accumulate adds a later change to made, so that made leads from the first Old state to the last New one.
func (u *undo) accumulate(made map[string]tree.Change, change tree.Change) {
	if earlier, again := made[change.Path]; again {
		hasOthersWork := !change.Old.Same(earlier.New) && !change.Old.Same(earlier.Old) // done between the two
		if change.Class() == tree.Plain && hasOthersWork {
			u.newer = append(u.newer, change.Path)
		}
		change.Old = earlier.Old
	}
	made[change.Path] = change
}

// planFiles returns what to write in folder, and notes what has changed since.
func (u *undo) planFiles(ctx context.Context, folder tree.Folder, made map[string]tree.Change) (back []tree.Change, err error) {
	changes := slices.Collect(maps.Values(made))
	tree.Sort(changes)
	now, err := readPresent(ctx, u.Store, folder, changes)
	if err != nil {
		return nil, err
	}
	for _, change := range changes {
		present := now[change.Path]
		if u.wasPacked(change, present, made) {
			return nil, fmt.Errorf("git has packed its refs since %s ran, so nothing was undone; take its commits back with `git reset`", u.id)
		}
		switch {
		case u.same(ctx, change.Path, present, change.Old), u.same(ctx, change.Path, change.New, change.Old):
			continue
		case change.Class() == tree.Object:
			repository, touched := made[dotGitOf(change.Path)]
			isNewRepository := touched && !repository.Old.Exists()
			if !change.Old.Exists() && !isNewRepository {
				continue // the history keeps what it has gained
			}
		case u.same(ctx, change.Path, present, change.New), isHalfway(change, present): // as the change left it
		case change.Class() == tree.Bulk, isGitsNote(change): // it has moved on, and is nobody's work
			continue
		default:
			u.newer = append(u.newer, change.Path)
		}
		back = append(back, tree.Change{Path: change.Path, Old: present, New: change.Old})
	}
	return u.withDisplaced(folder, back, made), nil
}

// withDisplaced adds to back what is in the folders that it replaces by files. Others have put that there.
func (u *undo) withDisplaced(folder tree.Folder, back []tree.Change, made map[string]tree.Change) []tree.Change {
	back = folder.WithDisplaced(back)
	for _, change := range back {
		_, isOwn := made[change.Path]
		if !isOwn && change.Old.IsFile() && !isInCache(change.Path) {
			u.newer = append(u.newer, change.Path)
		}
	}
	return back
}

// execute saves what it replaces under savedID, writes the plan, and adds what it did to undone.
func (u *undo) execute(ctx context.Context, savedID string, isPartOfMore bool, undone *Undone) error {
	u.folder.RemoveScratch(slices.Collect(maps.Values(u.made)))
	if u.back.IsEmpty() && !isPartOfMore {
		return nil
	}
	record := &history.Record{ID: savedID, Undoes: u.id, Contents: u.back}
	if isPartOfMore {
		record.Group = savedID
		record.Elsewhere = true
	}
	if err := u.saveReplaced(ctx, u.folder, record); err != nil {
		return err
	}
	if !u.back.IsEmpty() {
		undone.SavedID = savedID
	}
	for _, change := range u.back.Files {
		if change.InGit() {
			undone.Git = true
		} else if touchesFile(change) {
			undone.Files++
		}
	}
	undone.Git = undone.Git || len(u.back.Repositories) > 0
	if err := u.Write(u.folder, u.back.Files); err != nil {
		return err
	}
	return u.replace(ctx, u.folder.Root.Name(), history.Contents{Repositories: u.back.Repositories})
}

// saveReplaced stores a record of what is about to be replaced in folder, with the old content.
func (s *state) saveReplaced(ctx context.Context, folder tree.Folder, record *history.Record) error {
	record.Saved = true
	record.GitDir = folder.GitDir
	if top := folder.Root.Name(); top != s.workspace.Dir() {
		record.Top = git.Name(top)
	}
	err := s.storeOldSides(ctx, folder, record.Files)
	if err == nil {
		err = s.Save(record)
	}
	if err != nil {
		return fmt.Errorf("cannot save what would be replaced: %w", err)
	}
	return nil
}

// storeOldSides reads from folder the Old content of the changes that lack it.
func (s *state) storeOldSides(ctx context.Context, folder tree.Folder, changes []tree.Change) error {
	unread := slices.DeleteFunc(slices.Clone(changes), func(change tree.Change) bool { return change.Old.IsRestorable() })
	now, err := readPresent(ctx, s.Store, folder, unread)
	if err != nil {
		return err
	}
	for i, change := range changes {
		if !change.Old.IsRestorable() {
			changes[i].Old = now[change.Path]
		}
		if !changes[i].Old.IsRestorable() {
			return fmt.Errorf("%s cannot be read", change.Path)
		}
	}
	return nil
}
