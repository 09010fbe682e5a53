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

// longestTitle counts characters.
const longestTitle = 1000

// A runState is what the parts of one run share. Only the reader's goroutine uses it.
type runState struct {
	*Agent
	ctx    context.Context
	cancel context.CancelCauseFunc

	events *emitter
	caller *modelCaller
	budget *budget.Budget

	workspace *workspace.Workspace // the checkout, in a writing run
	work      *work                // nil unless the run makes a change of its own
	session   *session.Session
	carrier   *carrier // nil unless a session outlasts the run's private copy
	hasInput  bool
	vault     *secret.Vault // the secrets of the task's input
	masks     knownMasks
	isNested  bool // in a tool call or a review, so that its answer is not the user's

	result Result
}

// A run is one call of Stream. It opens and closes the events, the change and the session.
// In between, a [loop] talks to the model, or a [delegation] has other runs do that.
type run struct {
	*runState
	resuming bool // the session's last task, and has no new one
	// isDelivered means that an earlier run of the task has delivered its change.
	isDelivered bool
	hasBegun    bool // the task is in the session
	// stopSharing ends the masking of the input's secrets in other texts.
	stopSharing func()
}

// stream wraps work in the events that open and close every run.
func (a *Agent) stream(ctx context.Context, task Task, work func(*run) error) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		started := time.Now()
		r := a.newRun(ctx, task, yield)
		defer func() { r.budget.EndRun(r.result.Status == StatusCompleted) }()
		release := r.deriveContexts(ctx)
		defer release()

		instructions, err := r.instruct()
		r.caller = r.newModelCaller()
		unkept := r.startRecord(task, started)
		defer r.events.recorder.close(nil) // it does work only if the reader panics
		r.announce(task, instructions, started)
		r.events.warnOfRecord(unkept)
		if err == nil {
			err = r.carryOut(task, work)
		}
		r.events.warnOfRecord(r.events.recorder.flush())
		r.finish(err, started)
	}
}

// carryOut calls work with the run's change open, and then settles that.
func (r *run) carryOut(task Task, work func(*run) error) error {
	defer r.endWork() //nolint:errcheck // it does work only after a failure, or if the reader panics
	if err := r.config.Prepare(r.ctx, r.workspace); err != nil && r.tools != nil {
		return err
	}
	if err := r.beginWork(task); err != nil {
		return err
	}
	defer func() { r.stopSharing() }()
	outcome := work(r)
	switch {
	case r.work != nil && r.attempter == nil:
		outcome = r.work.settle(r.ctx, task, &r.result, outcome)
	case outcome == nil && task.attempt != nil:
		outcome = task.attempt.hold(r.ctx, true) // the answer is all its work
	}
	outcome = r.closeSession(outcome)
	isLive := r.work != nil && r.work.IsLive()
	if err := r.endWork(); err != nil && isLive { // it could not be undone
		return r.events.either(outcome, err)
	}
	return outcome
}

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
		workspace: cmp.Or(task.Workspace, workspace.FromContext(ctx), &a.nowhere),
		budget:    own,
		result:    Result{RunID: id, Steps: []Step{}, Children: []ChildResult{}, Denied: []Denial{}, Labels: a.config.Labels},
	}}
	r.events.hider = r.hider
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

// announce sends the *RunStart, and the warnings that had to wait for it.
func (r *run) announce(task Task, instructions Instructions, started time.Time) {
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

func (r *run) finish(err error, started time.Time) {
	if cause := interruption(r.ctx); err != nil && cause != nil {
		err = cause // whatever else failed, failed because of it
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
	r.result.hider = r.hider()
	result := r.result // a copy, so that keeping it does not keep the history
	_ = r.events.send(&Done{Result: &result})
}

func newRunID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // documented never to fail
	return "run_" + hex.EncodeToString(id[:])
}
