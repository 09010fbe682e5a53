// Package anthropic speaks Anthropic's Messages API.
//
//	provider := anthropic.New(llm.Endpoint{BaseURL: "https://api.anthropic.com", Key: key}, anthropic.Options{})
//	model := llm.Model{Name: name, Provider: provider}
//
// Package catalog does this from a name, and adds the window and the price.
//
// # What is sent
//
//   - Reasoning is an effort. Models before Claude 4.6 get a budget of tokens, for
//     which the limit on the reply must be above 1024.
//   - The system prompt and the tools are always marked for the cache. So is the
//     conversation, unless it is one question without tools.
//   - An answer's schema is sent only if the API can enforce it. Its objects get
//     "additionalProperties": false if every answer then still fits the original.
package anthropic

import (
	"context"
	"net/http"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// VertexPath is the end of a base URL on Vertex AI, which has its own paths and fields.
const VertexPath = "/publishers/anthropic"

// Options hold what the wire cannot learn from the server.
type Options struct {
	// MaxOutputTokens returns the longest reply that a model can give, or 0 if
	// that is unknown. It may be nil.
	MaxOutputTokens func(model string) int
	// BearerKey sends the key as a bearer token, as Bedrock and many gateways want.
	BearerKey bool
}

// Provider is an llm.Provider for the Messages API.
type Provider struct {
	client  *wire.Client
	options Options
	vertex  bool
}

// New returns a Provider. The endpoint's BaseURL is the root of the API, as in
// https://api.anthropic.com. One that ends in [VertexPath] gets the key as a
// bearer token.
func New(endpoint llm.Endpoint, options Options) *Provider {
	protocol := wire.Protocol{
		Name:            "anthropic",
		HistoryKey:      "messages",
		SignsState:      true,
		SendsStateAlone: true,
		NewDecoder:      newDecoder,
	}
	vertex := wire.PathEndsWith(endpoint.BaseURL, VertexPath)
	if !vertex {
		protocol.Root = func(path string) string { return wire.TrimSuffixes("/v1/messages", "/v1")(path) + "/v1" }
		protocol.Header = http.Header{"Anthropic-Version": {"2023-06-01"}}
	}
	if !vertex && !options.BearerKey {
		protocol.KeyHeader = "X-Api-Key"
	}
	return &Provider{client: wire.NewClient(endpoint, protocol), options: options, vertex: vertex}
}

// Generate implements llm.Provider.
func (p *Provider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	return p.client.Generate(ctx, req, p.encode, emit)
}

// Models returns the names of the server's models.
func (p *Provider) Models(ctx context.Context) ([]string, error) {
	list, err := p.client.Get(ctx, "/models?limit=1000")
	var names []string
	for _, model := range list.Get("data").Array() {
		names = append(names, model.Get("id").Str)
	}
	return names, err
}
