package eventtest

import (
	"errors"
	"fmt"

	"agentctl/pkg/agent"
)

// A run is the state of one run, as far as its events have been read.
type run struct {
	started, inStep, done bool
	steps                 int             // how many have ended
	running               map[string]bool // by callId; false once the call has ended
	failure               *agent.Failure
}

func (r *run) add(event agent.Event) error {
	_, isStart := event.(*agent.RunStart)
	_, isDone := event.(*agent.Done)
	switch {
	case r.done:
		return errors.New("an event follows done")
	case isStart == r.started:
		return errors.New("run_start must come first, and once")
	case r.failure != nil && !isDone:
		return errors.New("only done may follow error")
	}
	r.started = true

	if _, ok := event.(*agent.StepStart); ok {
		if r.inStep {
			return errors.New("a step starts inside a step")
		}
		r.inStep = true
	}
	switch index := event.Head().StepIndex; {
	case r.inStep && (index == nil || *index != r.steps):
		return fmt.Errorf("step %d is open, but that is not the stepIndex", r.steps)
	case !r.inStep && index != nil:
		return errors.New("no step is open")
	}

	switch e := event.(type) {
	case *agent.ToolStart:
		if _, seen := r.running[e.CallID]; seen {
			return errors.New("the callId is not unique")
		}
		r.running[e.CallID] = true
	case *agent.ToolOutput:
		return r.mustBeRunning(e.CallID)
	case *agent.ToolEnd:
		err := r.mustBeRunning(e.CallID)
		r.running[e.CallID] = false
		return err
	case *agent.StepEnd:
		return r.endStep(e.Step)
	case *agent.Failure:
		r.failure = e
	case *agent.Done:
		return r.end(e)
	}
	return nil
}

func (r *run) mustBeRunning(callID string) error {
	if !r.running[callID] {
		return errors.New("the call is not running")
	}
	return nil
}

func (r *run) endStep(step agent.Step) error {
	for id, running := range r.running {
		if running {
			return fmt.Errorf("the call %s has no tool_end", id)
		}
	}
	if step.Index != r.steps {
		return errors.New("step.index is not the stepIndex")
	}
	r.inStep = false
	r.steps++
	return nil
}

func (r *run) end(done *agent.Done) error {
	r.done = true
	result := done.Result
	// A run whose attempts do the work has no steps, and reports those of one attempt.
	hasStepsOfChild := r.steps == 0 && len(result.Children) > 0
	stepsAgree := len(result.Steps) == r.steps || hasStepsOfChild
	switch {
	case r.inStep:
		return errors.New("a step has no step_end")
	case (r.failure == nil) != (result.Status == agent.StatusCompleted):
		return errors.New("error must come exactly when the run did not complete")
	case r.failure != nil && (r.failure.Code != result.Code || r.failure.Error != string(result.Error)):
		return errors.New("the result disagrees with the error event")
	case result.RunID != done.RunID || !stepsAgree:
		return errors.New("the result's runId or steps disagree with the events")
	}
	return nil
}
