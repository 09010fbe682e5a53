package change

import (
	"context"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// joinWrites makes what the checks did to tracked files part of the change, as a formatter's work
// should be. It reports whether they did anything.
func (c *Change) joinWrites(ctx context.Context, b *stageDir) (joined bool, err error) {
	if b.copy == nil {
		return false, c.noteWritesInPlace(ctx)
	}
	diff, err := b.copy.Diff(ctx, b.source, false)
	if err != nil {
		return false, err
	}
	planned := tree.Entries{}
	for _, step := range b.plan.Files {
		planned[step.Path] = step.New
	}
	isRepository := b.source.Entries[".git"].Exists()
	var written []tree.Change
	var added []string
	for _, change := range diff.Changes {
		given, isPlanned := planned[change.Path]
		if isPlanned {
			change.Old = given
		}
		if !change.Old.Exists() && change.New.Class == tree.Plain && change.New.IsFile() {
			added = append(added, change.Path)
		}
		wasFile := change.Old.Class == tree.Plain && change.Old.IsFile()
		if !wasFile || change.New.Mode.IsDir() {
			continue
		}
		if isPlanned || !isRepository || b.source.Tracks(change.Path) {
			written = append(written, change)
		}
	}
	written, err = b.copy.read(ctx, written)
	if err != nil {
		return false, err
	}
	if len(written) == 0 {
		return false, nil
	}
	model := c.site.(*privateCopy)
	if err := model.Write(written); err != nil {
		return false, err
	}
	c.noteByChecks(c.contents(), written)
	c.addedByChecks = added
	return true, c.Scan(ctx)
}

// noteWritesInPlace finds what checks have just written to the workspace of a live change.
func (c *Change) noteWritesInPlace(ctx context.Context) error {
	earlier := c.contents()
	if err := c.Scan(ctx); err != nil {
		return err
	}
	c.noteByChecks(earlier, c.contents().Files)
	return nil
}

// noteByChecks remembers which of the written files only checks have changed. Earlier is the change
// before they ran.
func (c *Change) noteByChecks(earlier history.Contents, written []tree.Change) {
	byModel := map[string]bool{}
	for _, change := range earlier.Files {
		byModel[change.Path] = !c.isByChecks(change)
	}
	for _, change := range written {
		if !byModel[change.Path] {
			c.byChecks[change.Path] = change.New
		}
	}
}

func (c *Change) isByChecks(change tree.Change) bool {
	left, found := c.byChecks[change.Path]
	return found && left.Same(change.New)
}

// noteAddedByChecks counts the new files of checks as left behind, unless the model has made them too.
func (c *Change) noteAddedByChecks(found *scan) {
	added := setOf(c.addedByChecks)
	for _, change := range found.Files {
		delete(added, change.Path)
	}
	for name := range added {
		found.left[name] = !isInCache(name)
	}
}
