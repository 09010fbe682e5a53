//go:build unix

package shell_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/shell"
)

func unconfined(t *testing.T, dir string) tooltest.Set {
	return tooltest.NewSet(t, tooltest.Open(t, dir), tools.Policy{}, shell.New(shell.Options{Unconfined: true}).Tool())
}

func watch(ctx context.Context, set tooltest.Set, line string, live io.Writer) tools.Result {
	return set.Call(ctx, tools.Call{Name: "shell", Input: fmt.Appendf(nil, `{"command":%q}`, line), Workspace: set.Workspace, Progress: live})
}

func TestShell(t *testing.T) {
	set := unconfined(t, t.TempDir())
	for command, want := range map[string]struct {
		Text string
		Code tools.Code
	}{
		"echo a; echo b >&2; echo c": {Text: "a\nb\nc\n"},
		"printf oops; exit 3":        {Text: "oops\nexit code 3", Code: tools.CodeFailed},
		"false":                      {Text: "exit code 1", Code: tools.CodeFailed},
		"cat; ls; sleep 600 &":       {},
	} {
		var live strings.Builder
		got := watch(t.Context(), set, command, &live)
		if printed, _, _ := strings.Cut(want.Text, "exit code"); got.Text != want.Text || got.Code != want.Code || strings.TrimSpace(live.String()) != strings.TrimSpace(printed) {
			t.Errorf("%s: got %+v, live %q", command, got, &live)
		}
	}
	if got := watch(t.Context(), set, " ", nil); got.Code != tools.CodeInvalidInput {
		t.Errorf("an empty command: %+v", got)
	}
}

func TestShellIsTheSystemsBash(t *testing.T) {
	if _, err := os.Stat("/bin/bash"); err != nil {
		t.Skip(err)
	}
	dir := tooltest.Tree{"bash": "#!/bin/sh\necho planted", ".bashrc": "echo sourced"}.Create(t, t.TempDir())
	tooltest.Must(t, os.Chmod(dir+"/bash", 0o755))
	for name, value := range map[string]string{
		"PATH": dir + ":" + os.Getenv("PATH"), "BASH_ENV": dir + "/.bashrc", "BASH_FUNC_ls%%": "() { true; }",
		"HOME": dir, "SSH_CLIENT": "x", "SHLVL": "0",
	} {
		t.Setenv(name, value)
	}
	set := unconfined(t, dir)
	tooltest.ExpectText(t, watch(t.Context(), set, "ls nosuch &>/dev/null && echo found; [[ a ]] && echo {a,b}", nil), "a b\n")
	if description := set.Specs()[0].Description; !strings.Contains(description, "with bash") {
		t.Errorf("the description is %q", description)
	}
}

func TestShellTellsPythonToLeaveNoCaches(t *testing.T) {
	t.Setenv("PYTHONDONTWRITEBYTECODE", "")
	tooltest.ExpectText(t, watch(t.Context(), unconfined(t, t.TempDir()), "printenv PYTHONDONTWRITEBYTECODE", nil), "1\n")
}

func TestShellKeepsTheExitCodeOfLongOutput(t *testing.T) {
	got := watch(t.Context(), unconfined(t, t.TempDir()), "seq 100000; exit 4", nil)
	if !strings.HasPrefix(got.Text, "1\n2\n") || !strings.HasSuffix(got.Text, "100000\nexit code 4") || strings.Count(got.Text, "bytes cut") != 1 {
		t.Errorf("got %q", got.Text)
	}
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(p []byte) (int, error) { cancel(); return len(p), nil }

func TestInterruptedShellKeepsItsOutput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	got := watch(ctx, unconfined(t, t.TempDir()), "echo so far; sleep 600", cancelOnWrite(cancel))
	if got.Code != tools.CodeCancelled || !strings.Contains(got.Text, "so far") {
		t.Errorf("got %+v", got)
	}
}

func TestShellIsConfinedUnlessTold(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a sandbox")
	}
	w, outside := tooltest.Open(t, t.TempDir()), t.TempDir()+"/file"
	set := tooltest.NewSet(t, w, tools.Policy{}, shell.New(shell.Options{}).Tool())
	tooltest.Expect(t, tooltest.Call(t, set, "shell", "command", "touch "+outside), tools.CodeFailed, "sandbox")
	if _, err := os.Stat(outside); err == nil {
		t.Error("the shell wrote outside its workspace")
	}
	temp, err := w.TempDir()
	tooltest.Must(t, err)
	tooltest.ExpectText(t, tooltest.Call(t, set, "shell", "command", "echo hi >$TMPDIR/f && echo hi >f"), "")
	tooltest.ExpectFile(t, temp, "f", "hi\n")
	tooltest.ExpectFile(t, w.Dir(), "f", "hi\n")

	set.Workspace = nil
	tooltest.Expect(t, tooltest.Call(t, set, "shell", "command", "true"), tools.CodeFailed, "no workspace")
}

func TestRenamedShellKeepsItsRules(t *testing.T) {
	bash := shell.New(shell.Options{Unconfined: true}).Tool()
	bash.Name = "bash"
	for _, name := range []string{"bash", "shell"} {
		set := tooltest.NewSet(t, tooltest.Open(t, t.TempDir()), tools.Policy{Allow: []string{name + "(echo *)"}}, bash)
		tooltest.ExpectText(t, tooltest.Call(t, set, "bash", "command", "echo hi"), "hi\n")
		tooltest.Expect(t, tooltest.Call(t, set, "bash", "command", "echo hi; touch f"), tools.CodeDenied, "touch f")
	}
}
