package agent_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// smallModel has a hard window. It calls a tool until it has seen `want` facts,
// and its summaries list the facts that it saw, so it finishes only if none is lost.
type smallModel struct {
	t            *testing.T
	window, want int
	overflows    int
}

func (m *smallModel) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if req.EstimateTokens() > m.window {
		m.overflows++
		return llm.Reply{}, llm.Errorf(llm.CodeContextOverflow, "too long")
	}
	var text strings.Builder
	for i, message := range req.Messages {
		text.WriteString(message.Text)
		for j, call := range message.Calls {
			result := req.Messages[i+1].Results[j]
			equal(m.t, "the result after a call", result.CallID, call.ID)
			text.WriteString(result.Text)
		}
	}
	facts := regexp.MustCompile(`fact\d+;`).FindAllString(text.String(), -1)
	slices.Sort(facts)
	facts = slices.Compact(facts)

	turn := llmtest.Call("learn", "")
	if len(req.Tools) == 0 {
		turn = llmtest.Say("Summary: ", strings.Join(facts, " "))
	} else if equal(m.t, "the task is whole", strings.Contains(text.String(), longTask), true); len(facts) == m.want {
		turn = llmtest.Say("learned")
	}
	return turn.WithUsage(llm.Usage{OutputTokens: 1})(ctx, req, emit)
}

var longTask = strings.Repeat("Learn it all. ", 200)

func learner(model *smallModel, resultBytes int) agent.Config {
	learned := 0
	learn := tool("learn", func(context.Context, string) string {
		learned++
		return fmt.Sprintf("fact%d; %s", learned, strings.Repeat("é", resultBytes/2))
	})
	return agent.Config{Model: llm.Model{Provider: model}, Tools: []tools.Tool{learn}}
}

func TestCompaction(t *testing.T) {
	for name, test := range map[string]struct {
		known       bool
		resultBytes int
	}{
		"ahead of time":                 {true, 1000},
		"after an overflow":             {false, 1000},
		"a result larger than a window": {false, 30_000},
	} {
		t.Run(name, func(t *testing.T) {
			model := &smallModel{t: t, window: 4000, want: 30}
			config := learner(model, test.resultBytes)
			if test.known {
				config.Model.ContextWindow = model.window
			}
			tr := run(t, config, agent.Task{Text: longTask})

			tr.wantAnswer(t, "learned")
			equal(t, "tool calls", len(all[*agent.ToolEnd](tr)), model.want)
			equal(t, "tokens, with none of a summary", len(all[*agent.Token](tr)), 1)
			equal(t, "the provider had to refuse", model.overflows > 0, !test.known)
			equal(t, "summaries are paid for", tr.Usage.OutputTokens > len(tr.Steps), true)
			for _, e := range all[*agent.Compaction](tr) {
				equal(t, "it got shorter", e.TokensAfter < e.TokensBefore, true)
			}
		})
	}
}

func TestTaskThatDoesNotFit(t *testing.T) {
	tr := run(t, learner(&smallModel{t: t, window: 100}, 0), agent.Task{Text: longTask})
	tr.wantFailure(t, agent.StatusFailed, "context_overflow")
	equal(t, "compactions", len(all[*agent.Compaction](tr)), 0)
}

func TestFailOnCompaction(t *testing.T) {
	config := learner(&smallModel{t: t, window: 4000, want: 30}, 1000)
	config.FailOn = []agent.Code{agent.CodeCompaction}
	run(t, config, agent.Task{Text: longTask}).wantFailure(t, agent.StatusCheckFailed, agent.CodeCompaction)
}

func TestNewTaskStaysLastAfterCompaction(t *testing.T) {
	session := new(agent.Session)
	script := llmtest.Script(llmtest.Say("one"), fault(llm.CodeContextOverflow), llmtest.Say("summary"), llmtest.Say("two"))
	config := agent.Config{Model: script.Model()}
	run(t, config, agent.Task{Text: "first", Session: session})
	run(t, config, agent.Task{Text: "second", Session: session}).wantAnswer(t, "two")
	equal(t, "the last message", last(script.Requests()[3]).Text, "second")
}

func TestEmptySummaryIsAskedForAgain(t *testing.T) {
	overflow := func(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
		return llm.Reply{}, llm.Errorf(llm.CodeContextOverflow, "too long")
	}
	answer := func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		contains(t, "the history", last(req).Text, "The notes")
		return llmtest.Say("done")(ctx, req, emit)
	}
	model := llmtest.Script(llmtest.Call("echo", "{}"), overflow, llmtest.Say(""), llmtest.Say("The notes"), answer)
	run(t, agent.Config{Model: model.Model(), Tools: echo()}, agent.Task{Text: "task"}).wantAnswer(t, "done")
}
