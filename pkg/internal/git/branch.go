package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// BranchRef returns the full name of a branch.
func BranchRef(name string) string { return "refs/heads/" + name }

// IsBranchName reports whether a branch may have this name.
func (c Command) IsBranchName(ctx context.Context, name string) bool {
	_, err := c.Run(ctx, "check-ref-format", BranchRef(name))
	return err == nil && name != head && !strings.HasPrefix(name, "-")
}

// Resolve returns the commit that a ref names, or "".
func (c Command) Resolve(ctx context.Context, ref string) string {
	return c.Line(ctx, "rev-parse", "-q", "--verify", "--end-of-options", ref+"^{commit}")
}

// Contains reports whether a commit is in the history of a ref.
func (c Command) Contains(ctx context.Context, ref, commit string) bool {
	_, err := c.Run(ctx, "merge-base", "--is-ancestor", "--end-of-options", commit, ref)
	return err == nil
}

// SideBranches returns the branches that have new commits in after, which the commit that is
// checked out there lacks.
func (c Command) SideBranches(ctx context.Context, before, after State) (names []string) {
	moved := slices.DeleteFunc(updates(before.Refs, after.Refs), func(u Update) bool {
		return !strings.HasPrefix(string(u.Name), "refs/heads/") || u.New == "" || u.New == after.Commit()
	})
	if len(moved) == 0 {
		return nil
	}
	revisions := Change{Refs: moved}.objects()
	for _, known := range append(before.objects(), after.Commit()) {
		if known != "" {
			revisions = append(revisions, "^"+known)
		}
	}
	isNew := map[string]bool{}
	for commit := range strings.FieldsSeq(c.withStdin(asLines(revisions)).Line(ctx, "rev-list", "--ignore-missing", "--stdin")) {
		isNew[commit] = true
	}
	return Change{Refs: slices.DeleteFunc(moved, func(u Update) bool { return !isNew[u.New] })}.Names()
}

// OthersBranches returns the refs that the other working trees of r's history have checked out, or
// are rebasing.
func (r Repository) OthersBranches() (refs []string) {
	if r.Common == "" {
		return nil
	}
	dirs := []string{r.Common}
	linked, _ := os.ReadDir(filepath.Join(r.Common, "worktrees")) // most have none
	for _, entry := range linked {
		dirs = append(dirs, filepath.Join(r.Common, "worktrees", entry.Name()))
	}
	for _, dir := range dirs {
		ref := cmp.Or(Branch(dir), Rebasing(dir))
		if dir != r.Dir && ref != "" && ref != Branch(r.Dir) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// Branch returns the ref that the HEAD in a folder of git's names, or "".
func Branch(gitDir string) string {
	ref, onBranch := strings.CutPrefix(strings.TrimRight(Read(filepath.Join(gitDir, "HEAD")), " \t\r\n"), "ref: ")
	if !onBranch || ref == "refs/heads/.invalid" { // what HEAD says where the refs are in a table
		return ""
	}
	return ref
}

// Rebasing returns the ref that is being rebased in a folder of git's, or "". Nobody else may move
// it: the rebase could not be finished, and to abort it would move the ref back.
func Rebasing(gitDir string) string {
	for _, folder := range []string{"rebase-merge", "rebase-apply"} {
		if name := Read(filepath.Join(gitDir, folder, "head-name")); strings.HasPrefix(name, "refs/") {
			return strings.TrimRight(name, "\r\n")
		}
	}
	return ""
}
