package llm_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

// One model call, streamed. A real model comes from catalog.Catalog.Resolve.
func ExampleProvider() {
	var provider llm.Provider = echo{}
	request := llm.Request{Messages: []*llm.Message{{Role: llm.RoleUser, Text: "hello"}}}
	reply, err := provider.Generate(context.Background(), request, func(delta llm.Delta) {
		if delta.Kind == llm.DeltaText {
			fmt.Println("piece:", delta.Text)
		}
	})
	fmt.Println(reply.Message.Text, reply.Stop, err)
	// Output:
	// piece: HELLO
	// HELLO end <nil>
}

// echo is all that it takes to be a Provider.
type echo struct{}

func (echo) Generate(_ context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	text := strings.ToUpper(req.Messages[len(req.Messages)-1].Text)
	emit(llm.Delta{Kind: llm.DeltaText, Text: text})
	return llm.Reply{Message: &llm.Message{Role: llm.RoleAssistant, Text: text}, Stop: llm.StopEnd}, nil
}

// The code says what to do next, and the cause is there for errors.Is and errors.As.
func ExampleError() {
	server := httptest.NewServer(nil)
	server.Close()
	provider := openai.NewChat(llm.Endpoint{BaseURL: server.URL}, openai.Dialect{})
	_, err := provider.Generate(context.Background(), llm.Request{Model: "m"}, func(llm.Delta) {})

	if failure, ok := errors.AsType[*llm.Error](err); ok {
		fmt.Println(failure.Code, "temporary:", failure.Code.Temporary())
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		fmt.Println("failed to", cause.Op)
	}
	// Output:
	// network temporary: true
	// failed to dial
}

func ExamplePrice_Cost() {
	price := llm.Price{Input: 3, Output: 15, CacheRead: 0.3}
	fmt.Printf("$%.3f\n", price.Cost(llm.Usage{InputTokens: 100_000, CachedTokens: 90_000, OutputTokens: 1000}))
	// Output: $0.072
}
