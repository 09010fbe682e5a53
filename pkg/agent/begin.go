package agent

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

const (
	outcomeUnknown = "The run was interrupted after this call started: outcome unknown. " +
		"It may or may not have taken effect; find out before you repeat it."
	notRun = "Not run: the run ended before this call started."
)

// begin brings the session to the point where the loop can take it on.
func (r *run) begin(task Task) error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	if err := r.budget.CanCount(r.config); err != nil {
		return err
	}
	if err := r.tools.Prepare(r.ctx, r.workspace); errors.Is(err, tools.ErrServerLost) {
		return Errorf(CodeMCP, "%w", err)
	} else if err != nil {
		return Errorf(CodeUsage, "%w", err)
	}
	r.session = cmp.Or(task.Session, new(Session))
	r.hasInput = task.HasInput || len(task.Files) > 0
	r.callIDs = callIDsIn(r.session.messages)

	resuming := strings.TrimSpace(task.Text) == "" && len(task.Files) == 0
	if resuming && r.session.task == nil {
		return Errorf(CodeUsage, "there is no task; give one as an argument or on stdin")
	}
	if resuming {
		if err := r.keepsConditions(); err != nil {
			return err
		}
	}
	if err := r.settleOpenCalls(resuming); err != nil {
		return err
	}
	if resuming {
		r.result.permits = permits{refusedAct: r.session.refusal.Change, refused: r.session.refusal.Call}
	} else {
		message := &llm.Message{Role: llm.RoleUser, Text: task.Text, Files: task.Files}
		if err := r.session.store(record{Kind: recordTask, Message: message, Conditions: r.config.conditions(r.workspace)}); err != nil {
			return err
		}
	}
	// A stored answer stands, unless this run has checks for it to pass.
	if stored := r.session.output; stored != nil && !r.config.judgeAnswers() {
		r.result.Output = Output(*stored)
	}
	return nil
}

// settleOpenCalls gives a result to the calls of an earlier run that will not
// run now: one that started never runs again, and a new task drops the rest.
func (r *run) settleOpenCalls(resuming bool) error {
	for _, call := range r.session.openCalls() {
		result := llm.ToolResult{CallID: call.ID, Name: call.Name, Text: notRun, IsError: true}
		if r.session.started[call.ID] {
			result.Text = outcomeUnknown
			r.warn(CodeOutcomeUnknown, fmt.Sprintf("the call %s of %s was interrupted and may have taken effect; it is not run again", call.ID, call.Name))
		} else if resuming {
			continue
		}
		if err := r.session.store(record{Kind: recordResult, Result: &result}); err != nil {
			return err
		}
	}
	return nil
}
