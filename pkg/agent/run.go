package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"iter"
	"time"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/timeout"
)

// hookGrace is how long hooks may take once a run has been interrupted.
const hookGrace = time.Second

// A runState is what the parts of one run share. Only the reader's goroutine uses it.
type runState struct {
	*Agent
	ctx    context.Context
	cancel context.CancelCauseFunc

	events *emitter
	caller *modelCaller
	budget *budget.Budget

	workspace *workspace.Workspace // in a writing run, the checkout of its change
	change    *runChange           // nil unless the run makes a change of its own
	session   *session.Session
	saver     *changeSaver  // nil unless a session outlasts the run's private copy
	hasInput  bool          // the task came with data to work on
	vault     *secret.Vault // the secrets of the task's input
	masks     knownMasks
	isNested  bool // the run is inside a tool call or a review, so its answer is not for the user

	result Result
}

// A run is one call of Stream. It opens and closes the events, the change and the session.
// In between, a [loop] talks to the model, or a [parentRun] has child runs do that.
type run struct {
	*runState
	resuming bool // it goes on with the session's last task, and has no new one
	// wasDelivered means that an earlier run of the task has delivered its change.
	wasDelivered bool
	hasBegun     bool // the task is in the session
	// stopSharing stops the workspace from masking the input's secrets in the output of tools.
	stopSharing func()
}

// stream calls body between the events that open and close every run.
func (a *Agent) stream(ctx context.Context, task Task, body func(*run) error) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		started := time.Now()
		r := a.newRun(ctx, task, yield)
		defer func() { r.budget.EndRun(r.result.Status == StatusCompleted) }()
		release := r.deriveContexts(ctx)
		defer release()

		// Errors wait until the *RunStart is out, since that must be the first event.
		instructions, err := r.loadInstructions()
		r.caller = r.newModelCaller()
		recordErr := r.startRecord(task, started)
		defer r.events.recorder.close(nil) // the *Done closes it, unless the reader panics
		r.emitStart(task, instructions, started)
		r.events.warnOfRecord(recordErr)
		if err == nil {
			err = r.withChange(task, body)
		}
		r.events.warnOfRecord(r.events.recorder.flush())
		r.finish(err, started)
	}
}

// withChange begins the run's change, calls body, and then delivers or keeps the change.
func (r *run) withChange(task Task, body func(*run) error) error {
	defer r.closeChange() //nolint:errcheck // for an early return, or a panic of the reader
	if err := r.config.Prepare(r.ctx, r.workspace); err != nil && !r.isAborted() {
		return err
	}
	if err := r.beginChange(task); err != nil {
		return err
	}
	defer func() { r.stopSharing() }()
	err := body(r)
	switch {
	case r.change != nil && r.childAgent == nil:
		err = r.change.deliverOrKeep(r.ctx, task, &r.result, err)
	case err == nil && task.attempt != nil:
		err = task.attempt.awaitChoice(r.ctx, true) // without a change, the answer counts as its work
	}
	err = r.closeSession(err)

	isLive := r.change != nil && r.change.IsLive()
	closeErr := r.closeChange()
	if isLive { // without its record, a change made in place cannot be undone
		return r.events.firstError(err, closeErr)
	}
	return err
}

// isAborted reports whether the run comes from [Abort], and so only reports an error.
func (r *run) isAborted() bool { return r.tools == nil }

func (a *Agent) newRun(ctx context.Context, task Task, yield func(Event) bool) *run {
	id := newRunID()
	shared := task.Budget.inner()
	if shared == nil {
		shared = enclosingBudget(ctx)
	}
	own := a.config.budgetInside(shared)
	r := &run{runState: &runState{
		isNested:  task.attempt == nil && enclosingBudget(ctx) != nil,
		Agent:     a,
		events:    &emitter{runID: id, yield: yield, hooks: a.config.Hooks, failOn: a.config.FailOn},
		workspace: cmp.Or(task.Workspace, workspace.FromContext(ctx), &a.noFolder),
		budget:    own,
		result:    Result{RunID: id, Steps: []Step{}, Children: []ChildResult{}, Denied: []Denial{}, Labels: a.config.Labels},
	}}
	r.events.remasker = r.remasker
	r.stopSharing = func() {}
	return r
}

func (r *run) newModelCaller() *modelCaller {
	return &modelCaller{
		events:      r.events,
		budget:      r.budget,
		secrets:     r.workspace.Secrets(),
		maxRetries:  r.config.Retries,
		irrevocable: r.config.IrrevocableTokens,
		refusedCaps: &r.refusedCaps,
		models:      r.config.models(),
	}
}

// deriveContexts makes the contexts of the run and of its hooks.
func (r *run) deriveContexts(parent context.Context) (release func()) {
	parent = withEnclosingBudget(parent, r.budget)
	parent = workspace.NewContext(parent, r.workspace)
	stopTimer := func() {}
	if r.config.Timeout > 0 {
		parent, stopTimer = timeout.With(parent, r.config.Timeout, classify(context.DeadlineExceeded))
	}
	r.ctx, r.cancel = context.WithCancelCause(parent)
	r.ctx = llm.WithWarnings(r.ctx, r.events.onWarning)
	r.events.cancelRun = r.cancel

	// Hooks outlast the run a little, so that they also see how it ended.
	hookCtx, stopHooks := context.WithCancel(context.WithoutCancel(parent))
	r.events.hookCtx = hookCtx
	disarm := context.AfterFunc(r.ctx, func() { time.AfterFunc(hookGrace, stopHooks) })

	return func() {
		disarm()
		stopHooks()
		r.cancel(nil)
		stopTimer()
	}
}

// emitStart sends the *RunStart, and the warnings that had to wait for it.
func (r *run) emitStart(task Task, instructions Instructions, started time.Time) {
	names := make([]string, len(r.config.Tools))
	for i, tool := range r.config.Tools {
		names[i] = tool.Name
	}
	model := r.caller.model()
	r.events.emit(&RunStart{
		Version:        EventsVersion,
		StartedAt:      started.UnixMilli(),
		Provider:       model.Vendor,
		Model:          model.Name,
		Tools:          names,
		Task:           r.titleOf(task),
		Workspace:      cmp.Or(r.workspace.Original().Dir(), r.config.Folder),
		Labels:         r.config.Labels,
		ProgramVersion: r.config.Version,
		Instructions:   instructions.Files,
	})
	for _, warning := range instructions.Warnings {
		r.events.warn(CodeInstructions, warning)
	}
}

// finish completes the result, and sends the last events.
func (r *run) finish(err error, started time.Time) {
	if cause := interruption(r.ctx); err != nil && cause != nil {
		err = cause // the interruption caused any other failure
	}
	if r.result.Model == "" { // an adopted attempt has named its own
		r.result.Model = r.caller.model().Name
	}
	r.result.Warnings += r.events.warnings
	r.result.Spend = r.budget.Reported()
	r.result.Duration = time.Since(started).Milliseconds()
	if err == nil {
		r.result.Status = StatusCompleted
		r.result.LastText = ""
	} else {
		failure := classify(err)
		r.result.fail(failure)
		_ = r.events.send(&Failure{Error: failure.Message, Code: failure.Code}) // no warning may follow
	}
	r.result.remasker = r.remasker()
	result := r.result // a copy, so that keeping it does not keep the history
	_ = r.events.send(&Done{Result: &result})
}

func newRunID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return "run_" + hex.EncodeToString(id[:])
}
