package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

// The examples use scripted models. A real one comes from package catalog.
func calculatingAgent(hooks ...agent.Hook) *agent.Agent {
	script := llmtest.Script(llmtest.Call("calculator", `{"expression":"(3 + 4) * 5"}`), llmtest.Say("That is ", "all."))
	a, err := agent.New(agent.Config{Model: script.Model(), Tools: []tools.Tool{tools.Calculator()}, Hooks: hooks})
	if err != nil {
		log.Fatal(err)
	}
	return a
}

var calculate = agent.Task{Text: "Calculate (3 + 4) * 5"}

func ExampleAgent_Stream() {
	for event := range calculatingAgent().Stream(context.Background(), calculate) {
		switch e := event.(type) {
		case *agent.Token:
			fmt.Print(e.Token)
		case *agent.ToolStart:
			fmt.Printf("%s %s\n", e.ToolName, e.Input)
		case *agent.ToolEnd:
			fmt.Println("=", e.Result)
		case *agent.Failure:
			fmt.Println("error:", e.Error)
		case *agent.Done:
			fmt.Printf("\n[%s]\n", e.Result.Status)
		}
	}
	// Output:
	// calculator {"expression":"(3 + 4) * 5"}
	// = 35
	// That is all.
	// [completed]
}

// The last event holds the result, so a reader of the stream needs no second run.
func ExampleAgent_Stream_result() {
	var result *agent.Result
	for event := range calculatingAgent().Stream(context.Background(), calculate) {
		if done, ok := event.(*agent.Done); ok {
			result = done.Result
		}
	}
	fmt.Println(result.Status, len(result.Steps), result.Output.Text)
	// Output: completed 2 That is all.
}

// Run blocks, and Stream does not. Both run the same loop.
func ExampleAgent_Run() {
	result, err := calculatingAgent().Run(context.Background(), calculate)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("blocking: %q\n", result.Output.Text)

	for event := range calculatingAgent().Stream(context.Background(), calculate) {
		if token, ok := event.(*agent.Token); ok {
			fmt.Printf("streaming: %q\n", token.Token)
		}
	}
	// Output:
	// blocking: "That is all."
	// streaming: "That is "
	// streaming: "all."
}

func ExampleHook() {
	noTools := func(_ context.Context, event agent.Event) error {
		switch e := event.(type) {
		case *agent.ToolStart:
			return errors.New("work it out in your head")
		case *agent.ToolEnd:
			fmt.Printf("%s: %s\n", e.Code, e.Result)
		}
		return nil
	}
	if _, err := calculatingAgent(noTools).Run(context.Background(), calculate); err != nil {
		log.Fatal(err)
	}
	// Output: denied: work it out in your head
}

func Example_customTool() {
	shout := tools.Tool{
		Name:        "shout",
		Description: "Put a text in capitals",
		Input:       json.RawMessage(`{"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}`),
		ReadOnly:    true,
		Run: func(_ context.Context, input json.RawMessage, _ io.Writer) (string, error) {
			var args struct{ Text string }
			err := json.Unmarshal(input, &args)
			return strings.ToUpper(args.Text), err
		},
	}
	script := llmtest.Script(llmtest.Call("shout", `{"text": "hello"}`), llmtest.Say("Done."))
	a, err := agent.New(agent.Config{Model: script.Model(), Tools: []tools.Tool{shout}})
	if err != nil {
		log.Fatal(err)
	}
	for event := range a.Stream(context.Background(), agent.Task{Text: "Shout hello"}) {
		if end, ok := event.(*agent.ToolEnd); ok {
			fmt.Println(end.Result)
		}
	}
	// Output: HELLO
}

// parrot is a whole Provider.
type parrot struct{}

func (parrot) Generate(_ context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	text := req.Messages[len(req.Messages)-1].Text
	for word := range strings.SplitAfterSeq(text, " ") {
		emit(llm.Delta{Kind: llm.DeltaText, Text: word})
	}
	return llm.Reply{Stop: llm.StopEnd, Message: &llm.Message{Role: llm.RoleAssistant, Text: text}}, nil
}

func Example_customProvider() {
	a, err := agent.New(agent.Config{Model: llm.Model{Vendor: "zoo", Name: "parrot", Provider: parrot{}}})
	if err != nil {
		log.Fatal(err)
	}
	result, err := a.Run(context.Background(), agent.Task{Text: "Pieces of eight"})
	fmt.Println(result.Output.Text, err)
	// Output: Pieces of eight <nil>
}
