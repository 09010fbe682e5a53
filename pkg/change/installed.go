package change

import (
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/tree"
)

// An ecosystem says where its dependencies are installed. Its lists hold globs of names.
type ecosystem struct {
	folders []string
	// declarations are the manifests and lock files.
	declarations []string
	// records are the files that an installer writes when it has changed a package.
	records []string
}

var ecosystems = []ecosystem{
	{
		folders:      []string{"node_modules"},
		declarations: []string{"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", "bun.lock*"},
		records:      []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"},
	},
	{
		folders:      []string{".venv", "venv", "site-packages"},
		declarations: []string{"pyproject.toml", "*requirements*.txt", "requirements*.in", "setup.py", "setup.cfg", "Pipfile*", "uv.lock", "poetry.lock", "pdm.lock"},
		records:      []string{"RECORD"},
	},
	{
		folders:      []string{"vendor"},
		declarations: []string{"go.mod", "go.sum", "Cargo.toml", "Cargo.lock", "composer.json", "composer.lock", "Gemfile*"},
		records:      []string{"modules.txt", ".cargo-checksum.json", "installed.json", "*.gemspec"},
	},
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the tables hold no bad pattern
		return matches
	})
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

// isRedeclared reports whether changes touch a manifest or a lock file of e.
func (e *ecosystem) isRedeclared(changes []tree.Change) bool {
	return slices.ContainsFunc(changes, func(change tree.Change) bool {
		if !matchesAny(e.declarations, path.Base(change.Path)) {
			return false
		}
		folder, _ := dependencyFolder(change.Path)
		return folder == ""
	})
}

// replacedDependencies returns the folders of dependencies that are part of a change:
// those in which anything was installed, if they are new or are declared anew.
func replacedDependencies(changes []tree.Change, original tree.Entries) (folders []string) {
	byFolder := map[string][]tree.Change{}
	for _, change := range changes {
		if folder, _ := dependencyFolder(change.Path); folder != "" && change.New.IsFile() && !inToolCache(change.Path) {
			byFolder[folder] = append(byFolder[folder], change)
		}
	}
	for folder := range byFolder {
		_, e := dependencyFolder(folder)
		if !original[folder].Exists() || e.isRedeclared(changes) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// inToolCache reports a path that a tool writes among installed packages as it runs.
func inToolCache(name string) bool {
	caches := []string{".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".prisma", "__pycache__"}
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(caches, part) })
}

// handEdited returns the changes among installed dependencies that no installer made.
// A pass that rests on one would not outlast the next install.
func handEdited(changes []tree.Change, store *tree.Store) map[string]bool {
	byFolder := map[string][]tree.Change{}
	for _, change := range changes {
		if folder, _ := dependencyFolder(change.Path); folder != "" && !inToolCache(change.Path) {
			byFolder[folder] = append(byFolder[folder], change)
		}
	}
	edited := map[string]bool{}
	for folder, inside := range byFolder {
		_, e := dependencyFolder(folder)
		install := e.installIn(inside, store)
		for _, change := range inside {
			if isOfFile(change) && !install.explains(change) {
				edited[change.Path] = true
			}
		}
	}
	return edited
}

// An install is what the records in one folder of dependencies show.
type install struct {
	*ecosystem
	ended   int64           // when the last was written; 0 if none was
	renewed map[string]bool // the packages that have a new record or manifest of their own
}

func (e *ecosystem) installIn(changes []tree.Change, store *tree.Store) install {
	found := install{ecosystem: e, renewed: map[string]bool{}}
	for _, change := range changes {
		folder, name := path.Dir(change.Path), path.Base(change.Path)
		if matchesAny(e.records, name) && change.New.IsFile() {
			found.ended = max(found.ended, change.New.Changed)
		}
		switch name {
		case "package.json":
			found.renewed[folder] = true
		case "RECORD": // it lists the files of a package of Python's
			text, _ := store.Read(change.New)
			for line := range strings.Lines(string(text)) {
				file, _, _ := strings.Cut(line, ",")
				found.renewed[path.Join(folder, "..", file)] = true
			}
		}
	}
	return found
}

func (i install) explains(change tree.Change) bool {
	const slack = 50e6 // nanoseconds, for the files that an installer writes beside its record
	switch {
	case i.ended == 0:
		return false
	case !isSource(change.Path) || !change.New.IsFile():
		return true
	case change.New.Changed > i.ended+slack:
		return false
	}
	// A package that stays at its version keeps its code.
	return !change.Old.IsFile() || len(i.renewed) == 0 || covers(i.renewed, change.Path)
}

func isSource(name string) bool {
	return slices.Contains([]string{".js", ".cjs", ".mjs", ".ts", ".py", ".pth", ".go", ".rs", ".php", ".rb"}, path.Ext(name))
}

// isBuildOutput reports whether an ignored path is one that a check would take on trust, in place of building it.
func isBuildOutput(name string) bool {
	folders := []string{"target", "build", "dist", "obj", ".build", ".next", "__pycache__"}
	inFolder := slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool { return slices.Contains(folders, part) })
	return inFolder || slices.Contains([]string{".o", ".a", ".so", ".pyc", ".class", ".jar", ".rlib"}, path.Ext(name))
}
