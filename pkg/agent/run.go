package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// hookGrace is how long hooks may take once a run has been interrupted.
const hookGrace = time.Second

// longestTitle counts characters.
const longestTitle = 1000

// A run is the state of one call of Stream. Only the reader's goroutine uses it.
type run struct {
	*Agent
	ctx     context.Context
	cancel  context.CancelCauseFunc
	hookCtx context.Context
	yield   func(Event) bool // nil once the reader has left

	workspace *workspace.Workspace // the private copy, if there is one
	work      *transaction
	budget    *Budget

	result      Result
	current     *Step // nil between steps
	stepStarted time.Time
	session     *Session
	callIDs     callIDs
	facts       string // the end of the system prompt

	models       []llm.Model // the one in use, then the fallbacks that are left
	failures     int         // of model calls, in a row
	emptyReplies int         // in a row
	replies      int
	// undercount is how far the estimate of the last request fell short.
	undercount int

	stepSpent     ledger
	budgetWarned  bool
	progress      progress
	hasInput      bool
	unparsedCalls int // in a row
	outgrown      outgrowth
	untilSaid     string // how the output of the last failed Until ended
	justLooked    bool   // for breaches, and no tool, check or put-back has come since
	schemaMisses  int    // in a row
}

// stream wraps work in the events that open and close every run.
func (a *Agent) stream(ctx context.Context, task Task, work func(*run) error) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		started := time.Now()
		r := &run{Agent: a, yield: yield, models: a.config.models()}
		r.result = Result{RunID: newRunID(), Steps: []Step{}, Children: []ChildResult{}, Denied: []Denial{}, Labels: a.config.Labels}
		r.workspace = cmp.Or(task.Workspace, workspace.FromContext(ctx), &a.nowhere)
		r.budget = cmp.Or(task.Budget, budgetOf(ctx)).forRun(a.config.Limits)
		defer func() { r.budget.endRun(r.result.Status == StatusCompleted) }()
		defer r.deriveContexts(ctx)()

		defer r.closeTransaction()
		unopened := r.openTransaction(task)
		instructions, err := r.instruct()
		names := make([]string, len(r.config.Tools))
		for i, tool := range r.config.Tools {
			names[i] = tool.Name
		}
		r.emit(&RunStart{
			Version: EventsVersion, StartedAt: started.UnixMilli(),
			Provider: r.model().Vendor, Model: r.model().Name, Tools: names,
			Task: fmt.Sprintf("%.*s", longestTitle, task.Title), Workspace: cmp.Or(r.workspace.Original().Dir(), a.config.Folder),
			Labels: a.config.Labels, ProgramVersion: a.config.Version,
			Instructions: instructions.Files,
		})
		r.reportRecovery()
		for _, warning := range instructions.Warnings {
			r.warn(CodeInstructions, warning)
		}
		if err = cmp.Or(unopened, err, r.takeTurn()); err == nil {
			err = r.settle(task, work(r))
		}
		r.closeTransaction()
		r.finish(err, started)
	}
}

func (r *run) deriveContexts(parent context.Context) (release func()) {
	parent = context.WithValue(workspace.NewContext(parent, r.workspace), budgetKey{}, r.budget)
	parent = secret.NewContext(parent, r.workspace.Secrets())
	stopTimer := func() {}
	if r.config.Timeout > 0 {
		parent, stopTimer = context.WithTimeout(parent, r.config.Timeout)
	}
	r.ctx, r.cancel = context.WithCancelCause(parent)
	r.ctx = llm.WithWarnings(r.ctx, func(code, message string) { r.warn(Code(code), message) })

	// Hooks outlast the run a little, so that they also see how it ended.
	hookCtx, stopHooks := context.WithCancel(context.WithoutCancel(parent))
	r.hookCtx = hookCtx
	disarm := context.AfterFunc(r.ctx, func() { time.AfterFunc(hookGrace, stopHooks) })

	return func() {
		disarm()
		stopHooks()
		r.cancel(nil)
		stopTimer()
	}
}

func (r *run) finish(err error, started time.Time) {
	if cause := interruption(r.ctx); err != nil && cause != nil {
		err = cause // whatever else failed, failed because of it
	}
	r.result.Status = StatusCompleted
	r.result.Model = cmp.Or(r.result.Model, r.model().Name) // an attempt's comes first
	r.result.Spend = r.budget.spend()
	r.result.Duration = time.Since(started).Milliseconds()
	if err == nil {
		r.result.LastText = ""
	} else {
		failure := classify(err)
		r.result.Status, r.result.Code = failure.Code.Status(), failure.Code
		r.result.Error, r.result.Output, r.result.cause = Reason(failure.Message), Output{}, failure
		_ = r.deliver(&Failure{Error: failure.Message, Code: failure.Code}) // no warning may follow
	}
	result := r.result // a copy, so that keeping it does not keep the history
	_ = r.deliver(&Done{Result: &result})
}

func (r *run) model() llm.Model { return r.models[0] }

// deliver gives an event to the reader and the hooks, and returns the first
// hook's error.
func (r *run) deliver(event Event) (hookErr error) {
	head := event.Head()
	head.EventType, head.RunID = event.Type(), r.result.RunID
	if r.current != nil {
		head.StepIndex = &r.current.Index
	}
	if r.yield != nil && !r.yield(event) {
		r.yield = nil
		if _, last := event.(*Done); !last {
			r.cancel(nil)
		}
	}
	for _, hook := range r.config.Hooks {
		if err := hook(r.hookCtx, event); hookErr == nil {
			hookErr = err
		}
	}
	return hookErr
}

func (r *run) emit(event Event) {
	err := r.deliver(event)
	if err == nil {
		return
	}
	if warning, ok := event.(*Warning); !ok || warning.Code != CodeHook {
		r.warn(CodeHook, "the hook on "+event.Type()+" failed: "+err.Error())
	}
}

func (r *run) warn(code Code, message string) {
	r.result.Warnings++
	r.emit(&Warning{Warning: message, Code: code})
	r.failOn(code, message)
}

func (r *run) failOn(code Code, cause string) {
	if slices.Contains(r.config.FailOn, code) {
		r.cancel(Errorf(code, "stopped by %s: %s", option.With("FailOn", string(code)), cause))
	}
}

func newRunID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return "run_" + hex.EncodeToString(id[:])
}
