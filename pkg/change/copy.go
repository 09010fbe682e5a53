package change

import (
	"context"
	"errors"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/workspace"
)

// A privateCopy is a mirror of the workspace, and the slot that it is kept in.
type privateCopy struct {
	*mirror.Copy
	slot   *history.Slot
	source *mirror.Source // what the copy was made from
	began  mirror.Mark    // zero in the copy of a check
	// isUnread means that the last scan failed, so the change exists nowhere but in this copy.
	isUnread bool
}

// newCopy takes a free slot, and brings the copy in it up to date. The caller holds a turn to read.
func (c *Change) newCopy(ctx context.Context, source *mirror.Source, mounted bool) (*privateCopy, error) {
	kind := "moved"
	if mounted {
		kind = "mounted"
	}
	slot, err := c.state.TakeSlot(kind)
	if err != nil {
		return nil, cannotCopy(err)
	}
	c.lastCopy = mirror.Reopen(slot.Dir, source.Origin, mounted, c.lastCopy)
	p := &privateCopy{Copy: c.lastCopy, slot: slot, source: source}
	err = p.Update(ctx, source)
	if err == nil {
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

// listSource lists the workspace at its first call, and returns that listing from then on. The
// caller holds a turn to read.
func (c *Change) listSource(ctx context.Context) (*mirror.Source, error) {
	if c.source != nil {
		return c.source, nil
	}
	source, err := c.listNow(ctx)
	if err != nil {
		return nil, err
	}
	c.source = source
	c.isIgnored = source.IgnoredFunc()
	return source, nil
}

// openCopy makes the private copy that the model works in.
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
	p, err := c.newCopy(ctx, source, c.options.Mounted)
	if err != nil {
		return view, err
	}
	p.began = p.Mark(holdsPackages)
	c.site = p
	view = p.view()
	view.Ignores = func(name string) bool { return c.wasIgnored(c.fromTop(name)) }
	view.OnKeep = func(name string) { _ = p.slot.NoteKept(c.fromTop(name)) } // only a kill needs the note
	owner := history.Owner{
		ID:      c.ID(),
		Group:   c.origin.Options().Group,
		Mounted: p.Mounted,
		Branch:  c.branch.stored(),
		Mark:    p.began.Encode(),
	}
	return view, p.slot.Own(owner)
}

func (p *privateCopy) view() workspace.View {
	return workspace.View{Copy: &workspace.Copy{Top: p.Dir, OriginTop: p.Top, Mounted: p.Mounted, Root: p.Root(), Clone: p.Clone}}
}

func (p *privateCopy) original(name string) tree.Entry { return p.Original(name) }

func (p *privateCopy) originals(yield func(string, tree.Entry) bool) { p.Originals(yield) }

func (p *privateCopy) rules() tree.Rules { return p.source.Rules }

func (p *privateCopy) close() error {
	defer p.slot.Release()
	// A slot that stays owned counts as that of a killed run, whose change the next command keeps.
	if !p.isUnread {
		_ = p.slot.Disown() // the copy of a check has no owner
	}
	return p.Close()
}
