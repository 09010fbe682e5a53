package agent_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/files"
	"agentctl/pkg/workspace"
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
	result, _ := calculatingAgent(noTools).Run(context.Background(), calculate)
	fmt.Println(result.Status, result.Code)
	// Output:
	// denied: work it out in your head
	// blocked not_permitted
}

func Example_customTool() {
	type arguments struct {
		Text string `json:"text" jsonschema:"What to shout"`
	}
	shout := tools.New("shout", "Put a text in capitals", func(_ context.Context, _ *tools.Call, in arguments) (tools.Output, error) {
		return tools.Text(strings.ToUpper(in.Text)), nil
	})
	shout.ReadOnly = true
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

// One agent serves any number of folders, and its runs can share a budget.
func ExampleTask() {
	script := llmtest.Script(llmtest.Call("read_file", `{"path": "agent.go", "limit": 1}`), llmtest.Say("Done."))
	model := script.Model()
	model.Price = &llm.Price{Input: 3, Output: 15}
	a, err := agent.New(agent.Config{Model: model, Tools: files.Readers()})
	if err != nil {
		log.Fatal(err)
	}
	w, err := workspace.Open(".", workspace.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	result, err := a.Run(context.Background(), agent.Task{Text: "What is this?", Workspace: w, Budget: agent.NewBudget(5)})
	fmt.Println(result.Status, result.ToolErrors, err)
	// Output: completed 0 <nil>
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
