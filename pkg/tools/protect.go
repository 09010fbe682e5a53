package tools

import (
	"fmt"
	"slices"

	"agentctl/pkg/internal/glob"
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
	if _, rest := w.cutExisting(pattern); glob.IsList(rest) {
		return fmt.Errorf(`the protected glob %q holds a comma; repeat --protect for each glob, or write \, for a comma in a name`, pattern)
	}
	return glob.Check(pattern)
}

// checkWritable returns a denial if the file belongs to git or is protected.
func (w *Workspace) checkWritable(file location) error {
	covers := func(pattern string) bool {
		return slices.ContainsFunc(w.spellings(pattern), func(spelling string) bool {
			return glob.Wide(spelling, file.named) || glob.Wide(spelling, file.real)
		})
	}
	if slices.ContainsFunc([]string{".git", gitHooks, gitConfig}, covers) {
		return Errorf(CodeDenied, "%s belongs to git's own folder and cannot be changed", file.named)
	}
	if i := slices.IndexFunc(w.protect, covers); i >= 0 {
		return Errorf(CodeDenied, "%s is protected by %q and must stay as it is; change other files", file.named, w.protect[i])
	}
	return nil
}
