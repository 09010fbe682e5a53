package conformance_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/gemini"
	"agentctl/pkg/llm/ollama"
	"agentctl/pkg/llm/openai"
)

type provider interface {
	llm.Provider
	Models(context.Context) ([]string, error)
}

// A wire is a provider, and the server's side of its protocol.
type wire struct {
	name      string
	new       func(llm.Endpoint) provider
	frames    func(script) []string
	keepAlive string
	failure   string // an error inside a stream, with the message "boom"
	whole     string // a reply that is not streamed: "Hi", a call to add, and usage
}

// A script is a reply in the terms that all wires share.
type script struct {
	reasoning, text []string
	calls           []call
	stop            llm.StopReason // length, refusal or empty
}

type call struct {
	id, name  string
	arguments []string
}

// scriptUsage is what every script reports.
var scriptUsage = llm.Usage{InputTokens: 11, OutputTokens: 7, CachedTokens: 3}

var (
	chatWire = wire{
		name:      "openai-chat",
		new:       func(e llm.Endpoint) provider { return openai.NewChat(e, openai.Dialect{}) },
		frames:    chatFrames,
		keepAlive: ": waiting\n\n" + chatChunk(`{"content":""}`, "null"),
		failure:   sse(`{"id":"1","error":{"message":"boom","type":"server_error"}}`),
		whole: `{"object":"chat.completion","choices":[{"message":{"content":"Hi","tool_calls":[{"id":"a","function":{"name":"add","arguments":"{}"}}]}}],
			"usage":{"prompt_tokens":11,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":3}}}`,
	}
	responsesWire = wire{
		name:      "openai-responses",
		new:       func(e llm.Endpoint) provider { return openai.NewResponses(e, openai.Dialect{}) },
		frames:    responsesFrames,
		keepAlive: event("keepalive", `"sequence_number":1`),
		failure:   event("response.failed", `"response":{"status":"failed","error":{"code":"server_error","message":"boom"}}`),
		whole: `{"object":"response","status":"completed","error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"Hi"}]},
			{"type":"function_call","call_id":"a","name":"add","arguments":"{}"}],"usage":{"input_tokens":11,"output_tokens":7,"input_tokens_details":{"cached_tokens":3}}}`,
	}
	anthropicWire = wire{
		name:      "anthropic",
		new:       func(e llm.Endpoint) provider { return anthropic.New(e, anthropic.Options{}) },
		frames:    anthropicFrames,
		keepAlive: event("ping", `"n":1`),
		failure:   event("error", `"error":{"type":"overloaded_error","message":"boom"}`),
		whole: `{"type":"message","content":[{"type":"text","text":"Hi"},{"type":"tool_use","id":"a","name":"add","input":{}}],
			"stop_reason":"tool_use","usage":{"input_tokens":8,"cache_read_input_tokens":3,"output_tokens":7}}`,
	}
	geminiWire = wire{
		name:      "gemini",
		new:       func(e llm.Endpoint) provider { return gemini.New(e) },
		frames:    geminiFrames,
		keepAlive: ": waiting\n\n" + sse(`{}`),
		failure:   sse(`{"error":{"code":503,"message":"boom","status":"UNAVAILABLE"}}`),
		whole: `{"candidates":[{"content":{"parts":[{"text":"Hi"},{"functionCall":{"id":"a","name":"add","args":{}}}]},"finishReason":"STOP"}],
			"usageMetadata":{"promptTokenCount":11,"candidatesTokenCount":7,"cachedContentTokenCount":3}}`,
	}
	ollamaWire = wire{
		name:      "ollama",
		new:       func(e llm.Endpoint) provider { return ollama.New(e) },
		frames:    ollamaFrames,
		keepAlive: "\n" + ollamaLine(`"content":""`, `"done":false`),
		failure:   `{"error":"boom"}` + "\n",
		whole: `{"message":{"content":"Hi","tool_calls":[{"id":"a","function":{"name":"add","arguments":{}}}]},
			"done":true,"prompt_eval_count":11,"eval_count":7,"prompt_eval_cached_count":3}`,
	}
	wires = []wire{chatWire, responsesWire, anthropicWire, geminiWire, ollamaWire}
)

func (w wire) body(s script) string { return strings.Join(w.frames(s), "") }

func quote(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func sse(data string) string { return "data: " + data + "\n\n" }

func event(kind, members string, values ...any) string {
	return "event: " + kind + "\n" + sse(`{"type":"`+kind+`",`+fmt.Sprintf(members, values...)+`}`)
}

func (s script) reason(end, length, refusal string) string {
	return cmp.Or(map[llm.StopReason]string{llm.StopLength: length, llm.StopRefusal: refusal}[s.stop], end)
}

func chatChunk(delta, finish string) string {
	return sse(`{"id":"chatcmpl-0123456789abcdef0123","object":"chat.completion.chunk","created":1700000000,"model":"m",` +
		`"choices":[{"index":0,"delta":` + delta + `,"finish_reason":` + finish + `}]}`)
}

func chatFrames(s script) (frames []string) {
	add := func(delta string, values ...any) {
		frames = append(frames, chatChunk(fmt.Sprintf(delta, values...), "null"))
	}
	for _, piece := range s.reasoning {
		add(`{"reasoning_content":%s}`, quote(piece))
	}
	for _, piece := range s.text {
		add(`{"content":%s}`, quote(piece))
	}
	for i, c := range s.calls {
		add(`{"tool_calls":[{"index":%d,"id":%q,"function":{"name":%q,"arguments":""}}]}`, i, c.id, c.name)
		for _, piece := range c.arguments {
			add(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, quote(piece))
		}
	}
	return append(frames, chatChunk("{}", quote(s.reason("stop", "length", "content_filter"))),
		sse(`{"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":3}}}`), sse("[DONE]"))
}

func responsesFrames(s script) []string {
	frames := []string{event("response.created", `"response":{"status":"in_progress","error":null}`)}
	index := 0
	item := func(start, deltaKind string, pieces []string, done string) {
		frames = append(frames, event("response.output_item.added", `"output_index":%d,"item":{%s}`, index, start))
		for _, piece := range pieces {
			frames = append(frames, event("response."+deltaKind+".delta", `"item_id":"item_1","output_index":%d,"delta":%s`, index, quote(piece)))
		}
		frames = append(frames, event("response.output_item.done", `"output_index":%d,"item":{%s,%s}`, index, start,
			fmt.Sprintf(done, quote(strings.Join(pieces, "")))))
		index++
	}
	if s.reasoning != nil {
		item(`"type":"reasoning","id":"rs_1"`, "reasoning_summary_text", s.reasoning, `"encrypted_content":"SEALED","summary":[{"type":"summary_text","text":%s}]`)
	}
	if s.text != nil {
		item(`"type":"message","role":"assistant"`, "output_text", s.text, `"phase":"commentary","content":[{"type":"output_text","text":%s}]`)
	}
	for _, c := range s.calls {
		item(fmt.Sprintf(`"type":"function_call","id":"fc_%s","call_id":%[1]q,"name":%q`, c.id, c.name), "function_call_arguments", c.arguments, `"arguments":%s`)
	}
	return append(frames, event("response."+s.reason("completed", "incomplete", "incomplete"),
		`"response":{"incomplete_details":{"reason":%q},"usage":{"input_tokens":11,"output_tokens":7,"input_tokens_details":{"cached_tokens":3}}}`,
		s.reason("", "max_output_tokens", "content_filter")))
}

func anthropicFrames(s script) []string {
	frames := []string{event("message_start", `"message":{"content":[],"usage":{"input_tokens":8,"cache_read_input_tokens":3,"output_tokens":1}}`)}
	index := 0
	block := func(start, deltaKind, member string, pieces []string) {
		frames = append(frames, event("content_block_start", `"index":%d,"content_block":{%s}`, index, start))
		for _, piece := range pieces {
			frames = append(frames, event("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, index, deltaKind, member, quote(piece)))
		}
		if member == "thinking" {
			frames = append(frames, event("content_block_delta", `"index":%d,"delta":{"type":"signature_delta","signature":"SEALED"}`, index))
		}
		frames = append(frames, event("content_block_stop", `"index":%d`, index))
		index++
	}
	if s.reasoning != nil {
		block(`"type":"thinking","thinking":"","signature":""`, "thinking_delta", "thinking", s.reasoning)
	}
	if s.text != nil {
		block(`"type":"text","text":""`, "text_delta", "text", s.text)
	}
	for _, c := range s.calls {
		block(fmt.Sprintf(`"type":"tool_use","id":%q,"name":%q,"input":{}`, c.id, c.name), "input_json_delta", "partial_json", c.arguments)
	}
	return append(frames, event("message_delta", `"delta":{"stop_reason":%q},"usage":{"output_tokens":7}`, s.reason("end_turn", "max_tokens", "refusal")),
		event("message_stop", `"n":1`))
}

func geminiChunk(part, finish string) string {
	return sse(`{"candidates":[{"content":{"role":"model","parts":[` + part + `]},"index":0` + finish + `}]}`)
}

func geminiFrames(s script) (frames []string) {
	add := func(part string, values ...any) {
		frames = append(frames, geminiChunk(fmt.Sprintf(part, values...), ""))
	}
	for _, piece := range s.reasoning {
		add(`{"text":%s,"thought":true}`, quote(piece))
	}
	for _, piece := range s.text {
		add(`{"text":%s}`, quote(piece))
	}
	signature := `,"thoughtSignature":"SEALEDAA"`
	for _, c := range s.calls {
		add(`{"functionCall":{"id":%q,"name":%q,"args":%s}%s}`, c.id, c.name, strings.Join(c.arguments, ""), signature)
		signature = ""
	}
	return append(frames, sse(`{"candidates":[{"content":{"parts":[{"text":""}]},"finishReason":"`+s.reason("STOP", "MAX_TOKENS", "SAFETY")+`"}],`+
		`"usageMetadata":{"promptTokenCount":11,"candidatesTokenCount":5,"thoughtsTokenCount":2,"cachedContentTokenCount":3}}`))
}

func ollamaLine(message, rest string) string {
	return `{"model":"m","created_at":"2025-01-01T00:00:00Z","message":{"role":"assistant",` + message + `},` + rest + "}\n"
}

func ollamaFrames(s script) (frames []string) {
	add := func(message string, values ...any) {
		frames = append(frames, ollamaLine(fmt.Sprintf(message, values...), `"done":false`))
	}
	for _, piece := range s.reasoning {
		add(`"content":"","thinking":%s`, quote(piece))
	}
	for _, piece := range s.text {
		add(`"content":%s`, quote(piece))
	}
	for _, c := range s.calls {
		add(`"tool_calls":[{"id":%q,"function":{"name":%q,"arguments":%s}}]`, c.id, c.name, strings.Join(c.arguments, ""))
	}
	return append(frames, ollamaLine(`"content":""`,
		`"done":true,"done_reason":"`+s.reason("stop", "length", "")+`","prompt_eval_count":11,"eval_count":7,"prompt_eval_cached_count":3`))
}
