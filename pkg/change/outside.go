package change

import (
	"context"
	"path/filepath"
)

// halfCheckouts names the files outside the workspace that git's index has moved away from. In a
// subfolder, git moves HEAD and the index though the sandbox keeps it from writing those files.
// They would then look like the user's edits, and the next commit would revert them.
func (c *Change) halfCheckouts(ctx context.Context) (faults []string) {
	if c.options.Live {
		return nil
	}
	contents := c.contents()
	isWritten := map[string]bool{}
	for _, change := range contents.Files {
		isWritten[change.Path] = true
	}
	for _, r := range contents.Repositories {
		if r.Top != "." {
			continue
		}
		for _, update := range r.Index {
			name := string(update.Name)
			if filepath.IsLocal(c.inWorkspace(name)) || isWritten[name] || !update.IsOfFile() {
				continue
			}
			wasUntracked := update.Old == "" && c.site.original(name).Exists()
			if !wasUntracked && !c.wasUncommitted(ctx, name) {
				faults = append(faults, c.inWorkspace(name)+" lies outside the workspace, and no longer matches git's index; "+
					"go back to a commit that has it as it was, or run at the top of the repository")
			}
		}
	}
	return faults
}
