package workspace_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
		write   tooltest.Tree
		remove  string
		changes bool
	}{
		"unprotected":        {write: tooltest.Tree{"p/a.go": "b", ".git/HEAD": "i", "q/new": "", "two": "2"}},
		"rewritten the same": {write: tooltest.Tree{"p/a_test.go": "t"}},
		"changed":            {write: tooltest.Tree{"p/a_test.go": "u"}, changes: true},
		"added":              {write: tooltest.Tree{"q/r/new_test.go": ""}, changes: true},
		"removed":            {remove: "golden/deep", changes: true},
		"retargeted":         {write: tooltest.Tree{"p/b_test.go": "-> ../two"}, changes: true},
		"behind a link":      {write: tooltest.Tree{"one": "2"}, changes: true},
		"in a linked folder": {write: tooltest.Tree{"store/s": "2"}, changes: true},
		"hook":               {write: tooltest.Tree{"hooks/post-merge": ""}, changes: true},
		"git's settings":     {write: tooltest.Tree{".git/config": "[core]\nfsmonitor = x"}, changes: true},
		"git sent elsewhere": {write: tooltest.Tree{".git/commondir": "../p"}, changes: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, globs := protectedTree(t)
			w := tooltest.Open(t, dir, globs...)
			checkpoint, err := w.Checkpoint(t.Context(), workspace.CheckpointOptions{})
			tooltest.Must(t, err)
			if c.write.Create(t, dir); c.remove != "" {
				tooltest.Must(t, os.RemoveAll(filepath.Join(dir, c.remove)))
			}
			breaches, err := checkpoint.Breaches(t.Context())
			if err != nil || len(breaches) > 0 != c.changes {
				t.Fatalf("got %v, %v", breaches, err)
			}
			_, err = checkpoint.PutBack(t.Context(), breaches)
			tooltest.Must(t, err)
			if left, err := checkpoint.Changes(t.Context()); err != nil || c.changes && len(left) > 0 {
				t.Errorf("after the put-back: %v, %v", left, err)
			}
			tooltest.Must(t, checkpoint.End(t.Context()))
		})
	}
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
