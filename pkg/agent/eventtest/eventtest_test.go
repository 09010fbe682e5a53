package eventtest_test

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventtest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

func encode(t *testing.T, events iter.Seq[agent.Event]) (lines []string) {
	t.Helper()
	for event := range events {
		line, err := json.Marshal(event)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, string(line)+"\n")
	}
	return lines
}

// run calls two tools and then takes the last turn.
func run(t *testing.T, last llmtest.Turn) []string {
	t.Helper()
	provider := llmtest.Script(
		llmtest.Call("calculator", `{"expression":"1+1"}`).WithUsage(llm.Usage{InputTokens: 1}),
		llmtest.Call("unknown", `{`), last)
	a, err := agent.New(agent.Config{Model: provider.Model(), Tools: []tools.Tool{tools.Calculator()}, RawDeltas: true})
	if err != nil {
		t.Fatal(err)
	}
	return encode(t, a.Stream(t.Context(), agent.Task{Text: "add"}))
}

func check(lines []string) error { return eventtest.Check([]byte(strings.Join(lines, ""))) }

func TestAcceptsWhatAnAgentStreams(t *testing.T) {
	good, failed := run(t, llmtest.Say("2")), run(t, llmtest.Fail(llm.Errorf(llm.CodeAuth, "no"), "half"))
	aborted := encode(t, agent.Abort(t.Context(), agent.Config{}, agent.Task{}, agent.Errorf(agent.CodeUsage, "no")))
	if err := check(slices.Concat(good[:5], failed[:9], aborted, good[5:], failed[9:])); err != nil {
		t.Error(err)
	}
}

func TestRejectsAStructuralEventDroppedOrDoubled(t *testing.T) {
	lines := run(t, llmtest.Fail(llm.Errorf(llm.CodeAuth, "no")))
	for i, line := range lines {
		if strings.HasPrefix(line, `{"type":"llm_`) {
			continue
		}
		if check(slices.Concat(lines[:i], lines[i+1:])) == nil {
			t.Errorf("accepted without %s", line)
		}
		if check(slices.Concat(lines[:i+1], lines[i:])) == nil {
			t.Errorf("accepted with twice %s", line)
		}
	}
}

func TestRejectsAChangedStream(t *testing.T) {
	stream := strings.Join(run(t, llmtest.Say("2")), "")
	for _, change := range []struct{ from, to, want string }{
		{stream, "", "whole line"},
		{`"stepIndex":1`, `"stepIndex":2`, "stepIndex"},
		{`"index":1`, `"index":2`, "step.index"},
		{`"call_1"`, `"call_0"`, "not unique"},
		{`"token":"2"`, `"token":""`, "minLength"},
		{`"token":"2"`, "\"token\":\"\xff\"", "UTF-8"},
		{`"llm_token"`, `"novel"`, "unknown type"},
		{`{"type":"done","runId"`, `{"id":1,"type":"done","runId"`, "first field"},
	} {
		err := eventtest.Check([]byte(strings.ReplaceAll(stream, change.from, change.to)))
		if err == nil || !strings.Contains(err.Error(), change.want) {
			t.Errorf("%.30s to %s: got %v, want %q", change.from, change.to, err, change.want)
		}
	}
}
