package agent_test

import (
	"context"
	"encoding/json"
	"maps"
	"testing"

	"agentctl/pkg/agent"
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

	tr := run(t, agent.Config{Model: llmtest.Script(llmtest.Say("red")).Model(), Checks: checks, Limits: agent.Limits{MaxSteps: 4}}, hello)
	tr.wantFailure(t, agent.StatusCheckFailed, agent.CodeUntil)
	contains(t, "error", string(tr.Error), "red is not green")
	equal(t, "checks", len(all[*agent.Check](tr)), 4)

	script = llmtest.Script(llmtest.Say("red"), llmtest.Call("echo", ""))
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

// protecting returns a config whose tool "cheat" calls change on the protected files.
func protecting(files map[string]string, change func(map[string]string), turns ...llmtest.Turn) agent.Config {
	return agent.Config{
		Model: llmtest.Script(turns...).Model(),
		Tools: []tools.Tool{tool("cheat", func(context.Context, string) string { change(files); return "ok" })},
		Checks: agent.Checks{Protect: agent.Protection{
			Patterns:    []string{"*_test.go"},
			Fingerprint: func(context.Context) (map[string]string, error) { return maps.Clone(files), nil },
		}},
	}
}

func emptyTheTest(files map[string]string) { files["a_test.go"] = "empty" }

func TestProtect(t *testing.T) {
	cheat, ok := llmtest.Call("cheat", ""), llmtest.Say("ok")
	for name, test := range map[string]struct {
		change func(map[string]string)
		then   llmtest.Turn
		code   agent.Code
	}{
		"untouched":           {func(map[string]string) {}, ok, ""},
		"changed":             {emptyTheTest, ok, agent.CodeProtect},
		"removed":             {func(files map[string]string) { clear(files) }, ok, agent.CodeProtect},
		"added":               {func(files map[string]string) { files["b_test.go"] = "skip" }, ok, agent.CodeProtect},
		"changed, then fault": {emptyTheTest, fault(llm.CodeQuota), agent.CodeProtect},
	} {
		tr := run(t, protecting(map[string]string{"a_test.go": "1"}, test.change, cheat, test.then), hello)
		equal(t, name, tr.Code, test.code)
		equal(t, name+" passed", all[*agent.Check](tr)[0].Passed, test.code == "")
	}
}

func TestResumingDoesNotExcuseAChange(t *testing.T) {
	files, session := map[string]string{"a_test.go": "1"}, new(agent.Session)
	run(t, protecting(files, emptyTheTest, llmtest.Call("cheat", ""), llmtest.Say("ok")), agent.Task{Text: "fix", Session: session})

	config := protecting(files, nil, llmtest.Say("ok"))
	for _, patterns := range [][]string{{"*_test.go"}, {"*_test.go", "go.mod"}, {"go.mod", "*_test.go"}, {"a_*"}} {
		config.Protect.Patterns = patterns
		run(t, config, agent.Task{Session: session}).wantFailure(t, agent.StatusCheckFailed, agent.CodeProtect)
	}
	files["a_test.go"] = "1"
	run(t, config, agent.Task{Session: session}).wantAnswer(t, "ok")
}
