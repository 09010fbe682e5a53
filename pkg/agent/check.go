package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

const maxSchemaRepairs = 2

// Verify holds an answer from an earlier run to the checks, in w, which may be nil. It calls no model.
func (a *Agent) Verify(ctx context.Context, w *workspace.Workspace, answer string) error {
	return a.VerifyResult(ctx, w, &Result{Output: Output{Text: answer}, Branch: a.config.Branch})
}

// VerifyResult is Verify for a run whose change may not be in the files of w: the checks see
// its branch, or the change that it kept. If that has expired or no longer fits, the error
// is a [change.ErrNotFound] or a [change.ErrConflict].
func (a *Agent) VerifyResult(ctx context.Context, w *workspace.Workspace, earlier *Result) error {
	w = cmp.Or(w, &a.nowhere)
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

func runCheck(ctx context.Context, w *workspace.Workspace, check change.Check, answer string) (change.Outcome, error) {
	outcome, err := check.Run(workspace.NewContext(ctx, w), w, answer)
	outcome.Detail = clip.String(w.Secrets().Mask(outcome.Detail))
	return outcome, cmp.Or(interruption(ctx), err)
}

func (c Checks) hasCommands() bool { return c.hasUntil() || c.hasAssert() }

func (c Checks) hasUntil() bool {
	return c.Until != nil || slices.ContainsFunc(c.Commands, func(check change.Check) bool { return !check.HeldOut })
}

func (c Checks) hasAssert() bool {
	return c.Assert != nil || slices.ContainsFunc(c.Commands, func(check change.Check) bool { return check.HeldOut })
}

func (c Checks) judgeAnswers() bool { return c.hasCommands() || c.Schema != nil }

// allChecks returns Commands, Until and Assert in the order in which they run.
func (c Checks) allChecks() []change.Check {
	var shown, heldOut []change.Check
	for _, check := range slices.Concat(c.Commands, fromFunc(c.Until, false), fromFunc(c.Assert, true)) {
		if check.HeldOut {
			heldOut = append(heldOut, check)
		} else {
			shown = append(shown, check)
		}
	}
	return append(shown, heldOut...)
}

func fromFunc(f CheckFunc, heldOut bool) []change.Check {
	if f == nil {
		return nil
	}
	run := func(ctx context.Context, _ *workspace.Workspace, answer string) (change.Outcome, error) {
		passed, detail, err := f(ctx, answer)
		return change.Outcome{Passed: passed, Detail: detail}, err
	}
	return []change.Check{{HeldOut: heldOut, Run: run, Dependencies: change.ByName}}
}

func kindOf(check change.Check) Code {
	if check.HeldOut {
		return CodeAssert
	}
	return CodeUntil
}

// Prepare returns an error if one of the Commands cannot run in w. Each run calls it.
func (c Checks) Prepare(ctx context.Context, w *workspace.Workspace) error {
	for _, check := range c.Commands {
		if check.Prepare == nil {
			continue
		}
		if err := check.Prepare(ctx, w); err != nil {
			return Errorf(CodeUsage, "%w", err)
		}
	}
	return nil
}

// check judges an answer. It sets the run's output, stores feedback for the
// model, or returns the error that ends the run.
func (j *judge) check(answer string) error {
	output := Output{Text: answer}
	j.result.LastText = answer
	if mask := j.lostMask(answer); mask != "" {
		return j.sendBackMask(mask)
	}
	if j.schema == nil {
		if name := unparsedCall(answer, j.offered); name != "" {
			return j.sendBackCall(name)
		}
	} else {
		value, miss := j.parseAnswer(answer)
		if miss != nil {
			return j.repair(miss)
		}
		j.events.emit(&Check{Kind: CodeSchema, Passed: true})
		j.schemaMisses, output = 0, Output{Text: value, IsJSON: true}
	}

	decide := j.judgeAnswer
	if j.work != nil {
		decide = j.judgeChange
	}
	accepted, err := decide(output.Text)
	if accepted && err == nil {
		j.result.Output = output
	}
	return err
}

// judgeAnswer is judgeChange for a run that makes no change of its own. Its checks run in its workspace.
func (j *judge) judgeAnswer(answer string) (accepted bool, err error) {
	failure, err := j.runChecks(answer, false)
	if err != nil {
		return false, err
	}
	if failure != nil {
		return false, j.sendBackFailure(failure.Detail, answer)
	}
	if err := j.checkPermitted(j.isInCheckout() && j.result.calls.touched); err != nil {
		return false, err
	}
	if failure, err = j.runChecks(answer, true); err != nil {
		return false, err
	}
	if failure != nil {
		return false, assertFailed(failure.Detail)
	}
	return true, nil
}

// runChecks returns the outcome of the first that fails, if any.
func (j *judge) runChecks(answer string, heldOut bool) (failure *change.Outcome, err error) {
	for _, check := range j.config.allChecks() {
		if check.HeldOut != heldOut {
			continue
		}
		outcome, err := j.runWatched(check, answer)
		if err != nil {
			return nil, err
		}
		j.events.emit(&Check{Kind: kindOf(check), Stage: change.After, Passed: outcome.Passed, Detail: outcome.Detail, Tests: outcome.Tests})
		if !outcome.Passed {
			return &outcome, nil
		}
	}
	return nil, nil
}

// runWatched holds the workspace's lock, so that no other run writes meanwhile. The check
// may act on the answer, as git apply does, and so must not touch what is protected.
func (j *judge) runWatched(check change.Check, answer string) (outcome change.Outcome, err error) {
	ctx, unlock, err := j.workspace.Lock(j.ctx, workspace.Write)
	if err != nil {
		return outcome, err
	}
	defer unlock()
	err = change.Watch(ctx, j.workspace, j.result.RunID, func() (err error) {
		outcome, err = runCheck(ctx, j.workspace, check, answer)
		return err
	})
	if breach, isBreach := errors.AsType[*change.Rejection](err); isBreach {
		j.events.emit(&Check{Kind: CodeProtect, Detail: breach.Message})
		return outcome, Errorf(CodeProtect, "%s", breach.Message)
	}
	return outcome, err
}

// sendBackFailure gives the model the output of a check that failed, if it may go on.
func (j *judge) sendBackFailure(detail, answer string) error {
	j.allowance.untilSaid = clip.Ending(detail)
	if err := j.sendBack(untilFeedback(detail)); err != nil {
		return err
	}
	if err := j.allowance.mayContinue(); err != nil {
		return err
	}
	return j.failedCheck(answer)
}

func assertFailed(detail string) error {
	return Errorf(CodeAssert, "%s failed: %s", option.Assert, clip.Ending(detail))
}

// repair asks for an answer that fits the schema, if the model has a try left.
func (j *judge) repair(miss error) error {
	j.events.emit(&Check{Kind: CodeSchema, Detail: miss.Error()})
	if err := j.sendBack(schemaFeedback(miss)); err != nil {
		return err
	}
	if j.schemaMisses++; j.schemaMisses > maxSchemaRepairs || j.allowance.isUsedUp() {
		return Errorf(CodeSchema, "the answer does not fit the schema: %v; loosen the schema or use another model", miss)
	}
	return nil
}

func (j *judge) sendBack(feedback string) error {
	return j.session.AddFeedback(j.vault.Mask(feedback)+j.allowance.note(), j.standingRefusal())
}

func (j *judge) parseAnswer(answer string) (string, error) {
	value, err := compactJSON(withoutFence(answer))
	if err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return string(value), j.schema.Validate(value)
}

// withoutFence drops a Markdown code fence around the whole of text.
func withoutFence(text string) string {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "```") || !strings.HasSuffix(text, "```") {
		return text
	}
	text = strings.Trim(text, "`")
	if language, rest, ok := strings.Cut(text, "\n"); ok && !strings.ContainsAny(language, `{["`) {
		return rest
	}
	return strings.TrimPrefix(text, "json")
}
