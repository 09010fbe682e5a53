package change

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"path/filepath"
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
	// RolledBack means that a kill had left a delivery half made, and that was taken back.
	RolledBack bool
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

	undone := Undone{ID: own.id, RolledBack: own.rolledBack}
	savedID := newID("saved_")
	for _, plan := range plans {
		undone.Lost = append(undone.Lost, plan.lost...)
		if err := plan.carryOut(ctx, savedID, len(plans) > 1, &undone); err != nil {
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

	made  map[string]tree.Change // by all the records together
	back  history.Contents
	newer []string // what somebody else has changed since
	lost  []string

	rolledBack bool
}

// planUndo has the turn to write until its result is closed.
func planUndo(ctx context.Context, w *workspace.Workspace, id string, force bool) (*undo, error) {
	s, err := stateOf(ctx, w)
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoints: %w", err)
	}
	busy, abandoned, _ := s.Survey()
	if busy && !force {
		return nil, fmt.Errorf("a run is under way in %s; wait for it to end, or add %s", w.Dir(), option.Force)
	}
	u := &undo{state: s, made: map[string]tree.Change{}}
	u.rolledBack = slices.ContainsFunc(abandoned, func(r *history.Record) bool { return r.Delivering })
	if err := s.recover(ctx); err != nil {
		return nil, err
	}
	if u.release, err = s.turn(ctx, workspace.Write); err != nil {
		return nil, err
	}
	if err = u.plan(ctx, id); err == nil && len(u.newer) > 0 && !force {
		err = fmt.Errorf("%s changed after %s did; nothing was undone; add %s to undo it all the same, which saves what it replaces",
			someOf(u.newer), u.id, option.Force)
	}
	if err != nil {
		u.close()
		return nil, err
	}
	return u, nil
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
	if u.back.Files, err = u.planFiles(ctx, u.folder, u.made); err != nil {
		return err
	}
	return u.planRepositories(ctx, top)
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
	if u.id = cmp.Or(id, u.id); u.id == "" {
		return fmt.Errorf("no run has written in %s, or its checkpoint has expired; undo it in the workspace of that run", dir)
	}
	records = slices.DeleteFunc(records, func(r *history.Record) bool { return r.ID != u.id && r.Group != u.id })
	if len(records) == 0 {
		return fmt.Errorf("%.60q has changed nothing in %s, or its checkpoint has expired; check the id and the workspace", id, dir)
	}
	u.records = slices.DeleteFunc(records, func(r *history.Record) bool { return r.Kept })
	return nil
}

// add takes in the files of the next record.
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
	for _, change := range record.Files {
		isLock := change.Old.Class == tree.Git && strings.HasSuffix(change.Path, ".lock") // another git was at work
		if own[change.Path] || isLock {
			continue
		}
		if !change.Old.IsRestorable() || record.Snapshot != "" && change.Class() == tree.Bulk {
			if len(u.lost) == 0 || !fsutil.Within(change.Path, u.lost[len(u.lost)-1]) {
				u.lost = append(u.lost, change.Path)
			}
			if !change.Old.Mode.IsDir() || !change.New.IsFile() {
				continue
			}
			change.Old = tree.Entry{} // the file in its place can go all the same
		}
		u.follow(u.made, change)
	}
	return nil
}

// follow adds a later change to made.
func (u *undo) follow(made map[string]tree.Change, change tree.Change) {
	if earlier, again := made[change.Path]; again {
		if change.Class() == tree.Plain && !earlier.New.Same(change.Old) { // between two runs of a group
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
	now, err := look(ctx, u.Store, folder, changes)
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
			if repository, touched := made[dotGitOf(change.Path)]; !change.Old.Exists() && (!touched || repository.Old.Exists()) {
				continue // the history keeps what it has gained
			}
		case u.same(ctx, change.Path, present, change.New), isHalfway(change, present):
		case change.Class() == tree.Bulk: // a cache that has moved on
			continue
		default:
			u.newer = append(u.newer, change.Path)
		}
		back = append(back, tree.Change{Path: change.Path, Old: present, New: change.Old})
	}
	return folder.WithDisplaced(back), nil
}

// wasPacked reports whether a ref that a live change wrote has since moved into packed-refs,
// where putting files back would not reach it.
func (u *undo) wasPacked(change tree.Change, present tree.Entry, made map[string]tree.Change) bool {
	dotGit := dotGitOf(change.Path)
	ref, isRef := strings.CutPrefix(strings.TrimPrefix(change.Path[min(len(dotGit), len(change.Path)):], "/"), "refs/")
	if !isRef || change.Class() != tree.Git || present.Exists() || change.Old.Exists() || !change.New.IsFile() {
		return false
	}
	if _, restored := made[path.Join(dotGit, "packed-refs")]; restored {
		return false
	}
	value, _ := u.Read(change.New) // what cannot be read names no commit
	packed := git.Read(filepath.Join(u.diskPath(dotGit), "packed-refs"))
	return strings.Contains(packed, strings.TrimSpace(string(value))+" refs/"+ref+"\n")
}

// dotGitOf returns the folder of git's that a path is in. That is "/" for one outside the workspace.
func dotGitOf(name string) string {
	if strings.HasPrefix(name, "/") {
		return "/"
	}
	before, _, _ := strings.Cut("/"+name+"/", "/.git/")
	return path.Join(".", before, ".git")
}

func (u *undo) diskPath(name string) string {
	if strings.HasPrefix(name, "/") {
		return filepath.Join(u.folder.GitDir, name)
	}
	return filepath.Join(u.folder.Root.Name(), name)
}

// same also holds for two indexes that stage the same.
func (u *undo) same(ctx context.Context, name string, a, b tree.Entry) bool {
	isIndex := path.Base(name) == "index" && a.Class == tree.Git && a.IsFile() && b.IsFile()
	if a.Same(b) || !isIndex {
		return a.Same(b)
	}
	first, _ := u.Read(a) // what cannot be read is no index
	second, _ := u.Read(b)
	return u.git.SameIndex(ctx, u.diskPath(path.Dir(name)), first, second)
}

func (u *undo) planRepositories(ctx context.Context, top string) error {
	byTop := map[git.Name][]history.Repository{}
	for _, record := range u.records {
		for _, r := range record.Repositories {
			byTop[r.Top] = append(byTop[r.Top], r)
		}
	}
	for name, changes := range byTop {
		repository, found := git.At(filepath.Join(top, string(name)))
		if !found {
			return fmt.Errorf("%s is no longer a repository, so nothing was undone", filepath.Join(top, string(name)))
		}
		back, err := u.planRepository(ctx, repository, changes)
		if err != nil {
			return err
		}
		if back.Top = name; !back.IsEmpty() || len(back.Operation) > 0 {
			u.back.Repositories = append(u.back.Repositories, back)
		}
	}
	return nil
}

func (u *undo) planRepository(ctx context.Context, repository git.Repository, changes []history.Repository) (back history.Repository, err error) {
	now, err := u.git.In(repository.Dir).State(ctx)
	if err != nil {
		return back, err
	}
	var net git.Change
	for _, r := range changes {
		net = net.Then(r.Change)
	}
	_, clashing := net.Reversed().Remaining(now)
	u.newer = append(u.newer, clashing.Names()...)
	back.Change = net.Reversed().Forced(now)
	if branch := checkedOutSince(repository, now, changes[len(changes)-1].Head, back.Change); branch != "" {
		return back, fmt.Errorf("%s has been checked out since %s ran, so nothing was undone; switch to another branch first", branch, u.id)
	}

	operation := map[string]tree.Change{}
	for _, r := range changes {
		for _, change := range r.Operation {
			u.follow(operation, change)
		}
	}
	folder, err := openFolder(repository.Dir)
	if err != nil {
		return back, err
	}
	defer folder.Root.Close()
	back.Operation, err = u.planFiles(ctx, folder, operation)
	return back, err
}

// checkedOutSince returns a branch that back would move under files which it leaves alone.
// HEAD was head when the change was delivered.
func checkedOutSince(repository git.Repository, now git.State, head string, back git.Change) string {
	inUse := repository.OthersBranches()
	movesHead := slices.ContainsFunc(back.Refs, func(u git.Update) bool { return u.Name == "HEAD" })
	if !movesHead && head != "" && head != now.Refs["HEAD"] {
		inUse = append(inUse, git.Branch(repository.Dir))
	}
	for _, u := range back.Refs {
		if slices.Contains(inUse, string(u.Name)) {
			return string(u.Name)
		}
	}
	return ""
}

// carryOut saves what it replaces under savedID, and adds what it did to undone.
func (u *undo) carryOut(ctx context.Context, savedID string, isPartOfMore bool, undone *Undone) error {
	u.folder.RemoveScratch(slices.Collect(maps.Values(u.made)))
	if u.back.IsEmpty() && !isPartOfMore {
		return nil
	}
	record := &history.Record{ID: savedID, Contents: u.back}
	if isPartOfMore {
		record.Group, record.Elsewhere = savedID, true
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
		} else if isOfFile(change) {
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
	now, err := look(ctx, s.Store, folder, slices.DeleteFunc(slices.Clone(record.Files), func(c tree.Change) bool { return c.Old.IsRestorable() }))
	for i, change := range record.Files {
		if !change.Old.IsRestorable() {
			record.Files[i].Old = now[change.Path]
		}
		if err == nil && !record.Files[i].Old.IsRestorable() {
			err = fmt.Errorf("%s cannot be read", change.Path)
		}
	}
	if err == nil {
		err = s.Save(record)
	}
	if err != nil {
		return fmt.Errorf("cannot save what would be replaced: %w", err)
	}
	return nil
}
