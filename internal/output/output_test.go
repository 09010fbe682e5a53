package output_test

import (
	"io"
	"strings"
	"testing"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

func newPrinter(t testing.TB, format string, stream bool, w io.Writer, view output.View) output.Printer {
	t.Helper()
	printer, err := output.New(format, stream, w, view)
	if err != nil {
		t.Fatal(err)
	}
	return printer
}

func printAll(printer output.Printer, events []agent.Event) {
	for _, event := range events {
		printer.Print(event)
	}
}

func printed(t *testing.T, format string, stream bool, view output.View, events ...agent.Event) string {
	t.Helper()
	var out strings.Builder
	printAll(newPrinter(t, format, stream, &out, view), events)
	return out.String()
}

func token(text string) agent.Event { return &agent.Token{Token: text} }

func completed(text string) agent.Event {
	return &agent.Done{Result: &agent.Result{Status: agent.StatusCompleted, Output: agent.Output{Text: text}}}
}

func TestForms(t *testing.T) {
	type events = []agent.Event
	stepEnd := &agent.StepEnd{}
	failed := &agent.Done{Result: &agent.Result{Status: agent.StatusFailed, Error: "no key"}}
	jsonAnswer := &agent.Done{Result: &agent.Result{Status: agent.StatusCompleted, Output: agent.Output{Text: "\"\u009b\"", IsJSON: true}}}
	const tokenLine = `{"type":"","runId":"","token":"<a>"}` + "\n"
	for name, test := range map[string]struct {
		format           string
		stream, terminal bool
		events           events
		want             string
	}{
		"answer alone":            {"", false, false, events{token("narration"), stepEnd, completed("35")}, "35\n"},
		"answer, one newline":     {"text", false, false, events{completed(" a\r\n\x1b[1m \n\n")}, " a\r\n\x1b[1m \n"},
		"answer on a terminal":    {"text", false, true, events{completed("a\r\n\x1b[1m\tb")}, "a\n\tb\n"},
		"JSON keeps its value":    {"text", false, true, events{jsonAnswer}, `"\u009b"` + "\n"},
		"no answer":               {"text", false, false, events{token("half"), stepEnd, failed}, ""},
		"tokens":                  {"text", true, false, events{token("a"), &agent.Reasoning{Token: "r"}, stepEnd, stepEnd, token("\x1b\n"), stepEnd, completed("b")}, "a\n\x1b\n"},
		"tokens on a terminal":    {"text", true, true, events{token("a\x1b"), token("[3"), token("1mb"), stepEnd}, "ab\n"},
		"tokens of a saved run":   {"text", true, false, events{completed("saved")}, "saved\n"},
		"pretty of a saved run":   {"pretty", true, false, events{completed("saved")}, "saved\n\n✓ completed\n"},
		"pretty of a failed run":  {"pretty", true, false, events{failed}, "! no key\n✗ failed\n"},
		"github of a failed run":  {"github", true, false, events{failed}, "::error title=agentctl::no key\n✗ failed\n"},
		"github escapes percents": {"github", true, false, events{&agent.Warning{Warning: "80%0A"}}, "::warning title=agentctl::80%250A\n"},
		"github holds half lines": {"github", true, false, events{token("one\ntwo three")}, "│ one\n"},
		"stream":                  {"", true, false, events{token("<a>")}, tokenLine},
		"stream as json":          {"json", true, false, events{token("<a>")}, tokenLine},
		"result": {"json", false, false, events{token("half"), failed}, `{"runId":"","status":"failed","output":null,"error":"no key",` +
			`"code":null,"model":"","usage":null,"cost":null,"duration":0,"toolErrors":0,"warnings":0,"changes":null,"steps":null}` + "\n"},
	} {
		if got := printed(t, test.format, test.stream, output.View{Terminal: test.terminal}, test.events...); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestBadFormat(t *testing.T) {
	for format, want := range map[string]string{
		"prety": `did you mean "pretty"?`, "spreadsheet": "use text or json",
		"pretty": "add --stream", "github": "add --stream", "ndjson": "add --stream",
	} {
		if _, err := output.New(format, false, io.Discard, output.View{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func TestProgress(t *testing.T) {
	events := []agent.Event{
		&agent.StepStart{Header: agent.Header{StepIndex: new(0)}}, token("a"), token("b"),
		&agent.Warning{Warning: "careful"},
		&agent.ToolStart{ToolName: "shell", Input: []byte(`{"command":"go test -race -count=1 ./..."}`)},
		completed("answer"),
	}
	for view, want := range map[output.View]string{
		{Terminal: true, Width: 32}: "<step 1: waiting for the model<step 1: writing<agentctl: careful\n" +
			"<step 1: shell go test -race -c…<answer\n",
		{}: "agentctl: step 1: waiting for the model\nagentctl: step 1: writing\nagentctl: careful\n" +
			"agentctl: step 1: shell go test -race -count=1 ./...\nagentctl: completed\nanswer\n",
	} {
		var screen strings.Builder
		printers := []output.Printer{output.NewProgress(&screen, view), output.NewDiagnostics(&screen), newPrinter(t, "", false, &screen, view)}
		for _, event := range events {
			for _, printer := range printers {
				printer.Print(event)
			}
		}
		if got := strings.ReplaceAll(screen.String(), "\r\x1b[K", "<"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func BenchmarkToken(b *testing.B) {
	event := &agent.Token{Header: agent.Header{EventType: "llm_token", RunID: "run_0123456789abcdef", StepIndex: new(0)}, Token: " word"}
	for _, format := range []string{"ndjson", "text", "pretty"} {
		b.Run(format, func(b *testing.B) {
			w := output.NewWriter(b.Context(), io.Discard, nil)
			defer w.Close()
			printer := newPrinter(b, format, true, w, output.View{Width: 80})
			b.ReportAllocs()
			for b.Loop() {
				printer.Print(event)
			}
		})
	}
}
