package agent_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

func TestAFlounderingModelLeavesEnoughForTheLast(t *testing.T) {
	// The last model needs three steps, six seconds, 45 cents and some 3,100 tokens.
	for name, limits := range map[string]agent.Limits{
		"steps":  {MaxSteps: 3},
		"time":   {Timeout: 13 * time.Second},
		"cost":   {MaxCost: 0.8},
		"tokens": {MaxTotalTokens: 20_000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cheap := &vendor{price: llm.Price{Output: 30}, length: func(string, int) (int, bool) { return 1000, false }}
				strong := &vendor{price: llm.Price{Output: 150}, length: func(_ string, n int) (int, bool) { return 1000, n == 2 }}
				passes := func(context.Context, string) (bool, string, error) { return true, "", nil }
				readers := echo()
				readers[0].ReadOnly = true
				tr := run(t, agent.Config{
					Model: cheap.model(), Escalate: []llm.Model{cheap.model(), strong.model()},
					Tools: readers, Limits: limits, Checks: agent.Checks{Assert: passes},
				}, hello)
				tr.wantAnswer(t, "ok")
				equal(t, "tries", len(tr.Children), 3)
				equal(t, "calls of the last", strong.calls, 3)
			})
		})
	}
}

func TestTheDefaultCostHoldsOnALadderWithAnUnpricedModel(t *testing.T) {
	for name, test := range map[string]struct {
		pricedAt int
		dollars  float64
	}{"first": {0, 2.5}, "last": {1, 10}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				endless := func(string, int) (int, bool) { return 1000, false }
				priced, unpriced := &vendor{price: llm.Price{Output: 500}, length: endless}, &vendor{length: endless}
				models := []llm.Model{{Name: "unpriced", Provider: unpriced}, {Name: "unpriced", Provider: unpriced}}
				models[test.pricedAt] = priced.model()
				readers := echo()
				readers[0].ReadOnly = true
				passes := func(context.Context, string) (bool, string, error) { return true, "", nil }
				run(t, agent.Config{Model: models[0], Escalate: models[1:], Tools: readers, Checks: agent.Checks{Assert: passes}}, hello)
				equal(t, "bill", priced.bill, test.dollars)
				equal(t, "calls without a price", unpriced.calls, agent.DefaultMaxSteps)
			})
		})
	}
}
