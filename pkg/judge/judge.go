// Package judge works out, from the commands of a run's checks, which files decide
// whether they pass: tests, snapshots, settings, scripts and installed dependencies.
// A workspace that is given a Judge keeps its runs from changing them.
//
//	const tests = "go test ./..."
//	w, err := workspace.Open(".", workspace.Options{Checks: []string{tests}, Judge: judge.Table{}})
//	...
//	checks := agent.Checks{Until: shell.New(shell.Options{}).Check(tests, time.Minute)}
package judge

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/workspace"
)

// Table is the [workspace.Judge] that knows the common runners, linters and compilers.
// It takes any other program for a runner of tests.
type Table struct{}

// IsDependency implements [workspace.Judge].
func (Table) IsDependency(file string) bool { return dependencyFolder(file) != "" }

// Study implements [workspace.Judge].
func (Table) Study(lines []string, dir string, before workspace.Files) workspace.Ruling {
	r := &ruling{survey: survey{
		files: before, top: dir,
		programs: map[*program]bool{}, scripts: map[string]bool{}, targets: map[string]bool{}, followed: map[string]bool{},
		named: map[string]string{},
	}}
	for _, line := range lines {
		r.line(line, place{dir: ".", direct: true})
	}
	maps.DeleteFunc(r.programs, func(_ *program, used bool) bool { return !used })
	for p := range r.programs {
		r.keys, r.runsTests = append(r.keys, parseKeys(p.keys)...), r.runsTests || p.role == tests
	}
	r.withTests = sync.OnceValue(func() map[string]bool {
		return foldersAbove(before.Paths(), func(file string) bool {
			return isCode(file) && isTest(file) || path.Ext(file) == ".rs" && r.hadRustTests(file)
		})
	})
	r.manifests = sync.OnceValue(func() string {
		keys, names := slices.Clone(r.keys), map[string]bool{}
		for _, e := range ecosystems {
			keys = append(keys, parseKeys(e.declared)...)
		}
		for _, k := range keys {
			names[k.file] = true
		}
		return strings.Join(slices.Collect(maps.Keys(names)), " ")
	})
	r.withCode = sync.OnceValue(func() map[string]bool { return foldersAbove(before.Paths(), isCode) })
	return r
}

type ruling struct {
	survey
	runsTests bool
	manifests func() string // the names of those that have keys
	// The folders that had such files, at any depth.
	withTests, withCode func() map[string]bool
}

func foldersAbove(paths iter.Seq[string], wanted func(file string) bool) map[string]bool {
	folders := map[string]bool{}
	for file := range paths {
		if folder := path.Dir(file); !folders[folder] && dependencyFolder(file) == "" && wanted(file) {
			for ; !folders[folder]; folder = path.Dir(folder) {
				folders[folder] = true
			}
		}
	}
	return folders
}

// Kinds implements [workspace.Ruling].
func (r *ruling) Kinds() (kinds []string) {
	if r.runsTests {
		kinds = []string{workspace.KindTests, workspace.KindSnapshots}
	}
	for p := range r.programs {
		if p.settings+p.keys != "" {
			kinds = append(kinds, workspace.KindSettings)
			break
		}
	}
	if len(r.scripts) > 0 {
		kinds = append(kinds, workspace.KindScript)
	}
	return kinds
}

// Reads implements [workspace.Ruling].
func (r *ruling) Reads(file string) bool {
	name := path.Base(file)
	return (r.runsTests && among("*.rs "+extensibleTests, name) || among(r.manifests(), name)) && dependencyFolder(file) == ""
}

// Objections implements [workspace.Ruling].
func (r *ruling) Objections(edits []workspace.Edit) (all []workspace.Objection) {
	for _, e := range ecosystems {
		all = append(all, r.dependencyObjections(e, edits)...)
	}
	for _, edit := range edits {
		if r.isTrustedProduct(edit) {
			all = append(all, workspace.Objection{Path: edit.Path, Product: true, Kinds: []string{workspace.KindScript}})
		} else if !edit.Bulk && dependencyFolder(edit.Path) == "" {
			if why, kinds := r.object(edit); why != "" {
				all = append(all, workspace.Objection{Path: edit.Path, Why: why, Unprotect: kinds[0], Kinds: kinds})
			}
		}
	}
	return all
}

// isTrustedProduct reports whether a check would take the file on trust, in place of
// building it from what is protected.
func (r *ruling) isTrustedProduct(edit workspace.Edit) bool {
	if edit.IsFolder || edit.Status == workspace.Deleted || edit.Status == workspace.Modified && !edit.Ignored {
		return false
	}
	return r.targets[edit.Path] || r.runsTests && path.Ext(edit.Path) == ".pyc" && dependencyFolder(edit.Path) == ""
}

const existingTest = "is an existing test; change the code that it checks, and put new tests in a new file"

// object says why an edit is not allowed, and which kinds would lift that.
func (r *ruling) object(edit workspace.Edit) (why string, kinds []string) {
	file, isNew := edit.Path, edit.Status == workspace.Added
	switch {
	case edit.IsFolder && r.targets[file]:
		return "would make a target of the Makefile look done; use another name", []string{workspace.KindScript}
	case edit.IsFolder || among(lockFiles, path.Base(file)):
		return "", nil
	case r.scripts[file] && isTest(file):
		return existingTest, []string{workspace.KindTests, workspace.KindScript}
	case r.scripts[file]:
		return "is run by the check; change the code that it checks", []string{workspace.KindScript}
	case r.named[file] != "" && !isNew:
		return "is what the check judges by; change the code that it checks", []string{r.named[file]}
	case r.runsTests && isSnapshot(file) && !isNew && !edit.Ignored:
		return "is what a test expects; change the code that it checks", []string{workspace.KindSnapshots}
	case folderAmong("testdata __fixtures__", file) != "":
		return "", nil
	}
	if r.isSettings(file, isNew) {
		return "holds settings of the check; change the code that it checks", []string{workspace.KindSettings}
	}
	if entry := r.changedEntry(edit); entry != "" {
		if kinds = []string{workspace.KindSettings}; strings.HasPrefix(entry, "scripts.") {
			kinds = []string{workspace.KindScript, workspace.KindSettings}
		}
		return fmt.Sprintf("may change, but not in what selects or runs the check (%.80s); leave that part as it was", entry), kinds
	}
	if isNew && r.hidesCode(file) {
		return "would take existing code out of the check; use another name", []string{workspace.KindSettings}
	}
	if !r.runsTests {
		return "", nil
	}
	return r.objectToTest(edit)
}

func (r *ruling) objectToTest(edit workspace.Edit) (why string, kinds []string) {
	file := edit.Path
	switch {
	case edit.Status == workspace.Added:
		if r.takesOver(edit) {
			return "would take over the tests that exist; add plain tests only", []string{workspace.KindTests}
		}
	case edit.Ignored: // a build has made it
	case r.onlyAddsTests(edit):
	case isTest(file) && isCode(file):
		return existingTest, []string{workspace.KindTests}
	case isTest(file) && path.Ext(file) != ".md" && len(keysOf(file, r.keys)) == 0:
		return "is what a test reads or expects; change the code that it checks", []string{workspace.KindSnapshots, workspace.KindTests}
	case path.Ext(file) == ".rs" && r.difference(edit, r.rustKeys(file)) != "":
		return "may change, but not in the tests that it has or declares; leave those as they were", []string{workspace.KindTests}
	}
	return "", nil
}

// isSettings reports whether file holds a program's settings. A new one counts only
// if there was something below it to judge.
func (r *ruling) isSettings(file string, isNew bool) bool {
	for p := range r.programs {
		folder, found := endsIn(p.settings, file)
		if found && (!isNew || r.withTests()[folder] || p.role != tests && r.withCode()[folder] || strings.Contains(folder, "src/test/") && r.withTests()["."]) {
			return true
		}
	}
	return false
}

// changedEntry returns a protected entry of a manifest that edit changes, if any.
func (r *ruling) changedEntry(edit workspace.Edit) string {
	keys := keysOf(edit.Path, r.keys)
	if folder := path.Dir(edit.Path); edit.Status == workspace.Added && len(keys) > 0 {
		if !r.withTests()[folder] && (r.runsTests || !r.withCode()[folder]) { // a new project
			return ""
		}
		// One that has tests and no manifest still needs a build, and a way to start them.
		keys = slices.DeleteFunc(keys, func(k key) bool { return k.pattern == "code" || k.pattern == "lib.path" })
	}
	return r.difference(edit, keys)
}

// difference returns the first entry that edit changes against keys, if any.
func (r *ruling) difference(edit workspace.Edit, keys []key) string {
	if len(keys) == 0 || edit.Read == nil && edit.Status != workspace.Deleted {
		return ""
	}
	var old, content []byte
	var unread error
	if edit.Status != workspace.Added {
		old, unread = r.files.ReadFile(edit.Path)
	}
	if edit.Status != workspace.Deleted && unread == nil {
		content, unread = edit.Read()
	}
	before, wasBroken := entries(edit.Path, old)
	after, isBroken := entries(edit.Path, content)
	if err := cmp.Or(unread, isBroken); err != nil {
		return "it cannot be read: " + err.Error()
	}
	for _, entry := range differences(keys, before, after) {
		_, value, _ := strings.Cut(entry, "=")
		mended := wasBroken != nil && strings.Contains(string(old), value)
		plain := edit.Status == workspace.Added && strings.HasPrefix(entry, "scripts.test=") && slices.Contains(strings.Split(plainTestScripts, "|"), value)
		if !mended && !plain {
			return entry
		}
	}
	return ""
}

// hidesCode reports whether a new file is a module inside a module, or one that Python
// would run in place of the check's.
func (r *ruling) hidesCode(file string) bool {
	folder, name := path.Split(file)
	folder = path.Clean(folder)
	if name == "go.mod" && len(keysOf(file, r.keys)) > 0 && r.withCode()[folder] {
		for folder != "." {
			if folder = path.Dir(folder); r.files.Has(path.Join(folder, name)) {
				return true
			}
		}
		return false
	}
	if path.Ext(name) != ".py" {
		return false
	}
	module := strings.TrimSuffix(name, ".py")
	if module == "__init__" || module == "__main__" {
		folder, module = path.Dir(folder), path.Base(folder)
	}
	row, _ := lookUp(module, nil)
	isRunner := r.runsTests && among(shadows, module) || row != nil && row.role != reads && slices.Contains(r.modules, module) ||
		folder == "." && r.modules != nil && r.withTests()["."] && among(standardModules, module) // python -m looks here first
	// Inside a package it has another name, and beside an older module it is the project's own.
	return isRunner && (folder == "." || r.withTests()[folder] || folder == "src") &&
		(folder == "." || !r.files.Has(path.Join(folder, "__init__.py"))) && !r.withCode()[path.Join(folder, module)]
}

func (r *ruling) takesOver(edit workspace.Edit) bool {
	for _, t := range takeovers {
		folder, found := endsIn(t.files, edit.Path)
		if t.anywhere {
			folder = "."
		}
		if !found || !r.withTests()[folder] || strings.HasSuffix(edit.Path, ".go") && !r.hadGoTests(folder) {
			continue
		}
		if t.content == "" {
			return true
		}
		if edit.Read == nil {
			continue
		}
		if content, err := edit.Read(); err != nil || regexp.MustCompile(t.content).Match(content) {
			return true
		}
	}
	return false
}

// hadGoTests is for one folder alone, since each is a program of its own.
func (r *ruling) hadGoTests(folder string) bool {
	for file := range r.files.Paths() {
		if strings.HasSuffix(file, "_test.go") && path.Dir(file) == folder {
			return true
		}
	}
	return false
}
