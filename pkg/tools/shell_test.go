//go:build unix

package tools_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
)

// callChild calls a tool that starts a program.
func callChild(ctx context.Context, t *testing.T, tool tools.Tool, arguments string, live io.Writer) tools.Result {
	t.Helper()
	set, err := tools.NewSet([]tools.Tool{tool}, tools.Policy{})
	if err != nil {
		t.Fatal(err)
	}
	return set.Call(ctx, tool.Name, arguments, live)
}

func TestShell(t *testing.T) {
	shell := tools.Shell(&process.Runner{Dir: t.TempDir()})
	for command, want := range map[string]tools.Result{
		"echo a; echo b >&2; echo c": {Text: "a\nb\nc\n"},
		"printf oops; exit 3":        {Text: "oops\nexit code 3", Code: tools.CodeFailed},
		"false":                      {Text: "exit code 1", Code: tools.CodeFailed},
		"cat; ls; sleep 600 &":       {},
	} {
		var live strings.Builder
		got := callChild(t.Context(), t, shell, `{"command":"`+command+`"}`, &live)
		if printed, _, _ := strings.Cut(want.Text, "exit code"); got != want || strings.TrimSpace(live.String()) != strings.TrimSpace(printed) {
			t.Errorf("%s: got %+v, live %q", command, got, &live)
		}
	}
	if got := callChild(t.Context(), t, shell, `{"command":" "}`, nil); got.Code != tools.CodeInvalidInput {
		t.Errorf("an empty command: %+v", got)
	}
}

func TestShellIsTheSystemsBash(t *testing.T) {
	if _, err := os.Stat("/bin/bash"); err != nil {
		t.Skip(err)
	}
	dir := files{"bash": "#!/bin/sh\necho planted", ".bashrc": "echo sourced"}.create(t, t.TempDir())
	must(t, os.Chmod(dir+"/bash", 0o755))
	for name, value := range map[string]string{
		"PATH": dir + ":" + os.Getenv("PATH"), "BASH_ENV": dir + "/.bashrc", "BASH_FUNC_ls%%": "() { true; }",
		"HOME": dir, "SSH_CLIENT": "x", "SHLVL": "0",
	} {
		t.Setenv(name, value)
	}
	shell := tools.Shell(&process.Runner{Dir: dir})
	expectText(t, callChild(t.Context(), t, shell, `{"command":"ls nosuch &>/dev/null && echo found; [[ a ]] && echo {a,b}"}`, nil), "a b\n")
	if !strings.Contains(shell.Description, "with bash") {
		t.Errorf("the description is %q", shell.Description)
	}
}

func TestShellTellsPythonToLeaveNoCaches(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "")
	expectText(t, callChild(t.Context(), t, tools.Shell(new(process.Runner)), `{"command":"printenv PYTHONDONTWRITEBYTECODE"}`, nil), "1\n")
}

func TestShellKeepsTheExitCodeOfLongOutput(t *testing.T) {
	got := callChild(t.Context(), t, tools.Shell(new(process.Runner)), `{"command":"seq 100000; exit 4"}`, nil)
	if !strings.HasPrefix(got.Text, "1\n2\n") || !strings.HasSuffix(got.Text, "100000\nexit code 4") || strings.Count(got.Text, "bytes cut") != 1 {
		t.Errorf("got %q", got.Text)
	}
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) { cancel(); return len(p), nil }

func TestInterruptedShellKeepsItsOutput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := callChild(ctx, t, tools.Shell(new(process.Runner)), `{"command":"echo so far; sleep 600"}`, cancelOnWrite(cancel))
	if got.Code != tools.CodeCancelled || !strings.Contains(got.Text, "so far") {
		t.Errorf("got %+v", got)
	}
}

func TestShellIsConfinedAndCommandsAreNot(t *testing.T) {
	workspace, outside := t.TempDir(), t.TempDir()+"/file"
	sandbox, err := process.NewSandbox(process.SandboxOptions{Workspace: workspace})
	if err != nil {
		t.Skip(err)
	}
	defer sandbox.Close()
	runner := &process.Runner{Dir: workspace, Sandbox: sandbox}
	got := callChild(t.Context(), t, tools.Shell(runner), `{"command":"touch `+outside+`"}`, nil)
	if _, err := os.Stat(outside); err == nil || got.Code != tools.CodeFailed || !strings.Contains(got.Text, "AllowWrite") {
		t.Errorf("got %+v", got)
	}
	touch, err := tools.Command(tools.CommandSpec{Name: "touch", Run: []string{"touch", outside}}, runner)
	if err != nil {
		t.Fatal(err)
	}
	if got := callChild(t.Context(), t, touch, "{}", nil); got.Code != "" {
		t.Errorf("got %+v", got)
	}
}
