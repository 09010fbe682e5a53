package change

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// wasPacked reports whether a ref that a live change wrote has since moved into packed-refs,
// where putting files back would not reach it.
func (u *undo) wasPacked(change tree.Change, present tree.Entry, made map[string]tree.Change) bool {
	isNewGitFile := change.Class() == tree.Git && !change.Old.Exists() && change.New.IsFile()
	if !isNewGitFile || present.Exists() {
		return false
	}
	dotGit := dotGitOf(change.Path)
	ref := strings.TrimPrefix(strings.TrimPrefix(change.Path, dotGit), "/")
	if !strings.HasPrefix(ref, "refs/") {
		return false
	}
	if _, restored := made[path.Join(dotGit, "packed-refs")]; restored {
		return false
	}
	value, _ := u.Read(change.New) // what cannot be read names no commit
	packed := git.Read(filepath.Join(u.diskPath(dotGit), "packed-refs"))
	return strings.Contains(packed, strings.TrimSpace(string(value))+" "+ref+"\n")
}

// isGitsNote reports whether change is to a file that git rewrites even when it has nothing to do.
func isGitsNote(change tree.Change) bool {
	return change.Class() == tree.Git && slices.Contains([]string{"COMMIT_EDITMSG", "FETCH_HEAD", "ORIG_HEAD"}, path.Base(change.Path))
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

func isIndex(name string, class tree.Class) bool {
	return class == tree.Git && path.Base(name) == "index"
}

// same is Entry.Same, except that two of git's indexes are the same if they stage the same.
func (u *undo) same(ctx context.Context, name string, a, b tree.Entry) bool {
	if a.Same(b) {
		return true
	}
	if !isIndex(name, a.Class) || !a.IsFile() || !b.IsFile() {
		return false
	}
	first, _ := u.Read(a) // what cannot be read is no index
	second, _ := u.Read(b)
	return u.git.SameIndex(ctx, u.diskPath(path.Dir(name)), first, second)
}

// planRepositories plans what to do to the repositories that u's records have changed. The
// workspaces of a group may be folders of one repository, so the first of all that has changed it
// takes back what they did together.
func (u *undo) planRepositories(ctx context.Context, all []*undo) error {
	var tops []string
	for _, record := range u.records {
		for _, r := range record.Repositories {
			tops = append(tops, string(r.Top))
		}
	}
	for _, name := range sortedSet(tops) {
		top := filepath.Join(u.folder.Root.Name(), name)
		repository, found := git.At(top)
		if !found {
			return fmt.Errorf("%s is no longer a repository, so nothing was undone", top)
		}
		back := history.Repository{Top: git.Name(name)}
		var err error
		first := slices.IndexFunc(all, func(other *undo) bool { return len(changesTo(top, other)) > 0 })
		if all[first] == u {
			if back.Change, err = u.planState(ctx, repository, changesTo(top, all...)); err != nil {
				return err
			}
		}
		if back.Operation, err = u.planOperation(ctx, repository, changesTo(top, u)); err != nil {
			return err
		}
		if !back.IsEmpty() || len(back.Operation) > 0 {
			u.back.Repositories = append(u.back.Repositories, back)
		}
	}
	return nil
}

// changesTo returns what the records of plans did to the repository at top, the oldest first.
func changesTo(top string, plans ...*undo) (changes []history.Repository) {
	type dated struct {
		history.Repository
		time time.Time
	}
	var all []dated
	for _, plan := range plans {
		for _, record := range plan.records {
			for _, r := range record.Repositories {
				if filepath.Join(plan.folder.Root.Name(), string(r.Top)) == top {
					all = append(all, dated{r, record.Time()})
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b dated) int { return a.time.Compare(b.time) })
	for _, each := range all {
		changes = append(changes, each.Repository)
	}
	return changes
}

// planState returns what to do to the refs, the index and the stashes.
func (u *undo) planState(ctx context.Context, repository git.Repository, changes []history.Repository) (back git.Change, err error) {
	command := u.git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return back, err
	}
	net := u.netChange(changes)
	_, clashing := net.Reversed().Remaining(now)
	u.newer = append(u.newer, clashing.Names()...)
	back = net.Reversed().Forced(now)
	if branch := checkedOutSince(repository, now, changes[len(changes)-1], back); branch != "" {
		return back, fmt.Errorf("%s has been checked out since %s ran, so nothing was undone; switch to another branch first", branch, u.id)
	}
	if err := command.CheckObjects(ctx, back); err != nil {
		return back, fmt.Errorf("git no longer has all that %s replaced, so nothing was undone (%w); "+
			"`agentctl diff %[1]s | git apply -R` takes back its edits to files", u.id, err)
	}
	return back, nil
}

// planOperation returns what to do to the files of a merge or a rebase.
func (u *undo) planOperation(ctx context.Context, repository git.Repository, changes []history.Repository) ([]tree.Change, error) {
	operation := map[string]tree.Change{}
	for _, r := range changes {
		for _, change := range r.Operation {
			u.accumulate(operation, change)
		}
	}
	folder, err := openFolder(repository.Dir)
	if err != nil {
		return nil, err
	}
	defer folder.Root.Close()
	return u.planFiles(ctx, folder, operation)
}

// netChange returns what changes did together, and notes what others did between them.
func (u *undo) netChange(changes []history.Repository) (net git.Change) {
	for _, r := range changes {
		u.newer = append(u.newer, net.Between(r.Change).Names()...)
		net = net.Then(r.Change)
	}
	return net
}

// stayStaged returns the files that the index will still hold as the change left them. It must be
// called before they are put back.
func (u *undo) stayStaged(ctx context.Context) (paths []string) {
	restoresIndex := func(change tree.Change) bool { return isIndex(change.Path, change.Class()) }
	if len(u.back.Files) == 0 || slices.ContainsFunc(u.back.Files, restoresIndex) {
		return nil
	}
	root := u.folder.Root.Name()
	repository, found := git.Around(root)
	if !found {
		return nil
	}
	staged := setOf(u.git.Staged(ctx, repository))
	for _, r := range u.back.Repositories {
		for _, update := range r.Index {
			delete(staged, path.Join(string(r.Top), string(update.Name)))
		}
	}
	for _, change := range u.back.Files {
		file := filepath.Join(root, change.Path)
		if name, _ := fsutil.Below(repository.Top, file); staged[name] {
			relative, _ := filepath.Rel(u.workspace.Dir(), file) // both are absolute
			paths = append(paths, relative)
		}
	}
	return paths
}

// checkedOutSince returns a branch that back would move although somebody has checked it out since
// last was delivered, or "". Their files would no longer match it.
func checkedOutSince(repository git.Repository, now git.State, last history.Repository, back git.Change) string {
	inUse := append(repository.OthersBranches(), rebasedByOthers(repository, last))
	movesHead := slices.ContainsFunc(back.Refs, func(u git.Update) bool { return u.Name == "HEAD" })
	if !movesHead && last.Head != "" && last.Head != now.Refs["HEAD"] {
		inUse = append(inUse, git.Branch(repository.Dir))
	}
	for _, u := range back.Refs {
		if slices.Contains(inUse, string(u.Name)) {
			return string(u.Name)
		}
	}
	return ""
}
