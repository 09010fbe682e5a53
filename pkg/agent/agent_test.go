package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// whole is a provider that does not stream.
func whole(stop llm.StopReason, text string, calls ...llm.ToolCall) llmtest.Turn {
	return func(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
		return llm.Reply{Stop: stop, Message: &llm.Message{Text: text, Calls: calls}}, nil
	}
}

func TestToolLoop(t *testing.T) {
	script := llmtest.Script(llmtest.Call("calculator", `{"expression": "(3 + 4) * 5"}`), llmtest.Say("It is ", "35."))
	tr := run(t, agent.Config{Model: script.Model(), Tools: []tools.Tool{tools.Calculator()}}, hello)

	tr.wantAnswer(t, "It is 35.")
	equal(t, "events", tr.outline(), "run_start step_start tool_start tool_end step_end step_start llm_token llm_token step_end done")
	equal(t, "the result sent back", last(script.Requests()[1]).Results[0].Text, "35")
	equal(t, "the recorded input", string(tr.Steps[0].ToolCalls[0].Input), `{"expression":"(3 + 4) * 5"}`)
	equal(t, "spend that nobody reported", tr.Spend, agent.Spend{})
}

func TestSystemPrompt(t *testing.T) {
	for name, test := range map[string]struct {
		config agent.Config
		want   string
	}{
		"nothing":        {agent.Config{}, ""},
		"no tools":       {agent.Config{System: "Be brief."}, "Be brief."},
		"no narration":   {agent.Config{Tools: echo(), NoNarration: true}, ""},
		"tools and text": {agent.Config{System: "Be brief.", Tools: echo()}, "Be brief.\n\nBefore each tool call, say in one short sentence what you are about to do."},
	} {
		script := llmtest.Script(llmtest.Say("ok"))
		test.config.Model = script.Model()
		run(t, test.config, hello)
		equal(t, name, script.Requests()[0].System, test.want)
	}
}

func TestOnlyAWholeAnswerCompletes(t *testing.T) {
	call := llm.ToolCall{Name: "echo", Arguments: "{}"}
	for name, test := range map[string]struct {
		turn   llmtest.Turn
		status agent.Status
		code   agent.Code
	}{
		"empty":           {llmtest.Say(), agent.StatusFailed, agent.CodeEmptyAnswer},
		"blank":           {llmtest.Say(" \n"), agent.StatusFailed, agent.CodeEmptyAnswer},
		"length":          {whole(llm.StopLength, "half"), agent.StatusTruncated, agent.CodeMaxTokens},
		"length in calls": {whole(llm.StopLength, "", call), agent.StatusTruncated, agent.CodeMaxTokens},
		"refusal":         {whole(llm.StopRefusal, "no"), agent.StatusFailed, agent.CodeRefused},
		"silent error":    {whole(llm.StopError, "half"), agent.StatusFailed, "protocol"},
		"auth":            {llmtest.Fail(llm.Errorf(llm.CodeAuth, "no")), agent.StatusFailed, "auth"},
		"plain error":     {llmtest.Fail(errors.New("no")), agent.StatusFailed, agent.CodeIO},
	} {
		t.Run(name, func(t *testing.T) {
			tr := run(t, agent.Config{Model: llmtest.Script(test.turn).Model(), Tools: echo()}, hello)
			tr.wantFailure(t, test.status, test.code)
			equal(t, "tools started", len(all[*agent.ToolStart](tr)), 0)
		})
	}
}

func TestProviderThatDoesNotStream(t *testing.T) {
	script := llmtest.Script(whole("", "Let me see.", llm.ToolCall{ID: "a", Name: "echo", Arguments: "{}"}), whole("", "Done."))
	tr := run(t, agent.Config{Model: script.Model(), Tools: echo(), RawDeltas: true}, hello)

	tr.wantAnswer(t, "Done.")
	var stream []agent.StreamType
	for _, e := range all[*agent.ModelStream](tr) {
		stream = append(stream, e.Event.Type)
	}
	equal(t, "the model's stream", fmt.Sprint(stream), "[text_delta tool_call_start tool_call_delta tool_call_end done text_delta done]")
}

func TestPausedTurnGoesOn(t *testing.T) {
	pause := func(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
		return llm.Reply{Stop: llm.StopEnd, Paused: true, Message: &llm.Message{Text: "Searching."}}, nil
	}
	script := llmtest.Script(pause, llmtest.Say("Found."))
	run(t, agent.Config{Model: script.Model()}, hello).wantAnswer(t, "Searching.Found.")
	equal(t, "the message sent back", last(script.Requests()[1]).Text, "Searching.")

	endless := agent.Config{Model: llmtest.Script(pause).Model(), Limits: agent.Limits{MaxSteps: 3}}
	run(t, endless, hello).wantFailure(t, agent.StatusMaxSteps, agent.CodeMaxSteps)
}

func TestEmptyReplyIsAskedAgain(t *testing.T) {
	script := llmtest.Script(llmtest.Say(), llmtest.Call("echo", "{}"), llmtest.Say(" "), llmtest.Say("42"))
	run(t, agent.Config{Model: script.Model(), Tools: echo(), Limits: agent.Limits{Retries: 1, MaxSteps: 2}}, hello).wantAnswer(t, "42")

	mute := llmtest.Script(llmtest.Say())
	run(t, agent.Config{Model: mute.Model(), Limits: agent.Limits{Retries: 2}}, hello).wantFailure(t, agent.StatusFailed, agent.CodeEmptyAnswer)
	equal(t, "model calls", len(mute.Requests()), 3)
}

func TestServerForbidsARetry(t *testing.T) {
	script := llmtest.Script(llmtest.Fail(&llm.Error{Code: llm.CodeUnavailable, Message: "down", NoRetry: true}), llmtest.Say("42"))
	run(t, agent.Config{Model: script.Model(), Limits: agent.Limits{Retries: 2}}, hello).wantFailure(t, agent.StatusFailed, "unavailable")
}

func TestLastStepRunsNoCalls(t *testing.T) {
	script := llmtest.Script(llmtest.Call("echo", "{}"))
	tr := run(t, agent.Config{Model: script.Model(), Tools: echo(), Limits: agent.Limits{MaxSteps: 3}}, hello)
	tr.wantFailure(t, agent.StatusMaxSteps, agent.CodeMaxSteps)
	equal(t, "model calls", len(script.Requests()), 3)
	equal(t, "tool calls", len(all[*agent.ToolEnd](tr)), 2)
}

func TestNoTask(t *testing.T) {
	script := llmtest.Script(llmtest.Say("ok"))
	run(t, agent.Config{Model: script.Model()}, agent.Task{Text: " \n"}).wantFailure(t, agent.StatusFailed, agent.CodeUsage)
	equal(t, "model calls", len(script.Requests()), 0)
}

func TestNewRefusesBadConfigs(t *testing.T) {
	model := llmtest.Script(llmtest.Say("ok")).Model()
	for want, config := range map[string]agent.Config{
		"no Provider": {},
		"negative":    {Model: model, Limits: agent.Limits{MaxSteps: -1}},
		"Price":       {Model: model, Limits: agent.Limits{MaxCost: 1}},
		"Schema":      {Model: model, Checks: agent.Checks{Schema: json.RawMessage(`{"type":`)}},
		"echo":        {Model: model, Tools: slices.Concat(echo(), echo())},
	} {
		_, err := agent.New(config)
		if failure, ok := errors.AsType[*agent.Error](err); !ok || failure.Code != agent.CodeUsage {
			t.Fatalf("want a usage error about %q, got %v", want, err)
		}
		contains(t, "the error", err.Error(), want)
	}
}

func TestAbort(t *testing.T) {
	config := agent.Config{Model: llm.Model{Vendor: "v", Name: "m"}}
	tr := collect(t, agent.Abort(t.Context(), config, agent.Task{}, agent.Errorf(agent.CodeMCP, "no server")), func(agent.Event) {})
	tr.wantFailure(t, agent.StatusFailed, agent.CodeMCP)
	equal(t, "events", tr.outline(), "run_start error done")
}

func TestTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := run(t, agent.Config{Model: llmtest.Script(llmtest.Hang("half")).Model(), Limits: agent.Limits{Timeout: time.Minute}}, hello)
		tr.wantFailure(t, agent.StatusTimedOut, agent.CodeTimeout)
		equal(t, "duration", tr.Duration, 60_000)
	})
}

// Whichever event the run is stopped at, its stream is whole and its tools end.
func TestStopAtEveryEvent(t *testing.T) {
	config := func() agent.Config {
		read := echo()[0]
		read.ReadOnly = true
		call := llm.ToolCall{Name: "echo", Arguments: "{}"}
		script := llmtest.Script(llmtest.Calls(call, call, call), llmtest.Say("a", "b"))
		return agent.Config{Model: script.Model(), Tools: []tools.Tool{read}}
	}
	const afterTheAnswer = 1 // done
	for stopAt := range len(run(t, config(), hello).events) - afterTheAnswer {
		ctx, cancel := context.WithCancelCause(t.Context())
		seen := 0
		tr := collect(t, newAgent(t, config()).Stream(ctx, hello), func(agent.Event) {
			if seen++; seen > stopAt {
				cancel(agent.Errorf(agent.CodeSignal, "stopped"))
			}
		})
		tr.wantFailure(t, agent.StatusCancelled, agent.CodeSignal)

		seen = 0
		for range newAgent(t, config()).Stream(t.Context(), hello) {
			if seen++; seen > stopAt {
				break // TestMain finds what this would leak
			}
		}
	}
}

func TestConcurrentRunsShareAnAgent(t *testing.T) {
	var writes int // the race detector checks that the tool runs alone
	count := tool("count", func(context.Context, string) string { writes++; return "ok" })
	model := llm.Model{Provider: llmtest.Turn(func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		if len(req.Messages) == 1 {
			return llmtest.Call("count", "{}")(ctx, req, emit)
		}
		return llmtest.Say(req.Messages[0].Text)(ctx, req, emit)
	})}
	a := newAgent(t, agent.Config{Model: model, Tools: []tools.Tool{count}})
	var runs sync.WaitGroup
	for i := range 20 {
		runs.Go(func() {
			result, err := a.Run(t.Context(), agent.Task{Text: fmt.Sprint(i)})
			equal(t, "error", err, nil)
			equal(t, "answer", result.Output.Text, fmt.Sprint(i))
		})
	}
	runs.Wait()
	equal(t, "writes", writes, 20)
}

func TestParseEventReversesMarshal(t *testing.T) {
	script := llmtest.Script(llmtest.Call("echo", `{"n":12345678901234567890}`).WithUsage(llm.Usage{InputTokens: 1}), llmtest.Say("ok"))
	for _, event := range run(t, agent.Config{Model: script.Model(), Tools: echo()}, hello).events {
		line, _ := json.Marshal(event)
		parsed, err := agent.ParseEvent(line)
		again, _ := json.Marshal(parsed)
		equal(t, "error", err, nil)
		equal(t, "the line", string(again), string(line))
	}
	for line, isError := range map[string]bool{`{"type":"later"}`: false, `{"type":"later"`: true, `{"type":"done"}`: true, `[]`: true} {
		event, err := agent.ParseEvent([]byte(line))
		equal(t, line+" gives an event", event != nil, false)
		equal(t, line+" is an error", err != nil, isError)
	}
}
