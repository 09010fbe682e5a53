//go:build unix

package command_test

import (
	"os"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/command"
)

func scriptTool(t *testing.T, script string) (set tooltest.Set, path string) {
	t.Helper()
	w := tooltest.Open(t, t.TempDir())
	path = w.Dir() + "/script"
	tooltest.Must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o755))
	tool, err := new(command.Launcher).Tool(command.Spec{Name: "script", Run: []string{"./script"}, PassEnv: []string{"OWN_TOKEN"}})
	tooltest.Must(t, err)
	return tooltest.NewSet(t, w, tools.Policy{}, tool), path
}

func TestCommand(t *testing.T) {
	t.Setenv("OWN_TOKEN", "own")
	t.Setenv("OTHER_TOKEN", "other")
	set, _ := scriptTool(t, `set -e; read -r line; echo working >&2; echo "$line $OWN_TOKEN$OTHER_TOKEN"`)
	var live strings.Builder
	got := set.Call(t.Context(), tools.Call{Name: "script", Input: []byte("{\n\"id\": 9007199254740993}"), Workspace: set.Workspace, Progress: &live})
	if got.Text != "{\"id\":9007199254740993} own\n" || live.String() != "working\n" {
		t.Errorf("got %+v, live %q", got, &live)
	}
}

func TestCommandFailure(t *testing.T) {
	set, _ := scriptTool(t, "echo partial; echo why >&2; exit 2")
	if got := tooltest.Call(t, set, "script"); got.Text != "partial\nwhy\nexit code 2" || got.Code != tools.CodeFailed {
		t.Errorf("got %+v", got)
	}
}

func TestChangedCommandIsDenied(t *testing.T) {
	set, path := scriptTool(t, "echo old")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho new"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := tooltest.Call(t, set, "script"); got.Code != tools.CodeDenied || !strings.Contains(got.Text, path) {
		t.Errorf("got %+v", got)
	}
}

func TestBadCommandSpec(t *testing.T) {
	for want, spec := range map[string]command.Spec{
		"no name":        {Run: []string{"true"}},
		"nothing to run": {Name: "a"},
		"absent":         {Name: "a", Run: []string{"./absent"}},
	} {
		tool, err := new(command.Launcher).Tool(spec)
		if err == nil {
			err = tool.Prepare(t.Context(), tooltest.Open(t, t.TempDir()))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
