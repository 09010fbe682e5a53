package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

const sampleJournal = "../../testdata/formats/session-v1.ndjson"

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func journalPath(t testing.TB) string { return filepath.Join(t.TempDir(), "session") }

func runIn(t *testing.T, path string, config agent.Config, task string) trace {
	t.Helper()
	session, err := agent.OpenSession(path)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	result, _ := newAgent(t, config).Run(t.Context(), agent.Task{Text: task, Session: session})
	return trace{Result: result}
}

func describe(request llm.Request) string {
	var parts []string
	for _, m := range request.Messages {
		part := string(m.Role) + ":" + m.Text
		for _, result := range m.Results {
			part += fmt.Sprintf("%.7s,", result.Text)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func TestConversation(t *testing.T) {
	path := journalPath(t)
	script := llmtest.Script(llmtest.Say("one"), llmtest.Say("two"))
	config := agent.Config{Model: script.Model()}
	runIn(t, path, config, "first").wantAnswer(t, "one")
	runIn(t, path, config, "second").wantAnswer(t, "two")
	equal(t, "history", describe(script.Requests()[1]), "user:first assistant:one user:second")

	before := readFile(t, path)
	runIn(t, path, config, "").wantAnswer(t, "two")
	equal(t, "model calls", len(script.Requests()), 2)
	equal(t, "the journal", string(readFile(t, path)), string(before))
}

func TestRefusedTaskDoesNotSpoilTheSession(t *testing.T) {
	script, session := llmtest.Script(llmtest.Say("one"), fault(llm.CodeBadRequest), llmtest.Say("two")), new(agent.Session)
	for _, task := range []string{"first", "refused", "second"} {
		run(t, agent.Config{Model: script.Model()}, agent.Task{Text: task, Session: session})
	}
	equal(t, "history", describe(script.Requests()[2]), "user:first assistant:one user:second")
}

func TestCallsLeftByALimit(t *testing.T) {
	for task, want := range map[string]string{"": "tool:{},", "other": "tool:Not run, user:other"} {
		session := new(agent.Session)
		script := llmtest.Script(llmtest.Call("echo", "{}"), llmtest.Say("ok"))
		config := agent.Config{Model: script.Model(), Tools: echo(), Limits: agent.Limits{MaxSteps: 1}}
		run(t, config, agent.Task{Text: "go", Session: session}).wantFailure(t, agent.StatusMaxSteps, agent.CodeMaxSteps)
		config.MaxSteps = 2
		run(t, config, agent.Task{Text: task, Session: session}).wantAnswer(t, "ok")
		equal(t, "history", describe(script.Requests()[1]), "user:go assistant: "+want)
	}
}

func TestCancelledCallIsNotRunAgain(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	runs, session := 0, new(agent.Session)
	script := llmtest.Script(llmtest.Call("deploy", ""), llmtest.Say("ok"))
	deploy := tool("deploy", func(context.Context, string) string { runs++; cancel(); return "" })
	config := agent.Config{Model: script.Model(), Tools: []tools.Tool{deploy}}
	result, _ := newAgent(t, config).Run(ctx, agent.Task{Text: "go", Session: session})
	equal(t, "status", result.Status, agent.StatusCancelled)

	tr := run(t, config, agent.Task{Session: session})
	tr.wantAnswer(t, "ok")
	equal(t, "runs", runs, 1)
	equal(t, "warning", all[*agent.Warning](tr)[0].Code, agent.CodeOutcomeUnknown)
	contains(t, "result", last(script.Requests()[1]).Results[0].Text, "outcome unknown")
}

func TestForksAreIndependent(t *testing.T) {
	script, session := llmtest.Script(llmtest.Say("ok")), new(agent.Session)
	config := agent.Config{Model: script.Model()}
	run(t, config, agent.Task{Text: "root", Session: session})
	left, right := session.Fork(), session.Fork()
	run(t, config, agent.Task{Text: "left", Session: left})
	run(t, config, agent.Task{Text: "right", Session: right})
	run(t, config, agent.Task{Text: "again", Session: left})
	equal(t, "history", describe(script.Requests()[3]), "user:root assistant:ok user:left assistant:ok user:again")
}

func TestJournalCutAtEveryByte(t *testing.T) {
	var ran []string
	var asked int
	model := llmtest.Turn(func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		if asked++; len(req.Messages) == 1 {
			return llmtest.Calls(llm.ToolCall{Name: "do", Arguments: `{"é":1}`}, llm.ToolCall{Name: "do", Arguments: `{"é":2}`})(ctx, req, emit)
		}
		equal(t, "results", len(last(req).Results), 2)
		return llmtest.Say("done")(ctx, req, emit)
	})
	do := tool("do", func(_ context.Context, input string) string { ran = append(ran, input); return "ok" })
	config := agent.Config{Model: llm.Model{Provider: model}, Tools: []tools.Tool{do}}
	path := journalPath(t)
	runIn(t, path, config, "go").wantAnswer(t, "done")
	full := readFile(t, path)

	for cut := range len(full) + 1 {
		// A line that lacks only its newline counts.
		kept := full[:bytes.LastIndexByte(full[:min(cut+1, len(full))], '\n')+1]
		stored := func(kind string) int { return bytes.Count(kept, []byte(`{"type":"`+kind+`"`)) }
		task := ""
		if stored("task") == 0 {
			task = "go"
		}
		ran, asked = nil, 0
		runIn(t, writeFile(t, path, full[:cut]), config, task).wantAnswer(t, "done")
		runIn(t, path, config, "").wantAnswer(t, "done")
		if len(ran) != 2-stored("call") || asked != 2-stored("reply") {
			t.Fatalf("cut at %d: ran %v and asked %d times after:\n%s", cut, ran, asked, full[:cut])
		}
	}
}

func TestSampleJournalOpens(t *testing.T) {
	sample := readFile(t, sampleJournal)
	for name, saved := range map[string][]byte{
		"as written":   sample,
		"on Windows":   append([]byte("\uFEFF"), bytes.ReplaceAll(sample, []byte("\n"), []byte("\r\n"))...),
		"zeros at end": append(bytes.Clone(sample), make([]byte, 100)...),
	} {
		path, script := writeFile(t, journalPath(t), saved), llmtest.Script(llmtest.Say("ok"))
		config := agent.Config{Model: script.Model()}
		equal(t, name, runIn(t, path, config, "").Output, agent.Output{Text: `{"sum":3}`, IsJSON: true})
		runIn(t, path, config, "next").wantAnswer(t, "ok")

		request := script.Requests()[0]
		equal(t, name, describe(request), `user:They said hello. user:Add 1 and 2. assistant:Adding. tool:3, assistant:three user:Reply with JSON. assistant:{"sum":3} user:next`)
		equal(t, "attachment", string(request.Messages[1].Files[0].Data), "GIF89a")
		equal(t, "signed state", string(request.Messages[2].Native.State), `[{"signature":"a<b"}]`)
	}
}

func TestOldJournalSaysWhereTheNewVersionBegins(t *testing.T) {
	sample := readFile(t, sampleJournal)
	path, script := writeFile(t, journalPath(t), sample), llmtest.Script(llmtest.Say("ok"))
	config := agent.Config{Model: script.Model()}
	runIn(t, path, config, "")
	equal(t, "a journal that was only read", string(readFile(t, path)), string(sample))

	runIn(t, path, config, "next").wantAnswer(t, "ok")
	runIn(t, path, config, "again").wantAnswer(t, "ok")
	added, kept := bytes.CutPrefix(readFile(t, path), append(sample, `{"type":"version","version":3}`+"\n"...))
	if !kept || bytes.Contains(added, []byte("version")) {
		t.Errorf("the journal is:\n%s", added)
	}
}

func TestOtherFilesAreRefusedAndLeftAlone(t *testing.T) {
	const header = `{"format":"agentctl-session","version":1}` + "\n"
	for content, want := range map[string]string{
		"my notes":                    "not an agentctl session",
		`{"type":"run_start"}` + "\n": "not an agentctl session",
		`{"format":"agentctl-session","version":4}` + "\n":                                                 "upgrade",
		header + "{\"type\":\n" + header:                                                                   "line 2",
		header + `{"type":"task","message":{}}` + "\n" + `{"type":"reply","message":{"role":"assistant"}}`: "line 3",
		header + `{"type":"version","version":4}`:                                                          "upgrade",
		header + `{"type":"result"}`:                                                                       "line 2",
	} {
		path := writeFile(t, journalPath(t), []byte(content))
		_, err := agent.OpenSession(path)
		contains(t, "error", fmt.Sprint(err), want)
		equal(t, "the file", string(readFile(t, path)), content)
	}
}

func TestSessionIsLocked(t *testing.T) {
	path := journalPath(t)
	first, err := agent.OpenSession(path)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	_, err = agent.OpenSession(path)
	contains(t, "error", fmt.Sprint(err), "another process")
}

func TestJournalGrowsWithTheRun(t *testing.T) {
	size := func(steps int) int {
		path := journalPath(t)
		runIn(t, path, agent.Config{Model: llmtest.Script(llmtest.Call("echo", "")).Model(), Tools: echo(), Limits: agent.Limits{MaxSteps: steps}}, "go")
		return len(readFile(t, path))
	}
	if short, long := size(100), size(1000); long > short*11 {
		t.Errorf("100 steps take %d bytes and 1,000 take %d", short, long)
	}
}

// Whatever opens must also run.
func FuzzJournal(f *testing.F) {
	sample := readFile(f, sampleJournal)
	for lines := range bytes.Count(sample, []byte("\n")) {
		f.Add(bytes.Join(bytes.SplitAfter(sample, []byte("\n"))[:lines+1], nil))
	}
	f.Fuzz(func(t *testing.T, journal []byte) {
		session, err := agent.OpenSession(writeFile(t, journalPath(t), journal))
		if err != nil {
			return
		}
		defer session.Close()
		config := agent.Config{Model: llmtest.Script(llmtest.Say("ok")).Model()}
		run(t, config, agent.Task{Session: session.Fork()})
		run(t, config, agent.Task{Text: "next", Session: session.Fork()}).wantAnswer(t, "ok")
	})
}
