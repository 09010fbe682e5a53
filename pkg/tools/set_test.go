package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/fetch"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

func stub(name string, run func(context.Context) (string, error)) tools.Tool {
	return tools.Tool{Name: name, Run: func(ctx context.Context, _ *tools.Call) (tools.Output, error) {
		text, err := run(ctx)
		return tools.Text(text), err
	}}
}

func succeed(context.Context) (string, error) { return "ok", nil }

func sleeper(name string, readOnly bool, d time.Duration) tools.Tool {
	tool := stub(name, func(ctx context.Context) (string, error) {
		select {
		case <-time.After(d):
			return "ok", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	})
	tool.ReadOnly = readOnly
	return tool
}

func TestCall(t *testing.T) {
	broken := stub("broken", succeed)
	broken.Input = json.RawMessage(`{"$ref":"#"}`)
	flood := strings.Repeat("x\xff", clip.Limit)
	set := tooltest.NewSet(t, nil, tools.Policy{Deny: []string{"calculator(6*)", "hub__*"}}, tools.Calculator(), broken,
		stub("plain", succeed), stub("hub__push", succeed),
		stub("panics", func(context.Context) (string, error) { panic("boom") }),
		stub("coded", func(context.Context) (string, error) {
			return "", fmt.Errorf("a: %w", tools.Errorf(tools.CodeDenied, "b"))
		}),
		stub("floods", func(context.Context) (string, error) { return flood, nil }),
		stub("fails", func(context.Context) (string, error) { return "", errors.New(flood) }))
	for _, c := range []struct {
		tool, arguments string
		code            tools.Code
		text            string
	}{
		{"calculator", `{"expression":"0.1+0.2"}`, "", "0.3"},
		{"calculator", `{"expression":"1/0"}`, tools.CodeFailed, "division by zero"},
		{"calculator", `{"expression":"1+"}`, tools.CodeInvalidInput, "expected a number"},
		{"calculator", `{"expression":true}`, tools.CodeInvalidInput, `want "string"`},
		{"calculator", `{"expression":"1`, tools.CodeInvalidInput, "not valid JSON"},
		{"calculator", ``, tools.CodeInvalidInput, `missing properties: ["expression"]`},
		{"calculator", `{"expression":"\u0036"}`, tools.CodeDenied, "calculator(6*)"},
		{"calculator", `{"expression":"1","expression":"6"}`, tools.CodeInvalidInput, "twice"},
		{"calculator", `{"expression":"1","expreſſion":"6"}`, tools.CodeInvalidInput, `write "expression"`},
		{"calculate", `{}`, tools.CodeUnknownTool, `did you mean "calculator"? The tools are: calculator, broken`},
		{"plain", " ", "", "ok"},
		{"plain", "1", tools.CodeInvalidInput, "JSON object"},
		{"plain", "[]", tools.CodeInvalidInput, "JSON object"},
		{"hub__push", "", tools.CodeDenied, "hub__*"},
		{"broken", "", tools.CodeFailed, "schema is invalid"},
		{"panics", "", tools.CodeFailed, "boom"},
		{"coded", "", tools.CodeDenied, "a: b"},
		{"floods", "", "", "bytes cut"},
		{"fails", "", tools.CodeFailed, "bytes cut"},
	} {
		t.Run(c.tool+c.arguments, func(t *testing.T) {
			got := set.Call(t.Context(), tools.Call{Name: c.tool, Input: []byte(c.arguments)})
			tooltest.Expect(t, got, c.code, c.text)
			if len(got.Text) > clip.Limit || !utf8.ValidString(got.Text) {
				t.Errorf("the text is too long (%d bytes) or not UTF-8", len(got.Text))
			}
		})
	}
}

func TestNewSet(t *testing.T) {
	all := []tools.Tool{tools.Calculator(), fetch.Tool(), stub("write_file", succeed), stub("shell", succeed), stub("github__push", succeed)}
	for text, want := range map[string]string{
		"edit_file(x)": "", "ticket": "", "gitlab__push": "", "gitlab__*": "", "github__pull": "", "*(x)": "", "fetch(*)": "",
		"shel": `"shell"`, "Shell": `"shell"`, "Bash(rm*)": `"shell"`, "write": `"write_file"`, "fecth": `"fetch"`,
		"push": `"github__push"`, "githb__*": `"github__push"`, "github__push(main)": "no main argument",
		"": "malformed", "shell(": "malformed", "shell()": "malformed", "shell,fetch": "malformed", "fetch(*example.com)": "no clear host",
	} {
		if _, err := tools.NewSet(all, tools.Policy{Allow: []string{text}}); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("rule %q: got %v, want %q", text, err, want)
		}
	}
	if _, err := tools.NewSet(append(all, all[0]), tools.Policy{}); err == nil {
		t.Error("two tools share a name")
	}
}

func TestSpecs(t *testing.T) {
	set := tooltest.NewSet(t, nil, tools.Policy{}, stub("z", succeed), tools.Calculator())
	specs := set.Specs()
	if len(specs) != 2 || specs[0].Name != "z" || !json.Valid(specs[0].Input) || set.ReadOnly("z") || !set.ReadOnly("calculator") {
		t.Errorf("Specs = %s, or ReadOnly is wrong", specs)
	}
}

func TestReadersShareAndWritersRunAlone(t *testing.T) {
	for tool, want := range map[string]time.Duration{"reader": time.Minute, "writer": 3 * time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			// Waiting for a turn must not count towards this timeout.
			set := tooltest.NewSet(t, nil, tools.Policy{Timeout: 90 * time.Second}, sleeper("reader", true, time.Minute), sleeper("writer", false, time.Minute))
			start := time.Now()
			var group sync.WaitGroup
			for _, name := range []string{"reader", tool, tool} {
				group.Go(func() {
					if got := tooltest.Call(t, set, name); got.Text != "ok" || got.Duration != time.Minute {
						t.Errorf("got %q after %v, which must leave out the wait for a turn", got.Text, got.Duration)
					}
				})
			}
			if group.Wait(); time.Since(start) != want {
				t.Errorf("a reader and two of %s took %v, want %v", tool, time.Since(start), want)
			}
		})
	}
}

func TestTimeoutAndCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		patient := sleeper("patient", true, time.Hour)
		patient.Timeout = 2 * time.Hour
		set := tooltest.NewSet(t, nil, tools.Policy{}, sleeper("slow", true, time.Hour), patient)
		tooltest.Expect(t, tooltest.Call(t, set, "slow"), tools.CodeTimeout, "timed out after 10m0s")
		tooltest.Expect(t, tooltest.Call(t, set, "patient"), "", "ok")

		soon := func() context.Context {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			t.Cleanup(cancel)
			return ctx
		}
		tooltest.Expect(t, set.Call(soon(), tools.Call{Name: "slow"}), tools.CodeCancelled, "cancelled")

		busy := new(workspace.Workspace)
		_, unlock, err := busy.Lock(t.Context(), workspace.Write)
		tooltest.Must(t, err)
		defer unlock()
		tooltest.Expect(t, set.Call(soon(), tools.Call{Name: "slow", Workspace: busy}), tools.CodeCancelled, "before it started")
	})
}

func TestNewDescribesAndChecksArguments(t *testing.T) {
	type in struct {
		City string `json:"city" jsonschema:"In English"`
		Days int    `json:"days,omitempty"`
	}
	set := tooltest.NewSet(t, nil, tools.Policy{}, tools.New("weather", "", func(_ context.Context, _ *tools.Call, in in) (tools.Output, error) {
		return tools.Text(fmt.Sprint(in)), nil
	}))
	tooltest.ExpectText(t, tooltest.Call(t, set, "weather", "city", "Oslo"), "{Oslo 0}")
	tooltest.Expect(t, tooltest.Call(t, set, "weather", "days", 2), tools.CodeInvalidInput, "city")
	if input := string(set.Specs()[0].Input); !strings.Contains(input, `"description":"In English"`) {
		t.Errorf("the schema is %s", input)
	}

	odd := tools.New("odd", "", func(context.Context, *tools.Call, struct{ C chan int }) (tools.Output, error) {
		return tools.Output{}, nil
	})
	if _, err := tools.NewSet([]tools.Tool{odd}, tools.Policy{}); err == nil || !strings.Contains(err.Error(), "cannot be described") {
		t.Errorf("got %v", err)
	}
}
