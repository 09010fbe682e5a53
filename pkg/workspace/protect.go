package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/glob"
	"agentctl/pkg/x/option"
)

// These paths can make git run a command.
const (
	gitHooks  = ".git/hooks"
	gitConfig = ".git/config"
)

// rules are the Options that say what a run must leave alone, each glob in all its spellings.
type rules struct {
	protect    []string
	onlyChange []string
	unprotect  []string
	settings   []string // those inside the workspace, from its top
}

func (w *Workspace) readRules() (err error) {
	if w.rules.protect, err = w.readGlobs(option.Protect, w.options.Protect); err != nil {
		return err
	}
	if w.rules.onlyChange, err = w.readGlobs(option.OnlyChange, w.options.OnlyChange); err != nil {
		return err
	}
	if w.rules.unprotect, err = w.readGlobs(option.Unprotect, w.options.Unprotect); err != nil {
		return err
	}
	for _, name := range w.options.Settings {
		if file, err := w.Locate(name); err == nil && !w.Unprotects(file.Named) {
			w.rules.settings = append(w.rules.settings, file.Named, file.Real)
		}
	}
	return nil
}

func (w *Workspace) readGlobs(field option.Option, patterns []string) (spellings []string, err error) {
	for _, pattern := range patterns {
		if err := w.checkGlob(field, pattern); err != nil {
			return nil, err
		}
		spellings = append(spellings, w.Spellings(pattern)...)
	}
	return spellings, nil
}

func (w *Workspace) checkGlob(field option.Option, pattern string) error {
	fixed, _ := glob.Split(pattern)
	if _, inside := w.relative(fixed); !inside || pattern == "" {
		return fmt.Errorf("%s: the glob %q is not inside the workspace; write it relative to %s", field, pattern, w.dir)
	}
	if _, rest := w.CutExisting(pattern); glob.IsList(rest) {
		return fmt.Errorf(`the glob %q holds a comma; repeat %s for each glob, or write \, for a comma in a name`, pattern, field)
	}
	return glob.Check(pattern)
}

// Protected returns the globs of Options.Protect.
func (w *Workspace) Protected() []string { return slices.Clone(w.options.Protect) }

// Changeable returns the globs of Options.OnlyChange.
func (w *Workspace) Changeable() []string { return slices.Clone(w.options.OnlyChange) }

// Kinds returns the names that may stand in Options.Unprotect in place of a glob.
func Kinds() []string {
	return []string{KindTests, KindSnapshots, KindSettings, KindScript, KindCounts}
}

// The kinds of file that a check depends on, and KindCounts for how many tests it must pass.
const (
	KindTests     = "tests"
	KindSnapshots = "snapshots"
	KindSettings  = "settings"
	KindScript    = "script"
	KindCounts    = "counts"
)

// Unprotects reports whether Options.Unprotect covers a path, which may be "", or names one of kinds.
func (w *Workspace) Unprotects(path string, kinds ...string) bool {
	return slices.ContainsFunc(w.rules.unprotect, func(pattern string) bool {
		if slices.Contains(Kinds(), pattern) {
			return slices.Contains(kinds, pattern)
		}
		return path != "" && globCovers(pattern, path)
	})
}

// globCovers reports whether pattern surely matches name or a folder above it. A bare wildcard,
// such as *.go, matches at any depth.
func globCovers(pattern, name string) bool {
	if strings.ContainsAny(pattern, "*?") {
		pattern = glob.Anchor(pattern)
	}
	return path.Clean(pattern) == "." || glob.SurelyCovers(pattern, name) || glob.SurelyCovers(path.Join(pattern, "**"), name)
}

// Forbids says why Protect, OnlyChange or Settings keep a run from changing a file, in words that
// follow its path in a message. It returns "" if they do not. Ignored says whether git ignores the
// file.
func (w *Workspace) Forbids(name string, ignored bool) (why string) {
	for _, pattern := range w.rules.protect {
		if glob.MayCover(pattern, name) {
			return fmt.Sprintf("is protected by %q and must stay as it is; change other files", pattern)
		}
	}
	inBounds := slices.ContainsFunc(w.rules.onlyChange, func(pattern string) bool { return globCovers(pattern, name) })
	if len(w.rules.onlyChange) > 0 && !inBounds && !ignored {
		return fmt.Sprintf("is outside %s and must stay as it is; change other files", option.OnlyChange.With(w.rules.onlyChange[0]))
	}
	if slices.Contains(w.rules.settings, name) {
		return fmt.Sprintf("holds this run's own settings; change other files (%s lifts this)", option.Unprotect.With(name))
	}
	return ""
}

// CheckWritable returns an [ErrOffLimits] if the file belongs to git or is protected.
func (w *Workspace) CheckWritable(file Path) error {
	covers := func(pattern string) bool {
		return slices.ContainsFunc(w.Spellings(pattern), func(spelling string) bool {
			return glob.MayCover(spelling, file.Named) || glob.MayCover(spelling, file.Real)
		})
	}
	if slices.ContainsFunc([]string{".git", gitHooks, gitConfig}, covers) {
		return refuse("%s belongs to git's own folder and cannot be changed", file.Named)
	}
	if w.isOwn(file.Named) || w.isOwn(file.Real) {
		return refuse("%s is one of the run's own files, and cannot be changed", file.Named)
	}
	if i := slices.IndexFunc(w.options.Protect, covers); i >= 0 {
		return refuse("%s is protected by %q and must stay as it is; change other files", file.Named, w.options.Protect[i])
	}
	if info, err := w.root.Lstat(file.Real); err == nil && info.IsDir() {
		return nil // the rules apply to its files
	}
	ignored := w.view.Ignores != nil && w.view.Ignores(file.Real)
	if why := w.Forbids(file.Real, ignored); why != "" {
		return refuse("%s %s", file.Real, why)
	}
	return nil
}

// Protection tells a model, in a sentence or two, what it must leave alone. It may be empty.
func (w *Workspace) Protection() string {
	var said []string
	settings := slices.Compact(slices.Clone(w.rules.settings))
	if protected := slices.Concat(w.options.Protect, settings); len(protected) > 0 {
		said = append(said, fmt.Sprintf("Do not change: %.500s.", strings.Join(protected, "; ")))
	}
	if len(w.options.OnlyChange) > 0 {
		said = append(said, fmt.Sprintf("Change only: %.500s.", strings.Join(w.options.OnlyChange, ", ")))
	}
	return strings.Join(said, " ")
}

// Unmatched returns the protected globs that match no file at present.
func (w *Workspace) Unmatched(ctx context.Context) (unmatched []string, _ error) {
	for _, pattern := range w.options.Protect {
		if !slices.ContainsFunc(w.Spellings(pattern), func(spelling string) bool { return w.matchesAny(ctx, spelling) }) {
			unmatched = append(unmatched, pattern)
		}
	}
	return unmatched, ctx.Err()
}

func (w *Workspace) matchesAny(ctx context.Context, pattern string) (found bool) {
	start, _ := glob.Split(glob.Anchor(pattern))
	// What cannot be read matches nothing.
	_ = fs.WalkDir(w.root.FS(), start, func(name string, entry fs.DirEntry, err error) error {
		found = err == nil && !entry.IsDir() && glob.MayCover(pattern, name)
		switch {
		case found || ctx.Err() != nil:
			return fs.SkipAll
		case err == nil && entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// LinkedHooks returns the folder of the workspace that .git/hooks is a link to, if it is one.
func (w *Workspace) LinkedHooks() (folder string, isLinked bool) {
	folder, err := w.follow(gitHooks)
	return folder, err == nil && folder != gitHooks
}

// Guarded returns a function that picks the protected files, git's settings and hooks, and the
// folders that may hold any of them.
func (w *Workspace) Guarded() func(name string, isFolder bool) bool {
	patterns := slices.Clone(w.rules.protect)
	for _, name := range w.rules.settings {
		patterns = append(patterns, glob.Join(name, ""))
	}
	if hooks, isLinked := w.LinkedHooks(); isLinked {
		patterns = append(patterns, glob.Join(hooks, ""))
	}
	var starts []string
	for _, pattern := range patterns {
		fixed, _ := glob.Split(glob.Anchor(pattern))
		starts = append(starts, fixed)
	}
	return func(name string, isFolder bool) bool {
		if fsutil.Within(name, ".git") {
			return slices.Contains([]string{".git", gitConfig, ".git/commondir"}, name) || fsutil.Within(name, gitHooks)
		}
		mayHoldMatch := func(start string) bool { return fsutil.Within(start, name) || fsutil.Within(name, start) }
		if isFolder && slices.ContainsFunc(starts, mayHoldMatch) {
			return true
		}
		return slices.ContainsFunc(patterns, func(pattern string) bool { return glob.MayCover(pattern, name) })
	}
}
