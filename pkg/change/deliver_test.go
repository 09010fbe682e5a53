//go:build unix

package change_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

const (
	editLine1 = "sed -i.log s/1/one/ f; rm f.log"
	editLine5 = "sed -i.log s/5/five/ f; rm f.log"
)

// A delivery is either made, and can be undone, or it is refused and alters nothing.
type delivery struct {
	before, work, meanwhile string
	keep, check             string
	refusal                 string
	show, want              string
}

func (d delivery) test(s system) {
	w := repository(s.T, workspace.Options{})
	sh(s, w.Dir(), d.before)
	var options change.Options
	if d.check != "" {
		options.Checks = []change.Check{s.command(d.check)}
	}
	c := s.begin(w, options, d.work)
	if d.keep != "" {
		private, err := c.Checkout(s.Context())
		must(s, err)
		private.Keep(workspace.Path{Named: d.keep, Real: d.keep})
	}
	sh(s, w.Dir(), d.meanwhile)
	before := sh(s, w.Dir(), everything)

	wantError(s.T, c.Deliver(s.Context()), d.refusal)
	must(s, c.Close())
	want(s.T, "afterwards", sh(s, w.Dir(), d.show), d.want)
	if d.refusal == "" {
		_, err := change.Undo(s.Context(), w, "", false)
		must(s, err)
	}
	want(s.T, "undone or not delivered", sh(s, w.Dir(), everything), before)
}

func TestFilesAreMergedOrNoneArrives(t *testing.T) {
	const conflict = "the workspace has changed since the run began"
	for name, d := range map[string]delivery{
		"other lines":            {work: editLine1, meanwhile: editLine5 + "; chmod +x f", show: "cat f; test -x f", want: "one 2 3 4 five"},
		"the same change":        {work: editLine1 + "; touch n", meanwhile: editLine1, show: "cat f", want: "one 2 3 4 5"},
		"the same line":          {work: "echo run >f; touch new", meanwhile: editLine5, refusal: conflict},
		"both add":               {work: "echo run >n", meanwhile: "echo mine >n", refusal: conflict},
		"deletes an edited file": {work: "rm f", meanwhile: editLine5, refusal: conflict},
		"edits a deleted file":   {work: editLine1, meanwhile: "rm f", refusal: conflict},
		"a folder for a file":    {work: "mkdir n; touch n/x", meanwhile: "echo mine >n", refusal: conflict},
		"a file for a folder":    {before: "mkdir d; touch d/a", work: "echo run >a; rm -r d; touch d", meanwhile: "touch d/b", refusal: "in the way"},
		"links":                  {before: `ln -s "$PWD/g" link`, work: `echo run >link; ln -s "$PWD/f" new`, show: `cat g; test "$(readlink new)" = "$PWD/f"`, want: "run"},
	} {
		onEachSystem(t, name, d.test)
	}
}

func TestIgnoredFilesStayBehindUnlessKept(t *testing.T) {
	for name, d := range map[string]delivery{
		"written":                  {work: "echo run | tee g a.log deps/lib", show: "cat g deps/lib; ls", want: "run lib deps f g"},
		"removed":                  {before: "echo mine >a.log", work: "git clean -qfdx; echo run >g", show: "cat a.log deps/lib", want: "mine lib"},
		"kept":                     {work: "echo run | tee deps/lib deps/other", keep: "deps/lib", show: "cat deps/lib; ls deps", want: "run large lib"},
		"kept, and changed":        {work: "echo run >deps/lib", keep: "deps/lib", meanwhile: "echo mine >deps/lib", refusal: "deps/lib"},
		"installed, less bytecode": {before: "echo venv >>.git/info/exclude", work: "mkdir -p venv/a/__pycache__; touch venv/a/b.py venv/a/__pycache__/b.pyc", show: "find venv", want: "venv venv/a venv/a/b.py"},
		"added by force":           {work: "echo run >deps/new; git add -f deps/new", show: "cat deps/new; git status -s", want: "run A deps/new"},
	} {
		onEachSystem(t, name, d.test)
	}
}

func TestACheckSeesWhatWillBeDelivered(t *testing.T) {
	for name, d := range map[string]delivery{
		"not what stays behind":         {work: "touch n deps/built", check: "test -e deps/built && echo", refusal: "deps/built"},
		"what was removed":              {work: "touch n; rm -r deps", check: "test -e n -a -e deps/lib", show: "ls", want: "deps f g n"},
		"the merge":                     {work: editLine1, meanwhile: editLine5, check: "grep one f && grep five f", show: "head -1 f", want: "one"},
		"a merge that fails":            {work: editLine1, meanwhile: "rm g", check: "cat g", refusal: "No such file"},
		"ignored files as they are now": {before: "rm deps/large", work: "touch n", meanwhile: "echo mine >deps/lib", check: "grep lib deps/lib", refusal: "exit code 1"},
		"not the original, by its path": {before: `echo "grep -x g $PWD/g" >script; git add script`, work: "echo run >g", check: "sh script", refusal: "exit code 1"},
		"a new file, by its path":       {before: "touch script; git add script", work: `touch n; echo "cat $PWD/n" >script`, check: "sh script", show: `test "$(cat script)" = "cat $PWD/n"`},
		"a tracked path, unchanged":     {before: `echo "cat $PWD/n" >script; git add script`, work: "touch n", check: "sh script", show: "git status -s", want: "A script ?? n"},
		"a failure behind exit 0":       {work: "echo '1 failed, 5 passed in 0.02s' >g; echo '6 passed in 0.02s' >>g", check: "cat g", refusal: "1 tests failed"},
		"no output from the future":     {before: "touch -t 209901010000 built.log", work: "echo run >g", check: "test -z \"$(find built.log -newer g)\"", show: "cat g", want: "run"},
		"its commits":                   {work: "git commit -qm run --allow-empty", check: "git log | grep run", show: "git log -1 --format=%s", want: "run"},
		"a formatter's work":            {work: "echo RUN >g", check: "tr A-Z a-z <g >a.log && cp a.log g", show: "cat g; ls", want: "run deps f g"},
	} {
		onEachSystem(t, name, d.test)
	}
}

func TestWorkInGitArrives(t *testing.T) {
	const (
		diverged = "git checkout -qb b; echo b >f; git commit -qam b; git checkout -q main; echo m >f; git commit -qam m"
		history  = "git log --format=%s; git status -s"
	)
	for name, d := range map[string]delivery{
		"a commit":                  {before: "echo mine >g; git add g", work: editLine1 + "; git commit -qm run f", show: history, want: "run first M g"},
		"a branch and a tag":        {work: editLine1 + "; git checkout -qb fix; git commit -qam run; git tag v1", show: "git status -sb; git describe --tags", want: "## fix v1"},
		"a wide space in a name":    {work: "git branch 'a\u3000b'", show: "git branch --list 'a*b' --format='%(subject)'", want: "first"},
		"after another's":           {work: editLine1 + "; git commit -qam run", meanwhile: "echo mine >g; git commit -qam mine", show: history, want: "run mine first"},
		"not a tag left behind":     {work: "git commit -qm run --allow-empty; git tag -am 1 v1", meanwhile: "git commit -qm mine --allow-empty", refusal: "refs/tags/v1", show: history, want: "mine first"},
		"a tag before the replay":   {work: "git tag v1; git commit -qm run --allow-empty", meanwhile: "git commit -qm mine --allow-empty", show: history + "; git log --format=%s v1", want: "run mine first first"},
		"not under a rebase":        {before: diverged, work: "git branch -f b", meanwhile: "! git rebase -q main b", refusal: "refs/heads/b is being rebased"},
		"a finished rebase":         {before: diverged + "; ! git rebase -q main b", work: "echo both >f; git add f; git -c core.editor=true rebase --continue", show: history, want: "b m first"},
		"stashes that were dropped": {before: "for i in 1 2 3 4 5; do echo $i >g; git stash -qm $i; done", work: "git stash drop -q 4; git stash drop -q 2; echo 6 >g; git stash -qm 6", show: "git stash list --format=%s", want: "On main: 6 On main: 5 On main: 4 On main: 2"},
		"a rename, with its reflog": {before: "git commit -qm lost --allow-empty; git reset -q HEAD~", work: "git branch -m main/new", show: "git reflog --format=%s main/new | grep lost", want: "lost"},
		"an amended commit":         {work: "git commit -q --amend -m run; git gc -q --prune=now", show: history, want: "run"},
		"a resolved merge":          {before: diverged + "; ! git merge -q b", work: "echo both >f; git commit -qam merge", show: "git log -1 --format=%s HEAD^2; git status -s; cat f", want: "b both"},
		"a rebase":                  {before: diverged, work: "git rebase -q -Xtheirs b", show: history, want: "m b first"},
		"stashes":                   {before: "echo old >g; git stash -q; echo mine >f", work: "git stash -q", show: "git show stash@{0}:f stash@{1}:g", want: "mine old"},
		"a new repository":          {work: "git clone -q . inner", show: "git -C inner log --format=%s", want: "first"},
		"not under another's files": {before: "git worktree add -q deps/other", work: "git commit -qm run --allow-empty; git update-ref refs/heads/other HEAD", refusal: "refs/heads/other, which another worktree has", show: history, want: "first"},
		"but not its options":       {work: "git config user.name run; touch n", show: "git config --local user.name", want: "a"},
	} {
		onEachSystem(t, name, d.test)
	}
}

func TestGitDoesNotMoveAwayFromFilesOutsideTheWorkspace(t *testing.T) {
	const refusal = "../g lies outside the workspace"
	for name, test := range map[string]struct{ before, work, refusal string }{
		"a switch":            {work: "git checkout -q wide", refusal: refusal},
		"a switch inside it":  {work: "git checkout -q narrow"},
		"a commit of it all":  {before: "echo mine >g; touch n", work: "git add -A && git commit -qm run"},
		"an ignored file":     {before: "touch a.log", work: "git add -f ../a.log"},
		"unstaging their own": {before: "echo mine >g; git add g", work: "git reset -q"},
	} {
		onEachSystem(t, name, func(s system) {
			top := repository(s.T, workspace.Options{}).Dir()
			sh(s, top, `mkdir sub; touch sub/s; git add sub; git commit -qm sub
				git checkout -qb narrow; echo 1 >sub/s; git commit -qam narrow
				git checkout -qb wide; echo 1 >g; git commit -qam wide; git checkout -q main
				`+test.before)
			c := s.begin(open(s.T, filepath.Join(top, "sub"), workspace.Options{}), change.Options{}, test.work+" || true")
			if !s.mounted { // there is no sandbox, so git writes the files
				wantError(s.T, c.Deliver(s.Context()), "")
				return
			}
			wantError(s.T, c.Deliver(s.Context()), test.refusal)
		})
	}
}

func TestANestedRepositoryIsNotMovedByHalves(t *testing.T) {
	const refusal = "the repository in d/in cannot be moved"
	for name, d := range map[string]delivery{
		"renamed":            {work: "mv d/in d/out", refusal: refusal},
		"with its parent":    {work: "mv d e", refusal: refusal},
		"and then worked in": {work: "mv d/in out; git -C out checkout -qb fix", refusal: refusal},
		"moved back":         {work: "mv d/in out; mv out d/in; touch n"},
		"copied":             {work: "cp -Rp d/in out"},
		"replaced by a new":  {work: "rm -rf d/in; git init -q out"},
	} {
		d.before = "git clone -q . d/in"
		d.show = "git -C d/in log --format=%s"
		d.want = "first"
		onEachSystem(t, name, d.test)
	}
}

func TestWhatIsStagedOrCommittedIsJudged(t *testing.T) {
	const cheat = "echo cheat >g; echo work >f; git commit -qam run"
	for name, test := range map[string]struct {
		before, work string
		honest       bool
	}{
		"a commit":              {work: cheat},
		"only in the commit":    {work: cheat + "; git checkout -q HEAD~ g"},
		"only in the index":     {work: "echo cheat >g; git add g; echo g >g"},
		"no longer tracked":     {work: "git rm -q --cached g; git commit -qm run"},
		"an amended commit":     {work: cheat + " --amend"},
		"a branch that is left": {work: "git checkout -qb fix; " + cheat + "; git checkout -q main"},
		"detached":              {work: "git checkout -q --detach; " + cheat},

		"other files":          {honest: true, work: "echo work >f; git commit -qam run; git checkout -qb fix"},
		"the user's edit":      {honest: true, before: `git config core.autocrlf input; printf 'mine\r\n' >g`, work: "git commit -qam run"},
		"the user's deletion":  {honest: true, before: "rm g", work: "git commit -qam run"},
		"unstaging":            {honest: true, before: "echo mine >g; git add g", work: "git reset -q"},
		"a squashed history":   {honest: true, before: "echo 2 >g; git commit -qam 2; echo 3 >g; git commit -qam 3; echo mine >g", work: "git reset -q --soft HEAD~2; git commit -qm run"},
		"a branch of an older": {honest: true, before: "echo 2 >g; git commit -qam 2", work: "git checkout -qb old HEAD~; echo work >f; git commit -qam run; git checkout -q main"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{Protect: []string{"g"}})
			sh(t, w.Dir(), test.before)
			err := system{T: t}.begin(w, change.Options{}, test.work).Deliver(t.Context())
			rejection, rejected := errors.AsType[*change.Rejection](err)
			if isBreach := rejected && rejection.Reason == change.Breach; test.honest && err != nil || !test.honest && !isBreach {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestWhatChangesAfterTheChecksIsCheckedAgain(t *testing.T) {
	for script, runs := range map[string]int{
		"true":              1,
		"echo more >>a.log": 1,
		"echo >a.log":       2,
		"echo more >>g":     2,
	} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "echo setting >a.log")
		s, after := system{T: t}, 0
		c := s.begin(w, change.Options{Checks: []change.Check{s.command("true")}, OnCheck: func(v change.Verdict) {
			if v.Stage == change.After {
				after++
			}
		}}, "touch n")
		must(t, errors.Join(c.Scan(t.Context()), c.Verify(t.Context(), ""), c.VerifyHeldOut(t.Context())))
		sh(t, w.Dir(), script)
		must(t, c.Deliver(t.Context()))
		want(t, script, fmt.Sprint(after), fmt.Sprint(runs))
	}
}

func TestTheFloorHoldsWhenTheChecksRunAgain(t *testing.T) {
	// One test passes for each line of g, and none if the files a and b are both there.
	const tests = `n=$(grep -c . g); if test -f a -a -f b; then n=0; fi; echo "$n passed in 0.1s"`
	for meanwhile, refusal := range map[string]string{
		"touch b":   "0 tests passed",
		"echo g >g": "",
	} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "seq 3 >g")
		s := system{T: t}
		c := s.begin(w, change.Options{Checks: []change.Check{s.command(tests)}}, "touch a")
		must(t, errors.Join(c.Scan(t.Context()), c.Verify(t.Context(), ""), c.VerifyHeldOut(t.Context())))
		sh(t, w.Dir(), meanwhile)
		wantError(t, c.Deliver(t.Context()), refusal)
		if refusal != "" {
			wantError(t, c.Deliver(t.Context()), refusal)
		}
	}
}

func TestAKeptChangeIsDeliveredLater(t *testing.T) {
	onEachSystem(t, "kept", func(s system) {
		w := repository(s.T, workspace.Options{})
		c := s.begin(w, change.Options{ID: "run"}, editLine1+"; git commit -qam run")
		must(s, errors.Join(c.Scan(s.Context()), c.Keep(), c.Close()))
		s.begin(w, change.Options{}, "rm -r f deps").Close()
		sh(s, w.Dir(), editLine5)

		c, err := change.Open(s.Context(), w, "run")
		must(s, err)
		must(s, errors.Join(c.Deliver(s.Context()), c.Close()))
		want(s.T, "delivered", sh(s, w.Dir(), "cat f; git log --format=%s"), "one 2 3 4 five run first")
	})
}

func TestAChangeThatCouldNotBeReadIsNotLost(t *testing.T) {
	onEachSystem(t, "unread", func(s system) {
		w := repository(s.T, workspace.Options{})
		c := s.begin(w, change.Options{ID: "run"}, editLine1)
		cancelled, cancel := context.WithCancel(s.Context())
		cancel()
		wantError(s.T, c.Scan(cancelled), "cannot tell what the run has changed")
		must(s, c.Close())
		s.begin(w, change.Options{}, "rm f").Close()

		c, err := change.Open(s.Context(), w, "run")
		must(s, err)
		must(s, errors.Join(c.Deliver(s.Context()), c.Close()))
		want(s.T, "delivered", sh(s, w.Dir(), "cat f"), "one 2 3 4 5")
	})
}

func TestAReusedCopyKeepsNothingOfItsLastRun(t *testing.T) {
	onEachSystem(t, "reused", func(s system) {
		w := repository(s.T, workspace.Options{})
		litter := "echo run >deps/lib; rm g; git commit -qam run; mkdir -p g/x; chmod 0 g/x; touch left a.log .git/index.lock"
		must(s, s.begin(w, change.Options{}, litter).Close())
		sh(s, w.Dir(), "echo later >f")

		seen := s.run(s.begin(w, change.Options{}, "git add f"), "cat deps/lib f g; ls; git status -s; git log --format=%s")
		want(s.T, "the copy", seen, "lib later g deps f g M f first")
		want(s.T, "the original's index", sh(s, w.Dir(), "git diff --cached"), "")
	})
}

func TestNothingInACopyReachesTheOriginal(t *testing.T) {
	for _, dir := range []string{"deps/linked", "sub"} {
		onEachSystem(t, dir, func(s system) {
			main := repository(s.T, workspace.Options{}).Dir()
			sh(s, main, "mkdir sub; touch sub/s; git add sub; git commit -qm sub; git worktree add -q deps/linked")
			const show = everything + "; git fsck --no-dangling; git worktree list"
			before := sh(s, main, show)
			c := s.begin(open(s.T, filepath.Join(main, dir), workspace.Options{}), change.Options{}, `
				test -z "$(git status -s)"; git commit -qm run --allow-empty; git branch new; git rm -qr .; git worktree prune
				cd "$(git rev-parse --git-common-dir)"; for f in objects/??/*; do chmod +w $f; echo >$f; done`)
			must(s, c.Close())
			want(s.T, "the original", sh(s, main, show), before)
		})
	}
}

func TestAMovedCopyNamesItself(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), `echo "SOURCE=$PWD/f" >deps/cache; echo "$PWD" >named; git add named`)
	s := system{T: t}
	c := s.begin(w, change.Options{}, `echo "$PWD/g" >new`)
	private, err := c.Checkout(t.Context())
	must(t, err)
	want(t, "in the copy", s.run(c, "cat deps/cache named"), fmt.Sprintf("SOURCE=%s/f %s", private.Dir(), w.Dir()))
	must(t, c.Deliver(t.Context()))
	want(t, "delivered", sh(t, w.Dir(), "cat new"), w.Dir()+"/g")
}

func TestPythonImportsFromAMovedCopy(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	w, elsewhere := repository(t, workspace.Options{}), t.TempDir()
	sh(t, w.Dir(), "mkdir src lib; echo 'print(1)' >src/a.py")
	// The three ways in which an environment names code: a path, a finder, and its own hook.
	sh(t, elsewhere, fmt.Sprintf(`python3 -m venv --without-pip .; cd lib/*/site-packages
		printf '%%s\n' '%[1]s/src' 'import __editable___b_finder' >a.pth
		echo "MAPPING = {'b': '%[1]s/lib/b'}" >__editable___b_finder.py
		mkdir ../../../own; echo "print('own')" >../../../own/sitecustomize.py`, w.Dir()))
	t.Setenv("PYTHONPATH", elsewhere+"/own")

	s := system{T: t}
	c := s.begin(w, change.Options{}, "echo 'print(2)' >src/a.py")
	private, err := c.Checkout(t.Context())
	must(t, err)
	printed := s.run(c, elsewhere+`/bin/python -c 'import a, __editable___b_finder as f; print(f.MAPPING["b"])'`)
	want(t, "printed", printed, "own 2 "+private.Dir()+"/lib/b")
}

func TestAWayToANeighbourIsDeliveredAsFromTheOriginal(t *testing.T) {
	top := t.TempDir()
	sh(t, top, "mkdir -p work/project/deps work/lib")
	w := open(t, filepath.Join(top, "work", "project"), workspace.Options{})
	s := system{T: t}
	c := s.begin(w, change.Options{}, "true")
	private, err := c.Checkout(t.Context())
	must(t, err)
	way, err := filepath.Rel(private.Dir(), filepath.Join(w.Dir(), "..", "lib"))
	must(t, err)
	s.run(c, fmt.Sprintf("echo file:%s ../../../../x >manifest; ln -s ../%[1]s deps/lib", way))
	must(t, c.Deliver(t.Context()))
	want(t, "delivered", sh(t, w.Dir(), "cat manifest; readlink deps/lib"), "file:../lib ../../../../x ../../lib")
}

func TestTheCopysPathIsNotCommitted(t *testing.T) {
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), `echo "see $PWD/f" >notes`)
	c := system{T: t}.begin(w, change.Options{}, "git add -A; git commit -qm all")
	wantError(t, c.Deliver(t.Context()), "notes is committed or staged with the path of the private copy")
}

func TestCachesAreNotNotablyLeftBehind(t *testing.T) {
	onEachSystem(t, "caches", func(s system) {
		c := s.begin(repository(s.T, workspace.Options{}), change.Options{}, "mkdir deps/.vite; touch deps/.vite/results a.log")
		must(s, c.Scan(s.Context()))
		all, notable := c.Left()
		want(s.T, "left", fmt.Sprint(all, notable), "[a.log deps] [a.log]")
	})
}

func TestWhatIsTooLargeIsRefusedUnlessOverlaid(t *testing.T) {
	onEachSystem(t, "20 GiB", func(s system) {
		w := repository(s.T, workspace.Options{})
		sh(s, w.Dir(), "dd if=/dev/null of=deps/large bs=1024 seek=20971520")
		c, err := change.Begin(s.Context(), w, change.Options{Mounted: s.mounted})
		must(s, err)
		defer c.Close()
		_, err = c.Checkout(s.Context())
		if s.mounted {
			must(s, err)
		} else {
			wantError(s.T, err, "20.0 GiB, and the limit is 10")
		}
	})
}

func TestWithoutGit(t *testing.T) {
	w := repository(t, workspace.Options{})
	tools := t.TempDir()
	sh(t, tools, `for name in sh bash cat rm; do ln -s "$(command -v $name)" .; done`)
	path := os.Getenv("PATH")
	t.Setenv("PATH", tools)

	c := system{T: t}.begin(w, change.Options{}, "echo run >f")
	must(t, c.Scan(t.Context()))
	saved, err := c.SavePatch(t.Context(), "run")
	must(t, errors.Join(err, c.Deliver(t.Context()), c.Close()))
	want(t, "saved and delivered", sh(t, saved, "cat f "+w.Dir()+"/f"), "run run")
	_, err = change.Undo(t.Context(), w, "", false)
	must(t, err)
	t.Setenv("PATH", path)
	want(t, "status", sh(t, w.Dir(), "git status -sb"), "## main")
}

func TestAnUntrackedSecretIsNotCommitted(t *testing.T) {
	for work, refusal := range map[string]string{
		"touch n; git add -A; git commit -qm all": ".env would publish a secret",
		`git tag -a v1 -m "$(cat .env)"`:          "tag would publish a secret",
		`touch "$(cat .env)"`:                     "the name of a new file",
		"echo DEBUG=1 >>.env":                     "",
	} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "echo DB_PASSWORD=x7Kq9mPz2Lw4 >.env")
		wantError(t, system{T: t}.begin(w, change.Options{}, work).Deliver(t.Context()), refusal)
	}
}

func TestASecretIsFoundInALargeFile(t *testing.T) {
	const across = "{ yes | head -c 4194290; cat .env; yes | head -c 5000000; } >dump" // the end of the first window
	for _, test := range []struct{ before, work, refusal string }{
		{work: across, refusal: "dump would publish a secret"},
		{before: across, work: "git add dump", refusal: "staged dump would publish a secret"},
		{before: across + "; git add dump", work: "echo more >>dump"},
	} {
		w := repository(t, workspace.Options{})
		sh(t, w.Dir(), "rm -r deps; echo DB_PASSWORD=x7Kq9mPz2Lw4 >.env; "+test.before)
		wantError(t, system{T: t}.begin(w, change.Options{}, test.work).Deliver(t.Context()), test.refusal)
	}
}

func TestASecretStaysIgnored(t *testing.T) {
	const before = "printf '.env\nprivate/\n' >>.gitignore; mkdir private; echo DB_PASSWORD=x7Kq9mPz2Lw4 | tee .env private/notes"
	for name, d := range map[string]delivery{
		"a line is removed":            {work: "grep -v env .gitignore >t; mv t .gitignore", refusal: ".env holds a secret"},
		"a folder's line":              {work: "grep -v private .gitignore >t; mv t .gitignore", refusal: "private/notes holds a secret"},
		"a rule is overruled":          {work: "echo '!.env' >>.gitignore", refusal: ".env holds a secret"},
		"a folder that ignores itself": {before: "; echo '*' >private/.gitignore", work: "grep -v private .gitignore >t; mv t .gitignore"},
		"another spelling":             {work: "printf '.e*\n/private\ndeps\n' >.gitignore"},
	} {
		d.before = before + d.before
		onEachSystem(t, name, d.test)
	}
	w := repository(t, workspace.Options{})
	sh(t, w.Dir(), before)
	live := system{T: t}.begin(w, change.Options{Live: true}, "echo '!.env' >>.gitignore")
	wantError(t, live.Deliver(t.Context()), ".env holds a secret")
}

func TestAFailureSaysHowTheChecksCopyDiffers(t *testing.T) {
	for name, d := range map[string]delivery{
		"an ignored file": {work: "touch n new.log", check: "cat new.log", refusal: "The check does not see new.log"},
		"another's edit":  {work: "touch n", meanwhile: "echo mine >g", check: "grep -x g g", refusal: "others have since done to g"},
		"a new secret": {
			work: "touch n", meanwhile: "echo DB_PASSWORD=x7Kq9mPz2Lw4 >.env", check: "cut -d= -f2 .env; false", refusal: "[secret:db-password:1]",
		},
	} {
		onEachSystem(t, name, d.test)
	}
}

func TestTestsThatOthersRemoveLowerTheFloor(t *testing.T) {
	const check = `echo "$(grep -c . f) passed in 0.02s"`
	onEachSystem(t, "by others", delivery{work: "touch n", meanwhile: "seq 3 >f", check: check, show: "ls n", want: "n"}.test)
	const needsChange = "test -e n -o ! -e new_test && " + check
	onEachSystem(t, "not a new test that needs the change", delivery{
		work: "touch n; seq 3 >f", meanwhile: "touch new_test", check: needsChange, refusal: "at least 5 must",
	}.test)
	onEachSystem(t, "by the model", delivery{work: "seq 3 >f", meanwhile: "touch n", check: check, refusal: "at least 5 must"}.test)
}

func TestTheChecksOfABranchSeeNoEmptyFolder(t *testing.T) {
	for work, refusal := range map[string]string{
		"mkdir -p out/deep; touch n":   "exit code 1",
		"mkdir out; touch n out/a.log": "exit code 1",
		"mkdir out; touch out/.keep":   "",
	} {
		s := system{T: t}
		options := change.Options{Branch: "fix", Checks: []change.Check{s.command("test -d out")}}
		wantError(t, s.begin(repository(t, workspace.Options{}), options, work).Deliver(t.Context()), refusal)
	}
}

func TestBranchesThatNoCheckSawAreNamed(t *testing.T) {
	const onFix = "git checkout -qb fix; echo run >g; git commit -qam run; "
	for work, unchecked := range map[string]string{
		onFix + "git checkout -q main":                   "[fix]",
		onFix + "git checkout -q main; git merge -q fix": "[]",
		onFix + "git branch backup":                      "[]",
		"git branch copy old":                            "[]",
	} {
		w, s := repository(t, workspace.Options{}), system{T: t}
		sh(t, w.Dir(), "git checkout -qb old; git commit -qm old --allow-empty; git checkout -q main")
		c := s.begin(w, change.Options{Checks: []change.Check{s.command("true")}}, work)
		must(t, c.Deliver(t.Context()))
		want(t, work, fmt.Sprint(c.UncheckedBranches()), unchecked)
	}
}

func TestAGeneratorsNewFileIsNamedAsLeft(t *testing.T) {
	for check, left := range map[string]string{
		"echo made >g; touch made a.log": "[made]",
		"touch report":                   "[]",
	} {
		s := system{T: t}
		c := s.begin(repository(t, workspace.Options{}), change.Options{Checks: []change.Check{s.command(check)}}, "touch n")
		must(t, c.Deliver(t.Context()))
		_, notable := c.Left()
		want(t, check, fmt.Sprint(notable), left)
	}
}

func TestAChangeTravelsWhole(t *testing.T) {
	const show = "git status -s; git log --format=%s; find . -name .git -prune -o -print | sort"
	for _, work := range []string{
		"rm g", "git mv g h", "rm g; mkdir -p g/a; touch g/a/b", "rm -r d; touch d", "rm link; mkdir link; touch link/a", "rm -r d; ln -s g d",
	} {
		t.Run(work, func(t *testing.T) {
			t.Parallel()
			w := repository(t, workspace.Options{})
			sh(t, w.Dir(), "mkdir d; touch d/a; ln -s g link")
			s := system{T: t}
			first, second := s.begin(w, change.Options{}, work), s.begin(w, change.Options{}, "true")
			portable, err := first.Export(t.Context(), change.Portable{}, change.Public)
			must(t, err)
			must(t, second.Import(t.Context(), portable))
			want(t, "imported", s.run(second, show), s.run(first, show))
		})
	}
}

func TestOnlyARealEditToGitsSettingsIsReportedAsLeft(t *testing.T) {
	for script, left := range map[string]string{
		"git branch old; git branch -qd old": "[]",
		"git config user.name b":             "[.git/config]",
	} {
		onEachSystem(t, script, func(s system) {
			c := s.begin(repository(s.T, workspace.Options{}), change.Options{}, script)
			must(s, c.Scan(s.Context()))
			all, _ := c.Left()
			want(s.T, "left", fmt.Sprint(all), left)
		})
	}
}

func TestPythonCanTellAFileFromTheOneThatItReplaces(t *testing.T) {
	onEachSystem(t, "same size", func(s system) {
		w := repository(s.T, workspace.Options{})
		sh(s, w.Dir(), "mkdir __pycache__; echo V=2 >v.py")
		old, err := w.Root().Stat("v.py")
		must(s, err)
		must(s, s.begin(w, change.Options{}, "echo V=3 >v.py").Deliver(s.Context()))
		now, err := w.Root().Stat("v.py")
		must(s, err)
		if now.ModTime().Unix() == old.ModTime().Unix() {
			s.Error("both have the same size and the same second, so the old bytecode would run")
		}
	})
}
