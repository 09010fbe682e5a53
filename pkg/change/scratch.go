package change

import (
	"context"

	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/workspace"
)

// Scratch calls use with a private copy of w, and then discards all that was done there.
func Scratch(ctx context.Context, w *workspace.Workspace, use func(*workspace.Workspace) error) error {
	return ScratchOn(ctx, w, "", use)
}

// ScratchOn is Scratch with the files that a change with this Options.Branch would start from.
func ScratchOn(ctx context.Context, w *workspace.Workspace, branch string, use func(*workspace.Workspace) error) error {
	s, err := stateOf(ctx, w)
	if err != nil {
		return cannotCopy(err)
	}
	c := &Change{options: Options{Branch: branch}, origin: w, state: s, end: func() {}}
	defer c.Close()
	c.setTop(s.top(ctx))
	if err := c.openBranch(ctx); err != nil {
		return err
	}
	scratch, err := c.Checkout(ctx)
	if err != nil {
		return err
	}
	return use(scratch)
}

// ScratchWith is Scratch with the change that [Open] finds for id made in the copy. The
// error is an [ErrConflict] if that no longer fits the workspace.
func ScratchWith(ctx context.Context, w *workspace.Workspace, id string, use func(*workspace.Workspace) error) error {
	c, err := Open(ctx, w, id)
	if err != nil {
		return err
	}
	defer c.Close()
	if b := c.branch; b != nil {
		if b.spare, b.removeSpare, err = tempdir.Make(); err != nil {
			return cannotCopy(err)
		}
	}
	scratch, err := c.openStage(ctx, After, nil)
	if err != nil {
		return err
	}
	defer scratch.close()
	return use(scratch.workspace)
}
