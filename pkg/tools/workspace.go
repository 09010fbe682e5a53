package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
	"agentctl/pkg/tools/internal/rule"
)

const (
	maxLinks = 40
	maxPath  = 4096
)

// A Workspace is the folder that the file tools work in and cannot leave.
type Workspace struct {
	root    *os.Root
	dir     string // absolute, without symbolic links
	opened  string // absolute, as the caller spelled it
	protect []string
}

// OpenWorkspace opens dir. Its tools refuse to change anything under .git, or a
// path that matches a glob in protect.
func OpenWorkspace(dir string, protect []string) (*Workspace, error) {
	w := &Workspace{protect: slices.Clone(protect)}
	var err error
	if w.opened, err = filepath.Abs(dir); err == nil {
		w.dir, err = filepath.EvalSymlinks(w.opened)
	}
	if err == nil {
		w.root, err = os.OpenRoot(w.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace %s: %w; name an existing folder", dir, withoutPath(err))
	}
	for _, pattern := range protect {
		if err := w.checkProtectedGlob(pattern); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// Close releases the folder. The tools fail afterwards.
func (w *Workspace) Close() error { return w.root.Close() }

// Dir returns the folder's absolute path, with symbolic links resolved.
func (w *Workspace) Dir() string { return w.dir }

// ReadTools returns read_file, list_files and search_files.
func (w *Workspace) ReadTools() []Tool { return []Tool{w.readTool(), w.listTool(), w.searchTool()} }

// WriteTools returns write_file and edit_file.
func (w *Workspace) WriteTools() []Tool { return []Tool{w.writeTool(), w.editTool()} }

// A location is a path from the top of the workspace, with forward slashes.
type location struct {
	named string // as the model wrote it, cleaned
	real  string // with symbolic links followed; it need not exist
}

// locate finds the file that a model means, if the rules of each of tools let it.
func (w *Workspace) locate(ctx context.Context, name string, tools ...string) (location, error) {
	if name == "" || len(name) > maxPath {
		return location{}, Errorf(CodeInvalidInput, "the path is empty or too long; name a file")
	}
	named, inside := w.relative(name)
	if !inside {
		return location{}, outside(name)
	}
	target, err := w.follow(named)
	if err != nil {
		return location{}, err
	}
	for _, tool := range tools {
		rules := w.pathRules(ctx, tool)
		for _, name := range []string{named, target} {
			if err := denial(rules.Judge(name)); err != nil {
				return location{}, err
			}
		}
	}
	return location{named: named, real: target}, nil
}

func outside(name string) error {
	return Errorf(CodeDenied, "%.200q leads outside the workspace; use a relative path inside it", name)
}

// relative returns name as a clean path from the top of the workspace.
func (w *Workspace) relative(name string) (_ string, inside bool) {
	for _, dir := range []string{w.dir, w.opened} {
		whole := name
		if !filepath.IsAbs(name) {
			whole = filepath.Join(dir, name)
		}
		if local, err := filepath.Rel(dir, whole); err == nil && filepath.IsLocal(local) && !isWindowsAlias(local) {
			return filepath.ToSlash(local), true
		}
	}
	return "", false
}

// isWindowsAlias reports whether name is a second spelling, such as GIT~1 or
// ".git.", that a glob would not match.
func isWindowsAlias(name string) bool {
	return runtime.GOOS == "windows" && name != "." && slices.ContainsFunc(strings.Split(name, `\`), func(part string) bool {
		_, suffix, _ := strings.Cut(part, "~")
		return strings.TrimRight(part, ". ") != part || strings.Contains(part, ":") || strings.IndexAny(suffix, "123456789") == 0
	})
}

// follow resolves the symbolic links in name, dangling ones too, so that the
// path which is judged is the path which is opened.
func (w *Workspace) follow(name string) (string, error) {
	done, rest := ".", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := path.Join(done, part)
		target, err := w.root.Readlink(next)
		if errors.Is(err, fs.ErrNotExist) {
			return path.Join(next, rest), nil
		}
		if err != nil {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", fmt.Errorf("%s is a loop of symbolic links; use another path", name)
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(done, target)
		}
		target, inside := w.relative(target)
		if !inside {
			return "", outside(name)
		}
		done, rest = ".", path.Join(target, rest)
	}
	return done, nil
}

// cutExisting cuts from pattern the longest path that exists as it is written,
// such as app/[id]. A * or ? is a wildcard even if a file is named so.
func (w *Workspace) cutExisting(pattern string) (existing, rest string) {
	for end := len(pattern); 0 < end && end <= maxPath; end = strings.LastIndexByte(pattern[:end], '/') {
		if name, inside := w.relative(pattern[:end]); inside && !strings.ContainsAny(pattern[:end], "*?") {
			if _, err := w.root.Lstat(name); err == nil {
				return pattern[:end], pattern[end:]
			}
		}
	}
	return "", pattern
}

// pathRules returns the rules of tool, with their globs fitted to the workspace.
func (w *Workspace) pathRules(ctx context.Context, tool string) rule.List {
	literal := func(pattern string) string {
		existing, rest := w.cutExisting(pattern)
		return glob.Escape(existing) + rest
	}
	return rulesFor(ctx, tool).Respell(literal, w.spellings)
}

// spellings returns each reading of a pattern that forbids something, and the same
// from the top of the workspace where it is absolute or begins with a symbolic link.
func (w *Workspace) spellings(pattern string) []string {
	all := glob.Readings(pattern)
	fixed, rest := glob.Split(pattern)
	named, inside := w.relative(fixed)
	if !inside {
		return append(all, glob.Readings("."+pattern)...) // "/secrets", as in a .gitignore
	}
	if named != fixed {
		all = append(all, glob.Readings(glob.Join(named, rest))...)
	}
	if target, err := w.follow(named); err == nil && target != named {
		all = append(all, glob.Readings(glob.Join(target, rest))...)
	}
	return all
}

// withoutPath drops the system call and path, for a message that names the file itself.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}
