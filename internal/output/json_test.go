package output_test

import (
	"bytes"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

// fill sets every field, so that one added to a type cannot be left out unnoticed.
func fill(v reflect.Value, text string, withUsage bool) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(len(text)))
	case reflect.Float64:
		v.SetFloat(float64(len(text)) / 7)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text, withUsage)
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && (withUsage || field.Name != "Usage") {
				fill(value, text, withUsage)
			}
		}
	case reflect.Slice:
		if v.Type() != reflect.TypeFor[json.RawMessage]() {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), text, withUsage)
		} else if raw := []byte(`{"` + text + `": 1}`); json.Valid(raw) {
			v.SetBytes(raw)
		}
	}
}

func jsonTokens(t *testing.T, text []byte) (tokens []json.Token) {
	t.Helper()
	if !json.Valid(text) {
		t.Fatalf("not JSON: %q", text)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		tokens = append(tokens, token)
	}
	return tokens
}

func FuzzAppendEvent(f *testing.F) {
	for _, text := range hostileTexts() {
		f.Add(text, false)
	}
	f.Add("", true)
	f.Fuzz(func(t *testing.T, text string, withUsage bool) {
		for _, event := range agent.BlankEvents() {
			fill(reflect.ValueOf(event).Elem(), text, withUsage)
			want, err := json.Marshal(event)
			if err != nil {
				t.Fatal(err)
			}
			got, kept := bytes.CutPrefix(output.AppendEvent([]byte("kept"), event), []byte("kept"))
			if diff := cmp.Diff(jsonTokens(t, want), jsonTokens(t, got)); diff != "" || !kept || bytes.ContainsRune(got, '\n') {
				t.Errorf("got %q\n%s", got, diff)
			}
			mustBeInert(t, string(got))
		}
	})
}

func TestRawJSONAndHTMLStayAsTheyAre(t *testing.T) {
	const raw = `{"z":9007199254740993,"a":[1.50,"<b>&é"]}`
	result := &agent.Result{Output: agent.Output{Text: raw, IsJSON: true}}
	for _, got := range [][]byte{
		output.AppendEvent(nil, &agent.ToolStart{Input: json.RawMessage(raw)}),
		output.AppendEvent(nil, &agent.Done{Result: result}),
		output.AppendResult(nil, result),
	} {
		if !bytes.Contains(got, []byte(raw)) {
			t.Errorf("got %s", got)
		}
	}
}

func TestEachLineHasItsOwnHeader(t *testing.T) {
	var got bytes.Buffer
	var want []byte
	printer := output.NewNDJSON(&got)
	first := agent.Header{EventType: "llm_token", RunID: "a", StepIndex: new(0)}
	for _, header := range []agent.Header{
		{}, first, first,
		{EventType: "llm_token", RunID: "b", StepIndex: first.StepIndex},
		{EventType: "llm_token", RunID: "b", StepIndex: new(1)},
		{EventType: "llm_token", RunID: "b"},
	} {
		event := &agent.Token{Header: header, Token: "x"}
		printer.Print(event)
		want = append(output.AppendValue(want, event), '\n')
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestFrequentEventsDoNotAllocate(t *testing.T) {
	printer := output.NewNDJSON(io.Discard)
	for _, event := range []agent.Event{&agent.Token{}, &agent.Reasoning{}, &agent.ToolOutput{}, &agent.ModelStream{}} {
		fill(reflect.ValueOf(event).Elem(), strings.Join(hostileTexts(), ""), false)
		if allocations := testing.AllocsPerRun(100, func() { printer.Print(event) }); allocations > 0 {
			t.Errorf("%s: %v allocations", event.Type(), allocations)
		}
	}
}
