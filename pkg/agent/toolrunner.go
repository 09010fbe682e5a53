package agent

import (
	"context"
	"encoding/json"
	"errors"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// maxParallelCalls keeps one reply from using up the process's descriptors.
const maxParallelCalls = 32

// A toolRunner runs the tool calls of one reply. Each call has a goroutine of its own,
// and everything else happens on the goroutine that called run.
type toolRunner struct {
	tools         *tools.Set
	workspace     *workspace.Workspace
	session       *session.Session
	saver         *changeSaver // may be nil
	events        *emitter
	step          *activeStep
	stuck         *stuckDetector
	model         llm.Model // the model that will read the results
	ownTools      []llm.Tool
	stepLimitNote string // is added to the last result
	cancelRun     context.CancelCauseFunc

	// afterCall is told how a call ended, and returns what to add to its result.
	afterCall func(llm.ToolCall, tools.Result) (hint string)
	// denials returns those that keep the task from completing, to be stored with each result.
	denials func() session.Denials
	// onChild gets the events of the runs that a call starts.
	onChild func(name, callID string, event Event)

	runEnded   <-chan struct{}
	history    []*llm.Message    // what the model had seen when it made the calls
	askedAs    map[string]string // by call id, the name that the model used and its result must repeat
	callbacks  chan func()       // from the calls' goroutines
	running    int               // calls that have started and not ended
	unfinished int               // calls that have not ended, started or not
	err        error             // the first failure to store a call or its result
}

// run runs the open calls in order: the read-only ones side by side, the others
// alone. After an interruption it starts no more, and waits for the rest.
func (t *toolRunner) run(runCtx context.Context) error {
	t.runEnded = runCtx.Done()
	t.history = t.session.Messages()
	t.callbacks = make(chan func())
	queue := t.resolveOpenCalls()
	t.unfinished = len(queue)

	ctx, cancel := context.WithCancel(runCtx)
	defer func() { // calls are still running here only if the reader has panicked
		cancel()
		for t.running > 0 {
			t.events.dropReader()
			t.runNextCallback()
		}
	}()

	exclusive := false // the call that started last must run alone
	for {
		mayStart := len(queue) > 0 && ctx.Err() == nil
		switch {
		case mayStart && t.hasRoomFor(queue[0], exclusive):
			exclusive = !t.tools.ReadOnly(queue[0].Name)
			t.start(ctx, queue[0])
			queue = queue[1:]
		case t.running > 0:
			t.runNextCallback()
		case t.err != nil:
			return t.err
		default:
			return interruption(runCtx)
		}
		if t.err != nil {
			cancel()
		}
	}
}

func (t *toolRunner) resolveOpenCalls() []llm.ToolCall {
	calls := t.session.OpenCalls()
	t.askedAs = map[string]string{}
	for i, call := range calls {
		t.askedAs[call.ID] = call.Name
		calls[i] = t.tools.Resolve(call)
	}
	return calls
}

func (t *toolRunner) hasRoomFor(call llm.ToolCall, exclusive bool) bool {
	if t.running == 0 {
		return true
	}
	return !exclusive && t.running < maxParallelCalls && t.tools.ReadOnly(call.Name)
}

func (t *toolRunner) runNextCallback() {
	callback := <-t.callbacks
	callback()
}

// start sends the *ToolStart, and runs the call on a new goroutine unless a hook denies it.
func (t *toolRunner) start(ctx context.Context, call llm.ToolCall) {
	call.Arguments = t.tools.Mend(call.Name, call.Arguments) // hooks must see what the tool will get
	input := inputOf(call)
	index := len(t.step.ToolCalls)
	t.step.ToolCalls = append(t.step.ToolCalls, ToolCall{CallID: call.ID, ToolName: call.Name, Input: shortInput(input)})
	hookErr := t.events.send(&ToolStart{CallID: call.ID, ToolName: call.Name, Input: input})

	t.running++
	go func() {
		box := &mailbox{callbacks: t.callbacks}
		var result tools.Result
		switch {
		case hasTool(t.ownTools, call.Name):
			result = callOwnTool(call, t.workspace)
		case hookErr != nil && ctx.Err() == nil:
			result.Code = tools.CodeDenied
			result.Text = clip.String(t.workspace.Secrets().Mask(hookErr.Error()))
		default:
			result = t.call(ctx, call, box)
		}
		box.close(func() {
			t.running--
			t.stuck.addCall(call, result)
			result.Text += t.afterCall(call, result)
			t.end(ctx, &t.step.ToolCalls[index], result)
		})
	}()
}

// call runs on a goroutine of its own, and so changes t only through box.
func (t *toolRunner) call(ctx context.Context, call llm.ToolCall, box *mailbox) tools.Result {
	live := &liveOutput{send: func(text string) {
		box.post(func() { t.events.emit(&ToolOutput{CallID: call.ID, ToolName: call.Name, Output: text}) })
	}}
	defer live.flush()
	warn := func(code, message string) {
		box.post(func() { t.events.onWarning(code, message) })
	}
	return t.tools.Call(llm.WithWarnings(ctx, warn), tools.Call{
		ID:        call.ID,
		Name:      call.Name,
		Input:     json.RawMessage(call.Arguments),
		Workspace: t.workspace,
		Progress:  live,
		Warn:      warn,
		RunEnded:  t.runEnded,
		Recall:    t.session.Recall,
		Quotes:    func(text string) bool { return quotes(t.history, text) },
		Child: func(name string, event tools.Event) {
			if event, ok := event.(Event); ok {
				box.post(func() { t.onChild(name, call.ID, event) })
			}
		},
		Starting: func() error {
			stored := make(chan error, 1)
			box.post(func() { stored <- t.storeStart(call) })
			return <-stored
		},
	})
}

// storeStart notes in the session that a call may now take effect. It is called as late as
// possible: a call that is stopped earlier, in a hook or at a lock, can run when the session resumes.
func (t *toolRunner) storeStart(call llm.ToolCall) error {
	if t.err == nil && !t.saver.mayRepeat(t.tools.Effect(call.Name)) {
		t.err = t.session.StartCall(call.ID)
	}
	return t.err
}

func (t *toolRunner) keepFirst(err error) {
	if t.err == nil {
		t.err = err
	}
}

// end stores the result of a call, and sends its *ToolEnd.
func (t *toolRunner) end(ctx context.Context, call *ToolCall, result tools.Result) {
	result.Output = withoutUnsupportedFiles(t.model, result.Output)
	call.IsError = result.Code != ""
	call.Duration = result.Duration.Milliseconds()
	t.storeResult(ctx, call, result)
	t.events.emit(&ToolEnd{
		CallID:   call.CallID,
		ToolName: call.ToolName,
		Result:   result.Text,
		Duration: call.Duration,
		IsError:  call.IsError,
		Code:     result.Code,
	})
	if errors.Is(result.Err, tools.ErrServerLost) {
		t.cancelRun(Errorf(CodeMCP, "%w", result.Err))
	}
	if result.Code == tools.CodeDenied {
		t.events.warn(CodeDenied, denialOf(call.ToolName, result).String())
	}
}

func (t *toolRunner) storeResult(ctx context.Context, call *ToolCall, result tools.Result) {
	stored := llm.ToolResult{
		CallID:  call.CallID,
		Name:    t.askedAs[call.CallID],
		Text:    result.Text,
		Files:   result.Files,
		IsError: call.IsError,
	}
	t.unfinished--
	if t.unfinished == 0 {
		// Notes go at the end of a step's last result, as some servers refuse a user's message after a tool's.
		stored.Text += t.stuck.endStep() + t.stepLimitNote
	}
	if t.err != nil && !t.session.Started(call.CallID) {
		return // it did not run, and can when the session is resumed
	}
	if result.Code == tools.CodeCancelled && t.runHasEnded() {
		return // it stays open: if it had started, its outcome is as unknown as after a kill
	}
	changed := t.saver.afterCall(ctx, t.tools.Effect(call.ToolName))
	t.keepFirst(t.session.AddResult(stored, result.Notes, t.denials(), changed))
}

func (t *toolRunner) runHasEnded() bool {
	select {
	case <-t.runEnded:
		return true
	default:
		return false
	}
}
