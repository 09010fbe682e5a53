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

// A carrier keeps the undelivered change of a run in its session, so that a later run can
// go on with it in another private copy.
type carrier struct {
	work    *work
	session *session.Session
	events  *emitter
	// untold says what the change came without, until the model has been told.
	untold string
	// hasFailed keeps the warning about that to one.
	hasFailed bool
}

// carryOver brings the session's undelivered change into the run's private copy.
func (r *run) carryOver(task Task) error {
	held := r.session.Change()
	if r.work == nil || r.work.IsLive() {
		return r.leaveChange(held)
	}
	if paths := r.work.Missing(r.session.Deliveries()); paths != "" {
		return Errorf(CodeConflict, "the workspace lacks the change to %s that this conversation delivered earlier; check that out, or start another session", paths)
	}
	var err error
	if r.work.WasAccepted(held) {
		err = r.session.Deliver(held.Outline(), nil)
		held.Lacks = nil
	} else if !held.IsEmpty() {
		err = r.importChange(held)
	}
	if err != nil {
		return err
	}
	if task.Session != nil {
		r.carrier = &carrier{work: r.work, session: r.session, events: r.events, untold: lacksNote(held.Lacks)}
	}
	_, completed := r.session.Output()
	hasFiles := len(held.Files) > 0 && len(held.Lacks) == 0
	r.isDelivered = r.resuming && r.work.IsEmpty() && (completed || hasFiles)
	return nil
}

// leaveChange is carryOver for a run without a private copy, which could not judge the change.
func (r *run) leaveChange(held change.Portable) error {
	_, completed := r.session.Output()
	switch {
	case held.IsEmpty():
	case r.work != nil:
		return Errorf(CodeUsage, "the session holds a change that was not delivered, which needs a private copy; drop %s and %s", option.Apply.With(string(ApplyLive)), option.NoCheckpoint)
	case r.resuming && !completed:
		return Errorf(CodeUsage, "the session's task has a change that was not delivered; give the same %s again, or a new task", option.Tools)
	default:
		r.events.warn(CodeDelivery, "the session holds a change that was not delivered, which only a run that can write sees")
	}
	return nil
}

func (r *run) importChange(held change.Portable) error {
	// This comes first, so that hooks see the copy without the change, which may have edited what they run.
	if r.work.Lacks(held) {
		r.events.warn(CodeDelivery, "going on with a change that an earlier run did not deliver: "+describeChange(held))
	}
	if err := r.work.Import(r.ctx, held); err != nil {
		// No part of it may be kept as this run's change.
		_ = r.endWork()
		if errors.Is(err, change.ErrMisfit) {
			return Errorf(CodeConflict, "the undelivered change of this conversation %w; check out what it was made on, or start another session", err)
		}
		return err
	}
	if len(held.Lacks) > 0 {
		r.events.warn(CodeDelivery, "the earlier change came without these parts, which the model must make again: "+listed(held.Lacks))
	}
	return nil
}

func describeChange(held change.Portable) string {
	var parts []string
	if held.Commits != nil {
		parts = append(parts, "git's state")
	}
	for _, file := range held.Files {
		parts = append(parts, string(file.Path))
	}
	return listed(parts)
}

func listed(names []string) string { return fmt.Sprintf("%.500s", strings.Join(names, ", ")) }

func lacksNote(lacks []string) string {
	if len(lacks) == 0 {
		return ""
	}
	return "The work has moved to a fresh copy, without these parts of your earlier change: " + listed(lacks) + ". Make again those that the task needs."
}

// takeNote returns, once, what the model must be told of the change that was carried over.
func (c *carrier) takeNote() (note string) {
	if c != nil {
		note, c.untold = c.untold, ""
	}
	return note
}

// savesEachCall reports whether the session must be ready for a kill at any moment.
func (c *carrier) savesEachCall() bool { return c != nil && c.session.IsOnDisk() }

// mayRepeat reports whether a call that a kill cut short can run again. A file tool
// acts only on the copy, and the session gets its effect together with its result.
func (c *carrier) mayRepeat(effect tools.Effect) bool {
	return c.savesEachCall() && effect == tools.EffectWrite
}

// afterCall returns the change to store with the result of a call, or nil.
func (c *carrier) afterCall(ctx context.Context, effect tools.Effect) *change.Portable {
	if !c.savesEachCall() || effect == tools.EffectNone {
		return nil
	}
	return new(c.export(ctx))
}

// export returns the change as it is now. If that cannot be read, it returns the last one that could, marked as partial.
func (c *carrier) export(ctx context.Context) change.Portable {
	audience := change.Private
	if c.session.IsOnDisk() {
		audience = change.Public
	}
	held := c.session.Change()
	now, err := c.work.Export(context.WithoutCancel(ctx), held, audience)
	if err != nil {
		if !c.hasFailed {
			c.events.warn(CodeDelivery, "the session lacks the latest edits: "+err.Error())
		}
		c.hasFailed = true
		held.Lacks = merged(held.Lacks, []string{"the latest edits"})
		return held
	}
	if c.untold != "" {
		now.Lacks = merged(now.Lacks, held.Lacks)
	}
	return now
}

func merged(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// save stores a change that was not delivered.
func (c *carrier) save(ctx context.Context) error {
	if c == nil {
		return nil
	}
	now := c.export(ctx)
	if len(now.Lacks) > 0 && c.session.IsOnDisk() {
		c.events.warn(CodeDelivery, "the session holds the change without these parts: "+listed(now.Lacks))
	}
	return c.session.SetChange(now)
}

// closeSession is given the outcome of a run whose change is settled, and returns the final one.
// Only now is the task complete: a delivery that failed must leave it to be resumed.
func (r *run) closeSession(outcome error) error {
	if !r.hasBegun {
		return outcome
	}
	output := session.Output(r.result.Output.masked(r.hider()))
	if isDelivered := r.result.Delivered != nil && *r.result.Delivered; isDelivered {
		if err := r.noteDelivery(output); err != nil { // the work is done all the same
			r.events.warn(CodeDelivery, err.Error())
		}
		return outcome
	}
	if outcome = r.events.either(outcome, r.carrier.save(r.ctx)); outcome != nil {
		return outcome
	}
	return r.session.Complete(output)
}

func (r *run) noteDelivery(output session.Output) error {
	outline := r.work.Outline()
	if len(outline) == 0 && r.session.Change().IsEmpty() {
		return r.session.Complete(output)
	}
	return r.session.Deliver(outline, &output)
}
