package change

import (
	"context"
	"fmt"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tree"
)

// recover cleans up after killed runs. It rolls back half a delivery, ends the checkpoint of a live
// run, and keeps the change in an abandoned copy.
func (s *state) recover(ctx context.Context) (rollbacks []Rollback, err error) {
	if _, abandoned, _ := s.Survey(); len(abandoned) > 0 {
		if rollbacks, err = s.recoverRecords(ctx); err != nil {
			return nil, err
		}
	}
	for _, slot := range s.AbandonedSlots() {
		s.keepAbandoned(ctx, slot)
	}
	return rollbacks, ctx.Err()
}

func (s *state) recoverRecords(ctx context.Context) (rollbacks []Rollback, err error) {
	release, err := s.Turn(ctx, true)
	if err != nil {
		return nil, err
	}
	defer release()
	_, abandoned, err := s.Survey() // another may have been first
	for _, record := range abandoned {
		if record.Delivering {
			rollback, err := s.rollBack(ctx, record)
			if err != nil {
				return nil, fmt.Errorf("cannot take back the half of %s that a kill left: %w", record.ID, err)
			}
			rollbacks = append(rollbacks, rollback)
		} else if l, err := reopen(s, record); err == nil {
			_ = l.close() // Undo tries again, and says why it cannot
		}
	}
	return rollbacks, err
}

// keepAbandoned records the change in a killed run's copy as a kept one. If it cannot, it leaves
// the copy as it is.
func (s *state) keepAbandoned(ctx context.Context, slot *history.Slot) {
	defer slot.Release()
	owner, _ := slot.Owner()
	c := &Change{options: Options{ID: owner.ID}, origin: s.workspace, state: s, store: s.Store}
	c.setTop(s.top(ctx))
	source, err := c.listSource(ctx)
	if err != nil {
		return
	}
	p := &privateCopy{Copy: mirror.Open(slot.Dir, source.Origin, owner.Mounted), source: source}
	p.began = p.Resume(owner.Mark)
	if err := p.Mount(); err != nil {
		return
	}
	defer p.Close()
	var kept []string
	if owner.Branch == nil { // no commit can hold an ignored file
		kept = slot.Kept()
	}
	found, err := p.scan(ctx, kept)
	if err != nil {
		return
	}
	// The kill may have cut an install short.
	found.Files = slices.DeleteFunc(found.Files, func(change tree.Change) bool { return change.Class() == tree.Bulk })
	found.Bases = nil
	record := c.newRecord(found.Contents)
	record.Group = owner.Group
	record.Kept = true
	record.Branch = owner.Branch
	if owner.ID != "" && !record.IsEmpty() {
		if err := s.Save(record); err != nil {
			return
		}
	}
	_ = slot.Disown() // if this fails the change is kept twice, which does no harm
}
