package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A ref is a branch or a tag.
type ref struct {
	commit     string
	checkedOut bool // in any working tree
}

func (c Command) refs(ctx context.Context) map[string]ref {
	refs := map[string]ref{}
	for line := range strings.Lines(c.Line(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)*%(end)", "refs/heads", "refs/tags")) {
		if words := strings.Fields(line); len(words) >= 2 {
			refs[words[0]] = ref{words[1], len(words) > 2}
		}
	}
	return refs
}

// A head is what is checked out. Either part may be empty.
type head struct{ branch, commit string }

func (c Command) head(ctx context.Context) head {
	return head{c.Line(ctx, "symbolic-ref", "-q", "HEAD"), c.Line(ctx, "rev-parse", "-q", "--verify", "HEAD")}
}

func (c Command) isAncestor(ctx context.Context, older, newer string) bool {
	_, err := c.Run(ctx, "merge-base", "--is-ancestor", older, newer)
	return older == "" || err == nil
}

// FastForward gives the repository at top the commits and stashes of its copy, and
// touches no working file. If the copy's HEAD moved, leftHead is the text that it had; the
// original's follows if it still has that. It returns a warning for what it could not do.
func (p Program) FastForward(ctx context.Context, top, copyTop, leftHead string) (warnings []string) {
	original, found := At(top)
	from := filepath.Join(copyTop, ".git")
	if info, err := os.Lstat(from); !found || err != nil || !info.IsDir() {
		return nil
	}
	here, there := p.In(original.Dir), p.In(from)
	have, want, old, goal := here.refs(ctx), there.refs(ctx), here.head(ctx), there.head(ctx)
	maps.DeleteFunc(want, func(name string, r ref) bool { return have[name].commit == r.commit })
	names := slices.Sorted(maps.Keys(want))
	wanted := slices.Clone(names)
	if goal.commit != "" {
		wanted = append(wanted, "HEAD")
	}
	warnings = here.takeStashes(ctx, there)
	if err := here.fetch(ctx, there, wanted...); err != nil && (len(wanted) > 0 || p == "") {
		return append(warnings, fmt.Sprintf("the run's commits are delivered as uncommitted changes: %v", err))
	}
	refuse := func(name, commit, why string) {
		warnings = append(warnings, fmt.Sprintf("the run's commit %.12s is not on %s, because %s; what it had checked out is delivered as uncommitted changes",
			commit, strings.TrimPrefix(name, "refs/heads/"), why))
	}

	at := old.commit // that the index belongs to
	for _, name := range names {
		was, commit := have[name].commit, want[name].commit
		switch {
		case was != "" && here.isAncestor(ctx, commit, was): // others went on from it
		case !here.isAncestor(ctx, was, commit):
			refuse(name, commit, "that is no fast-forward")
		case name != old.branch && have[name].checkedOut:
			refuse(name, commit, "another working tree has that checked out")
		case name == old.branch && !here.moveIndex(ctx, at, commit):
			refuse(name, commit, "the index has other changes to the same files")
		default:
			if _, err := here.Run(ctx, "update-ref", "-m", "agentctl: fast-forward", name, commit, was); err != nil {
				refuse(name, commit, err.Error())
			} else if name == old.branch {
				at = commit
			}
		}
	}
	if leftHead == "" || goal.commit == "" {
		return warnings
	}
	move := []string{"symbolic-ref", "-m", "agentctl: checkout", "HEAD", goal.branch}
	if goal.branch == "" {
		move = []string{"update-ref", "--no-deref", "-m", "agentctl: checkout", "HEAD", goal.commit}
	}
	isFree := goal.branch == "" || here.refs(ctx)[goal.branch] == ref{commit: goal.commit}
	if Read(filepath.Join(original.Dir, "HEAD")) != leftHead || !isFree || !here.moveIndex(ctx, at, goal.commit) {
		refuse("HEAD", goal.commit, "the checkout has other work")
	} else if _, err := here.Run(ctx, move...); err != nil {
		refuse("HEAD", goal.commit, err.Error())
	}
	return warnings
}

func (c Command) fetch(ctx context.Context, from Command, wanted ...string) error {
	_, err := c.Run(ctx, append([]string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules", from.GitDir}, wanted...)...)
	return err
}

// Stash is the ref whose log holds the stashes.
const Stash = "refs/stash"

// takeStashes adds those that only from has, and warns of each: it may hold the
// user's uncommitted work, which is then gone from the files.
func (c Command) takeStashes(ctx context.Context, from Command) (warnings []string) {
	list := func(c Command) []string {
		return slices.Collect(strings.Lines(c.Line(ctx, "rev-list", "--walk-reflogs", "--format=oneline", Stash)))
	}
	have := strings.Join(list(c), "")
	for _, line := range slices.Backward(list(from)) {
		commit, _, _ := strings.Cut(line, " ")
		if strings.Contains(have, commit) {
			continue
		}
		subject, err := from.Line(ctx, "log", "-1", "--no-show-signature", "--format=%s", commit), c.fetch(ctx, from, commit)
		if err == nil {
			_, err = c.Run(ctx, "update-ref", "--create-reflog", "-m", subject, Stash, commit)
		}
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the run's stash %.80q is not delivered: %v; undo the run to get back what it took from the files", subject, err))
		} else {
			warnings = append(warnings, fmt.Sprintf("the run left changes in the stash %.80q; `git stash pop` brings them back", subject))
		}
	}
	return warnings
}

// moveIndex carries what is staged from one commit to another.
func (c Command) moveIndex(ctx context.Context, from, to string) (moved bool) {
	if from == "" {
		from = c.Line(ctx, "hash-object", "-t", "tree", os.DevNull)
	}
	_, err := c.Run(ctx, "read-tree", "-i", "-m", from, to)
	return err == nil
}
