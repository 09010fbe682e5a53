package agent

import (
	"context"
	"slices"
	"strings"

	"agentctl/pkg/x/option"
)

// An emitter sends the events and warnings of one run to its reader and its hooks.
// Only the reader's goroutine uses it.
type emitter struct {
	runID    string
	yield    func(Event) bool // nil once the reader has left
	hooks    []Hook
	hookCtx  context.Context
	failOn   []Code
	recorder *recorder // nil unless the run is kept
	// remasker returns a replacer that masks again the secrets restored so far, or nil.
	remasker func() *strings.Replacer
	// cancelRun is called when the reader leaves, or a warning is one of failOn.
	cancelRun context.CancelCauseFunc

	stepIndex       *int // nil between steps
	warnings        int
	sandboxWarnings []string // those already sent
}

// emit sends an event, and warns if a hook fails on it.
func (e *emitter) emit(event Event) {
	err := e.send(event)
	if err == nil {
		return
	}
	if warning, ok := event.(*Warning); ok && warning.Code == CodeHook {
		return // one more warning would fail the same way
	}
	e.warn(CodeHook, "the hook on "+event.Type()+" failed: "+err.Error())
}

// send gives an event to the reader and the hooks, and returns the first hook's error.
func (e *emitter) send(event Event) (hookErr error) {
	head := event.Head()
	head.EventType = event.Type()
	head.RunID = e.runID
	if e.stepIndex != nil {
		head.StepIndex = e.stepIndex
	}
	head.remasker = e.remasker()
	e.recorder.add(event)
	if e.yield != nil && !e.yield(event) {
		e.dropReader()
		if _, last := event.(*Done); !last {
			e.cancelRun(nil)
		}
	}
	for _, hook := range e.hooks {
		err := hook(e.hookCtx, event)
		if hookErr == nil {
			hookErr = err
		}
	}
	return hookErr
}

// dropReader sends later events to the hooks alone.
func (e *emitter) dropReader() { e.yield = nil }

func (e *emitter) warn(code Code, message string) {
	e.warnings++
	e.emit(&Warning{Warning: message, Code: code})
	e.failIfListed(code, message)
}

// onWarning is warn for providers, tools and checks, whose codes are plain strings.
func (e *emitter) onWarning(code, message string) {
	if Code(code) == CodeSandbox { // send each once: every run of a check would repeat it
		if slices.Contains(e.sandboxWarnings, message) {
			return
		}
		e.sandboxWarnings = append(e.sandboxWarnings, message)
	}
	e.warn(Code(code), message)
}

// failIfListed ends the run if Checks.FailOn names code.
func (e *emitter) failIfListed(code Code, cause string) {
	if slices.Contains(e.failOn, code) {
		e.cancelRun(Errorf(code, "stopped by %s: %s", option.FailOn.With(string(code)), cause))
	}
}

// firstError returns the first error that is not nil. If both are errors, it warns of the second.
func (e *emitter) firstError(first, second error) error {
	if first == nil {
		return second
	}
	if second != nil {
		e.warn(CodeDelivery, second.Error())
	}
	return first
}
