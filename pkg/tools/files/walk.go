package files

import (
	"bufio"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/glob"
	"agentctl/pkg/internal/ignore"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

// A walker visits the files that git would not ignore, and those asked for by
// name. It follows no link.
type walker struct {
	root     *os.Root
	dir      string   // the root's absolute path
	patterns []string // files must match one
	named    string   // the path that was spelled out, which no ignore rule hides
	start    string   // the folder or file that all of them are under
	within   string   // the path from the top of the repository to the workspace
	depth    int      // of the levels from start that are walked; 0 for all
	// visit gets each folder's files, before those of the folders in it. At the
	// last level, it gets the folders too.
	visit      func(folder string, files []fs.DirEntry)
	unreadable []string
}

// newWalker selects the files that match pattern or are in a folder that it
// names. A pattern with no slash matches at any depth, and a path that exists
// is taken literally.
func newWalker(w *workspace.Workspace, pattern string) (*walker, error) {
	if w.Root() == nil {
		return nil, workspace.ErrNoFolder
	}
	existing, tail := w.CutExisting(pattern)
	if err := glob.Check(tail); err != nil {
		return nil, tools.Errorf(tools.CodeInvalidInput, "%v", err)
	}
	fixed, rest := glob.Split(tail)
	fixed = existing + fixed
	at, err := w.Locate(fixed)
	if err != nil {
		return nil, err
	}
	start := at.Real
	named := start
	if info, err := w.Root().Lstat(start); err == nil && info.IsDir() && rest == "" {
		rest = "**"
	} else if !strings.Contains(pattern, "/") && (rest != "" || start == fixed) {
		start = "."
		rest = "**/" + glob.Escape(existing) + tail
	}
	patterns := glob.Readings(path.Clean(glob.Join(start, rest)))
	return &walker{root: w.Root(), dir: w.Dir(), patterns: patterns, named: named, start: start}, nil
}

// run visits the workspace, until ctx ends.
func (w *walker) run(ctx context.Context) {
	var rules ignore.Rules
	rules, w.within = enclosingRules(w.dir)
	w.walkFolder(ctx, ".", rules)
}

func (w *walker) walkFolder(ctx context.Context, folder string, rules ignore.Rules) {
	if ctx.Err() != nil {
		return
	}
	entries, err := fsutil.ReadFolder(w.root, folder)
	if err != nil {
		w.unreadable = append(w.unreadable, folder)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() == name })
	}
	if has(".git") { // a repository of its own, which no outer rules reach
		rules = ignore.Rules{}.With(path.Join(w.within, folder), ignoreFile(w.root, path.Join(folder, ".git/info/exclude")))
	}
	if has(".gitignore") {
		rules = rules.With(path.Join(w.within, folder), ignoreFile(w.root, path.Join(folder, ".gitignore")))
	}

	var files []fs.DirEntry
	var folders []string
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case ctx.Err() != nil:
			return
		case entry.Name() == ".git" || !w.mayHold(name):
		case rules.Ignores(path.Join(w.within, name), entry.IsDir()) && !fsutil.Within(w.named, name):
		case entry.IsDir() && !w.isLastLevel(name):
			folders = append(folders, name)
		case slices.ContainsFunc(w.patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) }):
			files = append(files, entry)
		}
	}
	w.visit(folder, files)
	for _, name := range folders {
		w.walkFolder(ctx, name, rules)
	}
}

func (w *walker) isLastLevel(name string) bool {
	if w.depth == 0 || fsutil.Within(w.start, name) {
		return false
	}
	return strings.Count(strings.TrimPrefix(name, w.start+"/"), "/")+1 >= w.depth
}

// mayHold reports whether name is above, at or below the start.
func (w *walker) mayHold(name string) bool {
	return fsutil.Within(name, w.start) || fsutil.Within(w.start, name)
}

// enclosingRules returns the ignore rules of the folders above dir, up to the top
// of its repository, and the path from there to dir.
func enclosingRules(dir string) (rules ignore.Rules, within string) {
	top, found := gitdir.Top(dir)
	below, err := filepath.Rel(top, dir)
	if !found || err != nil {
		return rules, "."
	}
	repository, err := os.OpenRoot(top)
	if err != nil {
		return rules, "."
	}
	defer repository.Close()
	rules = rules.With(".", ignoreFile(repository, ".git/info/exclude"))
	within = "."
	if below == "." {
		return rules, within
	}
	for name := range strings.SplitSeq(filepath.ToSlash(below), "/") {
		rules = rules.With(within, ignoreFile(repository, path.Join(within, ".gitignore")))
		within = path.Join(within, name)
		if rules.Ignores(within, true) {
			return ignore.Rules{}, "." // the workspace is no part of that repository
		}
	}
	return rules, within
}

// ignoreFile returns the text of an ignore file. Like git, it skips one that
// cannot be read.
func ignoreFile(root *os.Root, name string) string {
	const maxSize = 1 << 20
	file, _, err := fsutil.OpenRegular(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, err := readText(bufio.NewReader(io.LimitReader(file, maxSize)))
	if err != nil {
		return ""
	}
	content, _ := io.ReadAll(text)
	return string(content)
}
