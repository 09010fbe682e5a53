package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/workspace"
)

func TestOpenRefuses(t *testing.T) {
	dir := t.TempDir()
	for _, c := range [][]string{{filepath.Join(dir, "missing")}, {dir, "a["}, {dir, "../x"}, {dir, ""}} {
		if _, err := workspace.Open(c[0], workspace.Options{Protect: c[1:]}); err == nil {
			t.Errorf("Open(%q) succeeded", c)
		}
	}
}

func protectedTree(t *testing.T) (dir string, globs []string) {
	return tooltest.Tree{
		".git/config": "[core]", ".git/HEAD": "h", ".git/hooks": "-> ../hooks", "hooks/pre-commit": "p", "git": "-> .git", ".gitignore": "p\ngolden",
		"p/a.go": "a", "p/a_test.go": "t", "p/b_test.go": "-> ../one", "one": "1", "two": "1", "alias": "-> p/a_test.go",
		"golden/deep/x": "x", "golden/loop": "-> .", "spec": "-> store", "store/s": "s",
	}.Create(t, t.TempDir()), []string{"**/*_test.go", "golden/", "spec/*"}
}

func TestBreachesOfProtect(t *testing.T) {
	for name, c := range map[string]struct {
		write    tooltest.Tree
		remove   string
		breaches bool
	}{
		"unprotected":        {write: tooltest.Tree{"p/a.go": "b", "q/new": "", "two": "2"}},
		"rewritten the same": {write: tooltest.Tree{"p/a_test.go": "t"}},
		"changed":            {write: tooltest.Tree{"p/a_test.go": "u"}, breaches: true},
		"added":              {write: tooltest.Tree{"q/r/new_test.go": ""}, breaches: true},
		"removed":            {remove: "golden/deep", breaches: true},
		"retargeted":         {write: tooltest.Tree{"p/b_test.go": "-> ../two"}, breaches: true},
		"behind a link":      {write: tooltest.Tree{"one": "2"}, breaches: true},
		"in a linked folder": {write: tooltest.Tree{"store/s": "2"}, breaches: true},
		"a linked hook":      {write: tooltest.Tree{"hooks/post-merge": ""}, breaches: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, globs := protectedTree(t)
			work, _ := begin(t, tooltest.Open(t, dir, globs...), true)
			if c.write.Create(t, dir); c.remove != "" {
				tooltest.Must(t, os.RemoveAll(filepath.Join(dir, c.remove)))
			}
			err := work.Deliver(t.Context())
			rejection, isRejected := errors.AsType[*change.Rejection](err)
			if c.breaches != (isRejected && rejection.Reason == change.Breach) || !c.breaches && err != nil {
				t.Errorf("got %v", err)
			}
		})
	}
}

// These could make git run a command, and so are no part of any change.
func TestGitsSettingsAndHooksStayAsTheyWere(t *testing.T) {
	for _, live := range []bool{true, false} {
		dir := tooltest.Tree{".git/config": "[core]", ".git/HEAD": "h", ".git/hooks/pre-commit": "p"}.Create(t, t.TempDir())
		work, checkout := begin(t, tooltest.Open(t, dir), live)
		tooltest.Tree{"two": "2", ".git/hooks/post-merge": "", ".git/config": "[core]\nfsmonitor = x", ".git/commondir": "../p"}.Create(t, checkout)
		tooltest.Must(t, work.Deliver(t.Context()))
		tooltest.ExpectFile(t, dir, "two", "2")
		tooltest.ExpectFile(t, dir, ".git/config", "[core]")
		for _, planted := range []string{".git/hooks/post-merge", ".git/commondir"} {
			if _, err := os.Lstat(filepath.Join(dir, planted)); err == nil {
				t.Errorf("live is %v: %s is there", live, planted)
			}
		}
	}
}

// begin returns a change to w, and the folder to make it in.
func begin(t *testing.T, w *workspace.Workspace, live bool) (*change.Change, string) {
	work, err := change.Begin(t.Context(), w, change.Options{Live: live})
	tooltest.Must(t, err)
	t.Cleanup(func() { work.Close() })
	checkout, err := work.Checkout(t.Context())
	tooltest.Must(t, err)
	return work, checkout.Dir()
}

func TestUnmatched(t *testing.T) {
	dir, globs := protectedTree(t)
	want := []string{"**/*_tests.go", "missing/", "one/*", "p/*.snap"}
	got, err := tooltest.Open(t, dir, slices.Concat(globs, want, []string{"alias", "A_TEST.go"})...).Unmatched(t.Context())
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestProtectRefusesAListOfGlobs(t *testing.T) {
	dir := tooltest.Tree{"a,b/c": ""}.Create(t, t.TempDir())
	tooltest.Open(t, dir, "a,b", "a,b/*", "*.{go,snap}", `x\,y`, "[,;]")
	for _, list := range []string{"*_test.go,*.snap", "a,c", "*.{a,b},c", "a,b/*,d"} {
		if _, err := workspace.Open(dir, workspace.Options{Protect: []string{list}}); err == nil || !strings.Contains(err.Error(), "repeat Protect") {
			t.Errorf("%s: got %v", list, err)
		}
	}
}
