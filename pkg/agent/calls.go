package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

// maxParallelCalls keeps one reply from using up the process's descriptors.
const maxParallelCalls = 32

// A progress is what a running call sends to the loop: output, or its result.
type progress struct {
	index    int // in the step's ToolCalls
	output   string
	result   *tools.Result
	duration time.Duration
}

// runCalls runs the open calls in order: the read-only ones side by side, the
// others alone. After an interruption it starts no more, and waits for the rest.
func (r *run) runCalls() (err error) {
	ctx, cancel := context.WithCancel(r.ctx)
	reports := make(chan progress)
	running := 0
	defer func() { // does work only if the reader panics
		cancel()
		for running > 0 {
			if (<-reports).result != nil {
				running--
			}
		}
	}()

	queue, alone := r.session.openCalls(), false
	for running > 0 || len(queue) > 0 && ctx.Err() == nil {
		if len(queue) > 0 && ctx.Err() == nil &&
			(running == 0 || running < maxParallelCalls && !alone && r.tools.ReadOnly(queue[0].Name)) {
			if err = r.startCall(ctx, queue[0], reports); err == nil {
				running++
			}
			alone, queue = !r.tools.ReadOnly(queue[0].Name), queue[1:]
		} else if report := <-reports; report.result == nil {
			call := r.current.ToolCalls[report.index]
			r.emit(&ToolOutput{CallID: call.CallID, ToolName: call.ToolName, Output: report.output})
		} else {
			running--
			err = cmp.Or(err, r.endCall(report))
		}
		if err != nil {
			cancel()
		}
	}
	return cmp.Or(err, interruption(r.ctx))
}

func (r *run) startCall(ctx context.Context, call llm.ToolCall, reports chan<- progress) error {
	if err := r.session.store(record{Kind: recordCall, CallID: call.ID}); err != nil {
		return err
	}
	index, input := len(r.current.ToolCalls), inputOf(call)
	r.current.ToolCalls = append(r.current.ToolCalls, ToolCall{CallID: call.ID, ToolName: call.Name, Input: input})
	veto := r.deliver(&ToolStart{CallID: call.ID, ToolName: call.Name, Input: input})

	go func() {
		started := time.Now()
		var result tools.Result
		if veto != nil && ctx.Err() == nil {
			result = tools.Result{Code: tools.CodeDenied, Text: clip.String(veto.Error())}
		} else {
			live := &liveOutput{send: func(text string) { reports <- progress{index: index, output: text} }}
			result = r.tools.Call(ctx, call.Name, call.Arguments, live)
			live.close()
		}
		reports <- progress{index: index, result: &result, duration: time.Since(started)}
	}()
	return nil
}

func (r *run) endCall(report progress) (err error) {
	call, result := &r.current.ToolCalls[report.index], report.result
	call.IsError, call.Duration = result.Code != "", report.duration.Milliseconds()
	if call.IsError {
		r.result.ToolErrors++
	}
	// A cancelled call stays open: its outcome is as unknown as after a kill.
	if result.Code != tools.CodeCancelled || r.ctx.Err() == nil {
		err = r.session.store(record{Kind: recordResult, Result: &llm.ToolResult{
			CallID: call.CallID, Name: call.ToolName, Text: result.Text, IsError: call.IsError,
		}})
	}
	r.emit(&ToolEnd{
		CallID: call.CallID, ToolName: call.ToolName,
		Result: result.Text, Duration: call.Duration, IsError: call.IsError, Code: result.Code,
	})
	if result.Code == tools.CodeDenied {
		reason, _, _ := strings.Cut(result.Text, "\n")
		r.warn(CodeDenied, fmt.Sprintf("a call of %s was denied: %.300s", call.ToolName, reason))
	}
	return err
}

func inputOf(call llm.ToolCall) json.RawMessage {
	input, err := compactJSON(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if err != nil {
		input, _ = marshal(call.Arguments) // a string always encodes
	}
	return input
}
