package change

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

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

// same is Entry.Same, except that two of git's indexes are the same if they stage the same.
func (u *undo) same(ctx context.Context, name string, a, b tree.Entry) bool {
	if a.Same(b) {
		return true
	}
	isIndex := path.Base(name) == "index" && a.Class == tree.Git
	if !isIndex || !a.IsFile() || !b.IsFile() {
		return false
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
		back.Top = name
		if !back.IsEmpty() || len(back.Operation) > 0 {
			u.back.Repositories = append(u.back.Repositories, back)
		}
	}
	return nil
}

func (u *undo) planRepository(
	ctx context.Context, repository git.Repository, changes []history.Repository,
) (back history.Repository, err error) {
	command := u.git.In(repository.Dir)
	now, err := command.State(ctx)
	if err != nil {
		return back, err
	}
	net := u.netChange(changes)
	_, clashing := net.Reversed().Remaining(now)
	u.newer = append(u.newer, clashing.Names()...)
	back.Change = net.Reversed().Forced(now)
	if branch := checkedOutSince(repository, now, changes[len(changes)-1], back.Change); branch != "" {
		return back, fmt.Errorf("%s has been checked out since %s ran, so nothing was undone; switch to another branch first", branch, u.id)
	}
	if err := command.CheckObjects(ctx, back.Change); err != nil {
		return back, fmt.Errorf("git no longer has all that %s replaced, so nothing was undone (%w); "+
			"`agentctl diff %[1]s | git apply -R` takes back its edits to files", u.id, err)
	}

	operation := map[string]tree.Change{}
	for _, r := range changes {
		for _, change := range r.Operation {
			u.accumulate(operation, change)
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

// netChange is accumulate for the changes to one repository.
func (u *undo) netChange(changes []history.Repository) (net git.Change) {
	for _, r := range changes {
		byOthers := net.Between(r.Change)
		if u.isGroup() {
			u.newer = append(u.newer, byOthers.Names()...)
		} else {
			net = net.Without(byOthers)
		}
		net = net.Then(r.Change)
	}
	return net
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
