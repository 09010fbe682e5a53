package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/workspace"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull,
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, printed)
	}
	return strings.Join(strings.Fields(string(printed)), " ")
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// repository has the committed files f, of five lines, and g, and ignores deps/ and *.log.
func repository(t *testing.T, options workspace.Options) *workspace.Workspace {
	dir := t.TempDir()
	sh(t, dir, `git init -q -b main; seq 5 >f; echo g >g; printf 'deps/\n*.log\n' >.gitignore; git add -A; git commit -qm first; mkdir deps; echo lib >deps/lib`)
	w, err := workspace.Open(dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, w.Close()) })
	return w
}

func checkpoint(t *testing.T, w *workspace.Workspace, id string) *workspace.Checkpoint {
	t.Helper()
	c, err := w.Checkpoint(t.Context(), workspace.CheckpointOptions{RunID: id})
	check(t, err)
	return c
}

func describe(changes []workspace.Change) string {
	var words []string
	for _, change := range changes {
		word := change.Path + ":" + string(change.Status)
		for mark, has := range map[string]bool{":ignored": change.Ignored, ":hidden": change.Hidden, ":check": change.ByCheck} {
			if has {
				word += mark
			}
		}
		if !change.Git {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func TestChanges(t *testing.T) {
	for _, test := range []struct{ before, run, want string }{
		{"echo mine >>f; echo new >n", "touch f n; cp g h; mv h g", ""},
		{"echo a >n", "touch -r n /tmp/$$; echo b >n; touch -r /tmp/$$ n; rm /tmp/$$", "n:modified"},
		{"", "chmod +x f; rm g; ln -s f g; mkdir empty; mkfifo pipe", "f:modified g:modified"},
		{"", "rm f; mkdir f; echo x >f/x", "f:deleted f/x:added"},
		{"echo a >a.log", "echo b >a.log; echo c >deps/lib", "a.log:modified:ignored"},
		{"git add -f deps/lib; echo o >deps/other", "echo c | tee deps/lib deps/other", "deps/lib:modified deps/other:modified:ignored"},
		{"echo '*.tmp' >.git/info/exclude", "touch a.tmp", "a.tmp:added:ignored"},
		{"", "echo out >.gitignore; mkdir out; touch out/x a.log", ".gitignore:modified a.log:added:ignored out/x:added:hidden"},
		{"git init -q inner", "touch inner/a.log", "inner/a.log:added"},
	} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), test.before)
		c := checkpoint(t, w, "run")
		sh(t, w.Dir(), test.run)
		changes, err := c.Finish(t.Context())
		check(t, err)
		want(t, test.run, describe(changes), test.want)
	}
}

func TestWhatACheckWritesIsMarked(t *testing.T) {
	w := repository(t, workspace.Options{})
	c := checkpoint(t, w, "run")
	sh(t, w.Dir(), "echo model >f")
	check(t, c.Aside(t.Context(), false, func() { sh(t, w.Dir(), "echo check | tee f g report") }))
	sh(t, w.Dir(), "echo model >g")
	changes, err := c.Finish(t.Context())
	check(t, err)
	want(t, "changes", describe(changes), "f:modified g:modified report:added:check")
}

func TestRestoreSavesWhatItReplaces(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), "mkdir tests; echo test >tests/a; echo log >a.log")
	c := checkpoint(t, w, "run")
	sh(t, w.Dir(), "mv tests moved; ln -s moved tests; echo model >f; rm a.log; mkdir a.log; echo in >a.log/in")
	saved, err := c.Restore(t.Context(), []string{"tests/a", "a.log"})
	check(t, errors.Join(err, c.End(t.Context())))
	want(t, "put back", sh(t, w.Dir(), "test ! -L tests; cat tests/a a.log f"), "test log model")
	_, err = w.Undo(t.Context(), saved, false)
	check(t, err)
	want(t, "brought back", sh(t, w.Dir(), "readlink tests; cat a.log/in"), "moved in")
}

func TestUndo(t *testing.T) {
	for name, test := range map[string]struct{ before, run, later, refusal, show, want string }{
		"after git status":     {run: "echo run >f; git add f", later: "touch g; git status", show: "git status -s"},
		"keeps later staging":  {run: "echo run >f; touch g; git status", later: "echo mine >g; git add g", show: "git status -s", want: "M g"},
		"keeps a later file":   {run: "mkdir d; touch d/run", later: "touch d/mine", show: "ls d", want: "mine"},
		"another git's lock":   {before: "touch .git/index.lock", run: "rm .git/index.lock; echo run >f", show: "git add -A; git status -s"},
		"a later commit":       {run: "git commit -qm run --allow-empty", later: "git commit -qm mine --allow-empty", refusal: "refs/heads/main changed after"},
		"a later deletion":     {run: "echo run >f", later: "rm f", refusal: "f changed after"},
		"a repacked history":   {run: "git commit -q --amend -m run; git reflog expire --expire=now --all; git gc -q --prune=now", show: "git fsck --no-dangling; git log --format=%s", want: "first"},
		"a new history":        {run: "rm -rf .git; git init -q -b other; git add f; git commit -qm run", show: "git branch --format='%(refname:short) %(subject)'", want: "main first"},
		"a file for a folder":  {run: "rm -r deps; echo run >deps", show: "ls", want: "f g"},
		"an interrupted merge": {run: "git checkout -qb b; echo b >f; git commit -qam b; git checkout -q main; echo m >f; git commit -qam m; ! git merge b", show: "git status -sb", want: "## main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), test.before)
			c := checkpoint(t, w, "run")
			sh(t, w.Dir(), test.run)
			if _, err := w.Undo(t.Context(), "", false); !strings.Contains(fmt.Sprint(err), "under way") {
				t.Errorf("during the run: %v", err)
			}
			check(t, c.End(t.Context()))
			sh(t, w.Dir(), test.later)
			_, err := w.Undo(t.Context(), "", false)
			if test.refusal == "" {
				check(t, err)
			} else if !strings.Contains(fmt.Sprint(err), test.refusal) {
				t.Fatalf("got %v", err)
			}
			want(t, "afterwards", sh(t, w.Dir(), test.show), test.want)
		})
	}
}

func privateCopy(t *testing.T, w *workspace.Workspace, script string) *workspace.Copy {
	t.Helper()
	c, err := w.Copy(t.Context())
	check(t, err)
	t.Cleanup(func() { c.Close() })
	sh(t, c.Workspace.Dir(), script)
	check(t, c.Checkpoint.End(t.Context()))
	return c
}

func TestDeliver(t *testing.T) {
	const line1, line5 = "sed -i.log s/1/one/ f; rm f.log", "sed -i.log s/5/five/ f; rm f.log"
	for name, test := range map[string]struct{ before, run, meanwhile, check, outcome, show, want string }{
		"merges":                 {run: line1, meanwhile: line5 + "; chmod +x f", show: "cat f; test -x f", want: "one 2 3 4 five"},
		"the same change":        {run: line1, meanwhile: line1, show: "cat f", want: "one 2 3 4 5"},
		"the same line":          {run: "echo run >f; touch new", meanwhile: line5, outcome: "f cannot be merged", show: "git status -s", want: "M f"},
		"both add":               {run: "echo run >n", meanwhile: "echo mine >n", outcome: "n cannot be merged", show: "cat n", want: "mine"},
		"deletes an edited file": {run: "rm f", meanwhile: line5, outcome: "f cannot be merged", show: "tail -1 f", want: "five"},
		"edits a deleted file":   {run: line1, meanwhile: "rm f", outcome: "f cannot be merged", show: "ls", want: "deps g"},
		"a folder for a file":    {run: "mkdir n; touch n/x", meanwhile: "echo mine >n", outcome: "n cannot be merged", show: "cat n", want: "mine"},
		"a file for a folder":    {before: "mkdir d; touch d/a", run: "echo run >a; rm -r d; touch d", meanwhile: "touch d/b", outcome: "something in the way", show: "ls . d", want: ".: d deps f g d: a b"},
		"ignored files":          {run: "echo run | tee a.log deps/lib", meanwhile: "echo mine | tee a.log deps/lib", show: "cat a.log deps/lib", want: "run run"},
		"checks the merge":       {run: line1, meanwhile: line5 + "; rm g; touch n", check: "cat f; ls", outcome: "checked one 2 3 4 five deps f n"},
		"checks only if needed":  {run: line1, meanwhile: "touch deps/cache; git status", check: "echo again"},
		"a failed check":         {run: line1, meanwhile: "touch n", check: "echo fail", outcome: "checked fail", show: "head -1 f", want: "1"},
		"links":                  {before: `ln -s "$PWD/g" link`, run: `echo run >link; ln -s "$PWD/f" new`, show: `cat g; test "$(readlink new)" = "$PWD/f"`, want: "run"},
		"a commit":               {before: "echo mine >g; git add g", run: line1 + "; git commit -qm run f", show: "git log --format=%s; git status -s", want: "run first M g"},
		"a branch and a tag":     {run: line1 + "; git checkout -qb fix; git commit -qam run; git tag v1", show: "git status -sb; git describe --tags", want: "## fix v1"},
		"no fast-forward":        {run: line1 + "; git commit -qam run", meanwhile: "git commit -qm mine --allow-empty", outcome: "no fast-forward", show: "git log --format=%s; git status -s", want: "mine first M f"},
		"a rewritten history":    {run: "git commit -q --amend -m run", outcome: "no fast-forward", show: "git log --format=%s", want: "first"},
		"stashes":                {before: "echo old >g; git stash -q; echo mine >f; touch n", run: "git stash -qu; echo run >g; git stash -qm second", outcome: "stash pop", show: "git stash list | wc -l; git show stash@{0}:g stash@{1}:f stash@{2}:g; git ls-tree --name-only stash@{1}^3", want: "3 run mine old n"},
		"a new repository":       {run: "git clone -q . inner", show: "git -C inner log --format=%s", want: "first"},
		"git's settings":         {run: "git config user.name run; git branch -m other", show: "git config --local user.name || git branch --list main", want: "main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), test.before)
			c := privateCopy(t, w, test.run)
			sh(t, w.Dir(), test.meanwhile)
			const everything = "git status -sb; git log --all --format=%s; find . -name .git -prune -o -type f -exec cksum {} + | sort"
			before := sh(t, w.Dir(), everything)

			var checked string
			delivery := workspace.Delivery{RunID: "run"}
			if test.check != "" {
				delivery.Recheck = func() error {
					if checked = "checked " + sh(t, c.Workspace.Dir(), test.check); checked == "checked fail" {
						return workspace.ErrConflict
					}
					return nil
				}
			}
			warnings, err := c.Deliver(t.Context(), delivery)
			if outcome := fmt.Sprint(warnings, err, checked); !strings.Contains(outcome, test.outcome) || test.outcome == "" && outcome != "[] <nil>" {
				t.Errorf("the outcome is %s", outcome)
			}
			want(t, "afterwards", sh(t, w.Dir(), test.show), test.want)
			if err == nil {
				_, err = w.Undo(t.Context(), "", false)
				check(t, err)
			}
			want(t, "undone or not delivered", sh(t, w.Dir(), everything), before)
		})
	}
}

func TestAReusedCopyKeepsNothingOfItsLastRun(t *testing.T) {
	w := repository(t, workspace.Options{})
	first := privateCopy(t, w, "echo run >deps/lib; rm g; mkdir -p g/x; chmod 0 g/x; git commit -qam run; touch left .git/index.lock")
	dir := first.Workspace.Dir()
	check(t, first.Close())
	sh(t, w.Dir(), "echo later >f")

	want(t, "folder", privateCopy(t, w, "").Workspace.Dir(), dir)
	want(t, "content", sh(t, dir, "cat deps/lib f g; ls; git add f; git status -s; git log --format=%s"), "lib later g deps f g M f first")
	want(t, "the original's index", sh(t, w.Dir(), "git diff --cached"), "")
}

func TestACopyLeadsNowhereOutside(t *testing.T) {
	main := repository(t, workspace.Options{}).Dir()
	linked := filepath.Join(t.TempDir(), "linked")
	sh(t, main, "mkdir sub; touch sub/s untracked; git add sub; git commit -qm sub; git worktree add -q "+linked)
	for _, dir := range []string{linked, filepath.Join(main, "sub")} {
		w, err := workspace.Open(dir, workspace.Options{})
		check(t, err)
		before := sh(t, main, "git for-each-ref; git status -s; git worktree list")
		c := privateCopy(t, w, `test -z "$(git status -s)"; git commit -qm run --allow-empty; git branch new; git rm -qr :/; git worktree prune`)
		check(t, errors.Join(c.Close(), w.Close()))
		want(t, dir, sh(t, main, "git for-each-ref; git status -s; git worktree list"), before)
	}
}

func TestAGroupIsUndoneTogether(t *testing.T) {
	w := repository(t, workspace.Options{Group: "batch"})
	deliver := func(id, script string) {
		_, err := privateCopy(t, w, script).Deliver(t.Context(), workspace.Delivery{RunID: id})
		check(t, err)
	}
	deliver("first", "echo first >>f")
	deliver("second", "echo second >>f; touch new")
	undone, err := w.Undo(t.Context(), "", false)
	check(t, err)
	want(t, "undone", undone.ID+" "+describe(undone.Changes)+sh(t, w.Dir(), "git status -s"), "batch f:modified new:deleted")

	sh(t, w.Dir(), "echo mine >>f")
	deliver("third", "echo third >>f")
	if _, err := w.Undo(t.Context(), "batch", false); err == nil {
		t.Error("an edit between two runs was undone unasked")
	}
}

func TestWithoutGit(t *testing.T) {
	w := repository(t, workspace.Options{})
	tools := t.TempDir()
	sh(t, tools, `for name in sh cat rm; do ln -s "$(command -v $name)" .; done`)
	path := os.Getenv("PATH")
	t.Setenv("PATH", tools)

	c := privateCopy(t, w, "echo run >f")
	kept, err := c.Checkpoint.KeepPatch(t.Context(), "run")
	check(t, err)
	want(t, "kept", sh(t, kept, "cat f"), "run")
	live := checkpoint(t, w, "live")
	sh(t, w.Dir(), "rm -rf .git f")
	check(t, live.End(t.Context()))
	_, err = w.Undo(t.Context(), "", false)
	check(t, err)
	t.Setenv("PATH", path)
	want(t, "status", sh(t, w.Dir(), "git status -sb"), "## main")
}
