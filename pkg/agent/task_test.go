package agent_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

func TestErrorsUnwrap(t *testing.T) {
	_, err := newAgent(t, agent.Config{Model: llmtest.Script(fault(llm.CodeAuth)).Model()}).Run(t.Context(), hello)
	if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Code != llm.CodeAuth {
		t.Errorf("%v holds no *llm.Error", err)
	}
	hanging := agent.Config{Model: llmtest.Script(llmtest.Hang()).Model()}
	for _, cause := range []error{nil, errors.New("enough"), agent.Errorf(agent.CodeSignal, "stop")} {
		ctx, cancel := context.WithCancelCause(t.Context())
		cancel(cause)
		_, err = newAgent(t, hanging).Run(ctx, hello)
		equal(t, fmt.Sprint(cause, ": is Canceled"), errors.Is(err, context.Canceled), true)
	}
	hanging.Timeout = time.Millisecond
	_, err = newAgent(t, hanging).Run(t.Context(), hello)
	equal(t, "is DeadlineExceeded", errors.Is(err, context.DeadlineExceeded), true)
	equal(t, "message", err.Error(), "the run took too long; raise Timeout")
}

// byRole calls the tool that the task names, and then says what that gave.
type byRole struct{}

func (byRole) Generate(_ context.Context, req llm.Request, _ func(llm.Delta)) (llm.Reply, error) {
	message := &llm.Message{Calls: []llm.ToolCall{{Name: last(req).Text}}}
	if results := last(req).Results; results != nil {
		message = &llm.Message{Text: results[0].Text}
	}
	return llm.Reply{Stop: llm.StopEnd, Message: message, Usage: &llm.Usage{InputTokens: 1e6}}, nil
}

// dollarACall is the model of byRole.
var dollarACall = llm.Model{Name: "m", Provider: byRole{}, Price: &llm.Price{Input: 1}}

func TestRunsWaitOnlyForThoseInTheirWorkspace(t *testing.T) {
	one, two := tooltest.Open(t, t.TempDir()), tooltest.Open(t, t.TempDir())
	for other, want := range map[*workspace.Workspace]time.Duration{one: 2 * time.Minute, two: time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			where := tool("where", func(ctx context.Context, _ string) string {
				time.Sleep(time.Minute)
				return workspace.FromContext(ctx).Dir()
			})
			until := func(ctx context.Context, answer string) (bool, string, error) {
				return answer == workspace.FromContext(ctx).Dir(), "", nil
			}
			a := newAgent(t, agent.Config{Model: dollarACall, Tools: []tools.Tool{where}, Checks: agent.Checks{Until: until}})
			started := time.Now()
			var runs sync.WaitGroup
			for _, w := range []*workspace.Workspace{one, other} {
				runs.Go(func() {
					result, _ := a.Run(t.Context(), agent.Task{Text: "where", Workspace: w})
					equal(t, "folder", result.Output.Text, w.Dir())
				})
			}
			runs.Wait()
			equal(t, "time", time.Since(started), want)
		})
	}
}

func TestAToolCanRunItsOwnAgent(t *testing.T) {
	var a *agent.Agent
	outer := tools.Tool{Name: "outer", Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
		var answer string
		for event := range a.Stream(ctx, agent.Task{Text: "inner"}) {
			call.Child("helper", event)
			if done, ok := event.(*agent.Done); ok {
				answer = done.Result.Output.Text
			}
		}
		return tools.Text(answer), nil
	}}
	inner := tool("inner", func(ctx context.Context, _ string) string { return workspace.FromContext(ctx).Dir() })
	a = newAgent(t, agent.Config{Model: dollarACall, Tools: []tools.Tool{outer, inner}})
	w, shared := tooltest.Open(t, t.TempDir()), agent.NewBudget(100)

	tr := collect(t, a.Stream(t.Context(), agent.Task{Text: "outer", Workspace: w, Budget: shared}), func(agent.Event) {})
	tr.wantAnswer(t, w.Dir())
	spent, _ := shared.Spent()
	equal(t, "the shared budget's count", spent, 4)
	equal(t, "the parent's cost", *tr.Cost, 4)
	equal(t, "the child's cost", *tr.Children[0].Cost, 2)
	equal(t, "the child's call", all[*agent.Child](tr)[0].CallID, tr.Steps[0].ToolCalls[0].CallID)
}
