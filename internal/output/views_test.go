package output_test

import (
	"flag"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rivo/uniseg"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func savedRun(t *testing.T) string {
	t.Helper()
	stream, err := os.ReadFile("testdata/run.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	return string(stream)
}

func render(t *testing.T, stream, format string, view output.View) (string, *agent.Result, error) {
	t.Helper()
	var out strings.Builder
	result, err := output.Render(strings.NewReader(stream), newPrinter(t, format, true, &out, view))
	return out.String(), result, err
}

func TestViews(t *testing.T) {
	show := func(format string, view output.View) string {
		text, _, err := render(t, savedRun(t), format, view)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	var summary strings.Builder
	pretty, log := show("pretty", output.View{Width: 60}), show("github", output.View{Width: 60, Summary: &summary})
	for path, got := range map[string]string{"testdata/pretty.txt": pretty, "testdata/github.txt": log, "testdata/summary.md": summary.String()} {
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
			t.Errorf("%s (rewrite it with -update): %v\n%s", path, err, diff)
		}
	}
	if colored := show("pretty", output.View{Width: 60, Color: true}); colored == pretty || ownEscape.ReplaceAllString(colored, "") != pretty {
		t.Errorf("colour must add styles and nothing else, got\n%s", colored)
	}
}

func TestWrappingFitsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word", " ", " ", "      ", "\t", "\n", "日本語", "😀", "e\u0301", strings.Repeat("long", 12)}
	for range 300 {
		var text strings.Builder
		for range 40 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		view := output.View{Width: 20 + random.IntN(40)}
		for line := range strings.Lines(printed(t, "pretty", true, view, runWith(text.String(), 3, agent.StatusFailed)...)) {
			if uniseg.StringWidth(line) > view.Width {
				t.Fatalf("%q is wider than %d", line, view.Width)
			}
		}
		got := printed(t, "pretty", true, view, token(text.String()), &agent.StepEnd{})
		if strings.Join(strings.Fields(got), "") != strings.Join(strings.Fields(text.String()), "") {
			t.Fatalf("%q became %q", text.String(), got)
		}
	}
}

func TestLogNeverHasPartOfAWord(t *testing.T) {
	const secret = "sk-0123456789abcdefghij"
	for shift := range len(secret) + 1 {
		text := strings.Repeat("x", shift) + strings.Repeat(" "+secret, 30)
		log := printed(t, "github", true, output.View{Width: 40}, runWith(text, 5, agent.StatusCompleted)...)
		if masked := strings.ReplaceAll(log, secret, "***"); strings.Contains(masked, "sk-") || !strings.Contains(masked, "…") {
			t.Fatalf("want cut lines that can be masked, got\n%s", masked)
		}
	}
}

func TestSummaryStaysWithinGitHubsLimit(t *testing.T) {
	var summary strings.Builder
	printer := newPrinter(t, "github", true, new(strings.Builder), output.View{Summary: &summary})
	for range 36 {
		printer.Print(completed(strings.Repeat("a", 40_000)))
	}
	if summary.Len() > 1<<20 || strings.Count(summary.String(), "in the log only") != 1 {
		t.Errorf("%d bytes that end in %q", summary.Len(), summary.String()[summary.Len()-80:])
	}
}
