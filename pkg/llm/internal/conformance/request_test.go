package conformance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/openai"
)

const closedSchema = `{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}`

func chatIn(dialect openai.Dialect) wire {
	w := chatWire
	w.new = func(e llm.Endpoint) provider { return openai.NewChat(e, dialect) }
	return w
}

func TestSettings(t *testing.T) {
	knownLimit := anthropicWire
	knownLimit.new = func(e llm.Endpoint) provider {
		return anthropic.New(e, anthropic.Options{MaxOutputTokens: func(string) int { return 64000 }})
	}
	limits := llm.Options{Temperature: new(0.0), MaxTokens: 50}
	high, off := llm.Options{Reasoning: llm.EffortHigh}, llm.Options{Reasoning: llm.EffortOff}
	low, flex := llm.Options{Reasoning: llm.EffortLow}, llm.Options{ServiceTier: llm.TierFlex}
	const budget = `[{"type":"enabled","budget_tokens":24576}]`
	for _, c := range []struct {
		wire       wire
		model      string
		options    llm.Options
		path, want string
	}{
		{chatWire, "m", llm.Options{}, "@keys", `["model","stream","stream_options","messages"]`},
		{chatWire, "m", limits, "[temperature,max_tokens]", "[0,50]"},
		{chatIn(openai.Dialect{MaxCompletionTokens: true}), "m", limits, "{max_tokens,max_completion_tokens}", `{"max_completion_tokens":50}`},
		{chatWire, "m", flex, "service_tier", `"flex"`},
		{responsesWire, "m", flex, "service_tier", `"flex"`},
		{geminiWire, "m", flex, "serviceTier", `"flex"`},
		{chatIn(openai.Dialect{Efforts: [3]string{"high", "high", "high"}}), "m", low, "reasoning_effort", `"high"`},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningThinking, Efforts: [3]string{"low", "high", "high"}}), "m", low, "[thinking.type,reasoning_effort]", `["enabled","low"]`},
		{chatWire, "m", off, "reasoning_effort", `"none"`},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningObject}), "m", high, "reasoning", `{"effort":"high"}`},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningThinking}), "m", off, "thinking", `{"type":"disabled"}`},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningEnableThinking}), "m", high, "enable_thinking", "true"},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningThinking}), "kimi-k3", off, "[thinking,reasoning_effort]", `["low"]`},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningThinking}), "kimi-k3", high, "[thinking,reasoning_effort]", `["high"]`},
		{responsesWire, "m", limits, "[temperature,max_output_tokens,store,include]", `[0,50,false,["reasoning.encrypted_content"]]`},
		{responsesWire, "m", high, "reasoning", `{"effort":"high","summary":"auto"}`},
		{anthropicWire, "m", limits, "[temperature,max_tokens]", "[0,50]"},
		{knownLimit, "m", llm.Options{}, "[temperature,max_tokens]", "[64000]"},
		{knownLimit, "claude-3-7-sonnet@20250219", high, "[thinking,output_config]", budget},
		{knownLimit, "claude-sonnet-4-20250514", high, "[thinking,output_config]", budget},
		{knownLimit, "anthropic/claude-haiku-4.5", high, "[thinking,output_config]", budget},
		{knownLimit, "claude-opus-4-7", high, "[thinking.type,output_config]", `["adaptive",{"effort":"high"}]`},
		{knownLimit, "claude-sonnet-5", high, "thinking.type", `"adaptive"`},
		{geminiWire, "m", limits, "generationConfig", `{"temperature":0,"maxOutputTokens":50}`},
		{geminiWire, "gemini-2.5-flash", high, "generationConfig.thinkingConfig", `{"includeThoughts":true,"thinkingBudget":24576}`},
		{ollamaWire, "m", limits, "[options,truncate,shift]", `[{"num_ctx":8192,"temperature":0,"num_predict":50},false,false]`},
		{ollamaWire, "m", high, "think", `"high"`},
		{ollamaWire, "m", off, "think", "false"},
	} {
		req := ask()
		req.Model, req.Options = c.model, c.options
		c.wire.encode(t, req).want(t, c.path, c.want)
	}
}

func TestAnyTextReachesTheServer(t *testing.T) {
	var text strings.Builder
	for r := range rune(0x100) {
		text.WriteString(strings.Repeat("x", int(r%17)) + string(r))
	}
	var sent api.ChatRequest
	if err := json.Unmarshal([]byte(ollamaWire.encode(t, ask(user(text.String()+"🙂\xff"))).Raw), &sent); err != nil {
		t.Fatal(err)
	}
	if got := sent.Messages[1].Content; got != text.String()+"🙂\uFFFD" {
		t.Errorf("the server read %q", got)
	}
}

func TestParams(t *testing.T) {
	req := ask()
	req.Temperature = new(0.5)
	req.Params = map[string]json.RawMessage{
		"options":          []byte(`{"seed": 9007199254740993, "a.b": 1}`),
		"options.num_ctx":  []byte("2048"),
		"logit_bias.50256": []byte("-100"),
		"shift":            []byte("null"),
	}
	ollamaWire.encode(t, req).want(t, "[options,logit_bias,shift]",
		`[{"num_ctx":2048,"temperature":0.5,"seed":9007199254740993,"a.b":1},{"50256":-100},null]`)
	eachWire(t, func(t *testing.T, w wire) { w.encode(t, req).want(t, "options.seed", "9007199254740993") })
}

func TestRequestsThatCannotBeSent(t *testing.T) {
	zip := &llm.Message{Role: llm.RoleUser, Files: []llm.File{{Name: "a.zip", MediaType: "application/zip"}}}
	for phrase, req := range map[string]llm.Request{
		"temperature":   {Options: llm.Options{Temperature: new(math.NaN())}},
		"double quotes": {Options: llm.Options{Params: map[string]json.RawMessage{"a": []byte("bare")}}},
		"conversation":  {Options: llm.Options{Params: map[string]json.RawMessage{"messages.0": []byte("1")}}},
		"schema":        {Schema: []byte("{")},
		"input schema":  {Tools: []llm.Tool{{Name: "a", Input: []byte("{")}}},
		"rename":        {Tools: tools("a", "a")},
		"a.zip":         ask(zip),
	} {
		generate(t, chatWire.new(serve().endpoint()), req).wantFailure(t, llm.CodeBadRequest, phrase)
	}
}

func TestFiles(t *testing.T) {
	image, pdf := llm.File{MediaType: "image/png", Data: []byte("png")}, llm.File{Name: "a.pdf", MediaType: "application/pdf", Data: []byte("pdf")}
	req := llm.Request{Model: "m", Messages: []*llm.Message{{Role: llm.RoleUser, Text: "See", Files: []llm.File{image, pdf}}}}
	chatWire.encode(t, req).want(t, "messages.0.content", `[{"type":"text","text":"See"},
		{"type":"image_url","image_url":{"url":"data:image/png;base64,cG5n"}},
		{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,cGRm"}}]`)
	responsesWire.encode(t, req).want(t, "input.0.content", `[{"type":"input_text","text":"See"},
		{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,cG5n"},
		{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,cGRm"}]`)
	anthropicWire.encode(t, req).want(t, "messages.0.content", `[
		{"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}},
		{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"cGRm"}},{"type":"text","text":"See"}]`)
	chatIn(openai.Dialect{DocumentURL: true}).encode(t, req).want(t, "messages.0.content.2",
		`{"type":"document_url","document_name":"a.pdf","document_url":"data:application/pdf;base64,cGRm"}`)
	generate(t, ollamaWire.new(serve().endpoint()), req).wantFailure(t, llm.CodeBadRequest, "a.pdf")
	ollamaWire.encode(t, ask(&llm.Message{Role: llm.RoleUser, Files: []llm.File{image}})).want(t, "messages.1.images", `["cG5n"]`)
}

func TestSchemaIsSentWhereItDoesNoHarm(t *testing.T) {
	const open = `{"type":"object","properties":{"a":{"type":"integer","minimum":1}}}`
	openAI := chatIn(openai.Dialect{Schema: openai.SchemaWithTools})
	for _, c := range []struct {
		wire          wire
		model, schema string
		tools         []llm.Tool
		path, want    string
	}{
		{chatWire, "m", closedSchema, nil, "response_format.json_schema.schema", closedSchema},
		{chatWire, "m", closedSchema, tools("a"), "response_format", ""},
		{chatIn(openai.Dialect{Schema: openai.SchemaNever}), "m", closedSchema, nil, "response_format", ""},
		{openAI, "m", closedSchema, tools("a"), "response_format.json_schema.strict", "true"},
		{openAI, "m", open, nil, "response_format.json_schema.strict", "false"},
		{openAI, "m", `{"type":"array"}`, nil, "response_format", ""},
		{responsesWire, "m", closedSchema, nil, "text.format.schema", closedSchema},
		{anthropicWire, "m", closedSchema, tools("a"), "output_config.format.schema", closedSchema},
		{anthropicWire, "m", open, nil, "output_config", ""},
		{geminiWire, "gemini-2.5-pro", open, nil, "generationConfig.responseJsonSchema", open},
		{geminiWire, "gemini-2.5-pro", open, tools("a"), "generationConfig", "{}"},
		{ollamaWire, "m", open, nil, "format", open},
		{ollamaWire, "m", open, tools("a"), "format", ""},
	} {
		req := ask()
		req.Model, req.Schema, req.Tools = c.model, []byte(c.schema), c.tools
		c.wire.encode(t, req).want(t, c.path, c.want)
	}
}

func TestObjectsAreClosedWhereThatKeepsTheMeaning(t *testing.T) {
	const inner = `{"type":"object","properties":{"a":{"type":"string"}},"required":["a"]}`
	outer := func(items, more string) string {
		return `{"type":"object","properties":{"list":{"type":"array","items":` + items + `}},"required":["list"]` + more + `}`
	}
	for schema, want := range map[string]string{
		outer(inner, ""):                             outer(closedSchema, `,"additionalProperties":false`),
		outer(`{"type":"object"}`, ""):               "", // a map
		outer(inner, `,"minProperties":2`):           "",
		outer(inner, `,"allOf":[`+inner+`]`):         "",
		outer(inner, `,"additionalProperties":true`): "",
		strings.Replace(inner, `["a"]`, `["b"]`, 1):  "",
	} {
		req := ask()
		req.Schema = []byte(schema)
		anthropicWire.encode(t, req).want(t, "output_config.format.schema", want)
		responsesWire.encode(t, req).want(t, "text.format.[strict,schema]", fmt.Sprintf("[%t,%s]", want != "", cmp.Or(want, schema)))
	}
}

func TestRefusedSchemaIsLeftOut(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		req := ask()
		req.Schema = []byte(closedSchema)
		refusal := status(400, "unheard of")
		s := serve(refusal, ok(w.body(hello)), refusal)
		generate(t, w.new(s.endpoint()), req).want(t, helloOutcome)
		if !strings.Contains(s.requests[0].Raw, closedSchema) || strings.Contains(s.last().Raw, closedSchema) {
			t.Errorf("sent %s\nand %s", s.requests[0].Raw, s.last().Raw)
		}
		if generate(t, w.new(s.endpoint()), req).wantFailure(t, llm.CodeBadRequest, "unheard of"); len(s.requests) != 4 {
			t.Errorf("%d requests", len(s.requests))
		}
	})
}

func TestRefusedFeatureIsLeftOut(t *testing.T) {
	for _, c := range []struct {
		wire             wire
		refusal, feature string
	}{
		{chatWire, "Unknown field stream_options", "include_usage"},
		{responsesWire, "Encrypted content is not supported with this model.", "reasoning.encrypted_content"},
		{responsesWire, "Your organization must be verified to generate reasoning summaries", `"auto"`},
		{responsesWire, "invalid_encrypted_content", "SEALED"},
		{anthropicWire, "Invalid `signature` in `thinking` block", "SEALED"},
		{anthropicWire, "adaptive thinking is not supported on this model", "adaptive"},
		{anthropicWire, "max_tokens: 32000 > 8192", "32000"},
		{geminiWire, "Corrupted thought signature.", "SEALED"},
		{geminiWire, "Thinking level is not supported for this model.", "thinkingLevel"},
		{ollamaWire, `think value "low" is not supported for this model`, `"low"`},
	} {
		message := c.wire.decode(t, ok(c.wire.body(busy))).reply.Message
		req := ask(message, results(message, "42"))
		req.Reasoning = llm.EffortLow
		s := serve(status(400, c.refusal), ok(c.wire.body(hello)))
		generate(t, c.wire.new(s.endpoint()), req).want(t, helloOutcome)
		if checkHistory(t, c.wire, s.last()); !strings.Contains(s.requests[0].Raw, c.feature) || strings.Contains(s.last().Raw, c.feature) {
			t.Errorf("around %q, sent %s\nand %s", c.refusal, s.requests[0].Raw, s.last().Raw)
		}
	}
}

func TestRefusalsAreRemembered(t *testing.T) {
	accepted, refused := ok(chatWire.body(hello)), status(400, "Unknown field stream_options")
	s := serve(refused, status(400, "No such model"), refused, accepted)
	p, other := chatWire.new(s.endpoint()), ask()
	other.Model = "other"
	for _, req := range []llm.Request{ask(), ask(), ask(), other} {
		generate(t, p, req)
	}
	var sent []bool
	for _, r := range s.requests {
		sent = append(sent, r.Get("stream_options").Exists())
	}
	if !slices.Equal(sent, []bool{true, false, true, false, false, true}) {
		t.Errorf("stream_options was sent as %v", sent)
	}
}

func TestStaleStateIsNotRemembered(t *testing.T) {
	message := anthropicWire.decode(t, ok(anthropicWire.body(busy))).reply.Message
	req := ask(message, results(message, "42"))
	req.Reasoning = llm.EffortOff
	s := serve(status(400, "Invalid `signature` in `thinking` block"), ok(anthropicWire.body(hello)))
	p := anthropicWire.new(s.endpoint())
	for range 2 {
		generate(t, p, req).want(t, helloOutcome)
	}
	if len(s.requests) != 3 || s.last().Raw != s.requests[0].Raw {
		t.Errorf("%d requests, the last %s", len(s.requests), s.last().Raw)
	}
}

func TestReasoningThatCannotBeTurnedOff(t *testing.T) {
	for _, c := range []struct {
		wire          wire
		refusal, path string
		forms         []string
	}{
		{chatWire, "'reasoning_effort' does not support this", "reasoning_effort", []string{`"none"`, `"minimal"`, `"low"`, ""}},
		{responsesWire, `{"error":{"param":"reasoning.effort"}}`, "reasoning.effort", []string{`"none"`, `"minimal"`}},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningObject}), "Reasoning is mandatory", "reasoning.effort", []string{`"none"`, `"minimal"`}},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningThinking}), "invalid thinking", "thinking.type", []string{`"disabled"`, ""}},
		{chatIn(openai.Dialect{Reasoning: openai.ReasoningEnableThinking}), "enable_thinking must be true", "enable_thinking", []string{"false", ""}},
		{anthropicWire, "thinking.type.disabled is not supported; use adaptive", "[thinking.type,output_config.effort]", []string{`["disabled"]`, `["adaptive","low"]`, "[]"}},
		{geminiWire, "This model only works in thinking mode", "generationConfig.thinkingConfig", []string{`{"thinkingBudget":0}`, `{"thinkingLevel":"LOW"}`}},
	} {
		req := ask()
		req.Reasoning = llm.EffortOff
		s := serve(append(slices.Repeat([]answer{status(400, c.refusal)}, len(c.forms)-1), ok(c.wire.body(hello)))...)
		generate(t, c.wire.new(s.endpoint()), req).want(t, helloOutcome)
		for i, sent := range s.requests {
			sent.want(t, c.path, c.forms[i])
		}
	}
}

func TestAnthropicBudgetMustFitTheReply(t *testing.T) {
	req := ask()
	req.Model, req.Options = "claude-sonnet-4-5", llm.Options{Reasoning: llm.EffortLow, MaxTokens: 1024}
	generate(t, anthropicWire.new(serve().endpoint()), req).wantFailure(t, llm.CodeBadRequest, "raise MaxTokens above 1024")
	req.MaxTokens++
	anthropicWire.encode(t, req).want(t, "thinking.budget_tokens", "1024")
}

func withInput(schema string) llm.Request {
	req := ask()
	req.Tools = []llm.Tool{{Name: "a", Input: []byte(schema)}}
	return req
}

func TestToolSchemaHasAPlainRoot(t *testing.T) {
	for input, want := range map[string]string{
		``:           `{"type":"object","properties":{}}`,
		closedSchema: closedSchema,
		`{"$defs":{"x":{"properties":{"k":{"const":2},"b":{}},"anyOf":[{"$ref":"#/$defs/x"}]}},"allOf":[{"required":["k"]}],
		"anyOf":[{"properties":{"k":{"const":1}},"required":["a"]},{"$ref":"#/$defs/x"}]}`: `{"type":"object",
		"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"b":{}},"required":["k"],
		"$defs":{"x":{"properties":{"k":{"const":2},"b":{}},"anyOf":[{"$ref":"#/$defs/x"}]}}}`,
	} {
		anthropicWire.encode(t, withInput(input)).want(t, "tools.0.input_schema", want)
	}
}

func TestAnthropicCacheMarks(t *testing.T) {
	req := ask()
	req.System, req.Tools = "Be brief", tools("add", "mul")
	for range 3 {
		message := anthropicWire.decode(t, ok(anthropicWire.body(busy))).reply.Message
		req.Messages = append(req.Messages, message, results(message, "42"))
	}
	sent := anthropicWire.encode(t, req)
	checkHistory(t, anthropicWire, sent)
	for _, block := range []string{"tools.1", "system.0", "messages.4.content.1", "messages.6.content.1"} {
		sent.want(t, block+".cache_control.type", `"ephemeral"`)
	}
}

func TestOllamaSchemaSurvivesTheServer(t *testing.T) {
	sent := ollamaWire.encode(t, withInput(`{"type":"object","properties":{"any":true,"$ref":{"oneOf":[{"const":1}]},
		"node":{"description":"A tree","allOf":[{"$ref":"#/$defs/a~1b"}]}},
		"$defs":{"a/b":{"type":"object","description":"Lost","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/a~1b"}}}}}}`))
	var read api.ChatRequest
	if err := json.Unmarshal([]byte(sent.Raw), &read); err != nil {
		t.Fatal(err)
	}
	const want = `{"any":{},"$ref":{"anyOf":[{"enum":[1]}]},` +
		`"node":{"type":"object","description":"A tree","properties":{"kids":{"type":"array","items":{}}}}}`
	if kept, _ := json.Marshal(read.Tools[0].Function.Parameters.Properties); string(kept) != want {
		t.Errorf("the server keeps %s", kept)
	}
}

func TestOllamaContext(t *testing.T) {
	s := serve(ok(ollamaWire.body(hello)))
	s.shown = `{"capabilities":["completion"],"model_info":{"general.architecture":"x","x.context_length":40000}}`
	p := ollamaWire.new(s.endpoint())
	for _, c := range []struct{ text, want string }{
		{"", "8192"},
		{strings.Repeat("words", 3000), "16384"},
		{strings.Repeat("12345", 3000), "32768"},
		{"", "32768"},
		{strings.Repeat("words", 30000), "40000"},
	} {
		generate(t, p, ask(user(c.text))).want(t, helloOutcome)
		s.last().want(t, "options.num_ctx", c.want)
	}
	generate(t, p, ask(user(strings.Repeat("words", 40000)))).wantFailure(t, llm.CodeContextOverflow, "40000-token")
	generate(t, p, withInput("{}")).wantFailure(t, llm.CodeBadRequest, "tools capability")
	generate(t, p, ask(&llm.Message{Role: llm.RoleUser, Files: []llm.File{{MediaType: "image/png"}}})).wantFailure(t, llm.CodeBadRequest, "vision capability")

	s.answers = []answer{ok(ollamaLine(`"content":"Hi"`, `"done":true,"prompt_eval_count":40000`))}
	generate(t, p, ask()).wantFailure(t, llm.CodeContextOverflow, "40000-token")
	s.answers = []answer{status(404, `{"error":"model 'm' not found"}`)}
	if generate(t, p, ask()).wantFailure(t, llm.CodeBadRequest, "`ollama pull m`"); s.shows != 1 {
		t.Errorf("asked about the model %d times", s.shows)
	}
}
