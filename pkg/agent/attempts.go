package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"agentctl/pkg/change"
	"agentctl/pkg/x/option"
)

const maxAttempts = 100

// newAttemptAgent returns the agent that makes each of c's attempts.
func newAttemptAgent(c Config) (*Agent, error) {
	switch name := option.Attempts.String(); {
	case c.Attempts < 0 || c.Attempts > maxAttempts:
		return nil, Errorf(CodeUsage, "%s cannot be %d; give 1 to %d", name, c.Attempts, maxAttempts)
	case !c.checksAnswers():
		return nil, Errorf(CodeUsage, "%s needs a check to choose by; add %s, %s or %s",
			name, option.Until, option.Assert, option.Schema)
	case c.Apply == ApplyLive:
		return nil, Errorf(CodeUsage, "%s works in private copies; drop %s", name, option.Apply.With(string(ApplyLive)))
	case c.Attempts > 1 && c.mayAct() && !c.Writes():
		return nil, Errorf(CodeUsage, "a tool is not marked read-only, and every attempt would use it in the workspace itself; "+
			"add %s to give each a private copy, or deny it", option.Apply.With(string(ApplyOnSuccess)))
	}
	return New(c.forChild())
}

// An attempt is the link from a child run to the parent that decides whether its change is delivered.
type attempt struct {
	parentID string // the change is stored under this id
	baseline *change.Baseline
	// isPassedOn, if set, reports whether another model starts afresh after this failure.
	isPassedOn func(failure error) bool
	// awaitChoice is called once the child has passed its checks, and waits until the parent
	// has chosen. An error ends the child without a delivery.
	awaitChoice func(ctx context.Context, changed bool) error
}

// passesTaskOn reports whether another model takes the task after this failure. a may be nil.
func (a *attempt) passesTaskOn(failure error) bool {
	return a != nil && a.isPassedOn != nil && a.isPassedOn(failure)
}

// An attemptSet is the attempts of one run. Only that run's goroutine uses it.
type attemptSet struct {
	baseline *change.Baseline // shared by all
	all      []*attemptState
	passed   []*attemptState // in the order in which they passed their checks
	winner   *attemptState
}

// An attemptState is what a parent knows of one of its attempts.
type attemptState struct {
	name    string
	session *Session
	cancel  context.CancelCauseFunc
	chosen  chan struct{} // closed if it wins

	passed  bool
	changed bool
	result  *Result // nil until it has ended
}

func (a *attemptState) isRunning() bool { return a.result == nil }

// runAttempts runs the attempts side by side, and takes over the result of the best.
func (p parentRun) runAttempts(task Task, baseline *change.Baseline) error {
	conversation := cmp.Or(task.Session, new(Session))
	if conversation.inner().IsOnDisk() {
		return Errorf(CodeUsage, "a session would remember changes that an attempt never delivered; drop %s or %s",
			option.Session, option.Attempts)
	}
	set := attemptSet{baseline: baseline}
	callbacks := make(chan func()) // from the attempts' goroutines, to be run on this one
	for i := range p.config.Attempts {
		state := &attemptState{name: fmt.Sprint("attempt-", i+1), session: conversation.Fork(), chosen: make(chan struct{})}
		set.all = append(set.all, state)
		p.startAttempt(state, &set, task, callbacks)
	}
	defer func() { // attempts are still running here only if the reader has panicked
		for set.isRunning() {
			p.cancel(nil)
			p.events.dropReader()
			callback := <-callbacks
			callback()
		}
	}()
	for set.isRunning() {
		callback := <-callbacks
		callback()
		set.decide()
	}

	best := set.best()
	*conversation = *best.session
	p.adopt(best.result, conversation)
	if set.winner != nil {
		return best.result.Err()
	}
	failure := Errorf(best.result.Code, "no attempt passed; %s: %w", best.name, best.result.Err())
	return p.events.firstError(failure, p.passPatchOn(task))
}

func (p parentRun) startAttempt(state *attemptState, set *attemptSet, task Task, callbacks chan<- func()) {
	ctx, cancel := context.WithCancelCause(p.ctx)
	state.cancel = cancel
	awaitChoice := func(ctx context.Context, changed bool) error {
		callbacks <- func() {
			state.passed = true
			state.changed = changed
			set.passed = append(set.passed, state)
		}
		select {
		case <-state.chosen:
		case <-ctx.Done():
		}
		return interruption(ctx)
	}
	task = p.childTask(task, state.session, &attempt{parentID: p.result.RunID, baseline: set.baseline, awaitChoice: awaitChoice})
	go func() {
		defer cancel(nil)
		result := p.childAgent.watch(ctx, task, func(event Event) {
			callbacks <- func() { p.emitChild(state.name, "", event) }
		})
		callbacks <- func() { state.result = result }
	}()
}

func (s *attemptSet) isRunning() bool { return slices.ContainsFunc(s.all, (*attemptState).isRunning) }

// decide lets the winner go on to deliver, and stops the others, as soon as there is a winner.
func (s *attemptSet) decide() {
	if s.winner != nil {
		return
	}
	s.winner = s.findWinner()
	if s.winner == nil {
		return
	}
	for _, state := range s.all {
		if state != s.winner {
			state.cancel(errOtherAttemptWon)
		}
	}
	close(s.winner.chosen)
}

// findWinner returns the first attempt that passed with a change. One that passed without
// a change wins only when no other is still at work. Until then the result is nil.
func (s *attemptSet) findWinner() *attemptState {
	for _, state := range s.passed {
		if state.changed {
			return state
		}
	}
	isAtWork := func(state *attemptState) bool { return state.isRunning() && !state.passed }
	if len(s.passed) == 0 || slices.ContainsFunc(s.all, isAtWork) {
		return nil
	}
	return s.passed[0]
}

// best returns the winner, or else the attempt whose failure says most about the task.
func (s *attemptSet) best() *attemptState {
	if s.winner != nil {
		return s.winner
	}
	return slices.MaxFunc(s.all, func(a, b *attemptState) int { return failureRank(a.result) - failureRank(b.result) })
}

// failureRank is higher for a failure that says more. Each test outweighs all that follow it.
func failureRank(result *Result) (rank int) {
	if !result.Code.Temporary() {
		rank += 4
	}
	if result.Status == StatusCheckFailed {
		rank += 2
	}
	if len(result.Changes) > 0 {
		rank++
	}
	return rank
}

// errOtherAttemptWon is why the attempts that did not win are stopped.
var errOtherAttemptWon = &Error{Code: CodeCancelled, Message: "another attempt won"}
