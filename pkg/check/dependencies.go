package check

import (
	"path"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/testfiles"
	"agentctl/pkg/workspace"
)

// dependencies say what part a changed file plays in a check, from what a survey has found.
//
// If the check depends on a changed file, it is run once more with the original file. That
// costs little, so in doubt a file counts. Manifests are the exception: the original would
// lack the packages that the change needs, so one counts only if a part that selects tests changed.
type dependencies struct {
	*survey
	allKeys   []key
	runsTests bool
	// These return the folders that held tests, or code, at any depth before the change.
	withTests, withCode func() map[string]bool
}

func newDependencies(s *survey) *dependencies {
	d := &dependencies{survey: s, allKeys: s.keys}
	for i := range programs {
		if p := &programs[i]; s.programs[p] {
			d.allKeys = append(d.allKeys, p.allKeys()...)
			d.runsTests = d.runsTests || p.role == testRunner
		}
	}
	d.withTests = sync.OnceValue(func() map[string]bool { return d.foldersAbove(d.holdsTests) })
	d.withCode = sync.OnceValue(func() map[string]bool { return d.foldersAbove(testfiles.IsCode) })
	return d
}

func (d *dependencies) foldersAbove(wanted func(file string) bool) map[string]bool {
	folders := map[string]bool{}
	for file := range d.files.Paths() {
		folder := path.Dir(file)
		if folders[folder] || installFolders.MatchFolder(file) || !wanted(file) {
			continue
		}
		for ; !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}

// holdsTests reports whether an original file has tests that the check may run.
func (d *dependencies) holdsTests(file string) bool {
	if !testfiles.IsCode(file) || !d.mayRun(file) {
		return false
	}
	if testfiles.IsTest(file) {
		return !globs("__init__.py conftest.py").MatchName(file)
	}
	return path.Ext(file) == ".rs" && d.hadRustTests(file)
}

// mayRun reports whether one of the check's runners knows the language of file.
func (d *dependencies) mayRun(file string) bool {
	for p := range d.programs {
		if p.role == testRunner && (p.language == "" || p.language.Match(path.Ext(file))) {
			return true
		}
	}
	return false
}

// HasTests implements [change.Dependencies].
func (d *dependencies) HasTests() bool {
	for file, kind := range d.named {
		if kind == workspace.KindTests && d.files.Has(file) {
			return true
		}
	}
	return d.withTests()["."]
}

// Of implements [change.Dependencies].
func (d *dependencies) Of(edit change.Edit) change.Dependency {
	file := edit.Path
	switch {
	case d.targets[file] && edit.Status == workspace.Added:
		return change.Dependency{Kinds: []string{workspace.KindScript}}
	case edit.IsFolder || installFolders.MatchFolder(file):
		return change.Dependency{}
	}
	if kinds := d.kindsOf(edit); kinds != nil {
		return change.Dependency{Kinds: kinds}
	}
	if path.Ext(file) == ".rs" && d.mayRun(file) && d.changesRustTests(edit) {
		return change.Dependency{Kinds: []string{workspace.KindTests}, InSource: true}
	}
	return change.Dependency{}
}

// kindsOf returns the kinds of dependency that an edited file is, the most fitting first, or nil.
func (d *dependencies) kindsOf(edit change.Edit) []string {
	file := edit.Path
	isNew := edit.Status == workspace.Added
	var asTest []string
	if d.runsTests && !isNewRustModule(edit) {
		asTest = testfiles.TestKinds(file)
	}
	switch {
	case d.isScript(file, isNew):
		return append(asTest, workspace.KindScript)
	case d.named[file] != "" && (!isNew || d.named[file] != workspace.KindSettings):
		return []string{d.named[file]}
	case asTest != nil && testfiles.IsSnapshot(file): // settings and manifests there are only data
		return asTest
	case lockFiles.MatchName(file):
		return nil
	case d.isSettings(file, isNew):
		return []string{workspace.KindSettings}
	case isNew && (d.isNestedModule(file) || d.shadowsRunner(file)):
		return []string{workspace.KindSettings}
	case d.runsTests && d.forksDependency(edit):
		return []string{workspace.KindSettings}
	case d.runsTests && path.Ext(file) == ".pyc": // Python would trust it over the source
		return []string{workspace.KindScript}
	}
	keys := keysOf(file, d.allKeys)
	if len(keys) == 0 {
		return asTest
	}
	if kinds := d.manifestKinds(edit, keys); kinds != nil {
		return kinds
	}
	// Among tests, a manifest comes and goes with them, and so does a change to one that lists them.
	if edit.Status != workspace.Modified || slices.ContainsFunc(keys, func(k key) bool { return k.listsTests }) {
		return asTest
	}
	return nil
}

// isScript reports whether the check runs file. A new file counts only if there was a
// script or code before it, so that a run can begin a project.
func (d *dependencies) isScript(file string, isNew bool) bool {
	isRun := d.scripts[file]
	for p := range d.programs {
		isRun = isRun || p.scripts.MatchName(file)
	}
	if !isRun || !isNew {
		return isRun
	}
	folder := path.Dir(file)
	for script := range d.scripts {
		if d.files.Has(script) { // it may run the new one, or lose its place to it
			return true
		}
	}
	return d.withCode()[folder]
}

// isSettings reports whether file holds a program's settings. A new one counts only
// if there was something below it to judge.
func (d *dependencies) isSettings(file string, isNew bool) bool {
	for p := range d.programs {
		if _, isPlugin := p.plugins.MatchEnd(file); isPlugin {
			return true
		}
		folder, found := p.settings.MatchEnd(file)
		if found && (!isNew || d.hadWork(folder, p.role == testRunner)) {
			return true
		}
	}
	return isNew && d.named[file] == workspace.KindSettings && d.withCode()["."]
}

// hadWork reports whether a folder had tests to run, or else code to judge.
func (d *dependencies) hadWork(folder string, asTests bool) bool {
	if module, _, isResource := strings.Cut(folder, "src/test/"); isResource { // Java's apply to the whole module
		folder = path.Clean(module)
	}
	if asTests {
		return d.withTests()[folder]
	}
	return d.withCode()[folder]
}

// manifestKinds returns nil unless a part that selects or runs the check has changed.
func (d *dependencies) manifestKinds(edit change.Edit, keys []key) []string {
	isNew := edit.Status == workspace.Added
	if isNew && !d.hadWork(path.Dir(edit.Path), d.runsTests) { // a new project
		return nil
	}
	found, err := d.changedEntries(edit, keys)
	if err != nil {
		return []string{workspace.KindSettings}
	}
	if isNew {
		found = slices.DeleteFunc(found, onlyStartsTests)
	}
	all := func(holds func(changedEntry) bool) bool {
		return !slices.ContainsFunc(found, func(f changedEntry) bool { return !holds(f) })
	}
	switch {
	case len(found) == 0:
		return nil
	case all(func(f changedEntry) bool { return f.listsTests }):
		return []string{workspace.KindTests, workspace.KindSettings}
	case all(changedEntry.isScript):
		return []string{workspace.KindScript, workspace.KindSettings}
	}
	return []string{workspace.KindSettings}
}

func (f changedEntry) isScript() bool {
	return strings.HasPrefix(f.pattern, "scripts") || f.pattern == "tasks" || f.pattern == "targets"
}

// onlyStartsTests reports whether an entry of a new manifest only makes existing tests
// runnable: a plain test script, or the path of a Rust library.
func onlyStartsTests(f changedEntry) bool {
	plainScripts := []string{"node --test", "node --test test/", "jest", "vitest", "vitest run", "mocha", "ava"}
	if script, found := strings.CutPrefix(f.entry, "scripts.test="); found {
		return slices.Contains(plainScripts, script)
	}
	return f.pattern == "lib.path"
}

// changedEntries returns the entries that an edit changes, as far as keys pick them.
func (d *dependencies) changedEntries(edit change.Edit, keys []key) ([]changedEntry, error) {
	var old, content []byte
	var err error
	if edit.Status != workspace.Added {
		if old, err = d.files.ReadFile(edit.Path); err != nil {
			return nil, err
		}
	}
	if edit.Read != nil {
		if content, err = edit.Read(); err != nil {
			return nil, err
		}
	}
	after, err := entries(edit.Path, string(content))
	if err != nil {
		return nil, err
	}
	before, oldErr := entries(edit.Path, string(old))
	found := compare(keys, before, after)
	if oldErr == nil {
		return found, nil
	}
	// The original was broken, and mending it is honest work. So values that it held already do not count.
	return slices.DeleteFunc(found, func(f changedEntry) bool {
		_, value, _ := strings.Cut(f.entry, "=")
		return strings.Contains(string(old), value)
	}), nil
}
