package change

import (
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/testfiles"
	"agentctl/pkg/internal/tree"
)

// An ecosystem says where its dependencies are installed.
type ecosystem struct {
	folders []string
	// declarations are the manifests and lock files.
	declarations testfiles.Globs
	// records are the files that an installer writes when it has changed a package.
	records testfiles.Globs
	// supportFiles are the other files and folders that it writes, which belong to no package.
	supportFiles testfiles.Globs
	// inventories are the files in which it lists what is installed. No program needs them to run,
	// and the next install mends them, so two versions of one are no conflict.
	inventories testfiles.Globs
	// packageFolders are the inner folders to which it adds packages and programs.
	packageFolders testfiles.Globs
	// innerHomes are the paths in a folder that hold all packages, as the folder itself may.
	innerHomes testfiles.Globs
	// seeds are the packages that an empty environment has.
	seeds testfiles.Globs
	// memberManifest marks a member of a monorepo, whose folder the installer fills while it keeps
	// its record in the root's. It is "" where each folder has its own record.
	memberManifest string
}

var ecosystems = []ecosystem{
	{
		folders:      []string{"node_modules"},
		declarations: "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock bun.lock*",
		// pnpm's record is .pnpm/lock.yaml. Its .modules.yaml does not date an install: pnpm may
		// leave that file as it was, and the sandbox may rewrite it after any command.
		records:        ".package-lock.json lock.yaml .yarn-integrity .yarn-state.yml",
		supportFiles:   ".bin .modules.yaml .pnpm-workspace-state* .package-map.json",
		inventories:    ".package-lock.json .pnpm/lock.yaml .modules.yaml .pnpm-workspace-state* .yarn-integrity .yarn-state.yml .package-map.json",
		packageFolders: "@* .bin .pnpm",
		innerHomes:     ".pnpm",
		memberManifest: "package.json",
	},
	{
		folders:        []string{".venv", "venv", "site-packages"},
		declarations:   "pyproject.toml *requirements*.txt requirements*.in requirements/* setup.py setup.cfg Pipfile* uv.lock poetry.lock pdm.lock",
		records:        "RECORD",
		supportFiles:   "*.dist-info pyvenv.cfg [aA]ctivate* _virtualenv.* easy-install.pth",
		inventories:    "*.dist-info/RECORD *.dist-info/uv_cache.json",
		packageFolders: "bin lib python3* site-packages",
		innerHomes:     "lib/*/site-packages",
		seeds:          "pip setuptools pkg_resources wheel _distutils_hack distutils-precedence.pth",
	},
	{
		folders:      []string{"vendor"},
		declarations: "go.mod go.sum Cargo.toml Cargo.lock composer.json composer.lock Gemfile*",
		records:      "modules.txt .cargo-checksum.json installed.json *.gemspec",
	},
}

// dependencyFolder returns the outermost folder of dependencies that a path is or lies in, or "".
func dependencyFolder(name string) (folder string, e *ecosystem) {
	end := 0
	for part := range strings.SplitSeq(name, "/") {
		end += len(part)
		for i := range ecosystems {
			if slices.Contains(ecosystems[i].folders, part) {
				return name[:end], &ecosystems[i]
			}
		}
		end += len("/")
	}
	return "", nil
}

func isInventory(name string) bool {
	_, e := dependencyFolder(name)
	if e == nil {
		return false
	}
	_, found := e.inventories.MatchEnd(name)
	return found
}

func holdsPackages(name string) bool {
	_, e := dependencyFolder(name)
	return e != nil && e.packageFolders.MatchName(name)
}

// isRedeclared reports whether changes touch a manifest or a lock file of e.
func (e *ecosystem) isRedeclared(changes []tree.Change) bool {
	return slices.ContainsFunc(changes, func(change tree.Change) bool {
		if _, isDeclaration := e.declarations.MatchEnd(change.Path); !isDeclaration {
			return false
		}
		folder, _ := dependencyFolder(change.Path)
		return folder == ""
	})
}

// declaredDependencies returns the folders of dependencies that were touched, and are new or are
// declared anew.
func declaredDependencies(changes []tree.Change, original tree.Entries) (folders []string) {
	for folder := range byDependencyFolder(changes) {
		_, e := dependencyFolder(folder)
		if !original[folder].Exists() || e.isRedeclared(changes) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// installedAmong returns those of the declared folders that are part of a change, because anything
// was installed in them or uninstalled.
func installedAmong(declared []string, changes []tree.Change) []string {
	isWritten := func(change tree.Change) bool { return change.New.IsFile() }
	byFolder := byDependencyFolder(changes)
	return slices.DeleteFunc(slices.Clone(declared), func(folder string) bool {
		_, e := dependencyFolder(folder)
		return !slices.ContainsFunc(byFolder[folder], isWritten) && !e.uninstalls(byFolder[folder])
	})
}

// uninstalls reports whether changes remove a package's own record, as pip does, which writes
// nothing. It does not count if the folder of all packages goes too, as under `git clean -x`.
func (e *ecosystem) uninstalls(changes []tree.Change) bool {
	removed := map[string]bool{}
	for _, change := range changes {
		removed[change.Path] = !change.New.Exists()
	}
	return slices.ContainsFunc(changes, func(change tree.Change) bool {
		if !removed[change.Path] || !e.records.MatchName(change.Path) {
			return false
		}
		packages := path.Dir(path.Dir(change.Path))
		folder, _ := dependencyFolder(packages)
		return folder != "" && !removed[packages]
	})
}

// byDependencyFolder groups the changes in such folders, but for those to the caches of tools.
func byDependencyFolder(changes []tree.Change) map[string][]tree.Change {
	byFolder := map[string][]tree.Change{}
	for _, change := range changes {
		if folder, _ := dependencyFolder(change.Path); folder != "" && !inToolCache(change.Path) {
			byFolder[folder] = append(byFolder[folder], change)
		}
	}
	return byFolder
}

// inToolCache reports a path that a tool writes among installed packages as it runs.
func inToolCache(name string) bool {
	caches := []string{".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".prisma", "__pycache__"}
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(caches, part) })
}

// isDisposable reports a path in a cache that its tool fills again unasked. Prisma's client is
// generated only on request.
func isDisposable(name string) bool { return inToolCache(name) && !strings.Contains(name, "/.prisma/") }

// handEdited returns the paths of the changes to installed dependencies that no installer made. A
// check that passes because of one would fail after the next install.
func handEdited(changes []tree.Change, store *tree.Store) map[string]bool {
	edited := map[string]bool{}
	byFolder := byDependencyFolder(changes)
	installs := map[string]install{}
	for folder, inside := range byFolder {
		_, e := dependencyFolder(folder)
		installs[folder] = e.installIn(inside, store)
	}
	for folder, inside := range byFolder {
		install := installs[folder]
		if install.ended == 0 && install.memberManifest != "" {
			manifest := path.Join(path.Dir(folder), install.memberManifest)
			isRedeclared := slices.ContainsFunc(changes, func(change tree.Change) bool { return change.Path == manifest })
			install = install.asMemberOf(enclosingInstall(folder, installs), isRedeclared)
		}
		for _, change := range inside {
			if touchesFile(change) && !install.explains(change) {
				edited[change.Path] = true
			}
		}
	}
	return edited
}

// An install is what the records in one folder of dependencies show.
type install struct {
	*ecosystem
	ended       int64           // when the last was written; 0 if none was
	renewed     map[string]bool // the folders and files of packages that are new, or at another version
	linked      bool            // a link may have been added, which renews no file
	uninstalled bool            // see uninstalls
}

func (e *ecosystem) installIn(changes []tree.Change, store *tree.Store) install {
	found := install{ecosystem: e, renewed: map[string]bool{}, uninstalled: e.uninstalls(changes)}
	for _, change := range changes {
		if !change.New.IsFile() {
			continue
		}
		folder, name := path.Dir(change.Path), path.Base(change.Path)
		if e.records.Match(name) {
			found.ended = max(found.ended, change.New.Changed)
			found.linked = found.linked || slices.ContainsFunc(addedLines(change, store), declaresLink)
		}
		for _, sign := range signsOfRenewal {
			if !sign.files.Match(name) {
				continue
			}
			for _, line := range addedLines(change, store) {
				if renewed := sign.read(line); renewed != "" {
					found.renewed[path.Join(folder, renewed)] = true
				}
			}
		}
	}
	return found
}

// enclosingInstall returns the nearest install that a project above a folder's own has recorded.
func enclosingInstall(folder string, installs map[string]install) install {
	for project := path.Dir(folder); project != path.Dir(project); {
		project = path.Dir(project)
		if found := installs[path.Join(project, path.Base(folder))]; found.ended != 0 {
			return found
		}
	}
	return install{}
}

// asMemberOf adds what the root's records show to what a member's folder does. A member that is
// declared anew may be linked to a version that the root already holds, which renews nothing.
func (i install) asMemberOf(root install, isRedeclared bool) install {
	i.ended = root.ended
	i.linked = root.linked || len(root.renewed) > 0 || isRedeclared
	return i
}

// declaresLink reads a line of pnpm's or npm's record. Where npm points a link elsewhere, only the
// line with its relative target is new.
func declaresLink(line string) bool {
	return strings.HasPrefix(line, "version: link:") || strings.HasPrefix(line, `"link": true`) ||
		strings.HasPrefix(line, `"resolved": "../`)
}

// signsOfRenewal tell what was installed from the lines that certain files have gained.
var signsOfRenewal = []struct {
	files testfiles.Globs
	// read returns the path that a line vouches for, from the folder of its file, or "".
	read func(line string) string
}{
	{"package.json Cargo.toml", renewedByVersion},
	{"RECORD", renewedPythonFile},
	{"modules.txt", renewedGoPackage},
	{"installed.json *.gemspec", renewedAll},
}

// renewedByVersion also takes a new name, since a local package may have no version.
func renewedByVersion(line string) string {
	if strings.Contains(line, `"version"`) || strings.Contains(line, `"name"`) || strings.HasPrefix(line, "version") {
		return "."
	}
	return ""
}

// renewedPythonFile reads "pkg/file.py,sha256=…,12".
func renewedPythonFile(line string) string {
	file, _, _ := strings.Cut(line, ",")
	return path.Join("..", file)
}

// renewedGoPackage reads "# module version", or the path of a package.
func renewedGoPackage(line string) string {
	if strings.HasPrefix(line, "##") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(line, "# "), " ")
	return name
}

// renewedAll is for a record that lies in a folder beside the packages, and is not read.
func renewedAll(string) string { return ".." }

// addedLines returns the lines that a file has and did not have, without the space around them.
func addedLines(change tree.Change, store *tree.Store) (gained []string) {
	old, _ := readOrEmpty(store, change.Old) // what cannot be read has no lines
	now, _ := readOrEmpty(store, change.New)
	had := map[string]bool{"": true}
	for line := range strings.Lines(string(old)) {
		had[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(string(now)) {
		line = strings.TrimSpace(line)
		if !had[line] {
			gained = append(gained, line)
		}
	}
	return gained
}

// explains reports whether the installer may have made a change. A package that stays
// at its version keeps its files.
func (i install) explains(change tree.Change) bool {
	const slack = 50e6 // nanoseconds, for the files that an installer writes beside its record
	isCode := isSource(change.Path) && !change.New.IsLink()
	switch {
	case i.uninstalled && !change.New.IsFile():
		return true
	case i.ended == 0:
		return false
	case !change.New.IsFile(), i.records.MatchName(change.Path):
		return true
	case isCode && change.New.Changed > i.ended+slack:
		return false
	case hasSelfOrParent(i.renewed, change.Path):
		return true
	case !isCode && !change.Old.Exists():
		return true
	case len(i.renewed) == 0 && !i.linked:
		return false
	}
	return change.New.IsLink() || i.isSupportFile(change.Path)
}

func (e *ecosystem) isSupportFile(name string) bool {
	folder, _ := dependencyFolder(name)
	inside := strings.TrimPrefix(name, folder)
	return slices.ContainsFunc(strings.Split(inside, "/"), e.supportFiles.Match)
}

func isSource(name string) bool {
	return slices.Contains([]string{".js", ".cjs", ".mjs", ".ts", ".py", ".pth", ".go", ".rs", ".php", ".rb"}, path.Ext(name))
}

// isBuildOutput reports whether an ignored path is something that a build tool would reuse without
// building it again.
func isBuildOutput(name string) bool {
	folders := []string{"target", "build", "dist", "obj", ".build", ".next", "__pycache__"}
	inFolder := slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool { return slices.Contains(folders, part) })
	return inFolder || slices.Contains([]string{".o", ".a", ".so", ".pyc", ".class", ".jar", ".rlib"}, path.Ext(name))
}
