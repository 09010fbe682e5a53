package agent_test

import (
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func fault(code llm.Code, tokensBefore ...string) llmtest.Turn {
	return llmtest.Fail(llm.Errorf(code, "a fault"), tokensBefore...)
}

func waitFor(wait time.Duration) llmtest.Turn {
	return llmtest.Fail(&llm.Error{Code: llm.CodeRateLimit, Message: "slow down", RetryAfter: wait})
}

func TestRetries(t *testing.T) {
	ok, down, call := llmtest.Say("ok"), fault(llm.CodeUnavailable), llmtest.Call("echo", "")
	for name, test := range map[string]struct {
		turns   []llmtest.Turn
		config  agent.Config
		code    agent.Code
		calls   int
		outline string
	}{
		"before text": {turns: []llmtest.Turn{down, ok}, calls: 2,
			outline: "run_start step_start retry llm_token step_end done"},
		"after text": {turns: []llmtest.Turn{fault(llm.CodeNetwork, "half"), ok}, config: agent.Config{Limits: agent.Limits{MaxSteps: 1}}, calls: 2,
			outline: "run_start step_start llm_token retry step_end step_start llm_token step_end done"},
		"after text that is out":  {turns: []llmtest.Turn{fault(llm.CodeNetwork, "half"), ok}, config: agent.Config{IrrevocableTokens: true}, code: "network", calls: 1},
		"run out":                 {turns: []llmtest.Turn{down}, code: "unavailable", calls: 4},
		"run out across steps":    {turns: []llmtest.Turn{fault(llm.CodeNetwork, "half")}, code: "network", calls: 4},
		"start over after a call": {turns: []llmtest.Turn{down, down, down, call, down, down, down, ok}, calls: 8},
		"none":                    {turns: []llmtest.Turn{down}, config: agent.Config{Limits: agent.Limits{Retries: -1}}, code: "unavailable", calls: 1},
		"too long a wait":         {turns: []llmtest.Turn{waitFor(3 * time.Minute)}, code: "rate_limit", calls: 1},
		"quota":                   {turns: []llmtest.Turn{fault(llm.CodeQuota)}, code: "quota", calls: 1},
		"timeout while waiting":   {turns: []llmtest.Turn{waitFor(time.Minute)}, config: agent.Config{Limits: agent.Limits{Timeout: time.Second}}, code: "timeout", calls: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				script := llmtest.Script(test.turns...)
				test.config.Model, test.config.Tools = script.Model(), echo()
				tr := run(t, test.config, hello)
				if equal(t, "code", tr.Code, test.code); test.code == "" {
					tr.wantAnswer(t, "ok")
				}
				equal(t, "model calls", len(script.Requests()), test.calls)
				if test.outline != "" {
					equal(t, "events", tr.outline(), test.outline)
				}
			})
		})
	}
}

func TestDelays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down := fault(llm.CodeUnavailable)
		tr := run(t, agent.Config{Model: llmtest.Script(down, down, waitFor(7*time.Second), llmtest.Say("ok")).Model()}, hello)
		var total int64
		for i, least := range []int64{500, 1000, 7000} {
			delay := all[*agent.Retry](tr)[i].Delay
			if total += delay; delay < least || delay > least*5/4 {
				t.Errorf("delay %d is %d ms, want a little over %d", i, delay, least)
			}
		}
		equal(t, "the delays were waited for", tr.Duration >= total, true)
	})
}

func TestFallback(t *testing.T) {
	for name, test := range map[string]struct {
		first llmtest.Turn
		tries int
	}{
		"quota":           {fault(llm.CodeQuota), 1},
		"retries run out": {fault(llm.CodeUnavailable), 4},
		"too long a wait": {waitFor(time.Hour), 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				first, second := llmtest.Script(test.first), llmtest.Script(llmtest.Call("echo", ""), llmtest.Say("ok"))
				tr := run(t, agent.Config{Model: first.Model(), Fallbacks: []llm.Model{{Name: "spare", Provider: second}}, Tools: echo()}, hello)
				tr.wantAnswer(t, "ok")
				equal(t, "tries of the first", len(first.Requests()), test.tries)
				equal(t, "model asked for", second.Requests()[0].Model, "spare")
				equal(t, "models in the result", tr.Model+" "+tr.Steps[0].Model, "spare spare")
				equal(t, "model in the last retry", all[*agent.Retry](tr)[test.tries-1].Model, "spare")
				equal(t, "warning", all[*agent.Warning](tr)[0].Code, agent.CodeFallback)
			})
		})
	}
}

func TestFallbackIsNotCalled(t *testing.T) {
	for code, first := range map[agent.Code]llm.Code{"auth": llm.CodeAuth, agent.CodeFallback: llm.CodeQuota} {
		second := llmtest.Script(llmtest.Say("ok"))
		tr := run(t, agent.Config{
			Model: llmtest.Script(fault(first)).Model(), Fallbacks: []llm.Model{second.Model()},
			Checks: agent.Checks{FailOn: []agent.Code{agent.CodeFallback}},
		}, hello)
		equal(t, "code", tr.Code, code)
		equal(t, "calls of the fallback", len(second.Requests()), 0)
	}
}
