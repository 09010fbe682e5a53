package agent

import (
	"errors"
	"fmt"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

const (
	outcomeUnknown = "The run was interrupted after this call started: outcome unknown. " +
		"It may or may not have taken effect; find out before you repeat it."
	notRun = "Not run: the run ended before this call started."
)

// perform does the task, or has attempts or other models do it.
func (r *run) perform(task Task) error {
	for _, warning := range task.Warnings {
		r.events.warn(warning.Code, warning.Warning)
	}
	if r.childAgent == nil { // otherwise each child does this for itself
		task = r.maskInputs(task)
		if err := r.prepare(task); err != nil {
			return err
		}
	}
	baseline, note, err := r.change.baseline(r.ctx)
	switch {
	case err != nil:
		return err
	case r.config.IfFailing && baseline != nil && baseline.Passed():
		r.change.isSkipped = true
		r.result.Evidence = r.change.Evidence()
		return nil
	case r.tryAgents != nil:
		return parentRun{r.runState}.escalate(task, baseline)
	case r.childAgent != nil:
		return parentRun{r.runState}.runAttempts(task, baseline)
	}
	r.masks = knownMasks{task: task.Text, earlier: r.session.Messages()}
	if err := r.begin(task, note); err != nil {
		return err
	}
	r.hasBegun = true
	if err := newLoop(r.runState, r.wasDelivered).untilAnswered(); err != nil {
		return err
	}
	r.warnOfMasks()
	return interruption(r.ctx)
}

// prepare starts the tools and sets up the session. It finds whatever would keep the run
// from starting, before any model call is paid for.
func (r *run) prepare(task Task) error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	if err := checkPrices(r.budget, r.config); err != nil {
		return err
	}
	err := r.tools.Prepare(r.ctx, r.workspace)
	if errors.Is(err, tools.ErrServerLost) {
		return Errorf(CodeMCP, "%w", err)
	}
	if err != nil {
		return Errorf(CodeUsage, "%w", err)
	}
	r.session = task.Session.inner()
	if r.session == nil {
		r.session = session.Temporary()
	}
	if err := r.events.recorder.follow(r.session, r.config.Profile); err != nil {
		return err
	}
	r.hasInput = task.HasInput || len(task.Files) > 0

	repeatsTask := !r.session.IsEmpty() && r.session.HasUnfinishedTask(task.digest())
	r.resuming = task.isEmpty() || repeatsTask
	if r.resuming && r.session.Task() == nil {
		return Errorf(CodeUsage, "there is no task; give one as an argument or on stdin")
	}
	return r.checkConditions()
}

// begin restores the session's change, and adds the task with note at its end, unless the
// run resumes. A session that already has the answer gives it to the result.
func (r *run) begin(task Task, note string) error {
	if err := r.restoreChange(task); err != nil {
		return err
	}
	if err := r.closeOpenCalls(); err != nil {
		return err
	}
	if r.resuming {
		denials := r.session.Denials()
		r.result.calls = callSummary{deniedAct: denials.Change, denied: denials.Call}
	} else if err := r.addTask(task, note); err != nil {
		return err
	}
	// A stored answer stands, unless this run has checks for it to pass, or a change to check.
	hasChange := r.change != nil && !r.session.Change().IsEmpty()
	stored, completed := r.session.Output()
	if completed && !r.config.checksAnswers() && !hasChange {
		if mask := r.lostMask(stored.Text); mask != "" {
			return secretLost(mask)
		}
		r.result.Output = Output(stored)
	}
	return nil
}

func (r *run) addTask(task Task, note string) error {
	if lacks := r.saver.takeNote(); lacks != "" {
		note += "\n\n" + lacks
	}
	digest := ""
	if task.Session != nil {
		digest = task.digest()
	}
	message := &llm.Message{Role: llm.RoleUser, Text: task.Text + note, Files: task.Files, Shared: task.Shared}
	return r.session.AddTask(message, digest, r.conditions())
}

// closeOpenCalls gives a result to each call of an earlier run that will not run now.
// A call that had started never runs again, and a new task drops those that had not.
func (r *run) closeOpenCalls() error {
	for _, call := range r.session.OpenCalls() {
		result := llm.ToolResult{CallID: call.ID, Name: call.Name, Text: notRun, IsError: true}
		if r.session.Started(call.ID) {
			result.Text = outcomeUnknown
			if r.saver != nil {
				result.Text += " What it did to files here may be gone."
			}
			r.events.warn(CodeOutcomeUnknown,
				fmt.Sprintf("the call %s of %s was interrupted and may have taken effect; it is not run again", call.ID, call.Name))
		} else if r.resuming {
			continue
		}
		if err := r.session.AddResult(result, nil, session.Denials{}, nil); err != nil {
			return err
		}
	}
	return nil
}
