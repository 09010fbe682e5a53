package agent_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func priced(script *llmtest.Provider) llm.Model {
	model := script.Model()
	model.Price = &llm.Price{Input: 1e3, Output: 2e3, CacheRead: 1e2} // a token in is a tenth of a cent
	return model
}

func TestSpendAddsUpEvenInAFailedRun(t *testing.T) {
	script := llmtest.Script(
		llmtest.Call("echo", "").WithUsage(llm.Usage{InputTokens: 2000, CachedTokens: 1000, OutputTokens: 200}),
		fault(llm.CodeProtocol, "half").WithUsage(llm.Usage{InputTokens: 500}),
	)
	tr := run(t, agent.Config{Model: priced(script), Tools: echo()}, hello)
	equal(t, "usage", *tr.Usage, llm.Usage{InputTokens: 2500, CachedTokens: 1000, OutputTokens: 200})
	equal(t, "cost of the first step", *tr.Steps[0].Cost, 1.5)
	equal(t, "cost", *tr.Cost, 2.0)
}

func TestUnknownSpendIsNotMadeUp(t *testing.T) {
	used := llm.Usage{InputTokens: 10}
	unpriced := run(t, agent.Config{Model: llmtest.Script(llmtest.Say("ok").WithUsage(used)).Model()}, hello)
	equal(t, "usage", *unpriced.Usage, used)
	equal(t, "cost", unpriced.Cost, nil)

	script := llmtest.Script(llmtest.Call("echo", "").WithUsage(used), llmtest.Say("ok"))
	equal(t, "a total with a hole in it", run(t, agent.Config{Model: priced(script), Tools: echo()}, hello).Spend, agent.Spend{})
}

func TestCostWithNoJSONFormIsUnknown(t *testing.T) {
	model := llmtest.Script(llmtest.Say("ok").WithUsage(llm.Usage{InputTokens: 1e9})).Model()
	model.Price = &llm.Price{Input: math.MaxFloat64}
	tr := run(t, agent.Config{Model: model, Limits: agent.Limits{MaxCost: agent.NoMaxCost}}, hello)
	tr.wantAnswer(t, "ok")
	equal(t, "cost", tr.Cost, nil)
}

func TestBudgets(t *testing.T) {
	call := llmtest.Call("echo", "").WithUsage(llm.Usage{InputTokens: 300, OutputTokens: 100})
	for name, test := range map[string]struct {
		turn            llmtest.Turn
		task            string
		limits          agent.Limits
		code            agent.Code
		calls, warnings int
	}{
		"the next input would cross": {call, "hi", agent.Limits{MaxTotalTokens: 1000}, agent.CodeMaxTotalTokens, 2, 1},
		"cost":                       {call, "hi", agent.Limits{MaxCost: 0.7}, agent.CodeMaxCost, 1, 0},
		"the task alone":             {call, strings.Repeat("word ", 1000), agent.Limits{MaxTotalTokens: 1000}, agent.CodeMaxTotalTokens, 0, 0},
		"an answer crosses":          {llmtest.Say("ok").WithUsage(llm.Usage{OutputTokens: 2000}), "hi", agent.Limits{MaxTotalTokens: 1000}, "", 1, 1},
		"usage is estimated":         {llmtest.Call("echo", `{"a":"`+strings.Repeat("x", 8000)+`"}`), "hi", agent.Limits{MaxTotalTokens: 1000}, agent.CodeMaxTotalTokens, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			script := llmtest.Script(test.turn)
			tr := run(t, agent.Config{Model: priced(script), Tools: echo(), Limits: test.limits}, agent.Task{Text: test.task})
			equal(t, "code", tr.Code, test.code)
			equal(t, "model calls", len(script.Requests()), test.calls)
			equal(t, "warnings", tr.Warnings, test.warnings)
		})
	}
}

func TestDefaultLimits(t *testing.T) {
	cent := &llm.Price{Output: 1e4} // for each reply
	for name, test := range map[string]struct {
		price    *llm.Price
		maxCost  float64
		budget   *agent.Budget
		unpriced []llm.Model
		code     agent.Code
		calls    int
	}{
		"a price":                {price: cent, code: agent.CodeMaxSteps, calls: 200},
		"a high price":           {price: &llm.Price{Output: 1e6}, code: agent.CodeMaxCost, calls: 10},
		"lifted":                 {price: &llm.Price{Output: 1e6}, maxCost: agent.NoMaxCost, code: agent.CodeMaxSteps, calls: 50},
		"only a budget":          {price: cent, maxCost: agent.NoMaxCost, budget: agent.NewBudget(100), code: agent.CodeMaxSteps, calls: 200},
		"no price":               {code: agent.CodeMaxSteps, calls: 50},
		"free":                   {price: new(llm.Price), code: agent.CodeMaxSteps, calls: 50},
		"an unpriced fallback":   {price: cent, unpriced: []llm.Model{llmtest.Script(llmtest.Say("ok")).Model()}, code: agent.CodeMaxSteps, calls: 50},
		"a high price, and none": {price: &llm.Price{Output: 1e6}, unpriced: []llm.Model{llmtest.Script(llmtest.Say("ok")).Model()}, code: agent.CodeMaxCost, calls: 10},
	} {
		t.Run(name, func(t *testing.T) {
			script := llmtest.Script(func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
				arguments := fmt.Sprintf(`{"n":%d}`, len(request.Messages))
				return llmtest.Call("echo", arguments).WithUsage(llm.Usage{OutputTokens: 1})(ctx, request, emit)
			})
			config := agent.Config{Model: script.Model(), Fallbacks: test.unpriced, Tools: echo(), Limits: agent.Limits{MaxCost: test.maxCost}}
			config.Model.Price, config.Options.MaxTokens = test.price, 1
			result, _ := newAgent(t, config).Run(t.Context(), agent.Task{Text: "hi", Budget: test.budget})
			equal(t, "code", result.Code, test.code)
			equal(t, "model calls", len(script.Requests()), test.calls)
		})
	}
}
