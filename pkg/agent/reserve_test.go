package agent_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// A vendor writes replies at a thousand tokens a second, and keeps its own bill.
type vendor struct {
	price llm.Price
	// length says how long the reply to a task's nth call would be, and whether it is the answer.
	length                     func(task string, n int) (tokens int, last bool)
	ignoresCap, hidden, silent bool // hidden: it streams nothing; silent: it reports no usage
	faults                     func() bool

	mu                  sync.Mutex
	bill                float64
	calls, busy, atOnce int
}

func (v *vendor) model() llm.Model { return llm.Model{Name: "m", Provider: v, Price: &v.price} }

func (v *vendor) Generate(ctx context.Context, request llm.Request, emit func(llm.Delta)) (reply llm.Reply, err error) {
	v.mu.Lock()
	v.calls, v.busy = v.calls+1, v.busy+1
	v.atOnce = max(v.atOnce, v.busy)
	tokens, last := v.length(request.Messages[0].Text, len(request.Messages)/2)
	breaks := v.faults != nil && v.faults()
	v.mu.Unlock()

	reply = llm.Reply{Message: &llm.Message{Text: "ok"}}
	if !last {
		reply.Message.Calls = []llm.ToolCall{{Name: "echo", Arguments: `{"n":` + strings.Repeat("1", len(request.Messages)) + `}`}}
	}
	if request.MaxTokens > 0 && request.MaxTokens < tokens && !v.ignoresCap {
		tokens, reply.Stop = request.MaxTokens, llm.StopLength
	}
	usage := llm.Usage{InputTokens: request.EstimateTokens()}
	for time.Sleep(time.Second); usage.OutputTokens < tokens && err == nil; {
		piece := min(tokens-usage.OutputTokens, 1+usage.OutputTokens/100)
		time.Sleep(time.Duration(piece) * time.Millisecond)
		if usage.OutputTokens += piece; !v.hidden {
			emit(llm.Delta{Kind: llm.DeltaReasoning, Text: strings.Repeat("word", piece)})
		}
		if err = context.Cause(ctx); breaks && usage.OutputTokens > tokens/2 {
			err = llm.Errorf(llm.CodeNetwork, "it broke")
		}
	}
	if err == nil && !v.silent {
		reply.Usage = &usage
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.bill, v.busy = v.bill+v.price.Cost(usage), v.busy-1
	return reply, err
}

// runMany runs tasks as a batch does, and returns how many completed.
func runMany(t *testing.T, config agent.Config, budget *agent.Budget, tasks, jobs int) (completed int) {
	a := newAgent(t, config)
	var group sync.WaitGroup
	var mu sync.Mutex
	slots := make(chan struct{}, jobs)
	for i := range tasks {
		if slots <- struct{}{}; budget.Admit() != nil {
			break
		}
		group.Go(func() {
			defer func() { <-slots }()
			result, _ := a.Run(t.Context(), agent.Task{Text: strings.Repeat("x", i+1), Budget: budget})
			mu.Lock()
			defer mu.Unlock()
			if result.Status == agent.StatusCompleted {
				completed++
			} else if result.Status != agent.StatusBudgetExceeded && !result.Code.Temporary() {
				t.Errorf("%s: %s", result.Code, result.Error)
			}
		})
	}
	group.Wait()
	return completed
}

func TestSpendStaysWithinATenthOfTheBudget(t *testing.T) {
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			longest, steps := 10<<random.IntN(13), 1+random.IntN(4)
			v := &vendor{price: llm.Price{Input: 5 * random.Float64(), Output: 1 + 70*random.Float64()}}
			v.length = func(_ string, n int) (int, bool) { return 1 + random.IntN(longest), n+1 >= steps }
			if v.hidden = random.IntN(4) == 0; !v.hidden {
				v.ignoresCap, v.silent = random.IntN(4) == 0, random.IntN(4) == 0
				v.faults = func() bool { return random.IntN(10) == 0 }
			}
			tasks, jobs := 1+random.IntN(40), 1+random.IntN(40)
			dollars := 0.01 + random.Float64()*float64(tasks*longest)*v.price.Output/1e6
			config, budget := agent.Config{Model: v.model(), Tools: echo()}, agent.NewBudget(dollars)
			switch random.IntN(3) {
			case 0: // each run has a limit too
				config.MaxCost = dollars * random.Float64()
			case 1: // the runs are the children of one
				child := newAgent(t, config)
				fanOut := tools.Tool{Name: "child", ReadOnly: true, Timeout: 1000 * time.Hour, Run: func(ctx context.Context, _ *tools.Call) (tools.Output, error) {
					_, err := child.Run(ctx, hello)
					return tools.Output{}, err
				}}
				calls := make([]llm.ToolCall, tasks)
				for i := range calls {
					calls[i].Name = "child"
				}
				parent := llmtest.Script(llmtest.Calls(calls...), llmtest.Say("ok")).Model()
				parent.Price = new(llm.Price)
				config, budget, tasks = agent.Config{Model: parent, Tools: []tools.Tool{fanOut}, Limits: agent.Limits{MaxCost: dollars}}, new(agent.Budget), 1
			}
			if runMany(t, config, budget, tasks, jobs); v.bill > 1.1*dollars {
				t.Errorf("seed %d: $%.4f was spent of $%.4f", seed, v.bill, dollars)
			}
		})
	}
}

func TestABudgetSlowsABatchRatherThanSpoilIt(t *testing.T) {
	for name, c := range map[string]struct {
		tasks, tokens, steps int
		completed, atOnce    int
	}{
		"cheap tasks":      {tasks: 32, tokens: 50, completed: 32, atOnce: 32},
		"many cheap tasks": {tasks: 500, tokens: 300, completed: 500, atOnce: 32},
		"long replies":     {tasks: 12, tokens: 20_000, completed: 12},
		"too many of them": {tasks: 100, tokens: 20_000, completed: 12},         // $5 pays for 16
		"long runs":        {tasks: 100, tokens: 1000, steps: 30, completed: 7}, // and for 10
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := &vendor{price: llm.Price{Input: 3, Output: 15}, hidden: true}
				v.length = func(_ string, n int) (int, bool) { return c.tokens, n+1 >= c.steps }
				completed := runMany(t, agent.Config{Model: v.model(), Tools: echo()}, agent.NewBudget(5), c.tasks, 32)
				if t.Logf("%d completed for $%.2f, %d at once", completed, v.bill, v.atOnce); completed < c.completed || v.atOnce < c.atOnce || v.bill > 5 {
					t.Fail()
				}
				if c.atOnce > 0 {
					equal(t, "calls", v.calls, c.tasks)
				}
			})
		})
	}
}

func TestTheDefaultLimitSlowsNoAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := &vendor{price: llm.Price{Input: 3, Output: 15}, length: func(string, int) (int, bool) { return 4000, true }}
		passes := func(context.Context, string) (bool, string, error) { return true, "", nil }
		run(t, agent.Config{Model: v.model(), Attempts: 10, Checks: agent.Checks{Until: passes}}, hello).wantAnswer(t, "ok")
		equal(t, "calls", v.calls, 10)
		equal(t, "at once", v.atOnce, 10)
	})
}

func TestAReplyIsCappedByTheBudget(t *testing.T) {
	for _, ignoresCap := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			v := &vendor{price: llm.Price{Output: 10}, ignoresCap: ignoresCap, length: func(string, int) (int, bool) { return 60_000, true }}
			tr := run(t, agent.Config{Model: v.model(), Limits: agent.Limits{MaxCost: 0.01}}, hello)
			tr.wantFailure(t, agent.StatusBudgetExceeded, agent.CodeMaxCost)
			contains(t, "error", string(tr.Error), "the reply was cut off")
			equal(t, "calls", v.calls, 1)
			if *tr.Cost < 0.0099 || *tr.Cost > 0.011 || errors.Is(tr.Err(), agent.ErrBudgetSpent) {
				t.Errorf("it cost $%g: %v", *tr.Cost, tr.Err())
			}
		})
	}
}

func TestACapIsSentOnlyWhereItMatters(t *testing.T) {
	refuseLong := func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		if request.MaxTokens > 4096 {
			return llm.Reply{}, llm.Errorf(llm.CodeBadRequest, "max_tokens is too large")
		}
		return llmtest.Say("ok")(ctx, request, emit)
	}
	for _, c := range []struct{ total, modelLimit, window, own, requests, sent int }{
		{total: 1_000_000, requests: 1},
		{total: 10_000, modelLimit: 4096, requests: 1},
		{total: 10_000, window: 8192, requests: 1},
		{total: 10_000, own: 100, requests: 1, sent: 100},
		{total: 1000, own: 2000, requests: 1, sent: 994},
		{total: 10_000, requests: 2},
	} {
		script := llmtest.Script(refuseLong)
		config := agent.Config{Model: script.Model(), Options: llm.Options{MaxTokens: c.own}, Limits: agent.Limits{MaxTotalTokens: c.total}}
		config.Model.MaxOutputTokens, config.Model.ContextWindow = c.modelLimit, c.window
		run(t, config, hello).wantAnswer(t, "ok")
		requests := script.Requests()
		equal(t, "requests", len(requests), c.requests)
		equal(t, "the last cap", requests[len(requests)-1].MaxTokens, c.sent)
	}
}

func TestReportedCostWins(t *testing.T) {
	script := llmtest.Script(llmtest.Call("echo", "").WithUsage(llm.Usage{OutputTokens: 100, ReportedCost: 0.5}), llmtest.Say("ok").WithUsage(llm.Usage{ReportedCost: 0.25}))
	equal(t, "cost without a price", *run(t, agent.Config{Model: script.Model(), Tools: echo()}, hello).Cost, 0.75)

	script = llmtest.Script(llmtest.Call("echo", "").WithUsage(llm.Usage{OutputTokens: 100, ReportedCost: 0.5}), llmtest.Say("ok"))
	model := script.Model()
	model.Price = &llm.Price{Output: 100}
	run(t, agent.Config{Model: model, Tools: echo(), Limits: agent.Limits{MaxCost: 1}}, hello)
	equal(t, "the cap at the reported rate", script.Requests()[1].MaxTokens, 100)
}
