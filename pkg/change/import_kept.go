package change

import (
	"context"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// planKept returns what the files of p do to the workspace, if p was kept here and merges. The
// record is better than the patches: it has the files as they were, their modes, empty folders,
// and the files that could not travel, which planKept makes part of the change.
func (c *Change) planKept(ctx context.Context, p Portable) (plan []tree.Change, isHere bool) {
	record := c.keptRecord(p)
	if record == nil {
		return nil, false
	}
	files := slices.DeleteFunc(slices.Clone(record.Files), func(change tree.Change) bool {
		if change.Class() == tree.Ignored {
			return p.keptAs == "" // an outline says nothing of these, so they may be another run's
		}
		return change.Class() != tree.Plain
	})
	plan, fits := c.mergeWithOriginals(ctx, files)
	if !fits {
		return nil, false
	}
	restored := map[string]bool{}
	for _, change := range files {
		name := c.inWorkspace(change.Path)
		restored[name] = true
		isIgnored := change.Class() == tree.Ignored || c.wasIgnored(change.Path)
		if isIgnored && !change.New.Mode.IsDir() { // to keep a folder would keep all that is later built there
			c.work.Keep(workspace.Path{Real: name})
		}
	}
	c.unimported = slices.DeleteFunc(slices.Clone(p.Lacks), func(name string) bool { return restored[name] })
	return plan, true
}

// keptRecord returns the record in which p was kept, or nil.
func (c *Change) keptRecord(p Portable) *history.Record {
	outline := p.Outline()
	if p.keptAs == "" && len(outline) == 0 {
		return nil
	}
	records, _ := c.state.Records() // without them the patches must fit
	for _, record := range slices.Backward(records) {
		isCandidate := record.Kept && (p.keptAs == "" || p.keptAs == record.ID)
		if !isCandidate || c.state.Load(record) != nil {
			continue
		}
		if p.keptAs != "" || slices.Equal(outlineOfAll(record.Files), outline) {
			return record
		}
	}
	return nil
}
