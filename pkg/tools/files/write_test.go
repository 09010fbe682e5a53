package files_test

import (
	"os/exec"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/files"
)

func TestWriteReplacesOnlyWhatWasSeen(t *testing.T) {
	dir := tooltest.Tree{"f": "a\nb\nc\n", "g": "unread", "h": "one two", "empty": ""}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{})
	write := func(name string, more ...any) tools.Result {
		return tooltest.Call(t, set, "write_file", append(more, "path", name, "content", "new\n")...)
	}
	tooltest.Expect(t, write("f"), tools.CodeFailed, "not read all of it")
	tooltest.Call(t, set, "read_file", "path", "f", "offset", -1)
	tooltest.Call(t, set, "read_file", "path", "f", "limit", 1)
	tooltest.Expect(t, write("f"), tools.CodeFailed, "not read all of it")
	tooltest.Call(t, set, "read_file", "path", "./f", "offset", 2, "limit", 1)
	tooltest.Call(t, set, "edit_file", "path", "f", "old", "a", "new", "x")
	tooltest.Call(t, set, "move_file", "from", "f", "to", "moved")
	tooltest.Expect(t, tooltest.Call(t, fileTools(t, dir, tools.Policy{}), "write_file", "path", "moved", "content", ""), tools.CodeFailed, "not read")
	tooltest.ExpectText(t, write("moved"), "replaced moved")

	tooltest.ExpectText(t, write("empty"), "replaced empty")
	tooltest.ExpectText(t, write("g", "overwrite", true), "replaced g")
	tooltest.Call(t, set, "edit_file", "path", "h", "old", "one", "new", "1")
	tooltest.Expect(t, write("h"), tools.CodeFailed, "not read all of it")

	tooltest.Tree{"g": "new\nand a colleague's line\n"}.Create(t, dir)
	tooltest.Expect(t, write("g", "overwrite", true), tools.CodeFailed, "changed since")
	tooltest.Call(t, set, "edit_file", "path", "g", "old", "new", "new", "newer")
	tooltest.Expect(t, write("g"), tools.CodeFailed, "not read all of it")
	tooltest.Call(t, set, "read_file", "path", "g")
	tooltest.ExpectText(t, write("g"), "replaced g")
}

func TestWriteSavesNoStandIn(t *testing.T) {
	dir := tooltest.Tree{"f": "d\xe9j\xe0\n"}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{})
	tooltest.Call(t, set, "read_file", "path", "f")
	for _, content := range []string{"d\uFFFDj\uFFFD\n", `d\xE9j\xE0`} {
		tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "f", "content", content, "overwrite", true), tools.CodeFailed, "stand-in")
	}
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "f", "content", "dj\n"), tools.CodeFailed, "overwrite")
	tooltest.ExpectFile(t, dir, "f", "d\xe9j\xe0\n")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "f", "content", "déjà\n", "overwrite", true), "", "replaced")
}

func TestFileToolsWorkAroundMasks(t *testing.T) {
	const password = "c0rrect-h0rse-battery"
	token := "ghp_" + strings.Repeat("aB3dE5", 6)
	dir := tooltest.Tree{".env": "PORT=80\nDB_PASSWORD=" + password + "\n", "app.py": "secret = '" + token + "'\n", "tests/keys.py": token}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{})
	shown := tooltest.Call(t, set, "read_file", "path", ".env")
	tooltest.Expect(t, shown, "", "PORT=80\nDB_PASSWORD=[secret:")
	for _, result := range []tools.Result{
		tooltest.Call(t, set, "search_files", "pattern", "PORT|secret|ghp", "context", 1),
		tooltest.Call(t, set, "read_file", "path", "app.py", "column", 16),
		tooltest.Call(t, set, "read_file", "path", "tests/keys.py"),
		tooltest.Call(t, set, "edit_file", "path", ".env", "old", "DB_PASSWORD=x", "new", ""),
	} {
		if strings.Contains(result.Text, "h0rse") || strings.Contains(result.Text, "aB3dE5") {
			t.Errorf("leaked: %s", result.Text)
		}
	}

	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", ".env", "content", shown.Text+"DEBUG=1\n"), "", "replaced")
	tooltest.ExpectFile(t, dir, ".env", "PORT=80\nDB_PASSWORD="+password+"\nDEBUG=1\n")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "copy", "content", shown.Text), tools.CodeFailed, "cannot be saved")
	tooltest.Expect(t, tooltest.Call(t, set, "move_file", "from", ".env", "to", "plain"), tools.CodeDenied, "secrets")
	tooltest.ExpectText(t, tooltest.Call(t, set, "edit_file", "path", "app.py", "old", "secret", "new", "key", "all", true), "edited app.py at line 1")
	tooltest.ExpectFile(t, dir, "app.py", "key = '"+token+"'\n")

	for _, args := range [][]string{{"init", "-q"}, {"add", "tests"}} {
		tooltest.Must(t, exec.Command("git", append([]string{"-C", dir}, args...)...).Run())
	}
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "tests/keys.py"), token)
}

func TestReadCountsOnceTheModelHasItsResult(t *testing.T) {
	dir := tooltest.Tree{"f": "old"}.Create(t, t.TempDir())
	write := llm.ToolCall{Name: "write_file", Arguments: `{"path":"f","content":"new"}`}
	script := llmtest.Script(llmtest.Calls(llm.ToolCall{Name: "read_file", Arguments: `{"path":"f"}`}, write), llmtest.Calls(write), llmtest.Say("ok"))
	a, err := agent.New(agent.Config{Model: script.Model(), Tools: append(files.Readers(), files.Writers()...)})
	tooltest.Must(t, err)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	result, err := a.Run(t.Context(), agent.Task{Text: "go", Workspace: tooltest.Open(t, dir)})
	tooltest.Must(t, err)
	if blind, informed := result.Steps[0].ToolCalls[1], result.Steps[1].ToolCalls[0]; !blind.IsError || informed.IsError {
		t.Errorf("the writes ended as %+v and %+v", blind, informed)
	}
}
