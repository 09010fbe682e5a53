package change

import (
	"bytes"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/testfiles"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// A dependency is a part of the change that a check's verdict depends on.
type dependency struct {
	Dependency
	path   string // from the workspace
	change tree.Change
}

func (d dependency) isTest() bool {
	return slices.Contains(d.Kinds, workspace.KindTests) || slices.Contains(d.Kinds, workspace.KindSnapshots)
}

func (d dependency) hasPathOf(other dependency) bool { return d.path == other.path }

// lift returns the value of Unprotect that fits it best.
func (d dependency) lift() string {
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

// study returns what check makes of the original files. It must have Dependencies.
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
	links, edited := c.links(), handEdited(files, c.store)
	for _, change := range files {
		d := dependency{path: c.inWorkspace(change.Path), change: change}
		folder, _ := dependencyFolder(change.Path)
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

// askUnderEachName also asks about the links that lead to a file, since a test may be one.
func (c *Change) askUnderEachName(studied Dependencies, change tree.Change, links linkTable) Dependency {
	edit := Edit{Status: statusOf(change), IsFolder: !isOfFile(change)}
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
		edit := Edit{Path: c.inWorkspace(version.Path), Status: workspace.Modified, Read: func() ([]byte, error) { return version.Content, nil }}
		if !version.Final || !c.site.original(version.Path).IsFile() {
			continue
		}
		if version.Deleted {
			edit.Status, edit.Read = workspace.Deleted, nil
		}
		if d := studied.Of(edit); len(d.Kinds) > 0 {
			found = append(found, dependency{Dependency: d, path: edit.Path})
		}
	}
	return found
}

// onlyAddsTests reports whether files are tests that keep every line that they had.
func (c *Change) onlyAddsTests(files []dependency) bool {
	return !slices.ContainsFunc(files, func(d dependency) bool {
		old, oldErr := readOrEmpty(c.store, d.change.Old)
		now, newErr := readOrEmpty(c.store, d.change.New)
		return !d.isTest() || oldErr != nil || newErr != nil || !keepsLines(old, now)
	})
}

// keepsLines reports whether each line of old is in now, in order, if only as the start of
// a longer one, as an import may be.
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

// originalFiles are those of the workspace before the change.
type originalFiles struct{ *Change }

func (f originalFiles) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, entry := range f.site.originals {
			isListed := entry.Class == tree.Plain && entry.IsFile() && fsutil.Within(name, f.prefix)
			if isListed && !yield(f.inWorkspace(name)) {
				return
			}
		}
	}
}

func (f originalFiles) Has(name string) bool { return f.site.original(f.fromTop(name)).IsFile() }

func (f originalFiles) ReadFile(name string) ([]byte, error) {
	const maxRead = 16 << 20
	name = f.follow(f.fromTop(name))
	entry := f.site.original(name)
	if entry.IsFile() && entry.IsRestorable() && entry.Size <= maxRead {
		return f.store.Read(entry)
	}
	// A live change may have made it since.
	if f.options.Live && !entry.IsFile() {
		return nil, fs.ErrNotExist
	}
	file := filepath.Join(f.top, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxRead {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(file)
}

// follow returns where a link led before the change.
func (c *Change) follow(name string) string {
	const maxLinks = 40
	for range maxLinks {
		entry := c.site.original(name)
		if !entry.IsLink() {
			break
		}
		target, err := c.store.Read(entry)
		if err != nil {
			break
		}
		if !filepath.IsAbs(string(target)) {
			name = path.Join(path.Dir(name), string(target))
		} else if inside, found := fsutil.Below(c.top, string(target)); found {
			name = inside
		}
	}
	return name
}

// A linkTable maps a path to the links that led to it before the change.
type linkTable map[string][]string

func (c *Change) links() linkTable {
	links := linkTable{}
	for name, entry := range c.site.originals {
		if entry.IsLink() && (entry.Class == tree.Plain || entry.Class == tree.Ignored) {
			target := c.follow(name)
			links[target] = append(links[target], name)
		}
	}
	return links
}

// namesOf returns a path, and what it is called through each link to it or to a folder above it.
func (l linkTable) namesOf(name string) []string {
	names := []string{name}
	for above := name; len(l) > 0 && above != "." && !strings.HasSuffix(above, ".."); above = path.Dir(above) {
		for _, link := range l[above] {
			names = append(names, link+name[len(above):])
		}
	}
	return names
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
