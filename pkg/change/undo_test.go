//go:build unix

package change_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

func deliver(t *testing.T, w *workspace.Workspace, options change.Options, script string) {
	t.Helper()
	c := system{T: t}.begin(w, options, script)
	must(t, errors.Join(c.Deliver(t.Context()), c.Close()))
}

func undo(t *testing.T, w *workspace.Workspace, id string) error {
	_, err := change.Undo(t.Context(), w, id, false)
	return err
}

func TestUndoOfALiveChange(t *testing.T) {
	for name, test := range map[string]struct{ before, work, later, refusal, show, want string }{
		"after git status":       {work: "echo run >f; git add f", later: "touch g; git status", show: "git status -s"},
		"keeps later staging":    {work: "echo run >f; touch g; git status", later: "echo mine >g; git add g", show: "git status -s", want: "M g"},
		"keeps a later file":     {work: "mkdir d; touch d/run", later: "touch d/mine", show: "ls d", want: "mine"},
		"another git's lock":     {before: "touch .git/index.lock", work: "rm .git/index.lock; echo run >f", show: "git add -A; git status -s"},
		"a later commit":         {work: "git commit -qm run --allow-empty", later: "git commit -qm mine --allow-empty", refusal: "refs/heads/main changed after"},
		"a commit of nothing":    {work: "git commit -qm run --allow-empty", later: "! git commit -qm mine", show: "git log --format=%s", want: "first"},
		"a later deletion":       {work: "echo run >f", later: "rm f", refusal: "f changed after"},
		"a repacked history":     {work: "git commit -q --amend -m run; git reflog expire --expire=now --all; git gc -q --prune=now", show: "git fsck --no-dangling; git log --format=%s", want: "first"},
		"a file for a folder":    {work: "rm -r deps; echo run >deps", show: "ls", want: "f g"},
		"a moved ignored folder": {before: "sleep 0.05", work: "mv deps moved", refusal: "may have been moved from deps", show: "ls moved", want: "large lib"},
		"its files, one by one":  {before: "sleep 0.05", work: "mv deps/* .; rmdir deps", refusal: "may have been moved from deps", show: "cat lib", want: "lib"},
		"moved back by hand":     {before: "sleep 0.05", work: "mv deps moved; mv g h", later: "mv moved deps", show: "ls . deps", want: ".: deps f g deps: large lib"},
		"a move beside a loss":   {before: "sleep 0.05", work: "rm -r deps; mv g h; touch n", show: "ls", want: "f g"},
		"an interrupted merge":   {work: "git checkout -qb b; echo b >f; git commit -qam b; git checkout -q main; echo m >f; git commit -qam m; ! git merge b", show: "git status -sb", want: "## main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), test.before)
			deliver(t, w, change.Options{Live: true}, test.work)
			sh(t, w.Dir(), test.later)
			wantError(t, undo(t, w, ""), test.refusal)
			want(t, "afterwards", sh(t, w.Dir(), test.show), test.want)
		})
	}
}

func TestAGroupIsUndoneTogether(t *testing.T) {
	w := repository(t, workspace.Options{Group: "batch"})
	deliver(t, w, change.Options{}, "echo first >>f; git commit -qam 1")
	deliver(t, w, change.Options{}, "echo second >>f; touch new; git commit -qam 2")
	undone, err := change.Undo(t.Context(), w, "", false)
	must(t, err)
	want(t, "undone", fmt.Sprint(undone.ID, undone.Files, sh(t, w.Dir(), "git status -s; git log --format=%s")), "batch2first")
}

func historyOf(state string, w *workspace.Workspace) string {
	return filepath.Join(state, "workspaces", fmt.Sprintf("%.12x", sha256.Sum256([]byte(w.Dir()))))
}

// withSample returns an empty workspace whose history is a stored sample.
func withSample(t *testing.T, name string) *workspace.Workspace {
	state := t.TempDir()
	w := open(t, t.TempDir(), workspace.Options{StateDir: state})
	must(t, os.CopyFS(historyOf(state, w), os.DirFS("../../testdata/formats/"+name)))
	return w
}

func TestAGroupIsNotUndoneOverWorkBetweenItsRuns(t *testing.T) {
	for between, refusal := range map[string]string{
		"touch n; git add n; git commit -qm mine": "main changed after",
		"echo mine >>f": "f changed after",
		"cp f f.log; seq 9 >f; git add f; cp f.log f": "the staged f changed after",
	} {
		w := repository(t, workspace.Options{Group: "batch"})
		deliver(t, w, change.Options{}, "echo first >>f; git commit -qam 1")
		sh(t, w.Dir(), between)
		deliver(t, w, change.Options{}, "echo second >>f; git commit -qam 2")
		wantError(t, undo(t, w, ""), refusal)
	}
}

func TestAGroupOverFoldersOfOneRepositoryIsUndoneTogether(t *testing.T) {
	options := workspace.Options{StateDir: t.TempDir(), Group: "batch"}
	top := repository(t, options)
	sh(t, top.Dir(), "mkdir p q; touch p/f q/f; git add -A; git commit -qm folders")
	before := sh(t, top.Dir(), everything)
	must(t, change.MarkGroup(t.Context(), top))
	for _, folder := range []string{"q", "p", "q"} {
		deliver(t, open(t, filepath.Join(top.Dir(), folder), options), change.Options{}, "echo run >>f; git commit -qm run f")
	}
	after := sh(t, top.Dir(), everything)

	undone, err := change.Undo(t.Context(), top, "", false)
	must(t, err)
	want(t, "undone", sh(t, top.Dir(), everything), before)
	must(t, undo(t, top, undone.SavedID))
	want(t, "brought back", sh(t, top.Dir(), everything), after)
}

func TestARunOfAGroupKeepsTheWorkOfTheOthers(t *testing.T) {
	for work, refusal := range map[string]string{
		"git checkout -q f":          "f has lost the work of another task",
		"git clean -qf":              "n has lost the work of another task",
		"git checkout -q g":          "",
		"grep -v debug f >t; mv t f": "",
		"echo second | tee n":        "",
	} {
		w := repository(t, workspace.Options{Group: "batch"})
		sh(t, w.Dir(), "echo mine >>g; echo debug debug debug >>f")
		deliver(t, w, change.Options{}, "echo first | tee -a f n")
		wantError(t, system{T: t}.begin(w, change.Options{}, work).Deliver(t.Context()), refusal)
	}
}

func TestAChangeThatIsAcceptedAgainIsUndoneAgain(t *testing.T) {
	for _, between := range []string{"", editLine5, editLine5 + "; git commit -qam mine"} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "echo mine >g; git stash -q")
		deliver(t, w, change.Options{ID: "run"}, editLine1+"; git commit -qam run; git stash drop -q")
		must(t, undo(t, w, ""))
		sh(t, w.Dir(), between)
		before := sh(t, w.Dir(), everything)
		c, err := change.Open(t.Context(), w, "run")
		must(t, err)
		must(t, errors.Join(c.Deliver(t.Context()), c.Close()))
		want(t, "accepted", sh(t, w.Dir(), "head -1 f"), "one")
		must(t, undo(t, w, ""))
		want(t, "undone again", sh(t, w.Dir(), everything), before)
	}
}

func TestEachAcceptDeliversTheWholeChange(t *testing.T) {
	w := repository(t, workspace.Options{})
	accept := func() {
		c, err := change.Open(t.Context(), w, "run")
		must(t, err)
		must(t, errors.Join(c.Deliver(t.Context()), c.Close()))
	}
	deliver(t, w, change.Options{ID: "run"}, editLine1+"; git commit -qam run; touch n")
	delivered := sh(t, w.Dir(), everything)
	for _, between := range []string{"", "rm n"} {
		sh(t, w.Dir(), between)
		accept()
		must(t, undo(t, w, ""))
		accept()
		want(t, "accepted again", sh(t, w.Dir(), everything), delivered)
	}
}

func TestASecondAcceptHidesNoEditFromUndo(t *testing.T) {
	w := repository(t, workspace.Options{})
	deliver(t, w, change.Options{ID: "run"}, editLine1+"; echo run >g")
	sh(t, w.Dir(), editLine5)
	c, err := change.Open(t.Context(), w, "run")
	must(t, err)
	must(t, errors.Join(c.Deliver(t.Context()), c.Close()))
	wantError(t, undo(t, w, ""), "f changed after")
}

func TestAnUndoThatGitHasPrunedAltersNothing(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), "git checkout -qb side; git commit -qm side --allow-empty; git checkout -q main")
	deliver(t, w, change.Options{}, "git branch -qD side; echo run >f")
	sh(t, w.Dir(), "git reflog expire --expire=now --all; git gc -q --prune=now")
	wantError(t, undo(t, w, ""), "git no longer has all")
	want(t, "f", sh(t, w.Dir(), "cat f"), "run")
}

func TestUndoSparesAFileInAFolderThatWasOne(t *testing.T) {
	w := repository(t, workspace.Options{})
	deliver(t, w, change.Options{}, "rm g; mkdir g; touch g/run")
	sh(t, w.Dir(), "touch g/mine")
	wantError(t, undo(t, w, ""), "g/mine changed after")
	sh(t, w.Dir(), "rm g/mine")
	must(t, undo(t, w, ""))
}

func TestARollbackNamesWhatItLeaves(t *testing.T) {
	state := t.TempDir()
	w := repository(t, workspace.Options{StateDir: state})
	deliver(t, w, change.Options{ID: "killed"}, "echo run | tee f g")
	const asIfKilled = `cd records; f=$(ls | tail -1); sed '1s/{/{"delivering":true,/' $f >../t; mv ../t $f; touch ../open/$f`
	sh(t, historyOf(state, w), asIfKilled)
	sh(t, w.Dir(), "echo mine >>f")

	next := system{T: t}.begin(w, change.Options{}, "true")
	want(t, "rollbacks", fmt.Sprintf("%#v", next.Rollbacks()), `[]change.Rollback{change.Rollback{ID:"killed", Edited:[]string{"f"}}}`)
	want(t, "files", sh(t, w.Dir(), "cat f g"), "run mine g")
}

func TestABranchIsNotMovedUnderItsRebase(t *testing.T) {
	const rebase = "git rebase -q --exec false --root fix || true"
	for _, script := range []string{rebase, "git worktree add -q --detach deps/other; cd deps/other; " + rebase} {
		w := repository(t, workspace.Options{})
		deliver(t, w, change.Options{Branch: "fix"}, "echo run >f")
		sh(t, w.Dir(), script)
		wantError(t, undo(t, w, ""), "refs/heads/fix has been checked out")
		if _, err := change.Begin(t.Context(), w, change.Options{Branch: "fix"}); !errors.Is(err, change.ErrBranch) {
			t.Errorf("a new change began with %v", err)
		}
	}
}

func TestTheFirstFormatIsUndone(t *testing.T) {
	w := withSample(t, "checkpoint-v1")
	// The last run was killed after it had deleted everything.
	must(t, undo(t, w, ""))
	want(t, "the killed run", sh(t, w.Dir(), `cat f new a.log 'a "folder"/ü'`), "second new log in")
	must(t, undo(t, w, "run_ended"))
	want(t, "the run before", sh(t, w.Dir(), "test -x f; test ! -e new; cat link"), "first")
}

// sampleRepository makes the same commits each time: the first, and that of run_delivered.
const sampleRepository = `export GIT_AUTHOR_DATE='@1700000000 +0000' GIT_COMMITTER_DATE='@1700000000 +0000'; umask 022
	git init -q -b main --template=; echo first >f; git add f; git commit -qm first
	echo second >f; ln -s f link; git add f link; git commit -qm second`

func TestTheSecondFormatIsAcceptedAndUndone(t *testing.T) {
	w := withSample(t, "checkpoint-v2")
	sh(t, w.Dir(), sampleRepository)
	const show = "cat f; ls; git log --format=%s; git status -s"

	c, err := change.Open(t.Context(), w, "run_kept")
	must(t, err)
	must(t, errors.Join(c.Deliver(t.Context()), c.Close()))
	want(t, "accepted", sh(t, w.Dir(), show), "third f link ü third second first A \"\\303\\274\"")
	must(t, undo(t, w, "run_kept"))
	must(t, undo(t, w, "run_delivered"))
	want(t, "undone", sh(t, w.Dir(), show), "first f first")
}

func TestADamagedHistoryWritesNothingWrong(t *testing.T) {
	for damage, refusal := range map[string]string{
		`for f in content/pack-*; do tr 1-5 x <$f >t; mv t $f; done`:                          "is damaged",
		`for f in records/*; do head -c 60 $f >t; mv t $f; done`:                              "is damaged",
		`for f in records/*; do : >$f; done`:                                                  "is damaged",
		`for f in records/*; do sed 's/"checkpoint":2/"checkpoint":99/' $f >t; mv t $f; done`: "upgrade agentctl",
	} {
		state := t.TempDir()
		w := repository(t, workspace.Options{StateDir: state})
		deliver(t, w, change.Options{}, "echo run >f")
		sh(t, historyOf(state, w), damage)
		wantError(t, undo(t, w, ""), refusal)
		want(t, damage, sh(t, w.Dir(), "cat f; git status -s"), "run M f")
	}
}

func TestALostPackIsNotReliedOn(t *testing.T) {
	for _, live := range []bool{false, true} {
		state := t.TempDir()
		first := repository(t, workspace.Options{StateDir: state})
		deliver(t, first, change.Options{Live: live}, "touch n")
		sh(t, historyOf(state, first), "for f in content/pack-*; do : >$f; done")

		w := open(t, first.Dir(), workspace.Options{StateDir: state})
		deliver(t, w, change.Options{Live: live}, "rm g")
		must(t, undo(t, w, ""))
		want(t, "g", sh(t, w.Dir(), "cat g"), "g")
	}
}

func TestABranchIsNotUndoneUnderItsCheckout(t *testing.T) {
	for _, checkout := range []string{"git checkout -q fix", "git worktree add -q deps/other fix"} {
		w := repository(t, workspace.Options{})
		deliver(t, w, change.Options{Branch: "fix"}, "echo run >f")
		sh(t, w.Dir(), checkout)
		wantError(t, undo(t, w, ""), "refs/heads/fix has been checked out")
		sh(t, w.Dir(), "git checkout -q main; rm -rf deps; git worktree prune")
		must(t, undo(t, w, ""))
		want(t, "branches", sh(t, w.Dir(), "git branch"), "* main")
	}
}
