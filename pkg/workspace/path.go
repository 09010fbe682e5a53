package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/glob"
)

// MaxPath is the length of the longest path that a tool takes.
const MaxPath = 4096

const maxLinks = 40

// ErrOffLimits is wrapped by every refusal to reach or change a path.
var ErrOffLimits = errors.New("off limits")

type offLimitsError string

func (r offLimitsError) Error() string { return string(r) }
func (offLimitsError) Unwrap() error   { return ErrOffLimits }

func refuse(format string, args ...any) error { return offLimitsError(fmt.Sprintf(format, args...)) }

func errOutside(name string) error {
	return refuse("%.200q leads outside the workspace; use a relative path inside it", name)
}

// A Path leads from the top of the workspace, with forward slashes.
type Path struct {
	Named string // as it was written, cleaned
	Real  string // with symbolic links followed; it need not exist
}

// Locate resolves a name that a model gave. The error is an [ErrOffLimits] if it leads outside the
// workspace.
func (w *Workspace) Locate(name string) (Path, error) {
	if w.root == nil {
		return Path{}, ErrNoFolder
	}
	named, inside := w.relative(name)
	if !inside {
		return Path{}, errOutside(name)
	}
	target, err := w.follow(named)
	return Path{Named: named, Real: target}, err
}

// relative returns name as a clean path from the top of the workspace.
func (w *Workspace) relative(name string) (_ string, inside bool) {
	dirs := []string{w.dir, w.opened}
	if w.origin != nil && filepath.IsAbs(name) { // a task or a command may name a file of a copy by its original's path
		dirs = append(dirs, w.origin.dir, w.origin.opened)
	}
	for _, dir := range dirs {
		whole := name
		if !filepath.IsAbs(name) {
			whole = filepath.Join(dir, name)
		}
		if local, inside := fsutil.Below(dir, whole); inside && !isWindowsAlias(local) {
			return local, true
		}
	}
	return "", false
}

// isWindowsAlias reports whether name is a second spelling, such as GIT~1 or
// ".git.", that a glob would not match.
func isWindowsAlias(name string) bool {
	if runtime.GOOS != "windows" || name == "." {
		return false
	}
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		_, suffix, _ := strings.Cut(part, "~")
		isShortName := strings.IndexAny(suffix, "123456789") == 0
		isPadded := strings.TrimRight(part, ". ") != part
		return isShortName || isPadded || strings.Contains(part, ":")
	})
}

// follow resolves the symbolic links in name, dangling ones too, so that the rules are applied to
// the path that will really be opened.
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
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s is a loop of symbolic links; use another path", name)
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(done, target)
		}
		target, inside := w.relative(target)
		if !inside {
			return "", errOutside(name)
		}
		done, rest = ".", path.Join(target, rest)
	}
	return done, nil
}

// CutExisting cuts from pattern the longest path that exists as it is written,
// such as app/[id]. A * or ? is a wildcard even if a file is named so.
func (w *Workspace) CutExisting(pattern string) (existing, rest string) {
	for end := len(pattern); 0 < end && end <= MaxPath; end = strings.LastIndexByte(pattern[:end], '/') {
		if name, inside := w.relative(pattern[:end]); inside && !strings.ContainsAny(pattern[:end], "*?") {
			if _, err := w.root.Lstat(name); err == nil {
				return pattern[:end], pattern[end:]
			}
		}
	}
	return "", pattern
}

// Spellings returns the globs to match for a pattern that forbids something: each way to read the
// pattern, and, if it is absolute or begins with a symbolic link, the same from the top of the
// workspace.
func (w *Workspace) Spellings(pattern string) []string {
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
