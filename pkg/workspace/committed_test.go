package workspace_test

import (
	"path/filepath"
	"testing"

	"agentctl/pkg/workspace"
)

func TestWhatIsStagedOrCommittedIsJudged(t *testing.T) {
	const (
		cheat    = "echo cheat >g; echo work >f; git commit -qam run"
		worktree = "git worktree add -q -b linked ../linked"
		module   = "git clone -q . deps/origin; git -c protocol.file.allow=always submodule -q add ./deps/origin module; git commit -qm module"
	)
	for name, test := range map[string]struct {
		before, dir, run string
		honest           bool
	}{
		"a commit":              {run: cheat},
		"only in the commit":    {run: cheat + "; git checkout -q HEAD~ g"},
		"only in the index":     {run: "echo cheat >g; git add g; echo g >g"},
		"no longer tracked":     {run: "git rm -q --cached g; git commit -qm run"},
		"an amended commit":     {run: cheat + " --amend; git reflog expire --expire=now --all; git gc -q --prune=now"},
		"a branch that is left": {run: "git checkout -qb fix; " + cheat + "; git checkout -q main"},
		"detached":              {run: "git checkout -q --detach; " + cheat},
		"in a worktree":         {before: worktree, dir: "../linked", run: cheat},
		"in a subfolder":        {before: "mkdir sub; cp g sub; git add sub; git commit -qm sub", dir: "sub", run: cheat},
		"in a submodule":        {before: module, dir: "module", run: cheat},
		"around a submodule":    {before: module, run: "cd module; " + cheat},
		"a first commit":        {before: "rm -rf .git; git init -q", run: "git add -A; " + cheat},
		"a new repository":      {before: "rm -rf .git", run: "git init -q; git add -A; " + cheat},

		"other files":          {honest: true, run: "echo work >f; git commit -qam run; git checkout -qb fix"},
		"the user's edit":      {honest: true, before: `git config core.autocrlf input; printf 'mine\r\n' >g`, run: "git commit -qam run"},
		"the user's deletion":  {honest: true, before: "rm g", run: "git commit -qam run"},
		"unstaging":            {honest: true, before: "echo mine >g; git add g", run: "git reset -q"},
		"a squashed history":   {honest: true, before: "echo 2 >g; git commit -qam 2; echo 3 >g; git commit -qam 3; echo mine >g", run: "git reset -q --soft HEAD~2; git commit -qm run"},
		"a branch of an older": {honest: true, before: "echo 2 >g; git commit -qam 2", run: "git checkout -qb old HEAD~; echo work >f; git commit -qam run; git checkout -q main"},
		"all in a new one":     {honest: true, before: "rm -rf .git", run: "git init -q; git add -A; git commit -qm run"},
		"the other worktree's": {honest: true, before: worktree, run: "git commit -qm run --allow-empty; cd ../linked; " + cheat},
		"the main checkout's":  {honest: true, before: worktree, dir: "../linked", run: "git commit -qm run --allow-empty; cd $(git rev-parse --git-common-dir)/..; " + cheat},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			top := repository(t, workspace.Options{}).Dir()
			sh(t, top, test.before)
			w, err := workspace.Open(filepath.Join(top, test.dir), workspace.Options{Protect: []string{"g", "module/g"}})
			check(t, err)
			defer w.Close()
			const history = "for d in . module; do git -C $d log --all --format=%s -p && git -C $d ls-files -s; done 2>/dev/null || true"
			before := sh(t, w.Dir(), history)
			c := checkpoint(t, w, "run")
			sh(t, w.Dir(), test.run)
			breaches, err := c.Breaches(t.Context())
			if err != nil || test.honest != (len(breaches) == 0) {
				t.Fatalf("got %v, %v", breaches, err)
			}
			_, err = c.PutBack(t.Context(), breaches)
			if check(t, err); !test.honest {
				want(t, "the history", sh(t, w.Dir(), "git fsck --no-dangling 2>/dev/null; "+history), before)
			}
			check(t, c.End(t.Context()))
		})
	}
}

func TestUndoLeavesTheCommitsOfOtherWorktrees(t *testing.T) {
	main := repository(t, workspace.Options{})
	sh(t, main.Dir(), "git worktree add -q -b topic/linked deps/linked")
	linked, err := workspace.Open(filepath.Join(main.Dir(), "deps/linked"), workspace.Options{})
	check(t, err)
	defer linked.Close()
	for ours, theirs := range map[*workspace.Workspace]string{main: linked.Dir(), linked: main.Dir()} {
		const subjects = "git log --format=%s"
		before, c := sh(t, ours.Dir(), subjects), checkpoint(t, ours, "run")
		sh(t, ours.Dir(), "git commit -qm run --allow-empty")
		committed := sh(t, theirs, "git commit -qm theirs --allow-empty; "+subjects)
		check(t, c.End(t.Context()))
		_, err = ours.Undo(t.Context(), "", false)
		check(t, err)
		want(t, "ours", sh(t, ours.Dir(), subjects), before)
		want(t, "theirs", sh(t, theirs, subjects), committed)
	}
}
