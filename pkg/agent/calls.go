package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

// maxParallelCalls keeps one reply from using up the process's descriptors.
const maxParallelCalls = 32

// A round is the tool calls of one step, while they run.
type round struct {
	*run
	ctx        context.Context
	history    []*llm.Message // that the calls were made on
	errands    chan func()
	askedAs    map[string]string // by call id, the name that the model used and its result must repeat
	running    int
	unfinished int
	err        error // the first failure to store a call or its result
}

// runCalls runs the open calls in order: the read-only ones side by side, the
// others alone. After an interruption it starts no more, and waits for the rest.
func (r *run) runCalls() error {
	ctx, cancel := context.WithCancel(r.ctx)
	calls := &round{run: r, ctx: ctx, history: r.session.history(), errands: make(chan func()), askedAs: map[string]string{}}
	defer func() { // does work only if the reader panics
		cancel()
		for calls.running > 0 {
			r.yield = nil
			(<-calls.errands)()
		}
	}()

	queue, alone := r.session.openCalls(), false
	for i, call := range queue {
		calls.askedAs[call.ID], queue[i] = call.Name, r.tools.Resolve(call)
	}
	calls.unfinished = len(queue)
	for calls.running > 0 || len(queue) > 0 && ctx.Err() == nil {
		if len(queue) > 0 && ctx.Err() == nil &&
			(calls.running == 0 || calls.running < maxParallelCalls && !alone && r.tools.ReadOnly(queue[0].Name)) {
			calls.start(queue[0])
			alone, queue = !r.tools.ReadOnly(queue[0].Name), queue[1:]
		} else {
			(<-calls.errands)()
		}
		if calls.err != nil {
			cancel()
		}
	}
	return cmp.Or(calls.err, interruption(r.ctx))
}

func (c *round) start(call llm.ToolCall) {
	call.Arguments = c.tools.Mend(call.Name, call.Arguments) // hooks must judge what the tool will get
	index, input := len(c.current.ToolCalls), inputOf(call)
	c.current.ToolCalls = append(c.current.ToolCalls, ToolCall{CallID: call.ID, ToolName: call.Name, Input: shortInput(input)})
	veto := c.deliver(&ToolStart{CallID: call.ID, ToolName: call.Name, Input: input})

	c.running++
	go func() {
		box := &mailbox{errands: c.errands}
		var result tools.Result
		switch {
		case c.isGiveUp(call):
			result.Text = "The run ends here."
		case veto != nil && c.ctx.Err() == nil:
			result = tools.Result{Code: tools.CodeDenied, Output: tools.Text(clip.String(c.workspace.Secrets().Mask(veto.Error())))}
		default:
			result = c.call(call, box)
		}
		box.close(func() {
			c.running--
			c.progress.addCall(call, result)
			result.Text += c.noteCall(call, result)
			c.end(&c.current.ToolCalls[index], result)
		})
	}()
}

// call runs on a goroutine of its own, and so reaches the run only through box.
func (c *round) call(call llm.ToolCall, box *mailbox) tools.Result {
	live := &liveOutput{send: func(text string) {
		box.post(func() { c.emit(&ToolOutput{CallID: call.ID, ToolName: call.Name, Output: text}) })
	}}
	defer live.flush()
	ctx := llm.WithWarnings(c.ctx, func(code, message string) { box.post(func() { c.warn(Code(code), message) }) })
	return c.tools.Call(ctx, tools.Call{
		ID: call.ID, Name: call.Name, Input: json.RawMessage(call.Arguments), Workspace: c.workspace, Progress: live,
		Child: func(name string, event tools.Event) {
			if event, ok := event.(Event); ok {
				box.post(func() { c.emitChild(name, call.ID, event) })
			}
		},
		Recall: c.session.notes.recall, RunEnded: c.run.ctx.Done(),
		Quotes: func(text string) bool { return quotes(c.history, text) },
		// Only now is the call stored as started: one that is stopped in its hook
		// or while it waits for its turn can safely run when the session is resumed.
		Starting: func() error {
			stored := make(chan error, 1)
			box.post(func() {
				if !c.tools.ReadOnly(call.Name) {
					c.err = cmp.Or(c.err, c.beforeWriting())
				}
				if c.err != nil {
					stored <- c.err
					return
				}
				stored <- c.store(record{Kind: recordCall, CallID: call.ID})
			})
			return <-stored
		},
	})
}

func (c *round) store(change record) error {
	c.err = cmp.Or(c.err, c.session.store(change))
	return c.err
}

func (c *round) end(call *ToolCall, result tools.Result) {
	result.Output = onlyTakenBy(c.model(), result.Output)
	call.IsError, call.Duration = result.Code != "", result.Duration.Milliseconds()
	if call.IsError {
		c.result.ToolErrors++
	}
	// Notes ride on a step's last result, as some servers refuse a user's message after a tool's.
	text := result.Text
	if c.unfinished--; c.unfinished == 0 {
		text += c.progress.endStep() + c.stepsNote()
	}
	// A cancelled call stays open: if it had started, its outcome is as unknown as after a kill.
	unstored := c.err != nil && !c.session.started[call.CallID]
	if !unstored && (result.Code != tools.CodeCancelled || c.run.ctx.Err() == nil) {
		_ = c.store(record{Kind: recordResult, Notes: result.Notes, Refusal: c.standingRefusal(), Result: &llm.ToolResult{
			CallID: call.CallID, Name: c.askedAs[call.CallID], Text: text, Files: result.Files, IsError: call.IsError,
		}})
	}
	c.emit(&ToolEnd{
		CallID: call.CallID, ToolName: call.ToolName,
		Result: result.Text, Duration: call.Duration, IsError: call.IsError, Code: result.Code,
	})
	if errors.Is(result.Err, tools.ErrServerLost) {
		c.cancel(Errorf(CodeMCP, "%w", result.Err))
	}
	if result.Code == tools.CodeDenied {
		c.warn(CodeDenied, denialOf(call.ToolName, result).String())
	}
}

// onlyTakenBy puts a line of text in place of each file that model is known not to take.
func onlyTakenBy(model llm.Model, output tools.Output) tools.Output {
	output.Files = slices.DeleteFunc(slices.Clone(output.Files), func(file llm.File) bool {
		if !model.Takes(file.MediaType) {
			output.Text += fmt.Sprintf("\n[%q is not shown: this model does not take %s files]", file.Name, file.MediaType)
		}
		return !model.Takes(file.MediaType)
	})
	return output
}

func inputOf(call llm.ToolCall) json.RawMessage {
	input, err := compactJSON(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if err != nil || tooDeepToEmbed(input) {
		input, _ = marshal(call.Arguments) // a string always encodes
	}
	return input
}

// tooDeepToEmbed reports whether a reader would refuse the events around value:
// encoding/json stops at 10,000 levels.
func tooDeepToEmbed(value json.RawMessage) bool {
	const levels, around = 10_000, 100
	return bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) > levels-around &&
		!json.Valid(slices.Concat(bytes.Repeat([]byte("["), around), value, bytes.Repeat([]byte("]"), around)))
}
