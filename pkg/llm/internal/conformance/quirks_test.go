package conformance_test

import (
	"strings"
	"testing"

	"agentctl/pkg/llm"
)

// chatBody returns a stream of deltas that only its end marker finishes.
func chatBody(deltas ...string) (body string) {
	for _, delta := range deltas {
		body += chatChunk(delta, "null")
	}
	return body + sse("[DONE]")
}

// chatCallQuirks holds pieces of tool_calls, one a line, and the calls that they make.
var chatCallQuirks = map[string]struct{ pieces, want string }{
	"interleaved": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}
		{"index":1,"id":"b","function":{"name":"g","arguments":"{"}}
		{"index":0,"id":null,"function":{"name":null,"arguments":"}"}}
		{"index":1,"id":"","function":{"name":"","arguments":"}"}}`, "a f {}|b g {}"},
	"no index": {`{"id":"a","function":{"name":"f","arguments":"{"}}
		{"id":"b","function":{"name":"f","arguments":"{"}}
		{"function":{"arguments":"}"}}
		{"id":"a","function":{"arguments":"}"}}`, "a f {}|b f {}"},
	"index dropped later": {`{"index":2,"id":"a","function":{"name":"f"}}
		{"function":{"arguments":"{}"}}`, "a f {}"},
	"index -1":  {`{"index":-1,"id":"a","function":{"name":"f","arguments":"{}"}},{"index":-1,"id":"b","function":{"name":"f"}}`, "a f {}|b f "},
	"id shared": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}},{"index":1,"id":"a","function":{"name":"f","arguments":"{}"}}`, "a f {}|a f {}"},
	"no ids, index always 0": {`{"index":0,"function":{"name":"f","arguments":"{\"a\":1}"}}
		{"index":0,"function":{"name":"f","arguments":"{\"a\":2}"}}
		{"index":0,"function":{"name":"g","arguments":""}}`, ` f {"a":1}| f {"a":2}| g `},
	"no ids, the name ahead of each": {`{"index":0,"function":{"name":"f","arguments":""}}
		{"index":0,"function":{"arguments":"{\"a\":1}"}}
		{"index":0,"function":{"name":"f","arguments":""}}
		{"index":0,"function":{"arguments":"{\"a\":2}"}}`, ` f {"a":1}| f {"a":2}`},
	"id and name repeated": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{\"a\":\"}"}}
		{"index":0,"id":"a","function":{"name":"f","arguments":"{\"}"}}
		{"index":0,"id":"a","function":{"name":"f","arguments":""}}`, `a f {"a":"}{"}`},
	"all repeated at the end": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}
		{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}`, "a f {}"},
	"a new id on each piece": {`{"index":0,"id":"a","function":{"name":"f","arguments":"{"}}
		{"index":0,"id":"b","function":{"arguments":"}"}}
		{"index":0,"id":"c","function":{"arguments":""}}`, "a f {}"},
	"name comes late": {`{"index":0,"id":"a","function":{"arguments":"{"}}
		{"index":0,"function":{"name":"f","arguments":"}"}}`, "a f {}"},
	"arguments as an object": {`{"id":"a","function":{"name":"f","arguments":{"a":1}}}`, `a f {"a":1}`},
	"an empty entry":         {`{"index":0,"function":{"arguments":""}}`, ""},
}

func chatCallsBody(pieces string) string {
	var deltas []string
	for piece := range strings.Lines(pieces) {
		deltas = append(deltas, `{"tool_calls":[`+strings.TrimSpace(piece)+`]}`)
	}
	return chatBody(deltas...)
}

func TestChatCallQuirks(t *testing.T) {
	for name, c := range chatCallQuirks {
		got := chatWire.decode(t, ok(chatCallsBody(c.pieces)))
		var calls []string
		for _, call := range got.Calls {
			calls = append(calls, call.ID+" "+call.Name+" "+call.Arguments)
		}
		if strings.Join(calls, "|") != c.want || got.err != nil {
			t.Errorf("%s: got %q, %v", name, calls, got.err)
		}
	}
}

// A quirk is a stream, its outcome, and what goes back at a path of the next request.
type quirk struct {
	name       string
	wire       wire
	body       string
	want       outcome
	path, back string
}

func quirks() []quirk {
	const end = llm.StopEnd
	callF := []llm.ToolCall{{ID: "a", Name: "f", Arguments: "{}"}}
	completed := event("response.completed", `"response":{}`)
	block := func(index int, start string, deltas ...string) string {
		body := event("content_block_start", `"index":%d,"content_block":%s`, index, start)
		for _, delta := range deltas {
			body += event("content_block_delta", `"index":%d,"delta":%s`, index, delta)
		}
		return body
	}
	const stop = `,"finishReason":"STOP"`
	return []quirk{
		{name: "content as parts", wire: chatWire,
			body: chatBody(`{"content":[{"type":"thinking","thinking":[{"text":"Hm"}]},{"type":"text","text":"Hi"}]}`),
			want: outcome{Text: "Hi", Reasoning: "Hm", Stop: end}},
		{name: "refusal", wire: chatWire, body: chatBody(`{"refusal":"No"}`), want: outcome{Text: "No", Stop: llm.StopRefusal}},
		{name: "reasoning details", wire: chatWire,
			body: chatBody(`{"reasoning":"H","reasoning_details":[{"type":"reasoning.text","text":"H","signature":"","index":0}]}`,
				`{"reasoning_details":[{"type":"reasoning.text","text":"m","index":0}]}`,
				`{"reasoning_details":[{"type":"reasoning.text","signature":"S","index":0},{"type":"reasoning.encrypted","data":"D"}]}`, `{"content":"Hi"}`),
			want: outcome{Text: "Hi", Reasoning: "Hm", Stop: end},
			path: "messages.1.reasoning_details", back: `[{"type":"reasoning.text","text":"Hm","signature":"S","index":0},{"type":"reasoning.encrypted","data":"D"}]`},
		{name: "extra content", wire: chatWire,
			body: chatCallsBody(`{"id":"a","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{"thought_signature":"S"}}}`),
			want: outcome{Calls: callF, Stop: llm.StopToolCalls},
			path: "messages.1.tool_calls.0.extra_content.google", back: `{"thought_signature":"S"}`},
		{name: "a message beside the deltas, and another choice", wire: chatWire,
			body: sse(`{"choices":[{"delta":{"content":"Hi"},"message":{"content":"Hi"}},{"index":1,"delta":{"content":"Ho"}}]}`) +
				sse(`{"choices":[{"message":{"content":"Hi"},"finish_reason":"stop"}]}`),
			want: outcome{Text: "Hi", Stop: end}},
		{name: "reasoning counted beside the output", wire: chatWire,
			body: sse(`{"x_groq":{"usage":{"prompt_tokens":5,"completion_tokens":1,"total_tokens":9,"completion_tokens_details":{"reasoning_tokens":3}}}}`) +
				sse(`{"usage":null,"error":null}`) + sse("[DONE]"),
			want: outcome{Stop: end, Usage: &llm.Usage{InputTokens: 5, OutputTokens: 4}}},
		{name: "a cut after more text", wire: chatWire, body: chatChunk(`{"content":"H"}`, `"stop"`) + chatChunk(`{"content":"i"}`, "null"),
			want: outcome{Text: "Hi", Code: llm.CodeNetwork}},
		{name: "messages in place of deltas", wire: chatWire,
			body: sse(`{"choices":[{"message":{"content":"H"},"finish_reason":null}]}`) + sse(`{"choices":[{"message":{"content":"i"},"finish_reason":"length"}]}`),
			want: outcome{Text: "Hi", Stop: llm.StopLength}},
		{name: "a cut after a message", wire: chatWire, body: sse(`{"choices":[{"message":{"content":"H"}}]}`), want: outcome{Text: "H", Code: llm.CodeNetwork}},
		{name: "finished by an error", wire: chatWire, body: chatChunk("{}", `"error"`) + sse("[DONE]"), want: outcome{Code: llm.CodeUnavailable}},

		{name: "items without deltas", wire: responsesWire,
			body: event("response.output_item.done", `"item":{"type":"message","phase":"commentary","content":[{"text":"Hi"}]}`) +
				event("response.output_item.done", `"item":{"type":"function_call","id":"fc","call_id":"a","name":"f","arguments":"{}"}`) + completed,
			want: outcome{Text: "Hi", Calls: callF, Stop: llm.StopToolCalls},
			path: "input.[1.phase,2.id]", back: `["commentary","fc"]`},
		{name: "a call only in the last event", wire: responsesWire,
			body: event("response.output_text.delta", `"delta":"Hi"`) + event("response.completed",
				`"response":{"output":[{"type":"message","content":[{"text":"Hi"}]},{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]}`),
			want: outcome{Text: "Hi", Calls: callF, Stop: llm.StopToolCalls}},
		{name: "deltas without items", wire: responsesWire, body: event("response.refusal.delta", `"delta":"No"`) + completed,
			want: outcome{Text: "No", Stop: llm.StopRefusal}, path: "input.1.content", back: `"No"`},
		{name: "an incomplete message", wire: responsesWire,
			body: event("response.output_item.done", `"item":{"type":"message","status":"incomplete","content":[{"text":"H"}]}`) + completed,
			want: outcome{Text: "H", Stop: llm.StopLength}},
		{name: "failed", wire: responsesWire,
			body: event("response.failed", `"response":{"error":{"code":"context_length_exceeded"},"usage":{"input_tokens":5}}`),
			want: outcome{Code: llm.CodeContextOverflow, Usage: &llm.Usage{InputTokens: 5}}},
		{name: "another wire's end marker", wire: responsesWire, body: sse("[DONE]"), want: outcome{Code: llm.CodeNetwork}},

		{name: "blocks go back in place", wire: anthropicWire,
			body: block(0, `{"type":"redacted_thinking","data":"D"}`) + block(1, `{"type":"text","text":""}`) +
				block(2, `{"type":"server_tool_use","id":"s","input":{}}`, `{"partial_json":"{\"q\":"}`, `{"partial_json":"1}"}`) +
				block(3, `{"type":"tool_use","id":"a","name":"f","input":{}}`, `{"partial_json":"{}"}`) +
				block(4, `{"type":"thinking","thinking":""}`, `{"signature":"S"}`) +
				block(5, `{"type":"text","text":"H","citations":[]}`, `{"citation":{"url":"u"}}`, `{"text":"i"}`) + event("message_stop", `"n":1`),
			want: outcome{Text: "Hi", Calls: callF, Stop: llm.StopToolCalls},
			path: "messages.1.content", back: `[{"type":"redacted_thinking","data":"D"},{"type":"server_tool_use","id":"s","input":{"q":1}},
				{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"thinking","thinking":"","signature":"S"},{"type":"text","text":"Hi","citations":[{"url":"u"}]}]`},
		{name: "cache writes", wire: anthropicWire,
			body: event("message_start", `"message":{"usage":{"input_tokens":1,"cache_creation_input_tokens":4}}`) +
				event("message_delta", `"delta":{"stop_reason":"model_context_window_exceeded"},"usage":{"input_tokens":0,"output_tokens":2}`),
			want: outcome{Stop: llm.StopLength, Usage: &llm.Usage{InputTokens: 5, OutputTokens: 2, CacheWriteTokens: 4}}},

		{name: "signatures stay on their parts", wire: geminiWire,
			body: geminiChunk(`{"text":"H"},{"text":"i"},{"functionCall":{"name":"f"}},{"text":"","thoughtSignature":"S"}`, stop),
			want: outcome{Text: "Hi", Calls: []llm.ToolCall{{Name: "f"}}, Stop: llm.StopToolCalls},
			path: "contents.1.parts", back: `[{"text":"Hi"},{"functionCall":{"name":"f","args":{}}},{"text":"","thoughtSignature":"S"}]`},
		{name: "STOP in the middle", wire: geminiWire, body: geminiChunk(`{"text":"H"}`, stop) + geminiChunk(`{"text":"i"}`, stop), want: outcome{Text: "Hi", Stop: end}},
		{name: "a cut after more text", wire: geminiWire, body: geminiChunk(`{"text":"H"}`, stop) + geminiChunk(`{"text":"i"}`, ""), want: outcome{Text: "Hi", Code: llm.CodeNetwork}},
		{name: "a cut inside more", wire: geminiWire, body: geminiChunk(`{"text":"H"}`, stop) + `data: {"cand`, want: outcome{Text: "H", Code: llm.CodeNetwork}},
		{name: "a cut while the server runs code", wire: geminiWire, body: geminiChunk(`{"executableCode":{}},{"text":""}`, stop), want: outcome{Code: llm.CodeNetwork}},
		{name: "a blocked prompt", wire: geminiWire, body: sse(`{"promptFeedback":{"blockReason":"OTHER"}}`), want: outcome{Stop: llm.StopRefusal}},
		{name: "a malformed call", wire: geminiWire, body: geminiChunk("", `,"finishReason":"MALFORMED_FUNCTION_CALL"`), want: outcome{Code: llm.CodeUnavailable}},

		{name: "calls without ids", wire: ollamaWire,
			body: ollamaLine(`"tool_calls":[{"function":{"name":"f","arguments":{}}},{"function":{"name":"f","arguments":null}}]`, `"done":true`),
			want: outcome{Calls: []llm.ToolCall{{Name: "f", Arguments: "{}"}, {Name: "f"}}, Stop: llm.StopToolCalls},
			path: "messages.#.tool_name", back: `["f","f"]`},
	}
}

func TestQuirks(t *testing.T) {
	for _, q := range quirks() {
		t.Run(q.wire.name+"/"+q.name, func(t *testing.T) {
			got := q.wire.decode(t, ok(q.body))
			if got.want(t, q.want); q.path != "" && got.err == nil {
				message := stored(t, got.reply.Message)
				sent := q.wire.encode(t, ask(message, results(message, "42")))
				checkHistory(t, q.wire, sent)
				sent.want(t, q.path, q.back)
			}
		})
	}
}

func TestAnthropicPause(t *testing.T) {
	body := anthropicWire.body(hello)
	if anthropicWire.decode(t, ok(body)).reply.Paused || !anthropicWire.decode(t, ok(strings.Replace(body, "end_turn", "pause_turn", 1))).reply.Paused {
		t.Error("pause_turn, and only that, must pause a reply")
	}
}
