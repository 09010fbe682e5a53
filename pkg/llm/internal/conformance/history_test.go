package conformance_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ollama/ollama/api"
	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

var toolNamePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,63}$`)

// checkHistory holds a request to the rules by which its provider refuses one.
func checkHistory(t testing.TB, w wire, sent request) {
	t.Helper()
	var calls, answers []string
	must := func(ok bool, rule string) {
		if t.Helper(); !ok {
			t.Errorf("%s: %.2000s", rule, sent.Raw)
		}
	}
	addCall := func(id string, name gjson.Result, arguments string) {
		calls = append(calls, id)
		must(id != "" && toolNamePattern.MatchString(name.Str), "a call needs an id and a plain name")
		must(gjson.Valid(arguments) && gjson.Parse(arguments).IsObject(), "arguments must be an object")
	}
	switch w.name {
	case chatWire.name:
		for _, m := range sent.Get("messages").Array() {
			must(m.Get("role").Str != "assistant" || m.Get("content").Str != "" || m.Get("tool_calls.0").Exists(), "no empty assistant message")
			for _, c := range m.Get("tool_calls").Array() {
				addCall(c.Get("id").Str, c.Get("function.name"), c.Get("function.arguments").Str)
			}
			if m.Get("role").Str == "tool" {
				answers = append(answers, m.Get("tool_call_id").Str)
				must(m.Get("content").Type == gjson.String, "a result needs content")
			}
		}
		must(json.Unmarshal([]byte(sent.Raw), new(goopenai.ChatCompletionRequest)) == nil, "go-openai must read it")
	case responsesWire.name:
		items := sent.Get("input").Array()
		for i, item := range items {
			switch item.Get("type").Str {
			case "function_call":
				addCall(item.Get("call_id").Str, item.Get("name"), item.Get("arguments").Str)
			case "function_call_output":
				answers = append(answers, item.Get("call_id").Str)
			case "reasoning":
				must(i+1 < len(items) && items[i+1].Get("role").Str != "user", "reasoning must not be alone")
			}
		}
	case anthropicWire.name:
		for i, m := range sent.Get("messages").Array() {
			must(m.Get("role").Str == []string{"user", "assistant"}[i%2] && m.Get("content.0").Exists(), "roles must alternate, with content")
			for j, block := range m.Get("content").Array() {
				switch block.Get("type").Str {
				case "text":
					must(strings.TrimSpace(block.Get("text").Str) != "", "no blank text")
				case "tool_use":
					addCall(block.Get("id").Str, block.Get("name"), block.Get("input").Raw)
					must(sent.Get("tools.0").Exists(), "calls need tools")
				case "tool_result":
					answers = append(answers, block.Get("tool_use_id").Str)
					must(j == 0 || m.Get("content").Array()[j-1].Get("type").Str == "tool_result", "results must come first")
				}
			}
		}
		must(strings.Count(sent.Raw, `"cache_control"`) <= 4, "four cache marks at most")
	case geminiWire.name:
		for _, content := range sent.Get("contents").Array() {
			must(content.Get("parts.0").Exists(), "no empty content")
			for _, c := range content.Get("parts.#.functionCall").Array() {
				addCall(c.Get("id").Str+c.Get("name").Str, c.Get("name"), c.Get("args").Raw)
			}
			for _, r := range content.Get("parts.#.functionResponse").Array() {
				answers = append(answers, r.Get("id").Str+r.Get("name").Str)
			}
		}
	case ollamaWire.name:
		for _, m := range sent.Get("messages").Array() {
			for _, c := range m.Get("tool_calls").Array() {
				addCall(c.Get("id").Str+c.Get("function.name").Str, c.Get("function.name"), c.Get("function.arguments").Raw)
			}
			if m.Get("role").Str == "tool" {
				answers = append(answers, m.Get("tool_call_id").Str+m.Get("tool_name").Str)
			}
		}
		must(json.Unmarshal([]byte(sent.Raw), new(api.ChatRequest)) == nil, "Ollama's own type must read it")
	}
	must(slices.Equal(calls, answers), "calls and results must pair up")
}

func TestStateGoesOnlyToItsMaker(t *testing.T) {
	state := map[string]string{
		chatWire.name:      `"reasoning_content":"Let me see"`,
		responsesWire.name: `"encrypted_content":"SEALED"`,
		anthropicWire.name: `{"signature":"SEALED","thinking":"Let me see","type":"thinking"}`,
		geminiWire.name:    `9007199254740993}},"thoughtSignature":"SEALEDAA"`,
		ollamaWire.name:    `"thinking":"Let me see"`,
	}
	eachWire(t, func(t *testing.T, maker wire) {
		message := stored(t, maker.decode(t, ok(maker.body(busy))).reply.Message)
		message.Calls[1].ID = "replaced"
		req := ask(message, results(message, "42"))
		for _, w := range wires {
			for _, req.Model = range []string{"m", "other"} {
				sent := w.encode(t, req)
				checkHistory(t, w, sent)
				own := w.name == maker.name && req.Model == "m"
				if own && (!strings.Contains(sent.Raw, state[w.name]) || !strings.Contains(sent.Raw, `"replaced"`)) ||
					!own && (strings.Contains(sent.Raw, "SEALED") || strings.Contains(sent.Raw, "Let me see")) ||
					!strings.Contains(sent.Raw, "9007199254740993") || strings.Count(sent.Raw, "Zwölf") != 1 {
					t.Errorf("%s/%s was sent %s", w.name, req.Model, sent.Raw)
				}
				if skips := strings.Count(sent.Raw, "skip_thought_signature_validator"); (skips == 1) != (w.name == geminiWire.name && !own) {
					t.Errorf("%s/%s skips validation %d times", w.name, req.Model, skips)
				}
			}
		}
	})
}

func TestAwkwardHistory(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		calls := &llm.Message{Role: llm.RoleAssistant, Text: " \n", Calls: []llm.ToolCall{
			{ID: "functions.add:0", Name: "my server/add", Arguments: `{"a":`},
			{ID: "functions.add.0", Name: "9" + strings.Repeat("x", 80), Arguments: `[1]`},
			{ID: strings.Repeat("z", 70), Name: "", Arguments: ""},
			{ID: "", Name: "add", Arguments: "{\"a\":\"\xff\"}"},
		}}
		onlyThought := w.decode(t, ok(w.body(script{reasoning: []string{"Hm"}}))).reply.Message
		withoutItsCalls := stored(t, w.decode(t, ok(w.body(script{reasoning: busy.reasoning, calls: busy.calls}))).reply.Message)
		withoutItsCalls.Calls = nil
		sent := w.encode(t, ask(user("Again\x00\xff"), &llm.Message{Role: llm.RoleAssistant}, user(""), calls, results(calls, ""),
			user("After the results"), onlyThought, user("Well?"), withoutItsCalls, user("Last")))
		checkHistory(t, w, sent)
		if strings.Contains(sent.Raw, "functions.add") || strings.Contains(sent.Raw, calls.Calls[2].ID) {
			t.Errorf("another wire's ids were sent as they were: %s", sent.Raw)
		}
	})
}

func TestMistralHistory(t *testing.T) {
	w := chatIn(openai.Dialect{NineCharIDs: true, NoUserAfterTool: true})
	calls := &llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{{ID: "G2HatvrQf", Name: "a"}, {ID: "call_1", Name: "a"}, {ID: "call_2", Name: "a"}}}
	sent := w.encode(t, ask(calls, results(calls, "1"), user("More")))
	checkHistory(t, w, sent)
	sent.want(t, "messages.#.role", `["user","assistant","tool","tool","tool","assistant","user"]`)
	ids := sent.Get("messages.#.tool_call_id")
	if !regexp.MustCompile(`^\["G2HatvrQf"(,"[A-Za-z0-9]{9}"){2}\]$`).MatchString(ids.Raw) || ids.Get("1").Str == ids.Get("2").Str {
		t.Errorf("the ids are %s", ids.Raw)
	}
}

func TestToolNamesComeBack(t *testing.T) {
	names := []string{"a_b", "a.b", "a/b", "1st", "größe", strings.Repeat("n", 70) + "1", strings.Repeat("n", 70) + "2"}
	eachWire(t, func(t *testing.T, w wire) {
		req := ask()
		req.Tools = tools(names...)
		var reply script
		for _, name := range w.encode(t, req).Get("tools.@dig:name").Array() {
			if !toolNamePattern.MatchString(name.Str) {
				t.Errorf("a tool is called %q", name.Str)
			}
			reply.calls = append(reply.calls, call{name.Str, name.Str, []string{"{}"}})
		}
		var called []string
		for _, c := range generate(t, w.new(serve(ok(w.body(reply))).endpoint()), req).Calls {
			called = append(called, c.Name)
		}
		if !slices.Equal(called, names) || reply.calls[0].name != "a_b" {
			t.Errorf("%v came back as %q", reply.calls, called)
		}
	})
}

func TestEachRequestExtendsTheLast(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		s := serve(ok(w.body(busy)))
		p := w.new(s.endpoint())
		req := ask()
		req.System, req.Tools = "Be brief", tools("add", "mul")
		req.Params = map[string]json.RawMessage{"a": []byte("1"), "b.c": []byte("2"), "b.d": []byte("3"), "e": []byte("4")}
		previous := ""
		for range 4 {
			message := generate(t, p, req).reply.Message
			checkHistory(t, w, s.last())
			// Anthropic's cache marks move along, and are no part of what is cached.
			sent := strings.ReplaceAll(s.last().Raw, `,"cache_control":{"type":"ephemeral"}`, "")
			if !strings.HasPrefix(sent, strings.TrimSuffix(previous, "]}")) {
				t.Fatalf("%s\ndoes not extend\n%s", sent, previous)
			}
			previous, req.Messages = sent, append(req.Messages, message, results(message, "42"))
		}
	})
}
