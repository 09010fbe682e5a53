package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventtest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A trace is all that a run emitted.
type trace struct {
	events []agent.Event
	*agent.Result
}

func newAgent(t testing.TB, config agent.Config) *agent.Agent {
	t.Helper()
	a, err := agent.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func run(t *testing.T, config agent.Config, task agent.Task) trace {
	t.Helper()
	return collect(t, newAgent(t, config).Stream(t.Context(), task), func(agent.Event) {})
}

// collect holds every stream to the events' schema and grammar.
func collect(t *testing.T, events iter.Seq[agent.Event], see func(agent.Event)) (tr trace) {
	t.Helper()
	var stream []byte
	for event := range events {
		line, err := json.Marshal(event)
		if err != nil {
			t.Fatal(err)
		}
		tr.events, stream = append(tr.events, event), append(append(stream, line...), '\n')
		see(event)
	}
	if err := eventtest.Check(stream); err != nil {
		t.Fatalf("%v in:\n%s", err, stream)
	}
	tr.Result = tr.events[len(tr.events)-1].(*agent.Done).Result
	return tr
}

func all[E agent.Event](tr trace) (found []E) {
	for _, event := range tr.events {
		if e, ok := event.(E); ok {
			found = append(found, e)
		}
	}
	return found
}

// outline names the events in order, leaving out the model's raw stream.
func (tr trace) outline() string {
	var names []string
	for _, event := range tr.events {
		if _, raw := event.(*agent.ModelStream); !raw {
			names = append(names, event.Type())
		}
	}
	return strings.Join(names, " ")
}

func (tr trace) wantAnswer(t *testing.T, answer string) {
	t.Helper()
	if tr.Status != agent.StatusCompleted || tr.Output.Text != answer {
		t.Fatalf("got %s (%s) with %q, want the answer %q", tr.Status, tr.Error, tr.Output.Text, answer)
	}
}

func (tr trace) wantFailure(t *testing.T, status agent.Status, code agent.Code) {
	t.Helper()
	if tr.Status != status || tr.Code != code || tr.Output != (agent.Output{}) {
		t.Fatalf("got %s/%s (%s) with %q, want %s/%s and no output", tr.Status, tr.Code, tr.Error, tr.Output.Text, status, code)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s = %q, want %q in it", what, got, want)
	}
}

var hello = agent.Task{Text: "hello"}

// tool returns a writing tool that does what do does.
func tool(name string, do func(ctx context.Context, input string) string) tools.Tool {
	return tools.Tool{Name: name, Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
		return tools.Text(do(ctx, string(call.Input))), ctx.Err()
	}}
}

func echo() []tools.Tool {
	return []tools.Tool{tool("echo", func(_ context.Context, input string) string { return input })}
}

// endlessCalls never answers, and never makes the same call twice.
func endlessCalls() llmtest.Turn {
	return func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		return llmtest.Call("echo", fmt.Sprintf(`{"n":%d}`, len(request.Messages)))(ctx, request, emit)
	}
}

func last(request llm.Request) *llm.Message { return request.Messages[len(request.Messages)-1] }
