package agent_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

func lastResult(request llm.Request) string {
	results := last(request).Results
	return results[len(results)-1].Text
}

func TestGiveUp(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"reason":"There is no database."}`: "There is no database.",
		`no database`:                        "no database",
		`{}`:                                 "the model gave up, and did not say why",
	} {
		// Neither the last step nor a rule for every tool closes this way out.
		for _, steps := range []int{1, 5} {
			config := agent.Config{Model: llmtest.Script(llmtest.Call("give_up", arguments)).Model(), Tools: echo(), Limits: agent.Limits{MaxSteps: steps}}
			config.Policy.Deny = []string{"*"}
			tr := run(t, config, hello)
			tr.wantFailure(t, agent.StatusBlocked, agent.CodeGaveUp)
			equal(t, "error", string(tr.Error), want)
		}
	}
}

func TestWhoIsOfferedGiveUp(t *testing.T) {
	for _, c := range []struct {
		config agent.Config
		want   bool
	}{
		{agent.Config{}, false},
		{agent.Config{Tools: []tools.Tool{tools.Calculator()}}, false},
		{agent.Config{Tools: echo()}, true},
		{agent.Config{Tools: echo(), Policy: tools.Policy{Deny: []string{"give_up"}}}, false},
	} {
		script := llmtest.Script(llmtest.Say("ok"))
		c.config.Model = script.Model()
		run(t, c.config, hello)
		equal(t, "offered", slices.ContainsFunc(script.Requests()[0].Tools, func(tool llm.Tool) bool { return tool.Name == "give_up" }), c.want)
	}
}

func TestNotPermitted(t *testing.T) {
	say := func(context.Context, string) string { return "ok" }
	look, peek := tool("look", say), tool("peek", say)
	look.ReadOnly, peek.ReadOnly = true, true
	call := func(name string) llmtest.Turn { return llmtest.Call(name, "{}") }
	shell := func(line string) llmtest.Turn { return llmtest.Call("shell", fmt.Sprintf(`{"command":%q}`, line)) }
	for name, c := range map[string]struct {
		turns    []llmtest.Turn
		hasInput bool
		blocked  bool
	}{
		"every call is denied":        {turns: []llmtest.Turn{call("peek"), call("read_file")}, blocked: true},
		"but the task has its input":  {turns: []llmtest.Turn{call("peek")}, hasInput: true},
		"one read of two":             {turns: []llmtest.Turn{call("peek"), call("look")}},
		"a write is not granted":      {turns: []llmtest.Turn{call("look"), call("edit_file")}, hasInput: true, blocked: true},
		"an action is denied":         {turns: []llmtest.Turn{call("look"), call("deploy")}, blocked: true},
		"and another is taken":        {turns: []llmtest.Turn{call("deploy"), call("ticket")}},
		"a command is not granted":    {turns: []llmtest.Turn{call("look"), shell("go test ./... 2>&1 >/dev/null | tail")}},
		"a sub-agent's write":         {turns: []llmtest.Turn{llmtest.Call("helper", `{"task":"go"}`), call("look"), call("write_file"), llmtest.Say("no")}, blocked: true},
		"a sub-agent that could read": {turns: []llmtest.Turn{llmtest.Call("helper", `{"task":"go"}`), call("look"), call("fetch"), llmtest.Say("ok")}},
	} {
		t.Run(name, func(t *testing.T) {
			script, session := llmtest.Script(append(c.turns, llmtest.Say("Sorry."))...), new(agent.Session)
			config := agent.Config{
				Model: script.Model(), Tools: []tools.Tool{look, peek, tool("deploy", say), tool("ticket", say)},
				Policy: tools.Policy{Deny: []string{"peek", "deploy"}}, SubAgents: []agent.SubAgent{{Name: "helper", Tools: []string{"look"}}},
			}
			tr := run(t, config, agent.Task{Text: "go", HasInput: c.hasInput, Session: session})
			if len(tr.Denied) == 0 || strings.Contains(tr.Denied[0].Reason, "give_up") {
				t.Errorf("denied = %v", tr.Denied)
			}
			if !c.blocked {
				tr.wantAnswer(t, "Sorry.")
				equal(t, "lastText", tr.LastText, "")
				return
			}
			tr.wantFailure(t, agent.StatusBlocked, agent.CodeNotPermitted)
			equal(t, "lastText", tr.LastText, "Sorry.")
			run(t, config, agent.Task{Session: session}).wantFailure(t, agent.StatusBlocked, agent.CodeNotPermitted)
			config.Model, config.Policy.Deny = llmtest.Script(call("deploy"), llmtest.Say("Done.")).Model(), nil
			run(t, config, agent.Task{Session: session}).wantAnswer(t, "Done.")
		})
	}
}

func TestStuck(t *testing.T) {
	for name, c := range map[string]struct {
		arguments, result func(n int) string
		stuck             bool
	}{
		"the same call":   {func(int) string { return "x" }, func(int) string { return "1 failed" }, true},
		"three in a ring": {func(n int) string { return fmt.Sprint(n % 3) }, func(int) string { return "" }, true},
		"other timings":   {func(int) string { return "x" }, func(n int) string { return fmt.Sprintf("12:00:%02d FAIL (0.%ds) in %d ms", n, n, n) }, true},
		"other results":   {func(int) string { return "x" }, func(n int) string { return fmt.Sprintf("%d skipped in 1s", n) }, false},
		"a poll":          {func(int) string { return "sleep 5; ls done" }, func(int) string { return "" }, false},
		"a poll in two":   {func(n int) string { return []string{"sleep 5", "ls done"}[n%2] }, func(int) string { return "" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := 0
			script := llmtest.Script(func(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
				n++
				return llmtest.Call("run", fmt.Sprintf(`{"line":%q}`, c.arguments(n)))(ctx, request, emit)
			})
			runner := tool("run", func(context.Context, string) string { return c.result(n) })
			tr := run(t, agent.Config{Model: script.Model(), Tools: []tools.Tool{runner}, Limits: agent.Limits{MaxSteps: 20}}, hello)
			requests := script.Requests()
			if !c.stuck {
				equal(t, "code", tr.Code, agent.CodeMaxSteps)
				equal(t, "with many steps left", lastResult(requests[14]), c.result(14))
				contains(t, "with few", lastResult(requests[15]), "5 replies are left")
				contains(t, "with one", lastResult(requests[19]), "next reply is the last. Answer if the task is done; if it is not, call give_up")
				return
			}
			tr.wantFailure(t, agent.StatusBlocked, agent.CodeStuck)
			equal(t, "within ten steps", len(tr.Steps) <= 10, true)
			contains(t, "the note", lastResult(requests[6]), "the same calls")
		})
	}
}

func TestFailedChecksWithNothingNew(t *testing.T) {
	same, other := llmtest.Say("I cannot."), llmtest.Say("Perhaps this?")
	for want, turns := range map[int][]llmtest.Turn{
		3: {same},
		5: {same, other, same},
		6: {same, same, llmtest.Call("echo", ""), same},
	} {
		config := agent.Config{Model: llmtest.Script(turns...).Model(), Tools: echo()}
		config.Until = func(context.Context, string) (bool, string, error) { return false, "red", nil }
		tr := run(t, config, hello)
		tr.wantFailure(t, agent.StatusCheckFailed, agent.CodeUntil)
		equal(t, "steps", len(tr.Steps), want)
	}
}

func TestACallWrittenAsTextIsNoAnswer(t *testing.T) {
	const object = `{"name": "echo", "arguments": {"a": 1}}`
	for _, text := range []string{
		"On it.\n<tool_call>\n" + object + "\n</tool_call>",
		"On it. <function=echo>\n<parameter=a>\n1\n</parameter>\n</function>",
		"<function_calls>\n<invoke name=\"echo\">\n</invoke>\n</function_calls>\nIt printed 1.",
		`[TOOL_CALLS]echo[ARGS]{"a": 1}`,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>echo<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
		object, "```json\n" + object + "\n```", "On it.\n\n" + object,
		`{"type": "function", "name": "echo", "parameters": {}}`,
		`[echo(a=1)]`, "<echo>\n<a>1</a>\n</echo>",
	} {
		config := agent.Config{Model: llmtest.Script(llmtest.Say(text), llmtest.Say("42")).Model(), Tools: echo()}
		run(t, config, hello).wantAnswer(t, "42")
		config.Model = llmtest.Script(llmtest.Say(text)).Model()
		run(t, config, hello).wantFailure(t, agent.StatusFailed, agent.Code(llm.CodeProtocol))
	}
	for _, text := range []string{
		"Like this:\n```xml\n<tool_call>" + object + "</tool_call>\n```",
		"It starts with `<function=echo>`",
		"Qwen wraps a call of echo in <tool_call> tags, and echo then runs.",
		`<tool_call>{"name": "weather", "arguments": {}}</tool_call>`,
		`{"name": "echo", "description": "Repeats", "parameters": {}}`,
		`{"name": "echo", "stars": 3}`,
	} {
		run(t, agent.Config{Model: llmtest.Script(llmtest.Say(text)).Model(), Tools: echo()}, hello).wantAnswer(t, text)
	}
}

func TestARefusalOutlastsItsRun(t *testing.T) {
	write, work := llmtest.Call("write_file", `{"path":"f","content":""}`), llmtest.Call("work", "{}")
	for name, c := range map[string]struct {
		before, after []llmtest.Turn
		want          agent.Code
	}{
		"cut short after it":     {before: []llmtest.Turn{write}, want: agent.CodeNotPermitted},
		"already not permitted":  {before: []llmtest.Turn{write, llmtest.Say("I cannot")}, want: agent.CodeNotPermitted},
		"every call was denied":  {before: []llmtest.Turn{llmtest.Call("fetch", "{}")}, want: agent.CodeNotPermitted},
		"done in another way":    {before: []llmtest.Turn{write, work}},
		"done once it's resumed": {before: []llmtest.Turn{write}, after: []llmtest.Turn{work}},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "session")
			runWith := func(text string, turns ...llmtest.Turn) trace {
				session, err := agent.OpenSession(path)
				tooltest.Must(t, err)
				defer session.Close()
				work := tool("work", func(context.Context, string) string { return "done" })
				work.ReadOnly = false
				return run(t, agent.Config{Model: llmtest.Script(turns...).Model(), Tools: []tools.Tool{work}}, agent.Task{Text: text, Session: session})
			}
			first := runWith("go", append(c.before, llmtest.Fail(llm.Errorf(llm.CodeAuth, "no key")))...)
			equal(t, "completed at first", first.Status == agent.StatusCompleted, false)
			equal(t, "code", runWith("", append(c.after, llmtest.Say("ok"))...).Code, c.want)
			runWith("another task", llmtest.Say("ok")).wantAnswer(t, "ok")
		})
	}
}
