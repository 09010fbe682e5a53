package batch_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"agentctl/internal/batch"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// A simulated model has a price for each task, and solves a share of them at random.
type simulated struct{ dollars, solves float64 }

func (s simulated) model(seed uint64) llm.Model {
	model := llmtest.Script(byTask(func(task string) llmtest.Turn {
		var number uint64
		_, _ = fmt.Sscan(task, &number) // every task is one
		answer := "wrong"
		if rand.New(rand.NewPCG(number, seed)).Float64() < s.solves {
			answer = "right"
		}
		return llmtest.Say(answer).WithUsage(llm.Usage{OutputTokens: 1000})
	})).Model()
	model.Name, model.Price = fmt.Sprint("model-", seed), &llm.Price{Output: s.dollars * 1000}
	return model
}

func TestTheBillOfALadderIsThatOfTheArithmetic(t *testing.T) {
	const tasks = 4000
	ladder := []simulated{{0.03, 0.4}, {0.10, 0.5}, {0.50, 0.75}}
	tr := newTrial(batch.Options{}, echo)
	tr.Log = nil
	tr.config.Model, tr.config.Escalate = ladder[0].model(1), []llm.Model{ladder[1].model(2), ladder[2].model(3)}
	tr.config.Assert = func(_ context.Context, answer string) (bool, string, error) { return answer == "right", "", nil }
	var input strings.Builder
	for number := range tasks {
		fmt.Fprintln(&input, number)
	}
	summary := tr.run(t, input.String())

	ideal, unsolved := 0.0, float64(tasks)
	for _, rung := range ladder {
		ideal += unsolved * rung.dollars
		unsolved *= 1 - rung.solves
	}
	t.Logf("$%.2f against an ideal $%.2f: %v", tr.tally.Cost, ideal, summary)
	if math.Abs(tr.tally.Cost/ideal-1) > 0.05 {
		t.Error("the bill is over 5% from the ideal")
	}
}

func TestOtherLimitsGiveAnotherTryOnlyToAModelThatMetOne(t *testing.T) {
	calculate := llmtest.Call("calculator", `{"expression":"1+1"}`)
	options := batch.Options{StorePath: tempFile(t, "")}
	callsOfTheFirst := func(maxSteps int) int {
		tr := newTrial(options, func(task string) llmtest.Turn {
			if task == "long" {
				return calculate
			}
			return llmtest.Say("wrong")
		})
		tr.config.Tools = []tools.Tool{tools.Calculator()}
		tr.config.Escalate = []llm.Model{simulated{}.model(1)}
		tr.config.MaxSteps = maxSteps
		tr.config.Assert = func(context.Context, string) (bool, string, error) { return false, "", nil }
		equal(t, "code", codeOf(tr.run(t, "long\nhard")), agent.Code("failed"))
		return tr.calls()
	}
	equal(t, "at first", callsOfTheFirst(1), 2)
	equal(t, "under the same limits", callsOfTheFirst(1), 0)
	equal(t, "with more steps", callsOfTheFirst(2), 2)
}
