package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/change"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/option"
)

// A changeSaver stores the undelivered change of a run in its session, so that a later run can
// go on with it in another private copy. A nil one stores nothing.
type changeSaver struct {
	change  *runChange
	session *session.Session
	events  *emitter
	// pendingNote names the parts that the restored change lacks, until the model has been told.
	pendingNote string
	// hasFailed is set once a failure to read the change has been warned of.
	hasFailed bool
}

// restoreChange brings the session's undelivered change into the run's private copy.
func (r *run) restoreChange(task Task) error {
	stored := r.session.Change()
	if r.change == nil || r.change.IsLive() {
		return r.ignoreChange(stored)
	}
	if paths := r.change.Missing(r.ctx, r.session.Deliveries()); paths != "" {
		return Errorf(CodeConflict, "the workspace lacks the change to %s that this conversation delivered earlier; "+
			"check that out, or start another session", paths)
	}
	var err error
	if r.change.WasAccepted(r.ctx, stored) {
		err = r.session.MarkDelivered(stored.Outline(), nil)
		stored.Lacks = nil
	} else if !stored.IsEmpty() {
		err = r.importChange(stored)
	}
	if err != nil {
		return err
	}
	if r.resuming || !r.session.Change().IsEmpty() { // otherwise the new task gives the change its conditions
		if err := r.session.SetChangeConditions(r.conditions()); err != nil {
			return err
		}
	}
	if task.Session != nil {
		r.saver = &changeSaver{change: r.change, session: r.session, events: r.events, pendingNote: lacksNote(stored.Lacks)}
	}
	if r.resuming && r.change.IsEmpty() {
		// If a whole stored change leaves the copy as it was, the workspace has it already.
		hasWholeChange := len(stored.Files) > 0 && len(stored.Lacks) == 0
		_, completed := r.session.Output()
		r.wasDelivered = completed || hasWholeChange
	}
	return nil
}

// carriesChange reports whether the run would deliver a change that an earlier one did not.
func (r *run) carriesChange() bool {
	if r.change == nil || r.change.IsLive() {
		return false
	}
	stored := r.session.Change()
	return r.change.Lacks(stored) && !r.change.WasAccepted(r.ctx, stored)
}

// ignoreChange is restoreChange for a run without a private copy, where the change could
// not be checked. The run goes on without the change only if that is safe.
func (r *run) ignoreChange(stored change.Portable) error {
	_, completed := r.session.Output()
	switch {
	case stored.IsEmpty():
	case r.change != nil:
		return Errorf(CodeUsage, "the session holds a change that was not delivered, which needs a private copy; drop %s and %s",
			option.Apply.With(string(ApplyLive)), option.NoCheckpoint)
	case r.resuming && !completed:
		return Errorf(CodeUsage, "the session's task has a change that was not delivered; give the same %s again, or a new task",
			option.Tools)
	default:
		r.events.warn(CodeDelivery, "the session holds a change that was not delivered, which only a run that can write sees")
	}
	return nil
}

func (r *run) importChange(stored change.Portable) error {
	// Warn before the import: a hook runs on the warning, and the change may have edited its script.
	if r.change.Lacks(stored) {
		warning := "going on with a change that an earlier run did not deliver: " + describeChange(stored)
		if gone := without(r.session.ChangeConditions(), r.conditions()); len(gone) > 0 {
			warning += "; it is no longer held to " + spell(gone)
		}
		r.events.warn(CodeDelivery, warning)
	}
	if err := r.change.Import(r.ctx, stored); err != nil {
		// No part of it may be kept as this run's change.
		_ = r.closeChange()
		switch {
		case errors.Is(err, change.ErrMisfit):
			return Errorf(CodeConflict, "the undelivered change of this conversation %w; "+
				"check out what it was made on, or start another session", err)
		case errors.Is(err, change.ErrPartial):
			return Errorf(CodeConflict, "the undelivered change of this conversation %w; "+
				"deliver all of it with `agentctl accept RUN`, or start another session", err)
		}
		return err
	}
	if len(stored.Lacks) > 0 {
		r.events.warn(CodeDelivery, "the earlier change came without these parts, which the model must make again: "+
			listed(stored.Lacks))
	}
	return nil
}

func describeChange(stored change.Portable) string {
	var parts []string
	if stored.Commits != nil {
		parts = append(parts, "git's state")
	}
	for _, file := range stored.Files {
		parts = append(parts, string(file.Path))
	}
	return listed(parts)
}

// listed joins names for a message, and cuts a long list short.
func listed(names []string) string { return fmt.Sprintf("%.500s", strings.Join(names, ", ")) }

func lacksNote(lacks []string) string {
	if len(lacks) == 0 {
		return ""
	}
	return "The work has moved to a fresh copy, without these parts of your earlier change: " + listed(lacks) +
		". Make again those that the task needs."
}

// takeNote returns, once, what the model must be told of the restored change.
func (s *changeSaver) takeNote() (note string) {
	if s != nil {
		note = s.pendingNote
		s.pendingNote = ""
	}
	return note
}

// savesEachCall reports whether the session must be ready for a kill at any moment.
func (s *changeSaver) savesEachCall() bool { return s != nil && s.session.IsOnDisk() }

// mayRepeat reports whether a call that a kill cut short can run again. A file tool can:
// it acts only on the copy, and the session stores its effect together with its result.
func (s *changeSaver) mayRepeat(effect tools.Effect) bool {
	return s.savesEachCall() && effect == tools.EffectWrite
}

// afterCall returns the change to store with the result of a call, or nil.
func (s *changeSaver) afterCall(ctx context.Context, effect tools.Effect) *change.Portable {
	if !s.savesEachCall() || effect == tools.EffectNone {
		return nil
	}
	return new(s.export(ctx))
}

// export returns the change as it is now. If that cannot be read, it returns the stored
// change, marked as lacking the latest edits.
func (s *changeSaver) export(ctx context.Context) change.Portable {
	audience := change.Private
	if s.session.IsOnDisk() {
		audience = change.Public
	}
	stored := s.session.Change()
	now, err := s.change.Export(context.WithoutCancel(ctx), stored, audience)
	if err != nil {
		if !s.hasFailed {
			s.events.warn(CodeDelivery, "the session lacks the latest edits: "+err.Error())
		}
		s.hasFailed = true
		stored.Lacks = merged(stored.Lacks, []string{"the latest edits"})
		return stored
	}
	if s.pendingNote != "" {
		now.Lacks = merged(now.Lacks, stored.Lacks)
	}
	return now
}

// merged returns the sorted union of a and b.
func merged(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// save stores a change that was not delivered.
func (s *changeSaver) save(ctx context.Context) error {
	if s == nil {
		return nil
	}
	now := s.export(ctx)
	if len(now.Lacks) > 0 && s.session.IsOnDisk() {
		s.events.warn(CodeDelivery, "the session holds the change without these parts: "+listed(now.Lacks))
	}
	return s.session.SetChange(now)
}

// closeSession stores how the run ended, once its change is delivered or kept. It returns runErr,
// or else its own failure. Only now is the task complete: after a failed delivery it can be resumed.
func (r *run) closeSession(runErr error) error {
	if !r.hasBegun {
		return runErr
	}
	output := session.Output(r.result.Output.masked(r.remasker()))
	if r.result.Delivered != nil && *r.result.Delivered {
		if err := r.noteDelivery(output); err != nil { // the work is done all the same
			r.events.warn(CodeDelivery, err.Error())
		}
		return runErr
	}
	saveErr := r.saver.save(r.ctx)
	if err := r.events.firstError(runErr, saveErr); err != nil {
		return err
	}
	return r.session.Complete(output)
}

// noteDelivery completes the session's task, and records which files were delivered.
func (r *run) noteDelivery(output session.Output) error {
	outline := r.change.Outline()
	if len(outline) == 0 && r.session.Change().IsEmpty() {
		return r.session.Complete(output)
	}
	return r.session.MarkDelivered(outline, &output)
}
