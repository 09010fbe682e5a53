package tools_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/tools"
)

func protectedTree(t *testing.T) (dir string, globs []string) {
	return files{
		".git/config": "c", ".git/HEAD": "h", ".git/hooks": "-> ../hooks", "hooks/pre-commit": "p", "git": "-> .git", ".gitignore": "p\ngolden",
		"p/a.go": "a", "p/a_test.go": "t", "p/b_test.go": "-> ../one", "one": "1", "two": "1", "alias": "-> p/a_test.go",
		"golden/deep/x": "x", "golden/loop": "-> .", "spec": "-> store", "store/s": "s",
	}.create(t, t.TempDir()), []string{"**/*_test.go", "golden/", "spec/*"}
}

func TestProtectedPathsAreRefused(t *testing.T) {
	dir, globs := protectedTree(t)
	set := fileTools(t, dir, tools.Policy{}, globs...)
	for _, name := range []string{
		".git/HEAD", ".GIT/config", "git/new", "p/.git", "p/.git/config", "hooks/new",
		"p/a_test.go", "P/A_TEST.GO", "new_test.go", "alias", "p/b_test.go", "golden/deep/new", "store/s",
	} {
		expect(t, call(t, set, "write_file", "path", name, "content", ""), tools.CodeDenied, name)
		expect(t, call(t, set, "edit_file", "path", name, "old", "t", "new", ""), tools.CodeDenied, name)
	}
	for _, name := range []string{"p/a.go", ".gitignore", ".github/x"} {
		expect(t, call(t, set, "write_file", "path", name, "content", ""), "", name)
	}
}

func TestFingerprint(t *testing.T) {
	for name, c := range map[string]struct {
		write   files
		remove  string
		changes bool
	}{
		"unprotected":        {write: files{"p/a.go": "b", ".git/HEAD": "i", "q/new": "", "two": "2"}},
		"rewritten the same": {write: files{"p/a_test.go": "t"}},
		"changed":            {write: files{"p/a_test.go": "u"}, changes: true},
		"added":              {write: files{"q/r/new_test.go": ""}, changes: true},
		"removed":            {remove: "golden/deep", changes: true},
		"retargeted":         {write: files{"p/b_test.go": "-> ../two"}, changes: true},
		"behind a link":      {write: files{"one": "2"}, changes: true},
		"in a linked folder": {write: files{"store/s": "2"}, changes: true},
		"hook":               {write: files{"hooks/post-merge": ""}, changes: true},
		"git's settings":     {write: files{".git/config": "d"}, changes: true},
		"git sent elsewhere": {write: files{".git/commondir": "../p"}, changes: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, globs := protectedTree(t)
			w := openWorkspace(t, dir, globs...)
			before, err := w.Fingerprint(t.Context())
			must(t, err)
			if c.write.create(t, dir); c.remove != "" {
				must(t, os.RemoveAll(filepath.Join(dir, c.remove)))
			}
			after, err := w.Fingerprint(t.Context())
			must(t, err)
			if maps.Equal(before, after) == c.changes {
				t.Errorf("before: %v\nafter: %v", before, after)
			}
		})
	}
}

func TestUnmatched(t *testing.T) {
	dir, globs := protectedTree(t)
	want := []string{"**/*_tests.go", "missing/", "one/*", "p/*.snap"}
	got, err := openWorkspace(t, dir, slices.Concat(globs, want, []string{"alias", "A_TEST.go"})...).Unmatched(t.Context())
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestProtectRefusesAListOfGlobs(t *testing.T) {
	dir := files{"a,b/c": ""}.create(t, t.TempDir())
	openWorkspace(t, dir, "a,b", "a,b/*", "*.{go,snap}", `x\,y`, "[,;]")
	for _, list := range []string{"*_test.go,*.snap", "a,c", "*.{a,b},c", "a,b/*,d"} {
		if _, err := tools.OpenWorkspace(dir, []string{list}); err == nil || !strings.Contains(err.Error(), "repeat --protect") {
			t.Errorf("%s: got %v", list, err)
		}
	}
}

func TestProtectedNamesWithBrackets(t *testing.T) {
	for pattern, name := range map[string]string{
		"app/[id]": "app/[id]/a.ts", "app/[id]/*.{js,ts}": "app/[id]/a.ts", "[id].ts": "app/[id].ts", "{{name}}/*": "{{name}}/a",
	} {
		dir := files{name: "x"}.create(t, t.TempDir())
		expect(t, call(t, fileTools(t, dir, tools.Policy{}, pattern), "write_file", "path", name, "content", ""), tools.CodeDenied, "protected")
		if digests, err := openWorkspace(t, dir, pattern).Fingerprint(t.Context()); digests[name] == "" {
			t.Errorf("%s: got %v, %v", pattern, digests, err)
		}
	}
}
