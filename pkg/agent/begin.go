package agent

import (
	"errors"
	"fmt"
	"strings"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

const (
	outcomeUnknown = "The run was interrupted after this call started: outcome unknown. " +
		"It may or may not have taken effect; find out before you repeat it."
	notRun = "Not run: the run ended before this call started."
)

// prepare finds all that would keep the run from starting, before anything is paid for.
func (r *run) prepare(task Task) error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	if err := checkPrices(r.budget, r.config); err != nil {
		return err
	}
	if err := r.tools.Prepare(r.ctx, r.workspace); errors.Is(err, tools.ErrServerLost) {
		return Errorf(CodeMCP, "%w", err)
	} else if err != nil {
		return Errorf(CodeUsage, "%w", err)
	}
	r.session = task.Session.inner()
	if r.session == nil {
		r.session = new(session.Session)
	}
	r.hasInput = task.HasInput || len(task.Files) > 0

	if !task.isResumed() {
		return nil
	}
	if r.session.Task() == nil {
		return Errorf(CodeUsage, "there is no task; give one as an argument or on stdin")
	}
	return r.keepsConditions()
}

func (t Task) isResumed() bool { return strings.TrimSpace(t.Text) == "" && len(t.Files) == 0 }

// begin brings the session to the point where the loop can take it on. A new task is followed by note.
func (r *run) begin(task Task, note string) error {
	resuming := task.isResumed()
	if err := r.settleOpenCalls(resuming); err != nil {
		return err
	}
	if resuming {
		refusal := r.session.Refusal()
		r.result.calls = callTally{deniedAct: refusal.Change, denied: refusal.Call}
	} else {
		message := &llm.Message{Role: llm.RoleUser, Text: task.Text + note, Files: task.Files}
		if err := r.session.AddTask(message, r.config.conditions(r.workspace)); err != nil {
			return err
		}
	}
	// A stored answer stands, unless this run has checks for it to pass.
	if stored, completed := r.session.Output(); completed && !r.config.judgeAnswers() {
		r.result.Output = Output(stored)
	}
	return nil
}

// settleOpenCalls gives a result to the calls of an earlier run that will not
// run now: one that started never runs again, and a new task drops the rest.
func (r *run) settleOpenCalls(resuming bool) error {
	for _, call := range r.session.OpenCalls() {
		result := llm.ToolResult{CallID: call.ID, Name: call.Name, Text: notRun, IsError: true}
		if r.session.Started(call.ID) {
			result.Text = outcomeUnknown
			r.events.warn(CodeOutcomeUnknown, fmt.Sprintf("the call %s of %s was interrupted and may have taken effect; it is not run again", call.ID, call.Name))
		} else if resuming {
			continue
		}
		if err := r.session.AddResult(result, nil, session.Refusal{}); err != nil {
			return err
		}
	}
	return nil
}
