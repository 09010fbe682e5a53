package tree

import (
	"maps"
	"path"

	"agentctl/pkg/internal/ignore"
)

// Rules are git's ignore patterns as they were when a folder was listed. Their keys are paths from
// the top of the outermost repository.
type Rules struct {
	Prefix   string            // the folder itself: "." at the top
	Excludes map[string]string // for the top of each repository, where the rules start anew
	Ignores  map[string]string // for each folder with a .gitignore
}

func (r Rules) equal(other Rules) bool {
	return r.Prefix == other.Prefix && maps.Equal(r.Excludes, other.Excludes) && maps.Equal(r.Ignores, other.Ignores)
}

// With returns r with other contents for some .gitignore files, whose paths lead from the listed folder.
func (r Rules) With(files map[string]string) Rules {
	r.Ignores = maps.Clone(r.Ignores)
	for name, patterns := range files {
		r.Ignores[path.Join(r.Prefix, path.Dir(name))] = patterns
	}
	return r
}

// cacheRules ignore the caches that running tests leaves behind, even in a project that does not
// list them.
func cacheRules() ignore.Rules {
	return ignore.Rules{}.With(".", "__pycache__/\n.pytest_cache/\n.mypy_cache/\n.ruff_cache/\n.hypothesis/\n.coverage\n")
}

// enter returns the rules inside dir, given those around it.
func (r Rules) enter(around ignore.Rules, dir string) ignore.Rules {
	if text, isTop := r.Excludes[dir]; isTop {
		around = cacheRules().With(dir, text)
	}
	if text, found := r.Ignores[dir]; found {
		return around.With(dir, text)
	}
	return around
}

// in returns the rules inside dir, and whether it or a folder above is ignored.
func (r Rules) in(dir string, known map[string]scope) scope {
	found, seen := known[dir]
	if seen {
		return found
	}
	if dir == "." {
		found.rules = cacheRules()
	} else {
		found = r.in(path.Dir(dir), known)
		found.ignored = found.ignored || found.rules.Ignores(dir, true)
	}
	found.rules = r.enter(found.rules, dir)
	known[dir] = found
	return found
}

// Matcher returns a function that reports whether the file at a path from the
// folder's top would be ignored, were it untracked.
func (r Rules) Matcher() func(name string) bool {
	known := map[string]scope{}
	return func(name string) bool {
		name = path.Join(r.Prefix, name)
		folder := r.in(path.Dir(name), known)
		return folder.ignored || folder.rules.Ignores(name, false)
	}
}
