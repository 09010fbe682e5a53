package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/glob"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

// These can make git run a command.
const (
	gitHooks  = ".git/hooks"
	gitConfig = ".git/config"
	gitCommon = ".git/commondir" // sends git to another folder for both
)

// rules are the Options that say what a run must leave alone. They are stored with
// its checkpoint, for whoever finds that the run was killed.
type rules struct {
	Protect    []string `json:"protect,omitempty"` // in all their spellings
	OnlyChange []string `json:"onlyChange,omitempty"`
	Unprotect  []string `json:"unprotect,omitempty"`
	Settings   []string `json:"settings,omitempty"` // those inside the workspace, from its top
	Checks     []string `json:"checks,omitempty"`
}

func (r rules) isEmpty() bool {
	return len(r.Protect)+len(r.OnlyChange)+len(r.Settings)+len(r.Checks) == 0
}

func (w *Workspace) readRules() error {
	o := w.options
	w.rules = rules{Checks: o.Checks}
	for _, list := range []struct {
		field string
		globs []string
		into  *[]string
	}{{"Protect", o.Protect, &w.rules.Protect}, {"OnlyChange", o.OnlyChange, &w.rules.OnlyChange}, {"Unprotect", o.Unprotect, &w.rules.Unprotect}} {
		for _, pattern := range list.globs {
			if err := w.Original().checkGlob(list.field, pattern); err != nil {
				return err
			}
			*list.into = append(*list.into, w.Original().Spellings(pattern)...)
		}
	}
	for _, name := range o.Settings {
		if file, err := w.Original().Locate(name); err == nil && !w.rules.unprotects(file.Named) {
			w.rules.Settings = append(w.rules.Settings, file.Named, file.Real)
		}
	}
	return nil
}

func (w *Workspace) checkGlob(field, pattern string) error {
	fixed, _ := glob.Split(pattern)
	if _, inside := w.relative(fixed); !inside || pattern == "" {
		return fmt.Errorf("%s: the glob %q is not inside the workspace; write it relative to %s", option.Name(field), pattern, w.dir)
	}
	if _, rest := w.CutExisting(pattern); glob.IsList(rest) {
		return fmt.Errorf(`the glob %q holds a comma; repeat %s for each glob, or write \, for a comma in a name`, pattern, option.Name(field))
	}
	return glob.Check(pattern)
}

// Protected returns the globs of Options.Protect.
func (w *Workspace) Protected() []string { return slices.Clone(w.options.Protect) }

// Changeable returns the globs of Options.OnlyChange.
func (w *Workspace) Changeable() []string { return slices.Clone(w.options.OnlyChange) }

// Unprotects reports whether Options.Unprotect covers a path, or names one of kinds.
func (w *Workspace) Unprotects(path string, kinds ...string) bool {
	return w.rules.unprotects(path, kinds...)
}

// Kinds returns the names of the kinds of file that a Judge protects.
func Kinds() []string { return []string{KindTests, KindSnapshots, KindSettings, KindScript} }

// These may stand in Options.Unprotect, in place of a glob.
const (
	KindTests     = "tests"
	KindSnapshots = "snapshots"
	KindSettings  = "settings"
	KindScript    = "script"
)

func (r rules) unprotects(name string, kinds ...string) bool {
	return slices.ContainsFunc(r.Unprotect, func(pattern string) bool {
		if slices.Contains(Kinds(), pattern) {
			return slices.Contains(kinds, pattern)
		}
		return grants(pattern, name)
	})
}

// grants matches a path and all below it, and at any depth a name with a wildcard, as *.go.
func grants(pattern, name string) bool {
	if strings.ContainsAny(pattern, "*?") {
		pattern = glob.Anchor(pattern)
	}
	return path.Clean(pattern) == "." || glob.SurelyCovers(pattern, name) || glob.SurelyCovers(path.Join(pattern, "**"), name)
}

// protectedBy returns the glob of Protect that covers name, or "".
func (r rules) protectedBy(name string) string {
	if i := slices.IndexFunc(r.Protect, func(pattern string) bool { return glob.MayCover(pattern, name) }); i >= 0 {
		return r.Protect[i]
	}
	return ""
}

func (r rules) isOutOfBounds(name string) bool {
	return r.OnlyChange != nil && !slices.ContainsFunc(r.OnlyChange, func(pattern string) bool { return grants(pattern, name) })
}

// CheckWritable returns a refusal if the file belongs to git or is protected.
func (w *Workspace) CheckWritable(file Path) error { return w.checkEdit(file, Modified, nil) }

// CheckRemovable is CheckWritable for deleting a file, or moving it away.
func (w *Workspace) CheckRemovable(file Path) error { return w.checkEdit(file, Deleted, nil) }

// CheckContent is CheckWritable for a file's new content, by which those that are
// protected only in part are judged.
func (w *Workspace) CheckContent(file Path, content []byte) error {
	return w.checkEdit(file, Modified, func() ([]byte, error) { return content, nil })
}

func (w *Workspace) checkEdit(file Path, ifItExisted Status, read func() ([]byte, error)) error {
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
	c := w.guarded.Load()
	if c == nil { // no run is under way
		c = &Checkpoint{w: w, guard: guard{rules: w.rules}}
	}
	edit := Edit{Path: file.Real, Status: Added, Ignored: c.Ignored(file.Real), Read: read}
	edit.Bulk = c.before.Entries[file.Real].Class == tree.Bulk
	if c.Has(file.Real) {
		edit.Status = ifItExisted
	} else if info, err := w.root.Lstat(file.Real); err == nil && info.IsDir() {
		return nil // its files are judged
	}
	for _, breach := range c.breachesOf([]Edit{edit}) {
		if !breach.Product {
			return refuse("%s", breach)
		}
	}
	return nil
}

// Protection tells a model, in a few sentences, what it must leave alone. It may be empty.
func (w *Workspace) Protection() string {
	var said []string
	if len(w.options.OnlyChange) > 0 {
		said = append(said, fmt.Sprintf("Change only: %.500s.", strings.Join(w.options.OnlyChange, ", ")))
	}
	protected := slices.Concat(w.options.Protect, slices.Compact(slices.Clone(w.rules.Settings)))
	if w.options.Judge != nil && w.rules.Checks != nil {
		kinds := slices.DeleteFunc(w.options.Judge.Study(w.rules.Checks, w.Original().dir, oldFiles{&Checkpoint{w: w}}).Kinds(), func(kind string) bool {
			return slices.Contains(w.rules.Unprotect, kind)
		})
		if len(kinds) > 0 {
			protected = append(protected, "the check's existing "+strings.Join(kinds, ", "))
		}
		protected = append(protected, "installed dependencies")
		if slices.Contains(kinds, KindTests) {
			said = append(said, "New tests go in new files.")
		}
	}
	if len(protected) > 0 {
		said = slices.Insert(said, 0, fmt.Sprintf("Protected, and put back if changed: %.500s.", strings.Join(protected, "; ")))
	}
	if open := w.options.Unprotect; len(open) > 0 && len(protected) > 0 {
		said = append(said, fmt.Sprintf("Not protected: %.300s.", strings.Join(open, ", ")))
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

// wanted returns a function that picks the protected files, and the folders that may hold one.
func (w *Workspace) wanted() func(name string, isFolder bool) bool {
	patterns := slices.Clone(w.rules.Protect)
	for _, name := range w.rules.Settings {
		patterns = append(patterns, glob.Join(name, ""))
	}
	if hooks, err := w.follow(gitHooks); err == nil && hooks != gitHooks {
		patterns = append(patterns, glob.Join(hooks, ""))
	}
	var starts []string
	for _, pattern := range patterns {
		fixed, _ := glob.Split(glob.Anchor(pattern))
		starts = append(starts, fixed)
	}
	return func(name string, isFolder bool) bool {
		if tree.Within(name, ".git") {
			return name == ".git" || name == gitConfig || name == gitCommon || tree.Within(name, gitHooks)
		}
		return isFolder && slices.ContainsFunc(starts, func(start string) bool { return tree.Within(start, name) || tree.Within(name, start) }) ||
			slices.ContainsFunc(patterns, func(pattern string) bool { return glob.MayCover(pattern, name) })
	}
}
