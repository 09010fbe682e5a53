// Package ollama speaks Ollama's native chat API, which unlike its
// OpenAI-compatible one lets a request choose the size of the context.
//
//	provider := ollama.New(llm.Endpoint{BaseURL: "http://127.0.0.1:11434"})
//	model := llm.Model{Name: name, Provider: provider}
//
// Package catalog does this from a name, and adds the window and the price.
//
// # What is sent
//
// num_ctx starts at 8192 and doubles until the conversation fits, up to the model's
// limit; past that, the call fails with llm.CodeContextOverflow. The parameter
// options.num_ctx fixes it. Reasoning has no level above high.
//
// Ollama's own library lists and describes the models. It is not used to chat: it
// takes a stream that was cut for one that is whole, and allocates 8 MB for each call.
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
		Root:         wire.TrimSuffixes("/v1", "/api/chat", "/api"),
		HistoryKey:   "messages",
		MissingModel: func(name string) string { return fmt.Sprintf("install it with `ollama pull %s`", name) },
		NewDecoder:   newDecoder,
	})}
}

// Generate implements llm.Provider.
func (p *Provider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	setup, err := p.setupFor(ctx, req)
	if err != nil {
		return llm.Reply{}, err
	}
	reply, err := p.client.Generate(ctx, req, setup.encode, emit)
	if err != nil {
		return reply, err
	}
	if reply.Usage != nil && reply.Usage.InputTokens >= setup.numCtx {
		// A server too old to know "truncate" has cut the prompt to fit.
		return llm.Reply{Usage: reply.Usage}, overflow(req.Model, setup.numCtx)
	}
	return reply, nil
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

// apiClient has a made-up address, which the client of [wire.WithHTTPClient] replaces.
func apiClient(httpClient *http.Client) *api.Client {
	return api.NewClient(&url.URL{Scheme: "http", Host: "endpoint", Path: "/"}, httpClient)
}

// lacks reports whether wanted is known to be missing. Old servers list no capabilities.
func lacks(capabilities []model.Capability, wanted model.Capability) bool {
	return len(capabilities) > 0 && !slices.Contains(capabilities, wanted)
}
