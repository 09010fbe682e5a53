package agent

import (
	"context"
	"errors"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/change"
	"agentctl/pkg/runs"
	"agentctl/pkg/workspace"
)

// Continue returns a session in memory with the conversation of a kept run, and the change
// that it did not deliver. The run's record stays as it is. A failure is an *Error.
func Continue(ctx context.Context, kept runs.Run) (*Session, error) {
	s, err := continueRun(ctx, kept)
	if err != nil {
		return nil, Errorf(CodeUsage, "cannot continue %s: %w", kept.ID, err)
	}
	return (*Session)(s), nil
}

func continueRun(ctx context.Context, kept runs.Run) (*session.Session, error) {
	result, err := kept.Result()
	if err != nil {
		return nil, err
	}
	if result.Status() == runs.Running {
		return nil, errors.New("it is still under way; wait for it to end")
	}
	s, err := session.Read(kept.SessionPath())
	if err != nil {
		return nil, err
	}
	if s.Task() == nil {
		return nil, errors.New("it has no conversation; run its task again")
	}
	if result.IsDelivered() { // any change kept under its id is that of a failed attempt
		return s, nil
	}
	w, err := workspace.Open(result.Workspace(), workspace.Options{StateDir: kept.State})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	c, err := change.Open(ctx, w, kept.ID)
	if errors.Is(err, change.ErrNotFound) { // it changed nothing
		return s, nil
	}
	if err != nil {
		return nil, err
	}
	defer c.Close()

	stored := s.Change()
	isWhole := !stored.IsEmpty() && len(stored.Lacks) == 0
	switch {
	case c.IsLive():
		return s, nil
	case !c.IsKept(): // a person may have accepted it
		return s, s.MarkDelivered(c.Outline(), nil)
	case result.Status() != runs.Interrupted && isWhole:
		return s, nil // of several attempts, this is the change that goes with the conversation
	}
	stored, err = c.Export(ctx, stored, change.Private)
	if err != nil {
		return nil, err
	}
	return s, s.SetChange(stored)
}
