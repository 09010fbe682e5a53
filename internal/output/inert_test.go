package output_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

func hostileTexts() []string {
	return []string{
		"plain <b>&\"quoted\" \\ é 日本語 😀",
		"\x1b[31mred\x1b[0m \x1b]52;c;aGk=\a \x1bP+q\x1b\\ \u009b2J \x7f\b\f\x00",
		"\xff\xc2 \xed\xa0\x80 \u2028\u2029\u0085\ufffd",
		"\u009b\x7f\xff ##[error]x ##VSO[task.complete]",
		"::error::x",
		"a\n::add-mask::x\r::stop-commands::x\r\n \t\u00a0\u3000::error::x\n\u200b::error::x",
		"#\x00#[error]x #\x1b[0m#vso[task.complete] ###[group] ##teamcity[x]",
		":\x00:error::x%0A::error::y",
		strings.Repeat("a", 19) + " ::error::x " + strings.Repeat("b", 20) + "::error::x",
		"```\n<img src=x>\n````\n![a](b)\n" + strings.Repeat("`", 300) + "\n<b>",
	}
}

var (
	marker     = regexp.MustCompile(`(?i)##(vso|teamcity)?\[`)
	command    = regexp.MustCompile(`(?m)^[\pZ\p{Cf}\t]*::.*`)
	ownCommand = regexp.MustCompile(`(?m)^::(group::step 1|endgroup::|(warning|error) title=agentctl::.*)$`)
	ownEscape  = regexp.MustCompile("\x1b\\[(0|1|2|3[1236])m|\r\x1b\\[K")
)

func mustHaveNoControls(t *testing.T, text string) {
	t.Helper()
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Errorf("control character or invalid UTF-8 in %q", text)
	}
}

func mustBeInert(t *testing.T, text string) {
	t.Helper()
	mustHaveNoControls(t, text)
	if found := marker.FindString(text) + command.FindString(text); found != "" {
		t.Errorf("%q in %q", found, text)
	}
}

// runWith has text in every place that another party can fill, and streams it
// in pieces of size runes.
func runWith(text string, size int, status agent.Status) []agent.Event {
	input, _ := json.Marshal(map[string]string{"only": text})
	events := []agent.Event{
		&agent.RunStart{Model: text, Tools: []string{text}},
		&agent.StepStart{Header: agent.Header{StepIndex: new(0)}},
	}
	for piece := range slices.Chunk([]rune(text), size) {
		events = append(events, &agent.Reasoning{Token: string(piece)})
	}
	for piece := range slices.Chunk([]rune(text), size) {
		events = append(events, &agent.Token{Token: string(piece)})
	}
	return append(events,
		&agent.ToolStart{CallID: "a", ToolName: text, Input: input},
		&agent.ToolEnd{CallID: "a", ToolName: text, Result: text},
		&agent.ToolEnd{CallID: "a", ToolName: text, Result: text, IsError: true},
		&agent.Retry{Error: text, Model: text},
		&agent.Check{Kind: agent.CodeUntil, Detail: text},
		&agent.Warning{Warning: text},
		&agent.StepEnd{},
		&agent.Failure{Error: text},
		&agent.Done{Result: &agent.Result{Status: status, Output: agent.Output{Text: text}, Error: agent.Reason(text)}},
	)
}

func FuzzForeignTextIsInert(f *testing.F) {
	for _, text := range hostileTexts() {
		f.Add(text, uint8(0))
		f.Add(text, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		for _, status := range []agent.Status{agent.StatusCompleted, agent.StatusFailed} {
			events := runWith(text, int(size)+1, status)
			terminal := output.View{Terminal: true, Width: 20}
			mustHaveNoControls(t, printed(t, "text", false, terminal, events...))
			mustHaveNoControls(t, printed(t, "text", true, terminal, events...))
			mustBeInert(t, printed(t, "pretty", true, output.View{}, events...))

			pretty := printed(t, "pretty", true, terminal, events...)
			mustBeInert(t, pretty)
			if whole := printed(t, "pretty", true, terminal, runWith(text, len(text)+1, status)...); pretty != whole {
				t.Errorf("in pieces:\n%s\nwhole:\n%s", pretty, whole)
			}

			var summary, stderr strings.Builder
			log := printed(t, "github", true, output.View{Summary: &summary}, events...)
			mustBeInert(t, ownCommand.ReplaceAllString(log, "$2"))
			if own := len(ownCommand.FindAllString(log, -1)); marker.MatchString(log) || (own == 3) != (status == agent.StatusCompleted) || own > 4 {
				t.Errorf("a marker, or %d commands, in %q", own, log)
			}
			if outside := outsideCodeBlocks(summary.String()); !regexp.MustCompile(`^### . agentctl [a-z ]+$`).MatchString(outside) {
				t.Errorf("the summary has this Markdown: %q", outside)
			}

			printAll(output.NewDiagnostics(&stderr), events)
			printAll(output.NewProgress(&stderr, output.View{}), events)
			mustBeInert(t, stderr.String())
			for line := range strings.Lines(stderr.String()) {
				if !strings.HasPrefix(line, "agentctl: ") {
					t.Errorf("a forged line on stderr: %q", line)
				}
			}
		}
		mustBeInert(t, output.Inert(text))
	})
}

func outsideCodeBlocks(markdown string) (outside string) {
	fence := ""
	for line := range strings.Lines(markdown) {
		switch line = strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "text")
		case fence == "":
			outside += line
		case strings.HasPrefix(line, fence) && strings.Trim(line, "`") == "":
			fence = ""
		}
	}
	return outside + fence
}

func TestInertKeepsTheWords(t *testing.T) {
	for message, want := range map[string]string{
		"no key; set one":            "no key; set one",
		"one\r\n  two\n\nthree\n":    "one two three",
		"\x1b[1;31mred\x1b[0m alert": "red alert",
		"\x1b]0;no end, and more":    "]0;no end, and more",
		"a[1] # [b] ##[error]":       "a[1] # [b] ## [error]",
		"std::vector":                "std::vector",
	} {
		if got := output.Inert(message); got != want {
			t.Errorf("Inert(%q) = %q, want %q", message, got, want)
		}
	}
}
