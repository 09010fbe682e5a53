// Package gemini speaks the generateContent API of Google's Gemini models.
//
//	provider := gemini.New(llm.Endpoint{BaseURL: "https://generativelanguage.googleapis.com", Key: key})
//	model := llm.Model{Name: name, Provider: provider}
//
// Package catalog does this from a name, and adds the window and the price.
//
// # What is sent
//
// Reasoning is a thinking level, of which high is the highest. Models before
// Gemini 3 get a budget of tokens instead. They also get no schema beside tools,
// and get the files from tools in a user message after the results.
package gemini

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// Provider is an llm.Provider for the Gemini API.
type Provider struct {
	client *wire.Client
	vertex bool
}

// New returns a Provider. The endpoint's BaseURL is the root of the API, as in
// https://generativelanguage.googleapis.com; without a version it gets v1beta.
// One that ends in /locations/NAME/publishers/google is a project on Vertex AI,
// which gets the key as a bearer token.
func New(endpoint llm.Endpoint) *Provider {
	protocol := wire.Protocol{
		Name:       "gemini",
		Root:       root,
		KeyHeader:  "X-Goog-Api-Key",
		HistoryKey: "contents",
		SignsState: true,
		NewDecoder: newDecoder,
	}
	vertex := wire.PathEndsWith(endpoint.BaseURL, "/publishers/google") && strings.Contains(endpoint.BaseURL, "/locations/")
	if vertex {
		protocol.KeyHeader = ""
	}
	return &Provider{client: wire.NewClient(endpoint, protocol), vertex: vertex}
}

func root(base string) string {
	base = strings.TrimSuffix(base, "/models")
	if strings.HasPrefix(path.Base(base), "v1") || strings.HasSuffix(base, "/publishers/google") {
		return base
	}
	return base + "/v1beta"
}

// Generate implements llm.Provider.
func (p *Provider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	return p.client.Generate(ctx, req, p.encode, emit)
}

// Models returns the names of the server's models that can chat.
func (p *Provider) Models(ctx context.Context) ([]string, error) {
	list, err := p.client.Get(ctx, "/models?pageSize=1000")
	var names []string
	for _, model := range list.Get("models").Array() {
		methods := model.Get("supportedGenerationMethods").Array()
		chats := slices.ContainsFunc(methods, func(method gjson.Result) bool { return method.Str == "generateContent" })
		if chats || len(methods) == 0 {
			names = append(names, bareName(model.Get("name").Str))
		}
	}
	return names, err
}

func bareName(model string) string { return strings.TrimPrefix(model, "models/") }
