package tools_test

import (
	"context"
	"encoding/json"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

func mendingSet(t testing.TB, policy tools.Policy) tooltest.Set {
	t.Helper()
	return tooltest.NewSet(t, nil, policy, tools.Tool{
		Name: "do", MainArgument: "text",
		Input: json.RawMessage(`{"type":"object","additionalProperties":false,"properties":{
			"text":{"type":"string"}, "count":{"type":"integer"}, "ratio":{"type":"number"}, "flag":{"type":"boolean"}, "any":{},
			"maybe":{"anyOf":[{"type":"integer"},{"type":"null"}]}, "either":{"type":["string","integer"]},
			"items":{"type":"array","items":{"$ref":"#/$defs/item"}}},
			"$defs":{"item":{"type":"object","properties":{"n":{"type":"integer"},"next":{"$ref":"#/$defs/item"}}}}}`),
		Run: tools.Typed(func(_ context.Context, call *tools.Call, _ struct {
			Count int `json:"count"`
		}) (tools.Output, error) {
			return tools.Text(string(call.Input)), nil
		}),
	})
}

func callWith(t testing.TB, set tooltest.Set, arguments string) tools.Result {
	return set.Call(t.Context(), tools.Call{Name: "do", Input: json.RawMessage(arguments)})
}

func TestArgumentsThatArePlainlyMeant(t *testing.T) {
	set := mendingSet(t, tools.Policy{})
	for given, meant := range map[string]string{
		`{"count":"2", "ratio":" 0.5", "flag":"True"}`: `{"count":2,"ratio":0.5,"flag":true}`,
		`{"count":2.0,"ratio":2.0}`:                    `{"count":2,"ratio":2.0}`,
		`{"count":"9007199254740993"}`:                 `{"count":9007199254740993}`,
		`{"text":404}`:                                 `{"text":"404"}`,
		`{"text":null,"maybe":null,"any":null}`:        `{"maybe":null,"any":null}`,
		`{"maybe":"3"}`:                                `{"maybe":3}`,
		`{"items":"[{\"n\":\"1\"}]"}`:                  `{"items":[{"n":1}]}`,
		`{"items":{"next":{"n":"1"}}}`:                 `{"items":[{"next":{"n":1}}]}`,
		`"{\"count\":\"2\"}"`:                          `{"count":2}`,
		`null`:                                         `{}`,
	} {
		tooltest.ExpectText(t, callWith(t, set, given), meant)
	}
	const right = `{ "text": "{\"count\":2}", "either": "2", "any": "[1]" }`
	tooltest.ExpectText(t, callWith(t, set, right), right)
}

func TestRulesJudgeTheMendedArguments(t *testing.T) {
	set := mendingSet(t, tools.Policy{Deny: []string{"do(rm*)"}})
	tooltest.Expect(t, callWith(t, set, `"{\"text\":\"rm x\"}"`), tools.CodeDenied, "do(rm*)")
}

func TestErrorsShowTheMistake(t *testing.T) {
	set := mendingSet(t, tools.Policy{})
	for given, want := range map[string]string{
		`{"count":"two"}`:           "do takes: text (string), count (integer),",
		`{"count":"2.5"}`:           "/count",
		`{"txt":"a"}`:               "txt",
		`{"count":"1","count":"2"}`: "twice",
		`{"count":1e30}`:            "count cannot be the number 1e30",
		`{"text":"say "hi""}`:       `at the end of: {"text":"say "h`,
		`{"text":"cut`:              `at the end of: {"text":"cut`,
		`"text"`:                    "must be a JSON object",
	} {
		tooltest.Expect(t, callWith(t, set, given), tools.CodeInvalidInput, want)
	}
}

// A hook sees one mending and the tool a second, so the second must change nothing.
func FuzzMend(f *testing.F) {
	for _, seed := range []string{`{"count":"2.0","text":1}`, `"{\"items\":\"{\\\"n\\\":null}\"}"`, `{"items":[{"next":{"next":"{}"}}],"flag":"FALSE"}`} {
		f.Add(seed)
	}
	set := mendingSet(f, tools.Policy{})
	f.Fuzz(func(t *testing.T, given string) {
		mended := set.Mend("do", given)
		if again := set.Mend("do", mended); again != mended || json.Valid([]byte(given)) != json.Valid([]byte(mended)) {
			t.Errorf("%q became %q, then %q", given, mended, again)
		}
		callWith(t, set, given)
	})
}
