package catalog

import (
	"context"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/gemini"
	"agentctl/pkg/llm/ollama"
	"agentctl/pkg/llm/openai"
)

// A client is what each wire's package provides.
type client interface {
	llm.Provider
	Models(context.Context) ([]string, error)
}

// connect returns a client for model, which may be the zero Model.
func (s server) connect(model llm.Model) client {
	dialect := s.vendor.dialect
	if s.vendor.Name == vendorOpenAI && !s.vendor.ownsModel(model.Name) {
		dialect = openai.Dialect{} // another server, standing in through OpenAI's variables
	}
	if s.bearerKey {
		dialect.KeyHeader = ""
	}
	switch s.api {
	case apiResponses:
		return openai.NewResponses(s.endpoint, dialect)
	case apiAnthropic:
		return anthropic.New(s.endpoint, anthropic.Options{
			MaxOutputTokens: func(string) int { return model.MaxOutputTokens },
			BearerKey:       s.bearerKey,
		})
	case apiGemini:
		return gemini.New(s.endpoint)
	case apiOllama:
		return ollama.New(s.endpoint)
	default:
		return openai.NewChat(s.endpoint, dialect)
	}
}

// provider returns a client that asks for the tier which model's price is for.
func (s server) provider(model llm.Model) llm.Provider {
	if s.tier == "" {
		return s.connect(model)
	}
	return tierProvider{s.connect(model), s.tier}
}

// A tierProvider asks for one service tier in every request.
type tierProvider struct {
	llm.Provider
	tier llm.ServiceTier
}

func (p tierProvider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	req.ServiceTier = p.tier
	return p.Provider.Generate(ctx, req, emit)
}
