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
	checker      *checker
	stepLimit    *stepLimit
	stuck        stuckDetector
	emptyReplies int // in a row
}

// newLoop returns the loop of a run. wasDelivered says that an earlier run of the task has delivered its change.
func newLoop(s *runState, wasDelivered bool) *loop {
	l := &loop{runState: s, stepLimit: newStepLimit(s.config, s.budget)}
	l.conversation = l.newConversation()
	l.checker = &checker{runState: s, stepLimit: l.stepLimit, stuck: &l.stuck, offered: l.conversation.base.Tools}
	l.checker.wasDelivered = wasDelivered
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
		facts:     runFacts{l.runState, l.stepLimit.maxReplies}.text(),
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
		return l.stepLimit.mayContinue()
	case len(reply.Calls) > 0:
		step.StopReason = llm.StopToolCalls
		return l.actOnCalls(step, reply.Calls)
	default:
		step.StopReason = llm.StopEnd
		return l.checker.check(l.restore(l.session.Answer()))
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
	l.stepLimit.replies++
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

// retryEmpty discards a step whose reply holds nothing, so that the next step asks again.
// It ends the run once the retries are used up.
func (l *loop) retryEmpty(step *activeStep, reply llm.Reply) error {
	const cause = "the model gave an empty answer"
	l.emptyReplies++
	textIsFinal := reply.Message.Text != "" && l.config.IrrevocableTokens
	if l.emptyReplies > l.config.Retries || textIsFinal {
		return Errorf(CodeEmptyAnswer, cause+"; try again, or use another model")
	}
	l.stepLimit.replies--
	step.StopReason = llm.StopError
	l.events.emit(&Retry{Attempt: l.emptyReplies, Error: cause, Code: CodeEmptyAnswer, Model: l.caller.model().Name})
	return errStepVoid
}

// actOnCalls runs a reply's calls, if the limits leave room for the model to read their results.
func (l *loop) actOnCalls(step *activeStep, calls []llm.ToolCall) error {
	gaveUp := l.gaveUp(calls)
	reason, needsNoChange := l.reasonFor(noChangeName, calls)
	isOnlyNoChange := needsNoChange && len(calls) == 1 // that is an answer, and needs no further step
	if err := l.stepLimit.mayContinue(); err != nil && !isOnlyNoChange {
		return cmp.Or(gaveUp, err) // the model's reason says more than the limit
	}
	l.checker.callsInText = 0
	if err := l.newToolRunner(step).run(l.ctx); err != nil {
		return err
	}
	if gaveUp != nil {
		return gaveUp
	}
	if err := l.stuck.checkStuck(calls); err != nil {
		return err
	}
	if needsNoChange {
		return l.checker.endWithoutChange(reason)
	}
	return nil
}

func (l *loop) newToolRunner(step *activeStep) *toolRunner {
	return &toolRunner{
		tools:         l.tools,
		workspace:     l.workspace,
		session:       l.session,
		saver:         l.saver,
		events:        l.events,
		step:          step,
		stuck:         &l.stuck,
		model:         l.caller.model(),
		ownTools:      l.ownTools(),
		stepLimitNote: l.stepLimit.note(),
		cancelRun:     l.cancel,

		afterCall: l.checker.noteCall,
		denials:   l.checker.storedDenials,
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
