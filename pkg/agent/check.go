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
	w = cmp.Or(w, &a.nowhere)
	verify := func(w *workspace.Workspace) error {
		for _, check := range a.config.allChecks() {
			outcome, err := runCheck(ctx, w, check, answer)
			if err != nil {
				return err
			}
			if !outcome.Passed {
				return Errorf(kindOf(check), "a check fails (%s)", clip.Ending(outcome.Detail))
			}
		}
		return nil
	}
	if w.Dir() != "" && a.given.Writes() && a.config.Apply != ApplyLive {
		return change.Scratch(ctx, w, verify)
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
func (r *run) check(answer string) error {
	output := Output{Text: answer}
	r.result.LastText = answer
	if r.schema == nil {
		if name := unparsedCall(answer, r.conversation.base.Tools); name != "" {
			return r.sendBackCall(name)
		}
	} else {
		value, miss := r.parseAnswer(answer)
		if miss != nil {
			return r.repair(miss)
		}
		r.events.emit(&Check{Kind: CodeSchema, Passed: true})
		r.schemaMisses, output = 0, Output{Text: value, IsJSON: true}
	}

	judge := r.judgeAnswer
	if r.work != nil {
		judge = r.judgeChange
	}
	accepted, err := judge(output.Text)
	if accepted && err == nil {
		r.result.Output = output
	}
	return err
}

// judgeAnswer is judgeChange for a run that makes no change of its own. Its checks run in its workspace.
func (r *run) judgeAnswer(answer string) (accepted bool, err error) {
	failure, err := r.runChecks(answer, false)
	if err != nil {
		return false, err
	}
	if failure != nil {
		return false, r.sendBackFailure(failure.Detail, answer)
	}
	if err := r.checkPermitted(r.isInCheckout() && r.result.calls.touched); err != nil {
		return false, err
	}
	if failure, err = r.runChecks(answer, true); err != nil {
		return false, err
	}
	if failure != nil {
		return false, assertFailed(failure.Detail)
	}
	return true, nil
}

// runChecks returns the outcome of the first that fails, if any.
func (r *run) runChecks(answer string, heldOut bool) (failure *change.Outcome, err error) {
	for _, check := range r.config.allChecks() {
		if check.HeldOut != heldOut {
			continue
		}
		outcome, err := r.runWatched(check, answer)
		if err != nil {
			return nil, err
		}
		r.events.emit(&Check{Kind: kindOf(check), Stage: change.After, Passed: outcome.Passed, Detail: outcome.Detail, Tests: outcome.Tests})
		if !outcome.Passed {
			return &outcome, nil
		}
	}
	return nil, nil
}

// runWatched holds the workspace's lock, so that no other run writes meanwhile. The check
// may act on the answer, as git apply does, and so must not touch what is protected.
func (r *run) runWatched(check change.Check, answer string) (outcome change.Outcome, err error) {
	ctx, unlock, err := r.workspace.Lock(r.ctx, workspace.Write)
	if err != nil {
		return outcome, err
	}
	defer unlock()
	err = change.Watch(ctx, r.workspace, r.result.RunID, func() (err error) {
		outcome, err = runCheck(ctx, r.workspace, check, answer)
		return err
	})
	if breach, isBreach := errors.AsType[*change.Rejection](err); isBreach {
		r.events.emit(&Check{Kind: CodeProtect, Detail: breach.Message})
		return outcome, Errorf(CodeProtect, "%s", breach.Message)
	}
	return outcome, err
}

// sendBackFailure gives the model the output of a check that failed, if it may go on.
func (r *run) sendBackFailure(detail, answer string) error {
	r.untilSaid = clip.Ending(detail)
	if err := r.sendBack(untilFeedback(detail)); err != nil {
		return err
	}
	if err := r.mayContinue(); err != nil {
		return err
	}
	return r.failedCheck(answer)
}

func assertFailed(detail string) error {
	return Errorf(CodeAssert, "%s failed: %s", option.Assert, clip.Ending(detail))
}

// repair asks for an answer that fits the schema, if the model has a try left.
func (r *run) repair(miss error) error {
	r.events.emit(&Check{Kind: CodeSchema, Detail: miss.Error()})
	if err := r.sendBack(schemaFeedback(miss)); err != nil {
		return err
	}
	if r.schemaMisses++; r.schemaMisses > maxSchemaRepairs || r.replies >= r.maxSteps {
		return Errorf(CodeSchema, "the answer does not fit the schema: %v; loosen the schema or use another model", miss)
	}
	return nil
}

func (r *run) sendBack(feedback string) error {
	return r.session.AddFeedback(r.vault.Mask(feedback)+r.stepsNote(), r.standingRefusal())
}

func (r *run) parseAnswer(answer string) (string, error) {
	value, err := compactJSON(withoutFence(answer))
	if err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return string(value), r.schema.Validate(value)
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
