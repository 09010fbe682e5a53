package ollama

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"

	"github.com/ollama/ollama/api"
	"github.com/ollama/ollama/types/model"
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// Sizes in tokens.
const (
	smallestContext  = 8192
	answerRoom       = 4096
	thinkingRoom     = 4096
	tokensPerImage   = 4096
	tokensPerMessage = 32 // what a template adds
)

// modelState is what is known of one model.
type modelState struct {
	lock chan struct{} // a channel, so that a wait for it can be cancelled

	shown        bool // /api/show has answered
	capabilities []model.Capability
	limit        int // of the context; 0 if unknown
	// context only grows, because each change reloads the model.
	context int
}

// Prepare asks the server about a model, as the first call would, so that the
// answer is there by then. A failure is left for that call to meet and report.
func (p *Provider) Prepare(ctx context.Context, name string) {
	_ = p.withState(ctx, name, func(*modelState) error { return nil })
}

// A setup is what encoding a request needs to know of the model.
type setup struct {
	numCtx int  // the tokens of context to ask for
	vision bool // the model can see images
}

// setupFor returns an error if the model cannot take req.
func (p *Provider) setupFor(ctx context.Context, req llm.Request) (setup, error) {
	var s setup
	err := p.withState(ctx, req.Model, func(state *modelState) (err error) {
		if err := state.checkCapabilities(req); err != nil {
			return err
		}
		s.vision = !lacks(state.capabilities, model.CapabilityVision)
		s.numCtx, err = state.contextFor(req)
		return err
	})
	return s, err
}

// withState locks a model's state, asks the server about the model if that has
// not been done, and calls use.
func (p *Provider) withState(ctx context.Context, name string, use func(*modelState) error) error {
	p.mu.Lock()
	state := p.models[name]
	if state == nil {
		state = &modelState{lock: make(chan struct{}, 1), context: smallestContext}
		p.models[name] = state
	}
	p.mu.Unlock()

	select {
	case state.lock <- struct{}{}:
		defer func() { <-state.lock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !state.shown {
		if err := p.show(ctx, name, state); err != nil {
			return err
		}
	}
	return use(state)
}

func (p *Provider) show(ctx context.Context, name string, state *modelState) error {
	shown, err := wire.WithHTTPClient(ctx, p.client, func(httpClient *http.Client) (*api.ShowResponse, error) {
		return apiClient(httpClient).Show(ctx, &api.ShowRequest{Model: name})
	})
	failure, ok := errors.AsType[*llm.Error](err)
	if ok && (failure.Code == llm.CodeBadRequest || failure.Code == llm.CodeProtocol) {
		// A gateway may serve only /api/chat. If the model is missing, that call says so too.
		return nil
	}
	if err != nil {
		return err
	}
	architecture, _ := shown.ModelInfo["general.architecture"].(string)
	limit, _ := shown.ModelInfo[architecture+".context_length"].(float64)
	state.shown = true
	state.capabilities = shown.Capabilities
	state.limit = int(min(max(limit, 0), math.MaxInt32))
	return nil
}

func (s *modelState) checkCapabilities(req llm.Request) error {
	hasImage := func(message *llm.Message) bool { return slices.ContainsFunc(message.Files, wire.IsImage) }
	switch {
	case len(req.Tools) > 0 && lacks(s.capabilities, model.CapabilityTools):
		return llm.Errorf(llm.CodeBadRequest,
			"the model %q lacks the tools capability; choose one that has it, or run without tools", req.Model)
	case lacks(s.capabilities, model.CapabilityVision) && slices.ContainsFunc(req.Messages, hasImage):
		return llm.Errorf(llm.CodeBadRequest,
			"the model %q lacks the vision capability; choose one that has it, or attach no image", req.Model)
	}
	return nil
}

// contextFor chooses a context that holds the prompt however dense it is. If that is
// more than the model has, but the usual estimate fits, the server is left to decide.
func (s *modelState) contextFor(req llm.Request) (int, error) {
	params := gjson.ParseBytes(wire.WithParams(wire.JSON("{}"), req.Params))
	chosen := wire.Int(params, "options.num_ctx")
	limit := cmp.Or(chosen, s.limit, math.MaxInt32)
	if req.EstimateTokens() > limit {
		return 0, overflow(req.Model, limit)
	}
	if chosen > 0 {
		return chosen, nil
	}
	room := answerRoom
	if slices.Contains(s.capabilities, model.CapabilityThinking) && req.Reasoning != llm.EffortOff {
		room += thinkingRoom
	}
	if wanted := req.WantedTokens(); wanted != 0 {
		room = min(wanted, limit)
	}
	needed := min(mostTokens(req)+room, limit)
	for s.context < needed {
		s.context *= 2
	}
	return min(s.context, limit), nil
}

func overflow(name string, tokens int) error {
	return llm.Errorf(llm.CodeContextOverflow,
		"the conversation does not fit the %d-token context of %q; %s", tokens, name, wire.OverflowAdvice())
}

// mostTokens is an estimate of the prompt's size that errs on the high side.
func mostTokens(req llm.Request) int {
	tokens := mostTokensIn(req.System)
	for _, tool := range req.Tools {
		tokens += tokensPerMessage + len(tool.Name) + mostTokensIn(tool.Description) + mostTokensIn(string(tool.Input))
	}
	for _, message := range req.Messages {
		tokens += tokensPerMessage + mostTokensIn(message.Text) + tokensPerImage*len(message.AllFiles())
		for _, call := range message.Calls {
			tokens += tokensPerMessage + mostTokensIn(call.Arguments)
		}
		for _, result := range message.Results {
			tokens += tokensPerMessage + mostTokensIn(result.Text)
		}
		if message.Native != nil {
			tokens += len(message.Native.State) / 2 // thinking, which is prose
		}
	}
	return tokens
}

// mostTokensIn counts half a token for a small letter and a whole one for any
// other byte: digits, hashes and rare scripts come close to that.
func mostTokensIn(text string) int {
	small := 0
	for i := range len(text) {
		if text[i]-'a' < 26 { // one comparison, which compiles to no branch
			small++
		}
	}
	return len(text) - small/2
}
