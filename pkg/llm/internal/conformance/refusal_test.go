package conformance_test

import (
	"strings"
	"testing"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

func refusing(message string) answer {
	return status(400, `{"error":{"message":`+quote(message)+`}}`)
}

func TestRefusedFormIsReplaced(t *testing.T) {
	req := ask(&llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{{ID: "a", Name: "add"}}})
	req.Messages = append(req.Messages, results(req.Messages[1], "42"))
	req.System, req.Options = "Be brief", llm.Options{MaxTokens: 50, Reasoning: llm.EffortLow}
	for refusal, change := range map[string]struct{ path, want string }{
		"Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.": {"{max_tokens,max_completion_tokens}", `{"max_completion_tokens":50}`},
		"'messages[0].role' does not support 'system' with this model":              {"messages.0.role", `"developer"`},
		"Invalid value for 'content': expected a string, got null.":                 {"messages.2.content", `""`},
		"messages[2].content: Input should be a valid string":                       {"messages.2.content", `""`},
		"'NoneType' object is not iterable":                                         {"messages.2.content", `""`},
		"type must be string, but is null":                                          {"messages.2.content", `""`},
		"The reasoning_content in the thinking mode must be passed back":            {"messages.2.reasoning_content", `""`},
		"reasoning_effort low is not supported; use high or none":                   {"reasoning_effort", `"high"`},
	} {
		s := serve(refusing(refusal), ok(chatWire.body(hello)))
		p := chatWire.new(s.endpoint())
		for range 2 {
			generate(t, p, req).want(t, helloOutcome)
			s.last().want(t, change.path, change.want)
		}
		if len(s.requests) != 3 {
			t.Errorf("%q took %d requests", refusal, len(s.requests))
		}
	}
}

func TestEffortAboveHighIsLoweredByDegrees(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		req := ask()
		req.Reasoning = llm.EffortMax
		s := serve(ok(w.body(hello)))
		generate(t, w.new(s.endpoint()), req).want(t, helloOutcome)
		if !strings.Contains(s.last().Raw, `effort":"max"`) {
			if !strings.Contains(strings.ToLower(s.last().Raw), `"high"`) {
				t.Errorf("sent neither max nor high: %s", s.last().Raw)
			}
			return
		}
		s = serve(refusing("this model does not support effort level 'max'"), ok(w.body(hello)))
		if _, err := w.new(s.endpoint()).Generate(t.Context(), req, func(llm.Delta) {}); err != nil || !strings.Contains(s.last().Raw, `effort":"xhigh"`) {
			t.Errorf("sent %s: %v", s.last().Raw, err)
		}
	})
}

func TestLimitOfAReplyIsNeverDropped(t *testing.T) {
	req := ask()
	req.MaxTokens = 1e6
	s := serve(refusing("max_completion_tokens is too large"), refusing("Use 'max_completion_tokens' instead"))
	w := chatIn(openai.Dialect{MaxCompletionTokens: true})
	generate(t, w.new(s.endpoint()), req).wantFailure(t, llm.CodeBadRequest, "too large")
	s.last().want(t, "max_tokens", "1000000")
}

func TestRefusedTemperatureIsDroppedWithOneWarning(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		req := ask()
		req.Temperature, req.Reasoning = new(0.0), llm.EffortHigh
		s := serve(refusing("`temperature` may only be 1 with adaptive thinking or reasoning"), ok(w.body(hello)))
		var warnings []string
		req.OnWarning = func(code, message string) { warnings = append(warnings, code+": "+message) }
		p := w.new(s.endpoint())
		for range 2 {
			if _, err := p.Generate(t.Context(), req, func(llm.Delta) {}); err != nil || strings.Contains(s.last().Raw, "temperature") {
				t.Errorf("sent %s: %v", s.last().Raw, err)
			}
		}
		if len(warnings) != 1 || !strings.HasPrefix(warnings[0], "unsupported: the temperature was left out") {
			t.Errorf("warnings: %q", warnings)
		}
	})
}

func TestOnlyASureRefusalOutlastsItsRequest(t *testing.T) {
	withSchema := ask()
	withSchema.Schema = []byte(closedSchema)
	for _, c := range []struct {
		req           llm.Request
		refusal, part string
		lasts         bool
	}{
		{withSchema, "Something else is wrong", "response_format", false},
		{withSchema, "response_format is not supported", "response_format", true},
		{withFiles(), "invalid message format", "file_data", false},
		{withFiles(), "Could not process image", "image_url", false},
		{withFiles(), "No endpoints support image input", "image_url", true},
	} {
		s := serve(refusing(c.refusal), ok(chatWire.body(hello)))
		p := chatWire.new(s.endpoint())
		for range 2 {
			generate(t, p, c.req).want(t, helloOutcome)
		}
		if strings.Contains(s.requests[1].Raw, c.part) || strings.Contains(s.last().Raw, c.part) == c.lasts {
			t.Errorf("after %q, sent %s\nand %s", c.refusal, s.requests[1].Raw, s.last().Raw)
		}
	}
}

func TestChatMovesToResponses(t *testing.T) {
	refusal := refusing("Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses.")
	req := ask()
	req.Tools, req.Reasoning = tools("add"), llm.EffortLow
	s := serve(refusal, ok(responsesWire.body(hello)))
	p := chatWire.new(s.endpoint())
	for range 2 {
		generate(t, p, req).want(t, helloOutcome)
	}
	if len(s.requests) != 3 || s.last().URL.Path != "/responses" || s.last().Get("reasoning.effort").Str != "low" {
		t.Errorf("%d requests, the last to %s with %s", len(s.requests), s.last().URL, s.last().Raw)
	}
	generate(t, chatWire.new(serve(refusal, status(404, "Not found")).endpoint()), req).wantFailure(t, llm.CodeBadRequest, `Reasoning "off"`)
}
