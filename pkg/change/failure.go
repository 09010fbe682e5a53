package change

import (
	"slices"

	"agentctl/pkg/internal/tree"
)

// failure returns the rejection for a check that has failed on the whole change. The model may have
// seen it pass, so the output is preceded by how the check's copy differs from the model's.
func (c *Change) failure(check Check, outcome Outcome) *Rejection {
	if check.HeldOut {
		return &Rejection{Reason: HeldOutFailed, Message: outcome.Detail}
	}
	var notes string
	if paths := c.changedByOthers(); len(paths) > 0 {
		notes += "(The check also sees what others have since done to " + someOf(paths) + ".)\n"
	}
	if paths := c.newAndLeft(); len(paths) > 0 {
		notes += "(The check does not see " + someOf(paths) + ", which git does not track. `git add -f` any source there.)\n"
	}
	return &Rejection{Reason: CheckFailed, Message: c.secrets().Mask(notes) + outcome.Detail}
}

// changedByOthers returns the files that git does not ignore, and that have changed in the workspace
// between the start of the work and the latest stage of the checks.
func (c *Change) changedByOthers() (paths []string) {
	if c.source == nil || c.branch != nil { // the checks of a branch see no such file
		return nil
	}
	for _, change := range c.lastSource.Differences(c.source) {
		if change.Old.Class == tree.Plain || change.New.Class == tree.Plain {
			paths = append(paths, c.inWorkspace(change.Path))
		}
	}
	return paths
}

// newAndLeft returns what the model has added that stays behind, other than caches and dependencies.
func (c *Change) newAndLeft() []string {
	if c.source == nil {
		return nil
	}
	_, notable := c.Left()
	return slices.DeleteFunc(notable, func(name string) bool {
		folder, _ := dependencyFolder(name)
		return folder != "" || c.source.Entries[c.fromTop(name)].Exists()
	})
}
