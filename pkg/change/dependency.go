package change

import (
	"bytes"
	"slices"

	"agentctl/pkg/internal/testfiles"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// A dependency is a changed file that a check's verdict depends on, such as a test or its settings.
type dependency struct {
	Dependency
	path   string // from the workspace
	change tree.Change
}

func (d dependency) isTest() bool {
	return slices.Contains(d.Kinds, workspace.KindTests) || slices.Contains(d.Kinds, workspace.KindSnapshots)
}

func (d dependency) hasPathOf(other dependency) bool { return d.path == other.path }

// unprotectValue returns the value of Options.Unprotect that best allows the change to d.
func (d dependency) unprotectValue() string {
	if len(d.Kinds) > 0 {
		return d.Kinds[0]
	}
	if folder, _ := dependencyFolder(d.path); folder != "" {
		return folder
	}
	return d.path
}

// A studiedCheck is a check, with what it depends on in the change as one scan found it.
type studiedCheck struct {
	Check
	scan  *scan
	study Dependencies
	found []dependency
}

// study returns what check makes of the original files, and works that out once for each scan. The
// check must have Dependencies.
func (c *Change) study(check *studiedCheck) Dependencies {
	if check.study == nil || check.scan != c.found {
		check.scan = c.found
		check.study = check.Dependencies(c.origin.Dir(), originalFiles{c})
		check.found = c.findDependencies(check.study)
	}
	return check.study
}

// dependenciesOf returns the parts of the change that check depends on.
func (c *Change) dependenciesOf(check *studiedCheck) []dependency {
	if check.Dependencies == nil || len(c.contents().Files) == 0 || c.site == nil {
		return nil
	}
	c.study(check)
	return slices.Clone(check.found)
}

func (c *Change) findDependencies(studied Dependencies) (found []dependency) {
	files := c.contents().Files
	links := c.links()
	edited := handEdited(files, c.store)
	for _, change := range files {
		d := dependency{path: c.inWorkspace(change.Path), change: change}
		folder, _ := dependencyFolder(change.Path)
		// A check uses these as it finds them, so they could make it pass without the source being right.
		isTrusted := edited[change.Path] || change.Class() == tree.Ignored && isBuildOutput(d.path)
		if !isTrusted && folder == "" && !change.InGit() {
			d.Dependency = c.askUnderEachName(studied, change, links)
		}
		if isTrusted || len(d.Kinds) > 0 {
			found = append(found, d)
		}
	}
	return found
}

// askUnderEachName asks a check about a changed file, under its own name and that of each link to
// it, since a test may be a link.
func (c *Change) askUnderEachName(studied Dependencies, change tree.Change, links linkTable) Dependency {
	edit := Edit{Status: statusOf(change), IsFolder: !touchesFile(change)}
	if edit.IsFolder && edit.Status != workspace.Added {
		return Dependency{}
	}
	if change.New.IsFile() {
		edit.Read = func() ([]byte, error) { return c.store.Read(change.New) }
	}
	for _, name := range links.namesOf(change.Path) {
		edit.Path = c.inWorkspace(name)
		if found := studied.Of(edit); len(found.Kinds) > 0 {
			return found
		}
	}
	return Dependency{}
}

// committedDependencies returns the files that check depends on and that end up in git in
// a version which is neither the original nor the one in the files.
func (c *Change) committedDependencies(check *studiedCheck) (found []dependency) {
	if check.Dependencies == nil || c.found == nil || len(c.found.versions) == 0 {
		return nil
	}
	studied := c.study(check)
	for _, version := range c.unseenVersions() {
		if !version.Final || !c.site.original(version.Path).IsFile() {
			continue
		}
		edit := Edit{Path: c.inWorkspace(version.Path), Status: workspace.Deleted}
		if !version.Deleted {
			edit.Status = workspace.Modified
			edit.Read = func() ([]byte, error) { return version.Content, nil }
		}
		if d := studied.Of(edit); len(d.Kinds) > 0 {
			found = append(found, dependency{Dependency: d, path: edit.Path})
		}
	}
	return found
}

// onlyAddsTests reports whether all of files are tests that keep every line that they had.
func (c *Change) onlyAddsTests(files []dependency) bool {
	for _, d := range files {
		if !d.isTest() {
			return false
		}
		old, oldErr := readOrEmpty(c.store, d.change.Old)
		now, newErr := readOrEmpty(c.store, d.change.New)
		if oldErr != nil || newErr != nil || !keepsLines(old, now) {
			return false
		}
	}
	return true
}

// keepsLines reports whether each line of old is still in now, in the same order. A line may have
// grown at its end, as an import does.
func keepsLines(old, now []byte) bool {
	rest := bytes.Split(now, []byte("\n"))
	for line := range bytes.Lines(old) {
		line = bytes.TrimRight(line, " \t\r\n")
		at := slices.IndexFunc(rest, func(candidate []byte) bool { return bytes.HasPrefix(candidate, line) })
		if at < 0 {
			return false
		}
		if len(line) > 0 {
			rest = rest[at+1:]
		}
	}
	return true
}

// ByName is the Dependencies of a check that cannot say what it runs, such as a function.
// It goes by the names of files.
func ByName(_ string, original Files) Dependencies { return byName{original} }

type byName struct{ original Files }

func (b byName) Of(edit Edit) Dependency {
	isNewProject := edit.Status == workspace.Added && !testfiles.IsTest(edit.Path) && !b.HasTests()
	if edit.IsFolder || isNewProject {
		return Dependency{}
	}
	return Dependency{Kinds: testfiles.Kinds(edit.Path)}
}

func (b byName) HasTests() bool {
	for name := range b.original.Paths() {
		if testfiles.IsTest(name) {
			return true
		}
	}
	return false
}
