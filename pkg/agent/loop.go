package agent

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// loop takes steps until an answer has passed its checks.
func (r *run) loop(task Task) error {
	for _, warning := range task.Warnings {
		r.events.warn(warning.Code, warning.Warning)
	}
	if r.attempter == nil {
		task = r.maskInputs(task)
		if err := r.prepare(task); err != nil {
			return err
		}
	}
	baseline, note, err := r.baseline()
	if err != nil {
		return err
	}
	if r.config.IfFailing && baseline != nil && baseline.Passed() {
		r.work.isSkipped = true
		r.result.Evidence = r.work.Evidence()
		return nil
	}
	if r.ladder != nil {
		return r.climb(task, baseline)
	}
	if r.attempter != nil {
		return r.runAttempts(task, baseline)
	}
	earlier := r.session.Messages()
	if err := r.begin(task, note); err != nil {
		return err
	}
	r.brief()
	r.conversation = r.newConversation()
	for r.result.Output == (Output{}) {
		if err := r.step(); err != nil {
			return err
		}
	}
	if err := interruption(r.ctx); err != nil {
		return err
	}
	r.warnOfLostSecrets(earlier)
	return nil
}

func (r *run) newConversation() *conversation {
	base := r.request
	base.Tools = slices.Concat(base.Tools, r.ownTools())
	return &conversation{
		session:   r.session,
		caller:    r.caller,
		events:    r.events,
		base:      base,
		facts:     r.facts,
		callIDs:   callIDsIn(r.session.Messages()),
		rawDeltas: r.config.RawDeltas,
		vault:     r.vault,
	}
}

// step makes one model call and acts on the reply. A resumed run may find the
// reply already in the session.
func (r *run) step() error {
	if err := interruption(r.ctx); err != nil {
		return err
	}
	step := r.openStep()
	defer r.closeStep(step)

	if r.session.OpenReply() == nil {
		err := r.ask(step)
		if errors.Is(err, errStepVoid) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	switch reply := r.session.OpenReply(); {
	case reply == nil: // the provider paused its turn
		return r.mayContinue()
	case len(reply.Calls) > 0:
		step.StopReason = llm.StopToolCalls
		return r.actOnCalls(step, reply.Calls)
	default:
		step.StopReason = llm.StopEnd
		return r.check(r.restore(r.session.Answer()))
	}
}

// ask gets a reply and stores it, if it is one that the run can go on from.
func (r *run) ask(step *activeStep) error {
	reply, err := r.conversation.nextReply(r.ctx, step)
	r.events.recorder.noteSpend()
	if isRejection(err) && r.session.Unanswered() {
		if storeErr := r.session.RejectTask(); storeErr != nil {
			return storeErr
		}
	}
	if err != nil {
		return err
	}
	r.replies++
	step.StopReason = reply.Stop
	hasText := strings.TrimSpace(reply.Message.Text) != ""
	if hasText {
		r.result.LastText = reply.Message.Text
	}
	switch {
	case reply.Stop == llm.StopLength:
		return Errorf(CodeMaxTokens, "the reply was cut off at its length limit; raise %s or ask for less", option.MaxTokens)
	case reply.Stop == llm.StopRefusal:
		return Errorf(CodeRefused, "the model refused to answer; reword the task")
	case reply.Stop == llm.StopEnd && !reply.Paused && !hasText:
		return r.retryEmpty(step, reply)
	}
	r.emptyReplies = 0
	return r.session.AddReply(reply.Message, reply.Paused)
}

// retryEmpty voids a step whose reply holds nothing, while retries are left.
func (r *run) retryEmpty(step *activeStep, reply llm.Reply) error {
	const cause = "the model gave an empty answer"
	r.emptyReplies++
	textIsFinal := reply.Message.Text != "" && r.config.IrrevocableTokens
	if r.emptyReplies > r.config.Retries || textIsFinal {
		return Errorf(CodeEmptyAnswer, cause+"; try again, or use another model")
	}
	r.replies--
	step.StopReason = llm.StopError
	r.events.emit(&Retry{Attempt: r.emptyReplies, Error: cause, Code: CodeEmptyAnswer, Model: r.caller.model().Name})
	return errStepVoid
}

// actOnCalls runs a reply's calls, if the limits leave room for the model to read their results.
func (r *run) actOnCalls(step *activeStep, calls []llm.ToolCall) error {
	gaveUp := r.gaveUp(calls)
	reason, needsNoChange := r.reasonFor(noChangeName, calls)
	if err := r.mayContinue(); err != nil && (!needsNoChange || len(calls) > 1) {
		return cmp.Or(gaveUp, err) // the model's reason says more than the limit
	}
	r.unparsedCalls = 0
	if err := r.newToolRound(step).run(r.ctx); err != nil {
		return err
	}
	if gaveUp != nil {
		return gaveUp
	}
	if err := r.checkStuck(calls); err != nil || !needsNoChange {
		return err
	}
	return r.endWithoutChange(reason)
}

func (r *run) newToolRound(step *activeStep) *toolRound {
	return &toolRound{
		tools:     r.tools,
		workspace: r.workspace,
		session:   r.session,
		carrier:   r.carrier,
		events:    r.events,
		step:      step,
		progress:  &r.progress,
		model:     r.caller.model(),
		ownTools:  r.ownTools(),
		stepsNote: r.stepsNote(),
		cancelRun: r.cancel,

		afterCall: r.noteCall,
		refusal:   r.standingRefusal,
		onChild:   r.emitChild,
	}
}

// mayContinue reports whether the limits allow one more model call.
func (r *run) mayContinue() error {
	if r.replies >= r.maxSteps {
		if r.untilSaid != "" {
			return Errorf(CodeUntil, "%s still fails after %d steps (%s); mend that, or raise %s",
				option.Until, r.replies, r.untilSaid, option.MaxSteps)
		}
		return Errorf(CodeMaxSteps, "no answer after %d steps; raise %s", r.replies, option.MaxSteps)
	}
	return r.budget.Overdrawn()
}

func (r *run) openStep() *activeStep {
	index := len(r.result.Steps)
	step := startStep(index, r.caller.model().Name)
	r.events.stepIndex = &index
	r.events.emit(&StepStart{})
	return step
}

func (r *run) closeStep(active *activeStep) {
	step := active.end()
	r.result.Steps = append(r.result.Steps, step)
	for _, call := range step.ToolCalls {
		if call.IsError {
			r.result.ToolErrors++
		}
	}
	// A hook's failure on the StepEnd is a warning outside the step.
	header := Header{StepIndex: r.events.stepIndex}
	r.events.stepIndex = nil
	r.events.emit(&StepEnd{Header: header, Step: step})
}
