package openai

import (
	"context"
	"net/http"

	goopenai "github.com/sashabaranov/go-openai"

	"agentctl/pkg/llm/internal/wire"
)

func listModels(ctx context.Context, client *wire.Client) ([]string, error) {
	list, err := wire.WithHTTPClient(ctx, client, func(httpClient *http.Client) (goopenai.ModelsList, error) {
		config := goopenai.DefaultConfig("")
		config.BaseURL = "http://endpoint" // httpClient replaces it
		config.HTTPClient = httpClient
		return goopenai.NewClientWithConfig(config).ListModels(ctx)
	})
	var names []string
	for _, model := range list.Models {
		names = append(names, model.ID)
	}
	return names, err
}

// root lets the user give a whole endpoint as the base URL.
func root(path string) string { return wire.TrimSuffixes("/chat/completions", "/responses")(path) }
