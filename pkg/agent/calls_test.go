package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

func TestBadCallsGoBackToTheModel(t *testing.T) {
	script := llmtest.Script(llmtest.Calls(
		llm.ToolCall{Name: "nope", Arguments: "{}"},
		llm.ToolCall{Name: "echo", Arguments: `{"cut`},
		llm.ToolCall{Name: "echo"},
	), llmtest.Say("ok"))
	tr := run(t, agent.Config{Model: script.Model(), Tools: echo()}, hello)

	tr.wantAnswer(t, "ok")
	equal(t, "toolErrors", tr.ToolErrors, 2)
	for i, want := range []struct {
		input string
		code  tools.Code
	}{{`{}`, tools.CodeUnknownTool}, {`"{\"cut"`, tools.CodeInvalidInput}, {`{}`, ""}} {
		equal(t, "input", string(all[*agent.ToolStart](tr)[i].Input), want.input)
		equal(t, "code", all[*agent.ToolEnd](tr)[i].Code, want.code)
		equal(t, "isError", last(script.Requests()[1]).Results[i].IsError, want.code != "")
	}
}

func TestCallIDsAreUnique(t *testing.T) {
	call := func(id string) llm.ToolCall { return llm.ToolCall{ID: id, Name: "echo"} }
	script := llmtest.Script(llmtest.Calls(call("call_1"), call(""), call("call_1")), llmtest.Calls(call("call_1")), llmtest.Say("ok"))
	tr := run(t, agent.Config{Model: script.Model(), Tools: echo()}, hello)

	var started, sent []string
	for _, e := range all[*agent.ToolStart](tr) {
		started = append(started, e.CallID)
	}
	for _, message := range script.Requests()[2].Messages {
		for _, call := range message.Calls {
			sent = append(sent, call.ID)
		}
	}
	equal(t, "ids in events", fmt.Sprint(started), "[call_1 call_2 call_3 call_4]")
	equal(t, "ids sent back", fmt.Sprint(sent), fmt.Sprint(started))
}

func TestReadsRunTogetherAndWritesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nap := func(_ context.Context, input string) string {
			var seconds struct{ N time.Duration }
			equal(t, "error", json.Unmarshal([]byte(input), &seconds), nil)
			time.Sleep(seconds.N * time.Second)
			return input
		}
		read, write := tool("read", nap), tool("write", nap)
		read.ReadOnly = true
		var calls []llm.ToolCall
		for i, name := range []string{"read", "read", "write", "write", "read"} {
			calls = append(calls, llm.ToolCall{ID: fmt.Sprint(i), Name: name, Arguments: fmt.Sprintf(`{"N":%d}`, 5-i)})
		}
		script := llmtest.Script(llmtest.Calls(calls...), llmtest.Say("ok"))
		tr := run(t, agent.Config{Model: script.Model(), Tools: []tools.Tool{read, write}}, hello)

		var order []string
		for _, event := range tr.events {
			switch e := event.(type) {
			case *agent.ToolStart:
				order = append(order, "+"+e.CallID)
			case *agent.ToolEnd:
				order = append(order, "-"+e.CallID)
			}
		}
		equal(t, "order", strings.Join(order, " "), "+0 +1 -1 -0 +2 -2 +3 -3 +4 -4")
		equal(t, "duration", tr.Duration, (5+3+2+1)*1000)
		for i, result := range last(script.Requests()[1]).Results {
			equal(t, "the result's place", result.CallID, fmt.Sprint(i))
		}
	})
}

func TestLiveOutputIsWholeUTF8(t *testing.T) {
	var leftBehind io.Writer
	chatty := tools.Tool{Name: "chatty", Run: func(_ context.Context, call *tools.Call) (tools.Output, error) {
		leftBehind = call.Progress
		for _, b := range []byte("é世🙂\xff!\xe4") {
			if _, err := call.Progress.Write([]byte{b}); err != nil {
				return tools.Output{}, err
			}
		}
		return tools.Text("ok"), nil
	}}
	script := llmtest.Script(llmtest.Call("chatty", ""), llmtest.Say("ok"))
	tr := run(t, agent.Config{Model: script.Model(), Tools: []tools.Tool{chatty}}, hello)

	var pieces []string
	for _, e := range all[*agent.ToolOutput](tr) {
		pieces = append(pieces, e.Output)
	}
	equal(t, "pieces", strings.Join(pieces, "|"), "é|世|🙂|\uFFFD|!|\uFFFD")
	_, err := io.WriteString(leftBehind, "late, and must not block")
	equal(t, "error", err, nil)
}

func failingHook[E agent.Event](reason string) []agent.Hook {
	return []agent.Hook{func(_ context.Context, event agent.Event) error {
		if _, ok := event.(E); ok {
			return errors.New(reason)
		}
		return nil
	}}
}

func TestHookVetoesACall(t *testing.T) {
	config := func(script *llmtest.Provider) agent.Config {
		forbidden := tool("rm", func(context.Context, string) string { t.Error("the tool ran"); return "" })
		return agent.Config{Model: script.Model(), Tools: []tools.Tool{forbidden}, Hooks: failingHook[*agent.ToolStart]("not today")}
	}
	script := llmtest.Script(llmtest.Call("rm", ""), llmtest.Say("ok"))
	tr := run(t, config(script), hello)
	tr.wantFailure(t, agent.StatusBlocked, agent.CodeNotPermitted)
	equal(t, "the reason sent back", lastResult(script.Requests()[1]), "not today\nIf the task cannot be done without this, call give_up.")
	equal(t, "warning", all[*agent.Warning](tr)[0].Code, agent.CodeDenied)

	script = llmtest.Script(llmtest.Call("rm", ""), llmtest.Say("ok"))
	strict := config(script)
	strict.FailOn = []agent.Code{agent.CodeDenied}
	run(t, strict, hello).wantFailure(t, agent.StatusCheckFailed, agent.CodeDenied)
	equal(t, "model calls", len(script.Requests()), 1)
}

func TestOtherHookErrorsAreWarnings(t *testing.T) {
	model := llmtest.Script(llmtest.Say("ok")).Model()
	tr := run(t, agent.Config{Model: model, Hooks: append(failingHook[*agent.Token]("a"), failingHook[*agent.Warning]("b")...)}, hello)
	tr.wantAnswer(t, "ok")
	equal(t, "warnings", tr.Warnings, 1)
}

func TestFailOnAHookAfterTheAnswer(t *testing.T) {
	tr := run(t, agent.Config{
		Model: llmtest.Script(llmtest.Say("ok")).Model(), Hooks: failingHook[*agent.StepEnd]("no"),
		Checks: agent.Checks{FailOn: []agent.Code{agent.CodeHook}},
	}, hello)
	tr.wantFailure(t, agent.StatusCheckFailed, agent.CodeHook)
}

func TestHooksSeeAnInterruptedRunEndButCannotHoldIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hadTime bool
		hook := func(ctx context.Context, event agent.Event) error {
			if _, done := event.(*agent.Done); done {
				hadTime = ctx.Err() == nil
				<-ctx.Done()
			}
			return nil
		}
		started := time.Now()
		run(t, agent.Config{Model: llmtest.Script(llmtest.Hang()).Model(), Hooks: []agent.Hook{hook}, Limits: agent.Limits{Timeout: time.Minute}}, hello)
		equal(t, "the hook had time", hadTime, true)
		equal(t, "time", time.Since(started), time.Minute+time.Second)
	})
}

func TestCallStoppedBeforeItRunsIsRunOnResume(t *testing.T) {
	for _, where := range []string{"hook", "lock"} {
		synctest.Test(t, func(t *testing.T) {
			ran, w := 0, new(workspace.Workspace)
			config := agent.Config{
				Model:  llmtest.Script(llmtest.Call("count", ""), llmtest.Say("ok")).Model(),
				Tools:  []tools.Tool{tool("count", func(context.Context, string) string { ran++; return "" })},
				Limits: agent.Limits{Timeout: time.Minute},
			}
			stopped, unlock := config, func() {}
			if where == "lock" {
				_, unlock, _ = w.Lock(t.Context(), workspace.Write)
			} else {
				stopped.Hooks = []agent.Hook{func(ctx context.Context, event agent.Event) error {
					if _, ok := event.(*agent.ToolStart); ok {
						<-ctx.Done()
					}
					return nil
				}}
			}
			session := new(agent.Session)
			run(t, stopped, agent.Task{Text: "go", Session: session, Workspace: w}).wantFailure(t, agent.StatusTimedOut, agent.CodeTimeout)
			unlock()

			tr := run(t, config, agent.Task{Session: session, Workspace: w})
			tr.wantAnswer(t, "ok")
			equal(t, where+": runs of the tool", ran, 1)
			equal(t, where+": warnings", tr.Warnings, 0)
		})
	}
}

func TestToolsWarnAndReturnFiles(t *testing.T) {
	picture := llm.File{Name: "a.png", MediaType: "image/png", Data: []byte{1}}
	draw := tools.Tool{Name: "draw", ReadOnly: true, Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
		call.Warn("ink", "low")
		llm.Warn(ctx, "paper", "low")
		return tools.Output{Text: call.ID, Files: []llm.File{picture}}, nil
	}}
	script := llmtest.Script(llmtest.Calls(slices.Repeat([]llm.ToolCall{{Name: "draw"}}, 20)...), llmtest.Say("ok"))
	tr := run(t, agent.Config{Model: script.Model(), Tools: []tools.Tool{draw}}, hello)
	equal(t, "warnings", len(all[*agent.Warning](tr)), 2*20)
	for _, result := range last(script.Requests()[1]).Results {
		equal(t, "the id that the tool saw", result.Text, result.CallID)
		equal(t, "file", result.Files[0].Name, picture.Name)
	}
}

type disorderly struct{ index int }

func (d disorderly) Generate(_ context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	emit(llm.Delta{Kind: llm.DeltaCallArguments, Call: d.index, Text: "{}"})
	return llm.Reply{Stop: llm.StopToolCalls, Message: &llm.Message{Calls: []llm.ToolCall{{Name: "echo"}}}}, nil
}

func TestArgumentsBeforeTheirCallAreAProtocolError(t *testing.T) {
	for _, index := range []int{-1, 0, 7} {
		tr := run(t, agent.Config{Model: llm.Model{Provider: disorderly{index}}, Tools: echo()}, hello)
		tr.wantFailure(t, agent.StatusFailed, agent.Code(llm.CodeProtocol))
	}
}

func TestFilesGoOnlyToAModelThatTakesThem(t *testing.T) {
	script := llmtest.Script(llmtest.Call("show", ""), llmtest.Say("ok"))
	model := script.Model()
	model.NoPDFs = true
	show := tools.Tool{Name: "show", Run: func(context.Context, *tools.Call) (tools.Output, error) {
		return tools.Output{Files: []llm.File{{Name: "a.pdf", MediaType: "application/pdf"}, {Name: "b.png", MediaType: "image/png"}}}, nil
	}}
	run(t, agent.Config{Model: model, Tools: []tools.Tool{show}}, hello).wantAnswer(t, "ok")
	result := last(script.Requests()[1]).Results[0]
	contains(t, "text", result.Text, `"a.pdf" is not shown`)
	equal(t, "files", fmt.Sprint(result.Files), "[{b.png image/png []}]")
}
