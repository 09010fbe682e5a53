package agent

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// loop takes steps until an answer has passed its checks.
func (r *run) loop(task Task) error {
	for _, warning := range task.Warnings {
		r.warn(warning.Code, warning.Warning)
	}
	if r.attempter != nil {
		return r.runAttempts(task)
	}
	if err := r.begin(task); err != nil {
		return err
	}
	r.brief()
	var err error
	for err == nil && r.result.Output == (Output{}) {
		err = r.step()
	}
	if err := cmp.Or(r.lastLook(err), interruption(r.ctx)); err != nil {
		return err
	}
	return r.session.complete(r.result.Output)
}

// step makes one model call and acts on the reply. A resumed run may find the
// reply already in the session.
func (r *run) step() error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	defer r.openStep()()

	if r.session.openReply() == nil {
		if err := r.ask(); errors.Is(err, errStepVoid) {
			return nil
		} else if err != nil {
			return err
		}
	}
	switch reply := r.session.openReply(); {
	case reply == nil: // the provider paused its turn
		return r.mayContinue()
	case len(reply.Calls) > 0:
		r.current.StopReason = llm.StopToolCalls
		if err := r.mayContinue(); err != nil {
			return cmp.Or(r.gaveUp(reply.Calls), err)
		}
		r.unparsedCalls = 0
		return cmp.Or(r.runCalls(), r.gaveUp(reply.Calls), r.checkStuck(reply.Calls))
	default:
		r.current.StopReason = llm.StopEnd
		return r.check(r.session.answer())
	}
}

// ask gets a reply and stores it, if it is one that the run can go on from.
func (r *run) ask() error {
	reply, err := r.converse()
	if (failedWith(err, llm.CodeBadRequest) || failedWith(err, llm.CodeContextOverflow)) && r.session.unanswered() {
		return cmp.Or(r.session.store(record{Kind: recordRejected}), err)
	} else if err != nil {
		return err
	}
	r.replies++
	r.current.StopReason = reply.Stop
	if strings.TrimSpace(reply.Message.Text) != "" {
		r.result.LastText = reply.Message.Text
	}
	switch {
	case reply.Stop == llm.StopLength:
		return Errorf(CodeMaxTokens, "the reply was cut off at its length limit; raise %s or ask for less", option.Name("MaxTokens"))
	case reply.Stop == llm.StopRefusal:
		return Errorf(CodeRefused, "the model refused to answer; reword the task")
	case reply.Stop == llm.StopEnd && !reply.Paused && strings.TrimSpace(reply.Message.Text) == "":
		return r.retryEmpty(reply)
	}
	r.emptyReplies = 0
	return r.session.store(record{Kind: recordReply, Message: reply.Message, Paused: reply.Paused})
}

// mayContinue reports whether the limits allow one more model call.
func (r *run) mayContinue() error {
	if r.replies >= r.config.MaxSteps {
		if r.untilSaid != "" {
			return Errorf(CodeUntil, "%s still fails after %d steps (%s); mend that, or raise %s",
				option.Name("Until"), r.replies, r.untilSaid, option.Name("MaxSteps"))
		}
		return Errorf(CodeMaxSteps, "no answer after %d steps; raise %s", r.replies, option.Name("MaxSteps"))
	}
	return r.budget.overdrawn()
}

func (r *run) openStep() (closeStep func()) {
	r.stepStarted, r.stepSpent = time.Now(), ledger{}
	r.current = &Step{
		Index: len(r.result.Steps), StartedAt: r.stepStarted.UnixMilli(),
		Model: r.model().Name, StopReason: llm.StopError, ToolCalls: []ToolCall{},
	}
	r.emit(&StepStart{})
	return func() {
		step := r.current
		step.Duration, step.Spend = time.Since(r.stepStarted).Milliseconds(), r.stepSpent.total()
		r.result.Steps = append(r.result.Steps, *step)
		r.current = nil
		r.emit(&StepEnd{Header: Header{StepIndex: &step.Index}, Step: *step})
	}
}
