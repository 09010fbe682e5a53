package conformance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// TestRecordings replays real responses. AGENTCTL_TEST_RECORDINGS names a folder
// of WIRE/CASE/ folders, each with response.body, case.json (status, expect)
// and perhaps next-request.json, which the provider accepted.
func TestRecordings(t *testing.T) {
	root := os.Getenv("AGENTCTL_TEST_RECORDINGS")
	if _, err := os.Stat(root); err != nil {
		t.Skip("AGENTCTL_TEST_RECORDINGS names no folder")
	}
	eachWire(t, func(t *testing.T, w wire) {
		cases, _ := filepath.Glob(filepath.Join(root, w.name, "*", "case.json"))
		if len(cases) == 0 {
			t.Error("no recordings")
		}
		for _, path := range cases {
			t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { checkRecording(t, w, filepath.Dir(path)) })
		}
	})
}

func checkRecording(t *testing.T, w wire, folder string) {
	read := func(name string) string {
		data, _ := os.ReadFile(filepath.Join(folder, name))
		return string(data)
	}
	recorded := gjson.Parse(read("case.json"))
	expect := recorded.Get("expect")
	got := w.decode(t, status(int(recorded.Get("status").Int()), read("response.body")))

	want := outcome{Text: expect.Get("text").Str, Reasoning: expect.Get("reasoning").Str, Stop: llm.StopReason(expect.Get("stop").Str)}
	if thought, opens := strings.CutPrefix(want.Text, "<think>"); opens {
		want.Reasoning, want.Text, _ = strings.Cut(thought, "</think>")
		want.Text = strings.TrimLeft(want.Text, " \n")
	}
	if notes := recorded.Get("notes").Raw; strings.Contains(notes, "finish-length") || strings.Contains(notes, "response-incomplete") {
		want.Stop = llm.StopLength
	}
	if err := json.Unmarshal([]byte(expect.Get("usage").Raw), &want.Usage); err != nil {
		t.Fatal(err)
	}
	if want.Usage != nil && got.Usage != nil {
		want.Usage.CacheWriteTokens, want.Usage.ReportedCost = got.Usage.CacheWriteTokens, got.Usage.ReportedCost // not recorded
	}
	for i, call := range expect.Get("toolCalls").Array() {
		want.Calls = append(want.Calls, llm.ToolCall{ID: call.Get("id").Str, Name: call.Get("name").Str, Arguments: call.Get("input").Raw})
		if i < len(got.Calls) && sameArguments(t, got.Calls[i].Arguments, call.Get("input").Raw) {
			want.Calls[i].Arguments = got.Calls[i].Arguments
		}
	}
	if message := expect.Get("error").Str; message != "" {
		want.Stop, want.Code = "", cmp.Or(got.Code, "any")
		unspaced := strings.NewReplacer(" ", "", "\n", "").Replace
		if got.err != nil && !strings.Contains(unspaced(got.err.Message), unspaced(message)) {
			t.Errorf("the error %q lacks %q", got.err, message)
		}
		t.Logf("%s: %v", got.Code, got.err)
	}
	if got.want(t, want); got.err == nil {
		checkNextRequest(t, w, got.reply.Message, expect.Get("echo").Array(), gjson.Parse(read("next-request.json")))
	}
}

func sameArguments(t *testing.T, got, want string) bool {
	if got = cmp.Or(got, "{}"); !json.Valid([]byte(got)) {
		return want == "null"
	}
	return reflect.DeepEqual(parse(t, got), parse(t, want))
}

func checkNextRequest(t *testing.T, w wire, message *llm.Message, echo []gjson.Result, accepted gjson.Result) {
	message = stored(t, message)
	req := ask(message, user("Go on"))
	for i := range message.Calls {
		message.Calls[i].ID = cmp.Or(message.Calls[i].ID, fmt.Sprint("made_", i))
		req = ask(message, results(message, "done"))
	}
	sent := w.encode(t, req)
	checkHistory(t, w, sent)
	for _, opaque := range echo {
		if !strings.Contains(sent.Raw, opaque.Str) {
			t.Errorf("%.40s… did not go back", opaque.Str)
		}
	}
	// What the accepted request gave back of the reasoning, ours must too.
	for _, path := range []string{
		`messages.#(role=="assistant")#|@reverse|0.reasoning_content`,
		`messages.#(role=="assistant")#|@reverse|0.thinking`,
		`messages.#(role=="assistant")#|@reverse|0.reasoning_details.#(signature).text`,
		`messages.#(role=="assistant")#|@reverse|0.content.#(type=="thinking")`,
		`messages.#(role=="assistant")#|@reverse|0.content.#(type=="server_tool_use").input`,
		`input.#(type=="reasoning").content.0.text`,
		`input.#(phase).phase`,
	} {
		if value := accepted.Get(path); value.Exists() {
			sent.want(t, path, value.Raw)
		}
	}
}
