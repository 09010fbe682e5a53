package agent

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
)

// A loop takes the steps of a task that has begun.
type loop struct {
	*runState
	conversation *conversation
	judge        *judge
	allowance    *allowance
	progress     progress
	emptyReplies int // in a row
}

// newLoop is told whether an earlier run of the task has delivered its change.
func newLoop(s *runState, isDelivered bool) *loop {
	l := &loop{runState: s, allowance: newAllowance(s.config, s.budget)}
	l.conversation = l.newConversation()
	l.judge = &judge{runState: s, allowance: l.allowance, progress: &l.progress, offered: l.conversation.base.Tools}
	l.judge.hearing.isDelivered = isDelivered
	return l
}

// untilAnswered takes steps until an answer has passed its checks.
func (l *loop) untilAnswered() error {
	for l.result.Output == (Output{}) {
		if err := l.step(); err != nil {
			return err
		}
	}
	return interruption(l.ctx)
}

func (l *loop) newConversation() *conversation {
	base := l.request
	base.Tools = slices.Concat(base.Tools, l.ownTools())
	return &conversation{
		session:   l.session,
		caller:    l.caller,
		events:    l.events,
		base:      base,
		facts:     briefing{l.runState, l.allowance.most}.text(),
		callIDs:   callIDsIn(l.session.Messages()),
		rawDeltas: l.config.RawDeltas,
		vault:     l.vault,
	}
}

// step makes one model call and acts on the reply. A resumed run may find the
// reply already in the session.
func (l *loop) step() error {
	if err := interruption(l.ctx); err != nil {
		return err
	}
	step := l.openStep()
	defer l.closeStep(step)

	if l.session.OpenReply() == nil {
		err := l.ask(step)
		if errors.Is(err, errStepVoid) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	switch reply := l.session.OpenReply(); {
	case reply == nil: // the provider paused its turn
		return l.allowance.mayContinue()
	case len(reply.Calls) > 0:
		step.StopReason = llm.StopToolCalls
		return l.actOnCalls(step, reply.Calls)
	default:
		step.StopReason = llm.StopEnd
		return l.judge.check(l.restore(l.session.Answer()))
	}
}

// ask gets a reply and stores it, if it is one that the run can go on from.
func (l *loop) ask(step *activeStep) error {
	reply, err := l.conversation.nextReply(l.ctx, step)
	l.events.recorder.noteSpend()
	if isRejection(err) && l.session.Unanswered() {
		if storeErr := l.session.RejectTask(); storeErr != nil {
			return storeErr
		}
	}
	if err != nil {
		return err
	}
	l.allowance.replies++
	step.StopReason = reply.Stop
	hasText := strings.TrimSpace(reply.Message.Text) != ""
	if hasText {
		l.result.LastText = reply.Message.Text
	}
	switch {
	case reply.Stop == llm.StopLength:
		return Errorf(CodeMaxTokens, "the reply was cut off at its length limit; raise %s or ask for less", option.MaxTokens)
	case reply.Stop == llm.StopRefusal:
		return Errorf(CodeRefused, "the model refused to answer; reword the task")
	case reply.Stop == llm.StopEnd && !reply.Paused && !hasText:
		return l.retryEmpty(step, reply)
	}
	l.emptyReplies = 0
	return l.session.AddReply(reply.Message, reply.Paused)
}

// retryEmpty voids a step whose reply holds nothing, while retries are left.
func (l *loop) retryEmpty(step *activeStep, reply llm.Reply) error {
	const cause = "the model gave an empty answer"
	l.emptyReplies++
	textIsFinal := reply.Message.Text != "" && l.config.IrrevocableTokens
	if l.emptyReplies > l.config.Retries || textIsFinal {
		return Errorf(CodeEmptyAnswer, cause+"; try again, or use another model")
	}
	l.allowance.replies--
	step.StopReason = llm.StopError
	l.events.emit(&Retry{Attempt: l.emptyReplies, Error: cause, Code: CodeEmptyAnswer, Model: l.caller.model().Name})
	return errStepVoid
}

// actOnCalls runs a reply's calls, if the limits leave room for the model to read their results.
func (l *loop) actOnCalls(step *activeStep, calls []llm.ToolCall) error {
	gaveUp := l.gaveUp(calls)
	reason, needsNoChange := l.reasonFor(noChangeName, calls)
	if err := l.allowance.mayContinue(); err != nil && (!needsNoChange || len(calls) > 1) {
		return cmp.Or(gaveUp, err) // the model's reason says more than the limit
	}
	l.judge.unparsedCalls = 0
	if err := l.newToolRound(step).run(l.ctx); err != nil {
		return err
	}
	if gaveUp != nil {
		return gaveUp
	}
	if err := l.progress.checkStuck(calls); err != nil || !needsNoChange {
		return err
	}
	return l.judge.endWithoutChange(reason)
}

func (l *loop) newToolRound(step *activeStep) *toolRound {
	return &toolRound{
		tools:     l.tools,
		workspace: l.workspace,
		session:   l.session,
		carrier:   l.carrier,
		events:    l.events,
		step:      step,
		progress:  &l.progress,
		model:     l.caller.model(),
		ownTools:  l.ownTools(),
		stepsNote: l.allowance.note(),
		cancelRun: l.cancel,

		afterCall: l.judge.noteCall,
		refusal:   l.judge.standingRefusal,
		onChild:   l.emitChild,
	}
}

func (l *loop) openStep() *activeStep {
	index := len(l.result.Steps)
	step := startStep(index, l.caller.model().Name)
	l.events.stepIndex = &index
	l.events.emit(&StepStart{})
	return step
}

func (l *loop) closeStep(active *activeStep) {
	step := active.end()
	l.result.Steps = append(l.result.Steps, step)
	for _, call := range step.ToolCalls {
		if call.IsError {
			l.result.ToolErrors++
		}
	}
	// A hook's failure on the StepEnd is a warning outside the step.
	header := Header{StepIndex: l.events.stepIndex}
	l.events.stepIndex = nil
	l.events.emit(&StepEnd{Header: header, Step: step})
}
