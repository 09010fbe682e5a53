package workspace

import (
	"strings"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/workspace/internal/tree"
)

// tampersWithGit reports whether a change in git's own folder could run code or
// redirect a push. The name starts with a slash if that folder is outside the workspace.
func (c *Checkpoint) tampersWithGit(name string, change tree.Change) bool {
	if !change.Old.IsFile() && !change.New.IsFile() {
		return false
	}
	inside, isInside := strings.CutPrefix(name, ".git/")
	if !isInside {
		inside, isInside = strings.CutPrefix(name, "/")
	}
	if !isInside || change.Old.IsLink() || change.New.IsLink() {
		return isInside || name == ".git" // either says where the real thing is
	}
	var texts [2]string
	return gitdir.Tampers(inside, func() (before, after string, known bool) {
		for i, entry := range []tree.Entry{change.Old, change.New} {
			if entry.IsFile() {
				content, err := c.store.Read(entry)
				if texts[i] = string(content); err != nil {
					return "", "", false
				}
			}
		}
		return texts[0], texts[1], true
	})
}
