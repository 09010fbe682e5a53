//go:build unix

package change_test

import (
	"cmp"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

const (
	// withPackages makes a node_modules that is large enough to be overlaid.
	withPackages = `echo node_modules >>.git/info/exclude; echo {} >package.json
		mkdir -p node_modules/a/lib node_modules/b node_modules/@s/c node_modules/.vite; cd node_modules; mv ../deps/large .
		for p in a a/lib b @s/c .vite; do echo old >$p/i; done; echo old >.package-lock.json; cd ..; `
	addPackage = "echo q >package.json; mkdir -p node_modules/q; echo run >node_modules/q/i; echo run >node_modules/.package-lock.json; "
	reinstall  = "cp -R node_modules x; rm -r node_modules; mv x node_modules; "
	// reinstallWithoutB is a clean install, after b was dropped from the manifest.
	reinstallWithoutB = "cp -R node_modules x; rm -r node_modules x/b x/.vite; mv x node_modules; "
	listPackages      = "cd node_modules; find . -name i | LC_ALL=C sort | xargs grep ^ | cut -c3-"
)

func TestAnInstallArrivesBesideTheWorkOfOthers(t *testing.T) {
	const (
		rest     = "@s/c/i:old a/i:old a/lib/i:old "
		all      = ".vite/i:old " + rest + "b/i:old "
		addMine  = "mkdir node_modules/m; echo mine >node_modules/m/i; echo mine >node_modules/.package-lock.json"
		linkAway = "ln node_modules/b/i store.log"
	)
	for name, d := range map[string]delivery{
		"a removal":         {work: "rm -r node_modules/b node_modules/a/lib/i", want: ".vite/i:old @s/c/i:old a/i:old q/i:run"},
		"a clean install":   {work: reinstallWithoutB, want: rest + "q/i:run"},
		"a new version":     {work: "rm -r node_modules/a; mkdir node_modules/a; echo run >node_modules/a/i", want: ".vite/i:old @s/c/i:old a/i:run b/i:old q/i:run"},
		"a link":            {work: "rm -r node_modules/b; ln -s a node_modules/b", show: "readlink node_modules/b", want: "a"},
		"they reinstall":    {meanwhile: reinstall + addMine, check: "cat node_modules/a/i", want: all + "m/i:mine q/i:run"},
		"both reinstall":    {work: reinstall, meanwhile: reinstall, want: all + "q/i:run"},
		"they remove":       {meanwhile: "rm -r node_modules/b", want: ".vite/i:old " + rest + "q/i:run"},
		"they edit":         {meanwhile: "echo mine >node_modules/b/i", want: ".vite/i:old " + rest + "b/i:mine q/i:run"},
		"they add":          {work: reinstallWithoutB, meanwhile: addMine, want: rest + "m/i:mine q/i:run"},
		"they set a mode":   {work: "touch node_modules/a/n", meanwhile: "chmod 700 node_modules/a", show: "ls -ld node_modules/a | cut -c1-10", want: "drwx------"},
		"their dev server":  {work: reinstallWithoutB, meanwhile: "echo mine >node_modules/.vite/i", want: ".vite/i:mine " + rest + "q/i:run"},
		"a shared store":    {work: reinstallWithoutB, meanwhile: linkAway, want: rest + "q/i:run"},
		"in the same scope": {work: "mkdir -p node_modules/@t/r; touch node_modules/@t/r/i", meanwhile: "mkdir -p node_modules/@t/m; touch node_modules/@t/m/i", show: "ls node_modules/@t", want: "m r"},
	} {
		d.before = withPackages
		d.work = addPackage + d.work
		if d.show == "" {
			d.show = listPackages
		}
		onEachSystem(t, name, d.test)
	}
}

func TestAnUninstallArrives(t *testing.T) {
	const (
		withVenv = `echo .venv >>.git/info/exclude; mkdir requirements; echo a >requirements/dev.txt
			mkdir -p .venv/lib/site-packages; cd .venv/lib/site-packages; mv ../../../deps/large .
			mkdir a a-1.dist-info; echo old | tee a/i.py a-1.dist-info/RECORD; cd ../../..; `
		redeclare = "echo >requirements/dev.txt; "
		uninstall = "rm -r .venv/lib/site-packages/a*"
		all       = "a a-1.dist-info large"
	)
	for name, d := range map[string]delivery{
		"declared":          {work: redeclare + uninstall, want: "large"},
		"seen by the check": {work: redeclare + uninstall, check: "cat .venv/lib/site-packages/a/i.py", refusal: "a/i.py", want: all},
		"not declared":      {work: editLine1 + "; " + uninstall, want: all},
		"all is removed":    {work: redeclare + "rm -r .venv", want: all},
		"all in it is":      {work: redeclare + "rm -r .venv/*", want: all},
		"only a file is":    {work: redeclare + "rm .venv/lib/site-packages/a/i.py", show: "ls .venv/lib/site-packages/a", want: "i.py"},
	} {
		d.before = withVenv
		d.show = cmp.Or(d.show, "ls .venv/lib/site-packages")
		onEachSystem(t, name, d.test)
	}
}

func TestUndoLeavesNoBytecodeOfAPackage(t *testing.T) {
	onEachSystem(t, "undo", func(s system) {
		w := repository(s.T, workspace.Options{})
		sh(s, w.Dir(), "echo .venv >>.git/info/exclude")
		c := s.begin(w, change.Options{}, "mkdir -p .venv/a; touch .venv/a/i.py")
		must(s, c.Deliver(s.Context()))
		must(s, c.Close())
		sh(s, w.Dir(), "mkdir .venv/a/__pycache__; touch .venv/a/__pycache__/i.pyc")
		_, err := change.Undo(s.Context(), w, "", false)
		must(s, err)
		want(s.T, "left", sh(s, w.Dir(), "find . -name .venv"), "")
	})
}

func TestAnInstallReplacesNoWorkOfOthers(t *testing.T) {
	const (
		editB = "echo run >node_modules/b/i"
		mine  = "echo mine >node_modules/b/i"
	)
	for name, d := range map[string]delivery{
		"both edit":               {work: editB, meanwhile: mine},
		"both add":                {work: "echo run >node_modules/b/n", meanwhile: "echo mine >node_modules/b/n"},
		"removes what they edit":  {work: "rm -r node_modules/b", meanwhile: mine},
		"drops what they edit":    {work: reinstallWithoutB, meanwhile: mine},
		"edits what they remove":  {work: editB, meanwhile: "rm -r node_modules/b"},
		"they keep the date":      {work: editB, meanwhile: "echo new >node_modules/b/i; touch -t 200001010000 node_modules/b/i"},
		"they edit a linked file": {work: editB, meanwhile: "ln node_modules/b/i store.log; " + mine},
		"they move a package in":  {before: "mkdir deps/b; echo mine >deps/b/i", work: editB, meanwhile: "rm -r node_modules/b; mv deps/b node_modules"},
		"they move all in":        {before: "cp -R node_modules deps/x; echo mine >deps/x/b/i", work: editB, meanwhile: "rm -r node_modules; mv deps/x node_modules; touch node_modules/n"},
	} {
		d.before = withPackages + d.before
		d.work = addPackage + d.work
		d.refusal = "changes to node_modules/b/"
		onEachSystem(t, name, d.test)
	}
}

func TestAKeptPathOutlastsAReinstall(t *testing.T) {
	for name, keep := range map[string]string{"a file": "node_modules/a/n", "a folder": "node_modules/a"} {
		d := delivery{before: withPackages, work: "echo run >node_modules/a/n", keep: keep, meanwhile: reinstall, show: "ls node_modules/a", want: "i lib n"}
		onEachSystem(t, name, d.test)
	}
}

// An installer removes what its manifest does not name, and an overlay shows it the packages of others.
func TestAnInstallPrunesOnlyWhatItBeganWith(t *testing.T) {
	onEachSystem(t, "prune", func(s system) {
		w := repository(s.T, workspace.Options{})
		sh(s, w.Dir(), withPackages)
		c := s.begin(w, change.Options{}, addPackage)
		sh(s, w.Dir(), "cd node_modules; mkdir -p m @s/m @t/m; echo mine | tee m/i @s/m/i @t/m/i")
		s.run(c, "cd node_modules; rm -rf m @s @t/m a .vite")
		must(s, c.Deliver(s.Context()))
		want(s.T, "afterwards", sh(s, w.Dir(), listPackages), "@s/m/i:mine @t/m/i:mine b/i:old m/i:mine q/i:run")
	})
}

func TestAKeptInstallIsAcceptedLater(t *testing.T) {
	for name, test := range map[string]struct{ later, refusal, want string }{
		"after a reinstall": {later: reinstall + "echo mine >node_modules/.package-lock.json", want: "@s/c/i:old a/i:run a/lib/i:old q/i:run"},
		"after an edit":     {later: "echo mine >node_modules/a/i", refusal: "node_modules/a/i", want: ".vite/i:old @s/c/i:old a/i:mine a/lib/i:old b/i:old"},
	} {
		onEachSystem(t, name, func(s system) {
			w := repository(s.T, workspace.Options{})
			sh(s, w.Dir(), withPackages)
			c := s.begin(w, change.Options{}, addPackage+reinstallWithoutB+"echo run >node_modules/a/i")
			must(s, c.Scan(s.Context()))
			must(s, c.Keep())
			must(s, c.Close())
			sh(s, w.Dir(), test.later)

			kept, err := change.Open(s.Context(), w, c.ID())
			must(s, err)
			defer kept.Close()
			wantError(s.T, kept.Deliver(s.Context()), test.refusal)
			want(s.T, "afterwards", sh(s, w.Dir(), listPackages), test.want)
		})
	}
}

func TestHalfAnInstallNeverArrives(t *testing.T) {
	const (
		emptyVenv = `mkdir -p .venv/bin .venv/lib/python3/site-packages/pip; touch .venv/bin/python .venv/pyvenv.cfg; `
		withVenv  = `echo .venv >>.git/info/exclude; echo a >requirements.txt; ` + emptyVenv
		packages  = ".venv/lib/python3/site-packages"
		withA     = withVenv + "mkdir " + packages + "/a; mv deps/large " + packages + "/a; "
		addB      = "echo b >>requirements.txt; touch " + packages + "/b.py"
		withStore = withPackages + "mkdir -p node_modules/.pnpm/a@1; "
	)
	for name, test := range map[string]struct{ before, work, removal string }{
		"all is removed":       {withPackages, addPackage, "rm -r node_modules"},
		"a small folder":       {withPackages + "rm node_modules/large", addPackage, "rm -r node_modules"},
		"all but hidden files": {withStore, addPackage, "rm -r node_modules/*"},
		"pnpm's packages":      {withStore, addPackage, "rm -r node_modules/.pnpm"},
		"a cache is back":      {withPackages, addPackage, "rm -r node_modules; mkdir -p node_modules/.vite"},
		"a new environment":    {withA, addB, "rm -r .venv; " + emptyVenv},
		"a package was used":   {withA, addB + "; mkdir " + packages + "/a/__pycache__", "rm -r " + packages + "/a"},
		"an empty environment": {withVenv, addB, "rm -r .venv"},
	} {
		onEachSystem(t, name, func(s system) {
			const refusal = "once that is installed again"
			w := repository(s.T, workspace.Options{})
			sh(s, w.Dir(), test.before)
			c := s.begin(w, change.Options{}, test.work)
			saved := s.TempDir()
			sh(s, w.Dir(), "cp -R . "+saved+"; "+test.removal)
			wantError(s.T, c.Deliver(s.Context()), refusal)
			must(s, c.Keep())
			must(s, c.Close())

			kept, err := change.Open(s.Context(), w, c.ID())
			must(s, err)
			defer kept.Close()
			wantError(s.T, kept.Deliver(s.Context()), refusal)
			sh(s, w.Dir(), "rm -rf .git; cp -R "+saved+"/. .")
			must(s, kept.Deliver(s.Context()))
			want(s.T, "arrived", sh(s, w.Dir(), "find . -name q -o -name b.py | wc -l"), "1")
		})
	}
}

// uv notes in each package when it was installed.
func TestTheSamePackageInstalledTwiceIsNoConflict(t *testing.T) {
	const install = "mkdir -p .venv/a-1.dist-info; echo a >.venv/a.py; echo $WHEN >.venv/a-1.dist-info/uv_cache.json"
	d := delivery{before: "echo .venv >>.git/info/exclude", work: "WHEN=1; touch n; " + install, meanwhile: "WHEN=2; " + install, show: "ls n", want: "n"}
	onEachSystem(t, "uv", d.test)
}

func TestInstallsSideBySideAllArrive(t *testing.T) {
	onEachSystem(t, "three", func(s system) {
		w := repository(s.T, workspace.Options{})
		sh(s, w.Dir(), withPackages)
		var changes []*change.Change
		for _, name := range []string{"x", "y", "z"} {
			install := `echo new >package.json; cd node_modules
				mkdir -p @t/$N shared; touch @t/$N/i; echo 1 >shared/i; echo $N >.package-lock.json`
			changes = append(changes, s.begin(w, change.Options{}, "N="+name+"; "+install))
		}
		for _, c := range changes {
			must(s, c.Deliver(s.Context()))
		}
		want(s.T, "afterwards", sh(s, w.Dir(), "ls node_modules/@t"), "x y z")
	})
}
