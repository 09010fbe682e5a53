package change

import (
	"context"
	"errors"
	"time"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// A privateCopy is a mirror of the workspace, and the slot that it is kept in.
type privateCopy struct {
	*mirror.Copy
	slot   *history.Slot
	source *mirror.Source // that it was made from
	made   time.Time
}

// newCopy brings a kept copy up to date. The caller has the turn to read.
func (s *state) newCopy(ctx context.Context, source *mirror.Source, mounted bool) (*privateCopy, error) {
	kind := "moved"
	if mounted {
		kind = "mounted"
	}
	slot, err := s.TakeSlot(kind)
	if err != nil {
		return nil, cannotCopy(err)
	}
	p := &privateCopy{Copy: mirror.Open(slot.Dir, source.Origin, mounted), slot: slot, source: source, made: time.Now()}
	if err = p.Update(ctx, source); err == nil {
		err = p.Mount()
	}
	switch {
	case err == nil:
		return p, nil
	case ctx.Err() != nil:
		return nil, errors.Join(ctx.Err(), p.close())
	}
	return nil, cannotCopy(errors.Join(err, p.Close(), slot.Discard())) // it may have filled the disk
}

// listSource returns the workspace as the change found it. The caller has the turn to read.
func (c *Change) listSource(ctx context.Context) (_ *mirror.Source, err error) {
	if c.source == nil {
		c.source, err = c.listNow(ctx)
	}
	return c.source, err
}

func (c *Change) openCopy(ctx context.Context) (view workspace.View, err error) {
	release, err := c.state.turn(ctx, workspace.Read)
	if err != nil {
		return view, err
	}
	defer release()
	source, err := c.listSource(ctx)
	if err != nil {
		return view, err
	}
	p, err := c.state.newCopy(ctx, source, c.options.Mounted)
	if err != nil {
		return view, err
	}
	c.site = p
	view = p.view()
	view.Ignores = func(name string) bool { return isIgnored(source.Snapshot, c.fromTop(name)) }
	return view, p.slot.Own(history.Owner{ID: c.ID(), Group: c.origin.Options().Group, Mounted: p.Mounted, Branch: c.branch.stored()})
}

func isIgnored(snapshot tree.Snapshot, name string) bool {
	if entry := snapshot.Entries[name]; entry.Exists() {
		return entry.IsIgnored()
	}
	return snapshot.Rules.Matcher()(name)
}

func (p *privateCopy) view() workspace.View {
	return workspace.View{Copy: &workspace.Copy{Top: p.Dir, OriginTop: p.Top, Mounted: p.Mounted, Root: p.Root(), Clone: p.Clone}}
}

func (p *privateCopy) original(name string) tree.Entry { return p.Original(name) }

func (p *privateCopy) originals(yield func(string, tree.Entry) bool) { p.Originals(yield) }

func (p *privateCopy) close() error {
	defer p.slot.Release()
	_ = p.slot.Disown() // a check's has no owner
	return p.Close()
}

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
	scratch, err := c.openBench(ctx, After, nil)
	if err != nil {
		return err
	}
	defer scratch.close()
	return use(scratch.workspace)
}
