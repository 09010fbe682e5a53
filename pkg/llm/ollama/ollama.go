// Package ollama speaks Ollama's native chat API, which unlike its
// OpenAI-compatible one lets a request choose the size of the context.
//
//	provider := ollama.New(llm.Endpoint{BaseURL: "http://127.0.0.1:11434"})
//	model := llm.Model{Name: name, Provider: provider}
//
// Package catalog does this from a name, and adds the window and the price.
package ollama

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// Provider is an llm.Provider for an Ollama server.
type Provider struct {
	client *wire.Client

	mu     sync.Mutex
	models map[string]*modelState
}

// New returns a Provider. The endpoint's BaseURL is the server's root, as in
// http://127.0.0.1:11434.
func New(endpoint llm.Endpoint) *Provider {
	return &Provider{models: map[string]*modelState{}, client: wire.NewClient(endpoint, wire.Protocol{
		Name:         "ollama",
		Root:         wire.Without("/v1", "/api/chat", "/api"),
		HistoryKey:   "messages",
		MissingModel: func(name string) string { return fmt.Sprintf("install it with `ollama pull %s`", name) },
		NewDecoder:   newDecoder,
	})}
}

// Generate implements llm.Provider.
func (p *Provider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	numCtx, vision, err := p.plan(ctx, req)
	if err != nil {
		return llm.Reply{}, err
	}
	reply, err := p.client.Generate(ctx, req, func(req *wire.Request) (wire.Body, error) { return encode(req, numCtx, vision) }, emit)
	if err == nil && reply.Usage != nil && reply.Usage.InputTokens >= numCtx {
		// A server too old to know "truncate" has cut the prompt to fit.
		return llm.Reply{Usage: reply.Usage}, overflow(req.Model, numCtx)
	}
	return reply, err
}

// Models returns the names of the installed models that can chat.
func (p *Provider) Models(ctx context.Context) ([]string, error) {
	list, err := wire.WithHTTPClient(ctx, p.client, func(httpClient *http.Client) (*api.ListResponse, error) {
		return apiClient(httpClient).List(ctx)
	})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, installed := range list.Models {
		if !lacks(installed.Capabilities, model.CapabilityCompletion) {
			names = append(names, installed.Name)
		}
	}
	return names, nil
}

func apiClient(httpClient *http.Client) *api.Client {
	return api.NewClient(&url.URL{Scheme: "http", Host: "endpoint", Path: "/"}, httpClient)
}

// lacks gives the benefit of the doubt where a server lists no capabilities.
func lacks(capabilities []model.Capability, wanted model.Capability) bool {
	return len(capabilities) > 0 && !slices.Contains(capabilities, wanted)
}
