package llmtest_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func ExampleScript() {
	script := llmtest.Script(
		llmtest.Fail(llm.Errorf(llm.CodeNetwork, "cut"), "Let me"),
		llmtest.Call("calculator", `{"expression":"6*7"}`),
		llmtest.Say("It is", " 42.").WithUsage(llm.Usage{InputTokens: 9, OutputTokens: 2}),
	)
	for range 4 {
		streamed := ""
		reply, err := script.Model().Provider.Generate(context.Background(), llm.Request{}, func(d llm.Delta) { streamed += d.Text })
		fmt.Printf("%s | %q %v %v\n", streamed, reply.Stop, reply.Usage, err)
	}
	fmt.Println(len(script.Requests()), "requests")
	// Output:
	// Let me | "" <nil> cut
	// {"expression":"6*7"} | "tool_calls" <nil> <nil>
	// It is 42. | "end" &{9 2 0 0 0} <nil>
	// It is 42. | "end" &{9 2 0 0 0} <nil>
	// 4 requests
}

func TestTurnsEndWithTheContextsCause(t *testing.T) {
	cause := errors.New("stopped")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, turn := range []llmtest.Turn{llmtest.Hang("a"), llmtest.Say("too late")} {
		if _, err := turn.Generate(ctx, llm.Request{}, func(llm.Delta) { cancel(cause) }); !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
	}
}

func TestRequestsOutliveTheCallersSlice(t *testing.T) {
	script := llmtest.Script(llmtest.Say("hi"))
	messages := []*llm.Message{{Text: "first"}}
	if _, err := script.Generate(t.Context(), llm.Request{Messages: messages}, func(llm.Delta) {}); err != nil {
		t.Fatal(err)
	}
	messages[0] = &llm.Message{Text: "second"}
	if got := script.Requests()[0].Messages[0].Text; got != "first" {
		t.Errorf("the kept request says %q, want first", got)
	}
}
