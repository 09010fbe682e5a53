package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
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

// perform does the task, or has attempts or other models do it.
func (r *run) perform(task Task) error {
	for _, warning := range task.Warnings {
		r.events.warn(warning.Code, warning.Warning)
	}
	if r.attempter == nil {
		task = r.maskInputs(task)
		if err := r.prepare(task); err != nil {
			return err
		}
	}
	baseline, note, err := r.work.baseline(r.ctx)
	switch {
	case err != nil:
		return err
	case r.config.IfFailing && baseline != nil && baseline.Passed():
		r.work.isSkipped = true
		r.result.Evidence = r.work.Evidence()
		return nil
	case r.ladder != nil:
		return delegation{r.runState}.climb(task, baseline)
	case r.attempter != nil:
		return delegation{r.runState}.runAttempts(task, baseline)
	}
	r.masks = knownMasks{task: task.Text, earlier: r.session.Messages()}
	if err := r.begin(task, note); err != nil {
		return err
	}
	r.hasBegun = true
	if err := newLoop(r.runState, r.isDelivered).untilAnswered(); err != nil {
		return err
	}
	r.warnOfMasks()
	return interruption(r.ctx)
}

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
		r.session = session.Passing()
	}
	if err := r.events.recorder.follow(r.session, r.config.Profile); err != nil {
		return err
	}
	r.hasInput = task.HasInput || len(task.Files) > 0

	r.resuming = task.isEmpty() || !r.session.IsEmpty() && r.session.IsAtWorkOn(task.digest())
	if !r.resuming {
		return nil
	}
	if r.session.Task() == nil {
		return Errorf(CodeUsage, "there is no task; give one as an argument or on stdin")
	}
	return r.keepsConditions()
}

func (t Task) isEmpty() bool { return strings.TrimSpace(t.Text) == "" && len(t.Files) == 0 }

// digest is the same for two tasks with the same text and files.
func (t Task) digest() string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, t.Text) // a hash takes all
	for _, file := range t.Files {
		fmt.Fprintf(hash, "\x00%d\x00", len(file.Data))
		hash.Write(file.Data)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// begin brings the session to the point where the loop can take it on. A new task is followed by note.
func (r *run) begin(task Task, note string) error {
	if err := r.carryOver(task); err != nil {
		return err
	}
	if err := r.settleOpenCalls(); err != nil {
		return err
	}
	if r.resuming {
		refusal := r.session.Refusal()
		r.result.calls = callTally{deniedAct: refusal.Change, denied: refusal.Call}
	} else if err := r.addTask(task, note); err != nil {
		return err
	}
	// A stored answer stands, unless this run has checks for it to pass, or a change to judge.
	hasChange := r.work != nil && !r.session.Change().IsEmpty()
	if stored, completed := r.session.Output(); completed && !r.config.judgeAnswers() && !hasChange {
		if mask := r.lostMask(stored.Text); mask != "" {
			return secretLost(mask)
		}
		r.result.Output = Output(stored)
	}
	return nil
}

func (r *run) addTask(task Task, note string) error {
	if lacks := r.carrier.takeNote(); lacks != "" {
		note += "\n\n" + lacks
	}
	digest := ""
	if task.Session != nil {
		digest = task.digest()
	}
	message := &llm.Message{Role: llm.RoleUser, Text: task.Text + note, Files: task.Files, Shared: task.Shared}
	return r.session.AddTask(message, digest, r.config.conditions(r.workspace))
}

// settleOpenCalls gives a result to the calls of an earlier run that will not
// run now: one that started never runs again, and a new task drops the rest.
func (r *run) settleOpenCalls() error {
	for _, call := range r.session.OpenCalls() {
		result := llm.ToolResult{CallID: call.ID, Name: call.Name, Text: notRun, IsError: true}
		if r.session.Started(call.ID) {
			result.Text = outcomeUnknown
			if r.carrier != nil {
				result.Text += " What it did to files here may be gone."
			}
			r.events.warn(CodeOutcomeUnknown, fmt.Sprintf("the call %s of %s was interrupted and may have taken effect; it is not run again", call.ID, call.Name))
		} else if r.resuming {
			continue
		}
		if err := r.session.AddResult(result, nil, session.Refusal{}, nil); err != nil {
			return err
		}
	}
	return nil
}
