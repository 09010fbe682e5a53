package gemini_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/genai"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/gemini"
)

const (
	model  = "gemini-3-pro-preview"
	schema = `{"type":"object","properties":{"a":{"type":"integer"}}}`
	answer = `data: {"candidates":[{"content":{"role":"model","parts":[{"text":"Adding"},` +
		`{"functionCall":{"id":"a","name":"add","args":{"a":1}},"thoughtSignature":"c2lnbmVk"},` +
		`{"functionCall":{"name":"add","args":{"a":2}}}]},"finishReason":"STOP"}]}` + "\n\n"
)

type sent struct {
	URL, Key string
	Body     any
}

// TestRequestsMatchGoogles has Google's SDK hold the same conversation.
func TestRequestsMatchGoogles(t *testing.T) {
	requests := make(chan sent, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := sent{URL: r.URL.String(), Key: r.Header.Get("X-Goog-Api-Key")}
		if err := json.NewDecoder(r.Body).Decode(&request.Body); err != nil {
			t.Error(err)
		}
		requests <- request
		fmt.Fprint(w, answer)
	}))
	defer server.Close()

	converse(t, server.URL)
	ours := []sent{<-requests, <-requests}
	converseWithSDK(t, server.URL)
	if diff := cmp.Diff([]sent{<-requests, <-requests}, ours); diff != "" {
		t.Errorf("-Google's +ours:\n%s", diff)
	}
}

func converse(t *testing.T, url string) {
	provider := gemini.New(llm.Endpoint{BaseURL: url, Key: "key"})
	req := llm.Request{
		Model: model, System: "Be brief", Schema: []byte(schema),
		Options: llm.Options{Temperature: new(0.0), MaxTokens: 99, Reasoning: llm.EffortLow},
		Tools:   []llm.Tool{{Name: "add", Description: "Adds", Input: []byte(schema)}},
		Messages: []*llm.Message{{Role: llm.RoleUser, Text: "Add <these>", Files: []llm.File{
			{MediaType: "image/png", Data: []byte{0xfb, 0xff}}, {MediaType: "application/pdf", Data: []byte("pdf")},
		}}},
	}
	for range 2 {
		reply, err := provider.Generate(t.Context(), req, func(llm.Delta) {})
		if err != nil {
			t.Fatal(err)
		}
		reply.Message.Calls[1].ID = "made"
		req.Messages = append(req.Messages, reply.Message, &llm.Message{Role: llm.RoleTool, Results: []llm.ToolResult{
			{CallID: "a", Name: "add", Text: "1"}, {CallID: "made", Name: "add", Text: "no", IsError: true},
		}})
	}
}

func converseWithSDK(t *testing.T, url string) {
	client, err := genai.NewClient(t.Context(), &genai.ClientConfig{
		APIKey: "key", Backend: genai.BackendGeminiAPI, HTTPOptions: genai.HTTPOptions{BaseURL: url, APIVersion: "v1beta"},
	})
	if err != nil {
		t.Fatal(err)
	}
	config := &genai.GenerateContentConfig{
		SystemInstruction: genai.NewContentFromText("Be brief", genai.RoleUser),
		Temperature:       new(float32(0)), MaxOutputTokens: 99,
		ThinkingConfig:   &genai.ThinkingConfig{IncludeThoughts: true, ThinkingLevel: genai.ThinkingLevelLow},
		ResponseMIMEType: "application/json", ResponseJsonSchema: json.RawMessage(schema),
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{
			{Name: "add", Description: "Adds", ParametersJsonSchema: json.RawMessage(schema)},
		}}},
	}
	history := []*genai.Content{genai.NewContentFromParts([]*genai.Part{
		genai.NewPartFromBytes([]byte{0xfb, 0xff}, "image/png"), genai.NewPartFromBytes([]byte("pdf"), "application/pdf"), genai.NewPartFromText("Add <these>"),
	}, genai.RoleUser)}
	for range 2 {
		for chunk, err := range client.Models.GenerateContentStream(t.Context(), model, history, config) {
			if err != nil {
				t.Fatal(err)
			}
			history = append(history, chunk.Candidates[0].Content, genai.NewContentFromParts([]*genai.Part{
				{FunctionResponse: &genai.FunctionResponse{ID: "a", Name: "add", Response: map[string]any{"output": "1"}}},
				genai.NewPartFromFunctionResponse("add", map[string]any{"error": "no"}),
			}, genai.RoleUser))
		}
	}
}
