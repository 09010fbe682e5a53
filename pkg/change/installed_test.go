package change

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/internal/tree"
)

func TestWhatNoInstallerWroteIsHandEdited(t *testing.T) {
	type files map[string][2]string // the old and the new content; "" for none, and "-> target" for a link
	edit := [2]string{"old", "new"}
	added := [2]string{"", "new"}
	for name, c := range map[string]struct {
		installed, byHand files
		later             []string // the paths that were written a second after the others
	}{
		"no install": {byHand: files{"node_modules/a/index.js": edit}},
		"an install that renews nothing": {
			installed: files{"node_modules/.package-lock.json": edit},
			byHand: files{
				"node_modules/a/index.js":     edit,
				"node_modules/a/package.json": {`"version": "1"`, `"version": "1"` + "\n\n"},
				"node_modules/a.js":           added,
				"node_modules/.bin/a":         edit,
			},
		},
		"an upgrade of another package": {
			installed: files{
				"node_modules/.package-lock.json": edit,
				"node_modules/b/package.json":     {`"version": "1"`, `"version": "2"`},
				"node_modules/b/index.js":         edit,
				"node_modules/b/gone.js":          {"old", ""},
				"node_modules/.bin/b":             edit,
			},
			byHand: files{"node_modules/a/index.js": edit, "node_modules/a/data.json": edit},
		},
		"pnpm leaves .modules.yaml as it was": {installed: files{
			"node_modules/.pnpm/lock.yaml":                       edit,
			"node_modules/.pnpm/b@1/node_modules/b/package.json": {"", `"version": "1"`},
			"node_modules/.pnpm/b@1/node_modules/b/index.js":     added,
		}},
		"the sandbox rewrites .modules.yaml after an edit": {
			installed: files{
				"node_modules/.pnpm/lock.yaml":                       edit,
				"node_modules/.modules.yaml":                         edit,
				"node_modules/.pnpm/b@1/node_modules/b/package.json": {"", `"version": "1"`},
			},
			byHand: files{"node_modules/.pnpm/b@1/node_modules/b/index.js": added},
			later:  []string{"node_modules/.modules.yaml", "node_modules/.pnpm/b@1/node_modules/b/index.js"},
		},
		"pnpm links a local folder in a package's place": {
			installed: files{
				"node_modules/.pnpm/lock.yaml":               {"version: 1.0.0", "version: link:../b"},
				"node_modules/.pnpm-workspace-state-v1.json": edit,
				"node_modules/b":                             {"-> .pnpm/b@1/node_modules/b", "-> ../../b"},
			},
			byHand: files{"node_modules/a/index.js": edit},
		},
		"npm links a folder of the project": {installed: files{
			"node_modules/.package-lock.json": {"{", `"resolved": "b",` + "\n" + `"link": true`},
			"node_modules/b":                  {"-> ../old", "-> ../b"},
		}},
		"npm points a link at another folder": {installed: files{
			"node_modules/.package-lock.json": {`"resolved": "../old",`, `"resolved": "../b",`},
			"node_modules/b":                  {"-> ../../old", "-> ../../b"},
		}},
		"a link that no record declares": {
			installed: files{"node_modules/.pnpm/lock.yaml": edit},
			byHand:    files{"node_modules/b": {"-> .pnpm/b@1/node_modules/b", "-> ../../b"}},
		},
		"a local package with no version": {installed: files{
			"node_modules/.pnpm/lock.yaml":                          edit,
			"node_modules/.pnpm/b@file/node_modules/b/package.json": {"", `"name": "b"`},
			"node_modules/.pnpm/b@file/node_modules/b/index.js":     added,
		}},
		"pnpm upgrades a member's package": {
			installed: files{
				"node_modules/.pnpm/lock.yaml":                       edit,
				"node_modules/.pnpm/b@2/node_modules/b/package.json": {"", `"version": "2"`},
				"packages/y/node_modules/b":                          {"-> b@1", "-> b@2"},
				"packages/y/node_modules/.bin/b":                     edit,
			},
			byHand: files{"packages/y/node_modules/a/index.js": edit, "packages/y/node_modules/a.js": added},
		},
		"pnpm links a member to a version that the root holds": {
			installed: files{
				"node_modules/.pnpm/lock.yaml": edit,
				"packages/y/package.json":      edit,
				"packages/y/node_modules/b":    {"-> b@1", "-> b@2"},
			},
			byHand: files{"packages/z/node_modules/b": {"-> b@1", "-> b@2"}},
		},
		"npm nests a package in a member": {
			installed: files{
				"js/node_modules/.package-lock.json": edit,
				"js/y/node_modules/b/package.json":   {"", `"version": "2"`},
				"js/y/node_modules/b/index.js":       added,
			},
			byHand: files{"js/y/node_modules/b/late.js": added, "js/y/node_modules/a/index.js": edit},
			later:  []string{"js/y/node_modules/b/late.js"},
		},
		"an install vouches for no folder above or beside its project": {
			installed: files{"y/node_modules/.package-lock.json": edit, "z/package.json": edit},
			byHand:    files{"node_modules/b": {"", "-> b@1"}, "z/node_modules/b": {"", "-> b@1"}},
		},
		"a virtual environment has no members": {
			installed: files{".venv/site-packages/b-1.dist-info/RECORD": added},
			byHand:    files{"y/.venv/site-packages/a/data.json": added},
		},
		"Python": {
			installed: files{
				".venv/site-packages/b-1.dist-info/RECORD": {"", "b/x.py,sha256=1,3\n"},
				".venv/site-packages/b/x.py":               added,
				".venv/site-packages/_virtualenv.pth":      added,
				".venv/site-packages/a-1.dist-info/RECORD": {"a/x.py,sha256=1,3\n", "a/x.py,sha256=1,3\n\n"},
			},
			byHand: files{".venv/site-packages/a/x.py": edit, ".venv/site-packages/z.pth": added},
		},
		"Go": {
			installed: files{
				"vendor/modules.txt": {"# a.io/a v1.0.0\n# a.io/b v1.0.0\n", "# a.io/a v1.0.0\n# a.io/b v1.1.0\n"},
				"vendor/a.io/b/b.go": edit,
			},
			byHand: files{"vendor/a.io/a/a.go": edit},
		},
		"Cargo": {
			installed: files{
				"vendor/a/.cargo-checksum.json": edit,
				"vendor/b/Cargo.toml":           {`version = "1"`, `version = "2"`},
				"vendor/b/src/lib.rs":           edit,
			},
			byHand: files{"vendor/a/src/lib.rs": edit},
		},
		"Composer": {installed: files{"vendor/composer/installed.json": edit, "vendor/a/b/B.php": edit}},
	} {
		store := tree.NewStore(t.TempDir())
		entry := func(content string) (e tree.Entry) {
			if content != "" {
				e = tree.Entry{Class: tree.Bulk, Stamp: tree.Stamp{Size: int64(len(content)), Changed: 1}}
				if strings.HasPrefix(content, "-> ") {
					e.Mode = fs.ModeSymlink
				}
				tooltest.Must(t, store.Put(&e, []byte(content)))
			}
			return e
		}
		var changes []tree.Change
		for _, group := range []files{c.installed, c.byHand} {
			for path, content := range group {
				change := tree.Change{Path: path, Old: entry(content[0]), New: entry(content[1])}
				if slices.Contains(c.later, path) {
					change.New.Changed += int64(time.Second)
				}
				changes = append(changes, change)
			}
		}
		got := slices.Sorted(maps.Keys(handEdited(changes, store)))
		if want := slices.Sorted(maps.Keys(c.byHand)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
		tooltest.Must(t, store.Close())
	}
}
