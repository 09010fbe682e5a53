//go:build unix

package shell_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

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
		"echo a; echo b >&2; echo c":          {Text: "a\nb\nc\n"},
		"printf oops; exit 3":                 {Text: "oops\nexit code 3", Code: tools.CodeFailed},
		"false":                               {Text: "exit code 1", Code: tools.CodeFailed},
		"cat; ls":                             {},
		`printf '\033[31m1%%\r\033[K100%%\n'`: {Text: "100%\n"},
		"echo $GIT_EDITOR":                    {Text: "true\n"},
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

// inEachMode runs test with a shell that is confined, where there is a sandbox, and one that is not.
func inEachMode(t *testing.T, test func(*testing.T, *shell.Shell, tooltest.Set)) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for _, off := range []bool{true, runtime.GOOS != "linux"} {
		t.Run(fmt.Sprint("unconfined=", off), func(t *testing.T) {
			sh := shell.New(shell.Options{Unconfined: off})
			test(t, sh, tooltest.NewSet(t, tooltest.Open(t, t.TempDir()), tools.Policy{}, sh.Tool()))
		})
	}
}

// namedFile returns the content of the file that a result names.
func namedFile(t *testing.T, sh *shell.Shell, set tooltest.Set, result tools.Result) string {
	t.Helper()
	file, err := sh.Open(set.Workspace, regexp.MustCompile(`/\S*output-\d+\.txt`).FindString(result.Text))
	tooltest.Must(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	tooltest.Must(t, err)
	return string(content)
}

func TestCutOutputIsKeptInAFile(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1B2", 9)
	inEachMode(t, func(t *testing.T, sh *shell.Shell, set tooltest.Set) {
		got := tooltest.Call(t, set, "shell", "command", "seq 50000; echo "+token+"; seq 50001 100000; exit 4")
		if !strings.HasPrefix(got.Text, "1\n2\n") || !strings.HasSuffix(got.Text, "]\nexit code 4") || strings.Count(got.Text, "bytes cut") != 1 {
			t.Errorf("got %q", got.Text)
		}
		if whole := namedFile(t, sh, set, got); strings.Count(whole, "\n") != 100001 || !strings.Contains(whole, "\n50000\n[secret:") {
			t.Errorf("the file has %d lines, or shows the token", strings.Count(whole, "\n"))
		}
		if _, err := sh.Open(set.Workspace, tooltest.Tree{"file": ""}.Create(t, t.TempDir())+"/file"); err == nil {
			t.Error("a file elsewhere was opened")
		}
	})
}

func TestTimeout(t *testing.T) {
	inEachMode(t, func(t *testing.T, _ *shell.Shell, set tooltest.Set) {
		tooltest.Expect(t, tooltest.Call(t, set, "shell", "command", "sleep 600", "timeout", 0.05), tools.CodeTimeout, "timed out after 50ms")
		tooltest.ExpectText(t, tooltest.Call(t, set, "shell", "command", "true", "timeout", 1e300), "")
	})
}

func TestBackground(t *testing.T) {
	inEachMode(t, func(t *testing.T, sh *shell.Shell, set tooltest.Set) {
		tooltest.Expect(t, tooltest.Call(t, set, "shell", "command", "sleep 600 &"), "", "set background")
		tooltest.Expect(t, tooltest.Call(t, set, "shell", "command", "echo no port; exit 3", "background", true), tools.CodeFailed, "no port\nexit code 3")

		runEnded := make(chan struct{})
		started := set.Call(t.Context(), tools.Call{Name: "shell", Workspace: set.Workspace, RunEnded: runEnded, Input: []byte(
			`{"command": "mkfifo in out; (read word <in; echo heard $word; exec sleep 600 >out) &", "background": true}`)})
		tooltest.Expect(t, started, "", "background")
		tooltest.ExpectText(t, tooltest.Call(t, set, "shell", "command", "echo later >in"), "")
		out, err := os.Open(set.Workspace.Dir() + "/out")
		tooltest.Must(t, err)
		defer out.Close()
		for !strings.Contains(namedFile(t, sh, set, started), "heard later") {
			time.Sleep(10 * time.Millisecond)
		}
		close(runEnded)
		_, _ = io.Copy(io.Discard, out) // this hangs if it outlives the run
	})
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
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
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
