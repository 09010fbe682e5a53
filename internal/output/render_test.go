package output_test

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/text/encoding/unicode"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventtest"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

func TestRenderReadsAStreamHoweverItWasSaved(t *testing.T) {
	clean := savedRun(t)
	if err := eventtest.Check([]byte(clean)); err != nil {
		t.Fatal(err)
	}
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, stream := range map[string]string{
		"BOM and CRLF":    "\ufeff" + crlf,
		"UTF-16":          utf16,
		"blank lines":     strings.ReplaceAll(clean, "\n", "\n \n"),
		"no last newline": strings.TrimSuffix(clean, "\n"),
		"a long new type": `{"type":"novel","runId":"other","text":"` + strings.Repeat("x", 1<<20) + "\"}\n" + clean,
	} {
		if got, result, err := render(t, stream, "ndjson", output.View{}); err != nil || result.Err() != nil || got != clean {
			t.Errorf("%s: got %v and\n%s", name, err, got)
		}
	}
}

func TestRenderShowsWhatABrokenStreamHas(t *testing.T) {
	const start = `{"type":"step_start","runId":"r","stepIndex":0}` + "\n" + `{"type":"llm_token","runId":"r","token":"half"}` + "\n"
	const shown = "::group::step 1\n│ half\n::endgroup::\n::error title=agentctl::the rest of this run's events is missing\n✗ failed\n"
	for _, test := range []struct{ stream, shown, err string }{
		{"", "", "no events"},
		{`{"runId":"r","status":"completed"}`, "", "line 1: not an event"},
		{start, shown, "without done"},
		{start + "hello\n", shown, `line 3: not an event: "hello"`},
		{start + `{"type":"done","runId":"r","resu`, shown, "line 3: malformed done"},
		{start + `{"type":"done","runId":"r"}`, shown, "line 3: malformed done"},
	} {
		got, result, err := render(t, test.stream, "github", output.View{})
		if got != test.shown || result != nil || err == nil || !strings.Contains(err.Error(), test.err) {
			t.Errorf("%q: got %q, %v, %v", test.stream, got, result, err)
		}
	}
}

func TestRenderUntanglesRuns(t *testing.T) {
	var stream strings.Builder
	add := func(run, kind, fields string) {
		fmt.Fprintf(&stream, `{"type":%q,"runId":%q,"id":%[2]q,%s}`+"\n", kind, run, fields)
	}
	for _, run := range []string{"a", "b", "c"} {
		add(run, "run_start", `"model":"m"`)
		add(run, "llm_token", `"token":"`+run+`1"`)
	}
	add("b", "done", `"result":{"status":"timed_out"}`)
	add("a", "llm_token", `"token":" a2"`)
	add("c", "done", `"result":{"status":"failed"}`)
	add("a", "done", `"result":{"status":"completed"}`)

	const want = "● task a · m\na1 a2\n\n✓ completed\n\n● task b · m\nb1\n\n✗ timed_out\n\n● task c · m\nc1\n\n✗ failed\n"
	got, result, err := render(t, stream.String(), "pretty", output.View{})
	if err != nil || got != want || result.Status != agent.StatusTimedOut {
		t.Errorf("got %q, %+v, %v", got, result, err)
	}
}

func TestRenderIsLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		printer := newPrinter(t, "text", true, &out, output.View{})
		r, w := io.Pipe()
		defer w.Close()
		go func() { _, _ = output.Render(r, printer) }()
		fmt.Fprintln(w, `{"type":"llm_token","runId":"r","token":"early"}`)
		if synctest.Wait(); out.String() != "early" {
			t.Errorf("got %q while the stream is open", out.String())
		}
	})
}

func FuzzRender(f *testing.F) {
	f.Add(`{"type":"tool_start","input":[1]}` + "\n" + `{"type":"tool_end"}` + "\n" + `{"type":"step_start"}`)
	f.Add(`{"type":"run_start","id":"\n::x::"}` + "\n" + `{"type":"done","result":{"status":"\u001b\n::x::","cost":-1}}`)
	f.Fuzz(func(t *testing.T, stream string) {
		got, result, err := render(t, stream, "pretty", output.View{Width: 30})
		if mustBeInert(t, got); (result == nil) == (err == nil) {
			t.Errorf("got %v and %v, want one of them", result, err)
		}
	})
}

func TestRenderTakesAnyEventThatARunWrites(t *testing.T) {
	deep := `{"x":` + strings.Repeat("[", 9999) + strings.Repeat("]", 9999) + "}"
	large := `{"expression":"` + strings.Repeat("é\\n", 5000) + `"}`
	model := llmtest.Script(llmtest.Call("calculator", deep), llmtest.Call("calculator", large), llmtest.Say("ok"))
	a, err := agent.New(agent.Config{Model: model.Model(), Tools: []tools.Tool{tools.Calculator()}})
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	for event := range a.Stream(t.Context(), agent.Task{Text: "go"}) {
		output.NewNDJSON(&log).Print(event)
	}
	if !strings.Contains(log.String(), large) {
		t.Error("tool_start lacks the whole input")
	}
	result, err := output.Render(&log, output.NewNDJSON(io.Discard))
	if err != nil {
		t.Fatal(err)
	}
	if input := result.Steps[1].ToolCalls[0].Input; len(input) > 4<<10 || !bytes.HasSuffix(input, []byte(`tool_start has all 20017 bytes]"`)) {
		t.Errorf("the result has an input of %d bytes: %s", len(input), input)
	}
}

func TestMalformedEventNamesNoGoType(t *testing.T) {
	_, err := output.Render(strings.NewReader(`{"type":"llm_token","runId":5}`), output.NewNDJSON(io.Discard))
	if want := `line 1: malformed llm_token event: "runId" cannot be a JSON number;`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}

func TestAConflictThatABatchMendedDoesNotFailItsLog(t *testing.T) {
	run := func(runID, id, outcome string) string {
		return `{"type":"run_start","runId":"` + runID + `","id":` + id + "}\n" + `{"type":"done","runId":"` + runID + `","result":{` + outcome + "}}\n"
	}
	const conflict, completed = `"status":"blocked","code":"conflict"`, `"status":"completed"`
	for log, want := range map[string]agent.Status{
		run("a", "1", conflict) + run("b", "1", completed): agent.StatusCompleted,
		run("a", "1", conflict) + run("b", "1", conflict):  agent.StatusBlocked,
		run("a", "1", conflict) + run("b", "2", completed): agent.StatusBlocked,
	} {
		if result, err := output.Render(strings.NewReader(log), output.NewNDJSON(io.Discard)); err != nil || result.Status != want {
			t.Errorf("got %+v, %v, want %s for\n%s", result, err, want, log)
		}
	}
}
