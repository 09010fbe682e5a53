package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentctl/pkg/workspace"
)

// An attempt is a run whose parent decides whether it is delivered.
type attempt struct {
	parentID string // that its delivery is undone by
	// hold is called when the run has passed its checks, and may wait. An error
	// ends the run, undelivered.
	hold func(ctx context.Context, changed bool) error
}

// settle accounts for what a writing run changed, and delivers it if it should.
// It is given the run's outcome so far, and returns the final one.
func (r *run) settle(task Task, outcome error) error {
	t := r.work
	if !t.writing && outcome == nil && task.attempt != nil {
		return task.attempt.hold(r.ctx, true) // the answer is all its work
	}
	if t.owner != r || !t.writing || r.attempter != nil {
		return outcome
	}
	ctx := context.WithoutCancel(r.ctx) // what an interrupted run changed matters most
	work, changed := t.checkpoint, false
	if work != nil {
		changes, err := work.Finish(ctx)
		if err != nil {
			return cmp.Or(outcome, err)
		}
		changed = slices.ContainsFunc(changes, workspace.Change.IsWork)
		for _, change := range changes {
			if change.Listed() {
				r.result.Changes = append(r.result.Changes, workspace.Change{Path: change.Path, Status: change.Status})
			}
		}
	}
	if outcome == nil && task.attempt != nil {
		outcome = task.attempt.hold(r.ctx, changed)
	}
	if task.Patch != nil && (task.attempt == nil || outcome == nil) {
		outcome = r.either(outcome, r.savePatch(ctx, work, task.Patch))
	}
	if outcome = cmp.Or(outcome, interruption(r.ctx)); t.copy == nil {
		return outcome
	}
	if outcome == nil && r.config.Apply == ApplyOnSuccess {
		if outcome = r.deliverWork(); outcome == nil {
			r.result.Delivered = new(true)
			return nil
		}
	}
	return cmp.Or(r.either(outcome, r.keepUndelivered(ctx, work)), interruption(r.ctx)) // its warning may fail the run
}

// either returns the first of two failures, and then warns of the second.
func (r *run) either(first, second error) error {
	if first != nil && second != nil {
		r.events.warn(CodeDelivery, second.Error())
	}
	return cmp.Or(first, second)
}

func (r *run) savePatch(ctx context.Context, work *workspace.Checkpoint, save func([]byte) (string, error)) (err error) {
	var patch []byte
	if work != nil {
		if patch, err = work.Patch(ctx); err != nil {
			return err
		}
	}
	r.warnOfSecrets(patch)
	path, err := save(patch)
	if err != nil {
		return fmt.Errorf("cannot save the patch: %w", err)
	}
	r.result.Patch = path
	return nil
}

func (r *run) warnOfSecrets(patch []byte) {
	if kinds := r.workspace.Secrets().Known(string(patch)); len(kinds) > 0 {
		r.events.warn(CodeSecret, "the patch holds a secret ("+strings.Join(kinds, ", ")+"); look at it before you share it")
	}
}

func (r *run) keepUndelivered(ctx context.Context, work *workspace.Checkpoint) error {
	if r.result.Patch != "" || len(r.result.Changes) == 0 || errors.Is(context.Cause(r.ctx), errOutdone) {
		return nil
	}
	path, err := work.KeepPatch(ctx, r.result.RunID)
	if err != nil {
		return fmt.Errorf("cannot keep the run's changes: %w", err)
	}
	r.result.Patch = path
	r.events.warn(CodeDelivery, "the workspace is as it was; the run's changes are in "+path)
	patch, err := os.ReadFile(path)
	r.warnOfSecrets(patch)
	return err
}

func (r *run) deliverWork() error {
	t := r.work
	delivery := workspace.Delivery{RunID: t.undoID}
	if r.config.hasCommands() {
		delivery.Recheck = func() error {
			t.checkpoint = t.copy.Checkpoint
			return r.recheck(r.result.Output.Text)
		}
	}
	warnings, err := t.copy.Deliver(r.ctx, delivery)
	for _, warning := range warnings {
		r.events.warn(CodeDelivery, warning)
	}
	if errors.Is(err, workspace.ErrConflict) {
		return Errorf(CodeConflict, "%w; run it again", err)
	}
	return err
}

// recheck runs the checks again, on the run's work together with that of others.
func (r *run) recheck(answer string) error {
	for _, check := range r.config.commandChecks() {
		passed, detail, err := r.runCheck(check.run, answer)
		if err != nil {
			return err
		}
		r.events.emit(&Check{Kind: check.kind, Passed: passed, Detail: detail})
		if !passed {
			return fmt.Errorf("%w, and with those changes a check fails (%s)", workspace.ErrConflict, ending(detail))
		}
	}
	return nil
}
