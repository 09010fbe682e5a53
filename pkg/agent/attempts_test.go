package agent_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

// contestants has the nth attempt to call its tool make the nth of moves: it writes
// that text to a file, unless it is "idle" or "hang". The check fails on "bad". The move
// "late" waits until another attempt has been checked.
func contestants(t *testing.T, moves ...string) (agent.Config, agent.Task) {
	var next atomic.Int32
	checked, noteCheck := context.WithCancel(t.Context())
	work := tools.Tool{Name: "work", Writes: true, Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
		move := moves[next.Add(1)-1]
		switch move {
		case "idle":
			return tools.Text(move), nil
		case "hang":
			<-ctx.Done()
		case "late":
			<-checked.Done()
		}
		return tools.Text(move), call.Workspace.Root().WriteFile("f", []byte(move), 0o666)
	}}
	check := func(ctx context.Context, _ string) (bool, string, error) {
		defer noteCheck()
		text, err := workspace.FromContext(ctx).Root().ReadFile("f")
		return string(text) != "bad", "", err
	}
	w, err := workspace.Open(tooltest.Tree{"f": "old"}.Create(t, t.TempDir()), workspace.Options{StateDir: t.TempDir()})
	tooltest.Must(t, err)
	t.Cleanup(func() { w.Close() })
	return agent.Config{Model: dollarACall, Tools: []tools.Tool{work}, Attempts: len(moves), Checks: agent.Checks{Assert: check}},
		agent.Task{Text: "work", Workspace: w}
}

func TestAttempts(t *testing.T) {
	for moves, want := range map[string]struct{ answer, file string }{
		"bad good hang": {"good", "good"},
		"idle late":     {"late", "late"},
		"idle bad":      {"idle", "old"},
		"good":          {"good", "good"},
	} {
		t.Run(moves, func(t *testing.T) {
			config, task := contestants(t, strings.Fields(moves)...)
			tr := run(t, config, task)
			tr.wantAnswer(t, want.answer)
			tooltest.ExpectFile(t, task.Workspace.Dir(), "f", want.file)
			equal(t, "changed", len(tr.Changes) == 1, want.file != "old")
			equal(t, "the winner's steps", len(tr.Steps), 2)
			winners, cost := 0, 0.0
			for i, child := range tr.Children {
				equal(t, "name", child.Name, fmt.Sprint("attempt-", i+1))
				if child.Status == agent.StatusCompleted {
					winners++
				}
				if child.Cost != nil {
					cost += *child.Cost
				}
			}
			equal(t, "children", len(tr.Children), config.Attempts)
			equal(t, "winners", winners, 1)
			equal(t, "cost", *tr.Cost, cost)
		})
	}
}

func TestFailedAttemptsChangeNothingAndLeaveAPatch(t *testing.T) {
	config, task := contestants(t, "bad", "bad")
	tr := run(t, config, task)
	tr.wantFailure(t, agent.StatusCheckFailed, agent.CodeAssert)
	tooltest.ExpectFile(t, task.Workspace.Dir(), "f", "old")
	patch, err := os.ReadFile(tr.Patch)
	tooltest.Must(t, err)
	contains(t, "the patch", string(patch), "+bad")
}

func TestAttemptsShareOneBudget(t *testing.T) {
	config, task := contestants(t, "bad", "bad", "bad")
	config.MaxCost = 3
	tr := run(t, config, task)
	equal(t, "completed", tr.Status == agent.StatusCompleted, false)
	equal(t, "under the cost of three whole attempts", *tr.Cost < 6, true)
}

func TestLeavingTheStreamEndsEveryAttempt(t *testing.T) {
	config, task := contestants(t, "hang", "hang")
	for event := range newAgent(t, config).Stream(t.Context(), task) {
		if child, ok := event.(*agent.Child); ok && child.Event.Type() == "tool_start" {
			break
		}
	}
	tooltest.ExpectFile(t, task.Workspace.Dir(), "f", "old")
}

// byTurn gives each call the next of its answers.
type byTurn struct {
	answers []string
	next    atomic.Int32
}

func (b *byTurn) Generate(context.Context, llm.Request, func(llm.Delta)) (llm.Reply, error) {
	return llm.Reply{Stop: llm.StopEnd, Message: &llm.Message{Text: b.answers[b.next.Add(1)-1]}}, nil
}

func TestAttemptsAtAnAnswerKeepTheWinnersConversation(t *testing.T) {
	isYes := func(_ context.Context, answer string) (bool, string, error) { return answer == "yes", "", nil }
	model, session := llm.Model{Provider: &byTurn{answers: []string{"no", "yes", "no"}}}, new(agent.Session)
	run(t, agent.Config{Model: model, Attempts: 3, Checks: agent.Checks{Assert: isYes}}, agent.Task{Text: "Well?", Session: session}).wantAnswer(t, "yes")
	run(t, agent.Config{Model: model, Checks: agent.Checks{Assert: isYes}}, agent.Task{Session: session}).wantAnswer(t, "yes")
}

// firstOnly answers its first call after a while, and no other.
type firstOnly struct{ calls atomic.Int32 }

func (f *firstOnly) Generate(ctx context.Context, _ llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	if f.calls.Add(1) > 1 {
		<-ctx.Done()
		return llm.Reply{}, ctx.Err()
	}
	time.Sleep(time.Second)
	return llm.Reply{Stop: llm.StopEnd, Message: &llm.Message{Text: "{}"}, Usage: &llm.Usage{InputTokens: 1000}}, nil
}

func TestTheCallsOfAttemptsThatLostAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model := llm.Model{Provider: new(firstOnly), Price: &llm.Price{Input: 1000}}
		tr := run(t, agent.Config{Model: model, Attempts: 3, Checks: agent.Checks{Schema: []byte("{}")}}, agent.Task{Text: strings.Repeat("word", 1000)})
		equal(t, "dollars", int(*tr.Cost), 3)
	})
}
