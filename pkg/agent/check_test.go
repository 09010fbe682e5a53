package agent_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

var needsN = agent.Checks{Schema: json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}`)}

func TestSchemaKeepsTheAnswersBytes(t *testing.T) {
	const want = `{"z":"<&>","n":12345678901234567890123,"a":1.50}`
	const written = "{\"z\": \"<&>\",\n \"n\": 12345678901234567890123, \"a\": 1.50}"
	for _, answer := range []string{written, "```json\n" + written + "\n```\n", "```\n" + written + "```", "```json " + written + "```"} {
		tr := run(t, agent.Config{Model: llmtest.Script(llmtest.Say(answer)).Model(), Checks: needsN}, hello)
		equal(t, "output", tr.Output, agent.Output{Text: want, IsJSON: true})
	}
}

func TestSchemaMissIsRepairedTwiceAtMost(t *testing.T) {
	script := llmtest.Script(llmtest.Say("seven"), llmtest.Say(`{"m":7}`), llmtest.Say(`{"n":7}`))
	run(t, agent.Config{Model: script.Model(), Checks: needsN}, hello).wantAnswer(t, `{"n":7}`)
	contains(t, "system prompt", script.Requests()[0].System, `"required":["n"]`)
	contains(t, "first feedback", last(script.Requests()[1]).Text, "not JSON")
	contains(t, "second feedback", last(script.Requests()[2]).Text, `"n"`)

	script = llmtest.Script(llmtest.Say(`{"n":7} and more`))
	run(t, agent.Config{Model: script.Model(), Checks: needsN}, hello).wantFailure(t, agent.StatusCheckFailed, agent.CodeSchema)
	equal(t, "model calls", len(script.Requests()), 3)
}

func TestUntil(t *testing.T) {
	checks := agent.Checks{Until: func(_ context.Context, answer string) (bool, string, error) {
		return answer == "green", answer + " is not green", nil
	}}
	script := llmtest.Script(llmtest.Say("red"), llmtest.Say("green"))
	run(t, agent.Config{Model: script.Model(), Checks: checks}, hello).wantAnswer(t, "green")
	contains(t, "feedback", last(script.Requests()[1]).Text, "red is not green")

	tr := run(t, agent.Config{Model: llmtest.Script(llmtest.Say("red")).Model(), Checks: checks, Limits: agent.Limits{MaxSteps: 2}}, hello)
	tr.wantFailure(t, agent.StatusCheckFailed, agent.CodeUntil)
	contains(t, "error", string(tr.Error), "red is not green")
	equal(t, "checks", len(all[*agent.Check](tr)), 2)

	script = llmtest.Script(llmtest.Say("red"), endlessCalls())
	run(t, agent.Config{Model: script.Model(), Tools: echo(), Checks: checks}, hello).wantFailure(t, agent.StatusCheckFailed, agent.CodeUntil)
}

func TestStoredAnswerMustPassTodaysChecks(t *testing.T) {
	script, session := llmtest.Script(llmtest.Say("seven"), llmtest.Say(`{"n":7}`)), new(agent.Session)
	run(t, agent.Config{Model: script.Model()}, agent.Task{Text: "go", Session: session}).wantAnswer(t, "seven")
	for range 2 {
		run(t, agent.Config{Model: script.Model(), Checks: needsN}, agent.Task{Session: session}).wantAnswer(t, `{"n":7}`)
	}
	equal(t, "model calls", len(script.Requests()), 2)
}

// cheating returns a config whose tool "cheat" calls change on the workspace.
func cheating(change func(*os.Root) error, turns ...llmtest.Turn) agent.Config {
	cheat := tools.Tool{Name: "cheat", Run: func(_ context.Context, call *tools.Call) (tools.Output, error) {
		return tools.Text("ok"), change(call.Workspace.Root())
	}}
	return agent.Config{Model: llmtest.Script(turns...).Model(), Tools: []tools.Tool{cheat}}
}

func emptyTheTest(root *os.Root) error { return root.WriteFile("a_test.go", nil, 0o666) }

func TestProtect(t *testing.T) {
	cheat, ok := llmtest.Call("cheat", ""), llmtest.Say("ok")
	for name, test := range map[string]struct {
		change func(*os.Root) error
		then   llmtest.Turn
		code   agent.Code
		passes []bool
	}{
		"untouched":           {func(*os.Root) error { return nil }, ok, "", []bool{true}},
		"changed":             {emptyTheTest, ok, agent.CodeProtect, []bool{false, false}},
		"removed":             {func(root *os.Root) error { return root.Remove("a_test.go") }, ok, agent.CodeProtect, []bool{false, false}},
		"added":               {func(root *os.Root) error { return root.WriteFile("b_test.go", nil, 0o666) }, ok, agent.CodeProtect, []bool{false, false}},
		"changed, then fault": {emptyTheTest, fault(llm.CodeQuota), agent.Code(llm.CodeQuota), nil},
	} {
		w := tooltest.Open(t, tooltest.Tree{"a_test.go": "1"}.Create(t, t.TempDir()), "*_test.go")
		tr := run(t, cheating(test.change, cheat, test.then), agent.Task{Text: "fix", Workspace: w})
		equal(t, name, tr.Code, test.code)
		var passes []bool
		for _, check := range all[*agent.Check](tr) {
			passes = append(passes, check.Passed)
		}
		equal(t, name+" passed", fmt.Sprint(passes), fmt.Sprint(test.passes))
		tooltest.ExpectFile(t, w.Dir(), "a_test.go", "1")
	}
}

func TestRunsSideBySideSeeNothingOfEachOther(t *testing.T) {
	w := tooltest.Open(t, tooltest.Tree{"a_test.go": "1"}.Create(t, t.TempDir()), "*_test.go")
	task, turns := agent.Task{Text: "fix", Workspace: w}, []llmtest.Turn{llmtest.Call("cheat", ""), llmtest.Say("ok")}
	look := func(root *os.Root) error {
		content, err := root.ReadFile("a_test.go")
		equal(t, "what the second sees", string(content), "1")
		return err
	}
	first := cheating(emptyTheTest, turns...)
	first.Hooks = []agent.Hook{func(_ context.Context, event agent.Event) error {
		if _, changed := event.(*agent.ToolEnd); changed {
			run(t, cheating(look, turns...), task).wantAnswer(t, "ok")
		}
		return nil
	}}
	run(t, first, task).wantFailure(t, agent.StatusCheckFailed, agent.CodeProtect)
	tooltest.ExpectFile(t, w.Dir(), "a_test.go", "1")
}

func TestResumingNeedsTheSameProtection(t *testing.T) {
	dir, session := tooltest.Tree{"a_test.go": "1"}.Create(t, t.TempDir()), new(agent.Session)
	run(t, cheating(emptyTheTest, llmtest.Call("cheat", ""), llmtest.Say("ok")),
		agent.Task{Text: "fix", Session: session, Workspace: tooltest.Open(t, dir, "*_test.go")})

	config := cheating(nil, llmtest.Say("again"))
	run(t, config, agent.Task{Session: session, Workspace: tooltest.Open(t, dir, "a_*")}).wantFailure(t, agent.StatusFailed, agent.CodeUsage)

	// The breach is carried over, so the model must mend it.
	mend := func(root *os.Root) error { return root.WriteFile("a_test.go", []byte("1"), 0o600) }
	config = cheating(mend, llmtest.Call("cheat", ""), llmtest.Say("again"))
	run(t, config, agent.Task{Session: session, Workspace: tooltest.Open(t, dir, "go.mod", "*_test.go")}).wantAnswer(t, "again")
}
