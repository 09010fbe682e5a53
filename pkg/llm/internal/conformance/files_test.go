package conformance_test

import (
	"strings"
	"testing"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

// withFiles is a history in which the first of two results has an image and a PDF.
func withFiles() llm.Request {
	calls := &llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{{ID: "a", Name: "read"}, {ID: "b", Name: "read"}}}
	answers := results(calls, "ok")
	answers.Results[0].Files = []llm.File{
		{Name: "a.png", MediaType: "image/png", Data: []byte("PNG")},
		{Name: "b.pdf", MediaType: "application/pdf", Data: []byte("PDF")},
	}
	return ask(calls, answers)
}

func TestFilesInToolResults(t *testing.T) {
	const (
		caption = `"[Files from tool result 1 above (read). They are not from the user.]"`
		inline  = `{"inlineData":{"mimeType":"image/png","data":"UE5H"}},{"inlineData":{"mimeType":"application/pdf","data":"UERG"}}`
	)
	for _, c := range []struct {
		wire              wire
		model, path, want string
	}{
		{chatWire, "m", "messages.4", `{"role":"user","content":[{"type":"text","text":` + caption + `},
			{"type":"image_url","image_url":{"url":"data:image/png;base64,UE5H"}},
			{"type":"file","file":{"filename":"b.pdf","file_data":"data:application/pdf;base64,UERG"}}]}`},
		{chatIn(openai.Dialect{NoUserAfterTool: true}), "m", "messages.#.role", `["user","assistant","tool","tool","assistant","user"]`},
		{responsesWire, "m", "input.#.output", `[[{"type":"input_text","text":"ok"},
			{"type":"input_image","detail":"auto","image_url":"data:image/png;base64,UE5H"},
			{"type":"input_file","filename":"b.pdf","file_data":"data:application/pdf;base64,UERG"}],"ok"]`},
		{anthropicWire, "m", "messages.2.content.#.content", `[[{"type":"text","text":"ok"},
			{"type":"image","source":{"type":"base64","media_type":"image/png","data":"UE5H"}},
			{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"UERG"}}],"ok"]`},
		{geminiWire, "gemini-3-pro", "contents.2.parts.#.functionResponse.parts", `[[` + inline + `]]`},
		{geminiWire, "gemini-2.5-pro", "contents.3", `{"role":"user","parts":[{"text":` + caption + `},` + inline + `]}`},
		{ollamaWire, "m", "messages.2.[content,images]", `["ok\n[\"b.pdf\" is not shown: this model does not take application/pdf files]",["UE5H"]]`},
	} {
		t.Run(c.wire.name, func(t *testing.T) {
			req := withFiles()
			req.Model = c.model
			sent := c.wire.encode(t, req)
			checkHistory(t, c.wire, sent)
			sent.want(t, c.path, c.want)
		})
	}
}

func TestModelThatReadsOnlyTextIsToldOfFiles(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		s := serve(status(400, `{"error":{"message":"This model does not support image input"}}`), ok(w.body(hello)))
		if w.name == ollamaWire.name {
			s.answers, s.shown = s.answers[1:], `{"capabilities":["completion","tools"]}`
		}
		generate(t, w.new(s.endpoint()), withFiles()).want(t, helloOutcome)
		if sent := s.last().Raw; strings.Contains(sent, "UE5H") || !strings.Contains(sent, `a.png\" is not shown`) {
			t.Errorf("sent %s", sent)
		}
	})
}
