//go:build unix

package tools_test

import (
	"os"
	"strings"
	"testing"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
)

func scriptTool(t *testing.T, script string) (tool tools.Tool, path string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(dir+"/script", []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	tool, err := tools.Command(tools.CommandSpec{Name: "script", Run: []string{"./script"}, PassEnv: []string{"OWN_TOKEN"}}, &process.Runner{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	return tool, dir + "/script"
}

func TestCommand(t *testing.T) {
	t.Setenv("OWN_TOKEN", "own")
	t.Setenv("OTHER_TOKEN", "other")
	tool, _ := scriptTool(t, `set -e; read -r line; echo working >&2; echo "$line $OWN_TOKEN$OTHER_TOKEN"`)
	var live strings.Builder
	got := callChild(t.Context(), t, tool, "{\n\"id\": 9007199254740993}", &live)
	if got != (tools.Result{Text: "{\"id\":9007199254740993} own\n"}) || live.String() != "working\n" {
		t.Errorf("got %+v, live %q", got, &live)
	}
}

func TestCommandFailure(t *testing.T) {
	tool, _ := scriptTool(t, "echo partial; echo why >&2; exit 2")
	if got := callChild(t.Context(), t, tool, "{}", nil); got != (tools.Result{Text: "partial\nwhy\nexit code 2", Code: tools.CodeFailed}) {
		t.Errorf("got %+v", got)
	}
}

func TestChangedCommandIsDenied(t *testing.T) {
	tool, path := scriptTool(t, "echo old")
	if err := os.WriteFile(path, []byte("#!/bin/sh\necho new"), 0o755); err != nil {
		t.Fatal(err)
	}
	if got := callChild(t.Context(), t, tool, "{}", nil); got.Code != tools.CodeDenied || !strings.Contains(got.Text, path) {
		t.Errorf("got %+v", got)
	}
}

func TestBadCommandSpec(t *testing.T) {
	for want, spec := range map[string]tools.CommandSpec{
		"no name":        {Run: []string{"true"}},
		"nothing to run": {Name: "a"},
		"absent":         {Name: "a", Run: []string{"./absent"}},
	} {
		if _, err := tools.Command(spec, new(process.Runner)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
