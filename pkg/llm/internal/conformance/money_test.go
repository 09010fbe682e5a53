package conformance_test

import (
	"strings"
	"testing"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

func TestReportedCost(t *testing.T) {
	for members, want := range map[string]float64{
		`"cost":0.25`:                    0.25,
		`"cost":{"total_cost":0.25}`:     0.25,
		`"cost_in_usd_ticks":2500000000`: 0.25,
		`"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}`:  5.25,
		`"cost":0.25,"is_byok":false,"cost_details":{"upstream_inference_cost":5}`: 0.25,
		`"cost":0.25,"is_byok":true`: 18, // the fee alone says too little
		`"cost":-1`:                  18,
		`"cost":1e999`:               18,
	} {
		for _, w := range []wire{chatWire, responsesWire} {
			got := w.decode(t, ok(strings.Replace(w.body(hello), `"usage":{`, `"usage":{`+members+",", 1)))
			if cost := (llm.Price{Input: 1e6, Output: 1e6}).Cost(*got.Usage); cost != want {
				t.Errorf("%s with %s costs %v, want %v", w.name, members, cost, want)
			}
		}
	}
}

func TestCacheHints(t *testing.T) {
	long := ask(user(strings.Repeat("word ", 1000)))
	long.Model = "anthropic/claude-sonnet-5"
	chatIn(openai.Dialect{Cache: openai.CacheControl}).encode(t, long).want(t, "cache_control", `{"type":"ephemeral"}`)
	chatIn(openai.Dialect{Cache: openai.CacheGateway}).encode(t, long).want(t, "providerOptions", `{"gateway":{"caching":"auto"}}`)
	chatWire.encode(t, long).want(t, "[cache_control,providerOptions,prompt_cache_key]", "[]")

	key := func(messages ...*llm.Message) string {
		return chatIn(openai.Dialect{Cache: openai.CacheKey}).encode(t, llm.Request{Model: "m", Messages: messages}).Get("prompt_cache_key").Str
	}
	one, other, more := long.Messages[1], user(strings.Repeat("else ", 1000)), user("More")
	if first := key(one, more); first == "" || key(one, more, more) != first || key(other, more) == first || key(one) != "" {
		t.Errorf("the keys are %q, %q, %q and %q", first, key(one, more, more), key(other, more), key(one))
	}
}

func TestReasoningGoesBack(t *testing.T) {
	const field, part = `{"reasoning":"Hm"}`, `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]}]}`
	for _, c := range []struct {
		echo        openai.EchoStyle
		delta, want string
	}{
		{openai.EchoReasoningContent, field, `"content":"Hello"`},
		{openai.EchoAlways, `{}`, `"content":"Hello","reasoning_content":""`},
		{openai.EchoReasoning, field, `"content":"Hello","reasoning":"Hm"`},
		{openai.EchoThinkingPart, part, `"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}],"closed":true},{"type":"text","text":"Hello"}]`},
	} {
		w := chatIn(openai.Dialect{Echo: c.echo})
		message := stored(t, w.decode(t, ok(chatChunk(c.delta, "null")+w.body(hello))).reply.Message)
		w.encode(t, ask(message, user("More"))).want(t, "messages.1", `{"role":"assistant",`+c.want+`}`)
	}
}

func TestASharedStartComesFirst(t *testing.T) {
	guide := llm.File{MediaType: "image/png", Data: []byte("guide")}
	all := append([]wire{chatIn(openai.Dialect{Cache: openai.CacheControl})}, wires[:4]...) // Ollama has its images apart
	for _, w := range all {
		message := user("Rules\nrow")
		message.Files = []llm.File{guide, {MediaType: "image/png", Data: []byte("scan!!")}}
		message.Shared = &llm.Prefix{Bytes: len("Rules\n"), Files: 1}
		request := ask(message, user("More"))
		request.Model, request.System, request.Tools = "claude", "Be brief", tools("add")

		sent := w.encode(t, request).Raw
		shared := max(strings.Index(sent, "Z3VpZGU"), strings.Index(sent, "Rules"))
		own := min(strings.Index(sent, "c2NhbiEh"), strings.Index(sent, `"row"`))
		if shared < 0 || own < shared || strings.Count(sent, "cache_control") > 4 {
			t.Errorf("%s sent %s", w.name, sent)
		}
	}
}
