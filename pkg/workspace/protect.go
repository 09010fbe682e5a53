package workspace

import (
	"fmt"
	"slices"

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

func (w *Workspace) checkProtectedGlob(pattern string) error {
	fixed, _ := glob.Split(pattern)
	if _, inside := w.relative(fixed); !inside || pattern == "" {
		return fmt.Errorf("the protected glob %q is not inside the workspace; write it relative to %s", pattern, w.dir)
	}
	if _, rest := w.CutExisting(pattern); glob.IsList(rest) {
		return fmt.Errorf(`the protected glob %q holds a comma; repeat %s for each glob, or write \, for a comma in a name`, pattern, option.Name("Protect"))
	}
	return glob.Check(pattern)
}

// Protected returns the globs of Options.Protect.
func (w *Workspace) Protected() []string { return slices.Clone(w.protect) }

// CheckWritable returns a refusal if the file belongs to git or is protected.
func (w *Workspace) CheckWritable(file Path) error {
	covers := func(pattern string) bool {
		return slices.ContainsFunc(w.Spellings(pattern), func(spelling string) bool {
			return glob.MayCover(spelling, file.Named) || glob.MayCover(spelling, file.Real)
		})
	}
	if slices.ContainsFunc([]string{".git", gitHooks, gitConfig}, covers) {
		return refuse("%s belongs to git's own folder and cannot be changed", file.Named)
	}
	for own := range w.ownBelow(w.dir) {
		if tree.Within(file.Named, own) || tree.Within(file.Real, own) {
			return refuse("%s is one of the run's own files, and cannot be changed", file.Named)
		}
	}
	if i := slices.IndexFunc(w.protect, covers); i >= 0 {
		return refuse("%s is protected by %q and must stay as it is; change other files", file.Named, w.protect[i])
	}
	return nil
}

// wanted returns a function that picks the protected files, and the folders that may hold one.
func (w *Workspace) wanted() func(name string, isFolder bool) bool {
	var patterns, starts []string
	for _, pattern := range w.protect {
		for _, spelling := range w.Spellings(pattern) {
			fixed, _ := glob.Split(glob.Anchor(spelling))
			patterns, starts = append(patterns, spelling), append(starts, fixed)
		}
	}
	return func(name string, isFolder bool) bool {
		if tree.Within(name, ".git") {
			return name == ".git" || name == gitConfig || name == gitCommon || tree.Within(name, gitHooks)
		}
		return isFolder && slices.ContainsFunc(starts, func(start string) bool { return tree.Within(start, name) || tree.Within(name, start) }) ||
			slices.ContainsFunc(patterns, func(pattern string) bool { return glob.MayCover(pattern, name) })
	}
}
