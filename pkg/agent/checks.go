package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/schema"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// Checks decide whether an answer counts. A run also fails if it changes what its
// workspace protects.
type Checks struct {
	// Schema is a JSON Schema that the answer must fit.
	Schema json.RawMessage
	// Commands are checks that say what they depend on, as those of package check do.
	// They run before Until, or if they are held out, before Assert.
	Commands []change.Check
	// Until judges an answer. One that does not pass goes back to the model
	// with the detail, and the run goes on.
	Until CheckFunc
	// Assert judges, once, the answer that has passed Until. The model learns
	// nothing of it.
	Assert CheckFunc
	// IfFailing completes a writing run with no model call if its checks pass before any change.
	IfFailing bool
	// Prove demands of a writing run a test that fails without its change.
	Prove bool
	// Reviewer, if set, reads a change that has passed all else, and may object to it.
	Reviewer *llm.Model
	// Conditions say what Until and Assert do, so that a Session can tell them from others.
	Conditions []Condition
	// FailOn lists the warnings that fail the run; see [FailOnCodes].
	FailOn []Code
}

// A CheckFunc judges an answer. An error ends the run. It finds the run's folder
// with [workspace.FromContext].
type CheckFunc = func(ctx context.Context, answer string) (passed bool, detail string, err error)

// AllOf returns the check that runs checks in order until one fails, or nil for none.
func AllOf(checks ...CheckFunc) CheckFunc {
	if len(checks) == 0 {
		return nil
	}
	return func(ctx context.Context, answer string) (bool, string, error) {
		var details strings.Builder
		for _, check := range checks {
			passed, detail, err := check(ctx, answer)
			if !passed || err != nil {
				return false, detail, err
			}
			details.WriteString(detail)
		}
		return true, details.String(), nil
	}
}

// AnswerSchema returns Schema without the wrapper of a vendor's API, if it has one.
func (c Checks) AnswerSchema() json.RawMessage { return schema.Unwrap(c.Schema) }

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

func (c Checks) hasCommands() bool { return c.hasUntil() || c.hasAssert() }

func (c Checks) hasUntil() bool {
	return c.Until != nil || slices.ContainsFunc(c.Commands, func(check change.Check) bool { return !check.HeldOut })
}

func (c Checks) hasAssert() bool {
	return c.Assert != nil || slices.ContainsFunc(c.Commands, func(check change.Check) bool { return check.HeldOut })
}

// checksAnswers reports whether an answer has any check to pass.
func (c Checks) checksAnswers() bool { return c.hasCommands() || c.Schema != nil }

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

// fromFunc returns f as a list of one check, or of none if f is nil.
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

// runCheck runs one check in w, and masks and shortens its output.
func runCheck(ctx context.Context, w *workspace.Workspace, check change.Check, answer string) (change.Outcome, error) {
	outcome, err := check.Run(workspace.NewContext(ctx, w), w, answer)
	outcome.Detail = clip.String(w.Secrets().Mask(outcome.Detail))
	return outcome, cmp.Or(interruption(ctx), err)
}
