package agent

import (
	"cmp"
	"context"
	"errors"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// Verify runs the checks on the answer of an earlier run, in w, which may be nil. It calls no model.
func (a *Agent) Verify(ctx context.Context, w *workspace.Workspace, answer string) error {
	return a.VerifyResult(ctx, w, &Result{Output: Output{Text: answer}, Branch: a.config.Branch})
}

// VerifyResult is Verify for a run whose change may not be in the files of w: the checks see
// its branch, or the change that it kept. If that has expired or no longer fits, the error
// is a [change.ErrNotFound] or a [change.ErrConflict].
func (a *Agent) VerifyResult(ctx context.Context, w *workspace.Workspace, earlier *Result) error {
	w = cmp.Or(w, &a.noFolder)
	verify := func(w *workspace.Workspace) error {
		for _, check := range a.config.allChecks() {
			outcome, err := runCheck(ctx, w, check, earlier.Output.Text)
			if err != nil {
				return err
			}
			if !outcome.Passed {
				return Errorf(kindOf(check), "a check fails (%s)", clip.Ending(outcome.Detail))
			}
		}
		return nil
	}
	if wasKept := earlier.Delivered != nil && !*earlier.Delivered; wasKept {
		err := change.ScratchWith(ctx, w, earlier.RunID, verify)
		wasEmpty := errors.Is(err, change.ErrNotFound) && len(earlier.Changes) == 0
		if !wasEmpty {
			return err
		}
	}
	if w.Dir() != "" && a.given.Writes() && a.config.Apply != ApplyLive {
		return change.ScratchOn(ctx, w, earlier.Branch, verify)
	}
	_, unlock, err := w.Lock(ctx, workspace.Write)
	if err != nil {
		return err
	}
	defer unlock()
	return verify(w)
}
