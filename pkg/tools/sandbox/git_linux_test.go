package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"agentctl/pkg/tools/sandbox"
)

func needGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	newHome(t, tree{".gitconfig": "[user]\nname = A\nemail = a@example.com\n"})
}

func TestSandboxGit(t *testing.T) {
	needGit(t)
	newHome(t, tree{".gitconfig": "[user]\nname = A \\\"B\\\" C\nemail = a@example.com\n[http]\nextraheader = Authorization: x\n"})
	dir := tree{"origin/sub/file": "old\n", "origin/.gitignore": ".env\n", "planted/file": ""}.Create(t, t.TempDir())
	unconfined(t, dir).must(`set -e; cd origin; git init -q; git add .; git commit -qm first; git branch feature; git clone -q . ../repo
		cd ../repo; touch .env; git worktree add -q ../tree; git -c protocol.file.allow=always submodule -q add $PWD/../origin module
		echo "gitdir: $PWD/.git/worktrees/tree" >../planted/.git`)

	for workspace, file := range map[string]string{"repo": "sub/file", "repo/sub": "file", "tree": "sub/file", "tree/sub": "file", "repo/module": "sub/file"} {
		b := confinedAt(t, dir+"/"+workspace, sandbox.Options{})
		if output := b.must("echo $PWD >" + file + " && git diff . && git status --short && git log --oneline"); !strings.Contains(output, "\n+"+b.Dir()) || strings.Contains(output, " D ") {
			t.Errorf("%s:\n%s", workspace, output)
		}
		if workspace != "repo" {
			b.blocks("cat "+dir+"/repo/.env", "AllowRead")
		}
		if file == "file" {
			b.blocks("git add file", "AllowWrite")
			continue
		}
		b.prints("git commit -qam second && git branch x && git branch -qd x 2>/dev/null; git log -1 --format=%an; git config http.extraheader || true", "A \"B\" C\n")
		if b.HasNamespaces() {
			b.blocks("touch $(git rev-parse --git-path hooks)/pre-commit", "hooks")
		}
	}
	confinedAt(t, dir+"/planted", sandbox.Options{}).blocks("cat "+dir+"/repo/.git/HEAD", "AllowRead")
}

func TestSandboxGitStatusInASubfolder(t *testing.T) {
	needGit(t)
	dir := tree{
		"lib/file": "", "repo/sub/file": "", "repo/top": "top", "repo/other/edited": "old", "repo/other/deep/same": "same", "repo/other/run.bat": "a\r\n",
		"repo/other/.gitignore": ".env\n", "repo/other/.env": "hunter2", "repo/other/.gitattributes": "*.bat eol=crlf\n", "repo/.venv/.gitignore": "*\n",
	}.Create(t, t.TempDir())
	unconfined(t, dir).must(`set -e; for name in lib repo; do (cd $name; git init -q; git add .; git commit -qm first); done
		cd repo; git -c protocol.file.allow=always submodule -q add $PWD/../lib module; git commit -qm second
		echo hunter2 | tee other/edited other/new; cp -r . ../copied`)
	for _, top := range []string{dir + "/repo", dir + "/copied"} { // git doubts the times of all in a copy
		b := confinedAt(t, top+"/sub", sandbox.Options{})
		b.prints("echo new >file; git status --short", " M ../other/edited\n M file\n?? ../other/new\n")
		if output, _ := b.sh("cat ../other/* ../other/.env"); strings.Contains(output, "hunter2") {
			t.Errorf("got %s", output)
		}
		b.blocks("git commit -qm third file", `AllowWrite "`+top+`/.git"`)
		confinedAt(t, top+"/sub", sandbox.Options{AllowWrite: []string{top + "/.git"}}).prints("git commit -qm third file", "")
		unconfined(t, top).prints("git status --short", " M other/edited\n?? other/new\n")
	}
}

func TestSandboxReadsOnlyDependenciesAboveASubfolder(t *testing.T) {
	needGit(t)
	dir := tree{
		"node_modules/file":            "beyond the repository",
		"repo/node_modules/file":       "1",
		"repo/.venv/file":              "2",
		"repo/a/node_modules/file":     "3",
		"repo/a/.venv/pip.conf":        "[global]\nindex-url = https://me:hunter2@pip.test/simple\n",
		"repo/a/b/member/file":         "",
		"repo/other/node_modules/file": "beside the way up",
		"repo/other/file":              "uncommitted",
	}.Create(t, t.TempDir())
	unconfined(t, dir).must("cd repo && git init -q && ln -s ../../other a/b/node_modules && ln -s ../other node_modules/linked && cp -a . ../copy")

	places := []sandbox.Place{
		{Dir: dir + "/repo/a/b/member"},
		{Dir: dir + "/copy/a/b/member", Copy: dir + "/copy", Original: dir + "/repo"},
	}
	if confined(t, sandbox.Options{}).HasNamespaces() {
		places = append(places, sandbox.Place{Dir: dir + "/copy/a/b/member", Copy: dir + "/copy", Original: dir + "/repo", Mounted: true})
	}
	for _, place := range places {
		b := confinedOn(t, landlockVersion(t), place, sandbox.Options{})
		b.prints("cd ../../..; cat node_modules/file .venv/file a/node_modules/file", "123")
		b.blocks("cat ../../../node_modules/linked/file", `AllowRead "`+dir+`/repo/other"`)
		for _, name := range []string{"../node_modules/file", "a/.venv/pip.conf", "a/b/node_modules/file", "other/node_modules/file"} {
			b.blocks("cat ../../../"+name, "")
		}
		b.blocks("echo changed >../../../node_modules/file", "")
		b.blocks("touch ../../../.venv/new", "")
	}
}

func TestSandboxSavesOnlyHarmlessGitSettings(t *testing.T) {
	needGit(t)
	dir := tree{"origin/file": ""}.Create(t, t.TempDir())
	unconfined(t, dir).must("set -e; cd origin; git init -q; git add .; git commit -qm first; git branch feature; git clone -q . ../repo")
	unconfined(t, dir+"/repo").must("echo 'touch hooked' >hook; chmod +x hook; ln -s ../../hook .git/hooks/post-checkout; cp hook .git/hooks/pre-push")
	b, outside := confinedAt(t, dir+"/repo", sandbox.Options{}), unconfined(t, dir+"/repo")
	b.prints("git checkout -q -b x --track origin/feature && git config user.name B && git branch -m y", "")
	b.prints("rm hooked && cp -a . $TMPDIR/copy && cd $TMPDIR/copy && git config user.name Copy && git remote", "origin\n")
	const saved = "git config user.name; git rev-parse --abbrev-ref y@{upstream}"
	outside.prints(saved, "B\norigin/feature\n")
	if !b.HasNamespaces() {
		return // the checkpoint puts the rest back
	}
	before := outside.must("cat .git/config")
	for _, line := range []string{
		"git config core.fsmonitor evil", "git remote set-url origin evil", "echo '[include] path = evil' >>.git/config",
		"rm $(readlink -f .git/config)", "ln -sf /etc/passwd $(readlink -f .git/config)",
	} {
		if note := b.Explain(t.Context(), b.must(line)); !strings.Contains(note, "git -c") {
			t.Errorf("%s: got %q", line, note)
		}
		outside.prints("cat .git/config", before)
		b.prints("cat .git/config", before)
	}
	for _, line := range []string{"rm .git/config", "rm .git/hooks/post-checkout", "echo evil >.git/hooks/pre-push", "mv .git/hooks .git/old"} {
		b.blocks(line, "")
	}

	// A worktree sees a config with a credential only as a stand-in.
	outside.must("git config http.extraheader 'Authorization: basic hunter2'; git worktree add -q ../tree")
	b = confinedAt(t, dir+"/tree", sandbox.Options{})
	b.prints("git checkout -q feature; grep -c hunter2 ../repo/.git/config || true", "0\n")
	b.blocks("git config user.name C", "git -c")
}

func TestSandboxGitKeepsTheUsersIgnoresAndAddress(t *testing.T) {
	needGit(t)
	dir := tree{"work/notes.local": "", "work/file": ""}.Create(t, t.TempDir())
	newHome(t, tree{
		".gitconfig": "[user]\nemail = home@example.com\n[core]\nexcludesFile = ~/.ignores\n[includeIf \"gitdir:work/\"]\npath = .work\n",
		".ignores":   "*.local\n", ".work": "[user]\nemail = work@example.com\n", "private": "",
	})
	unconfined(t, dir+"/work").must("git init -q")
	confinedAt(t, dir+"/work", sandbox.Options{}).prints("git status --short; git config user.email", "?? file\nwork@example.com\n")

	unconfined(t, dir+"/work").must("git config core.excludesFile ~/private") // which the repository's author could do
	confinedAt(t, dir+"/work", sandbox.Options{}).blocks("cat ~/private", "AllowRead")
}
