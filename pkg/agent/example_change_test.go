//go:build unix

package agent_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
	"agentctl/pkg/check"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools/files"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

// A checked change takes one check and one workspace. The model writes in a private
// copy, so its first try never reaches the folder.
func Example_checkedChange() {
	dir, err := os.MkdirTemp("", "example-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	w, err := workspace.Open(dir, workspace.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer w.Close()

	script := llmtest.Script(
		llmtest.Call("write_file", `{"path": "answer", "content": "41"}`), llmtest.Say("Done."),
		llmtest.Call("write_file", `{"path": "answer", "content": "42"}`), llmtest.Say("Now it is right."),
	)
	// check.Command would do, but its sandbox is for Linux.
	isRight := check.Options{Shell: shell.New(shell.Options{Unconfined: true})}.Command("grep -x 42 answer")
	a, err := agent.New(agent.Config{
		Model:  script.Model(),
		Tools:  files.Writers(),
		Checks: agent.Checks{Commands: []change.Check{isRight}},
	})
	if err != nil {
		log.Panic(err)
	}
	result, err := a.Run(context.Background(), agent.Task{Text: "Write the answer", Workspace: w})
	if err != nil {
		log.Panic(err)
	}

	delivered, _ := os.ReadFile(filepath.Join(dir, "answer"))
	fmt.Println(result.Evidence.Before.Passed, result.Evidence.After.Passed, string(delivered))
	// Output: false true 42
}
