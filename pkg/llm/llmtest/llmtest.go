// Package llmtest provides a scripted model for tests.
//
//	provider := llmtest.Script(llmtest.Call("calculator", `{"expression":"6*7"}`), llmtest.Say("42"))
//	model := provider.Model()
package llmtest

import (
	"context"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/llm"
)

// A Provider plays a script and remembers what it was asked.
type Provider struct {
	turns []Turn

	mu       sync.Mutex
	requests []llm.Request
}

// Script returns a Provider whose nth call plays the nth turn. After the last
// turn it repeats that one. It panics if there are no turns.
func Script(turns ...Turn) *Provider {
	if len(turns) == 0 {
		panic("llmtest: a script needs at least one turn")
	}
	return &Provider{turns: turns}
}

// Generate plays the next turn.
func (p *Provider) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	kept := req
	kept.Messages = slices.Clone(req.Messages) // the caller may reuse the slice

	p.mu.Lock()
	turn := p.turns[min(len(p.requests), len(p.turns)-1)]
	p.requests = append(p.requests, kept)
	p.mu.Unlock()
	return turn.Generate(ctx, req, emit)
}

// Model returns p as the model "scripted" of the vendor "test".
func (p *Provider) Model() llm.Model {
	return llm.Model{Vendor: "test", Name: "scripted", Provider: p}
}

// Requests returns the requests so far, oldest first.
func (p *Provider) Requests() []llm.Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

// A Turn answers one model call. It is an [llm.Provider] by itself.
type Turn func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error)

// Generate calls t, unless ctx has ended.
func (t Turn) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if ctx.Err() != nil {
		return llm.Reply{}, context.Cause(ctx)
	}
	return t(ctx, req, emit)
}

// WithUsage returns a turn like t that reports usage, even if it fails.
func (t Turn) WithUsage(usage llm.Usage) Turn {
	return func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		reply, err := t(ctx, req, emit)
		reply.Usage = new(usage)
		return reply, err
	}
}

// Say streams the tokens as a whole answer.
func Say(tokens ...string) Turn {
	return func(_ context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		stream(tokens, emit)
		message := &llm.Message{Role: llm.RoleAssistant, Text: strings.Join(tokens, "")}
		return llm.Reply{Message: message, Stop: llm.StopEnd}, nil
	}
}

// Call asks for one tool call, and leaves its ID to the caller.
func Call(name, arguments string) Turn {
	return Calls(llm.ToolCall{Name: name, Arguments: arguments})
}

// Calls asks for several tool calls in one reply.
func Calls(calls ...llm.ToolCall) Turn {
	return func(_ context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		for i, call := range calls {
			emit(llm.Delta{Kind: llm.DeltaCallStart, Call: i, ID: call.ID, Name: call.Name})
			if call.Arguments != "" {
				emit(llm.Delta{Kind: llm.DeltaCallArguments, Call: i, Text: call.Arguments})
			}
			emit(llm.Delta{Kind: llm.DeltaCallEnd, Call: i})
		}
		message := &llm.Message{Role: llm.RoleAssistant, Calls: slices.Clone(calls)}
		return llm.Reply{Message: message, Stop: llm.StopToolCalls}, nil
	}
}

// Fail streams tokensBefore and then returns err.
func Fail(err error, tokensBefore ...string) Turn {
	return func(_ context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		stream(tokensBefore, emit)
		return llm.Reply{}, err
	}
}

// Hang streams tokensBefore and then waits for the context to end.
func Hang(tokensBefore ...string) Turn {
	return func(ctx context.Context, _ llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		stream(tokensBefore, emit)
		<-ctx.Done()
		return llm.Reply{}, context.Cause(ctx)
	}
}

func stream(tokens []string, emit func(llm.Delta)) {
	for _, token := range tokens {
		emit(llm.Delta{Kind: llm.DeltaText, Text: token})
	}
}
