package agent_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// delegating has a model hand the task "work" to a sub-agent n times at once.
func delegating(n int, work tools.Tool) agent.Config {
	calls := slices.Repeat([]llm.ToolCall{{Name: "helper", Arguments: `{"task":"work"}`}}, n)
	return agent.Config{
		Model: llmtest.Script(llmtest.Calls(calls...), llmtest.Say("ok")).Model(), Tools: []tools.Tool{work},
		SubAgents: []agent.SubAgent{{Name: "helper", Tools: []string{"work"}, Model: &dollarACall}},
	}
}

func TestOnlyReadOnlySubAgentsRunSideBySide(t *testing.T) {
	for readOnly, want := range map[bool]time.Duration{true: time.Minute, false: 8 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			work := tool("work", func(context.Context, string) string { time.Sleep(time.Minute); return "done" })
			work.ReadOnly = readOnly
			config := delegating(8, work)
			config.MaxCost = agent.NoMaxCost
			tr := run(t, config, hello)
			tr.wantAnswer(t, "ok")
			equal(t, "children", len(tr.Children), 8)
			equal(t, "duration", tr.Duration, want.Milliseconds())
		})
	}
}

func TestResumingRunsNoCallOfASubAgentTwice(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	ran := 0
	config := delegating(3, tool("work", func(context.Context, string) string {
		if ran++; ran == 2 {
			stop()
		}
		return "done"
	}))
	session := new(agent.Session)
	collect(t, newAgent(t, config).Stream(ctx, agent.Task{Text: "go", Session: session}), func(agent.Event) {}).
		wantFailure(t, agent.StatusCancelled, agent.CodeCancelled)

	tr := run(t, config, agent.Task{Session: session})
	tr.wantAnswer(t, "ok")
	equal(t, "runs of the tool", ran, 3)
	equal(t, "warning", all[*agent.Warning](tr)[0].Code, agent.CodeOutcomeUnknown)
}

func TestARuleForAnotherToolIsNoSlipInASubAgent(t *testing.T) {
	config := delegating(1, tool("work", func(context.Context, string) string { return "done" }))
	config.Tools, config.Policy.Deny = append(config.Tools, tool("works", nil)), []string{"works"}
	run(t, config, hello).wantAnswer(t, "ok")
}

func TestACostLimitNeedsThePriceOfASubAgent(t *testing.T) {
	config := delegating(1, tool("work", nil))
	config.Model, config.MaxCost, config.SubAgents[0].Model = dollarACall, 5, &llm.Model{Name: "unpriced", Provider: byRole{}}
	_, err := agent.New(config)
	contains(t, "error", fmt.Sprint(err), "needs the price of unpriced")
}

func TestCallsOfASubAgentShareTheirPrefix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		child := llmtest.Script(func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
			time.Sleep(10 * time.Second)
			return llmtest.Say("found")(ctx, request, emit)
		})
		parent := llmtest.Script(llmtest.Call("finder", `{"task":"a"}`), llmtest.Call("finder", `{"task":"b"}`), llmtest.Say("ok"))
		readers := echo()
		readers[0].UsesFiles = true // so that it is told its limits
		run(t, agent.Config{
			Model: parent.Model(), Tools: readers, Limits: agent.Limits{Timeout: 10 * time.Minute},
			SubAgents: []agent.SubAgent{{Name: "finder", Tools: []string{"echo"}, Model: new(child.Model())}},
		}, hello).wantAnswer(t, "ok")

		first, second := child.Requests()[0], child.Requests()[1]
		contains(t, "system prompt", first.System, "10m0s")
		equal(t, "system prompt", second.System, first.System)
		equal(t, "tools", fmt.Sprint(second.Tools), fmt.Sprint(first.Tools))
	})
}
