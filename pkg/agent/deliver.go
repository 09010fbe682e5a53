package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// deliverOrKeep delivers the change of a run that has passed, and keeps that of any other.
// It describes the change in result, and returns runErr or else its own failure.
func (c *runChange) deliverOrKeep(ctx context.Context, task Task, result *Result, runErr error) error {
	uncancelled := context.WithoutCancel(ctx) // an interrupted run's change must be saved too
	if runErr != nil {
		// The checks have scanned the change of a run that passed, but not of this one.
		if err := c.Scan(uncancelled); err != nil {
			c.events.warn(CodeDelivery, err.Error()+"; `agentctl diff` tries again")
			return runErr
		}
	} else if task.attempt != nil {
		runErr = task.attempt.awaitChoice(ctx, !c.IsEmpty())
	}
	if c.shouldGivePatch(task, result, runErr) {
		err := c.givePatch(uncancelled, task.Patch, result)
		runErr = c.events.firstError(runErr, err)
	}
	if runErr == nil {
		runErr = interruption(ctx)
	}
	if runErr == nil && c.apply == ApplyOnSuccess {
		runErr = c.deliver(ctx, result)
	}
	c.report(uncancelled, result, runErr == nil)

	if c.apply == ApplyLive || *result.Delivered {
		return runErr
	}
	return c.keepUndelivered(ctx, task, result, runErr)
}

// shouldGivePatch reports whether to call Task.Patch.
func (c *runChange) shouldGivePatch(task Task, result *Result, runErr error) bool {
	switch {
	case task.Patch == nil:
		return false
	case runErr == nil:
		return true
	case task.attempt != nil: // the parent picks one of its failed attempts
		return false
	}
	// An earlier run's patch may be the only copy of its work, so a run that got nowhere must not replace it.
	return result.hadReply() || !c.IsEmpty()
}

func (c *runChange) deliver(ctx context.Context, result *Result) (err error) {
	if !c.isSkipped {
		err = c.Deliver(ctx)
	}
	result.Delivered = new(err == nil)
	result.Commit = c.Commit()
	return err
}

// report describes the change in result.
func (c *runChange) report(ctx context.Context, result *Result, completed bool) {
	result.Changes = c.Files()
	result.Evidence = c.Evidence()
	left, notable := c.Left()
	result.Left = left
	if !completed {
		return
	}
	c.warnOfSideEffects(ctx, notable)
	if c.apply != ApplyNever && c.Branch() == "" {
		result.trace = c.Trace()
	}
}

// keepUndelivered saves a change that was not delivered, unless another attempt has won.
func (c *runChange) keepUndelivered(ctx context.Context, task Task, result *Result, runErr error) error {
	if errors.Is(context.Cause(ctx), errOtherAttemptWon) {
		return runErr
	}
	uncancelled := context.WithoutCancel(ctx)
	failure := cmp.Or(interruption(ctx), runErr)
	if task.attempt.passesTaskOn(failure) {
		// Save only a patch: the change under the parent's id is to be the next model's.
		err := c.savePatch(uncancelled, result)
		return c.events.firstError(runErr, err)
	}
	keepErr := c.keep(uncancelled, result)
	if err := c.events.firstError(runErr, keepErr); err != nil {
		return err
	}
	return interruption(ctx) // a warning may have failed the run
}

// warnOfSideEffects names what a completed run did that its list of changes does not show.
func (c *runChange) warnOfSideEffects(ctx context.Context, left []string) {
	const most = 20
	if len(left) > most {
		left = append(left[:most], fmt.Sprintf("%d more", len(left)-most))
	}
	switch {
	case len(left) > 0 && c.IsLive():
		c.events.warn(CodeDelivery, "put back as they were, since they could make git run a command: "+strings.Join(left, ", "))
	case len(left) > 0:
		c.events.warn(CodeDelivery, "changed in the private copy only, as git does not track it: "+strings.Join(left, ", "))
	}
	for _, subject := range c.Stashes() {
		c.events.warn(CodeDelivery, fmt.Sprintf("the run left changes in the stash %.80q; `git stash pop` brings them back", subject))
	}
	if branches := c.UncheckedBranches(); len(branches) > 0 {
		c.events.warn(CodeDelivery, "the checks ran on what is checked out, and not on the new commits of "+listed(branches))
	}
	if c.apply != ApplyNever {
		c.warnOfDiscarded(ctx)
	}
}

func (c *runChange) warnOfDiscarded(ctx context.Context) {
	discarded := c.Discarded(ctx)
	if len(discarded) == 0 {
		return
	}
	warning := "the run discarded uncommitted work in " + listed(discarded)
	if !c.origin.Options().NoCheckpoint {
		warning += "; `agentctl undo` brings it back"
	}
	c.events.warn(CodeDelivery, warning)
}

// givePatch hands the patch of the change to save, which is Task.Patch.
func (c *runChange) givePatch(ctx context.Context, save func([]byte) (string, error), result *Result) error {
	patch, err := c.Patch(ctx)
	if err != nil {
		return err
	}
	c.warnOfPatch(patch)
	path, err := save(patch)
	if err != nil {
		return fmt.Errorf("cannot save the patch: %w", err)
	}
	result.Patch = path
	return nil
}

func (c *runChange) warnOfPatch(patch []byte) {
	if kinds := c.SecretsIn(patch); len(kinds) > 0 {
		c.events.warn(CodeSecret, "the patch holds a secret ("+strings.Join(kinds, ", ")+"); look at it before you share it")
	}
	var ignored []string
	for _, file := range c.Files() {
		if file.Ignored {
			ignored = append(ignored, file.Path)
		}
	}
	if len(ignored) > 0 {
		c.events.warn(CodeDelivery, "the patch lacks what git ignores, which is part of the change too: "+listed(ignored))
	}
}

// keep records a change that was not delivered, and saves its patch unless the task has it.
func (c *runChange) keep(ctx context.Context, result *Result) error {
	if err := c.Keep(); err != nil {
		return err
	}
	if result.Patch != "" {
		return nil
	}
	if err := c.savePatch(ctx, result); err != nil {
		return err
	}
	if result.Patch == "" { // nothing has changed
		return nil
	}
	c.events.warn(CodeDelivery, "the workspace is as it was; the run's changes are in "+result.Patch)
	patch, _ := os.ReadFile(result.Patch) // without git the path is a folder, and there is no patch to look at
	c.warnOfPatch(patch)
	return nil
}

// savePatch writes the patch of the change to the state folder, if anything has changed.
func (c *runChange) savePatch(ctx context.Context, result *Result) error {
	if len(result.Changes) == 0 {
		return nil
	}
	path, err := c.SavePatch(ctx, result.RunID)
	if err != nil {
		return fmt.Errorf("cannot keep the run's changes: %w", err)
	}
	result.Patch = path
	return nil
}
