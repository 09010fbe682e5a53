package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

const maxSchemaRepairs = 2

// Verify holds an answer from an earlier run to Until and Assert, in w, which may be nil. It calls no model.
func (a *Agent) Verify(ctx context.Context, w *workspace.Workspace, answer string) error {
	w = cmp.Or(w, &a.nowhere)
	ctx, unlock, err := w.Lock(workspace.NewContext(ctx, w), workspace.Write)
	if err != nil {
		return err
	}
	defer unlock()
	for _, check := range a.config.commandChecks() {
		if passed, detail, err := check.run(ctx, answer); err != nil {
			return err
		} else if !passed {
			return Errorf(check.kind, "a check fails (%s)", ending(w.Secrets().Mask(detail)))
		}
	}
	return nil
}

type commandCheck struct {
	kind Code
	run  CheckFunc
}

func (c Checks) hasCommands() bool { return c.Until != nil || c.Assert != nil }

func (c Checks) judgeAnswers() bool { return c.hasCommands() || c.Schema != nil }

// commandChecks returns those of Until and Assert that are set.
func (c Checks) commandChecks() []commandCheck {
	return slices.DeleteFunc([]commandCheck{{CodeUntil, c.Until}, {CodeAssert, c.Assert}}, func(check commandCheck) bool { return check.run == nil })
}

// check judges an answer. It sets the run's output, stores feedback for the
// model, or returns the error that ends the run.
func (r *run) check(answer string) error {
	output := Output{Text: answer}
	r.result.LastText = answer
	if r.schema == nil {
		if name := unparsedCall(answer, r.request.Tools); name != "" {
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

	if counts, err := r.restoreJudge(); !counts || err != nil {
		return err
	}
	if r.config.Until != nil {
		passed, detail, err := r.runCheck(r.config.Until, output.Text)
		if err != nil {
			return err
		}
		r.events.emit(&Check{Kind: CodeUntil, Passed: passed, Detail: detail})
		if !passed {
			r.untilSaid = ending(detail)
			return cmp.Or(r.sendBack(untilFeedback(detail)), r.mayContinue(), r.failedCheck(answer))
		}
	}

	if err := r.checkPermitted(); err != nil {
		return err
	}
	if err := r.assert(output.Text); err != nil {
		return err
	}
	if err := r.refuseUnchanged(); err != nil {
		return err
	}
	r.result.Output = output
	return nil
}

func (r *run) refuseUnchanged() error {
	if !slices.Contains(r.config.FailOn, CodeUnchanged) || !r.writes() || r.work.owner != r {
		return nil
	}
	if changed, err := r.changed(); changed || err != nil {
		return err
	}
	return cmp.Or(r.sendBack("The task is not done: no file has changed."),
		Errorf(CodeUnchanged, "stopped by %s: the run changed no file", option.FailOn.With(string(CodeUnchanged))))
}

func (r *run) assert(answer string) error {
	if r.config.Assert == nil {
		return nil
	}
	passed, detail, err := r.runCheck(r.config.Assert, answer)
	if err != nil {
		return err
	}
	r.events.emit(&Check{Kind: CodeAssert, Passed: passed, Detail: detail})
	if !passed {
		return Errorf(CodeAssert, "%s failed: %s", option.Assert, ending(detail))
	}
	return nil
}

// repair asks for an answer that fits the schema, if the model has a try left.
func (r *run) repair(miss error) error {
	r.events.emit(&Check{Kind: CodeSchema, Detail: miss.Error()})
	if err := r.sendBack(schemaFeedback(miss)); err != nil {
		return err
	}
	if r.schemaMisses++; r.schemaMisses > maxSchemaRepairs || r.replies >= r.config.MaxSteps {
		return Errorf(CodeSchema, "the answer does not fit the schema: %v; loosen the schema or use another model", miss)
	}
	return nil
}

func (r *run) sendBack(feedback string) error {
	return r.session.AddFeedback(feedback+r.stepsNote(), r.standingRefusal())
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

// runCheck holds the workspace's lock, so that no other run writes meanwhile.
func (r *run) runCheck(check CheckFunc, answer string) (passed bool, detail string, err error) {
	if r.writes() {
		err = r.beforeWriting()
	} else if len(r.workspace.Protected()) > 0 { // the check may act on the answer, as git apply does
		err = r.takeCheckpoint()
	}
	if err != nil {
		return false, "", err
	}
	ctx, unlock, err := r.workspace.Lock(r.ctx, workspace.Write)
	if err == nil {
		defer unlock()
		passed, detail, err = r.runGuarded(ctx, check, answer)
	}
	return passed, clip.String(r.workspace.Secrets().Mask(detail)), cmp.Or(interruption(r.ctx), err)
}

// ending returns the last of a command's output, where its verdict tends to be.
func ending(output string) string {
	const length = 300
	if len(output) > length {
		output = "…" + strings.ToValidUTF8(output[len(output)-length:], "")
	}
	return cmp.Or(strings.TrimSpace(output), "it gave no reason")
}
